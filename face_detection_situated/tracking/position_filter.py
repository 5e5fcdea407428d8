"""A Kalman filter for one face's position and velocity in the fixed frame."""

import math

import numpy as np

from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import Rows
from face_detection_situated.search.positions import BEARING_ERROR, CENTRE_ERROR

_UNMOVED = np.eye(4).tolist()

ACCELERATION = 0.7  # the spectral density of a person's, in m^2/s^3
CAMERA_TURN = 0.5  # and of a camera's whose pose is unknown, in rad^2/s^3
FIRST_SPEED = 0.7  # metres a second: the standard deviation for somebody new
# Most of a measurement's error, such as an unusual head's size, is the same in every frame. No
# filter removes that, so the face keeps its covariance. This share of it is jitter.
JITTER = 0.3
GATE = 3.0  # standard deviations of the innovation, within which it is believed to be noise
LOST = 6.0  # those of a whole measurement, beyond which the filter starts again
FORGETTING = 0.5  # metres a second by which the best range so far grows less certain


class _Direction:
    """The covariance of position and velocity in one direction."""

    __slots__ = ("both", "position", "velocity")

    def __init__(self, variance: float) -> None:
        self.position, self.both, self.velocity = variance, 0.0, FIRST_SPEED**2

    def predict(self, seconds: float, acceleration: float) -> None:
        noise = acceleration * seconds
        self.position += seconds * (2 * self.both + seconds * (self.velocity + noise / 3))
        self.both += seconds * (self.velocity + noise / 2)
        self.velocity += noise

    def correct(self, variance: float) -> tuple[float, float]:
        """Take a measurement, and return the gains for the position and the velocity."""
        total = self.position + variance
        position_gain, velocity_gain = self.position / total, self.both / total
        self.velocity -= velocity_gain * self.both
        self.position, self.both = position_gain * variance, velocity_gain * variance
        return position_gain, velocity_gain


class PositionFilter:
    """Constant velocity, with one covariance along the ray to the face and one across it.

    The bearing is measured well, so a surprise across the ray is a jump, as of a late pose, and is
    followed at once. A surprise along it is more likely a bad box, and counts for less.
    """

    def __init__(self) -> None:
        self._stamp: float | None = None
        self._pose = _UNMOVED
        self._position = self._velocity = 0.0, 0.0, 0.0
        self._along, self._across = _Direction(0), _Direction(0)
        self._best_spread = 0.0

    def update(self, face: Face, pose: Rows | None, stamp: float) -> None:
        """Replace the face's position by the filtered one, and set its velocity."""
        if face.position is None or face.covariance is None:
            return
        if pose and self._pose is _UNMOVED:  # the fixed frame is another from here on
            self._stamp = None
        self._pose = pose or self._pose
        (a, b, c, tx), (d, e, f, ty), (g, h, i, tz), _ = self._pose
        x, y, z = face.position.tolist()
        offset = a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z
        measured, distance = (offset[0] + tx, offset[1] + ty, offset[2] + tz), math.hypot(x, y, z)
        sideways = CENTRE_ERROR + BEARING_ERROR * distance
        xx, yy, zz = face.covariance.diagonal().tolist()
        spread = math.sqrt(max(xx + yy + zz - 2 * sideways**2, sideways**2))

        seconds = 0.0 if self._stamp is None else stamp - self._stamp
        turning = 0.0 if pose else CAMERA_TURN * distance**2
        ray = offset[0] / distance, offset[1] / distance, offset[2] / distance
        if seconds <= 0 or not self._step(seconds, turning, measured, ray, spread, sideways):
            self._position, self._velocity, self._best_spread = measured, (0, 0, 0), spread
            self._along = _Direction((JITTER * spread) ** 2)
            self._across = _Direction((JITTER * sideways) ** 2)
        self._stamp = stamp

        (x, y, z), (u, v, w) = self._position, self._velocity
        x, y, z = x - tx, y - ty, z - tz
        face.position = np.array(
            (a * x + d * y + g * z, b * x + e * y + h * z, c * x + f * y + i * z)
        )
        face.velocity = np.array(
            (a * u + d * v + g * w, b * u + e * v + h * w, c * u + f * v + i * w)
        )

    def _step(
        self,
        seconds: float,
        turning: float,
        measured: tuple[float, float, float],
        ray: tuple[float, float, float],
        spread: float,
        sideways: float,
    ) -> bool:
        """Predict and correct. Return False if the measurement is too far off for that."""
        along, across, (rx, ry, rz) = self._along, self._across, ray
        along.predict(seconds, ACCELERATION)
        across.predict(seconds, ACCELERATION + turning)
        (x, y, z), (u, v, w) = self._position, self._velocity
        x, y, z = x + seconds * u, y + seconds * v, z + seconds * w
        ex, ey, ez = measured[0] - x, measured[1] - y, measured[2] - z
        further = ex * rx + ey * ry + ez * rz
        ex, ey, ez = ex - further * rx, ey - further * ry, ez - further * rz
        best = self._best_spread + FORGETTING * seconds
        if further**2 > LOST**2 * (along.position + max(spread, best) ** 2):
            return False

        # When depth comes or goes, the range from the size disagrees with it by more than jitter.
        along.position += max(self._best_spread - spread, 0) ** 2
        variance = (JITTER * spread) ** 2 + max(spread - best, 0) ** 2
        self._best_spread = min(spread, best)
        variance = max(variance, (further / GATE) ** 2 - along.position)
        range_gain, speed_gain = along.correct(variance)
        variance = (JITTER * sideways) ** 2
        across.position = max(across.position, (ex * ex + ey * ey + ez * ez) / GATE**2 - variance)
        place_gain, drift_gain = across.correct(variance)

        step, push = range_gain * further, speed_gain * further
        self._position = (
            x + step * rx + place_gain * ex,
            y + step * ry + place_gain * ey,
            z + step * rz + place_gain * ez,
        )
        self._velocity = (
            u + push * rx + drift_gain * ex,
            v + push * ry + drift_gain * ey,
            w + push * rz + drift_gain * ez,
        )
        return True
