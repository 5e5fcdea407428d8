"""Collecting views for a lens: keeping the sharp, new ones, and saying what to show next."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Mask
from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.intrinsics.lens import LensCalibration, fit_lens
from face_detection_situated.calibration.targets.board import Board, BoardObservation
from face_detection_situated.calibration.targets.finding import Misses, find_board

MAX_VIEWS = 80  # past this, the view that is most like another makes room
MIN_NOVELTY = 0.06  # of the board's size in the image
CELLS = (5, 4)
ENOUGH_VIEWS, ENOUGH_COVERAGE, ENOUGH_MARGIN = 12, 0.9, 0.005
ENOUGH_TILT = math.sin(math.radians(15))

KEPT, NO_BOARD, BLURRED, NOT_NEW = "kept", "no board", "blurred", "like an earlier view"


def difference(first: BoardObservation, second: BoardObservation) -> float:
    """Return how far two views' outlines lie apart, as a share of the board's size in them."""
    outlines = [view.outline for view in (first, second)]
    gaps = np.linalg.norm(outlines[0][:, None] - outlines[1], axis=2)
    span = max(float(np.hypot(*np.ptp(outline, axis=0))) for outline in outlines)
    return float(max(gaps.min(axis=0).max(), gaps.min(axis=1).max())) / span


def coverage(views: Sequence[BoardObservation]) -> Mask:
    """Return which cells of the image (rows, columns) hold one of the board's points."""
    covered = np.zeros(CELLS[::-1], bool)
    for view in views:
        cells = np.clip(view.pixels / view.size * CELLS, 0, np.subtract(CELLS, 1)).astype(int)
        covered[cells[:, 1], cells[:, 0]] = True
    return covered


def next_view(views: Sequence[BoardObservation], result: LensCalibration | None) -> str:
    """Return what to show next, or nothing when there is enough."""
    if not views:
        return "show the whole board to the camera"
    covered = coverage(result.views if result else views)
    if covered.mean() < ENOUGH_COVERAGE:
        row, column = np.argwhere(~covered)[0]
        down = ("top ", "upper ", "lower ", "bottom ")[row]
        across = ("left corner" if row in {0, 3} else "left edge", "left", "middle", "right")
        side = (*across, across[0].replace("left", "right"))[column]
        return f"move the board to the image's {down}{side}, tilted a little"
    if result is None:
        return "tilt the board by about 30 degrees, another way each time"
    x, y, _ = result.normals.T
    for side, lean in (("left", x), ("right", -x), ("top", y), ("bottom", -y)):
        if lean.max() < ENOUGH_TILT:
            return f"tilt the board so that its edge at the image's {side} is farther away"
    scale = (result.camera.fx, result.camera.fy) * 2
    margins = np.array([result.estimates[name].margin for name in ("fx", "fy", "cx", "cy")])
    if len(result.views) < ENOUGH_VIEWS or (margins / scale).max() > ENOUGH_MARGIN:
        return "add views with the board close and tilted by 30 to 45 degrees"
    return ""


class LensViews:
    """The views for one lens, an image at a time.

    Attributes:
        views: Those kept so far.
        seen: The board in the latest image, if it was there.
        passed: The name of each image that was not kept, and why; the latest thousand.
    """

    def __init__(self, board: Board, max_blur: float = math.inf) -> None:
        """`max_blur` is in thousandths of the image's diagonal."""
        self.board, self._max_blur = board, max_blur
        self.views: list[BoardObservation] = []
        self.seen: BoardObservation | None = None
        self.passed: list[tuple[str, str]] = []
        self.misses, self._found = Misses(board), 0

    def offer(self, image: NDArray[Any], name: str = "") -> str:
        """Look at an image; return `KEPT`, or why it was not kept."""
        self.seen = find_board(image, self.board, name)
        if self.seen is None:
            self.misses.add(image)
        self._found += self.seen is not None
        verdict = NO_BOARD if self.seen is None else self._judge(self.seen)
        if verdict != KEPT:
            self.passed = [*self.passed[-999:], (name, verdict)]
        return verdict

    def _judge(self, view: BoardObservation) -> str:
        if self.views and view.size != self.views[0].size:
            sizes = ["{}x{}".format(*other.size) for other in (view, self.views[0])]
            raise InputError(
                f"{view.name or 'the image'} is {sizes[0]}, but those before it are {sizes[1]}; "
                "calibrate one camera at one resolution"
            )
        if view.blur > self._max_blur * math.hypot(*view.size) / 1000:
            return BLURRED
        for index, other in enumerate(self.views):
            if difference(view, other) < MIN_NOVELTY:
                if view.blur > 0.7 * other.blur:
                    return NOT_NEW
                self.passed.append((self.views.pop(index).name, BLURRED))
                break
        if len(self.views) >= MAX_VIEWS:
            outlines = np.array([np.sort(v.outline, axis=0).ravel() for v in self.views])
            gaps = np.sort(np.linalg.norm(outlines[:, None] - outlines, axis=2), axis=1)[:, 1]
            self.passed.append((self.views.pop(int(gaps.argmin())).name, NOT_NEW))
        self.views.append(view)
        return KEPT

    def solve(self, model: str = "plumb_bob") -> LensCalibration:
        """Return the calibration, or raise an `InputError` that says what to change."""
        _refuse_two_cameras(self.views, model)
        try:
            result = fit_lens(self.views, model)
        except InputError as error:
            if self.misses.count > self._found:
                raise InputError(self.misses.explain(self._found)) from error
            raise
        return replace(result, dropped=self.passed + result.dropped)


def _refuse_two_cameras(views: Sequence[BoardObservation], model: str) -> None:
    """Refuse series of files, such as left01 and right01, whose lenses plainly differ."""
    series = defaultdict(list)
    for view in views:
        series[re.sub(r"\d+", "*", view.name)].append(view)
    fits = {}
    for name, some in series.items() if len(series) > 1 else ():
        with suppress(InputError):
            fits[name] = fit_lens(some, model).estimates
    for key in ("fx", "cx", "cy") if fits else ():
        low, *_, high = sorted([*fits] * 2, key=lambda name: fits[name][key].value)
        a, b = fits[low][key], fits[high][key]
        if b.value - a.value > 2 * math.hypot(a.margin, b.margin) + 2:
            raise InputError(
                f"{low} and {high} come from different cameras or zooms ({key} is {a.value:.0f} "
                f"and {b.value:.0f}); calibrate one series at a time"
            )


def calibrate_lens(
    images: Iterable[NDArray[Any]], board: Board, model: str = "plumb_bob"
) -> LensCalibration:
    """Return the lens that took these images, uint8 BGR or grey, of a board."""
    views = LensViews(board)
    for index, image in enumerate(images):
        views.offer(image, f"image {index}")
    return views.solve(model)
