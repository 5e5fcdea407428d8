"""From a model's final boxes to faces, each with its verdict and its position."""

import math

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.compiled import kernel
from face_detection_situated.detection.candidates import HEIGHT, WIDTH, Candidates, X, Y, as_faces
from face_detection_situated.detection.face import Face
from face_detection_situated.detection.relief import is_piece_of_picture
from face_detection_situated.search.constraints import (
    CONTRADICTED,
    EXPECTED,
    SKIPPED,
    Packed,
    Verdicts,
    describe_windows,
    judge,
)
from face_detection_situated.search.positions import locate
from face_detection_situated.search.space import SearchSpace

# A box is reported down to this share of the smallest face searched for: profiles are narrower.
NARROW_ENOUGH = 0.85
# Length over breadth. A longer box is sized by its length: it may be a slice of a giant face.
LONGEST = 1.45


@kernel
def _assess(
    rows: Candidates, best: int, narrowest: float, typical_size: float, situation: Packed
) -> tuple[Verdicts, Doubles, Doubles]:
    """Return each box's verdict, which is at most `best`, and its position and covariance."""
    boxes, sizes = np.empty((len(rows), 3), np.float32), np.empty((len(rows), 2), np.float32)
    for row in range(len(rows)):
        width, height = sizes[row, 0], sizes[row, 1] = rows[row, WIDTH], rows[row, HEIGHT]
        boxes[row, 0], boxes[row, 1] = rows[row, X], rows[row, Y]
        boxes[row, 2] = max(min(width, height), max(width, height) / LONGEST)
    windows = describe_windows(boxes, 1.0, situation)
    verdicts = judge(windows, np.zeros(len(rows), np.uint8), situation)
    for row in range(len(rows)):
        wide_enough = rows[row, WIDTH] >= NARROW_ENOUGH * narrowest
        verdicts[row] = min(verdicts[row], best) if wide_enough else SKIPPED
    positions, covariances = locate(windows, sizes, verdicts, situation, typical_size)
    return verdicts, positions, covariances


def placed_faces(
    rows: Candidates, space: SearchSpace, demand: int, best: int = EXPECTED
) -> list[Face]:
    """Make a face of each row whose verdict meets the demand. None is better than `best`."""
    if not len(rows):
        return []
    situation, faces = space.situation, []
    verdicts, positions, covariances = _assess(
        rows, best, space.narrowest, space.fit.typical_size, situation
    )
    for index, (face, verdict) in enumerate(zip(as_faces(rows), verdicts.tolist(), strict=True)):
        if verdict < demand:
            continue
        face.unexpected, face.contradicted = verdict != EXPECTED, verdict == CONTRADICTED
        if math.isfinite(positions.item(index, 2)):
            face.position, face.covariance = positions[index], covariances[index]
        if not face.contradicted and is_piece_of_picture(space, face):
            faces += placed_faces(rows[index : index + 1], space, demand, CONTRADICTED)
        else:
            faces.append(face)
    return faces
