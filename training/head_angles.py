"""Yaw, pitch and roll, as the output network is taught them.

The order and the signs are those of 300W-LP and AFLW2000. All are zero when the face points at the
camera. Positive yaw points it to the image's left, positive pitch up, and positive roll turns it
clockwise in the image. In the optical frame, R = Rx(-pitch) Ry(yaw) Rz(roll).
"""

import numpy as np
from scipy.spatial.transform import Rotation

from face_detection_situated.base.arrays import Doubles

_PITCH_UP, _MIRROR = np.array([1, -1, 1]), np.array([-1, 1, 1])


def _angles(rotation: Rotation) -> Doubles:
    matrix = rotation.as_matrix()
    yaw = np.arcsin(np.clip(matrix[:, 0, 2], -1, 1))
    pitch = np.arctan2(matrix[:, 1, 2], matrix[:, 2, 2])
    roll = np.arctan2(-matrix[:, 0, 1], matrix[:, 0, 0])
    return np.degrees(np.column_stack([yaw, pitch, roll]))


def from_intel(angles: Doubles) -> Doubles:
    """Convert rows of degrees from Intel's network, whose R is Ry(-yaw) Rx(pitch) Rz(roll)."""
    return _angles(Rotation.from_euler("YXZ", angles * [-1, 1, 1], degrees=True))


def from_pan_and_tilt(pan: float, tilt: float) -> Doubles:
    """Convert a turn to the image's left, and then a tilt up, both in degrees."""
    return from_intel(np.array([[-pan, -tilt, 0]]))[0]


def axes_as_seen(angles: Doubles, mirrored: Doubles, turns: Doubles) -> Doubles:
    """Return each head's R after the image is turned anticlockwise by radians, then mirrored."""
    head = Rotation.from_euler("XYZ", (angles * _PITCH_UP)[:, [1, 0, 2]], degrees=True)
    seen = (Rotation.from_rotvec(np.outer(-turns, [0, 0, 1])) * head).as_matrix()
    return np.where(mirrored[:, None, None], seen * np.outer(_MIRROR, _MIRROR), seen)
