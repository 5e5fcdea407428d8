"""Correcting a tracker's persons by what a recogniser sees in their faces."""

import math
from dataclasses import dataclass, field

import numpy as np

from face_detection_situated.base.arrays import Floats
from face_detection_situated.detection.face import Face, person_id
from face_detection_situated.parts.gallery import UNKNOWN
from face_detection_situated.parts.recognizers import Recognizer

LOOKS = 5  # the best of a track, which are kept
MAX_TRACKS = 1000
# Poor views of two people look more alike than good ones, and poor views of one less so. Each
# threshold moves by this much for a view of no quality.
CAUTION = 0.3


@dataclass(eq=False)
class Identity:
    """One person, with the tracks that have been theirs."""

    id: str
    tracks: list["NamedTrack"] = field(default_factory=list)
    name: str = UNKNOWN
    similarity: float = 0.0

    @property
    def vector(self) -> Floats | None:
        """The mean of their best looks."""
        return _mean([look for track in self.tracks for look in track.looks])

    @property
    def quality(self) -> float:
        """That of their best look."""
        return max((track.looks[0][0] for track in self.tracks if track.looks), default=0.0)

    def is_free_for(self, track: "NamedTrack") -> bool:
        """Return whether this person has not been seen elsewhere since the track began."""
        return all(other is track or other.seen < track.born for other in self.tracks)


@dataclass(eq=False)
class NamedTrack:
    """One face id.

    Attributes:
        claimed: The person that the tracker takes it for.
        looks: Its best ones: each a quality and a vector.
        looked: When the recogniser last saw it.
    """

    id: str
    claimed: str
    born: float
    seen: float
    identity: Identity
    looks: list[tuple[float, Floats]] = field(default_factory=list)
    looked: float = -math.inf


def _mean(looks: list[tuple[float, Floats]]) -> Floats | None:
    """Return the best looks' weighted mean. Its dot product is the mean of their similarities."""
    if not looks:
        return None
    weights, vectors = zip(*sorted(looks, key=lambda look: -look[0])[:LOOKS], strict=True)
    return np.asarray(np.dot(weights, vectors) / sum(weights), np.float32)


class Identities:
    """Who each track is. The face outweighs the tracker's hair and clothes, where it is clear."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._tracks: dict[str, NamedTrack] = {}

    @property
    def all(self) -> list[Identity]:
        """Everybody who is remembered."""
        return list(dict.fromkeys(track.identity for track in self._tracks.values()))

    def forget(self, now: float, memory: float) -> None:
        """Drop the tracks unseen for `memory` seconds, and the earliest beyond the limit."""
        for track in list(self._tracks.values()):  # the least recently seen come first
            if abs(now - track.seen) <= memory and len(self._tracks) <= MAX_TRACKS:
                break
            del self._tracks[track.id]
            track.identity.tracks.remove(track)

    def track_of(self, face: Face, now: float) -> NamedTrack:
        """Return the track of a face that has an id and is seen now."""
        assert face.id
        claimed = face.person or person_id(face.id)
        track = self._tracks.pop(face.id, None)
        if track is None:
            track = NamedTrack(face.id, claimed, now, now, Identity(person_id(face.id)))
            track.identity.tracks.append(track)
            self._settle(track)
        elif claimed not in {track.claimed, track.identity.id}:
            track.claimed = claimed
            self._settle(track)
        self._tracks[face.id], track.seen = track, now
        return track

    def add_look(self, track: NamedTrack, quality: float, vector: Floats) -> None:
        """Take what the recogniser saw. A look at somebody else means that the track has jumped."""
        own = _mean(track.looks)
        caution = CAUTION * (1 - min(quality, track.looks[0][0])) if track.looks else 0.0
        if own is not None and own @ vector + caution < self._recognizer.different:
            track.looks, track.identity.name = [], UNKNOWN
        track.looks = sorted([*track.looks, (quality, vector)], key=lambda look: -look[0])[:LOOKS]
        self._settle(track)

    def separate(self, tracks: list[NamedTrack]) -> None:
        """Make sure that tracks which are in view together are different people."""
        taken = set()
        for track in sorted(tracks, key=lambda track: track.born):
            if track.identity in taken:
                self._settle(track)
            taken.add(track.identity)

    def _settle(self, track: NamedTrack) -> None:
        """Decide afresh whose a track is."""
        current = track.identity
        current.tracks.remove(track)
        others = [other for other in self._tracks.values() if other is not track]
        known = {other.identity.id: other.identity for other in others}
        claimed = [other.identity for other in others if other.claimed == track.claimed][-1:]
        free = [identity for identity in known.values() if identity.is_free_for(track)]
        alike, unlike = self._compare(track, free)
        hints = (who for who in (*claimed, current) if who in free and who not in unlike)
        track.identity = alike or next(hints, None) or self._newcomer(track, current, known)
        track.identity.tracks.append(track)

    def _compare(
        self, track: NamedTrack, people: list[Identity]
    ) -> tuple[Identity | None, set[Identity]]:
        """Return whom a track's face clearly is, if anybody, and whom it clearly is not."""
        own, best, lead, unlike = _mean(track.looks), None, 0.0, set()
        for who in people:
            if own is not None and (theirs := who.vector) is not None:
                similarity = float(theirs @ own)
                caution = CAUTION * (1 - min(who.quality, track.looks[0][0]))
                if (margin := similarity - caution - self._recognizer.same) >= lead:
                    best, lead = who, margin
                if similarity + caution < self._recognizer.different:
                    unlike.add(who)
        return best, unlike

    @staticmethod
    def _newcomer(track: NamedTrack, current: Identity, known: dict[str, Identity]) -> Identity:
        """Return an identity for this track alone, under the tracker's id if nobody has that."""
        name = track.claimed if track.claimed not in known else person_id(track.id)
        while name in known:
            name = person_id(name)
        return current if current.id == name and not current.tracks else Identity(name)
