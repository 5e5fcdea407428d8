"""Where the head pans, which way and how far."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import Pose
from face_detection_situated.motion.joints import LIMIT_MARGIN
from face_detection_situated.motion.settings import CaptureSettings

MAX_AXIS_TILT = math.radians(5)  # of the pan axis, from the vertical
MAX_CAMERA_PITCH = math.radians(70)  # beyond it the camera has no useful bearing


@dataclass(frozen=True)
class Head:
    """A camera on a base, in the base's frame.

    Attributes:
        pivot: The x and y of the point that the camera's heading turns about.
        bearing: The direction in which the camera looks.
        sense: 1 if a larger pan looks to the left, -1 if to the right, 0 for a fixed camera.
        reach: The least and the greatest change of the pan joint.
    """

    pivot: Doubles
    bearing: float
    sense: int = 0
    reach: tuple[float, float] = (0.0, 0.0)


def find_head(
    settings: CaptureSettings,
    description: str,
    camera: Pose,
    pan: float,
    place: Callable[[str], Pose],
) -> Head:
    """Return the head as it stands. `camera` and what `place` returns are in the base's frame."""
    if abs(camera[2, 2]) > math.sin(MAX_CAMERA_PITCH):
        raise InputError("the camera looks up or down, or its frame is not an optical frame")
    bearing = math.atan2(camera[1, 2], camera[0, 2])
    if not settings.joints:
        return Head(camera[:2, 3], bearing)
    joint = settings.find_pan(description)
    joint.demand_within(pan)
    pose = place(joint.frame)
    upward = float(pose[2, :3] @ joint.axis)
    if not abs(upward) > math.cos(MAX_AXIS_TILT):
        raise InputError(f"{settings.pan} does not turn about a vertical axis")
    reach = min(joint.low + LIMIT_MARGIN - pan, 0), max(joint.high - LIMIT_MARGIN - pan, 0)
    return Head(pose[:2, 3], bearing, round(upward), reach)
