"""Knowing somebody again, by appearance, after their face's track has ended."""

import math
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Floats
from face_detection_situated.detection.face import person_id

SAME = 0.8  # the similarity from which a new face is a known person's
CROWDING = 0.015  # added each time that the people who are away double, from two
# A newcomer may turn out to be somebody known for as long as their first track lasts. Each look is
# another chance of a mistake, so after so many seconds this is added too.
SETTLING, LATE = 2.0, 0.07
LEAD = 0.08  # by which it must exceed that to anybody else in view, as where all wear a uniform
VIEWS = 8  # kept of each person: as different as they come
NEW_VIEW = 0.95  # a look that is more similar to a kept view is not kept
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
        """Keep a look if it is new. Without room, it replaces the view that is most like it."""
        similarities = (self.views @ appearance).tolist()
        if (nearest := max(similarities)) >= NEW_VIEW:
            return
        if len(similarities) < VIEWS:
            self.views = np.vstack([self.views, appearance])
        else:
            self.views[similarities.index(nearest)] = appearance


def _similarities(looks: Floats, people: list[Person]) -> Floats:
    """Return each look's similarity to the nearest view of each person."""
    starts = np.cumsum([0] + [len(person.views) for person in people[:-1]])
    views = np.concatenate([person.views for person in people])
    return np.maximum.reduceat(looks @ views.T, starts, axis=1)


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
        asked, looks = list(newcomers), np.array([*newcomers.values()])
        present = [person for person in self._known.values() if person.seen == asked[0].seen]
        places = {person: index for index, person in enumerate(present)}
        to_strangers = _similarities(looks, present)
        to_strangers[range(len(asked)), [places[person] for person in asked]] = -1
        least = SAME + CROWDING * math.log2(max(len(absent) / 2, 1))
        late = np.array([LATE * (person.seen - person.arrived > SETTLING) for person in asked])
        needed = np.maximum(least + late, to_strangers.max(axis=1) + LEAD)
        similarity = _similarities(looks, absent)
        merged: dict[Person, Person] = {}
        pairs = np.argwhere(similarity >= needed[:, None]).tolist()
        for row, column in sorted(pairs, key=lambda pair: -similarity[pair[0], pair[1]]):
            newcomer, known = asked[row], absent[column]
            if newcomer not in merged and known.seen < newcomer.arrived:
                merged[newcomer], known.seen = known, newcomer.seen
                del self._known[newcomer.id]
        return merged
