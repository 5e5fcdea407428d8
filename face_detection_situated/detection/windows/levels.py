"""The windows of an image pyramid whose levels shrink by 5/6."""

import math

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Floats, Mask
from face_detection_situated.base.compiled import kernel
from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.windows.patterns import Positions
from face_detection_situated.detection.windows.views import SIDE

STEP = 6 / 5
CELL = 4  # the constraints are tested once for a square of this many windows each way
MAX_WINDOWS = 100_000_000  # about 30 megapixels

_TOP, _COLUMNS, _ROWS, _SCALE_X, _SCALE_Y = range(5)


@kernel
def _around(
    table: Doubles,
    pitch: int,
    position: int,
    reach: int,
    radii: tuple[float, float],
    stride: int,
) -> Positions:
    row, home = position // pitch, 0
    while home + 1 < len(table) and table[home + 1, _TOP] <= row:
        home += 1
    x = (position % pitch + SIDE / 2) * table[home, _SCALE_X]
    y = (row - table[home, _TOP] + SIDE / 2) * table[home, _SCALE_Y]
    widest = int(2 * (radii[0] + radii[1] * STEP**reach)) + 2
    found, count = np.empty((2 * reach + 1) * widest**2, np.int64), 0
    for level in range(max(home - reach, 0), min(home + reach + 1, len(table))):
        u, v = x / table[level, _SCALE_X] - SIDE / 2, y / table[level, _SCALE_Y] - SIDE / 2
        radius = radii[0] + radii[1] * STEP ** (home - level) + 1e-6
        first, last = max(math.ceil(v - radius), 0), min(v + radius, table[level, _ROWS] - 1)
        for down in range(first + (first + level) % stride, math.floor(last) + 1, stride):
            half = math.sqrt(max(radius**2 - (down - v) ** 2, 0.0))
            left, right = max(math.ceil(u - half), 0), min(u + half, table[level, _COLUMNS] - 1)
            for across in range(left + (left + down // 2) % stride, math.floor(right) + 1, stride):
                found[count] = (int(table[level, _TOP]) + down) * pitch + across
                count += 1
    return found[:count]


class Levels:
    """The pyramid's layout for one image size. The levels lie under one another in an atlas.

    Attributes:
        shape: The atlas's.
        count: How many windows there are.
    """

    def __init__(self, width: int, height: int, narrowest: float = SIDE) -> None:
        """No window is narrower in the image than `narrowest`, nor than its own pixels."""
        rows, top, scale = [], 0, max(narrowest / SIDE, 1.0)
        while min(across := round(width / scale), down := round(height / scale)) >= SIDE:
            rows.append((top, across - SIDE + 1, down - SIDE + 1, width / across, height / down))
            top, scale = top + down, scale * STEP
        self._table = np.array(rows, float).reshape(-1, 5)
        self._grids = self._table[:, :_SCALE_X].astype(int).tolist()
        self.shape = top, (self._grids[0][_COLUMNS] + SIDE - 1 if rows else SIDE)
        self.count: int = sum(columns * lines for _, columns, lines in self._grids)
        if self.count > MAX_WINDOWS:
            raise InputError(
                f"a {width}x{height} image has {self.count:,} windows and this model's limit is "
                f"{MAX_WINDOWS:,}; raise min_face_pixels above {max(narrowest, SIDE):g}"
            )

    def draw(self, grey: Bytes) -> Bytes:
        """Return an image's atlas."""
        atlas, above, method = np.zeros(self.shape, np.uint8), grey, cv2.INTER_AREA
        for top, columns, rows in self._grids:
            level = atlas[top : top + rows + SIDE - 1, : columns + SIDE - 1]
            cv2.resize(above, level.shape[::-1], level, interpolation=method)
            above, method = level, cv2.INTER_LINEAR
        return atlas

    def exist(self) -> Mask:
        """Return, for every position in the atlas, whether a window starts there."""
        inside = np.zeros(self.shape, bool)
        for top, columns, rows in self._grids:
            inside[top : top + rows, :columns] = True
        return inside.ravel()

    def cells(self) -> Positions:
        """Return the first window of each cell. Those at a level's edge have fewer windows."""
        corners = [np.empty(0, np.int64)]
        for top, columns, rows in self._grids:
            starts = np.arange(top, top + rows, CELL) * self.shape[1]
            corners.append(np.add.outer(starts, np.arange(0, columns, CELL)).ravel())
        return np.concatenate(corners)

    def boxes(self, positions: Positions, shift: float = 0.0) -> Floats:
        """Return the windows' centres and widths in the image, `shift` pixels right and down."""
        rows, columns = np.divmod(positions, self.shape[1])
        level = np.searchsorted(self._table[:, _TOP], rows, "right") - 1
        boxes, scale = np.empty((len(positions), 3), np.float32), self._table[level, _SCALE_X]
        boxes[:, 0], boxes[:, 2] = (columns + (shift + SIDE / 2)) * scale, SIDE * scale
        down = rows - self._table[level, _TOP] + (shift + SIDE / 2)
        boxes[:, 1] = down * self._table[level, _SCALE_Y]
        return boxes

    def near(self, position: int, pixels: float, levels: int) -> Positions:
        """Return the windows within so many levels, and so many of their own pixels."""
        return _around(self._table, self.shape[1], position, levels, (float(pixels), 0.0), 1)

    def overlapping(self, position: int, share: float, levels: int, stride: int = 1) -> Positions:
        """Return the windows whose centre is within `share` of the two windows' mean width."""
        radius = share * SIDE / 2
        return _around(self._table, self.shape[1], position, levels, (radius, radius), stride)
