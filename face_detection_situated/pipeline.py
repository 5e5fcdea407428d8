"""Frames in; faces and warnings out. All that a camera remembers between frames is here."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from face_detection_situated.base.errors import InputError
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.poses import Pose
from face_detection_situated.mapping.map_file import is_odometry
from face_detection_situated.mapping.room_map import RoomMap
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.place_prior import PlacePrior
from face_detection_situated.tracking.attention import Attention
from face_detection_situated.tracking.tracker import Tracker

if TYPE_CHECKING:
    from face_detection_situated.parts.naming import Namer

# Takes a frame's name and a stamp, and returns the pose in that frame of the poses' fixed frame.
Localiser = Callable[[str, float], Pose]


@dataclass(frozen=True)
class FrameResult:
    """What one frame gave.

    Attributes:
        frame: The frame, with the room map that was used.
        faces: Each with its id and its person.
        rejected: Sure faces that live depth contradicts, and that do not move by themselves.
        warnings: By "depth", "floor", "roll" or "room": why that input is not being used.
        cpu_seconds: What the frame cost.
        attended: The face of the one person to attend to: near, and looking. For a moment after
            it is lost, this is the last one seen.
    """

    frame: Frame
    faces: list[Face]
    rejected: list[Face]
    warnings: dict[str, str]
    cpu_seconds: float
    attended: Face | None = None


class FacePipeline:
    """Finds, follows and names the faces of one camera.

    Args:
        detector: By default the built-in model with default settings. Its `prior`, if it has one,
            learns from every frame.
        name: The camera's name, which makes the ids repeatable.
        room: A room map, for frames that bring none.
        namer: Gives each face a name from a gallery.

    Attributes:
        tracker: It holds the detector, the tracks and the input monitor.
    """

    def __init__(
        self,
        detector: Detector | None = None,
        *,
        name: str | None = None,
        room: RoomMap | None = None,
        namer: "Namer | None" = None,
    ) -> None:
        self.tracker = Tracker(detector or Detector(), name=name)
        self.room, self.namer = room, namer
        self._attention = Attention()

    @property
    def detector(self) -> Detector:
        """The tracker's detector."""
        return self.tracker.detector

    def process(self, frame: Frame, localiser: Localiser | None = None) -> FrameResult:
        """Return a frame's faces. `localiser` is needed if the map is not in the pose's frame."""
        start = time.thread_time()
        frame, warnings = self._with_room(frame, localiser)
        faces = self.tracker.update(frame)
        if self.detector.prior:
            self.detector.prior.learn(frame, faces)
        if self.namer:
            self.namer.memory = self.detector.settings.person_timeout
            self.namer.name(frame.image, faces, self.tracker.clock)
        attended = self._attention.choose(faces, self.tracker.clock)
        warnings |= self.tracker.doubts
        seconds = time.thread_time() - start
        return FrameResult(frame, faces, self.tracker.rejected, warnings, seconds, attended)

    def save_places(self, path: str | os.PathLike[str]) -> None:
        """Add what has been learnt of where faces appear to a file, if there is a prior."""
        if self.detector.prior:
            self.detector.prior.merge_into(Path(path).expanduser())

    def _with_room(self, frame: Frame, localiser: Localiser | None) -> tuple[Frame, dict[str, str]]:
        if not self.room or frame.room is not None or frame.pose is None:
            return frame, {}
        try:
            if localiser:
                self.room.anchor = localiser(self.room.frame, frame.stamp or 0.0)
        except InputError as error:
            return frame, {"room": str(error)}
        return replace(frame, room=self.room), {}


def read_room(map_file: str, fixed_frame: str) -> RoomMap | None:
    """Return the map that the setting `map_file` names, if any."""
    if not map_file:
        return None
    room = RoomMap.load(Path(map_file).expanduser())
    room.frame = room.frame or fixed_frame
    if is_odometry(room.frame):
        raise InputError(
            f"the room map {map_file} is in {room.frame!r}, which starts anew with the "
            "robot; capture it in a lasting frame, such as map"
        )
    return room


def read_places(place_file: str, fixed_frame: str) -> PlacePrior | None:
    """Return the prior that the setting `place_file` names, if any. A new file starts empty."""
    if not place_file:
        return None
    path = Path(place_file).expanduser()
    if not path.parent.is_dir():
        raise InputError(f"the folder of place_file, {path.parent}, does not exist")
    prior = PlacePrior.load(path) if path.exists() else PlacePrior(fixed_frame)
    if prior.frame not in {"", fixed_frame}:
        raise InputError(f"{path} is in {prior.frame!r}, not in fixed_frame")
    return prior
