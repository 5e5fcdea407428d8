"""The fast path: allowed cells, the scanner, then ever costlier networks on ever fewer tiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.classifiers.candidates import (
    COLUMNS,
    HEIGHT,
    OVERLAP,
    SCORE,
    WIDTH,
    Candidates,
    X,
    strongest,
    weigh,
)
from face_detection_situated.classifiers.pyramid import Pyramid
from face_detection_situated.classifiers.scanner import Scanner
from face_detection_situated.classifiers.verifiers import Verifier
from face_detection_situated.geometry.depth_image import frozen
from face_detection_situated.search.attention import Attention
from face_detection_situated.search.constraints import EXPECTED, UNEXPECTED
from face_detection_situated.search.ranking import Ranking
from face_detection_situated.search.space import SearchSpace
from face_detection_situated.search.subject import BoxFit

SCANNER_CUT = 0.35
KNOWN_SCORE = 0.9  # stands in for the scanner's, where the tracker expects a face
SCANNER_SLACK = 1.2  # how wrong the width of a proposal may be
LOOSE_OVERLAP = 0.55  # rough boxes are merged cautiously, as they may be neighbours in a crowd
KEPT_PIXELS = 8 << 20  # bytes of pyramids kept for other sizes and cameras
BATCH = 24  # faces confirmed at a time


@dataclass(frozen=True)
class Stage:
    """A verifier, and how its opinion joins what is already known.

    Attributes:
        verifier: The network.
        weights: For `weigh`: of its own score, the score so far, the box's size, and a constant.
        cut: The lowest score that goes on to the next stage.
        sure: A candidate whose score has reached this passes the stage unseen.
    """

    verifier: Verifier
    weights: tuple[float, float, float, float]
    cut: float = 1.0
    sure: float = 2.0

    def apply(self, image: NDArray[np.uint8], pyramid: Pyramid, rows: Candidates) -> Candidates:
        """Return a new row for each row. They must come best first, if any can be `sure`."""
        passed = int((rows[:, SCORE] >= self.sure).sum()) if self.sure <= 1 else 0
        doubted = rows[passed:]
        if not len(doubted):
            return rows
        results = self.verifier.verify(image, pyramid, doubted)
        weigh(results, doubted, self.weights, pyramid.smallest_size)
        return np.concatenate([rows[:passed], results]) if passed else results


class FastPath:
    """The stages with their buffers. One thread may use it at a time."""

    # Every verifier draws YuNet's box: 0.10 to 0.17 m wide, and down to 0.08 m in profile.
    fit = BoxFit(narrowest=0.66, widest=1.2, typical_size=0.16)
    repeats = True

    def __init__(self, stages: Sequence[Stage], scanner_cut: float = SCANNER_CUT) -> None:
        self.stages, self.scanner_cut = stages, scanner_cut
        self._scanner = Scanner()
        self._pyramids: dict[object, Pyramid] = {}

    def pyramid(self, image: NDArray[np.uint8], space: SearchSpace) -> Pyramid:
        """Return the pyramid for this size and camera. Its pixels are those last drawn."""
        pyramid = self._pyramids.get(space.key)
        if pyramid is None:
            while sum(kept.pixels.size for kept in self._pyramids.values()) > KEPT_PIXELS:
                del self._pyramids[next(iter(self._pyramids))]
            pyramid = self._pyramids[space.key] = Pyramid(image.shape[1], image.shape[0], space)
        return pyramid

    def propose(
        self, pyramid: Pyramid, space: SearchSpace, attention: Attention | None = None
    ) -> Candidates:
        """Return the scanner's merged proposals whose size fits their place, best first."""
        demands = attention.demands(pyramid.windows, pyramid.turns) if attention else EXPECTED
        verdicts = space.judge(pyramid.windows, demands)
        rows, sources = self._scanner.propose(pyramid, verdicts, self.scanner_cut)
        if not isinstance(demands, int):
            demands = np.minimum(demands[sources], UNEXPECTED)
        windows = space.windows(rows[:, X : WIDTH + 1], SCANNER_SLACK)
        rows[:, SCORE] *= space.judge(windows, demands) > 0
        return strongest(rows, self.scanner_cut, LOOSE_OVERLAP)

    def find(
        self,
        image: NDArray[np.uint8],
        space: SearchSpace,
        attention: Attention | None,
        cut: float,
        ranking: Ranking | None = None,
    ) -> Iterator[Candidates]:
        """Yield batches of faces that reach `cut`, the most promising first."""
        image = frozen(image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
        pyramid = self.pyramid(image, space)
        pyramid.fill(image)
        rows = self.propose(pyramid, space, attention)
        if attention and len(attention.hints):
            known = np.zeros((len(attention.hints), COLUMNS), np.float32)
            known[:, SCORE], known[:, X : HEIGHT + 1] = KNOWN_SCORE, attention.hints
            rows = np.concatenate([known, rows])
        *early, last = self.stages
        for stage in early:
            rows = strongest(stage.apply(image, pyramid, rows), min(stage.cut, cut), LOOSE_OVERLAP)
        if ranking and len(rows) > BATCH:
            order = np.argsort(-ranking.familiarity(rows[:, X : WIDTH + 1]), kind="stable")
            rows = rows[np.argsort(np.argsort(order) // BATCH, kind="stable")]  # each best first
        for first in range(0, len(rows), BATCH):
            if first:
                pyramid.fill(image)  # the caller may have searched another frame meanwhile
            yield strongest(last.apply(image, pyramid, rows[first : first + BATCH]), cut, OVERLAP)
