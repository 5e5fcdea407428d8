"""For any pixel and face width: whether a face may be there, and how likely it is."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from face_detection_situated.frame import Frame
from face_detection_situated.geometry.depth_image import frozen
from face_detection_situated.geometry.ray_table import ray_table
from face_detection_situated.search import constraints
from face_detection_situated.search.constraints import (
    EXPECTED,
    FAR,
    NEAR,
    RAY_X,
    RAY_Z,
    Floats,
    Verdicts,
)
from face_detection_situated.search.subject import BoxFit, height_density
from face_detection_situated.settings import Settings

TALLEST_FLAT = 1.05  # of the widest box: taller than nearly any face
_NOTHING = frozen(np.zeros((0, 0), np.float32))
_NO_RAYS = np.full((2, 2, 5), np.nan, np.float32), 1.0


class SearchSpace:
    """The subject model joined to one frame's live depth, room map and floor.

    Attributes:
        narrowest: The width in pixels of the smallest face worth searching for.
        key: Equal between spaces whose `windows` are the same, for caching them.
    """

    def __init__(self, frame: Frame, settings: Settings, fit: BoxFit) -> None:
        self._settings, self._fit = settings, fit
        self._metres = (
            settings.min_head_breadth * fit.narrowest,
            settings.max_head_breadth * fit.widest,
        )
        camera = frame.camera
        self._table = _NO_RAYS if camera is None else ray_table(camera)
        self.narrowest = settings.min_face_pixels
        if camera is not None:
            farthest = camera.fx * settings.min_head_breadth / settings.max_range
            self.narrowest = max(self.narrowest, farthest)
        self.key = (frame.image.shape[:2], camera, self.narrowest, self._metres)

        self._measured, depth_scale = _NOTHING, (1.0, 1.0, 1.0)
        if (depth := frame.depth_image) is not None:
            self._measured = depth.values
            (rows, columns), (height, width) = depth.values.shape, frame.image.shape[:2]
            depth_scale = (depth.unit, columns / width, rows / height)
        self._depth = (
            self._measured if settings.use_depth and depth and not depth.stale else _NOTHING
        )

        self._ground = frame.ground if settings.use_ground else None
        band = (0.0, 0.0, 0.0, -math.inf, math.inf)
        if self._ground is not None:
            x, y, z = self._ground.up.tolist()
            eye = self._ground.height
            band = (x, y, z, settings.min_face_height - eye, settings.max_face_height - eye)

        self._room, lens = _NOTHING, (0.0, 0.0, 0.0)
        if settings.use_room and camera and frame.room is not None and frame.pose is not None:
            self._room, lens = frame.room.seen_from(camera, frame.pose)
        self._scene = depth_scale + band + lens

    def windows(self, boxes: Floats, slack: float) -> Floats:
        """Prepare rows of (x, y, width) for `judge`. Widths are good to a factor of `slack`."""
        return constraints.describe_windows(*self._table, boxes.copy(), slack, *self._metres)

    def judge(self, windows: Floats, demands: Verdicts | int) -> Verdicts:
        """Return each window's verdict, or IMPOSSIBLE (zero) where it falls short of its demand."""
        if isinstance(demands, int):
            demands = np.full(windows.shape[1], demands, np.uint8)
        return constraints.judge(windows, demands, self._depth, self._room, self._scene)

    def locate(self, windows: Floats, shapes: Floats) -> NDArray[np.float64]:
        """Return (n, 4, 3), a position above a covariance for each box; NaN without a camera."""
        return constraints.locate(
            windows,
            shapes.copy(),
            self._measured,
            self._scene,
            self._metres[0],
            self._fit.typical_size,
            TALLEST_FLAT * self._metres[1] if self._depth.size else math.inf,
        )

    def allows(
        self, x: ArrayLike, y: ArrayLike, width: ArrayLike, slack: float = 1.0
    ) -> NDArray[np.bool_]:
        """Return whether a face may be centred at (x, y) with this width. Arguments broadcast."""
        return np.asarray(self.likelihood(x, y, width, slack) > 0)

    def likelihood(
        self, x: ArrayLike, y: ArrayLike, width: ArrayLike, slack: float = 1.0
    ) -> NDArray[np.float64]:
        """Return the density of faces at each window's height; zero where none may be."""
        boxes = np.stack(np.broadcast_arrays(x, y, width), axis=-1).astype(np.float32)
        windows = self.windows(boxes.reshape(-1, 3), slack)
        density = np.ones(windows.shape[1])
        if self._ground is not None:
            rise = self._ground.up @ windows[RAY_X : RAY_Z + 1]
            distance = np.sqrt(windows[NEAR] * windows[FAR])
            blur = 0.05 + np.abs(rise) * (windows[FAR] - windows[NEAR]) / 6
            density = height_density(self._ground.height + rise * distance, blur, self._settings)
        allowed = self.judge(windows, EXPECTED) > 0
        return (np.nan_to_num(density, nan=1.0) * allowed).reshape(boxes.shape[:-1])
