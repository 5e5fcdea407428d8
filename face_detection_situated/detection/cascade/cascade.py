"""The cascade: a proposal network on the allowed cells, then costlier networks on fewer tiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    OVERLAP,
    SCORE,
    WIDTH,
    Candidates,
    EvidenceWeights,
    X,
    non_maximum_suppression,
    weigh,
)
from face_detection_situated.detection.cascade.network import read_weights
from face_detection_situated.detection.cascade.proposal import ProposalNetwork
from face_detection_situated.detection.cascade.pyramid import Pyramid
from face_detection_situated.detection.cascade.tile_networks import TileStage
from face_detection_situated.geometry.depth_image import frozen
from face_detection_situated.search.constraints import EXPECTED, UNEXPECTED
from face_detection_situated.search.ranking import Ranking
from face_detection_situated.search.schedule import ScanSchedule
from face_detection_situated.search.space import SearchSpace
from face_detection_situated.search.subject import BoxFit

PROPOSAL_THRESHOLD = float(read_weights("thresholds")["proposal_threshold"])
KNOWN_SCORE = 0.9  # stands in for a proposal's, where the tracker expects a face
PROPOSAL_SLACK = 1.2  # how wrong the width of a proposal may be
LOOSE_OVERLAP = 0.55  # rough boxes are merged cautiously, as they may be neighbours in a crowd
KEPT_PIXELS = 8 << 20  # bytes of pyramids kept for other sizes and cameras
BATCH = 24  # faces confirmed at a time


@dataclass(frozen=True)
class Stage:
    """A network, and how its score joins what is already known.

    Attributes:
        network: It gives each candidate a new score and box.
        weights: Of the evidence that makes up the new score.
        threshold: The lowest score that goes on to the next stage. The last stage has none.
        early_accept: A candidate whose score has reached this skips the stage.
    """

    network: TileStage
    weights: EvidenceWeights
    threshold: float = 0.0
    early_accept: float | None = None

    def apply(self, image: Bytes, pyramid: Pyramid, rows: Candidates) -> Candidates:
        """Return a new row for each row. With `early_accept`, they must come best first."""
        accepted = 0 if self.early_accept is None else (rows[:, SCORE] >= self.early_accept).sum()
        doubtful = rows[accepted:]
        if not len(doubtful):
            return rows
        results = self.network.verify(image, pyramid, doubtful)
        weigh(results, doubtful, self.weights, pyramid.smallest_size)
        return np.concatenate([rows[:accepted], results]) if accepted else results


class Cascade:
    """The stages with their buffers. One thread may use it at a time."""

    # Every network draws YuNet's box: 0.10 to 0.17 m wide, and down to 0.08 m in profile.
    fit = BoxFit(narrowest=0.66, widest=1.2, typical_size=0.16)
    repeats = True

    def __init__(
        self, stages: Sequence[Stage], proposal_threshold: float = PROPOSAL_THRESHOLD
    ) -> None:
        self.stages, self.proposal_threshold = stages, proposal_threshold
        self._proposals = ProposalNetwork()
        self._pyramids: dict[object, Pyramid] = {}

    def pyramid(self, image: Bytes, space: SearchSpace) -> Pyramid:
        """Return the pyramid for this size and camera. Its pixels are those last drawn."""
        pyramid = self._pyramids.get(space.key)
        if pyramid is None:
            while sum(kept.pixels.size for kept in self._pyramids.values()) > KEPT_PIXELS:
                del self._pyramids[next(iter(self._pyramids))]
            pyramid = self._pyramids[space.key] = Pyramid(image.shape[1], image.shape[0], space)
        return pyramid

    def propose(
        self, pyramid: Pyramid, space: SearchSpace, schedule: ScanSchedule | None = None
    ) -> Candidates:
        """Return the merged proposals whose size fits their place, best first."""
        demands = schedule.demands(pyramid.windows, pyramid.phases) if schedule else EXPECTED
        verdicts = space.judge(pyramid.windows, demands)
        rows, sources = self._proposals.propose(pyramid, verdicts, self.proposal_threshold)
        if not isinstance(demands, int):
            demands = np.minimum(demands[sources], UNEXPECTED)
        windows = space.windows(rows[:, X : WIDTH + 1], PROPOSAL_SLACK)
        rows[:, SCORE] *= space.judge(windows, demands) > 0
        return non_maximum_suppression(rows, self.proposal_threshold, LOOSE_OVERLAP)

    def find(
        self,
        image: Bytes,
        space: SearchSpace,
        schedule: ScanSchedule | None,
        threshold: float,
        ranking: Ranking | None = None,
    ) -> Iterator[Candidates]:
        """Yield batches of faces that reach `threshold`, the most promising first."""
        image = frozen(image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR))
        pyramid = self.pyramid(image, space)
        pyramid.fill(image)
        rows = self.propose(pyramid, space, schedule)
        if schedule and len(schedule.hints):
            known = np.zeros((len(schedule.hints), COLUMNS), np.float32)
            known[:, SCORE], known[:, X : HEIGHT + 1] = KNOWN_SCORE, schedule.hints
            rows = np.concatenate([known, rows])
        *early, last = self.stages
        for stage in early:
            rows = non_maximum_suppression(
                stage.apply(image, pyramid, rows), min(stage.threshold, threshold), LOOSE_OVERLAP
            )
        if ranking and len(rows) > BATCH:
            order = np.argsort(-ranking.familiarity(rows[:, X : WIDTH + 1]), kind="stable")
            rows = rows[np.argsort(np.argsort(order) // BATCH, kind="stable")]  # each best first
        for first in range(0, len(rows), BATCH):
            if first:
                pyramid.fill(image)  # the caller may have searched another frame meanwhile
            yield non_maximum_suppression(
                last.apply(image, pyramid, rows[first : first + BATCH]), threshold, OVERLAP
            )
