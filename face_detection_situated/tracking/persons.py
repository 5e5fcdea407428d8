"""Knowing somebody again, by appearance, after their face's track has ended."""

import math
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Floats
from face_detection_situated.detection.face import person_id

SAME = 0.83  # the similarity from which a new face is a known person's
CROWDING = 0.015  # added each time that the people who are away double, from two
SETTLING = 2.0  # seconds for which a newcomer may still turn out to be somebody known
VIEWS = 8  # kept of each person: as different as they come
NEW_VIEW = 0.93  # a look that is more similar to a kept view only updates that one
MAX_PERSONS = 2000


@dataclass(eq=False, slots=True)
class Person:
    """Somebody who has been seen lately.

    Attributes:
        arrived: When they were first seen.
        seen: When they were last seen.
        views: Unit vectors of their appearance, as rows.
    """

    id: str
    arrived: float
    seen: float
    views: Floats

    def remember(self, appearance: Floats) -> None:
        """Keep a look. When there is no room, it replaces the view that is most like it."""
        similarities = (self.views @ appearance).tolist()
        nearest = max(similarities)
        if nearest < NEW_VIEW and len(similarities) < VIEWS:
            self.views = np.vstack([self.views, appearance])
        else:
            self.views[similarities.index(nearest)] = appearance


class Persons:
    """The people of the last minutes, in memory only. Where somebody is tells it nothing."""

    def __init__(self) -> None:
        self._known: dict[str, Person] = {}

    def forget(self, before: float) -> None:
        """Drop those who were last seen before this time, and the earliest beyond the limit."""
        kept = [person for person in self._known.values() if person.seen >= before]
        if len(kept) > MAX_PERSONS:
            kept = sorted(kept, key=lambda person: person.seen)[-MAX_PERSONS:]
        self._known = {person.id: person for person in kept}

    def add(self, face_id: str, arrived: float, appearance: Floats) -> Person:
        """Return a newcomer."""
        person = Person(person_id(face_id), arrived, arrived, appearance[None].copy())
        self._known[person.id] = person
        return person

    def recognise(self, newcomers: dict[Person, Floats]) -> dict[Person, Person]:
        """Return who some newcomers really are, given their appearance now, and merge them.

        Nobody is taken for somebody who was in view with them.
        """
        latest = max(person.arrived for person in newcomers)
        absent = [person for person in self._known.values() if person.seen < latest]
        if not absent:
            return {}
        starts = np.cumsum([0] + [len(person.views) for person in absent[:-1]])
        views = np.concatenate([person.views for person in absent])
        similarity = np.maximum.reduceat(np.array([*newcomers.values()]) @ views.T, starts, axis=1)
        least = SAME + CROWDING * math.log2(max(len(absent) / 2, 1))
        merged: dict[Person, Person] = {}
        asked, pairs = list(newcomers), np.argwhere(similarity >= least).tolist()
        for row, column in sorted(pairs, key=lambda pair: -similarity[pair[0], pair[1]]):
            newcomer, known = asked[row], absent[column]
            if newcomer not in merged and known.seen < newcomer.arrived:
                merged[newcomer], known.seen = known, newcomer.seen
                del self._known[newcomer.id]
        return merged
