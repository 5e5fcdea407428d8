"""Giving people the names in a gallery."""

import hashlib
import math
import os
from collections.abc import Callable, Sequence
from typing import Any

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.options import refuse_unknown
from face_detection_situated.detection.face import Face
from face_detection_situated.parts.gallery import UNKNOWN, People, gallery_path, read_gallery
from face_detection_situated.parts.identities import Identities, NamedTrack
from face_detection_situated.parts.normalisation import four_parts, is_comparable
from face_detection_situated.parts.pool import Pool
from face_detection_situated.parts.recognizers import GallerySettings, Recognizer
from face_detection_situated.search.frame import DEFAULT_INTERVAL
from face_detection_situated.search.settings import Settings

# A look costs several frames' time, so looks are rationed: each image earns a share of one, or
# more if images are few. Some can be saved up, but no image gets more than one.
LOOKS_AN_IMAGE, LOOKS_A_SECOND, SAVED_LOOKS = 1 / 20, 0.5, 3.0
FIRST_LOOKS = 3  # that every track gets
LOOK_PERIOD, CHECK_PERIOD = 0.25, 4.0  # seconds: between looks at least; and at most
BETTER = 1.3  # times the best quality so far earns another look

SHARP_SIZE = 80.0  # pixels, from which a face shows all that a recogniser can use
MAX_TURN = 55.0  # degrees


def view_quality(face: Face) -> float:
    """Return how good a view is for recognition: from 0, for useless, to 1."""
    turn = face.head_pose.turn if face.head_pose else 0.0
    if turn > MAX_TURN or not len(face.landmarks):
        return 0.0
    return face.score * min(face.size / SHARP_SIZE, 1) * math.cos(math.radians(turn)) ** 2


def _urgency(track: NamedTrack, face: Face, now: float) -> float:
    """Return how much a look at this face is worth now. Zero is nothing."""
    waited = abs(now - track.looked)
    if waited < LOOK_PERIOD:
        return 0.0
    quality = view_quality(face)
    best = track.looks[0][0] if track.looks else 0.0
    due = len(track.looks) < FIRST_LOOKS or quality > BETTER * best
    if not (quality and (due or (waited > CHECK_PERIOD and quality * BETTER**2 > best))):
        return 0.0
    return quality / (1 + len(track.looks)) ** 2 * is_comparable(four_parts(face.landmarks))


class Namer:
    """Names the faces of one camera. A name belongs to the person, and outlasts the face's track.

    Args:
        gallery: The file that `fds enroll` wrote, or "default".
        people: These stand in for the file's, which then need not exist yet.
        recognizer: As in the settings, or one that is loaded already.
        thresholds: `min_cosine` and `min_similarity`, as in the settings.

    Attributes:
        memory: Seconds for which somebody who has gone is known again.
    """

    def __init__(
        self,
        gallery: str | os.PathLike[str],
        *,
        people: People | None = None,
        recognizer: str | os.PathLike[str] | Recognizer = GallerySettings.recognizer,
        **thresholds: float,
    ) -> None:
        self.path, self.memory = gallery_path(gallery), Settings.person_timeout
        people = read_gallery(self.path) if people is None else people
        if isinstance(recognizer, str | os.PathLike):
            settings = {"recognizer": os.fspath(recognizer), **thresholds}
            refuse_unknown(list(settings), GallerySettings.names(), "Namer")
            recognizer = GallerySettings.pick(settings).load_recognizer()
        self.recognizer = recognizer
        self._pool, self._identities = Pool(people, self.recognizer), Identities(self.recognizer)
        self._now, self._paid_until, self._allowance = 0.0, 0.0, SAVED_LOOKS

    @classmethod
    def of(cls, settings: GallerySettings, people: People | None = None) -> "Namer | None":
        """Return the namer that settings ask for, if they name a gallery."""
        options = {name: getattr(settings, name) for name in GallerySettings.names()}
        return cls(**options, people=people) if settings.path else None

    @property
    def record(self) -> dict[str, Any]:
        """What a run's record says about its gallery."""
        digest = hashlib.sha256(repr(self._pool.names).encode() + self._pool.rows.tobytes())
        return {"sha256": digest.hexdigest(), "threshold": self.recognizer.threshold}

    def use(self, people: People) -> None:
        """Change to a gallery's new contents, and drop the looks of anybody who has left it."""
        self._pool = Pool(people, self.recognizer)
        for identity in self._identities.all:
            if identity.name != UNKNOWN and identity.name not in people:
                for track in identity.tracks:
                    track.looks = []
            identity.name, identity.similarity = self._pool.verdict(identity.vector, identity.name)

    def name(
        self,
        image: Bytes | Callable[[], Bytes] | None,
        faces: Sequence[Face],
        stamp: float | None = None,
    ) -> None:
        """Set each face's `name` and `similarity`, and correct its `person`.

        Faces with no id are a photo's, and each is looked at. Of a tracker's faces, at most one is.
        The image may be a function that returns it. Without it, people keep the names they have.
        """
        self._now = self._now + DEFAULT_INTERVAL if stamp is None else stamp
        self._identities.forget(self._now, max(self.memory, CHECK_PERIOD))
        tracks = {face: self._identities.track_of(face, self._now) for face in faces if face.id}
        self._identities.separate([*tracks.values()])
        pixels = image if image is None or callable(image) else lambda: image
        if pixels:
            self._look_at_one(pixels, tracks)
        for face in faces:
            if track := tracks.get(face):
                who = track.identity
                face.name, face.similarity = who.name, who.similarity
                face.person = face.person and who.id
            else:
                vector = self._vector(pixels(), face) if pixels and len(face.landmarks) else None
                face.name, face.similarity = self._pool.verdict(vector)
        _leave_each_name_once(faces)

    def _vector(self, image: Bytes, face: Face) -> Floats | None:
        picture = self.recognizer.cut_out(image, face.landmarks)
        return None if picture is None else self.recognizer.describe(picture)

    def _look_at_one(self, pixels: Callable[[], Bytes], tracks: dict[Face, NamedTrack]) -> None:
        earned = max(LOOKS_AN_IMAGE, LOOKS_A_SECOND * (self._now - self._paid_until))
        self._allowance, self._paid_until = min(self._allowance + earned, SAVED_LOOKS), self._now
        if self._allowance < 1 or not tracks:
            return
        urgencies = {face: _urgency(track, face, self._now) for face, track in tracks.items()}
        track = tracks[face := max(urgencies, key=urgencies.__getitem__)]
        if track.looks and self._allowance < 2:  # the last is kept for somebody's first
            return
        if not urgencies[face] or (vector := self._vector(pixels(), face)) is None:
            return
        self._allowance -= 1
        track.looked = self._now
        self._identities.add_look(track, view_quality(face), vector)
        who = track.identity
        who.name, who.similarity = self._pool.verdict(who.vector, who.name)


def _leave_each_name_once(faces: Sequence[Face]) -> None:
    """Nobody is in two places, so only the most similar of several faces keeps a name."""
    given = set()
    for face in sorted(faces, key=lambda face: -face.similarity):
        face.name = UNKNOWN if face.name in given else face.name
        given.add(face.name)
