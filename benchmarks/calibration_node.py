"""How promptly `camera_calibration` answers while 1080p frames with no board pour in."""

import itertools
import time

import numpy as np
from std_srvs.srv import Trigger

from benchmarks.live_robot import LiveRobot
from face_detection_situated.ros.messages.images import IMAGE
from face_detection_situated.ros.messages.sensors import header_message, image_message
from face_detection_situated.ros.nodes.ros_messages import make

RATE, CALLS = 15, 150


def measure(pattern: str) -> None:
    """Print the wall time that a service takes to answer, and the guidance image's rate."""
    noise = np.random.default_rng(0).integers(0, 256, (1080, 1920), np.uint8)
    stamps, waits = itertools.count(), []
    with LiveRobot() as robot:

        def play() -> None:
            header = header_message(make, next(stamps) / RATE, "camera")
            robot.publish([("/image", image_message(make, header, noise, "mono8"))])

        robot.start("camera_calibration", ["-p", f"pattern:={pattern}", "--log-level", "error"])
        robot.listen(topic := "/camera_calibration/guidance", IMAGE)
        client = robot.node.create_client(Trigger, "/camera_calibration/save")
        robot.until(lambda: robot.heard[topic] and client.service_is_ready(), play)
        for _ in range(CALLS):
            play()
            start, call = time.monotonic(), client.call_async(Trigger.Request())
            while not call.done():
                robot.spin(0.002)
            waits.append(time.monotonic() - start)
            robot.spin(1 / RATE - waits[-1])
        gaps = np.diff(robot.heard_at[topic])
    print(
        f"{pattern}: answers in {1e3 * np.median(waits):.0f} ms, at worst {1e3 * max(waits):.0f}; "
        f"guidance at {1 / gaps.mean():.1f} Hz"
    )


if __name__ == "__main__":
    for pattern in ("chessboard", "charuco", "circles"):
        measure(pattern)
