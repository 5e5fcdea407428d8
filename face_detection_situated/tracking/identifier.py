"""Giving each confirmed track its id and its person."""

import hashlib

from face_detection_situated.tracking.persons import Person, Persons
from face_detection_situated.tracking.tracked_face import TrackedFace

PREFIX_LENGTH = 5


class Identifier:
    """Makes ids that start with a letter, and depend only on `seed` and on their order.

    Attributes:
        persons: Who has been seen lately.
    """

    def __init__(self, seed: str) -> None:
        digest = hashlib.sha256(seed.encode()).digest()[:PREFIX_LENGTH]
        self._prefix, self._count = "".join(chr(ord("a") + byte % 26) for byte in digest), 0
        self.persons = Persons()

    def identify(self, seen: list[TrackedFace], tracks: list[TrackedFace], now: float) -> None:
        """Label the faces of the tracks `seen` now.

        One that turns out to be a known person's replaces that person's lost track in `tracks`.
        """
        newcomers: dict[Person, TrackedFace] = {}
        new = {track for track in seen if track.person is None}
        for track in seen:
            if track.person is None:
                self._count += 1
                track.id = f"{self._prefix}{self._count}"
                track.person = self.persons.add(track.id, track.born, track.appearance)
                newcomers[track.person] = track
            elif track.described == now:
                track.person.remember(track.appearance)
                if track.person.arrived == track.born:
                    newcomers[track.person] = track
            track.person.seen = now
        looks = {person: track.appearance for person, track in newcomers.items()}
        for newcomer, known in self.persons.recognise(looks).items() if looks else ():
            track = newcomers[newcomer]
            for lost in [each for each in tracks if each.person is known]:
                tracks.remove(lost)
                track.id = lost.id if track in new else track.id
            track.person = known
        for track in seen:
            assert track.person
            track.face.id, track.face.person = track.id, track.person.id
