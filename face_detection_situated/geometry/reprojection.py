"""Drawing points as a depth image from another place: the room map, and depth registration."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import DepthImage, plane_points
from face_detection_situated.geometry.poses import Pose
from face_detection_situated.geometry.ray_table import ray_table
from face_detection_situated.geometry.sampling import remap

Pinhole = tuple[float, float, float]

REGISTERED_COLUMNS = 213  # a third of VGA: several readings on the smallest face


@kernel
def _draw(
    points: Floats, pose: Floats, lens: Pinhole, size: tuple[float, float], view: Floats
) -> None:
    focal, centre_x, centre_y = lens
    rows, columns = view.shape
    for point in range(len(points)):
        px, py, pz = points[point, 0], points[point, 1], points[point, 2]
        z = pose[2, 0] * px + pose[2, 1] * py + pose[2, 2] * pz + pose[2, 3]
        if not z > 0.1:
            continue
        scale = focal / z
        x = (pose[0, 0] * px + pose[0, 1] * py + pose[0, 2] * pz + pose[0, 3]) * scale + centre_x
        y = (pose[1, 0] * px + pose[1, 1] * py + pose[1, 2] * pz + pose[1, 3]) * scale + centre_y
        reach = size[0] * scale + size[1]
        if not (-reach <= x < columns + reach and -reach <= y < rows + reach):
            continue
        far = z + 2 * points[point, 3] if points.shape[1] > 3 else z
        for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, rows)):
            for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, columns)):
                view[row, column] = min(view[row, column], far)


@dataclass(frozen=True)
class Canvas:
    """A small pinhole image that covers a camera's view, whatever its lens."""

    shape: tuple[int, int]
    lens: Pinhole  # focal length, centre x, centre y

    def draw(
        self, points: Floats, pose: NDArray[Any], metres: float = 0, pixels: float = 0
    ) -> Floats:
        """Return the depth of the nearest point at each pixel, or infinity.

        `pose` takes the points to the camera. Each covers a square whose half side is `metres`
        plus `pixels`. A fourth column is a standard deviation, of which two are added to the depth.
        """
        view = np.full(self.shape, np.inf, np.float32)
        _draw(points, pose.astype(np.float32), self.lens, (float(metres), float(pixels)), view)
        return view

    def cells(self, points: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Return which points, in the camera's frame, show, and their flat pixel indices."""
        rows = np.flatnonzero(points[:, 2] > 0.1)
        x, y = (points[rows, :2] / points[rows, 2:] * self.lens[0] + self.lens[1:]).T
        inside = (x >= 0) & (x < self.shape[1]) & (y >= 0) & (y < self.shape[0])
        return rows[inside], y[inside].astype(int) * self.shape[1] + x[inside].astype(int)


@lru_cache(maxsize=8)
def canvas_for(camera: Camera, side: int) -> Canvas:
    """Return the canvas with `side` pixels along its longer side. It spans at most 127 degrees."""
    rays = ray_table(camera)[0]
    plane = np.clip(np.nan_to_num(rays[..., :2] / rays[..., 2:3]), -2, 2)
    left, top = np.minimum(plane.min(axis=(0, 1)), -0.01).tolist()
    right, bottom = np.maximum(plane.max(axis=(0, 1)), 0.01).tolist()
    focal = side / max(right - left, bottom - top)
    shape = math.ceil((bottom - top) * focal), math.ceil((right - left) * focal)
    return Canvas(shape, (focal, -left * focal, -top * focal))


@lru_cache(maxsize=4)
def _through_lens(camera: Camera, canvas: Canvas) -> NDArray[np.int16]:
    """Return the canvas pixel that each pixel of a reduced image shows."""
    rows = max(1, round(REGISTERED_COLUMNS * camera.height / camera.width))
    plane = plane_points(camera.resized(REGISTERED_COLUMNS, rows))[..., :2]
    pixels = np.floor(np.nan_to_num(plane * canvas.lens[0] + canvas.lens[1:], nan=-1))
    return np.asarray(np.clip(pixels, -1, 30_000), np.int16)


def draw_depth(
    points: Callable[[int], Floats], pitch: float, target: Camera, pose: Pose
) -> DepthImage:
    """Return the depth that `target` sees of a grid of points, `pitch` radians apart.

    `points(step)` gives those of every `step`th row and column, and `pose` takes them to `target`.
    """
    canvas = canvas_for(target, REGISTERED_COLUMNS)
    spacing = canvas.lens[0] * pitch
    step = max(1, int(1.1 / spacing))
    view = canvas.draw(points(step), pose, pixels=max(0.0, (step * spacing - 0.85) / 2))
    seen = remap(view, _through_lens(target, canvas), cv2.INTER_NEAREST)
    return DepthImage(np.asarray(seen, np.float32))


def register(depth: DepthImage, source: Camera, target: Camera, pose: Pose) -> DepthImage:
    """Return `depth` as the `target` camera sees it. `pose` takes the source's frame to its own."""
    pitch = source.width / (source.fx * depth.values.shape[1])
    seen = draw_depth(lambda step: depth.points(source, step).reshape(-1, 3), pitch, target, pose)
    return replace(seen, stale=depth.stale)
