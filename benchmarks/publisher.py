"""`face_publisher`: its memory as people come and go.

python -m benchmarks.publisher
"""

import itertools
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.live_robot import LiveRobot
from benchmarks.nodes import peak_megabytes
from face_detection_situated import Detector, Face, Frame
from face_detection_situated.ros.messages import humans
from face_detection_situated.ros.messages.sensors import header_message, image_message
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.simulation.rendering.people import stock_portrait

RATE, VISITORS = 30, 3000
STAMPS = (1000 + step / RATE for step in itertools.count())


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
