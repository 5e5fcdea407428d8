"""Gradient directions in eight bins, and the share of each in a zone."""

import math

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import kernel

Votes = NDArray[np.uint64]
Zones = NDArray[np.int32]  # (..., 4): left, top, and one past the right and the bottom

# The way in which the image gets brighter. The four diagonals follow these.
RIGHT, LEFT, DOWN, UP = range(4)
DIRECTIONS = 8
# Votes a pixel for "no direction", so that the noise in a flat zone gets small shares.
FLAT = 3.0


def grid(width: int, height: int, side: int, step: int, margin: int = 0) -> Zones:
    """Return square zones, `step` apart, that keep `margin` from an image's edges."""
    xs, ys = (range(margin, size - margin - side + 1, step) for size in (width, height))
    return np.array([(x, y, x + side, y + side) for y in ys for x in xs], np.int32)


@kernel
def summed_votes(image: Bytes) -> Votes:
    """Return the summed-area table (rows + 1, columns + 1, 2) of each pixel's votes.

    A pixel splits the square root of its Sobel gradient between the nearest axis and the nearest
    diagonal. One word packs the four axes in 16 bits each, and the other the four diagonals. The
    sums overflow, but their differences are exact for zones of up to 256 pixels.
    """
    height, width = image.shape
    table = np.zeros((height + 1, width + 1, 2), np.uint64)
    axes, diagonals = np.zeros(width, np.uint64), np.zeros(width, np.uint64)
    for y in range(height):
        above, row, below = image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)]
        for x in range(width - 2):
            falling = np.int32(below[x + 2]) - np.int32(above[x])
            rising = np.int32(above[x + 2]) - np.int32(below[x])
            dx = np.float32(falling + rising + 2 * (np.int32(row[x + 2]) - np.int32(row[x])))
            dy = np.float32(
                falling - rising + 2 * (np.int32(below[x + 1]) - np.int32(above[x + 1]))
            )
            long, short = max(abs(dx), abs(dy)), min(abs(dx), abs(dy))
            weight = np.float32(6) / np.sqrt(long + np.float32(0.4) * short + np.float32(8))
            axis = (dx < 0) if abs(dx) > abs(dy) else 2 + (dy < 0)
            axes[x + 1] = np.int32((long - short) * weight) << (16 * axis)
            diagonal = (dx < 0) + 2 * (dy < 0)
            diagonals[x + 1] = np.int32(short * weight * np.float32(1.414)) << (16 * diagonal)
        first = second = np.uint64(0)
        for x in range(width):
            first += axes[x]
            second += diagonals[x]
            table[y + 1, x + 1, 0] = table[y, x + 1, 0] + first
            table[y + 1, x + 1, 1] = table[y, x + 1, 1] + second
    return table


@kernel
def shares(table: Votes, zones: Zones, pooling: float) -> Floats:
    """Return the square root of each direction's share, (sets, zones, 8), for (sets, zones, 4).

    Shares pile up near 0, whereas their square roots are nearly normal. `pooling`, from 0 to 1,
    mixes the mean of a set's zones into each zone's total, so that weak zones get smaller shares.
    """
    result = np.empty((len(zones), zones.shape[1], DIRECTIONS), np.float32)
    totals = np.empty(zones.shape[1], np.float32)
    height, width = table.shape[0] - 1, table.shape[1] - 1
    for index in range(len(zones)):
        for zone in range(len(totals)):
            left = min(max(zones[index, zone, 0], 0), width)
            top = min(max(zones[index, zone, 1], 0), height)
            right = min(max(zones[index, zone, 2], 0), width)
            bottom = min(max(zones[index, zone, 3], 0), height)
            total = 0
            for word in range(2):
                packed = np.int64(
                    (table[bottom, right, word] - table[bottom, left, word])
                    - (table[top, right, word] - table[top, left, word])
                )
                for lane in range(4):
                    votes = (packed >> (16 * lane)) & 0xFFFF
                    result[index, zone, 4 * word + lane] = votes
                    total += int(votes)
            totals[zone] = total + FLAT * (right - left) * (bottom - top) + 1
        pooled = pooling * totals.mean()
        for zone in range(len(totals)):
            scale = np.float32(1 / ((1 - pooling) * totals[zone] + pooled))
            for direction in range(DIRECTIONS):
                result[index, zone, direction] *= scale
    flat = result.ravel()
    for index in range(len(flat)):
        flat[index] = math.sqrt(flat[index])
    return result
