"""Ids for faces, and spreading the search over the frames of a video."""

import hashlib
import math
import secrets

import numpy as np

from face_detection_situated.detector import Detector
from face_detection_situated.face import Face
from face_detection_situated.frame import Frame
from face_detection_situated.search.attention import Attention
from face_detection_situated.tracking.assignment import assign
from face_detection_situated.tracking.doubts import Doubts
from face_detection_situated.tracking.track import Track

DEFAULT_INTERVAL = 1 / 30
ROOM_CHECK_PERIOD = 0.5
MAX_SCAN_FRAMES = 3  # however fast the camera, a new face waits no longer


class Tracker:
    """Follows the faces in one camera's frames. All state between frames is here.

    Each frame checks the known faces and scans a part of the search space for new ones. A smaller
    part of what the floor and the room map exclude is swept too, so a wrong pose hides nobody.
    The parts of a frame's room map that its image contradicts expire, in that map.

    Args:
        detector: It may be replaced at any time.
        name: The camera's name. With it, ids depend only on the name and the stamps, so a replay
            repeats them. Without it they are random.
    """

    def __init__(self, detector: Detector, *, name: str | None = None) -> None:
        self.detector = detector
        self._name = secrets.token_hex(8) if name is None else name
        self._prefix = ""
        self._count = 0
        self._tracks: list[Track] = []
        self._stamp: float | None = None
        self._clock = 0.0
        self._shape: tuple[int, ...] = ()
        self._scanned = self._swept = 0.0
        self._room_checked = -math.inf
        self._doubts = Doubts()

    @property
    def ids(self) -> list[str]:
        """The ids that are alive, including those of faces missed for a moment."""
        return [track.id for track in self._tracks]

    @property
    def doubts(self) -> dict[str, str]:
        """The inputs that seem wrong and are suspended, with the evidence and what to check."""
        return self._doubts.current

    def update(self, frame: Frame) -> list[Face]:
        """Return the faces seen in this frame, each with its id."""
        settings = self.detector.settings
        interval = self._advance(frame)
        now = self._clock
        timeout = max(settings.track_timeout, min(interval, 2.0) * 1.01)
        self._tracks = [track for track in self._tracks if now - track.stamp <= timeout]
        pose = None if frame.pose is None else frame.pose.tolist()
        for track in self._tracks:
            track.predict(frame, pose, now)
        self._check_room(frame)
        frame = self._doubts.screen(frame, now)

        faces = list(self.detector.search(frame, attention=self._attention(interval)))
        self._doubts.weigh(frame, faces, self.detector.detect)
        costs = [[track.cost(face, now) for track in self._tracks] for face in faces]
        for face, index in zip(faces, assign(costs), strict=True):
            if index is not None:
                face.id = self._tracks[index].id
                self._tracks[index].correct(face, pose, now)
            elif not face.unexpected or face.score >= settings.min_unexpected_score:
                self._count += 1
                face.id = f"{self._prefix}{self._count}"
                self._tracks.append(Track(face.id, face, pose, now))
        return [face for face in faces if face.id]

    def _advance(self, frame: Frame) -> float:
        """Return the seconds since the last frame: infinity at the start, or after a break."""
        interval = DEFAULT_INTERVAL
        if frame.stamp is not None and self._stamp is not None:
            interval = frame.stamp - self._stamp or DEFAULT_INTERVAL
        if not self._prefix:
            digest = hashlib.sha256(f"{self._name} {frame.stamp}".encode()).digest()
            self._prefix = "".join(chr(ord("a") + byte % 26) for byte in digest[:5])
        shape, self._shape, self._stamp = self._shape, frame.image.shape[:2], frame.stamp
        if interval < -0.2 or shape != self._shape:
            self._tracks.clear()
            return math.inf
        interval = max(interval, 1e-3)  # two frames may arrive in the wrong order
        self._clock += interval
        return interval

    def _check_room(self, frame: Frame) -> None:
        due = self._clock - self._room_checked >= ROOM_CHECK_PERIOD
        if due and frame.room and frame.camera and frame.pose is not None:
            self._room_checked = self._clock
            if self.detector.settings.use_room:
                frame.room.check(frame.image, frame.camera, frame.pose, ROOM_CHECK_PERIOD)

    def _attention(self, interval: float) -> Attention:
        settings = self.detector.settings
        parts = min(int(settings.scan_period / interval), MAX_SCAN_FRAMES)
        scan = self._scanned, 1 / max(parts, 1)
        sweep = self._swept, min(interval / max(settings.sweep_period, 1e-9), 1.0)
        self._scanned, self._swept = sum(scan) % 1, sum(sweep) % 1
        if "floor" in self.doubts:
            sweep = scan
        hints = []
        for track in self._tracks:
            first, last, size = track.guesses[0], track.guesses[-1], track.face.box[2:]
            hints.append((*first, *size))
            if math.dist(first, last) > size[0] / 4:
                hints.append((*last, *size))
        height, width = self._shape
        hints = [h for h in hints if -h[2] < h[0] < width + h[2] and -h[3] < h[1] < height + h[3]]
        return Attention(scan, sweep, np.array(hints, np.float32).reshape(-1, 4))
