"""Cutting square tiles round candidates, and mapping results from the tiles back."""

import math

import numpy as np

from face_detection_situated.base.arrays import Bytes, Indices
from face_detection_situated.base.compiled import kernel
from face_detection_situated.base.simd.floats import blend_pixels
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    LANDMARKS,
    SCORE,
    WIDTH,
    Candidates,
    X,
)

# A tile's side over the square root of its box's area: two widths of a typical face.
SPAN = 1.75
# Source pixels for each of the tile's. Past this the four taps spread out, to lessen aliasing.
MAX_BILINEAR_STEP = 2


@kernel
def cut_tiles(
    image: Bytes,
    atlas: Bytes,
    levels: Indices,
    candidates: Candidates,
    mirrored: bool,
    tiles: Bytes,
) -> None:
    """Fill `tiles` (n, side, side, 3), each from the image or the pyramid level that suits it.

    Rows of `levels` are x, y, width, height in `atlas`. What lies outside the image is black,
    unless the face fills the image: a frame of black would hide it, so the edge is then repeated.
    """
    side = tiles.shape[1]
    offsets = np.empty((2, 2, side), np.int64)
    shares = np.empty((2, 2, side), np.float32)
    for tile in range(len(candidates)):
        step = SPAN * math.sqrt(candidates[tile, WIDTH] * candidates[tile, HEIGHT]) / side
        source, chosen = image, -1
        left, top, width, height = 0, 0, image.shape[1], image.shape[0]
        for level in range(len(levels)):
            if step * levels[0, 2] / 2**level >= 0.9 * image.shape[1]:
                source, chosen = atlas, level
                left, top = levels[level, 0], levels[level, 1]
                width, height = levels[level, 2], levels[level, 3]
        fills = step * side > min(image.shape[0], image.shape[1])
        for axis in range(2):
            length = height if axis else width
            scale = levels[0, 2 + axis] / image.shape[1 - axis] / 2**chosen if chosen >= 0 else 1.0
            for index in range(side):
                along = (index + 0.5 - side / 2) * (-step if mirrored and not axis else step)
                at = (candidates[tile, X + axis] + along) * scale - 0.5
                sparse = chosen < 0 and step > MAX_BILINEAR_STEP
                for tap in range(2):
                    pixel = math.floor(at + 0.5 + (tap - 0.5) * (step / 2 if sparse else 1))
                    share = 0.5 if sparse else 1 - abs(pixel - at)
                    place = min(max(pixel, 0), length - 1) + (top if axis else left)
                    offsets[axis, tap, index] = place * 3 * (source.shape[1] if axis else 1)
                    shares[axis, tap, index] = share if 0 <= pixel < length or fills else 0
        pixels, target = source.reshape(-1), tiles[tile].reshape(-1)
        last = len(pixels) - 4  # the very last pixel is read a byte early, to stay in bounds
        if last < 0:
            target[:] = 0
            continue
        for y in range(side):
            upper, lower = offsets[1, 0, y], offsets[1, 1, y]
            above, below = shares[1, 0, y], shares[1, 1, y]
            for x in range(side):
                a, b, p, q = offsets[0, 0, x], offsets[0, 1, x], shares[0, 0, x], shares[0, 1, x]
                corners = (
                    min(upper + a, last),
                    min(upper + b, last),
                    min(lower + a, last),
                    min(lower + b, last),
                )
                weights = above * p, above * q, below * p, below * q
                blend_pixels(target, (y * side + x) * 3, pixels, corners, weights)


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
def place_results(results: Candidates, candidates: Candidates) -> None:
    """Turn rows in which a tile spans -0.5 to 0.5 into image pixels, in place."""
    for row in range(len(results)):
        span = SPAN * math.sqrt(candidates[row, WIDTH] * candidates[row, HEIGHT])
        for column in range(SCORE + 1, COLUMNS):
            results[row, column] *= span
        for axis in range(2):
            results[row, X + axis] += candidates[row, X + axis]
            for column in range(LANDMARKS + axis, COLUMNS, 2):
                results[row, column] += candidates[row, X + axis]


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
            outputs[row, X] *= -1
            for column in range(LANDMARKS, COLUMNS, 2):
                outputs[row, column] *= -1
            for left in (0, 1, 6, 7):  # the eyes change places, and so do the mouth's corners
                a, b = LANDMARKS + left, LANDMARKS + left + 2
                outputs[row, a], outputs[row, b] = outputs[row, b], outputs[row, a]


@kernel
def stand_upright(tiles: Bytes, turns: Indices) -> None:
    """Turn each tile back by the clockwise quarter turns that its head is rolled, in place."""
    last = tiles.shape[1] - 1
    for tile in range(len(tiles)):
        for _ in range(turns[tile] % 4):
            before = tiles[tile].copy()
            for y in range(last + 1):
                for x in range(last + 1):
                    for channel in range(3):
                        tiles[tile, y, x, channel] = before[x, last - y, channel]
