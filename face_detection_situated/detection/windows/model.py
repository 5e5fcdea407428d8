"""The ranked search: windows in order of their likelihood, and each face as it is confirmed."""

from collections.abc import Hashable, Iterator, Mapping

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.detection.candidates import COLUMNS, Candidates
from face_detection_situated.detection.schedule import ScanSchedule
from face_detection_situated.detection.windows.architectures import Arrays
from face_detection_situated.detection.windows.classifier import classifiers_of
from face_detection_situated.detection.windows.evidence import Cluster, Evidence
from face_detection_situated.detection.windows.levels import CELL, STEP, Levels
from face_detection_situated.detection.windows.patterns import BATCH, Positions
from face_detection_situated.detection.windows.views import SIDE
from face_detection_situated.geometry.camera import to_grey
from face_detection_situated.search.constraints import EXPECTED, FAR, NEAR
from face_detection_situated.search.ranking import Order, Ranking
from face_detection_situated.search.space import SearchSpace
from face_detection_situated.search.subject import FACE_SIZE, BoxFit

# Under 1: a face answers on the levels beside its own too, and the search of a hit's neighbourhood
# ignores the constraints. So the search starts from fewer sizes than a face's final box may have.
WIDTH_SLACK = 0.8
BOX_HEIGHT, BOX_RISE = 26, 1.2  # window pixels; a box is as wide as its window
KEPT_WINDOWS = 10_000_000  # in the layouts kept for other sizes and cameras
KEPT_ORDERS = 4  # poses, for each layout

# The pass in which each window of a cell is tried. Each falls far from those before it.
_PASSES = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])
_NO_FACES: Candidates = np.empty((0, COLUMNS), np.float32)


class Layout:
    """The windows for one image size and camera, and their order for the last few poses."""

    def __init__(self, width: int, height: int, space: SearchSpace) -> None:
        self.levels = Levels(width, height, space.narrowest)
        self._corners = self.levels.cells()
        self._boxes = self.levels.boxes(self._corners, (CELL - 1) / 2)
        # However narrow the band of head breadths, every range must keep a level.
        middle = space.windows(np.array([[width / 2, height / 2, SIDE]], np.float32), 1.0)[:, 0]
        self._slack = float(np.fmax(WIDTH_SLACK, np.sqrt(STEP * middle[NEAR] / middle[FAR])))
        self._windows = space.windows(self._boxes, self._slack)
        self._phases = self._boxes[:, 0] / np.float32(width)
        rows, columns = np.divmod(np.argsort(_PASSES.ravel()), CELL)
        self._offsets = rows * self.levels.shape[1] + columns
        self._shuffled = np.random.default_rng(0).permutation(len(self._corners))
        self._orders: dict[Hashable, Order] = {}

    def order(self, ranking: Ranking | None) -> Order:
        """Return the cells' order. Without a ranking it is random."""
        key = ranking and ranking.key
        if (order := self._orders.pop(key, None)) is None:
            count = len(self._boxes)
            ratings = ranking.ratings(self._boxes, self._slack) if ranking else np.zeros(count)
            order = Order.of(ratings, self._shuffled)
        self._orders[key] = order
        if len(self._orders) > KEPT_ORDERS:
            del self._orders[next(iter(self._orders))]
        return order

    def batches(
        self, space: SearchSpace, schedule: ScanSchedule | None, ranking: Ranking | None
    ) -> Iterator[Positions]:
        """Yield the positions of the allowed cells, in order. Some lie past a level's edge."""
        demands = schedule.demands(self._windows, self._phases) if schedule else EXPECTED
        allowed = space.judge(self._windows, demands) > 0
        for cells, passes in self.order(ranking).stages(allowed, _PASSES.size):
            for first in range(0, len(cells), BATCH):
                part = slice(first, first + BATCH)
                yield self._corners[cells[part]] + self._offsets[passes[part]]


class WindowModel:
    """Window classifiers under the ranked search. One thread may use it at a time.

    Attributes:
        tested: How many windows the latest search has classified so far.
    """

    # A window spans about 0.95 of the head's breadth.
    fit = BoxFit(narrowest=0.79, widest=1.16, typical_size=FACE_SIZE)
    repeats = False
    sure_score = 0.0  # a face is yielded as soon as enough windows confirm it, and scores no more

    def __init__(self, weights: Mapping[str, Arrays]) -> None:
        """`weights` are by view. A side view's classifier also looks at each mirror image."""
        self.tested = 0
        self._classifiers = [each for item in weights.items() for each in classifiers_of(*item)]
        self._layouts: dict[Hashable, Layout] = {}
        # Load the kernels now: a blank image has no hit, so `Detector.warm_up` would miss one.
        only = Levels(SIDE, SIDE).near(0, 0, 0)
        self._classifiers[0].outputs(np.zeros((SIDE, SIDE), np.uint8), only)

    def layout(self, image: Bytes, space: SearchSpace) -> Layout:
        """Return the layout for this size and camera."""
        if space.key not in self._layouts:
            layouts = self._layouts
            while sum(kept.levels.count + BATCH for kept in layouts.values()) > KEPT_WINDOWS:
                del layouts[next(iter(layouts))]
            layouts[space.key] = Layout(image.shape[1], image.shape[0], space)
        return self._layouts[space.key]

    def find(
        self,
        image: Bytes,
        space: SearchSpace,
        schedule: ScanSchedule | None,
        threshold: float,
        ranking: Ranking | None = None,
    ) -> Iterator[Candidates]:
        """Yield each face as it reaches `threshold`, and no faces after each batch of windows."""
        layout = self.layout(image, space)
        grey = to_grey(image)
        atlas = layout.levels.draw(np.asarray(grey))

        def classify(positions: Positions) -> Floats:
            first, *others = (each.outputs(atlas, positions) for each in self._classifiers)
            return np.max([first, *others], axis=0) if others else first

        evidence, self.tested = Evidence(layout.levels, classify, threshold), 0
        for positions in layout.batches(space, schedule, ranking):
            for cluster in evidence.faces(positions):
                self.tested = evidence.tested
                yield self._row(cluster, layout.levels, atlas)
            self.tested = evidence.tested
            yield _NO_FACES

    def _row(self, cluster: Cluster, levels: Levels, atlas: Bytes) -> Candidates:
        """Return the hits' mean window, with the landmarks of the view that likes it most."""
        outputs = np.maximum([each.outputs(atlas, cluster.hits) for each in self._classifiers], 0)
        view = self._classifiers[outputs.sum(axis=1).argmax()].view
        x, y, width = np.average(levels.boxes(cluster.hits), 0, outputs.max(axis=0) + 1e-3)
        pixel = width / SIDE
        landmarks = (view.landmarks - SIDE / 2) * pixel + (x, y)
        row = [cluster.score, x, y - BOX_RISE * pixel, width, BOX_HEIGHT * pixel, *landmarks.flat]
        return np.array([row], np.float32)
