"""Whether a laser scan shows a straight path to be free."""

import math

import numpy as np

from face_detection_situated.geometry.poses import Pose
from face_detection_situated.messages.headers import Message

SECTORS, SECTOR = 4, math.radians(20)  # side by side about the way ahead; each must be seen


def obstruction(
    scan: Message, pose: Pose, heading: float, distance: float, clearance: float
) -> str | None:
    """Return why the base may not drive `distance` (backwards if negative) along `heading`.

    `pose` and `heading` are in the base's frame. By REP 117, +inf is free and -inf is touching.
    A NaN, or a range outside the scanner's own limits, shows nothing.
    """
    ranges = np.array(scan.ranges, float)
    ranges[np.isneginf(ranges)] = scan.range_min
    ranges[np.isposinf(ranges)] = scan.range_max
    angles = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
    heading += math.pi * (distance < 0)
    axes = np.array(
        [[math.cos(heading), math.sin(heading)], [-math.sin(heading), math.cos(heading)]]
    )
    rays = axes @ pose[:2, :2] @ np.array([np.cos(angles), np.sin(angles)])
    valid = (ranges >= scan.range_min) & (ranges <= scan.range_max) & (ranges > 0)
    ahead, beside = (rays * np.where(valid, ranges, 0)) + (axes @ pose[:2, 3])[:, None]
    gaps = np.hypot(np.maximum(ahead - abs(distance), 0), beside)[valid & (ahead > 0)]
    way = "behind" if distance < 0 else "ahead"
    if (gaps < clearance).any():
        return f"the path {way} is blocked: something is {gaps.min():.2f} m from it"
    sectors = np.floor(np.arctan2(rays[1], rays[0]) / SECTOR + SECTORS / 2)
    needed = max(0.5 * SECTOR / max(abs(scan.angle_increment), 1e-4), 1)
    if not all(((sectors == sector) & valid).sum() >= needed for sector in range(SECTORS)):
        return f"the scan does not show the path {way}"
    return None
