"""A window's pixels made into a pattern: masked, less their brightness plane, and equalised."""

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Floats, Indices, Mask
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.base.simd.arithmetic import (
    add,
    byte_of,
    inverse_root,
    multiply,
    subtract,
    times,
)
from face_detection_situated.base.simd.floats import (
    LANES,
    aligned,
    larger,
    load,
    multiply_add,
    spread,
    store,
    zeros,
)
from face_detection_situated.detection.windows.views import SIDE, FaceView

Positions = Indices  # of windows: the flat index of the top left pixel

BATCH = 512  # windows at a time
FLATTEST = 3.0  # grey levels; equalising a window that deviates less would only show its noise
_WORDS = SIDE // 4  # a row of a window is read four pixels at a time

# The histogram's bins, in standard deviations. The equalising curve is straight between them.
_BINS, _BIN_WIDTH = 11, 0.45
_EDGES = _BIN_WIDTH * (np.arange(_BINS + 1) - _BINS / 2)
_KNOTS = _EDGES[:-1] + _BIN_WIDTH / 2
_CONSTANTS = np.array([*_EDGES, *_KNOTS, 1.0], np.float32)
_FIRST_KNOT, _ONE = _BINS + 1, 2 * _BINS + 1


@inlined
def _remove_plane(
    words: NDArray[np.uint32], places: Positions, plane: Floats, pattern: Floats, variances: Floats
) -> None:
    """Unpack the masked pixels, and subtract their parts along the plane's orthonormal basis."""
    level, across, down, squares = zeros(), zeros(), zeros(), zeros()
    for pixel in range(len(places)):
        place = places[pixel]
        value = byte_of(load(words, (place >> 2) * LANES), np.int32(place & 3))
        store(pattern, pixel * LANES, value)
        level = multiply_add(value, spread(plane, 3 * pixel), level)
        across = multiply_add(value, spread(plane, 3 * pixel + 1), across)
        down = multiply_add(value, spread(plane, 3 * pixel + 2), down)
    for pixel in range(len(places)):
        fit = multiply(level, spread(plane, 3 * pixel))
        fit = multiply_add(across, spread(plane, 3 * pixel + 1), fit)
        fit = multiply_add(down, spread(plane, 3 * pixel + 2), fit)
        value = subtract(load(pattern, pixel * LANES), fit)
        store(pattern, pixel * LANES, value)
        squares = multiply_add(value, value, squares)
    store(variances, 0, times(squares, np.float32(1 / len(places))))


@inlined
def _equalise(pattern: Floats, variances: Floats, constants: Floats, curve: Floats) -> None:
    """Replace each value by the share of values below it, from -1 to 1.

    Lanes cannot index a table. But the mean of `max(value, t)` has that share as its slope in `t`,
    and a broken line is a weighted sum of `max(value, knot)`.
    """
    count, one = len(pattern) // LANES, spread(constants, _ONE)
    gain = inverse_root(larger(load(variances, 0), one))
    for pixel in range(count):
        store(pattern, pixel * LANES, multiply(load(pattern, pixel * LANES), gain))
    for edge in range(0, _BINS + 1, 3):
        first, second, third = zeros(), zeros(), zeros()
        for pixel in range(count):
            value = load(pattern, pixel * LANES)
            first = add(first, larger(value, spread(constants, edge)))
            second = add(second, larger(value, spread(constants, edge + 1)))
            third = add(third, larger(value, spread(constants, edge + 2)))
        store(curve, edge * LANES, first)
        store(curve, (edge + 1) * LANES, second)
        store(curve, (edge + 2) * LANES, third)
    for knot in range(_BINS):  # the curve's height, from 0 to 2
        rise = subtract(load(curve, (knot + 1) * LANES), load(curve, knot * LANES))
        store(curve, knot * LANES, times(rise, np.float32(2 / (count * _BIN_WIDTH))))
    start, before = subtract(load(curve, 0), one), zeros()
    for knot in range(_BINS):  # the change in its slope
        rise = subtract(load(curve, min(knot + 1, _BINS - 1) * LANES), load(curve, knot * LANES))
        slope = times(rise, np.float32(1 / _BIN_WIDTH))
        bend, before = subtract(slope, before), slope
        store(curve, knot * LANES, bend)
        start = subtract(start, multiply(bend, spread(constants, _FIRST_KNOT + knot)))
    for pixel in range(count):
        value, total = load(pattern, pixel * LANES), start
        for knot in range(_BINS):
            hinge = larger(value, spread(constants, _FIRST_KNOT + knot))
            total = multiply_add(hinge, load(curve, knot * LANES), total)
        store(pattern, pixel * LANES, total)


@kernel
def _prepare(
    image_words: NDArray[np.uint32],
    pitch: int,
    positions: Positions,
    view: tuple[Positions, Floats, Floats],
    scratch: tuple[NDArray[np.uint32], Floats],
    patterns: Floats,
    variances: Floats,
) -> None:
    (places, plane, constants), (words, curve) = view, scratch
    for block in range((len(positions) + LANES - 1) // LANES):
        for lane in range(min(LANES, len(positions) - block * LANES)):
            corner = positions[block * LANES + lane]
            for row in range(SIDE):
                for word in range(_WORDS):
                    source = np.uint64(corner + row * pitch + 4 * word)
                    words[np.uint64((row * _WORDS + word) * LANES + lane)] = image_words[source]
        _remove_plane(words, places, plane, patterns[block], variances[block])
        _equalise(patterns[block], variances[block], constants, curve)


class Preprocessor:
    """Makes the patterns of one view. One thread may use it at a time."""

    def __init__(self, view: FaceView) -> None:
        self.size = len(view.rows)
        basis = np.linalg.qr(np.column_stack([np.ones(self.size), view.columns, view.rows]))[0]
        self._view = view.rows * SIDE + view.columns, basis.astype(np.float32).ravel(), _CONSTANTS
        self._scratch = aligned(SIDE * _WORDS * LANES).view(np.uint32), aligned(len(_EDGES) * LANES)
        self._patterns = aligned(BATCH * self.size).reshape(BATCH // LANES, -1)
        self._variances = aligned(BATCH).reshape(-1, LANES)

    def blocks(self, image: Bytes, positions: Positions) -> tuple[Floats, Mask]:
        """Return up to `BATCH` windows' patterns, and which are too flat to be faces.

        `image` is contiguous and holds every window. Each row of the result holds `LANES`
        patterns, interleaved, and is overwritten by the next call.
        """
        words: NDArray[np.uint32] = np.ndarray(image.size - 3, "<u4", image.data, strides=(1,))
        patterns = self._patterns[: -(-len(positions) // LANES)]
        positions, pitch = positions[:BATCH], image.shape[1]
        _prepare(words, pitch, positions, self._view, self._scratch, patterns, self._variances)
        return patterns, self._variances.ravel()[: len(positions)] < FLATTEST**2

    def patterns(self, image: Bytes, positions: Positions) -> Floats:
        """Return one row for each window that is not flat."""
        rows = [np.empty((0, self.size), np.float32)]
        for first in range(0, len(positions), BATCH):
            blocks, flat = self.blocks(image, positions[first : first + BATCH])
            apart = blocks.reshape(-1, self.size, LANES).swapaxes(1, 2).reshape(-1, self.size)
            rows.append(apart[: len(flat)][~flat])
        return np.concatenate(rows)
