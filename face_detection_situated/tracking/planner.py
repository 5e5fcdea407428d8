"""Spreading the search over the frames of a video."""

import math
from collections.abc import Sequence

import numpy as np

from face_detection_situated.detection.cascade.changes import ChangeMap
from face_detection_situated.detection.schedule import (
    EVERYWHERE,
    NO_HINTS,
    ROLLS,
    ScanSchedule,
)
from face_detection_situated.detection.upright import quarter_turns, roll_of
from face_detection_situated.search.constraints import CONTRADICTED, UNEXPECTED
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.settings import Settings
from face_detection_situated.tracking.track import Track

MAX_SCAN_FRAMES = 3  # however fast the camera, a new face waits no longer
# Quarter turns. A head goes to all networks within this of its roll, which landmarks understate.
MAX_ROLL = 70 / 90
ROLL_PERIOD = 0.67  # sweep periods between the searches for one of `ROLLS` and the next


class Planner:
    """Chooses the frames to scan, and gives each its schedule.

    One frame in each `scan_period` is scanned where it has changed, and round the known faces.
    Those frames also sweep the whole image between them, once in each `sweep_period`.
    Within two such periods it is also searched for heads that lie each way.
    """

    def __init__(self) -> None:
        self._changes = ChangeMap()
        self._waited, self._frames = 0.0, 0  # since the last scan
        self._swept = self._roll_due = 0.0  # in sweep periods
        self._roll = 0

    def advance(self, interval: float, settings: Settings) -> bool:
        """Begin a frame `interval` seconds after the last, and return whether it is scanned."""
        self._waited, self._frames = self._waited + interval, self._frames + 1
        return self._frames >= MAX_SCAN_FRAMES or self._waited + interval > settings.scan_period

    @staticmethod
    def will_skip(interval: float, settings: Settings) -> bool:
        """Return whether the frame after a scan is likely to have none."""
        return 2 * interval <= settings.scan_period or interval == math.inf

    def scan(
        self, frame: Frame, tracks: Sequence[Track], settings: Settings, *, wary: bool
    ) -> ScanSchedule:
        """Return the schedule of a frame that is scanned. If `wary`, it is a whole sweep."""
        schedule = known_faces(frame, tracks)
        waited, self._waited, self._frames = self._waited, 0.0, 0
        share = min(waited / max(settings.sweep_period, 1e-9), 1.0)
        schedule.changes = self._changes
        schedule.sweep = EVERYWHERE if wary else (self._swept, share)
        self._swept, self._roll_due = (self._swept + share) % 1, self._roll_due + share
        if self._roll_due + share > ROLL_PERIOD:  # the next scan would come too late
            self._roll_due, self._roll = 0.0, (self._roll + 1) % len(ROLLS)
            schedule.rolled.setdefault(ROLLS[self._roll], ScanSchedule(NO_HINTS)).sweep = EVERYWHERE
        return schedule


def known_faces(frame: Frame, tracks: Sequence[Track]) -> ScanSchedule:
    """Return a schedule that checks the tracks' faces, with each roll's networks that know them."""
    if not tracks:
        return ScanSchedule(NO_HINTS)
    (height, width), camera_turns = frame.image.shape[:2], quarter_turns(frame)
    hints: dict[int, list[tuple[float, ...]]] = {}
    in_view = [0] * 4
    for track in tracks:
        roll = roll_of(track.face) + camera_turns
        demand = CONTRADICTED if track.face.contradicted else UNEXPECTED
        in_view[round(roll) % 4] += track.is_expected
        for x, y, w, h in track.hints():
            if -w < x < width + w and -h < y < height + h:
                for turns in range(math.ceil(roll - MAX_ROLL), math.floor(roll + MAX_ROLL) + 1):
                    hints.setdefault(turns % 4, []).append((x, y, w, h, demand))
    rolled = {
        turns: ScanSchedule(np.array(rows, np.float32), in_view[turns])
        for turns, rows in hints.items()
    }
    upright = rolled.pop(0, None) or ScanSchedule(NO_HINTS)
    upright.rolled = rolled
    return upright
