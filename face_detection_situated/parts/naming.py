"""Giving detected faces and their tracks the names in a gallery."""

import hashlib
import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.detection.face import Face
from face_detection_situated.parts.gallery import GallerySettings, gallery_path, read_gallery
from face_detection_situated.parts.recognition import MIN_SIMILARITY, UNKNOWN, Pool, cut_out

LOOKS = 5  # whose mean names a track
LOOK_EVERY = 5  # detections, once a track has had that many looks
MAX_TRACKS = 1000


@dataclass
class _Track:
    detections: int = 0
    looks: deque[Floats] = field(default_factory=lambda: deque(maxlen=LOOKS))


class Namer:
    """Names the faces of one camera. A face with an id is judged on its last few looks.

    Args:
        gallery: The file that `fds enroll` wrote, or "default".
        min_similarity: The lowest correlation that gives a name.
    """

    def __init__(
        self, gallery: str | os.PathLike[str], min_similarity: float = MIN_SIMILARITY
    ) -> None:
        self.path = gallery_path(gallery)
        self._pool = Pool(read_gallery(self.path), min_similarity)
        self._tracks: dict[str, _Track] = {}

    @classmethod
    def of(cls, settings: GallerySettings) -> "Namer | None":
        """Return the namer that settings ask for, if they name a gallery."""
        return cls(settings.path, settings.min_similarity) if settings.path else None

    @property
    def record(self) -> dict[str, Any]:
        """What a run's record says about its gallery."""
        digest = hashlib.sha256(repr(self._pool.names).encode() + self._pool.rows.tobytes())
        return {"sha256": digest.hexdigest(), "min_similarity": self._pool.min_similarity}

    def name(self, image: Bytes | None, faces: Sequence[Face]) -> None:
        """Set the `name` and the `similarity` of each face that was found in `image`.

        Without the image, a track has the name that its earlier looks gave it.
        """
        for face in faces:
            track = self._tracks.pop(face.id or "", None) or _Track()
            if face.id:
                self._tracks[face.id] = track
            if image is not None and len(face.landmarks):
                due = len(track.looks) < LOOKS or track.detections % LOOK_EVERY == 0
                if due and (seen := cut_out(image, face.landmarks)) is not None:
                    track.looks.append(self._pool.similarities(seen))
                track.detections += 1
            face.name, face.similarity = self._pool.verdict(track.looks)
        _leave_each_name_once(faces)
        while len(self._tracks) > MAX_TRACKS:
            del self._tracks[next(iter(self._tracks))]


def _leave_each_name_once(faces: Sequence[Face]) -> None:
    """Nobody is in two places, so only the most similar of several faces keeps a name."""
    given = set()
    for face in sorted(faces, key=lambda face: -face.similarity):
        face.name = UNKNOWN if face.name in given else face.name
        given.add(face.name)
