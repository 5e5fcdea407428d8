"""Every view that the head can take, and how much of some weighted points each one shows."""

import math
from typing import NamedTuple

import numpy as np

from face_detection_situated.base.arrays import Doubles, Indices
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.poses import Pose, inverse, transform
from face_detection_situated.motion.following.neck import Neck, reach

COLUMNS, ROWS = 180, 90  # of directions round the pan axis, two degrees each way
CELL = math.tau / COLUMNS
TILT_STEP = 2 * CELL
MAX_HALF_ANGLE = math.radians(60)  # a face farther off a wide lens's axis is too distorted
EDGE = 0.1  # of the image's half width and half height, in which a face may be cut
CENTRING = 0.1  # of a point's weight that it loses at the edge, so that views centre on people


class View(NamedTuple):
    """Indices into `Views.tilts` and `Views.pans`."""

    tilt: int
    pan: int


def _offsets(camera: Camera, rays: Doubles) -> Doubles:
    """Return how far out in the image each ray is, from 0 at the middle to 1 at the edge."""
    half = np.array([camera.width, camera.height]) / 2
    rim = camera.rays(half + half * [(1, 0), (-1, 0), (0, 1), (0, -1)])
    angles = np.fmin(np.arccos(rim[:, 2]), MAX_HALF_ANGLE)
    across, down = np.arctan2(rays[:, :2], rays[:, 2:]).T
    return np.asarray(
        np.max([across / angles[0], -across / angles[1], down / angles[2], -down / angles[3]], 0)
    )


class Views:
    """A pan only shifts what is in view, so all pans are scored at once, by correlation.

    Attributes:
        pans: In radians, as are `tilts`. A head that does not tilt has the one tilt 0.
    """

    def __init__(self, neck: Neck, camera: Camera, pan_now: float) -> None:
        low, high = reach(neck.joints[0])
        if high - low > 2 * math.tau:  # the whole turn that is nearest
            low = min(max(pan_now - math.pi, low), high - math.tau)
            high = low + math.tau
        self._shifts = np.arange(round(low / CELL), round(high / CELL) + 1)
        self.pans, self.tilts = np.clip(self._shifts * CELL, low, high), np.zeros(1)
        if len(neck.joints) > 1:
            low, high = reach(neck.joints[1])
            low, high = (low, high) if high - low < math.tau else (-math.pi / 2, math.pi / 2)
            self.tilts = np.linspace(low, high, math.ceil((high - low) / TILT_STEP) + 1)
        up, around = np.mgrid[:ROWS, :COLUMNS].reshape(2, -1) * CELL + CELL / 2
        up -= math.pi / 2
        rays = np.column_stack([np.cos(around), np.sin(around), np.tan(up)])
        offsets = np.reshape(
            [_offsets(camera, _turned(rays, neck.camera_at(tilt))) for tilt in self.tilts],
            (-1, ROWS, COLUMNS),
        )
        self._shows = offsets < 1 - EDGE
        used = [np.flatnonzero(mask.any(axis=0)) for mask in self._shows]
        self._windows = [(c, 1.0 * mask[:, c]) for c, mask in zip(used, self._shows, strict=True)]
        self._spectra = np.fft.rfft(self._shows * (1 - CENTRING * offsets**2)).conj()

    @staticmethod
    def cells(points: Doubles, pan_frame: Pose) -> Indices:
        """Return the direction of each point from the origin of `pan_frame`, as a flat index."""
        x, y, z = transform(inverse(pan_frame), points).T
        rows = np.minimum((np.arctan2(z, np.hypot(x, y)) + math.pi / 2) // CELL, ROWS - 1)
        return np.asarray(rows * COLUMNS + np.arctan2(y, x) // CELL % COLUMNS, np.int64)

    def shows(self, view: View, cells: Indices) -> Doubles:
        """Return 1 for each direction that is well inside a view, and 0 for the rest."""
        shown = np.roll(self._shows[view.tilt], self._shifts[view.pan], axis=1)
        return np.asarray(shown.ravel()[cells], float)

    def by_bearing(
        self, stops: list[View], cells: Indices, weights: Doubles
    ) -> tuple[Doubles, Doubles]:
        """Return the weight at each bearing, and the share of it that each of some views shows."""
        image = _image(cells, weights)
        tilts, pans = np.transpose(stops)
        shown = np.zeros((len(stops), COLUMNS))
        for row, (tilt, shift) in enumerate(zip(tilts, self._shifts[pans], strict=True)):
            columns, mask = self._windows[tilt]
            columns = (columns + shift) % COLUMNS
            shown[row, columns] = np.einsum("rc,rc->c", image[:, columns], mask)
        total = image.sum(axis=0)
        return total, shown / np.maximum(total, 1e-12)

    def gains(self, cells: Indices, weights: Doubles) -> Doubles:
        """Return the weight that each view shows, by tilt and by pan."""
        product = np.einsum("trf,rf->tf", self._spectra, np.fft.rfft(_image(cells, weights)))
        return np.asarray(np.fft.irfft(product, COLUMNS)[:, self._shifts % COLUMNS])


def _image(cells: Indices, weights: Doubles) -> Doubles:
    return np.asarray(np.bincount(cells, weights, ROWS * COLUMNS), float).reshape(ROWS, COLUMNS)


def _turned(rays: Doubles, camera: Pose) -> Doubles:
    """Return directions in a camera's frame. Unlike `@`, this wakes no other thread."""
    return np.asarray(np.einsum("ni,ij->nj", rays, camera[:3, :3]))
