"""Following faces through a video, each under one id, and knowing their people again."""

import math
import secrets

from face_detection_situated.base.arrays import Floats
from face_detection_situated.base.periodic import Periodic
from face_detection_situated.detection.candidates import apart_from
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import Rows
from face_detection_situated.search.frame import DEFAULT_INTERVAL, Frame
from face_detection_situated.tracking.appearance import AppearanceNetwork
from face_detection_situated.tracking.confirmation import confirm
from face_detection_situated.tracking.contradicted import ContradictedFaces
from face_detection_situated.tracking.identifier import Identifier
from face_detection_situated.tracking.mapped_pictures import MappedPictures
from face_detection_situated.tracking.matching import match
from face_detection_situated.tracking.monitor import InputMonitor
from face_detection_situated.tracking.own_motion import Motion
from face_detection_situated.tracking.persons import Persons
from face_detection_situated.tracking.planner import Planner, known_faces
from face_detection_situated.tracking.templates import Templates
from face_detection_situated.tracking.track import Track
from face_detection_situated.tracking.tracked_face import TrackedFace

# In seconds.
MAX_INTERVAL = 2.0  # a camera as slow as this still keeps its ids from frame to frame
REWIND = 0.2  # a stamp this far back means that time has restarted
ROOM_CHECK_PERIOD, EXPIRY_PERIOD = 0.5, 0.5
JUST_LOST = 0.3  # a face that has been missed for longer is looked for only by the scans


class Tracker:
    """Follows the faces in one camera's frames.

    At least every third frame is scanned for faces, and those between follow them by their pixels.
    The whole image is slowly swept too, so that a wrong input hides nobody.
    A doubtful face is withheld until further sightings confirm it.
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
        self._identifier = Identifier(self._name)
        self._tracks: list[TrackedFace] = []
        self._appearance = AppearanceNetwork()
        self._unscanned: list[Frame] = []  # since the last scan
        self._contradicted = ContradictedFaces()
        self._pictures = MappedPictures()
        self._monitor = InputMonitor()
        self._room_check, self._expiry = Periodic(ROOM_CHECK_PERIOD), Periodic(EXPIRY_PERIOD)
        self._stamp: float | None = None
        self._clock = 0.0
        self._shape: tuple[int, ...] = ()
        self._planner, self._templates = Planner(), Templates()

    @property
    def ids(self) -> list[str]:
        """The ids that are alive, including those of faces missed for a moment."""
        return [track.id for track in self._tracks if track.id]

    @property
    def clock(self) -> float:
        """The seconds that the frames so far have covered. It never runs backwards."""
        return self._clock

    @property
    def doubts(self) -> dict[str, str]:
        """The inputs that seem wrong and are suspended, with the evidence and what to check."""
        return self._monitor.warnings

    def update(self, frame: Frame) -> list[Face]:
        """Return the faces seen in this frame, each with its id, person, `looking` and velocity."""
        interval = self._advance(frame)
        pose = None if frame.pose is None else frame.pose.tolist()
        self._predict(frame, pose, interval)
        self._check_room(frame)
        trusted = self._monitor.screen(frame, self._clock)
        settings = self.detector.settings
        followed: dict[Face, TrackedFace] = {}
        if scanning := self._planner.advance(interval, settings):
            tracks, wary = [*self._tracks, *self._contradicted.tracks], "floor" in self.doubts
            schedule = self._planner.scan(trusted, tracks, settings, wary=wary)
            found = list(self.detector.search(trusted, schedule=schedule))
        else:
            followed, found = self._follow(trusted)
        faces = self._admit(frame, found, pose)
        self._monitor.weigh_floor(trusted, faces, self.detector)
        seen = self._associate(trusted, faces, followed, pose) if faces else []
        if seen := confirm(seen, self._unscanned, self.detector, self._clock):
            self._identifier.identify(seen, self._tracks, self._clock)
        if not scanning:
            self._unscanned.append(trusted)
        else:
            self._unscanned.clear()
            worth_it = self._planner.will_skip(interval, settings)
            self._templates.cut(trusted, seen if worth_it else [])
        return [track.face for track in seen]

    def _follow(self, frame: Frame) -> tuple[dict[Face, TrackedFace], list[Face]]:
        """Return the faces that their templates follow, and all that a frame with no scan shows."""
        followed = self._templates.follow(frame, self.detector)
        alive = set(self._tracks)
        followed = {face: track for face, track in followed.items() if track in alive}
        done = set(followed.values())
        others: list[Track] = [
            t for t in self._tracks if t not in done and self._clock - t.stamp < JUST_LOST
        ]
        if not (others := [*others, *self._contradicted.tracks]):
            return followed, [*followed]
        found = self.detector.search(frame, schedule=known_faces(frame, others))
        return followed, [*followed, *apart_from([*found], [*followed])]

    def _advance(self, frame: Frame) -> float:
        """Return the seconds since the last frame: infinity at the start, or after a break."""
        interval = DEFAULT_INTERVAL
        if frame.stamp is not None and self._stamp is not None:
            interval = frame.stamp - self._stamp or DEFAULT_INTERVAL
        if not self._shape:
            self._identifier = Identifier(f"{self._name} {frame.stamp}")
        shape, self._shape, self._stamp = self._shape, frame.image.shape[:2], frame.stamp
        if interval < -REWIND or shape != self._shape:
            self._tracks, self._contradicted = [], ContradictedFaces()
            self._identifier.persons = Persons()
            self._unscanned.clear()
            return math.inf
        interval = max(interval, 1e-3)  # two frames may arrive in the wrong order
        self._clock += interval
        return interval

    def _predict(self, frame: Frame, pose: Rows | None, interval: float) -> None:
        """Drop the tracks that have timed out, and move the rest to this frame."""
        timeout = max(self.detector.settings.track_timeout, min(interval, MAX_INTERVAL) * 1.01)
        self._tracks = [
            track
            for track in self._tracks
            if self._clock - track.stamp <= timeout and (track.confirmed or not track.is_lost)
        ]
        if self._expiry.due(self._clock):
            memory = max(self.detector.settings.person_timeout, timeout)
            self._identifier.persons.forget(self._clock - memory)
        self._contradicted.forget(self._clock - timeout)
        for track in [*self._tracks, *self._contradicted.tracks]:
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

    def _associate(
        self, frame: Frame, faces: list[Face], followed: dict[Face, TrackedFace], pose: Rows | None
    ) -> list[TrackedFace]:
        """Return the tracks that these faces continue or begin. Some were `followed` already."""
        tracks = {face: followed.get(face) for face in faces}
        looks: dict[Face, Floats] = {}
        if unknown := [face for face in faces if face not in followed]:
            done = set(followed.values())
            free = [track for track in self._tracks if track not in done]
            owners, looks = match(frame, unknown, free, self._appearance, self._clock)
            tracks.update(zip(unknown, owners, strict=True))
        if frame.room:
            self._drop_pictures(frame, tracks)
        seen = []
        for face, track in tracks.items():
            if track:
                track.correct(face, pose, self._clock)
                if face in looks:
                    track.describe(looks[face], self._clock)
                seen.append(track)
            elif not face.unexpected or face.score >= self.detector.settings.min_unexpected_score:
                seen.append(TrackedFace(face, pose, self._clock, looks[face]))
                self._tracks.append(seen[-1])
        return seen

    def _drop_pictures(self, frame: Frame, tracks: dict[Face, TrackedFace | None]) -> None:
        """Take out the faces that the room map shows to be posters, and end their tracks."""
        new, space = [track is None for track in tracks.values()], self.detector.search_space(frame)
        for face in self._pictures.among([*tracks], new, space, self._clock):
            self.rejected.append(face)
            if track := tracks.pop(face):
                self._tracks.remove(track)
