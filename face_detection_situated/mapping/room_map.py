"""The room's surfaces in a fixed frame, and how far they are from any camera pose."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import locked
from face_detection_situated.geometry.camera import Camera, to_grey
from face_detection_situated.geometry.depth_image import DepthImage, frozen
from face_detection_situated.geometry.poses import Pose, as_pose, inverse, transform
from face_detection_situated.geometry.reprojection import Pinhole, canvas_for
from face_detection_situated.mapping import map_file
from face_detection_situated.mapping.changes import compare
from face_detection_situated.mapping.depth_estimate import MIN_CONFIDENCE, DepthEstimate

DepthLimit = tuple[Floats, Pinhole]  # a small pinhole image, with its intrinsics

VOXEL = 0.06  # metres; the map keeps one point in each
MAX_POINTS = map_file.MAX_POINTS  # past this, the oldest are dropped
VIEW_COLUMNS = 64
STILL = 0.004  # radians and metres; a smaller move reuses the last view
EXPIRY = 10.0  # seconds for which images must contradict a point before it is gone for good

# The columns of the points in view: each one's ray where it meets z = 1, and then as in the map.
PLANE_X, PLANE_Y, DEPTH, SIGMA, INTENSITY = range(5)


@kernel
def _project(points: Floats, to_camera: Floats, reach: float) -> Floats:
    """Return the points that have an intensity and whose rays are within `reach` of the axis."""
    view, count, m = np.empty_like(points), 0, to_camera
    for point in range(len(points)):
        a, b, c = points[point, 0], points[point, 1], points[point, 2]
        z = m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3]
        x = (m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3]) / z
        y = (m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3]) / z
        if z > 0 and max(abs(x), abs(y)) < reach and points[point, INTENSITY] >= 0:
            view[count, PLANE_X], view[count, PLANE_Y], view[count, DEPTH] = x, y, z
            view[count, SIGMA], view[count, INTENSITY] = (
                points[point, SIGMA],
                points[point, INTENSITY],
            )
            count += 1
    return view[:count]


class RoomMap:
    """A cloud of the room's static surfaces. What it has not seen constrains nothing.

    Attributes:
        frame: The name of the frame that the points are in, if it is known.
        anchor: Takes the fixed frame of the poses that the map is given to its own, if they differ.
    """

    def __init__(self, points: ArrayLike | None = None, frame: str = "") -> None:
        """Start empty, or from rows of x, y, z, sigma (metres) and intensity (0 to 255, or NaN)."""
        self.frame = frame
        self.anchor: Pose | None = None
        self._keep(np.zeros((0, 5), np.float32), np.zeros(0, np.float32))
        if points is not None:
            self.add_points(points)

    def __len__(self) -> int:
        return len(self._points)

    @property
    def points(self) -> Floats:
        """Rows of x, y, z, sigma and intensity, read-only."""
        return frozen(self._points)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "RoomMap":
        """Return the map that `save` wrote."""
        return cls(*map_file.read_map(Path(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the map, whole or not at all, as a PLY cloud."""
        map_file.write_map(Path(path), self._points, self.frame)

    def _keep(self, points: Floats, contradicted: Floats) -> None:
        """`contradicted` holds the seconds for which images have disagreed with each point."""
        self._points, self._contradicted, self._trusted = (
            points,
            contradicted,
            points[contradicted == 0],
        )
        self._view: tuple[Camera, Pose, DepthLimit] | None = None
        self._in_view: Floats | None = None  # from the same place as `_view`

    def _own(self, pose: Pose) -> Pose:
        return pose if self.anchor is None else self.anchor @ pose

    def add(
        self,
        depth: NDArray[Any] | DepthImage | DepthEstimate,
        camera: Camera,
        pose: ArrayLike,
        *,
        sigma: NDArray[Any] | None = None,
        image: Bytes | None = None,
    ) -> None:
        """Add a depth image in metres, or the confident part of an estimate, taken at `pose`.

        `sigma` is each pixel's standard deviation; the default suits an RGB-D camera. A pixel whose
        sigma is NaN, or over a quarter of its depth, is left out. With `image`, later images can
        contradict the points. Old points that the new depth sees through are dropped.
        """
        if isinstance(depth, DepthEstimate):
            sigma = np.where(depth.confidence >= MIN_CONFIDENCE, depth.sigma, np.nan)
            depth = depth.depth
        depth, pose = DepthImage.of(depth, camera.width, camera.height), self._own(as_pose(pose))
        step = max(1, depth.values.shape[1] // 160)
        points = depth.points(camera, step).reshape(-1, 3)
        extras = [0.01 + 0.004 * points[:, 2] ** 2, np.full(len(points), np.nan)]
        grey = None if image is None else to_grey(image)
        for index, (name, layer) in enumerate((("sigma", sigma), ("the image", grey))):
            if layer is not None:
                if layer.shape != depth.values.shape:
                    raise InputError(f"{name} is {layer.shape} but depth is {depth.values.shape}")
                extras[index] = layer[::step, ::step].ravel()
        precise = extras[0] <= points[:, 2] / 4
        self._carve(np.column_stack([points, -extras[0]])[precise].astype(np.float32), camera, pose)
        self.add_points(np.column_stack([transform(pose, points), *extras])[precise])

    def _carve(self, seen: Floats, camera: Camera, pose: Pose) -> None:
        canvas = canvas_for(camera, VIEW_COLUMNS)
        nearest = canvas.draw(seen, np.eye(4))
        old = transform(inverse(pose), self._points[:, :3])
        inside, cells = canvas.cells(old)
        behind = nearest.ravel()[cells]
        kept = np.ones(len(old), bool)
        kept[inside] = np.isinf(behind) | (behind < old[inside, 2] + VOXEL)
        self._keep(self._points[kept], self._contradicted[kept])

    def add_points(self, points: ArrayLike) -> None:
        """Add rows like those of `points`. A new point replaces an old one in its voxel."""
        rows = np.asarray(points, np.float32)
        if rows.ndim != 2 or rows.shape[1] != 5:
            raise InputError(f"map points must have five columns, not the shape {rows.shape}")
        rows = rows[(np.abs(rows[:, :4]) < 1e7).all(axis=1) & (rows[:, 3] >= 0)]
        both = np.vstack([self._points, rows])
        voxels = np.floor(both[::-1, :3] / VOXEL).astype(np.int64) & (1 << 21) - 1
        newest = np.unique(voxels @ (1 << 42, 1 << 21, 1), return_index=True)[1]
        kept = np.sort(len(both) - 1 - newest)[-MAX_POINTS:]
        self._keep(both[kept], np.pad(self._contradicted, (0, len(rows)))[kept])

    def check(self, image: Bytes, camera: Camera, pose: Pose, seconds: float) -> None:
        """Hold the map against an image that stands for the last `seconds`.

        What the image contradicts constrains nothing until an image agrees with it again, and is
        dropped after `EXPIRY` seconds of that. So a passer-by costs the map nothing.
        """
        visible, changed = compare(self._points, image, camera, self._own(pose))
        contradicted = self._contradicted.copy()
        contradicted[visible] = np.where(changed, contradicted[visible] + seconds, 0)
        if (contradicted != self._contradicted).any():
            self._keep(self._points[contradicted < EXPIRY], contradicted[contradicted < EXPIRY])

    def seen_from(self, camera: Camera, pose: Pose) -> DepthLimit:
        """Return the greatest depth at which a face fits, as a small pinhole image and its lens.

        The lens is (focal length, centre x, centre y). Unknown depth is infinite, and every edge is
        moved in favour of the farther side.
        """
        pose = self._own(pose)
        if (last := self._view) and last[0] == camera and np.abs(last[1] - pose).max() < STILL:
            return last[2]
        canvas = canvas_for(camera, VIEW_COLUMNS)
        depth = canvas.draw(self._trusted, inverse(pose), metres=0.6 * VOXEL)
        view = frozen(cv2.dilate(depth, np.ones((5, 5), np.uint8))), canvas.lens
        self._view, self._in_view = (camera, pose, view), None
        return view

    def points_in_view(self, camera: Camera, pose: Pose) -> Floats:
        """Return the points before a camera, hidden ones too, in the columns from `PLANE_X` on."""
        limit, (focal, *centre) = self.seen_from(camera, pose)
        if self._in_view is None:
            reach = max(*centre, *np.subtract(limit.shape[::-1], centre)) / focal
            to_camera = inverse(self._own(pose)).astype(np.float32)
            self._in_view = _project(self._points, to_camera, float(reach))
        return self._in_view


@contextmanager
def editing_map(path: Path, frame: str) -> Iterator[RoomMap]:
    """Yield the map in a file as it is now, or a new one, and write it back.

    Programs that share the file take turns, so that none erases what another has added.
    """
    with locked(path):
        room = RoomMap.load(path) if path.exists() else RoomMap(frame=frame)
        if room.frame != frame:
            raise InputError(f"{path} is in the frame {room.frame!r}, not in {frame!r}")
        yield room
        room.save(path)
