"""The control loop, in which the parts prune each other, and the springs that join the rest."""

import math

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Floats, Indices, Mask
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.parts.locator.proposers import Points

Grid = tuple[NDArray[np.int32], NDArray[np.int32]]
Window = tuple[int, int, int, int]  # the least x and y, and the greatest, from a part

LEFT_EYE, RIGHT_EYE, MOUTH = (-12, -13, -1, -3), (1, -13, 12, -3), (-5, 3, 5, 12)  # from a nose
OTHER_EYE = (8, -6, 17, 6)  # from the left one
ROUNDS = 2
SPRINGS = 7
CELL = 8  # pixels, of the grid in which neighbours are looked up
MOST_NEAR, RIVALS = 16, 3  # of one part around one nose: looked at, and tried


def _reversed(window: Window) -> Window:
    left, top, right, bottom = window
    return -right, -bottom, -left, -top


@inlined
def _filed(points: Points, alive: Mask) -> Grid:
    """File the living points by cell: each cell's first point, and each point's next; or -1."""
    columns = rows = 0
    for index in range(len(points)):
        columns, rows = max(columns, points[index, 0] // CELL), max(rows, points[index, 1] // CELL)
    firsts, nexts = np.full((rows + 1, columns + 1), -1, np.int32), np.empty(len(points), np.int32)
    for index in range(len(points)):
        if alive[index]:
            row, column = points[index, 1] // CELL, points[index, 0] // CELL
            nexts[index], firsts[row, column] = firsts[row, column], index
    return firsts, nexts


@inlined
def _near(points: Points, grid: Grid, x: int, y: int, window: Window, found: Indices) -> int:
    """Put the filed points that lie in a window into `found`, until it is full; count them."""
    (firsts, nexts), count = grid, 0
    left, top, right, bottom = x + window[0], y + window[1], x + window[2], y + window[3]
    for row in range(max(top // CELL, 0), min(bottom // CELL + 1, firsts.shape[0])):
        for column in range(max(left // CELL, 0), min(right // CELL + 1, firsts.shape[1])):
            index = firsts[row, column]
            while index >= 0 and count < len(found):
                u, v = points[index, 0], points[index, 1]
                found[count] = index
                count += (u >= left) & (u <= right) & (v >= top) & (v <= bottom)
                index = nexts[index]
    return count


@kernel
def _supported(points: Points, alive: Mask, others: Points, theirs: Mask, window: Window) -> Mask:
    """Return which living points have one of the living others in their window."""
    result, found = np.zeros(len(points), np.bool_), np.empty(1, np.int64)
    grid = _filed(others, theirs)
    for index in range(len(points)):
        if alive[index]:
            result[index] = _near(others, grid, points[index, 0], points[index, 1], window, found)
    return result


def prune(points: list[Points], alive: list[Mask]) -> list[Mask]:
    """Return the left eyes, right eyes, noses and mouths that the other parts bear out.

    `points` holds the eyes, noses and mouths.
    """
    eyes, noses, mouths = points
    left, nose, mouth = alive
    right = left
    for _ in range(ROUNDS):
        before = np.count_nonzero(nose)
        left = _supported(eyes, left, eyes, right, OTHER_EYE)
        right = _supported(eyes, right, eyes, left, _reversed(OTHER_EYE))
        nose = _supported(noses, nose, eyes, left, LEFT_EYE)
        nose = _supported(noses, nose, eyes, right, RIGHT_EYE)
        nose = _supported(noses, nose, mouths, mouth, MOUTH)
        left = _supported(eyes, left, noses, nose, _reversed(LEFT_EYE))
        right = _supported(eyes, right, noses, nose, _reversed(RIGHT_EYE))
        mouth = _supported(mouths, mouth, noses, nose, _reversed(MOUTH))
        if np.count_nonzero(nose) == before:
            break
    return [left, right, nose, mouth]


@inlined
def _likeliest(found: Indices, count: int, ratios: Floats) -> int:
    """Move the likeliest of the first `count` to the front; return how many those are."""
    for place in range(min(count, RIVALS)):
        for other in range(place + 1, count):
            if ratios[found[other]] > ratios[found[place]]:
                found[place], found[other] = found[other], found[place]
    return min(count, RIVALS)


@kernel
def combinations(
    points: tuple[Points, ...], ratios: tuple[Floats, ...], alive: tuple[Mask, ...]
) -> Indices:
    """Return the indices (n, 4) of left eyes, right eyes, noses and mouths that could be a face.

    `points` and `ratios` are those of eyes, noses and mouths, and `alive` is from `prune`. The rows
    of one nose are together.
    """
    (eyes, noses, mouths), (left, right, nose, mouth) = points, alive
    found = np.empty((3, MOST_NEAR), np.int64)
    ones, others, belows = found[0], found[1], found[2]
    grids = _filed(eyes, left), _filed(eyes, right), _filed(mouths, mouth)
    rows, count = np.empty((nose.sum() * RIVALS**3, 4), np.int64), 0
    for index in np.flatnonzero(nose):
        x, y = noses[index, 0], noses[index, 1]
        lefts = _likeliest(ones, _near(eyes, grids[0], x, y, LEFT_EYE, ones), ratios[0])
        rights = _likeliest(others, _near(eyes, grids[1], x, y, RIGHT_EYE, others), ratios[0])
        lows = _likeliest(belows, _near(mouths, grids[2], x, y, MOUTH, belows), ratios[2])
        for a in ones[:lefts]:
            for b in others[:rights]:
                dx, dy = eyes[b, 0] - eyes[a, 0], eyes[b, 1] - eyes[a, 1]
                if OTHER_EYE[0] <= dx <= OTHER_EYE[2] and OTHER_EYE[1] <= dy <= OTHER_EYE[3]:
                    for c in belows[:lows]:
                        rows[count, 0], rows[count, 1] = a, b
                        rows[count, 2], rows[count, 3] = index, c
                        count += 1
    return rows[:count]


@kernel
def best_of_each_nose(rows: Indices, scores: Floats) -> Indices:
    """Return which of `combinations`' rows has the highest score for its nose."""
    best, count = np.empty(len(rows), np.int64), 0
    for index in range(len(rows)):
        if not index or rows[index, 2] != rows[index - 1, 2]:
            best[count] = index
            count += 1
        elif scores[index] > scores[best[count - 1]]:
            best[count - 1] = index
    return best[:count]


@kernel
def stretches(points: tuple[Points, ...], lengths: NDArray[np.int32], rows: Indices) -> Floats:
    """Return how far each combination stretches the springs.

    The first is the thesis's: the nose's length over the distance from its top to the mouth. The
    others tie in the eyes: their distance, their slope, and the places of the nose and the mouth
    in their frame.
    """
    eyes, noses, mouths = points
    result = np.empty((len(rows), SPRINGS), np.float32)
    for index in range(len(rows)):
        a, b, nose, mouth = rows[index, 0], rows[index, 1], rows[index, 2], rows[index, 3]
        dx, dy = eyes[b, 0] - eyes[a, 0], eyes[b, 1] - eyes[a, 1]
        x, y, square = eyes[a, 0] + dx / 2, eyes[a, 1] + dy / 2, dx * dx + dy * dy
        result[index, 0] = lengths[nose] / (lengths[nose] + mouths[mouth, 1] - noses[nose, 1])
        result[index, 1], result[index, 2] = math.sqrt(square), dy / dx
        for column, u, v in (
            (3, noses[nose, 0] - x, noses[nose, 1] - y),
            (5, mouths[mouth, 0] - x, mouths[mouth, 1] - y),
        ):
            result[index, column] = (u * dx + v * dy) / square
            result[index, column + 1] = (v * dx - u * dy) / square
    return result
