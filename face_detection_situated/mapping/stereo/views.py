"""Frames as undistorted pictures of a working size, each placed relative to the reference."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Doubles, Floats, Indices
from face_detection_situated.geometry.camera import Camera, to_grey
from face_detection_situated.geometry.depth_image import plane_points
from face_detection_situated.geometry.reprojection import canvas_for
from face_detection_situated.geometry.sampling import remap

WORKING_PIXELS = 420_000  # larger images are reduced to this
MAX_ROUND_TRIP = 5  # pixels by which the way to the real image and back may miss
OUTSIDE = -9  # a coordinate that no image has


@dataclass(frozen=True)
class View:
    """One frame. A point p of the reference's frame lies at `rotation @ (p + shift)` in its own."""

    picture: Bytes  # BGR
    rotation: Doubles
    shift: Doubles

    @property
    def baseline(self) -> float:
        """Metres from the reference."""
        return math.hypot(*self.shift)

    @cached_property
    def grey(self) -> Bytes:
        """The picture's brightness."""
        return to_grey(self.picture)

    def turned(self, layer: NDArray[Any], lens: Camera, zoom: float = 1, border: int = 0) -> Any:
        """Return an image of this view as if it faced like the reference, `zoom` times smaller."""
        mapping = (
            lens.matrix @ self.rotation @ np.diag([zoom, zoom, 1]) @ np.linalg.inv(lens.matrix)
        )
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(layer, mapping, layer.shape[1::-1], None, flags, border)


def sides_of(views: Sequence[View]) -> Indices:
    """Return 1 for the views on the last one's side of the reference, and 0 for the others."""
    return np.array([view.shift @ views[-1].shift > 0 for view in views], np.int64)


def on_plane(pixels: NDArray[Any], lens: Camera) -> Doubles:
    """Return a pinhole camera's pixels (..., 2) as points on the plane z = 1."""
    return np.asarray((pixels - (lens.cx, lens.cy)) / (lens.fx, lens.fy))


def in_pixels(points: Doubles, lens: Camera) -> Doubles:
    """Return points on the plane z = 1 as a pinhole camera's pixels."""
    return points * (lens.fx, lens.fy) + (lens.cx, lens.cy)


def resampled(picture: Bytes, pixels: Floats) -> Bytes:
    """Return a picture's colours at pixels (rows, columns, 2), with its border repeated."""
    return remap(picture, pixels, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE)


def sampled(layers: Floats, pixels: Floats) -> Floats:
    """Return a stack of layers' nearest values to pixels (rows, columns, 2), or NaN outside."""
    # OpenCV 5's remap scrambles a float image here.
    x, y = np.moveaxis(np.round(pixels).astype(int), -1, 0)
    inside = (x >= 0) & (x < layers.shape[2]) & (y >= 0) & (y < layers.shape[1])
    return np.where(inside, layers[:, y * inside, x * inside], np.float32("nan"))


class Pinhole:
    """The ideal camera in which the work is done, and the ways to it and back.

    Attributes:
        lens: The ideal camera.
        seen: 255 where it has a pixel of the real camera's, or else 0.
    """

    def __init__(self, camera: Camera, shrink: float) -> None:
        """`shrink` is at most 1, and reduces the image even if its size alone would not."""
        shrink = min(shrink, math.sqrt(WORKING_PIXELS / (camera.width * camera.height)))
        size = max(1, round(camera.width * shrink)), max(1, round(camera.height * shrink))
        self._size, self._full = size, (camera.width, camera.height)
        self.lens = reduced = camera if size == self._full else camera.resized(*size)
        self._there = self._back = None
        if not camera.is_pinhole:
            canvas = canvas_for(camera, max(size))
            focal, x, y = canvas.lens
            self.lens = Camera(*canvas.shape[::-1], focal, focal, x - 0.5, y - 0.5)
            pixels = reduced.project(plane_points(self.lens)).astype(np.float32)
            self._there = pixels.reshape(*canvas.shape, 2)
            back = plane_points(reduced)[..., :2] * focal + (x - 0.5, y - 0.5)
            self._back = np.nan_to_num(back, nan=OUTSIDE).astype(np.float32)
        self.seen = np.full((self.lens.height, self.lens.width), 255, np.uint8)
        if self._there is not None and self._back is not None:
            # Far from its centre a lens model folds back into the image.
            returned = remap(self._back, self._there, cv2.INTER_NEAREST)
            own = np.indices(self.seen.shape[::-1]).T
            self.seen[np.abs(returned - own).max(axis=2) > MAX_ROUND_TRIP] = 0

    def picture(self, image: Bytes) -> Bytes:
        """Return a real image as this camera's, in BGR."""
        picture: Any = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
        if self._size != self._full:
            picture = cv2.resize(picture, self._size, interpolation=cv2.INTER_AREA)
        if self._there is not None:
            picture = resampled(picture, self._there)
        return np.ascontiguousarray(picture)

    def restore(self, layers: Floats) -> Floats:
        """Return a stack of layers of results in the real image's pixels."""
        result: Any = layers
        if self._back is not None:
            result = sampled(layers, self._back)
        if self._size != self._full:
            how = cv2.INTER_NEAREST_EXACT
            result = [cv2.resize(layer, self._full, interpolation=how) for layer in result]
        return np.asarray(result, np.float32)


pinhole_for = lru_cache(maxsize=2)(Pinhole)
