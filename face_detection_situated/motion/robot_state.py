"""The newest of what the robot reports, and whether it is fresh."""

import math
from typing import NamedTuple

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import Pose, from_quaternion
from face_detection_situated.motion.clearance import Hazard, Obstruction, obstruction
from face_detection_situated.motion.errors import MotionError
from face_detection_situated.motion.head import Head, find_head
from face_detection_situated.motion.settings import CaptureSettings
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.stream.transforms import TransformBuffer

MAX_JOINTS = 1000
QUATERNION_TOLERANCE = 0.1
# Odometry has restarted if its time runs back, or it jumps by more than the base could have moved.
# Jumps are in metres or radians, whichever is more.
REWIND = 1.0  # seconds
MAX_JUMP, MAX_JUMP_RATE = 0.2, 3.0  # in one message, and more for each second between two
OUTAGE, MAX_OUTAGE_JUMP = 2.0, 0.05  # seconds without a message, and the jump allowed after them


class Clocks(NamedTuple):
    """ROS time, in which the robot moves, and steady time, which runs even if that stops."""

    ros: float
    steady: float


class Base(NamedTuple):
    """The base by odometry."""

    x: float
    y: float
    yaw: float
    speed: float
    turn_speed: float


class RobotState:
    """Odometry, joints, the scan and the arrival of images.

    Attributes:
        base: The last odometry, from `odometry_frame` to `base_frame`.
        joints: The last position of each.
        description: The robot's URDF, if it is known.
    """

    def __init__(self, settings: CaptureSettings, transforms: TransformBuffer) -> None:
        self.settings, self._transforms = settings, transforms
        self.base = Base(0, 0, 0, 0, 0)
        self.joints: dict[str, float] = {}
        self.odometry_frame = self.base_frame = self.description = self._camera_frame = ""
        self._scan: Message = None
        self._heard: dict[str, Clocks] = {}

    def _hear(self, name: str, message: Message, now: Clocks) -> None:
        # A driver that hangs may repeat its last message.
        if name not in self._heard or self._heard[name].ros != seconds(message):
            self._heard[name] = Clocks(seconds(message), now.steady)

    def add_odometry(self, message: Message, now: Clocks) -> bool:
        """Take a `nav_msgs/Odometry`. Return whether it has started anew from another origin."""
        p, q, twist = message.pose.pose.position, message.pose.pose.orientation, message.twist.twist
        if not abs(math.hypot(q.x, q.y, q.z, q.w) - 1) < QUATERNION_TOLERANCE:
            raise InputError("its orientation is not a unit quaternion")
        pose = from_quaternion((p.x, p.y, p.z), (q.x, q.y, q.z, q.w))
        speed = math.hypot(twist.linear.x, twist.linear.y)
        base = Base(p.x, p.y, math.atan2(pose[1, 0], pose[0, 0]), speed, twist.angular.z)
        if not math.isfinite(sum(base)):
            raise InputError("it holds a value that is not finite")
        last, self.base = self.base, base
        gap = seconds(message) - self._heard["odometry"].ros if "odometry" in self._heard else None
        self.odometry_frame, self.base_frame = frame_of(message), message.child_frame_id.lstrip("/")
        self._hear("odometry", message, now)
        if gap is None:
            return False
        jump = max(
            math.dist(base[:2], last[:2]), abs(math.remainder(base.yaw - last.yaw, math.tau))
        )
        allowed = MAX_OUTAGE_JUMP if gap > OUTAGE else MAX_JUMP + MAX_JUMP_RATE * abs(gap)
        return gap < -REWIND or jump > allowed

    def add_joints(self, message: Message, now: Clocks) -> None:
        """Take a `sensor_msgs/JointState`, which may hold only some joints."""
        for name, position in zip(message.name, message.position, strict=False):
            if math.isfinite(position) and (name in self.joints or len(self.joints) < MAX_JOINTS):
                self.joints[name] = position
                self._hear(f"joint {name}", message, now)

    def add_scan(self, message: Message, now: Clocks) -> None:
        """Take a `sensor_msgs/LaserScan`."""
        self._scan = message
        self._hear("scan", message, now)

    def add_image(self, message: Message, now: Clocks) -> None:
        """Note that an image has come."""
        self._camera_frame = frame_of(message)
        self._hear("image", message, now)

    def _staleness(self, name: str, now: Clocks) -> str | None:
        if (heard := self._heard.get(name)) is None:
            return f"no {name} has arrived"
        age = max(now.steady - heard.steady, abs(now.ros - heard.ros))
        return None if age <= self.settings.input_timeout else f"the {name} is stale by {age:.1f} s"

    def demand_fresh(self, now: Clocks) -> None:
        """Name the first input that every motion needs and that is missing or stale."""
        for name in ("odometry", "image", *(f"joint {name}" for name in self.settings.joints)):
            if problem := self._staleness(name, now):
                raise MotionError(problem)

    def _place(self, frame: str, now: Clocks) -> Pose:
        return self._transforms.lookup(self.base_frame, frame, now.ros, self.settings.input_timeout)

    def head(self, now: Clocks) -> Head:
        """Return the head as it stands."""
        camera, pan = self._place(self._camera_frame, now), self.joints.get(self.settings.pan, 0)
        return find_head(
            self.settings, self.description, camera, pan, lambda f: self._place(f, now)
        )

    def head_positions(self) -> list[float]:
        """Return the last measured position of each of the head's joints."""
        return [self.joints[name] for name in self.settings.joints]

    def demand_clear(self, heading: float, distance: float, now: Clocks) -> None:
        """Raise an error unless the base may drive so far along a heading in its own frame.

        A distance of 0 is a turn on the spot. `allow_blind` excuses only what is unseen.
        """
        found = self._obstruction(heading, distance, now)
        if found and not (found.hazard is Hazard.UNSEEN and self.settings.allow_blind):
            raise MotionError(found.reason)

    def _obstruction(self, heading: float, distance: float, now: Clocks) -> Obstruction | None:
        if problem := self._staleness("scan", now):
            return Obstruction(Hazard.UNSEEN, problem)
        pose, settings = self._place(frame_of(self._scan), now), self.settings
        return obstruction(
            self._scan, pose, heading, distance, settings.clearance, settings.scanner
        )
