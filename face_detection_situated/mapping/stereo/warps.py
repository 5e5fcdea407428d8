"""How a rolling shutter and a flawed calibration bend a frame, and how to undo it.

Points are (..., 2) on the plane z = 1. An ideal point is where the calibrated camera, with a global
shutter, would have seen it at the time of the frame's pose.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.mapping.stereo.views import on_plane, resampled, sampled

GRID_STEP = 4  # pixels between the points at which a whole image's warp is computed
INVERSE_STEPS = 3  # of fixed-point iteration; each divides the error by about 20


def rotation_jacobian(points: Doubles) -> Doubles:
    """Return the Jacobian (..., 2, 3) of points by a small rotation of their rays."""
    x, y = points[..., 0], points[..., 1]
    entries: Doubles = np.stack([-x * y, 1 + x * x, -y, -1 - y * y, x * y, x], -1)
    return entries.reshape(*points.shape, 3)


def _intrinsics_jacobian(points: Doubles, lens: Camera) -> Doubles:
    """Return the Jacobian (..., 2, 8) by focal length, radial terms, centre, tangential terms."""
    corner = ((lens.width / lens.fx) ** 2 + (lens.height / lens.fy) ** 2) / 4
    squared = (points**2).sum(axis=-1, keepdims=True)
    # Unlike plain powers, Legendre polynomials are distinct shapes of like size. The first is the
    # focal length's.
    t = np.minimum(2 * squared / corner - 1, 1)
    shapes = np.stack([np.ones_like(t), t, (3 * t * t - 1) / 2, (5 * t * t - 3) * t / 2], -1)
    centre = np.broadcast_to(np.eye(2), (*points.shape, 2))
    tangential = squared[..., None] * centre + 2 * points[..., None] * points[..., None, :]
    return np.concatenate([points[..., None] * shapes, centre, tangential / 3], -1)


@dataclass(frozen=True)
class Warp:
    """One frame's departure from the ideal camera. Times are in readouts of the whole image.

    Attributes:
        lens: The ideal camera.
        spin: The rays' angular velocity, in radians a readout.
        delay: How long after the frame's pose its middle row was exposed.
        intrinsics: The errors of the calibration, in the order of `_intrinsics_jacobian`.
    """

    lens: Camera
    spin: Doubles
    delay: float
    intrinsics: Doubles

    def _times(self, points: Doubles) -> Doubles:
        rows = points[..., 1:] * self.lens.fy + self.lens.cy
        return rows / self.lens.height - 0.5 + self.delay

    def apply(self, ideal: Doubles) -> Doubles:
        """Return where ideal points lie in the frame."""
        velocity = rotation_jacobian(ideal) @ self.spin
        # A point that moves down the image is read later than its ideal row.
        moved = ideal + velocity * self._times(ideal + velocity * self._times(ideal))
        return np.asarray(moved + _intrinsics_jacobian(ideal, self.lens) @ self.intrinsics)

    def undo(self, seen: Doubles) -> Doubles:
        """Return the ideal points of points in the frame."""
        ideal = seen
        for _ in range(INVERSE_STEPS):
            ideal = ideal + seen - self.apply(ideal)
        return ideal

    def jacobians(self, ideal: Doubles) -> tuple[Doubles, Doubles, Doubles]:
        """Return the Jacobians of `apply` by the spin, the delay and the intrinsics."""
        by_rotation = rotation_jacobian(ideal)
        return (
            by_rotation * self._times(ideal)[..., None],
            by_rotation @ self.spin[:, None],
            _intrinsics_jacobian(ideal, self.lens),
        )

    def rectify(self, picture: Bytes) -> Bytes:
        """Return the frame as the ideal camera would have taken it."""
        return resampled(picture, self._pixel_map(self.apply))

    def restore(self, layers: Floats) -> Floats:
        """Return a stack of layers of results in the frame's own pixels."""
        return sampled(layers, self._pixel_map(self.undo))

    def _pixel_map(self, move: Callable[[Doubles], Doubles]) -> Any:
        lens, size = self.lens, np.array([self.lens.width, self.lens.height])
        cells = size // GRID_STEP
        points = on_plane((np.indices(cells).T + 0.5) * size / cells - 0.5, lens)
        offsets = ((move(points) - points) * (lens.fx, lens.fy)).astype(np.float32)
        return cv2.resize(offsets, size.tolist()) + np.indices(size.tolist(), np.float32).T
