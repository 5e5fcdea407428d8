"""How to read a camera's topics, live or recorded."""

import math
from dataclasses import dataclass
from functools import cached_property

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options, option
from face_detection_situated.detection.face import Face
from face_detection_situated.geometry.camera import MAX_FOV, check_fov
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Pose, camera_pose
from face_detection_situated.mapping.map_file import is_odometry

FLOOR = "floor"  # the frame that `camera_height` gives


def floor_under(camera_frame: str) -> str:
    """Return that frame's name in TF, where each camera needs its own."""
    return f"{camera_frame}_{FLOOR}"


@dataclass(frozen=True, kw_only=True)
class StreamSettings(Options):
    """Frames, units and timing."""

    fixed_frame: str = option("odom", "The frame in which the camera's own motion is followed.")
    floor_frame: str = option("base_footprint", "A frame whose plane z = 0 is the floor.")
    camera_file: str = option("", "A calibration file, used in place of the CameraInfo.")
    fov: float = option(
        0.0,
        "Degrees across the image, for a camera with no calibration. 0 is unknown.",
        (0, MAX_FOV),
    )
    camera_height: float = option(
        0.0, "Metres over the floor, for a camera that TF does not place. 0 is unknown.", (0, 50)
    )
    camera_tilt: float = option(0.0, "Degrees below level, with camera_height.", (-90, 90))
    camera_roll: float = option(0.0, "Degrees clockwise, with camera_height.", (-180, 180))
    optical_frame: bool = option(
        True, "Whether the image's frame has z forward. If not, it has x forward and z up."
    )
    depth_unit: float = option(0.0, "Metres a depth unit. 0 takes it from the encoding.", (0, 10))
    depth_registered: bool = option(
        False, "Take depth as aligned with the image, whatever its frame and CameraInfo say."
    )
    max_depth_skew: float = option(0.2, "Seconds by which depth may differ from its image.", (0, 5))
    map_file: str = option("", "A saved room map, used until one arrives on room_map.")
    place_file: str = option("", "Where faces have appeared: read, learnt from and saved.")
    max_wait: float = option(0.2, "Seconds for which a live image waits for depth and TF.", (0, 2))
    max_rate: float = option(
        0.0, "Images a second that are searched, at most. 0 is all.", (0, 1000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fov:
            check_fov(self.fov)
        if (self.camera_tilt or self.camera_roll) and not self.camera_height:
            raise InputError("camera_tilt and camera_roll need camera_height")
        if self.place_file and (is_odometry(self.fixed_frame) or not self.fixed_frame):
            raise InputError("place_file needs a fixed_frame that outlasts a restart, such as map")

    @cached_property
    def floor_pose(self) -> Pose:
        """The optical frame's pose over the floor: above the origin, and looking along x."""
        tilt, roll = math.radians(self.camera_tilt), math.radians(self.camera_roll)
        return camera_pose((0, 0, self.camera_height), 0, tilt, roll)

    @cached_property
    def ground(self) -> Ground | None:
        """The floor, if the camera's height is stated."""
        return Ground.from_pose(self.floor_pose) if self.camera_height else None

    def in_image_frame(self, faces: list[Face]) -> list[Face]:
        """Return faces with their positions in the frame that the image's header names."""
        return faces if self.optical_frame else [face.moved(OPTICAL_TO_BODY) for face in faces]
