"""A label: a candidate's row, then the head's angles and each teacher's own score."""

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Doubles, Floats
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    LANDMARKS,
    WIDTH,
    Candidates,
    X,
    Y,
)

Labels = Floats
# Landmarks and angles are NaN where no teacher gave them.
YAW, PITCH, ROLL, BY_YUNET, BY_CENTERFACE = range(COLUMNS, COLUMNS + 5)
LABEL_COLUMNS = BY_CENTERFACE + 1
MIRRORED_POINTS = [2, 3, 0, 1, 4, 5, 8, 9, 6, 7]

DOUBT = 0.3  # below this score a place is background; up to SURE it is neither
SURE = 0.55
# A place that one teacher alone scores so highly is not background.
YUNET_ALONE, CENTERFACE_ALONE = 0.7, 0.35
# YuNet draws a face that lies on its side as if it were nearly upright. So a face that looks rolled
# by more than this many degrees, at YuNet's score, is left in doubt.
TRUSTED_ROLLS = {0.7: 25.0, 0.9: 45.0}


def face_rolls(faces: Labels) -> Doubles:
    """Return each face's clockwise roll in radians, from its eyes to its mouth; 0 if unknown."""
    points = faces[:, LANDMARKS : LANDMARKS + 10].reshape(-1, 5, 2).astype(np.float64)
    down = points[:, 3:].mean(axis=1) - points[:, :2].mean(axis=1)
    return np.nan_to_num(np.arctan2(-down[:, 0], down[:, 1]))


def agreed_score(labels: Labels) -> Floats:
    """Return the teachers' joint score: sure only if both see the face."""
    yunet, centerface = labels[:, BY_YUNET], labels[:, BY_CENTERFACE]
    score = np.sqrt(yunet * centerface)
    score[(score < DOUBT) & ((yunet >= YUNET_ALONE) | (centerface >= CENTERFACE_ALONE))] = DOUBT
    roll = np.abs(np.degrees(face_rolls(labels)))
    score[
        (score > DOUBT) & (roll > np.interp(yunet, *zip(*TRUSTED_ROLLS.items(), strict=True)))
    ] = DOUBT
    return score


def apart(rows: Candidates, faces: Labels) -> NDArray[np.bool_]:
    """Return which rows are clearly none of `faces`: elsewhere, or of quite another size."""
    size, face_size = (np.sqrt(table[:, WIDTH] * table[:, HEIGHT]) for table in (rows, faces))
    gap = np.abs(rows[:, None, X : Y + 1] - faces[:, X : Y + 1]).max(axis=2)
    alike = np.abs(np.log(size[:, None] / face_size)) < np.log(2.1)
    return ~(alike & (gap < 0.55 * np.maximum(size[:, None], face_size))).any(axis=1)
