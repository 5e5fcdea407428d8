"""Which windows may hold a new face: those whose pixels have changed since they were searched."""

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats, Indices
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.detection.candidates import HEIGHT, SCORE, WIDTH, Candidates, X, Y
from face_detection_situated.detection.cascade.pyramid import CELL, MARGIN, NARROWEST, Pyramid
from face_detection_situated.detection.face import SURE

# A colour has changed if it differs by more than this many levels plus an eighth of itself. The
# networks see logarithms, so a dim face is found from a smaller difference than a bright one.
NOISE, SHARE_BITS = 4, 3
COVERED = 0.45  # widths and heights from a face's centre, within which no other face can be


@inlined
def _compare(now: Bytes, before: Bytes, differs: Bytes) -> None:
    """Mark the bytes of a row that have changed, and keep their new values."""
    for at in range(len(now)):
        low, high = min(now[at], before[at]), max(now[at], before[at])
        changed = np.uint8(high - low) > np.uint8(np.uint8(high >> SHARE_BITS) + NOISE)
        before[at] = now[at] if changed else before[at]
        differs[at] |= np.uint8(changed)


@kernel
def _mark_changes(atlas: Bytes, levels: Indices, seen: Bytes, pending: Bytes) -> None:
    """Mark the window of each cell that differs from `seen`, and its eight neighbours.

    A cell is compared by its 2 x 2 pixels on the next level, which has less noise.
    """
    pixels, pitch = atlas.reshape(-1), 3 * atlas.shape[1]
    differs, changed = np.empty(pitch, np.uint8), np.empty(pending.shape[1] + 2, np.uint8)
    pairs, kept = differs.view(np.uint16), 0
    for level in range(len(levels)):
        left, top = (levels[level, 0] - MARGIN) // CELL, (levels[level, 1] - MARGIN) // CELL
        columns, rows = -(-levels[level, 2] // CELL), -(-levels[level, 3] // CELL)
        if level + 1 == len(levels):
            pending[top : top + rows, left : left + columns] = 1
            break
        changed[:] = 0
        for row in range(rows):
            differs[: 6 * columns] = 0
            for y in range(levels[level + 1, 1] + 2 * row, levels[level + 1, 1] + 2 * row + 2):
                start = y * pitch + 3 * levels[level + 1, 0]
                _compare(pixels[start : start + 6 * columns], seen[kept:], differs)
                kept += 6 * columns
            for x in range(columns):
                at = np.uint64(3 * x)
                bits = pairs[at] | pairs[at + np.uint64(1)] | pairs[at + np.uint64(2)]
                changed[np.uint64(x + 1)] = bits != 0
            for y in range(max(row - 1, 0), min(row + 2, rows)):
                marks = pending[top + y, left:]
                for x in range(columns):
                    marks[x] |= changed[x] | changed[np.uint64(x + 1)] | changed[np.uint64(x + 2)]


@kernel
def _clear_faces(faces: Candidates, levels: Indices, scales: Floats, pending: Bytes) -> None:
    """Unmark the windows on each sure face, but for those of much larger faces."""
    for face in faces:
        for level in range(len(levels) if face[SCORE] >= SURE else 0):
            across, down = scales[level, 0] / CELL, scales[level, 1] / CELL
            if face[WIDTH] * scales[level, 0] < NARROWEST / 2:
                break
            left, top = (levels[level, 0] - MARGIN) // CELL, (levels[level, 1] - MARGIN) // CELL
            x, y = face[X] * across + 0.5, face[Y] * down + 0.5
            wide, high = COVERED * face[WIDTH] * across, COVERED * face[HEIGHT] * down
            for row in range(max(int(y - high), 0), min(int(y + high), levels[level, 3] // CELL)):
                first, last = max(int(x - wide), 0), min(int(x + wide), levels[level, 2] // CELL)
                for column in range(first, last):
                    pending[top + row, left + column] = 0


class ChangeMap:
    """What one camera's pyramid looked like, and the windows that wait for a search.

    A pixel is held against its value when it last counted as changed, so a slow change adds up.

    Attributes:
        pending: For each of `Pyramid.cells`, in the atlas's grid, 1 if the window waits.
    """

    def __init__(self) -> None:
        self._key: object = None
        self._seen = np.zeros(0, np.uint8)
        self.pending = np.ones((0, 0), np.uint8)

    def update(self, pyramid: Pyramid, faces: Candidates) -> None:
        """Take in a newly drawn pyramid, and the faces that are already known to be in it."""
        if pyramid.key != self._key:
            self._key, self.pending = pyramid.key, np.ones(pyramid.grid, np.uint8)
            self._seen = np.zeros(3 * (CELL // 2) ** 2 * len(pyramid.cells), np.uint8)
        _mark_changes(pyramid.atlas, pyramid.levels, self._seen, self.pending)
        if len(faces):
            _clear_faces(faces, pyramid.levels, pyramid.scales, self.pending)
