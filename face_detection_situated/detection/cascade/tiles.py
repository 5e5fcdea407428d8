"""Cutting square tiles round candidates, and mapping results from the tiles back."""

import math
from typing import NamedTuple

import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Indices
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.base.simd.floats import blend_pixels
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    LANDMARKS,
    POINTS,
    SCORE,
    WIDTH,
    Candidates,
    X,
    Y,
    landmark_roll,
)

# A tile's side over the square root of its box's area: two widths of a typical face.
SPAN = 1.75
# Source pixels for each of the tile's. Past this the four taps spread out, to lessen aliasing.
MAX_BILINEAR_STEP = 2
# A slighter roll is not worth the slower cut, and a greater one is for another roll's networks.
MIN_LEAN, MAX_LEAN = math.radians(10), math.radians(80)
LEAN_GAIN = 1.25  # landmarks understate a roll

_Taps = tuple[int, int, np.float32, np.float32]


class _Axis(NamedTuple):
    """How one axis of the image maps to the array that a tile is cut from."""

    scale: float  # the array's pixels for each of the image's
    first: int  # the image's first pixel in the array
    length: int  # in pixels
    stride: int  # bytes from one pixel to the next
    spread: float  # pixels between the two taps, if they are not neighbours; otherwise 0
    repeats: bool  # whether the edge is repeated beyond the image, which is otherwise black


@inlined
def _source(
    image: Bytes, atlas: Bytes, levels: Indices, step: float, side: int
) -> tuple[Bytes, _Axis, _Axis]:
    """Return the pixels and the axes for a tile whose pixels are `step` of the image's apart."""
    rows, columns = image.shape[:2]
    source, x_scale, y_scale, left, top, width, height = image, 1.0, 1.0, 0, 0, columns, rows
    spread = step / 2 if step > MAX_BILINEAR_STEP else 0.0
    for level in range(len(levels)):
        if step * levels[0, 2] / 2**level >= 0.9 * columns:
            source, spread = atlas, 0.0
            x_scale, y_scale = levels[0, 2] / columns / 2**level, levels[0, 3] / rows / 2**level
            left, top = levels[level, 0], levels[level, 1]
            width, height = levels[level, 2], levels[level, 3]
    repeats = step * side > min(rows, columns)  # a frame of black would hide so large a face
    across = _Axis(x_scale, left, width, 3, spread, repeats)
    down = _Axis(y_scale, top, height, 3 * source.shape[1], spread, repeats)
    return source.reshape(-1), across, down


@inlined
def _taps(place: float, axis: _Axis) -> _Taps:
    """Return the offsets of the two pixels that are blended for a place, then their shares."""
    at, apart = place * axis.scale - 0.5, axis.spread or 1.0
    low, high = math.floor(at + 0.5 - apart / 2), math.floor(at + 0.5 + apart / 2)
    share = 0.5 if axis.spread else at - low
    return (
        (min(max(low, 0), axis.length - 1) + axis.first) * axis.stride,
        (min(max(high, 0), axis.length - 1) + axis.first) * axis.stride,
        np.float32(1 - share if axis.repeats or 0 <= low < axis.length else 0),
        np.float32(share if axis.repeats or 0 <= high < axis.length else 0),
    )


@inlined
def _blend(target: Bytes, index: int, pixels: Bytes, across: _Taps, down: _Taps) -> None:
    (a, b, p, q), (upper, lower, above, below) = across, down
    last = len(pixels) - 4  # the very last pixel is read a byte early, to stay in bounds
    corners = min(upper + a, last), min(upper + b, last), min(lower + a, last), min(lower + b, last)
    blend_pixels(target, 3 * index, pixels, corners, (above * p, above * q, below * p, below * q))


@kernel
def cut_tiles(
    image: Bytes,
    atlas: Bytes,
    levels: Indices,
    candidates: Candidates,
    leans: Doubles,
    mirrored: bool,
    tiles: Bytes,
) -> None:
    """Fill `tiles` (n, side, side, 3), each from the image or the pyramid level that suits it.

    Rows of `levels` are x, y, width, height in `atlas`. Each tile leans clockwise in the image by
    so many radians.
    """
    side = tiles.shape[1]
    for tile in range(len(candidates)):
        step = SPAN * math.sqrt(candidates[tile, WIDTH] * candidates[tile, HEIGHT]) / side
        pixels, across, down = _source(image, atlas, levels, step, side)
        target, first = tiles[tile].reshape(-1), 0.5 - side / 2
        x, y, x_step = candidates[tile, X], candidates[tile, Y], -step if mirrored else step
        if len(pixels) < 4:
            target[:] = 0
        elif leans[tile]:
            cos, sin = math.cos(leans[tile]), math.sin(leans[tile])
            for row in range(side):
                for column in range(side):
                    u, v = (first + column) * x_step, (first + row) * step
                    taps = _taps(x + cos * u - sin * v, across), _taps(y + sin * u + cos * v, down)
                    _blend(target, row * side + column, pixels, taps[0], taps[1])
        else:  # every row has the same taps across, so they are worked out once
            shared = [_taps(x + (first + column) * x_step, across) for column in range(side)]
            for row in range(side):
                own = _taps(y + (first + row) * step, down)
                for column in range(side):
                    _blend(target, row * side + column, pixels, shared[column], own)


@kernel
def leans_of(candidates: Candidates, turns: int) -> Doubles:
    """Return how far each tile must lean to show its head at so many clockwise quarter turns.

    The networks are surest of a straight head. The roll is that of the last stage's landmarks;
    a proposal has none.
    """
    leans = np.zeros(len(candidates))
    for row in range(len(candidates)):
        lean = (landmark_roll(candidates[row]) - turns * math.pi / 2 + math.pi) % math.tau - math.pi
        if candidates[row, LANDMARKS] and MIN_LEAN < abs(lean) < MAX_LEAN:
            leans[row] = LEAN_GAIN * lean
    return leans


@kernel
def level_contrast(tiles: Bytes) -> None:
    """Give the middle of each tile one brightness and contrast, so that dim faces look alike."""
    side = tiles.shape[1]
    rows = tiles.reshape(-1, side * 3)
    low, high = side // 4, side - side // 4
    count = (high - low) ** 2 * 3
    for tile in range(len(tiles)):
        sums = squares = np.int64(0)
        for y in range(low, high):
            for x in range(low * 3, high * 3):
                value = rows[tile * side + y, np.uint64(x)]
                sums += value
                squares += value * value
        mean = np.float32(sums / count)
        gain = np.float32(36 / math.sqrt(squares / count - mean * mean + 25))
        pixels = tiles[tile].reshape(-1)
        for at in range(len(pixels)):
            level = np.int32((np.float32(pixels[at]) - mean) * gain + np.float32(120.5))
            pixels[at] = min(max(level, np.int32(0)), np.int32(255))


@kernel
def place_results(results: Candidates, candidates: Candidates, leans: Doubles) -> None:
    """Turn rows in which a tile spans -0.5 to 0.5 into image pixels, in place."""
    for row in range(len(results)):
        span = SPAN * math.sqrt(candidates[row, WIDTH] * candidates[row, HEIGHT])
        cos, sin = span * math.cos(leans[row]), span * math.sin(leans[row])
        results[row, WIDTH] *= span
        results[row, HEIGHT] *= span
        for column in POINTS:
            u, v = results[row, column], results[row, column + 1]
            results[row, column] = candidates[row, X] + cos * u - sin * v
            results[row, column + 1] = candidates[row, Y] + sin * u + cos * v


@kernel
def activate(outputs: Candidates, mirrored: bool) -> None:
    """Turn a tile network's raw outputs into scores and sizes for `place_results`, in place."""
    for row in range(len(outputs)):
        outputs[row, SCORE] = 1 / (1 + math.exp(-outputs[row, SCORE]))
        for column in range(SCORE + 1, COLUMNS):
            if WIDTH <= column <= HEIGHT:
                outputs[row, column] = math.exp(min(max(outputs[row, column], -4), 4) / 4) / SPAN
            else:
                outputs[row, column] /= 8
        if mirrored:
            for column in POINTS:
                outputs[row, column] *= -1
            for left in (0, 1, 6, 7):  # the eyes change places, and so do the mouth's corners
                a, b = LANDMARKS + left, LANDMARKS + left + 2
                outputs[row, a], outputs[row, b] = outputs[row, b], outputs[row, a]
