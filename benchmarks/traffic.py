"""A robot's ordinary traffic, in real time: RGB-D at 30 Hz, two calibrations, and TF."""

import math
import struct
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock

from benchmarks.live_robot import LiveRobot
from face_detection_situated import Frame
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, from_angles, inverse
from face_detection_situated.ros.messages.sensors import header_message, transform_message
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.simulation.rendering.robot_topics import (
    DEPTH_TOPIC,
    INFO_TOPIC,
    robot_messages,
)

RATE = 30
JOINTS = 12
DEPTH_INFO_TOPIC = "/camera/aligned_depth_to_color/camera_info"
_PLACEHOLDER = 1234567.125  # the stamp in every prepared message, replaced as it is sent


def _stamp_bytes(seconds: float) -> bytes:
    return struct.pack("<iI", *divmod(round(seconds * 1e6) * 1000, 10**9))


def _tf(links: Sequence[tuple[str, str, Any]]) -> Any:
    return make(
        TF_MESSAGE,
        transforms=[
            transform_message(make, header_message(make, _PLACEHOLDER, parent), child, pose)
            for parent, child, pose in links
        ],
    )


class Traffic:
    """Plays posed frames there and back, each message stamped with the moment it is sent.

    Half of the TF messages are odometry, and half are twelve joints, of which two carry the camera.

    Attributes:
        sent: The time at which each image was published, by its stamp in microseconds.
    """

    def __init__(
        self,
        frames: Sequence[Frame],
        *,
        tf_rate: int = 120,
        clock_rate: int = 0,
        jpeg: bool = False,
    ) -> None:
        self._tf_rate, self._clock_rate = tf_rate, clock_rate
        self._frames = [*frames, *frames[-2:0:-1]]
        self._kinds: dict[str, Any] = {"/clock": Clock()} if clock_rate else {}
        self._camera = {id(frame): self._camera_messages(frame, jpeg) for frame in frames}
        self._joints = {id(frame): self._tf_messages(frame) for frame in frames}
        self.image_topic = self._camera[id(frames[0])][-1][0]
        self.sent: dict[int, float] = {}
        self._index = 0

    def _prepared(self, topic: str, message: Any) -> tuple[str, bytes]:
        self._kinds[topic] = message
        return topic, serialize_message(message)

    def _camera_messages(self, frame: Frame, jpeg: bool) -> list[tuple[str, bytes]]:
        stamped = Frame(frame.image, frame.camera, frame.depth, stamp=_PLACEHOLDER)
        raw = dict(robot_messages(make, stamped))
        image = list(robot_messages(make, stamped, compressed=jpeg))[-1]
        others = {INFO_TOPIC: INFO_TOPIC, DEPTH_INFO_TOPIC: INFO_TOPIC, DEPTH_TOPIC: DEPTH_TOPIC}
        return [
            *(self._prepared(t, raw[like]) for t, like in others.items()),
            self._prepared(*image),
        ]

    def _tf_messages(self, frame: Frame) -> list[tuple[str, bytes]]:
        base = from_angles((*frame.pose[:2, 3], 0))
        head = inverse(base) @ frame.pose @ inverse(OPTICAL_TO_BODY)
        joints = [("base_footprint", "pan_link", np.eye(4)), ("pan_link", "camera_link", head)]
        joints += [(f"arm_{i}_link", f"arm_{i + 1}_link", head) for i in range(JOINTS - 2)]
        return [
            self._prepared("/tf", _tf(each))
            for each in ([("odom", "base_footprint", base)], joints)
        ]

    def play(self, robot: LiveRobot, seconds: float) -> None:
        """Publish for a while, listening in between."""
        robot.advertise(self._kinds.items())
        start, first = time.monotonic(), self._index
        rates = {"tf": self._tf_rate, "clock": self._clock_rate, "frame": RATE}
        events = sorted(
            ((step + (0.5 if kind == "frame" else 0)) / rate, kind, step)
            for kind, rate in rates.items()
            for step in range(math.ceil(seconds * rate))
        )
        for moment, kind, step in events:
            robot.take_until(start + moment)
            if kind == "frame":
                self._index = first + step + 1
            frame, now = self._frames[self._index % len(self._frames)], time.time()
            if kind == "clock":
                robot.publishers["/clock"].publish(Clock(clock=header_message(make, now, "").stamp))
                continue
            messages = (
                self._camera[id(frame)] if kind == "frame" else [self._joints[id(frame)][step % 2]]
            )
            stamps, count = (
                (_stamp_bytes(_PLACEHOLDER), _stamp_bytes(now)),
                1 if kind == "frame" else -1,
            )
            for topic, data in [(t, d.replace(*stamps, count)) for t, d in messages]:
                if topic == self.image_topic:
                    self.sent[round(now * 1e6)] = time.monotonic()
                robot.publishers[topic].publish(data)
