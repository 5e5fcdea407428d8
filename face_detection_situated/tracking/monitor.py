"""Noticing that an input is wrong, so that it hides nobody."""

from collections.abc import Sequence
from dataclasses import replace

from face_detection_situated.base.periodic import Periodic
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.face import SURE, Face
from face_detection_situated.detection.upright import quarter_turns, roll_of
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.search.frame import Frame
from face_detection_situated.tracking.cross_checks import (
    DepthSample,
    floor_in_any_unit,
    floor_problem,
    is_above,
    is_parallel,
)
from face_detection_situated.tracking.depth_unit import DepthUnitCheck

# In seconds.
DEPTH_PERIOD = 0.5  # between looks at the depth
FIT_PERIOD = 1.4  # between fits of the floor, which cost several frames' time
ROLL_PERIOD = 1.0  # between searches of the unturned image
MEMORY = 5.0  # for which a warning outlasts its evidence

ODD_FRAMES = 3  # so many in a row with a sure face at an unlikely height count against the floor

_WARNINGS = {
    "depth": "depth is suspended: {}; check depth_unit",
    "floor": "the floor is suspended: {}; check the camera's height and tilt, and its focal length",
    "roll": "the floor is suspended: {}; check the camera's roll, and optical_frame",
}


class InputMonitor:
    """Checks the depth, the floor and the roll against each other and against the faces found."""

    def __init__(self) -> None:
        self._evidence: dict[str, tuple[str, float]] = {}  # by input, with the time it lapses
        self._unit = DepthUnitCheck()
        self._depth_check, self._floor_fit = Periodic(DEPTH_PERIOD), Periodic(FIT_PERIOD)
        self._roll_check = Periodic(ROLL_PERIOD)
        self._now, self._odd_frames = 0.0, 0
        self._floor_was_seen = False  # in the depth, where it is said to be

    @property
    def warnings(self) -> dict[str, str]:
        """What is suspended, why, and what to check, by "depth", "floor" or "roll"."""
        if not self._evidence and self._unit.factor is None:
            return {}
        evidence = {name: text for name, (text, end) in self._evidence.items() if self._now < end}
        if problem := self._unit.problem:
            evidence["depth"] = problem
        return {name: _WARNINGS[name].format(text) for name, text in evidence.items()}

    def _suspect(self, name: str, evidence: str | None, seconds: float = MEMORY) -> None:
        if evidence:
            self._evidence[name] = evidence, self._now + seconds

    def screen(self, frame: Frame, now: float) -> Frame:
        """Return the frame without the inputs that are suspended."""
        self._now, depth = now, frame.depth_image
        if depth and frame.camera and self._depth_check.due(now):
            self._check_depth(depth, frame.camera, frame.ground)
        warnings = self.warnings
        if "roll" in warnings:
            frame = replace(frame, ground=None, up=None)
        if self._unit.factor:
            ground = None if frame.ground and frame.ground.fitted else frame.ground
            return replace(frame, depth=None, ground=ground)
        if depth and "depth" in warnings:  # only implausible, so still good where it fits a face
            return replace(frame, depth=replace(depth, stale=True))
        return frame

    def _check_depth(self, depth: DepthImage, camera: Camera, ground: Ground | None) -> None:
        sample = DepthSample(depth, camera)
        self._evidence.pop("depth", None)
        self._suspect("depth", sample.unit_problem(ground))
        if ground is None:
            self._unit.add_floor(None)
        elif sample.shows(ground):
            self._unit.add_floor(None if ground.fitted else 1)
            self._floor_was_seen |= not ground.fitted
        elif self._floor_fit.due(self._now):
            seen = floor_in_any_unit(depth, camera, ground, sample)
            problem, factor = floor_problem(ground, seen) if seen else None, None
            if seen and ground.height and not ground.fitted and is_parallel(ground, seen):
                factor = seen.height / ground.height if problem else 1
            self._unit.add_floor(factor)
            is_furniture = seen and self._floor_was_seen and is_above(ground, seen)
            if "depth" not in self.warnings and not is_furniture:
                self._suspect("floor", problem)

    def weigh_depth(
        self, frame: Frame, faces: Sequence[Face], moving: Sequence[Face], detector: Detector
    ) -> None:
        """Hold the faces against the depth of the frame as it came, before it was screened."""
        if frame.camera and frame.depth_image and not frame.depth_image.stale:
            before = self._unit.factor
            self._unit.add_faces(frame, faces, moving, detector.typical_size, self._now)
            if self._unit.factor and not before:
                self._odd_frames = 0
                self._evidence.pop("floor", None)  # it was blamed for the depth's fault

    def weigh_floor(self, frame: Frame, faces: Sequence[Face], detector: Detector) -> None:
        """Hold the faces that were found in a screened frame against its floor and its roll."""
        if frame.up is None and not self._evidence:
            return
        turns = quarter_turns(frame)
        faces = [f for f in faces if round(roll_of(f) + turns) % 4 == 0]  # not those who lie down
        sure = [f for f in faces if not f.contradicted and f.score >= SURE]
        odd = [f for f in sure if f.unexpected]
        if 2 * len(odd) < len(sure):  # a wrong floor moves everybody, so these are pictures
            odd = []
        heights = [
            float(frame.ground.height_of(face.position))
            for face in odd
            if frame.ground and face.position is not None and not frame.room
        ]
        self._odd_frames = self._odd_frames + 1 if heights else 0
        if self._odd_frames >= ODD_FRAMES:
            self._suspect("floor", f"a face is {heights[0]:.1f} m over it")
        if faces and "roll" in self.warnings:
            self._suspect("roll", self._evidence["roll"][0])
        elif not faces and turns and self._roll_check.due(self._now):
            unturned = detector.detect(replace(frame, ground=None, up=None))
            if any(face.score >= SURE for face in unturned):
                self._suspect("roll", "faces are upright in an image that should be turned")
