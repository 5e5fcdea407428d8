"""The table of possible faces that each stage of a model passes to the next."""

import math
from typing import NamedTuple

import numpy as np

from face_detection_situated.base.arrays import Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.detection.face import Face

# One row a face, in image pixels: score, centre, size, then five landmarks as x, y pairs.
Candidates = Floats
SCORE, X, Y, WIDTH, HEIGHT, LANDMARKS = range(6)
COLUMNS = 15


class EvidenceWeights(NamedTuple):
    """The terms of a stage's score, in log odds."""

    own: float  # times the network's own log odds
    earlier: float  # times those of the stages before
    size: float  # for each octave, up to two, by which a box is larger than the smallest
    bias: float


# Two equal boxes that share this much are one face. It is the usual 0.3 of their union.
OVERLAP = 0.46


@kernel
def non_maximum_suppression(candidates: Candidates, threshold: float, overlap: float) -> Candidates:
    """Return the rows that reach `threshold`, best first, less those that a better one overlaps.

    `overlap` is the largest share of the smaller box that the two may have in common.
    """
    kept = np.empty((len(candidates), COLUMNS), np.float32)
    alive = np.empty(len(candidates), np.int64)
    left = count = 0
    for row in range(len(candidates)):
        alive[left] = row
        left += candidates[row, SCORE] >= threshold
    while left:
        best = alive[0]
        for index in range(1, left):
            if candidates[alive[index], SCORE] > candidates[best, SCORE]:
                best = alive[index]
        for column in range(COLUMNS):
            kept[count, column] = candidates[best, column]
        remaining = 0
        for index in range(left):
            row = alive[index]
            common = area = best_area = 1.0
            for axis in range(2):
                size, best_size = candidates[row, WIDTH + axis], kept[count, WIDTH + axis]
                gap = abs(candidates[row, X + axis] - kept[count, X + axis])
                common *= max(0.0, min((size + best_size) / 2 - gap, size, best_size))
                area *= size
                best_area *= best_size
            # A much smaller or larger box is another reading of the place, not a repeat.
            bound = max(min(area, best_area), max(area, best_area) / 3)
            alive[remaining] = row
            remaining += row != best and common <= overlap * bound
        left = remaining
        count += 1
    return kept[:count]


@kernel
def weigh(
    results: Candidates,
    earlier: Candidates,
    weights: EvidenceWeights,
    small: float,
) -> None:
    """Add up the evidence for each result, in place, as log odds.

    `small` is the smallest box's size. Small boxes are the most numerous, so fewer are faces.
    """
    for row in range(len(results)):
        size = math.sqrt(results[row, WIDTH] * results[row, HEIGHT])
        odds = weights.size * math.log2(min(max(size / small, 1.0), 4.0)) + weights.bias
        for score, weight in (
            (results[row, SCORE], weights.own),
            (earlier[row, SCORE], weights.earlier),
        ):
            chance = min(max(score, 1e-5), 0.9995)
            odds += weight * math.log(chance / (1 - chance))
        results[row, SCORE] = 1 / (1 + math.exp(-odds))


def as_faces(rows: Candidates) -> list[Face]:
    """Return each row as a face with a box, a score and landmarks."""
    landmarks = rows[:, LANDMARKS:].astype(float).reshape(-1, 5, 2)
    return [
        Face((x - width / 2, y - height / 2, width, height), score, points)
        for (score, x, y, width, height), points in zip(
            rows[:, :LANDMARKS].tolist(), landmarks, strict=True
        )
    ]
