"""An image pyramid in octaves, packed into one atlas, with the proposal network's cells on it."""

import math

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Indices
from face_detection_situated.base.compiled import kernel
from face_detection_situated.base.simd.floats import BYTE_LANES, HALVED, halve_pixels
from face_detection_situated.detection.cascade.convolution import WORD
from face_detection_situated.search.space import SearchSpace

CELL = 4  # level pixels
REACH = 6  # a window is this many cells wider than the one at its top left
MARGIN = REACH * CELL // 2
NARROWEST = 6  # level pixels; a level serves faces from this width to twice it
WIDTH_SLACK = math.sqrt(2)
_NO_LEVELS = np.zeros((0, 4), np.int64)


@kernel
def _halve(image: Bytes, atlas: Bytes, levels: Indices, first: int) -> None:
    """Draw each level from `first` on at half the size of the one before, or of the image."""
    target = atlas.reshape(-1)
    for level in range(first, len(levels)):
        source, pitch, corner = image.reshape(-1), 3 * image.shape[1], 0
        if level:
            source, pitch = target, 3 * atlas.shape[1]
            corner = levels[level - 1, 1] * pitch + 3 * levels[level - 1, 0]
        width = levels[level, 2]
        for y in range(levels[level, 3]):
            upper = corner + 2 * y * pitch
            start = 3 * ((levels[level, 1] + y) * atlas.shape[1] + levels[level, 0])
            for block in range(0, width if width >= HALVED else 0, HALVED):
                x = min(block, width - HALVED)
                halve_pixels(target, start + 3 * x, source, upper + 6 * x, upper + 6 * x + pitch)
            for byte in range(0 if width >= HALVED else 3 * width):
                at = upper + byte + byte // 3 * 3
                pairs = source[at] + source[at + 3] + source[at + pitch] + source[at + pitch + 3]
                target[start + byte] = (pairs + 2) // 4


class Pyramid:
    """The buffers and the cell geometry for one image size and camera.

    Attributes:
        key: That of the search space it was made for.
        smallest_size: The square root of the area of the smallest face's box, in image pixels.
        atlas: The levels, with black between them.
        pixels: The atlas, flat, with the spare bytes that the kernels read past its end.
        levels: Rows of x, y, width, height in the atlas.
        scales: Each level's pixels for one of the image's, across and down.
        grid: The atlas's rows and columns of cells.
        cells: The flat index of each window's top left cell.
        windows: The same windows, prepared for `SearchSpace.judge`.
        phases: Each window's place in a left-to-right pass over the atlas, from 0 to 1.
        drawn: The rows of `levels` that show the present image: a new array at each filling.
    """

    def __init__(self, width: int, height: int, space: SearchSpace) -> None:
        self.key = space.key
        self.smallest_size = 1.15 * space.narrowest
        factor = space.narrowest / NARROWEST
        factor = 2 if 2 < factor < 2.3 else factor  # an exact half is much the fastest
        sizes = [(max(round(width / factor), 1), max(round(height / factor), 1))]
        while min(sizes[-1]) >= 2 * NARROWEST:
            sizes.append((sizes[-1][0] // 2, sizes[-1][1] // 2))

        def padded(length: int) -> int:
            return length + -length % CELL + MARGIN

        levels, top = [(MARGIN, MARGIN, *sizes[0])], MARGIN
        for size in sizes[1:]:
            levels.append((MARGIN + padded(sizes[0][0]), top, *size))
            top += padded(size[1])
        self.levels = np.array(levels, np.int64)
        scales = np.outer(0.5 ** np.arange(len(sizes)), np.divide(sizes[0], (width, height)))
        self.scales = scales.astype(np.float32)
        columns = max(x + padded(w) for x, _, w, _ in levels)
        columns += -columns % (WORD * CELL)
        rows = max(y + padded(h) for _, y, _, h in levels)
        self.grid = rows // CELL, columns // CELL
        self.pixels = np.zeros(rows * columns * 3 + BYTE_LANES, np.uint8)
        self.atlas = self.pixels[:-BYTE_LANES].reshape(rows, columns, 3)
        self._first = self.atlas[MARGIN : MARGIN + sizes[0][1], MARGIN : MARGIN + sizes[0][0]]

        cells, boxes = [], []
        for (x, y, w, h), scale in zip(levels, scales, strict=True):
            down, across = np.mgrid[0:h:CELL, 0:w:CELL].reshape(2, -1)
            cells.append(
                (y - MARGIN + down) // CELL * (columns // CELL) + (x - MARGIN + across) // CELL
            )
            box = [across + CELL / 2, down + CELL / 2, np.full(len(down), NARROWEST * WIDTH_SLACK)]
            boxes.append(np.column_stack(box) / scale[[0, 1, 0]])
        order = np.argsort(np.concatenate(cells))
        self.cells = np.concatenate(cells)[order]
        self.windows = space.windows(np.vstack(boxes)[order].astype(np.float32), WIDTH_SLACK)
        column = self.cells % (columns // CELL)
        before = np.cumsum(np.bincount(column)) - np.bincount(column)
        self.phases = (before[column] / len(column)).astype(np.float32)
        self.clear()

    def clear(self) -> None:
        """Note that the levels no longer show the present image."""
        self.drawn = _NO_LEVELS

    def fill(self, image: Bytes) -> None:
        """Draw every level from a contiguous BGR image."""
        self.drawn = self.levels[:]
        halves = image.shape[:2] == (2 * self._first.shape[0], 2 * self._first.shape[1])
        if not halves and self._first.size > 3:  # OpenCV 4.5 cannot write to a view of one pixel
            cv2.resize(image, self._first.shape[1::-1], self._first)
        _halve(image, self.atlas, self.levels, 0 if halves else 1)
