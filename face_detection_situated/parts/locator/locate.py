"""Locating one face by its eyes, nose and mouth."""

import math
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Doubles, Mask
from face_detection_situated.base.options import Options, option
from face_detection_situated.geometry.camera import to_grey
from face_detection_situated.parts.locator import whole_face
from face_detection_situated.parts.locator.assembly import EVIDENCE, Assembler, Weights
from face_detection_situated.parts.locator.levels import DepthScale, Level, pyramid
from face_detection_situated.parts.locator.prodigy import DEFAULT_FORM, FORMS
from face_detection_situated.parts.locator.proposals import propose
from face_detection_situated.parts.normalisation import Layout, four_parts, normalise, to_source
from face_detection_situated.search.frame import Frame

WEIGHTS = Path(__file__).parents[1] / "weights" / "locator.npz"
MIN_SCORE = 6.0  # the lowest whole number that no face-free tuning photo reaches, turned five ways
CERTAIN = 9.0  # a face with this score ends the search for smaller ones

SURROUNDINGS = Layout(64, 64, 0.22, 0.08, 0.235)

Point = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class LocatorSettings(Options):
    """`locate_face`'s arguments, as options."""

    form: str = option(DEFAULT_FORM, f"PRODIGY's form: {', '.join(FORMS)}.", choices=FORMS)
    min_score: float = option(MIN_SCORE, "Lowest score that counts as a face.")


@dataclass(frozen=True)
class Location:
    """A face's parts in pixels. Left is the image's left.

    Attributes:
        score: The log odds that this is a face, from all the evidence.
        evidence: The log likelihood ratio of each part, and of the springs between them.
        level: The scaled image on which the parts were proposed.
        proposals: Which of that level's proposals they are.
    """

    left_eye: Point
    right_eye: Point
    nose: Point
    mouth: Point
    score: float
    evidence: dict[str, float]
    level: Level = field(repr=False, compare=False)
    proposals: tuple[int, ...] = field(repr=False, compare=False)

    @property
    def parts(self) -> Doubles:
        """The four points as rows."""
        return np.array([self.left_eye, self.right_eye, self.nose, self.mouth])


@cache
def shipped_weights() -> Weights:
    """Return the statistics that `training.parts` wrote."""
    with np.load(WEIGHTS) as file:
        return dict(file)


@cache
def assembler(form: str) -> Assembler:
    """Return the assembler for one of PRODIGY's forms."""
    return Assembler(shipped_weights(), form)


def locate_face(
    image_or_frame: NDArray[Any] | Frame, *, form: str = DEFAULT_FORM, min_score: float = MIN_SCORE
) -> Location | None:
    """Return the eyes, nose and mouth of one upright face, or None if there is no face.

    Faces from 20 px wide up are sought, the largest first. A frame with a camera and depth is
    searched only for the sizes that its depth allows.

    Args:
        image_or_frame: uint8 BGR or grey, or a `Frame`.
        form: PRODIGY's "standard", "vector" or "compromise".
        min_score: The lowest score that counts as a face.
    """
    LocatorSettings(form=form, min_score=min_score)
    frame = image_or_frame if isinstance(image_or_frame, Frame) else Frame(image_or_frame)
    joiner, depth = assembler(form), DepthScale(frame)
    faces: list[Location] = []
    highest = -math.inf
    for level in pyramid(frame.image):
        allowed = depth.allowed(level)
        found = _best_on(level, joiner, allowed) if allowed is None or allowed.any() else None
        faces += [found] if found and found.score >= min_score else []
        if found and found.score > highest:
            highest = found.score
        elif faces and highest >= CERTAIN:
            break
    return _best_supported(faces) if faces else None


def _best_supported(faces: list[Location]) -> Location:
    """Return the face with the highest score, from the level on which its parts are clearest."""
    best = max(faces, key=lambda face: face.score)
    reach = math.dist(best.left_eye, best.right_eye) / 4
    same = [face for face in faces if np.abs(face.parts - best.parts).max() <= reach]
    return max(same, key=lambda face: sum(face.evidence.values()))


def _best_on(level: Level, joiner: Assembler, allowed: Mask | None) -> Location | None:
    found = joiner.combinations(propose(level.image), allowed)
    chosen, scores = joiner.best(found, level.image.size)
    kept, parts, scores = whole_face.check(
        shipped_weights(), level.image, found.parts[chosen], scores
    )
    if not len(kept):
        return None
    winner = int(scores.argmax())
    row = chosen[kept[winner]]
    left_eye, right_eye, nose, mouth = map(tuple, level.to_image(parts[winner]).tolist())
    # A coarse level has fewer places at which clutter can look like a face.
    score = float(scores[winner]) - math.log(max(level.image.size, 4096) / 65536)
    evidence = dict(zip(EVIDENCE, found.evidence[row].tolist(), strict=True))
    return Location(
        left_eye, right_eye, nose, mouth, score, evidence, level, tuple(found.rows[row].tolist())
    )


def refined(image: Bytes, points: Doubles) -> Doubles:
    """Return a face's four parts as the whole-face check places them, from rough points.

    It takes the mean over the face and its mirror image, so that neither side is favoured.
    """
    parts = four_parts(points)
    scale = np.vstack([to_source(parts[None], SURROUNDINGS)[0], (0, 0, 1)])
    view = to_grey(normalise(image, parts, SURROUNDINGS, border=cv2.BORDER_REPLICATE))
    found = []
    for side in (view, np.ascontiguousarray(view[:, ::-1])):
        here = SURROUNDINGS.fixed_points[None, [0, 1, 2, 2]].astype(np.float32)
        for index in range(whole_face.ROUNDS):
            here, _ = whole_face.one_round(
                shipped_weights(), index, side, here, np.zeros(1, np.float32)
            )
        found.append(here[0])
    unmirrored = found[1][[1, 0, 2, 3]] * (-1, 1) + (SURROUNDINGS.width - 1, 0)
    return np.asarray((found[0] + unmirrored) / 2 @ scale[:2, :2].T + scale[:2, 2])
