"""Following faces through a video, each under one id."""

import hashlib
import math
import secrets

from face_detection_situated.base.periodic import Periodic
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.face import Face
from face_detection_situated.search.frame import Frame
from face_detection_situated.tracking.contradicted import ContradictedFaces
from face_detection_situated.tracking.mapped_pictures import MappedPictures
from face_detection_situated.tracking.monitor import InputMonitor
from face_detection_situated.tracking.own_motion import Motion
from face_detection_situated.tracking.planner import Planner
from face_detection_situated.tracking.track import Rows, Track, match

# In seconds.
DEFAULT_INTERVAL = 1 / 30
MAX_INTERVAL = 2.0  # a camera as slow as this still keeps its ids from frame to frame
REWIND = 0.2  # a stamp this far back means that time has restarted
ROOM_CHECK_PERIOD = 0.5


class Tracker:
    """Follows the faces in one camera's frames.

    Each frame checks the known faces, and at least every third scans what has changed for new ones.
    The whole image is slowly swept too, so that a wrong input hides nobody.
    The parts of a frame's room map that its image contradicts expire, in that map.

    Args:
        detector: It may be replaced at any time.
        name: The camera's name. With it, ids depend only on the name and the stamps, so a replay
            repeats them. Without it they are random.

    Attributes:
        rejected: The last frame's sure faces that live depth contradicts and that do not move by
            themselves: pictures, or people who stand still behind glass. Also the posters that
            the room map shows, in the frames that search their place.
    """

    def __init__(self, detector: Detector, *, name: str | None = None) -> None:
        self.detector = detector
        self.rejected: list[Face] = []
        self._name = secrets.token_hex(8) if name is None else name
        self._prefix = ""
        self._count = 0
        self._tracks: list[Track] = []
        self._contradicted = ContradictedFaces()
        self._pictures = MappedPictures()
        self._monitor = InputMonitor()
        self._room_check = Periodic(ROOM_CHECK_PERIOD)
        self._stamp: float | None = None
        self._clock = 0.0
        self._shape: tuple[int, ...] = ()
        self._planner = Planner()

    @property
    def ids(self) -> list[str]:
        """The ids that are alive, including those of faces missed for a moment."""
        return [track.id for track in self._tracks]

    @property
    def doubts(self) -> dict[str, str]:
        """The inputs that seem wrong and are suspended, with the evidence and what to check."""
        return self._monitor.warnings

    def update(self, frame: Frame) -> list[Face]:
        """Return the faces seen in this frame, each with its id."""
        interval = self._advance(frame)
        pose = None if frame.pose is None else frame.pose.tolist()
        self._predict(frame, pose, interval)
        self._check_room(frame)
        trusted = self._monitor.screen(frame, self._clock)
        schedule = self._planner.schedule(
            trusted,
            self._tracks + self._contradicted.tracks,
            self.detector.settings,
            interval,
            wary="floor" in self._monitor.warnings,
        )
        found = list(self.detector.search(trusted, schedule=schedule))
        faces = self._admit(frame, found, pose)
        self._monitor.weigh_floor(trusted, faces, self.detector)
        return self._identify(trusted, faces, pose)

    def _advance(self, frame: Frame) -> float:
        """Return the seconds since the last frame: infinity at the start, or after a break."""
        interval = DEFAULT_INTERVAL
        if frame.stamp is not None and self._stamp is not None:
            interval = frame.stamp - self._stamp or DEFAULT_INTERVAL
        if not self._prefix:
            digest = hashlib.sha256(f"{self._name} {frame.stamp}".encode()).digest()
            self._prefix = "".join(chr(ord("a") + byte % 26) for byte in digest[:5])
        shape, self._shape, self._stamp = self._shape, frame.image.shape[:2], frame.stamp
        if interval < -REWIND or shape != self._shape:
            self._tracks, self._contradicted = [], ContradictedFaces()
            return math.inf
        interval = max(interval, 1e-3)  # two frames may arrive in the wrong order
        self._clock += interval
        return interval

    def _predict(self, frame: Frame, pose: Rows | None, interval: float) -> None:
        """Drop the tracks that have timed out, and move the rest to this frame."""
        timeout = max(self.detector.settings.track_timeout, min(interval, MAX_INTERVAL) * 1.01)
        self._tracks = [track for track in self._tracks if self._clock - track.stamp <= timeout]
        self._contradicted.forget(self._clock - timeout)
        for track in self._tracks + self._contradicted.tracks:
            track.predict(frame, pose, self._clock)

    def _check_room(self, frame: Frame) -> None:
        in_use = self.detector.settings.use_room and frame.room and frame.pose is not None
        if in_use and frame.camera and self._room_check.due(self._clock):
            assert frame.room and frame.pose is not None
            frame.room.check(frame.image, frame.camera, frame.pose, ROOM_CHECK_PERIOD)

    def _admit(self, frame: Frame, found: list[Face], pose: Rows | None) -> list[Face]:
        """Return the faces that depth allows, and those that move against the surface it shows."""
        motions = self._contradicted.update(frame, found, pose, self._clock)
        carried = [face for face, motion in motions.items() if motion is Motion.WITH_SURFACE]
        self._monitor.weigh_depth(frame, found, carried, self.detector)
        self.rejected = [f for f, motion in motions.items() if motion is not Motion.AGAINST_SURFACE]
        return [f for f in found if not f.contradicted or motions.get(f) is Motion.AGAINST_SURFACE]

    def _identify(self, frame: Frame, faces: list[Face], pose: Rows | None) -> list[Face]:
        """Give each face its track's id, or a new one. A doubtful, unexpected face gets none."""
        if not faces:
            return faces
        indices = match(faces, self._tracks, self._clock)
        tracks = {
            f: None if i is None else self._tracks[i] for f, i in zip(faces, indices, strict=True)
        }
        if frame.room:
            self._drop_pictures(frame, tracks)
        for face, track in tracks.items():
            if track:
                face.id = track.id
                track.correct(face, pose, self._clock)
            elif not face.unexpected or face.score >= self.detector.settings.min_unexpected_score:
                self._count += 1
                face.id = f"{self._prefix}{self._count}"
                self._tracks.append(Track(face.id, face, pose, self._clock))
        return [face for face in faces if face.id]

    def _drop_pictures(self, frame: Frame, tracks: dict[Face, Track | None]) -> None:
        """Take out the faces that the room map shows to be posters, and end their tracks."""
        new, space = [track is None for track in tracks.values()], self.detector.search_space(frame)
        for face in self._pictures.among([*tracks], new, space, self._clock):
            self.rejected.append(face)
            if track := tracks.pop(face):
                self._tracks.remove(track)
