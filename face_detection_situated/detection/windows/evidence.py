"""One image's windows as they are tested, and the merging of their hits into faces."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.detection.windows.levels import Levels
from face_detection_situated.detection.windows.patterns import Positions

NEAR_PIXELS, NEAR_LEVELS = 3, 3  # the neighbourhood that a hit starts a search of
OVERLAP_SHARE, OVERLAP_LEVELS = 0.55, 4  # of the mean width, between two readings of one face
CONFIRMING_HITS = 8

# A window's mark. From HIT up it holds the output, in steps of 1 / _STEPS.
ABSENT, MISS, DONE, UNTESTED, HIT = range(5)
_STEPS = 40


@dataclass(frozen=True, order=True)
class Cluster:
    """The hits around the best of them. The more hits, the stronger."""

    count: int
    mark: int
    peak: int
    hits: Positions = field(compare=False)

    @property
    def score(self) -> float:
        """From 0 to 1; it reaches 0.5 at the number of hits that confirm a face."""
        hits = self.count + (self.mark - HIT) / 256
        return hits / (hits + CONFIRMING_HITS)


class Evidence:
    """Tests each window at most once, and gathers evidence around each hit.

    Attributes:
        tested: How many windows have been classified.
    """

    def __init__(
        self, levels: Levels, classify: Callable[[Positions], Floats], threshold: float
    ) -> None:
        """`threshold` is the lowest score of a face."""
        self.tested = 0
        self._levels, self._classify, self._threshold = levels, classify, threshold
        self._marks = levels.exist().view(np.uint8)
        self._marks *= UNTESTED
        self._clusters: dict[int, Cluster] = {}  # by any hit that leads to one
        self._settled: set[int] = set()  # peaks that have been weighed against their rivals
        self._reported: set[int] = set()

    def faces(self, positions: Positions) -> Iterator[Cluster]:
        """Test these windows, bar those that a face covers, and yield each new face at once."""
        for hit in self._hits(positions[self._marks[positions] >= UNTESTED]).tolist():
            cluster = self._cluster(hit)
            while cluster.score >= self._threshold and cluster.peak not in self._settled:
                self._settled.add(cluster.peak)
                covered = self._levels.overlapping(cluster.peak, OVERLAP_SHARE, OVERLAP_LEVELS)
                if (rival := self._strongest(cluster, covered)) is not cluster:
                    cluster = rival
                elif self._reported.isdisjoint(covered[self._marks[covered] >= HIT].tolist()):
                    self._reported.add(cluster.peak)
                    self._marks[covered[self._marks[covered] == UNTESTED]] = DONE
                    yield cluster

    def _strongest(self, cluster: Cluster, covered: Positions) -> Cluster:
        """Look for a better reading of the place, so that the search's order does not choose one.

        A cluster is wide enough to show in every second row and column.
        """
        sample = self._levels.overlapping(cluster.peak, OVERLAP_SHARE, OVERLAP_LEVELS, stride=2)
        rivals = [self._cluster(hit) for hit in self._hits(sample).tolist()]
        return max([cluster, *(r for r in rivals if r > cluster and r.peak in covered)])

    def _hits(self, positions: Positions) -> Positions:
        marks: Bytes = self._marks[positions]
        new = (marks == UNTESTED) | (marks == DONE)
        if count := np.count_nonzero(new):
            outputs = self._classify(positions[new])
            marks[new] = np.where(outputs > 0, np.minimum(HIT + _STEPS * outputs, 255), MISS)
            self._marks[positions] = marks
            self.tested += count
        return positions[marks >= HIT]

    def _cluster(self, hit: int) -> Cluster:
        """Climb from a hit to one that is the best in its own neighbourhood."""
        path = []
        while hit not in self._clusters:
            hits = self._hits(self._levels.near(hit, NEAR_PIXELS, NEAR_LEVELS))
            marks = self._marks[hits]
            peak = int(hits[marks.argmax()])  # of equals, the first in the atlas
            if peak == hit:
                self._clusters[hit] = Cluster(len(hits), int(marks.max()), peak, hits)
            path.append(hit)
            hit = peak
        self._clusters.update(dict.fromkeys(path, self._clusters[hit]))
        return self._clusters[hit]
