"""The head, the robot that `depth_capture` drives, and the bounds on what they may do."""

from dataclasses import dataclass
from functools import cached_property

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options, option
from face_detection_situated.mapping.map_file import is_odometry
from face_detection_situated.motion.joints import Joint, find_joint
from face_detection_situated.motion.scan import Scanner, parse_sectors
from face_detection_situated.ros.stream.settings import StreamSettings

STRETCH_ACTION = "stretch_controller/follow_joint_trajectory"  # fixed in Stretch's driver


@dataclass(frozen=True, kw_only=True)
class HeadSettings(Options):
    """What every node that commands the head needs. Angles are in radians, times in seconds."""

    head_interface: str = option(
        "none",
        "How the head is commanded: JointTrajectory, FollowJointTrajectory or Float64MultiArray.",
        choices=("none", "trajectory", "action", "positions"),
    )
    head_topic: str = option("", "The head's command topic, or its action.")
    head_joints: str = option("", "Every joint of the head's controller, in order, with commas.")
    head_velocities: str = option(
        "auto",
        "What a trajectory's velocities hold. auto is speed_limit for Stretch's action only.",
        choices=("auto", "none", "speed_limit"),
    )
    pan_joint: str = option("", "Which of them pans. By default the first.")
    pan_frame: str = option(
        "",
        "Without robot_description: a frame on the pan axis, turning about its z with the joint.",
    )
    min_pan: float = option(0.0, "The pan joint's lower limit, with max_pan.", (-7, 7))
    max_pan: float = option(
        0.0, "Its upper limit. Both 0 leave them to robot_description.", (-7, 7)
    )
    max_turn_speed: float = option(0.4, "The fastest that anything is turned.", (0.05, 1.5))
    input_timeout: float = option(0.5, "The age at which an input is stale.", (0.05, 5))
    stall_timeout: float = option(
        2.0, "How long a part of the robot may make no progress.", (0.2, 10)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.head_interface != "none" and not (self.head_topic and self.joints):
            raise InputError(
                f"head_interface {self.head_interface} needs head_topic and head_joints"
            )
        if self.joints and self.pan not in self.joints:
            raise InputError(f"pan_joint {self.pan!r} is not one of head_joints")
        if len(set(self.joints)) < len(self.joints):
            raise InputError("head_joints names a joint twice")
        if self.min_pan > self.max_pan:
            raise InputError("min_pan may not exceed max_pan")

    @cached_property
    def joints(self) -> list[str]:
        """The head's joints; none if it is not commanded."""
        return [] if self.head_interface == "none" else self.head_joints.replace(",", " ").split()

    @property
    def head_takes_speed_limit(self) -> bool:
        """Whether the head's controller reads a point's velocities as the speeds to move at.

        Stretch's driver does, and ignores the point's time. `joint_trajectory_controller` reads
        them as the speeds on arrival, and refuses a last point at which they are not zero.
        """
        if self.head_velocities == "auto":
            return self.head_topic.lstrip("/") == STRETCH_ACTION
        return self.head_velocities == "speed_limit"

    @property
    def pan(self) -> str:
        """The pan joint's name."""
        return self.pan_joint or next(iter(self.joints), "")

    def find_pan(self, description: str) -> Joint:
        """Return the pan joint of the robot with this URDF, which may be empty."""
        stated = Joint(self.pan, self.pan_frame, low=self.min_pan, high=self.max_pan)
        return find_joint(description, "pan", stated)


@dataclass(frozen=True, kw_only=True)
class CaptureSettings(HeadSettings):
    """Lengths are in metres."""

    velocity_topic: str = option("", "Where base commands go. Nothing moves until it is named.")
    velocity_type: str = option(
        "auto",
        "Their type. auto is what the topic's subscriber takes.",
        choices=("auto", "twist", "twist_stamped"),
    )

    motion: str = option(
        "auto", "How the camera is moved.", choices=("auto", "rotate", "translate")
    )
    views: int = option(7, "How many frames a capture takes.", (2, 15))
    baseline: float = option(0.15, "How far the camera should move across its view.", (0.02, 0.5))
    min_baseline: float = option(0.06, "A capture with less is refused.", (0.01, 0.5))
    near: float = option(0.5, "The nearest depth searched.", (0.1, 10))

    max_travel: float = option(0.3, "The longest path that the base drives.", (0.02, 1))
    max_speed: float = option(0.05, "The base's speed.", (0.01, 0.3))
    max_acceleration: float = option(0.2, "Its acceleration.", (0.02, 1))
    max_turn_acceleration: float = option(1.0, "The base's turning acceleration.", (0.1, 4))
    clearance: float = option(
        0.4, "The robot's radius with a margin, kept free whenever it moves.", (0.05, 2)
    )
    hidden_sectors: str = option(
        "", "The scan's angles that the robot's body hides, as in 2.3 to -2.3, 0.5 to 0.7."
    )
    no_return: str = option(
        "inf",
        "What the scanner's driver reports for a beam that meets nothing.",
        choices=("inf", "zero", "nan", "over_max"),
    )
    allow_blind: bool = option(
        False, "Move even where no scan shows the floor. An obstacle that is seen still stops it."
    )
    capture_timeout: float = option(90.0, "How long a whole capture may take.", (1, 600))

    fixed_frame: str = option(StreamSettings.fixed_frame, "The room map's frame.")
    map_file: str = option(
        "", "Where the map is kept between runs. It needs a lasting fixed_frame."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_baseline > self.baseline:
            raise InputError("min_baseline may not exceed baseline")
        parse_sectors(self.hidden_sectors)
        if self.map_file and is_odometry(self.fixed_frame):
            raise InputError(
                f"map_file needs a fixed_frame that outlasts a restart, such as map, "
                f"not {self.fixed_frame!r}"
            )

    @property
    def scanner(self) -> Scanner:
        """What has been declared about the laser scanner."""
        return Scanner(parse_sectors(self.hidden_sectors), self.no_return)
