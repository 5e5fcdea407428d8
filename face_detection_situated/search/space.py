"""For any pixel and face width: whether a face may be there, and how likely it is."""

import math

import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Doubles, Floats, Mask
from face_detection_situated.geometry.depth_image import frozen
from face_detection_situated.geometry.ray_table import ray_table
from face_detection_situated.search import constraints
from face_detection_situated.search.constraints import (
    EXPECTED,
    FAR,
    NEAR,
    RAY_X,
    RAY_Z,
    Packed,
    Verdicts,
)
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.settings import Settings
from face_detection_situated.search.subject import BoxFit, height_density

_NOTHING = frozen(np.zeros((0, 0), np.float32))
_NO_RAYS = np.full((2, 2, 5), np.nan, np.float32), 1.0
_NO_ROOM = _NOTHING, (0.0, 0.0, 0.0)
_NO_DEPTH = _NOTHING, frozen(np.zeros((0, 0), np.uint16))


class SearchSpace:
    """The subject model joined to one frame's live depth, room map and floor.

    Attributes:
        frame: The frame.
        fit: How the model's box relates to a head.
        narrowest: The width in pixels of the smallest face worth searching for.
        key: Equal between spaces whose `windows` are the same, for caching them.
        widest_box: The width in metres of the widest box that a face may have.
        uses_depth: Whether live depth may rule a face out.
        uses_room: Whether a room map may.
        constrains: Whether anything may.
        situation: All this, as the kernels read it.
    """

    def __init__(self, frame: Frame, settings: Settings, fit: BoxFit) -> None:
        self.frame, self.fit, self._settings, camera = frame, fit, settings, frame.camera
        metres = settings.min_head_breadth * fit.narrowest, settings.max_head_breadth * fit.widest
        self.narrowest = float(settings.min_face_pixels)
        if camera is not None:
            farthest = camera.fx * settings.min_head_breadth / settings.max_range
            self.narrowest = max(self.narrowest, farthest)
        self.key = (frame.image.shape[:2], camera, self.narrowest, metres)
        self.widest_box = metres[1]

        values, scale, self.uses_depth = _NO_DEPTH, (1.0, 1.0, 1.0), False
        if (depth := frame.depth_image) is not None:
            (rows, columns), (height, width) = depth.values.shape, frame.image.shape[:2]
            floats = depth.values.dtype == np.float32
            values = (depth.values, _NO_DEPTH[1]) if floats else (_NOTHING, depth.values)
            scale = depth.unit, columns / width, rows / height
            self.uses_depth = bool(settings.use_depth and not depth.stale)

        self._ground = frame.ground if settings.use_ground else None
        up, heights = (0.0, 0.0, 0.0), (-math.inf, math.inf)
        if self._ground is not None:
            up, eye = tuple(self._ground.up.tolist()), self._ground.height
            heights = settings.min_face_height - eye, settings.max_face_height - eye

        room = _NO_ROOM
        if settings.use_room and camera and frame.room is not None and frame.pose is not None:
            room = frame.room.seen_from(camera, frame.pose)
        self.uses_room = room is not _NO_ROOM

        rays = _NO_RAYS if camera is None else ray_table(camera)
        self.constrains = bool(camera and (self.uses_depth or self._ground or self.uses_room))
        self.situation: Packed = (
            *rays,
            *metres,
            *values,
            *scale,
            self.uses_depth,
            up,
            heights,
            *room,
        )

    def windows(self, boxes: Floats, slack: float) -> Floats:
        """Prepare rows of (x, y, width) for `judge`. Widths are good to a factor of `slack`."""
        return constraints.describe_windows(boxes.copy(), slack, self.situation)

    def judge(self, windows: Floats, demands: Verdicts | int) -> Verdicts:
        """Return each window's verdict, or SKIPPED (zero) where it falls short of its demand."""
        if isinstance(demands, int):
            demands = np.full(windows.shape[1], demands, np.uint8)
        return constraints.judge(windows, demands, self.situation)

    def allows(self, x: ArrayLike, y: ArrayLike, width: ArrayLike, slack: float = 1.0) -> Mask:
        """Return whether a face may be centred at (x, y) with this width. Arguments broadcast."""
        return np.asarray(self.likelihood(x, y, width, slack) > 0)

    def likelihood(
        self, x: ArrayLike, y: ArrayLike, width: ArrayLike, slack: float = 1.0
    ) -> Doubles:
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
