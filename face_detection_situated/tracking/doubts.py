"""Noticing that an input is wrong, so that it hides nobody."""

import math
from collections.abc import Callable
from dataclasses import replace

from face_detection_situated.face import Face
from face_detection_situated.frame import Frame
from face_detection_situated.geometry.cross_checks import DepthSample, floor_problem
from face_detection_situated.geometry.fit_ground import fit_ground
from face_detection_situated.search.upright import quarter_turns

CHECK_PERIOD = 0.5  # seconds between looks at the depth
FIT_PERIOD = 4.0  # and between fits of the floor, which cost several frames' time
MEMORY = 5.0
SURE, WITNESSES = 0.9, 3  # so many frames with so sure a face count against the floor

_ADVICE = {
    "depth": "depth is suspended: {}; check depth_unit",
    "floor": "the floor is suspended: {}; check the camera's height and tilt, and its focal length",
    "roll": "the floor is suspended: {}; check the camera's roll, and optical_frame",
}


class Doubts:
    """The inputs that are under suspicion. Each doubt lapses unless it is renewed."""

    def __init__(self) -> None:
        self._doubts: dict[str, tuple[str, float]] = {}
        self._last: dict[str, float] = {}
        self._now = 0.0
        self._witnesses = 0

    @property
    def current(self) -> dict[str, str]:
        """What is wrong and what to check, by "depth", "floor" or "roll"."""
        return {name: text for name, (text, until) in self._doubts.items() if self._now < until}

    def _raise(self, name: str, evidence: str | None, seconds: float = MEMORY) -> None:
        if evidence:
            self._doubts[name] = _ADVICE[name].format(evidence), self._now + seconds

    def _due(self, job: str, period: float) -> bool:
        due = self._now - self._last.get(job, -math.inf) >= period
        if due:
            self._last[job] = self._now
        return due

    def screen(self, frame: Frame, now: float) -> Frame:
        """Return the frame with a suspect roll left out, and suspect depth ruling nothing out."""
        self._now, depth, camera, ground = now, frame.depth_image, frame.camera, frame.ground
        if depth and camera and self._due("depth", CHECK_PERIOD):
            sample = DepthSample(depth, camera)
            self._doubts.pop("depth", None)
            self._raise("depth", sample.unit_problem(ground))
            unconfirmed = ground and "depth" not in self._doubts and not sample.shows(ground)
            if ground and unconfirmed and self._due("fit", FIT_PERIOD):
                fitted = fit_ground(depth, camera)
                self._raise("floor", floor_problem(ground, fitted) if fitted else None)
        current = self.current
        if "roll" in current:
            frame = frame.without("ground", "up")
        if depth and "depth" in current:
            frame = frame.without("depth")
            frame.depth_image = replace(depth, stale=True)
        return frame

    def weigh(self, frame: Frame, faces: list[Face], detect: Callable[[Frame], list[Face]]) -> None:
        """Take the faces that were found in a screened frame as evidence."""
        odd = [face for face in faces if face.unexpected and face.score >= SURE]
        heights = [
            float(frame.ground.height_of(face.position))
            for face in odd
            if frame.ground and face.position is not None and not frame.room
        ]
        self._witnesses = self._witnesses + 1 if heights else 0
        if self._witnesses >= WITNESSES:
            self._raise("floor", f"a face is {heights[0]:.1f} m over it")
        if faces and "roll" in self.current:
            self._doubts["roll"] = self._doubts["roll"][0], self._now + MEMORY
        elif not faces and quarter_turns(frame) and self._due("roll", 2 * CHECK_PERIOD):
            unturned = detect(frame.without("ground", "up"))
            if any(face.score >= SURE for face in unturned):
                self._raise("roll", "faces are upright in an image that should be turned")
