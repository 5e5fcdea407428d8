"""A depth camera's points, in their rows and columns, as depth for a colour camera."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import NEAREST, DepthImage
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Pose, inverse
from face_detection_situated.geometry.reprojection import REGISTERED_COLUMNS, draw_depth

SAMPLES = 16  # along each side
ON_ITS_PIXEL = 1.0  # of the cloud's pixels

_SAME, _BODY_TO_OPTICAL = np.eye(4), inverse(OPTICAL_TO_BODY)


class OrganisedPoints:
    """Points with z forward, or with x forward as simulators and some drivers give them.

    Attributes:
        x_forward: Which of the two, judged by the points. A frame's name or TF can be wrong.
    """

    def __init__(self, coordinates: Sequence[NDArray[Any]], unit: float = 1.0) -> None:
        self._xyz, self._unit = coordinates, unit
        self._step = max(1, min(coordinates[0].shape) // SAMPLES)
        sample = self._points(self._step).astype(float)
        with np.errstate(invalid="ignore"):
            seen = np.isfinite(sample).all(axis=2) & (np.abs(sample).max(axis=2) > NEAREST)
        self._sample, self._cells = sample[seen], np.argwhere(seen)[:, ::-1] * self._step
        # Only along the optical axis is every point ahead, and furthest.
        ahead = self._sample.min(axis=0) + self._sample.mean(axis=0) if seen.any() else np.zeros(3)
        self.x_forward = bool(ahead[0] > ahead[2])

    def _points(self, step: int) -> NDArray[np.float32]:
        planes = [each[::step, ::step] for each in self._xyz]
        with np.errstate(all="ignore"):
            return np.asarray(np.stack(planes, axis=2) * self._unit, np.float32)

    @property
    def to_optical(self) -> Pose:
        """The turn from the points' own axes to those of an optical frame in the same place."""
        return _BODY_TO_OPTICAL if self.x_forward else _SAME

    def _sample_in(self, pose: Pose) -> Doubles:
        return np.asarray(self._sample @ pose[:3, :3].T + pose[:3, 3])

    def is_view_of(self, camera: Camera) -> bool:
        """Return whether each point lies on the ray of its own pixel in this camera."""
        if not len(self._sample):
            return True
        rows, columns = self._xyz[0].shape
        with np.errstate(all="ignore"):
            pixels = camera.resized(columns, rows).project(self._sample_in(self.to_optical))
            return bool((np.abs(pixels - self._cells).max(axis=1) < ON_ITS_PIXEL).mean() > 0.9)

    def depth(self) -> DepthImage:
        """Return the depth in the points' own pixels."""
        return DepthImage(self._xyz[0 if self.x_forward else 2], self._unit)

    def seen_by(self, camera: Camera, pose: Pose) -> DepthImage:
        """Return the depth as a camera sees it. `pose` takes the points to its optical frame."""
        optical = self._sample_in(self.to_optical)
        with np.errstate(all="ignore"):
            spread = np.nanstd(optical[:, :2] / optical[:, 2:], axis=0).sum()
            pitch = spread / self._cells.std(axis=0).sum()  # radians between neighbours
        if not 0 < pitch < 1:
            pitch = 1 / REGISTERED_COLUMNS
        return draw_depth(lambda step: self._points(step).reshape(-1, 3), pitch, camera, pose)
