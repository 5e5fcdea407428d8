"""The clocks of a node that moves the robot, and waiting until it may."""

import time
from collections.abc import Callable
from typing import TypeVar

from rclpy.node import Node

from face_detection_situated.base.errors import InputError
from face_detection_situated.motion.errors import MotionError
from face_detection_situated.motion.head_state import Clocks

PATIENCE = 3.0  # seconds for which a request waits for its inputs, and for the head to be free
RETRY_PERIOD = 0.04

Pause = Callable[[float], None]  # lets so many seconds pass
Result = TypeVar("Result")


def clocks(node: Node) -> Clocks:
    """Return the time now."""
    return Clocks(node.get_clock().now().nanoseconds / 1e9, time.monotonic())


def patiently(attempt: Callable[[], Result], pause: Pause = time.sleep) -> Result:
    """Repeat an attempt until it is not refused, or give its last refusal.

    This holds up the node, so it is only for when the node has nothing in motion.
    """
    end = time.monotonic() + PATIENCE
    while True:
        try:
            return attempt()
        except (InputError, MotionError):
            if time.monotonic() > end:
                raise
        pause(RETRY_PERIOD)
