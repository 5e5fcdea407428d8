"""A gallery's people as vectors, and whom a face is most like."""

from dataclasses import replace

import numpy as np

from face_detection_situated.base.arrays import Floats
from face_detection_situated.parts.gallery import UNKNOWN, People, Portrait
from face_detection_situated.parts.recognizers import Recognizer

STICKINESS = 0.1  # added to the similarity of the name that somebody already has


def described(portrait: Portrait, recognizer: Recognizer) -> Portrait:
    """Return a portrait with this recogniser's vector, if it is one whose vectors are kept."""
    if recognizer.key in {"", portrait.key}:
        return portrait
    vector = recognizer.describe(portrait.picture()).astype("<f2")
    return replace(portrait, key=recognizer.key, vector=vector.tobytes())


def vector_of(portrait: Portrait, recognizer: Recognizer) -> Floats:
    """Return a portrait's unit vector."""
    if not recognizer.key:
        return recognizer.describe(portrait.picture())
    return np.frombuffer(described(portrait, recognizer).vector, "<f2").astype(np.float32)


class Pool:
    """Known people. A face's similarity to one is that to the nearest of their portraits.

    Attributes:
        names: In the gallery's order.
        rows: Everybody's vectors.
    """

    def __init__(self, people: People, recognizer: Recognizer) -> None:
        self.names, self._threshold = list(people), recognizer.threshold
        portraits = [portrait for theirs in people.values() for portrait in theirs]
        self.rows = np.array([vector_of(portrait, recognizer) for portrait in portraits])
        self._handicaps = recognizer.grey_handicap * np.array([each.is_grey for each in portraits])
        self._starts = np.cumsum([0, *map(len, people.values())])[:-1]

    def verdict(self, vector: Floats | None, current: str = UNKNOWN) -> tuple[str, float]:
        """Return the name, or "unknown", and the similarity. The `current` name is favoured."""
        if vector is None or not self.names:
            return UNKNOWN, 0.0
        similarities = np.maximum.reduceat(self.rows @ vector - self._handicaps, self._starts)
        scores = similarities + STICKINESS * np.array([name == current for name in self.names])
        best = int(scores.argmax())
        name = self.names[best] if scores[best] >= self._threshold else UNKNOWN
        return name, float(similarities[best])
