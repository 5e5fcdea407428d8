"""Recognising a normalised face by its correlation with those of a small pool of people."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.geometry.camera import to_grey
from face_detection_situated.parts.directions import grid, shares, summed_votes
from face_detection_situated.parts.locator.assembly import Weights
from face_detection_situated.parts.locator.locate import WEIGHTS as LOCATOR_WEIGHTS
from face_detection_situated.parts.locator.locate import refined
from face_detection_situated.parts.normalisation import Layout, four_parts, is_comparable, normalise

WEIGHTS = LOCATOR_WEIGHTS.with_name("recognition.npz")
MIN_SIMILARITY = 0.37  # from `python -m benchmarks.recognition --tuning`
LAYOUT = Layout(48, 60, 0.38, 0.05, 0.4)  # a gallery stores these, so a change needs a new version
_GRIDS = [
    (grid(LAYOUT.width, LAYOUT.height, side, 6), weight) for side, weight in ((12, 1), (6, 0.5))
]
_GREY_WEIGHT = 0.08


def cut_out(image: Bytes, points: ArrayLike) -> Bytes | None:
    """Return a face as it is compared, or None if it is too small or too far turned.

    `points` are four parts or five landmarks.
    """
    parts = four_parts(points)
    return _normalised(image, parts) if is_comparable(parts) else None


def _normalised(image: Bytes, parts: Doubles) -> Bytes:
    return to_grey(normalise(image, refined(image, parts), LAYOUT, border=cv2.BORDER_REPLICATE))


def measure(face: Bytes) -> Floats:
    """Return a face's direction shares and grey levels, averaged with its mirror image's.

    That mean changes little when the head or the light turns to one side.
    """
    sides = []
    for side in (face, np.ascontiguousarray(face[:, ::-1])):
        table = summed_votes(side)
        small = cv2.resize(side, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA).astype(
            np.float32
        )
        levels = _GREY_WEIGHT * (small - small.mean()) / (small.std() + 3)
        zones = [weight * shares(table, zones[None], 0.5).ravel() for zones, weight in _GRIDS]
        sides.append(np.concatenate([*zones, levels.ravel()]))
    return np.asarray((sides[0] + sides[1]) / 2, np.float32)


@cache
def _shipped_weights() -> Weights:
    with np.load(WEIGHTS) as file:
        return {name: values.astype(np.float32) for name, values in file.items()}


def signature(face: Bytes) -> Floats:
    """Return a row whose dot product with another's is their Pearson correlation.

    Raw faces all correlate well. So the average face is taken away first, and the ways in which
    faces most often vary, such as light and expression, are damped.
    """
    weights = _shipped_weights()
    row = measure(face) - weights["mean"]
    row -= (weights["axes"] @ row * weights["damping"]) @ weights["axes"]
    row -= row.mean()
    return np.asarray(row / np.linalg.norm(row), np.float32)


class CorrelationRecognizer:
    """The second thesis's matcher. It tells people apart only in the light of their enrolment."""

    key = ""  # its vectors are quick to make and long, so a gallery does not keep them
    lead, same, different, grey_handicap = -1.0, 0.6, -1.0, 0.0
    cut_out = staticmethod(cut_out)

    def __init__(self, colour_parts: Doubles, threshold: float = MIN_SIMILARITY) -> None:
        """`colour_parts` are where the four parts lie in a gallery's colour pictures."""
        self.threshold, self._colour_parts = threshold, colour_parts

    def describe(self, picture: Bytes) -> Floats:
        """Return the unit vector of either recogniser's picture."""
        if picture.ndim == 3:
            picture = _normalised(picture, self._colour_parts)
        return signature(picture)
