"""Choosing the one person to attend to."""

import math
from collections.abc import Sequence

from face_detection_situated.detection.face import Face

AVERTED = 2.5  # somebody who looks away counts as so many times further off
BETTER = 0.75  # a rival must seem to be within this share of the attended person's distance,
PATIENCE = 1.0  # for so many seconds
HOLD = 1.0  # seconds for which somebody who is not seen is still attended to


def _distance(face: Face) -> float:
    """Return how far off a face seems, in metres or else in the inverse of pixels."""
    distance = (
        1 / max(face.size, 1) if face.position is None else math.hypot(*face.position.tolist())
    )
    return distance if face.looking else AVERTED * distance


def _who(face: Face) -> str | None:
    return face.person or face.id


class Attention:
    """Prefers whoever is near and looking, and is slow to change its mind."""

    def __init__(self) -> None:
        self._attended: Face | None = None
        self._seen = self._unrivalled = 0.0

    def choose(self, faces: Sequence[Face], stamp: float) -> Face | None:
        """Return the attended person's face: the last one seen, if this frame has missed it.

        Positions must be measured from the camera.
        """
        last, best = self._attended, min(faces, key=_distance, default=None)
        same = (face for face in faces if last and (face.id == last.id or _who(face) == _who(last)))
        current = next(same, None)
        if current is None and last and 0 <= stamp - self._seen <= HOLD:
            return last
        if current is None or best is None:
            current, self._unrivalled = best, stamp
        elif _distance(best) > BETTER * _distance(current):
            self._unrivalled = stamp
        elif abs(stamp - self._unrivalled) >= PATIENCE:
            current, self._unrivalled = best, stamp
        self._attended, self._seen = current, stamp
        return current
