"""The table of possible faces that each stage of a model passes to the next."""

import math
from typing import NamedTuple

import numpy as np

from face_detection_situated.base.arrays import Floats, Indices
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.detection.face import Face

# One row a face, in image pixels: score, centre, size, then five landmarks as x, y pairs.
Candidates = Floats
SCORE, X, Y, WIDTH, HEIGHT, LANDMARKS = range(6)
COLUMNS = 15
POINTS = (X, *range(LANDMARKS, COLUMNS, 2))  # the columns that hold an x, with its y in the next
NONE: Candidates = np.zeros((0, COLUMNS), np.float32)


class EvidenceWeights(NamedTuple):
    """The terms of a stage's score, in log odds."""

    own: float  # times the network's own log odds
    earlier: float  # times those of the stages before
    size: float  # for each octave, up to two, by which a box is larger than the smallest
    bias: float


# Two equal boxes that share this much are one face. It is the usual 0.3 of their union.
OVERLAP = 0.46


@inlined
def landmark_roll(row: Candidates) -> float:
    """Return the radians by which a row's eyes and mouth are rolled clockwise in the image."""
    points = row[LANDMARKS:]
    across = points[6] + points[8] - points[0] - points[2]
    down = points[7] + points[9] - points[1] - points[3]
    return math.atan2(-across, down)


@inlined
def _best_first(candidates: Candidates, threshold: float) -> Indices:
    """Return the rows that reach `threshold`, sorted. Numba's own sort takes seconds to compile."""
    order, count = np.empty(len(candidates), np.int64), 0
    for row in range(len(candidates)):
        order[count] = row
        count += candidates[row, SCORE] >= threshold
    gap = count
    while gap > 1:  # Shell's sort
        gap = gap // 3 + 1 if gap > 2 else 1
        for index in range(gap, count):
            row, at = order[index], index
            rank = -candidates[row, SCORE], row
            while at >= gap and rank < (-candidates[order[at - gap], SCORE], order[at - gap]):
                order[at] = order[at - gap]
                at -= gap
            order[at] = row
    return order[:count]


@kernel
def non_maximum_suppression(candidates: Candidates, threshold: float, overlap: float) -> Candidates:
    """Return the rows that reach `threshold`, best first, less those that a better one overlaps.

    `overlap` is the largest share of the smaller box that the two may have in common.
    """
    f32, order, count = np.float32, _best_first(candidates, threshold), 0
    kept = np.empty((len(order), COLUMNS), f32)
    boxes = np.empty((HEIGHT + 1, len(order)), f32)  # by columns, so that the test vectorises
    for row in order:
        x, y = candidates[row, X], candidates[row, Y]
        width, height, clashes = candidates[row, WIDTH], candidates[row, HEIGHT], False
        for other in range(count):
            w, h = boxes[WIDTH, other], boxes[HEIGHT, other]
            across = min((width + w) * f32(0.5) - abs(x - boxes[X, other]), width, w)
            down = min((height + h) * f32(0.5) - abs(y - boxes[Y, other]), height, h)
            # A much smaller or larger box is another reading of the place, not a repeat.
            bound = max(min(width * height, w * h), max(width * height, w * h) * f32(1 / 3))
            clashes |= (across > 0) & (across * down > f32(overlap) * bound)
        if not clashes:
            for column in range(COLUMNS):
                kept[count, column] = candidates[row, column]
            for column in range(X, HEIGHT + 1):
                boxes[column, count] = candidates[row, column]
            count += 1
    return kept[:count]


@kernel
def weigh(results: Candidates, earlier: Candidates, terms: tuple[float, ...], small: float) -> None:
    """Add up the evidence for each result, in place, as log odds.

    `terms` are `EvidenceWeights`; as a plain tuple they reach the kernel faster. `small` is the
    smallest box's size. Small boxes are the most numerous, so fewer are faces.
    """
    weights = EvidenceWeights(*terms)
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


def apart_from(faces: list[Face], known: list[Face]) -> list[Face]:
    """Return the faces that are no repeat of a known one."""
    if not (faces and known):
        return faces
    rows = np.zeros((len(known) + len(faces), COLUMNS), np.float32)
    rows[:, X : HEIGHT + 1] = [(*face.centre, *face.box[2:]) for face in known + faces]
    rows[: len(known), SCORE], rows[:, LANDMARKS] = 1, np.arange(-len(known), len(faces))
    kept = non_maximum_suppression(rows, 0.0, OVERLAP)[:, LANDMARKS].tolist()
    return [faces[round(index)] for index in kept if index >= 0]
