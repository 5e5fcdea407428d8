"""`face_publisher`: its head pose, and its memory as people come and go.

python -m benchmarks.publisher
"""

import itertools
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.live_robot import LiveRobot
from benchmarks.nodes import peak_megabytes
from face_detection_situated import Detector, Face, Frame
from face_detection_situated.evaluation.data import DATA
from face_detection_situated.evaluation.portraits import labelled_parts, read_grey, records
from face_detection_situated.parts.head_pose import head_rotation
from face_detection_situated.ros.messages import humans
from face_detection_situated.ros.messages.sensors import header_message, image_message
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.simulation.rendering.people import stock_portrait

RATE, VISITORS = 30, 3000
STAMPS = (1000 + step / RATE for step in itertools.count())


def print_yaws(detector: Detector) -> None:
    """Print the yaw that the detector's landmarks give, for each of MTFL's pose classes."""
    yaws: dict[str, list[float]] = {}
    for record in records("faces_mtfl")[::3]:
        (label,) = record["faces"]
        centre = labelled_parts(label).mean(axis=0)
        faces = detector.detect(Frame(read_grey(DATA / "faces_mtfl" / record["file"])))
        for face in faces:
            near = np.linalg.norm(face.centre - centre) < face.box[2] / 2
            if near and (seen := head_rotation(face.landmarks)):
                x, _, z = seen[0][:, 0]
                yaws.setdefault(label["pose"], []).append(np.degrees(np.arctan2(x, -z)))
    print("| Class | Faces | Yaw in degrees: 10th, 50th and 90th percentile |")
    for name, values in sorted(yaws.items(), key=lambda item: np.median(item[1])):
        print(f"| {name} | {len(values)} | {np.percentile(values, [10, 50, 90]).round()} |")


def play(robot: LiveRobot, image: np.ndarray, faces: list[Face]) -> None:
    """Publish one frame with its faces, and wait for the next one's turn."""
    header = header_message(make, next(STAMPS), "camera")
    robot.publish([("/image", image_message(make, header, image, "bgr8"))])
    robot.publish_faces(header, faces)
    robot.spin(1 / RATE)
    robot.heard.clear()


def main() -> None:
    """Print the figures."""
    cv2.setNumThreads(1)
    detector, image = Detector(), cv2.resize(stock_portrait()[0][:384], (640, 480))
    print_yaws(detector)
    face = replace(
        detector.detect(Frame(image))[0],
        id="a",
        position=np.array([0, 0, 1.0]),
        covariance=np.eye(3),
    )
    with LiveRobot() as robot:
        pid = robot.start("face_publisher", ["-p", "track_timeout:=0.1"]).pid
        robot.listen("/humans/faces/tracked", humans.IDS)
        robot.until(lambda: robot.node.count_publishers("/humans/faces/tracked"))
        for count in range(3 * VISITORS + 1):
            play(robot, image[:48, :64], [replace(face, id=f"v{count}")])
            if count % VISITORS == 0:
                print(f"after {count} people: {peak_megabytes(pid):.0f} MB", flush=True)


if __name__ == "__main__":
    main()
