"""Where the head pans, which way and how far."""

import math
import xml.etree.ElementTree as ET
from collections.abc import Callable
from dataclasses import dataclass

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import Pose
from face_detection_situated.motion.settings import CaptureSettings

LIMIT_MARGIN = 0.03  # radians kept from each end stop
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


def _joint(description: str, name: str) -> tuple[str, list[float], tuple[float, float]]:
    """Return a URDF joint's child link, axis and limits."""
    try:
        joint = next(
            j for j in ET.fromstring(description).findall("joint") if j.get("name") == name
        )
        parts = {part.tag: part.attrib for part in joint}
        x, y, z = map(float, parts.get("axis", {}).get("xyz", "1 0 0").split())
        limits = -math.inf, math.inf
        if joint.get("type") != "continuous":
            limits = float(parts["limit"].get("lower", 0)), float(parts["limit"].get("upper", 0))
        return parts["child"]["link"], [x, y, z], limits
    except (ET.ParseError, StopIteration, KeyError, ValueError) as error:
        raise InputError(f"robot_description has no valid turning joint {name!r}") from error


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
    stated = settings.min_pan < settings.max_pan
    frame, axis, (low, high) = settings.pan_frame, [0.0, 0.0, 1.0], (-math.inf, math.inf)
    if description:
        child, own_axis, (low, high) = _joint(description, settings.pan)
        frame, axis = (frame, axis) if frame else (child, own_axis)
    elif not (stated and frame):
        raise InputError(
            "the head's limits are unknown: publish robot_description, "
            "or set pan_frame, min_pan and max_pan"
        )
    if stated:
        low, high = max(low, settings.min_pan), min(high, settings.max_pan)
    if not low - LIMIT_MARGIN <= pan <= high + LIMIT_MARGIN:
        raise InputError(f"{settings.pan} is at {pan:.2f}, outside {low:.2f} to {high:.2f}")
    pose = place(frame)
    upward = float(pose[2, :3] @ axis) / (math.hypot(*axis) or 1)
    if not abs(upward) > math.cos(MAX_AXIS_TILT):
        raise InputError(f"{settings.pan} does not turn about a vertical axis")
    reach = min(low + LIMIT_MARGIN - pan, 0), max(high - LIMIT_MARGIN - pan, 0)
    return Head(pose[:2, 3], bearing, round(upward), reach)
