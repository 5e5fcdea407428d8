"""Which part of the search falls to one frame of a video."""

from dataclasses import dataclass, field

import numpy as np

from face_detection_situated.base.arrays import Floats
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.detection.candidates import NONE, SCORE, Candidates, X, Y
from face_detection_situated.detection.cascade.changes import ChangeMap
from face_detection_situated.detection.face import SURE
from face_detection_situated.search.constraints import (
    CONTRADICTED,
    EXPECTED,
    NEVER,
    WINDOW_WIDTH,
    WINDOW_X,
    WINDOW_Y,
    Verdicts,
)

# Each stretch starts a little early, so that a face on a seam is not stepped over.
_OVERLAP = 0.02

Stretch = tuple[float, float]  # (start, length) of phases. It wraps round
EVERYWHERE, NOWHERE = (0.0, 1.0), (0.0, -1.0)
ROLLS = (1, 3, 2)  # clockwise quarter turns: the ways in which a head may lie
HINT_X, HINT_Y, HINT_WIDTH, HINT_HEIGHT, HINT_DEMAND = range(5)
NO_HINTS = np.zeros((0, 5), np.float32)


@dataclass(slots=True)
class ScanSchedule:
    """What to search in one frame, beside the known faces.

    Attributes:
        hints: A row for each place where a known face should be: the box's centre and size, and
            the verdict that a window near it needs.
        in_view: How many of those faces the last frame showed.
        changes: With it the frame is scanned: searched where a face is expected and the image has
            changed.
        sweep: A model gives each of its windows a phase from 0 to 1. These phases are searched
            whatever the constraints say, and though nothing has changed.
        rolled: By clockwise quarter turns: further schedules, for heads that are rolled so far.
    """

    hints: Floats
    in_view: int = 0
    changes: ChangeMap | None = None
    sweep: Stretch = NOWHERE
    rolled: dict[int, "ScanSchedule"] = field(default_factory=dict)

    @property
    def seeks_new_faces(self) -> bool:
        """Whether anything but the known faces is searched for."""
        return self.changes is not None or self.sweep != NOWHERE

    def demands(self, windows: Floats, phases: Floats, known: Candidates = NONE) -> Verdicts:
        """Return the verdict that each window needs to be searched in this frame.

        Only the scan demands EXPECTED. No search is made round a hint that a sure face in `known`
        has answered.
        """
        usual = NEVER if self.changes is None else EXPECTED
        return _demands(windows, phases, usual, self.sweep, self.hints, known)


@inlined
def _is_answered(x: float, y: float, width: float, known: Candidates) -> bool:
    for face in range(len(known)):
        reach = max(abs(known[face, X] - x), abs(known[face, Y] - y))
        if reach < width / 2 and known[face, SCORE] >= SURE:
            return True
    return False


@kernel
def _demands(
    windows: Floats, phases: Floats, usual: int, sweep: Stretch, hints: Floats, known: Candidates
) -> Verdicts:
    demands = np.empty(len(phases), np.uint8)
    start, length = np.float32(sweep[0] - _OVERLAP), np.float32(sweep[1] + _OVERLAP)
    for index in range(len(phases)):
        along = phases[index] - start
        demands[index] = CONTRADICTED if along - np.floor(along) <= length else usual
    for hint in range(len(hints)):
        x, y, width = hints[hint, HINT_X], hints[hint, HINT_Y], hints[hint, HINT_WIDTH]
        if _is_answered(x, y, width, known):
            continue
        demand = np.uint8(hints[hint, HINT_DEMAND])
        for index in range(len(phases)):
            size = windows[WINDOW_WIDTH, index]
            reach = max(abs(windows[WINDOW_X, index] - x), abs(windows[WINDOW_Y, index] - y))
            close = (reach < width + width) & (size < width + width) & (width < size + size)
            demands[index] = min(demands[index], demand) if close else demands[index]
    return demands
