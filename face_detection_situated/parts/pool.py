"""A gallery's people as vectors, and whom a face is most like."""

import math
from dataclasses import replace

import numpy as np

from face_detection_situated.base.arrays import Floats
from face_detection_situated.parts.gallery import UNKNOWN, People, Portrait
from face_detection_situated.parts.recognizers import Recognizer

STICKINESS = 0.1  # added to the similarity of the name that somebody already has
RIVAL = 2  # the rank, among the other people, of the one who sets a person's threshold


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

    A recogniser tells some kinds of face apart less well than others. So whoever is already near to
    others in the gallery, who are strangers to them, needs a higher similarity to be named.

    Attributes:
        names: In the gallery's order.
        rows: Everybody's vectors.
    """

    def __init__(self, people: People, recognizer: Recognizer) -> None:
        self.names = list(people)
        portraits = [portrait for theirs in people.values() for portrait in theirs]
        self.rows = np.array([vector_of(portrait, recognizer) for portrait in portraits])
        self._handicaps = recognizer.grey_handicap * np.array([each.is_grey for each in portraits])
        self._starts = np.cumsum([0, *map(len, people.values())])[:-1]
        rivals = [self._rival(own) for own in np.split(self.rows, self._starts[1:])]
        self._thresholds = np.maximum(np.add(rivals, recognizer.lead), recognizer.threshold)

    def _similarities(self, vectors: Floats) -> Floats:
        return np.maximum.reduceat(vectors @ self.rows.T - self._handicaps, self._starts, axis=-1)

    def _rival(self, own: Floats) -> float:
        """Return how near a person's portraits come to the second nearest of the other people.

        The nearest may be a twin, or the same person under another name.
        """
        if len(self.names) <= RIVAL:
            return -math.inf
        return float(np.sort(self._similarities(own), axis=1)[:, -1 - RIVAL].mean())

    def verdict(self, vector: Floats | None, current: str = UNKNOWN) -> tuple[str, float]:
        """Return the name, or "unknown", and the similarity. The `current` name is favoured."""
        if vector is None or not self.names:
            return UNKNOWN, 0.0
        similarities = self._similarities(vector)
        scores = similarities + STICKINESS * np.array([name == current for name in self.names])
        best = int(scores.argmax())
        name = self.names[best] if scores[best] >= self._thresholds[best] else UNKNOWN
        return name, float(similarities[best])
