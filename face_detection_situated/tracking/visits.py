"""Who was there, from when to when, where, and for how long they looked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import Pose, transform
from face_detection_situated.parts.gallery import UNKNOWN

AWAY = 5.0  # seconds unseen, after which somebody's return is another visit
MAX_INTERVAL = 1.0  # seconds that one frame may stand for


@dataclass
class Visit:
    """One stay of one person. Times are the frames' stamps.

    Attributes:
        nearest: Metres from the camera; infinite if unknown.
        looking: Seconds for which they faced the camera.
    """

    person: str
    start: float
    end: float
    name: str = ""
    nearest: float = math.inf
    looking: float = 0.0
    total: Doubles = field(default_factory=lambda: np.zeros(4))  # of the positions, and their count

    @property
    def place(self) -> Doubles | None:
        """The mean position, if any was known."""
        return self.total[:3] / self.total[3] if self.total[3] else None

    def extend(self, later: "Visit") -> None:
        """Join another stay of the same person to this one."""
        self.end, self.nearest = max(self.end, later.end), min(self.nearest, later.nearest)
        self.looking, self.total = self.looking + later.looking, self.total + later.total


class VisitLog:
    """Adds up one camera's frames. A track counts for whoever it was last taken to be."""

    def __init__(self) -> None:
        self._tracks: dict[str, Visit] = {}
        self._names: dict[str, str] = {}
        self._stamp = math.inf

    def add(self, faces: Sequence[Face], stamp: float, pose: Pose | None) -> None:
        """Count a frame. `pose` leads to the frame of the places; without it they do not count."""
        interval, self._stamp = min(max(stamp - self._stamp, 0.0), MAX_INTERVAL), stamp
        for face in faces:
            assert face.id and face.person
            if (stay := self._tracks.get(face.id)) is None:
                stay = self._tracks[face.id] = Visit(face.person, stamp, stamp)
            elif face.looking:
                stay.looking += interval
            stay.person, stay.end = face.person, max(stay.end, stamp)
            if face.name and face.name != UNKNOWN:
                self._names[face.person] = face.name
            if face.position is not None:
                stay.nearest = min(stay.nearest, math.hypot(*face.position.tolist()))
                if pose is not None:
                    stay.total += *transform(pose, face.position), 1

    def visits(self) -> list[Visit]:
        """Return every visit so far, the earliest first."""
        visits, latest = [], dict[str, Visit]()
        for stay in sorted(self._tracks.values(), key=lambda stay: stay.start):
            visit = latest.get(stay.person)
            if visit is None or stay.start - visit.end > AWAY:
                visit = Visit(stay.person, stay.start, stay.end, self._names.get(stay.person, ""))
                visits.append(visit)
                latest[stay.person] = visit
            visit.extend(stay)
        return visits


def summary(visits: Sequence[Visit]) -> str:
    """Return how many people there were, with their names."""
    people = {visit.name or visit.person for visit in visits}
    names = sorted({visit.name for visit in visits if visit.name})
    text = f"{len(people)} {'person' if len(people) == 1 else 'people'}"
    text += f" ({', '.join(names)})" if names else ""
    return text + (f" on {len(visits)} visits" if len(visits) > len(people) else "")
