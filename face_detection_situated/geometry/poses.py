"""Rigid transforms as 4 x 4 matrices, and quaternions as x, y, z, w."""

import math
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.errors import InputError

Pose = Doubles
Rows = list[list[float]]  # a pose. For one point plain Python is several times NumPy's speed
Point = tuple[float, float, float]

# Takes optical coordinates (z forward, x right) to a body frame's (x forward, z up).
OPTICAL_TO_BODY = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


def as_pose(matrix: ArrayLike) -> Pose:
    """Return a copy of `matrix`, or say why it is not a rigid transform."""
    pose = np.array(matrix, float)
    if pose.shape != (4, 4):
        raise InputError(f"a pose must be a 4 x 4 matrix, not one of shape {pose.shape}")
    (a, b, c, x), (d, e, f, y), (g, h, i, z), last = pose.tolist()
    determinant = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    squares = a * a + b * b + c * c + d * d + e * e + f * f + g * g + h * h + i * i
    # Only a rotation has both of these values.
    rigid = abs(determinant - 1) < 0.02 and abs(squares - 3) < 0.04
    if not (rigid and math.isfinite(x + y + z) and math.dist(last, (0, 0, 0, 1)) < 1e-6):
        raise InputError("a pose must hold a rotation and a finite translation over 0 0 0 1")
    return pose


def inverse(pose: Pose) -> Pose:
    """Return the transform that undoes `pose`."""
    undone = np.eye(4)
    undone[:3, :3] = pose[:3, :3].T
    undone[:3, 3] = -(pose[:3, 3] @ pose[:3, :3])
    return undone


def transform(pose: Pose, points: ArrayLike) -> Doubles:
    """Apply `pose` to one point or to rows of points."""
    return np.asarray(np.asarray(points) @ pose[:3, :3].T + pose[:3, 3])


def transform_point(pose: Rows, point: Sequence[float]) -> Point:
    """Apply `pose` to one point."""
    (a, b, c, u), (d, e, f, v), (g, h, i, w), _ = pose
    x, y, z = point
    return a * x + b * y + c * z + u, d * x + e * y + f * z + v, g * x + h * y + i * z + w


def from_quaternion(translation: Iterable[float], quaternion: Iterable[float]) -> Pose:
    """Return the pose with this translation and rotation. The quaternion may have any length."""
    x, y, z, w = map(float, quaternion)
    tx, ty, tz = map(float, translation)
    s = 2 / (x * x + y * y + z * z + w * w)
    return np.array(
        [
            [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
            [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
            [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
            [0, 0, 0, 1],
        ]
    )


def to_quaternion(pose: Pose) -> tuple[float, float, float, float]:
    """Return the rotation of a pose, or a 3 x 3 rotation, as a unit quaternion."""
    (a, b, c), (d, e, f), (g, h, i) = pose[:3, :3].tolist()
    # Each row is the quaternion times one of its own parts. The largest part loses no precision.
    rows = (
        (1 + a - e - i, b + d, c + g, h - f),
        (b + d, 1 - a + e - i, f + h, c - g),
        (c + g, f + h, 1 - a - e + i, d - b),
        (h - f, c - g, d - b, 1 + a + e + i),
    )
    x, y, z, w = rows[max(range(4), key=lambda part: rows[part][part])]
    scale = math.copysign(1 / math.hypot(x, y, z, w), w)
    return x * scale, y * scale, z * scale, w * scale


def from_angles(translation: ArrayLike, roll: float = 0, pitch: float = 0, yaw: float = 0) -> Pose:
    """Return the pose with URDF's fixed-axis angles, in radians."""
    pose = np.eye(4)
    for turn in ((roll, 0, 0), (0, pitch, 0), (0, 0, yaw)):
        pose[:3, :3] = cv2.Rodrigues(np.array(turn, float))[0] @ pose[:3, :3]
    pose[:3, 3] = translation
    return pose


def camera_pose(position: ArrayLike, pan: float = 0, tilt: float = 0, roll: float = 0) -> Pose:
    """Return an optical frame's pose in a z-up frame. Positive pan is left; tilt, down."""
    return np.asarray(from_angles(position, roll, tilt, pan) @ OPTICAL_TO_BODY)


def facing_origin(position: ArrayLike, up: ArrayLike) -> Pose:
    """Return the pose at `position` whose x points at the origin and whose z is nearest `up`."""
    pose = np.eye(4)
    pose[:3, 3] = position
    forward = -pose[:3, 3]
    # The nearest rotation to the two directions, which exists even when they are parallel.
    wanted = np.column_stack([1e3 * forward, np.cross(np.asarray(up), forward), up])
    left, _, right = np.linalg.svd(wanted)
    left[:, 2] *= np.linalg.det(left @ right)
    pose[:3, :3] = left @ right
    return pose
