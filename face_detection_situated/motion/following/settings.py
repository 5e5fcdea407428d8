"""The head that `face_follower` turns, whom it looks at, and where it searches."""

from dataclasses import dataclass

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import option
from face_detection_situated.motion.joints import Joint, find_joint
from face_detection_situated.motion.settings import HeadSettings
from face_detection_situated.parts.recognizers import GallerySettings
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.search.settings import Settings


@dataclass(frozen=True, kw_only=True)
class FollowerSettings(HeadSettings):
    """Lengths are in metres."""

    max_turn_speed: float = option(1.0, "The fastest that a joint is turned.", (0.05, 5))
    stall_timeout: float = option(1.0, "How far the head may fall behind its commands.", (0.2, 10))
    max_turn_acceleration: float = option(4.0, "A joint's acceleration.", (0.1, 30))
    tilt_joint: str = option("", "Which joint tilts, or none. By default the other one of two.")
    tilt_frame: str = option("", "As pan_frame.")
    min_tilt: float = option(0.0, "As min_pan.", (-7, 7))
    max_tilt: float = option(0.0, "As max_pan.", (-7, 7))

    autostart: str = option(
        "none",
        "A mode to enter, without a call, once the inputs are there.",
        choices=("none", "follow", "search", "survey"),
    )
    resume_after: float = option(
        0.0, "Seconds after which a mode resumes once a fault has gone. 0 is never.", (0, 3600)
    )

    person: str = option("", "The id or the name of whom to follow. Empty is the attended person.")
    gallery: str = option(GallerySettings().gallery, "As for face_publisher: the names there are.")
    dead_band: float = option(0.035, "How far off centre a still head leaves a face.", (0, 0.5))
    lost_timeout: float = option(1.5, "How long it looks where a lost face should be.", (0, 30))

    dwell: float = option(0.3, "How long a search stays at each view.", (0.05, 10))
    min_face_height: float = option(Settings.min_face_height, "The lowest face.", (0, 10))
    max_face_height: float = option(Settings.max_face_height, "The highest face.", (0, 10))
    max_range: float = option(Settings.max_range, "The farthest face.", (1, 100))
    fixed_frame: str = option(StreamSettings.fixed_frame, "As for face_publisher.")
    floor_frame: str = option(StreamSettings.floor_frame, "As for face_detector.")
    optical_frame: bool = option(StreamSettings.optical_frame, "As for face_detector.")
    map_file: str = option("", "As for face_detector.")
    place_file: str = option("", "As for face_detector, but only read.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tilt and (self.tilt not in self.joints or self.tilt == self.pan):
            raise InputError(f"tilt_joint {self.tilt!r} is not another one of head_joints")
        if len(self.joints) > 2 and not self.tilt_joint:
            raise InputError("with more than two head_joints, set tilt_joint")
        if self.min_tilt > self.max_tilt:
            raise InputError("min_tilt may not exceed max_tilt")
        if not self.fixed_frame:
            raise InputError("fixed_frame must name a frame")
        # The detector's settings check what the two have in common.
        Settings(min_face_height=self.min_face_height, max_face_height=self.max_face_height)
        StreamSettings(fixed_frame=self.fixed_frame, place_file=self.place_file)

    @property
    def tilt(self) -> str:
        """The tilt joint's name, if the head tilts."""
        if self.tilt_joint == "none" or not self.joints:
            return ""
        return self.tilt_joint or next((name for name in self.joints if name != self.pan), "")

    def find_joints(self, description: str) -> list[Joint]:
        """Return the pan joint, and then the tilt joint if there is one."""
        tilt = Joint(self.tilt, self.tilt_frame, low=self.min_tilt, high=self.max_tilt)
        pan = self.find_pan(description)
        return [pan, find_joint(description, "tilt", tilt)] if self.tilt else [pan]
