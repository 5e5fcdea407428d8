"""The cascade on one frame of a video: the known faces first, then the search for new ones."""

import math
from typing import TYPE_CHECKING

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    NONE,
    OVERLAP,
    SCORE,
    WIDTH,
    Candidates,
    X,
    Y,
    non_maximum_suppression,
)
from face_detection_situated.detection.cascade.pyramid import Pyramid
from face_detection_situated.detection.face import SURE
from face_detection_situated.detection.schedule import HINT_X, ScanSchedule
from face_detection_situated.search.space import SearchSpace

if TYPE_CHECKING:
    from face_detection_situated.detection.cascade.cascade import Cascade

KNOWN_SCORE = 0.9  # stands in for a proposal's, where the tracker expects a face
BEYOND_DOUBT = 0.98  # a false face in video gets an id and stays, so more take the last look
EAR_SIZE, EAR_REACH, SAME_HEAD = 0.8, 0.7, 0.25  # at most, in heights of the face


def follow(
    cascade: "Cascade",
    image: Bytes,
    pyramid: Pyramid,
    space: SearchSpace,
    schedule: ScanSchedule,
    threshold: float,
) -> Candidates:
    """Return the faces that a schedule finds, upright and rolled.

    The pyramid is drawn only for a search. Without it, tiles are cut from the image.
    """

    def faces(networks: "Cascade", own: ScanSchedule) -> Candidates:
        known = NONE
        if len(own.hints):
            rows = networks.refine(image, pyramid, _as_proposals(own.hints), threshold)
            known = networks.confirm(image, pyramid, rows, threshold, BEYOND_DOUBT)
        if not own.seeks_new_faces and len(known) >= own.in_view:
            return known
        if not len(pyramid.drawn):
            pyramid.fill(image)
        if own.changes:
            own.changes.update(pyramid, known)
        rows = networks.refine(
            image, pyramid, networks.propose(pyramid, space, own, known), threshold
        )
        # In a still scene a false face stays, so a new one that is rolled must be sure.
        least = threshold if networks is cascade else max(threshold, SURE)
        return _merged(
            known, networks.confirm(image, pyramid, rows, least, BEYOND_DOUBT), threshold
        )

    if schedule.seeks_new_faces:
        pyramid.fill(image)
    else:
        pyramid.clear()
    found = upright = faces(cascade, schedule)
    for turns, own in schedule.rolled.items():
        networks = cascade.rolled(turns)
        rolled = faces(networks, own)
        _settle(rolled, upright, networks.prior)
        found = _merged(found, rolled, threshold)
    return found


def _merged(first: Candidates, second: Candidates, threshold: float) -> Candidates:
    if not len(second):
        return first
    return non_maximum_suppression(np.concatenate([first, second]), threshold, OVERLAP)


@kernel
def _settle(rolled: Candidates, upright: Candidates, prior: float) -> None:
    """Zero the worse score where a rolled and an upright face lie on one head.

    A small or doubtful rolled face on a better upright one is its ear. Between two sure readings
    the `prior`, in log odds, does not count: the better fit has the better landmarks.
    """
    for own in rolled:
        for head in upright:
            gap = math.hypot(own[X] - head[X], own[Y] - head[Y]) / head[HEIGHT]
            if gap > EAR_REACH:
                continue
            if own[WIDTH] < EAR_SIZE * head[HEIGHT] or own[SCORE] < SURE:
                own[SCORE] *= head[SCORE] < min(own[SCORE], SURE)
            elif gap < SAME_HEAD:
                odds = own[SCORE] * (1 - head[SCORE]) / (head[SCORE] * (1 - own[SCORE]))
                head[SCORE] *= odds < math.exp(prior)


@kernel
def _as_proposals(hints: Floats) -> Candidates:
    rows = np.zeros((len(hints), COLUMNS), np.float32)
    for row in range(len(hints)):
        rows[row, SCORE] = KNOWN_SCORE
        for column in range(X, HEIGHT + 1):
            rows[row, column] = hints[row, HINT_X + column - X]
    return rows
