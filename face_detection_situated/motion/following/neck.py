"""The head's kinematics: where the camera looks, and the angles at which it sees a point."""

import math
from collections.abc import Sequence

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import (
    Point,
    Pose,
    Rows,
    inverse,
    transform,
    transform_point,
)
from face_detection_situated.motion.head import MAX_CAMERA_PITCH
from face_detection_situated.motion.joints import LIMIT_MARGIN, Joint

PASSES = 2  # one is exact if the axes are square to each other
MAX_AXES_SKEW = math.radians(20)  # from a right angle
OTHER_WAY = 0.2  # radians that going round must gain, for a point that neither way reaches


def _about_z(angle: float) -> Pose:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0, 0], [sin, cos, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])


def _axis_frame(pose: Pose, joint: Joint, angle: float) -> Pose:
    """Return a frame with z along a joint's axis, as it stands when the joint is at zero."""
    z = pose[:3, :3] @ joint.axis
    x = np.cross(np.eye(3)[np.argmin(np.abs(z))], z)
    x /= np.linalg.norm(x)
    frame = pose.copy()
    frame[:3, :3] = np.column_stack([x, np.cross(z, x), z])
    return frame @ _about_z(-angle)


def _moved(pose: Rows, point: Sequence[float], angle: float) -> Point:
    """Turn a point about z, and then apply a pose."""
    (x, y, z), cos, sin = point, math.cos(angle), math.sin(angle)
    return transform_point(pose, (cos * x - sin * y, sin * x + cos * y, z))


def _turn_onto(ray: Sequence[Sequence[float]], point: Point) -> float:
    """Return the turn about z after which a ray, given by two points, passes over another."""
    (x, y, _), (ahead_x, ahead_y, _) = ray
    heading = math.atan2(ahead_y - y, ahead_x - x)
    beside = y * math.cos(heading) - x * math.sin(heading)
    share = beside / max(math.hypot(point[0], point[1]), abs(beside), 1e-9)
    return math.atan2(point[1], point[0]) - heading - math.asin(share)


def reach(joint: Joint) -> tuple[float, float]:
    """Return the angles between which a joint is used."""
    margin = min(LIMIT_MARGIN, (joint.high - joint.low) / 2)
    return joint.low + margin, joint.high - margin


def _nearest_turn(joint: Joint, angle: float, now: float) -> float:
    """Return the equivalent of an angle that a joint gets to, or gets nearest to."""
    low, high = reach(joint)
    near = now + math.remainder(angle - now, math.tau)
    if (excess := max(low - near, near - high)) <= 0:
        return near
    far = near + (math.tau if near < low else -math.tau)
    far_excess = max(low - far, far - high)
    return far if far_excess <= 0 or far_excess + OTHER_WAY < excess else near


class Neck:
    """A pan joint that carries a camera, with or without a tilt joint between them.

    Args:
        joints: Pan, and perhaps tilt.
        angles: Their positions at some moment.
        poses: Those of their frames and then of the optical frame, in the mount's frame, then.
        centre: The ray through the middle of the image.

    Attributes:
        pan_frame: In the mount's frame. Its z is the pan axis, and it stands as at a pan of zero.
    """

    def __init__(
        self,
        joints: Sequence[Joint],
        angles: Sequence[float],
        poses: Sequence[Pose],
        centre: Doubles,
    ) -> None:
        self.joints, self.centre = list(joints), centre
        self.pan_frame = _axis_frame(poses[0], joints[0], angles[0])
        carrier = self.pan_frame @ _about_z(angles[0])
        self._tilt_frame, self._level = np.eye(4), 0.0  # in the panned frame; a level tilt
        if len(joints) > 1:
            tilt_frame, (low, high) = _axis_frame(poses[1], joints[1], angles[1]), reach(joints[1])
            self._tilt_frame = inverse(carrier) @ tilt_frame
            self._level = 0.0 if low < 0 < high else (low + high) / 2
            carrier = tilt_frame @ _about_z(angles[1])
            if abs(self._tilt_frame[2, 2]) > math.sin(MAX_AXES_SKEW):
                raise InputError(f"{joints[1].name} does not turn square to {joints[0].name}")
        self._camera = inverse(carrier) @ poses[-1]
        if abs(self.camera_at(self._level)[2, 2]) > math.sin(MAX_CAMERA_PITCH):
            raise InputError("the camera looks up or down, or its frame is not an optical frame")
        self._ray = transform(self._camera, [np.zeros(3), centre]).tolist()
        self._to_pan: Rows = inverse(self.pan_frame).tolist()
        self._to_tilt: Rows = inverse(self._tilt_frame).tolist()
        self._from_tilt: Rows = self._tilt_frame.tolist()

    def camera_at(self, tilt: float, pan: float = 0.0) -> Pose:
        """Return the optical frame's pose in `pan_frame`."""
        return np.asarray(_about_z(pan) @ self._tilt_frame @ _about_z(tilt) @ self._camera)

    def aim(self, point: Sequence[float], pan_now: float) -> list[float]:
        """Return the angles that centre a point in the mount's frame. They may be out of reach."""
        target, tilt = transform_point(self._to_pan, point), self._level
        for _ in range(PASSES):
            pan = _turn_onto([_moved(self._from_tilt, end, tilt) for end in self._ray], target)
            if len(self.joints) == 1:
                break
            turn = _turn_onto(self._ray, _moved(self._to_tilt, target, -pan))
            tilt = self._level + math.remainder(turn - self._level, math.tau)
        return [_nearest_turn(self.joints[0], pan, pan_now), tilt][: len(self.joints)]
