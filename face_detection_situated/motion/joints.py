"""A turning joint's axis and limits, from the robot's description and the settings."""

import math
import xml.etree.ElementTree as ET
from dataclasses import dataclass, replace

from face_detection_situated.base.errors import InputError

LIMIT_MARGIN = 0.03  # radians kept from each end stop


@dataclass(frozen=True)
class Joint:
    """A joint that turns `frame` about an `axis` through that frame's origin."""

    name: str
    frame: str
    axis: tuple[float, float, float] = (0.0, 0.0, 1.0)
    low: float = -math.inf
    high: float = math.inf
    max_speed: float = math.inf

    def demand_within(self, position: float) -> None:
        """Refuse a measured position that the limits do not explain."""
        if not self.low - LIMIT_MARGIN <= position <= self.high + LIMIT_MARGIN:
            raise InputError(
                f"{self.name} is at {position:.2f}, outside {self.low:.2f} to {self.high:.2f}"
            )


def _described(description: str, name: str) -> Joint:
    try:
        joint = next(
            j for j in ET.fromstring(description).findall("joint") if j.get("name") == name
        )
        parts = {part.tag: part.attrib for part in joint}
        x, y, z = map(float, parts.get("axis", {}).get("xyz", "1 0 0").split())
        length, low, high = math.hypot(x, y, z), -math.inf, math.inf
        if joint.get("type") != "continuous":
            low, high = float(parts["limit"].get("lower", 0)), float(parts["limit"].get("upper", 0))
        speed = float(parts.get("limit", {}).get("velocity", 0))
        if joint.get("type") == "prismatic" or not (0 < length < math.inf and low <= high):
            raise ValueError(name)
        axis = x / length, y / length, z / length
        return Joint(
            name, parts["child"]["link"], axis, low, high, speed if speed > 0 else math.inf
        )
    except (ET.ParseError, StopIteration, KeyError, ValueError) as error:
        raise InputError(f"robot_description has no valid turning joint {name!r}") from error


def find_joint(description: str, role: str, stated: Joint) -> Joint:
    """Return the "pan" or the "tilt" joint, within both the described and the `stated` limits.

    In `stated`, an empty frame and equal limits mean that the settings say nothing.
    """
    limited = stated.low < stated.high
    if not description:
        if limited and stated.frame:
            return stated
        raise InputError(
            "the head's limits are unknown: publish robot_description, "
            f"or set {role}_frame, min_{role} and max_{role}"
        )
    joint = _described(description, stated.name)
    if stated.frame:
        joint = replace(joint, frame=stated.frame, axis=stated.axis)
    if limited:
        joint = replace(joint, low=max(joint.low, stated.low), high=min(joint.high, stated.high))
    return joint
