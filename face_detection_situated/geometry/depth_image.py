"""A depth image in the sensor's own units, so that only the pixels that are read get converted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Doubles, Floats
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import Camera

# A reading outside these bounds, in metres, is no range: a hole, or depth in the wrong unit.
NEAREST, FARTHEST = 0.1, 60.0


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Return a contiguous, read-only view, so that one compiled kernel serves every caller."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class DepthImage:
    """Depth along the optical axis over the colour image's field of view, at any resolution."""

    values: Floats | NDArray[np.uint16]
    unit: float = 1.0  # metres
    stale: bool = False  # from another moment: good for a face's range, but not to rule one out

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or not self.values.size:
            raise InputError(f"depth must have rows and columns, not the shape {self.values.shape}")
        values = self.values
        if values.dtype != np.uint16:
            values = values.astype(np.float32, copy=False)
        object.__setattr__(self, "values", frozen(values))
        object.__setattr__(self, "unit", float(self.unit))

    def __reduce__(self) -> tuple[Any, ...]:
        return DepthImage, (self.values, self.unit, self.stale)  # a pickle loses the read-only flag

    @classmethod
    def of(cls, depth: "NDArray[Any] | DepthImage", width: int, height: int) -> "DepthImage":
        """Wrap an array of metres that must match an image of this size."""
        if isinstance(depth, DepthImage):
            return depth
        depth = np.asarray(depth)
        if depth.dtype.kind != "f":
            raise InputError(
                f"depth must be floating-point metres, not {depth.dtype}; "
                "for millimetres, pass depth / 1000"
            )
        if depth.shape != (height, width):
            size = "x".join(map(str, depth.shape[::-1]))
            raise InputError(f"the depth is {size} but the image is {width}x{height}")
        return cls(depth)

    def metres(self, step: int = 1) -> Floats:
        """Return every `step`th row and column in metres, with NaN where there is no reading."""
        with np.errstate(invalid="ignore"):
            depth = self.values[::step, ::step].astype(np.float32) * np.float32(self.unit)
            depth[~((depth > NEAREST) & (depth < FARTHEST))] = np.nan
        return depth

    def at(self, pixels: NDArray[Any], image_size: Sequence[int]) -> Doubles:
        """Return the reading at each pixel of an image of this size, however near or far it is.

        It is NaN at a hole and outside the image.
        """
        (rows, columns), (width, height) = self.values.shape, image_size
        x, y = pixels[:, 0] * (columns / width), pixels[:, 1] * (rows / height)
        inside = (x >= 0) & (x < columns) & (y >= 0) & (y < rows)
        readings = np.zeros(len(pixels))
        readings[inside] = self.values[y[inside].astype(int), x[inside].astype(int)]
        readings[(readings <= 0) | (readings == np.inf)] = np.nan
        return readings * self.unit

    def points(self, camera: Camera, step: int = 1) -> Floats:
        """Return the point (rows, columns, 3) in the optical frame for each of those pixels."""
        height, width = self.values.shape
        return self.metres(step)[..., None] * plane_points(camera.resized(width, height), step)


@lru_cache(maxsize=4)
def plane_points(camera: Camera, step: int = 1) -> Floats:
    """Return where the ray of every `step`th pixel meets the plane z = 1: (rows, columns, 3)."""
    y, x = np.mgrid[0 : camera.height : step, 0 : camera.width : step]
    rays = camera.rays(np.column_stack([x.ravel(), y.ravel()]))
    return frozen((rays / rays[:, 2:]).astype(np.float32).reshape(*x.shape, 3))
