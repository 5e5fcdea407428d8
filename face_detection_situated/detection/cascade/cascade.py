"""The cascade: a proposal network on the allowed cells, then costlier networks on fewer tiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.detection.candidates import (
    NONE,
    OVERLAP,
    SCORE,
    WIDTH,
    Candidates,
    EvidenceWeights,
    X,
    non_maximum_suppression,
    weigh,
)
from face_detection_situated.detection.cascade.following import follow
from face_detection_situated.detection.cascade.network import FITTED, read_weights
from face_detection_situated.detection.cascade.proposal import ProposalNetwork
from face_detection_situated.detection.cascade.pyramid import Pyramid
from face_detection_situated.detection.cascade.selection import ALL_PENDING, choose_windows, veto
from face_detection_situated.detection.cascade.tile_networks import TileStage
from face_detection_situated.detection.face import SURE
from face_detection_situated.detection.schedule import ScanSchedule
from face_detection_situated.search.constraints import EXPECTED, UNEXPECTED
from face_detection_situated.search.ranking import Ranking
from face_detection_situated.search.space import SearchSpace
from face_detection_situated.search.subject import FACE_SIZE, BoxFit

PROPOSAL_THRESHOLD = float(FITTED["proposal_threshold"])
TURN_WEIGHTS = tuple(read_weights("head_turn")["weights"].tolist())
LOOSE_OVERLAP = 0.55  # rough boxes are merged cautiously, as they may be neighbours in a crowd
KEPT_PIXELS = 8 << 20  # bytes of pyramids kept for other sizes and cameras
BATCH = 24  # faces confirmed at a time
ROLLED_PRIOR = -2.0  # log odds. Few people lie down, so a rolled face needs more evidence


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

    def apply(
        self, image: Bytes, pyramid: Pyramid, rows: Candidates, least_accepted: float = 0.0
    ) -> Candidates:
        """Return a new row for each row. With `early_accept`, they must come best first."""
        accepted = 0
        if self.early_accept is not None:
            least = max(self.early_accept, least_accepted)
            while accepted < len(rows) and rows.item(accepted, SCORE) >= least:
                accepted += 1
        if accepted == len(rows):
            return rows
        doubtful = rows[accepted:]
        results = self.network.verify(image, pyramid, doubtful)
        weigh(results, doubtful, tuple(self.weights), pyramid.smallest_size)
        return np.concatenate([rows[:accepted], results]) if accepted else results


class Cascade:
    """The stages with their buffers. One thread may use it at a time."""

    # Every network draws YuNet's box: 0.10 to 0.17 m wide, and down to 0.08 m in profile.
    fit = BoxFit(narrowest=0.66, widest=1.2, typical_size=FACE_SIZE, turn_weights=TURN_WEIGHTS)
    repeats, sure_score = True, SURE

    def __init__(
        self,
        stages: Sequence[Stage],
        proposal_threshold: float = PROPOSAL_THRESHOLD,
        turns: int = 0,
    ) -> None:
        """With `turns`, the stages are for heads rolled clockwise by so many quarter turns."""
        self.stages, self.proposal_threshold = stages, proposal_threshold
        self.prior = ROLLED_PRIOR if turns else 0.0
        self._proposals = ProposalNetwork(turns)
        self._pyramids: dict[object, Pyramid] = {}
        self._rolled: dict[int, Cascade] = {}

    def pyramid(self, image: Bytes, space: SearchSpace) -> Pyramid:
        """Return the pyramid for this size and camera. Its pixels are those last drawn."""
        pyramid = self._pyramids.get(space.key)
        if pyramid is None:
            while sum(kept.pixels.size for kept in self._pyramids.values()) > KEPT_PIXELS:
                del self._pyramids[next(iter(self._pyramids))]
            pyramid = self._pyramids[space.key] = Pyramid(image.shape[1], image.shape[0], space)
        return pyramid

    def find(
        self,
        image: Bytes,
        space: SearchSpace,
        schedule: ScanSchedule | None,
        threshold: float,
        ranking: Ranking | None = None,
    ) -> Iterator[Candidates]:
        """Yield batches of faces that reach `threshold`, the most promising first.

        `image` is a frame's `colour`. A schedule's faces come in one batch.
        """
        pyramid = self.pyramid(image, space)
        if schedule:
            yield follow(self, image, pyramid, space, schedule, threshold)
            return
        pyramid.fill(image)
        rows = self.refine(image, pyramid, self.propose(pyramid, space), threshold)
        if ranking and len(rows) > BATCH:
            order = np.argsort(-ranking.familiarity(rows[:, X : WIDTH + 1]), kind="stable")
            rows = rows[np.argsort(np.argsort(order) // BATCH, kind="stable")]  # each best first
        drawn = pyramid.drawn
        for first in range(0, len(rows), BATCH):
            if pyramid.drawn is not drawn:  # the caller has searched another frame meanwhile
                pyramid.fill(image)
                drawn = pyramid.drawn
            yield self.confirm(image, pyramid, rows[first : first + BATCH], threshold)

    def rolled(self, turns: int) -> "Cascade":
        """Return this cascade for heads that are rolled clockwise by so many quarter turns."""
        if turns not in self._rolled:
            stages = [replace(stage, network=stage.network.rolled(turns)) for stage in self.stages]
            self._rolled[turns] = Cascade(stages, self.proposal_threshold, turns)
        return self._rolled[turns]

    def propose(
        self,
        pyramid: Pyramid,
        space: SearchSpace,
        schedule: ScanSchedule | None = None,
        known: Candidates = NONE,
    ) -> Candidates:
        """Return the merged proposals whose size fits their place, best first."""
        if schedule:
            demands = schedule.demands(pyramid.windows, pyramid.phases, known)
        else:
            demands = np.full(len(pyramid.cells), EXPECTED, np.uint8)
        pending = schedule.changes.pending if schedule and schedule.changes else ALL_PENDING
        chosen = choose_windows(
            pyramid.windows, pyramid.cells, demands, pending, space.constrains, space.situation
        )
        if not len(chosen):
            return NONE
        rows, sources = self._proposals.propose(pyramid, chosen, self.proposal_threshold)
        if not len(rows):
            return rows
        if space.constrains:
            most = UNEXPECTED if schedule else EXPECTED
            veto(rows, sources, demands, most, space.situation)
        return non_maximum_suppression(rows, self.proposal_threshold, LOOSE_OVERLAP)

    def refine(
        self, image: Bytes, pyramid: Pyramid, rows: Candidates, threshold: float
    ) -> Candidates:
        """Return what passes every stage but the last."""
        for stage in self.stages[:-1]:
            if len(rows):
                rows = non_maximum_suppression(
                    stage.apply(image, pyramid, rows),
                    min(stage.threshold, threshold),
                    LOOSE_OVERLAP,
                )
        return rows

    def confirm(
        self,
        image: Bytes,
        pyramid: Pyramid,
        rows: Candidates,
        threshold: float,
        least_accepted: float = 0.0,
    ) -> Candidates:
        """Return what passes the last stage. No score under `least_accepted` may skip it."""
        if not len(rows):
            return rows
        rows = self.stages[-1].apply(image, pyramid, rows, least_accepted)
        if self.prior:
            weigh(
                rows, rows, tuple(EvidenceWeights(1.0, 0.0, 0.0, self.prior)), pyramid.smallest_size
            )
        return non_maximum_suppression(rows, threshold, OVERLAP)
