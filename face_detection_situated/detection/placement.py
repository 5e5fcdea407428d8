"""From a model's final boxes to faces, each with its verdict, its position and its head pose."""

import math

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.base.compiled import kernel
from face_detection_situated.detection.candidates import (
    HEIGHT,
    SCORE,
    WIDTH,
    Candidates,
    X,
    Y,
    as_faces,
)
from face_detection_situated.detection.face import Face, HeadPose
from face_detection_situated.detection.head_pose import angles_of, orient, turn_terms
from face_detection_situated.detection.relief import is_piece_of_picture
from face_detection_situated.search.constraints import (
    CONTRADICTED,
    EXPECTED,
    SKIPPED,
    Packed,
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
    rows: Candidates,
    rotations: Doubles,
    best: int,
    narrowest: float,
    typical_size: float,
    turn_weights: tuple[float, ...],
    situation: Packed,
    approximate: bool,
) -> tuple[Doubles, Doubles, Doubles]:
    """Return each box's verdict with its angles, its position, and its covariance and orientation.

    No verdict is better than `best`.
    """
    boxes, sizes = np.empty((len(rows), 3), np.float32), np.empty((len(rows), 3), np.float32)
    for row in range(len(rows)):
        width, height = sizes[row, 0], sizes[row, 1] = rows[row, WIDTH], rows[row, HEIGHT]
        boxes[row, 0], boxes[row, 1] = rows[row, X], rows[row, Y]
        boxes[row, 2] = max(min(width, height), max(width, height) / LONGEST)
        terms, shrinkage = turn_terms(rotations[row], width, height), 0.0
        for term in range(len(terms)):
            shrinkage += turn_weights[term] * terms[term]
        sizes[row, 2] = typical_size * math.exp(-shrinkage)
    windows = describe_windows(boxes, 1.0, situation)
    verdicts = judge(windows, np.zeros(len(rows), np.uint8), situation)
    numbers, matrices = np.empty((len(rows), 4)), np.empty((2, len(rows), 3, 3))
    for row in range(len(rows)):
        wanted = rows[row, SCORE] > 0 and rows[row, WIDTH] >= NARROW_ENOUGH * narrowest
        numbers[row, 0] = verdicts[row] = min(verdicts[row], best) if wanted else SKIPPED
        numbers[row, 1], numbers[row, 2], numbers[row, 3] = angles_of(rotations[row])
    positions = locate(windows, sizes, verdicts, situation, matrices[0], approximate)
    for row in range(len(rows)):
        orient(rotations[row], positions[row], matrices[1, row])
    return numbers, positions, matrices


def placed_faces(
    rows: Candidates, rotations: Doubles, space: SearchSpace, demand: int, best: int = EXPECTED
) -> dict[int, Face]:
    """Make a face of each row whose verdict meets the demand, by index. None betters `best`."""
    fit, camera = space.fit, space.frame.camera
    faces: dict[int, Face] = {}
    numbers, positions, matrices = _assess(
        rows,
        rotations,
        best,
        space.narrowest,
        fit.typical_size,
        fit.turn_weights,
        space.situation,
        bool(camera and camera.approximate),
    )
    for index, (face, own) in enumerate(zip(as_faces(rows), numbers.tolist(), strict=True)):
        verdict, *angles = own
        if verdict < demand:
            continue
        face.unexpected, face.contradicted = verdict != EXPECTED, verdict == CONTRADICTED
        face.head_pose = HeadPose._make(angles)
        if math.isfinite(positions.item(index, 2)):
            face.position = positions[index]
            face.covariance, face.orientation = matrices[0, index], matrices[1, index]
        if not face.contradicted and is_piece_of_picture(space, face):
            one = slice(index, index + 1)
            again = placed_faces(rows[one], rotations[one], space, demand, CONTRADICTED)
            faces |= {index: again[0]} if again else {}
        else:
            faces[index] = face
    return faces
