"""Which part of the search falls to one frame of a video."""

from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Floats
from face_detection_situated.base.compiled import kernel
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


@dataclass(frozen=True)
class ScanSchedule:
    """A model gives each of its windows a phase from 0 to 1; a frame takes a stretch of them.

    Attributes:
        scan: (start, length) of the phases searched where a face is expected. It wraps round.
        sweep: The same, for where any constraint excludes one.
        hints: Rows of (x, y, width, height) where known faces should be.
        hint_demands: The verdict that a window near each hint needs.
    """

    scan: tuple[float, float]
    sweep: tuple[float, float]
    hints: Floats
    hint_demands: Verdicts

    def demands(self, windows: Floats, phases: Floats) -> Verdicts:
        """Return the verdict that each window needs to be searched in this frame."""
        return _demands(windows, phases, self.scan, self.sweep, self.hints, self.hint_demands)


@kernel
def _demands(
    windows: Floats,
    phases: Floats,
    scan: tuple[float, float],
    sweep: tuple[float, float],
    hints: Floats,
    hint_demands: Verdicts,
) -> Verdicts:
    demands = np.empty(len(phases), np.uint8)
    for index in range(len(phases)):
        in_scan, in_sweep = phases[index] - scan[0] + _OVERLAP, phases[index] - sweep[0] + _OVERLAP
        scanned = in_scan - np.floor(in_scan) <= scan[1] + _OVERLAP
        swept = in_sweep - np.floor(in_sweep) <= sweep[1] + _OVERLAP
        demands[index] = CONTRADICTED if swept else EXPECTED if scanned else NEVER
    for hint in range(len(hints)):
        x, y, width = hints[hint, 0], hints[hint, 1], hints[hint, 2]
        demand = hint_demands[hint]
        for index in range(len(phases)):
            size = windows[WINDOW_WIDTH, index]
            reach = max(abs(windows[WINDOW_X, index] - x), abs(windows[WINDOW_Y, index] - y))
            close = (reach < width + width) & (size < width + width) & (width < size + size)
            demands[index] = min(demands[index], demand) if close else demands[index]
    return demands
