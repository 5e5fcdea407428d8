"""From one level's proposals to the likeliest combinations of two eyes, a nose and a mouth."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Floats, Indices, Mask
from face_detection_situated.parts.locator import control
from face_detection_situated.parts.locator.prodigy import Prodigy
from face_detection_situated.parts.locator.proposals import PARTS, Proposals

EVIDENCE = ("left_eye", "right_eye", "nose", "mouth", "springs")
KINDS = (0, 0, 1, 2)  # which of the proposals each of a face's four parts is from
FEWEST_KEPT, PIXELS_FOR_EACH = 6, 2000  # combinations handed on from a level
FEWEST_PARTS, PIXELS_A_PART = 100, 130  # of each kind, that enter the control loop

Weights = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Combinations:
    """Possible faces on one level.

    Attributes:
        rows: (n, 4) indices into the proposals.
        parts: (n, 4, 2) pixels.
        evidence: (n, 5) log likelihood ratios, in the order of `EVIDENCE`.
        stretches: (n, 7), of the springs.
    """

    rows: Indices
    parts: Floats
    evidence: Floats
    stretches: Floats


class Assembler:
    """Rates the parts in one of PRODIGY's forms, and joins them."""

    def __init__(self, weights: Weights, form: str) -> None:
        self._weights, self._form = weights, form
        self.raters = [
            Prodigy.of(weights[f"{part}_means"], weights[f"{part}_covariances"], form)
            for part in PARTS
        ]
        self._springs = Prodigy.of(weights["spring_means"], weights["spring_covariances"], "vector")

    def survivors(
        self, proposals: list[Proposals], allowed: Mask | None = None
    ) -> tuple[list[Floats], list[Mask]]:
        """Return each proposal's ratio, and the four parts' that outlast the control loop."""
        ratios = [r.ratios(p.shares) for r, p in zip(self.raters, proposals, strict=True)]
        alive = [
            r > cut for r, cut in zip(ratios, self._weights[f"{self._form}_cuts"], strict=True)
        ]
        points = [kind.points for kind in proposals]
        if allowed is not None:
            alive[1] &= allowed[points[1][:, 1], points[1][:, 0]]
        most = FEWEST_PARTS + proposals[0].pixels // PIXELS_A_PART
        for living, theirs in zip(alive, ratios, strict=True):
            if np.count_nonzero(living) > most:  # a fine texture would take far too long
                living[theirs <= np.partition(theirs[living], -most)[-most]] = False
        return ratios, control.prune(points, alive)

    def combinations(self, proposals: list[Proposals], allowed: Mask | None = None) -> Combinations:
        """Return every combination of the surviving parts, with noses only where `allowed`."""
        ratios, alive = self.survivors(proposals, allowed)
        points = [kind.points for kind in proposals]
        rows = control.combinations(tuple(points), tuple(ratios), tuple(alive))
        side = proposals[1].zones[:, 0]
        stretches = control.stretches(tuple(points), side[:, 3] - side[:, 1], rows)
        parts = np.empty((len(rows), 4, 2), np.float32)
        evidence = np.empty((len(rows), len(EVIDENCE)), np.float32)
        for column, kind in enumerate(KINDS):
            parts[:, column] = points[kind].take(rows[:, column], axis=0)
            evidence[:, column] = ratios[kind][rows[:, column]]
        evidence[:, -1] = self._springs.ratios(stretches)
        return Combinations(rows, parts, evidence, stretches)

    def best(self, found: Combinations, pixels: int) -> tuple[Indices, Floats]:
        """Return the likeliest combinations, one for each nose, and their weighted ratios."""
        mix = self._weights[f"{self._form}_mix"]
        scores = found.evidence @ mix[:-1] + mix[-1]
        chosen = control.best_of_each_nose(found.rows, scores)
        chosen = chosen[np.argsort(-scores[chosen])[: FEWEST_KEPT + pixels // PIXELS_FOR_EACH]]
        return chosen, scores[chosen]
