"""The newest of what the robot reports, and whether it is fresh."""

import math
from typing import NamedTuple

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import Pose, from_quaternion
from face_detection_situated.motion.clearance import Hazard, Obstruction, obstruction
from face_detection_situated.motion.errors import MotionError
from face_detection_situated.motion.head import Head, find_head
from face_detection_situated.motion.head_state import Clocks, HeadState
from face_detection_situated.motion.settings import CaptureSettings
from face_detection_situated.ros.messages.headers import Message, frame_of, seconds
from face_detection_situated.ros.stream.transforms import TransformBuffer

QUATERNION_TOLERANCE = 0.1
# Odometry has restarted if its time runs back, or it jumps by more than the base could have moved.
# Jumps are in metres or radians, whichever is more.
REWIND = 1.0  # seconds
MAX_JUMP, MAX_JUMP_RATE = 0.2, 3.0  # in one message, and more for each second between two
OUTAGE, MAX_OUTAGE_JUMP = 2.0, 0.05  # seconds without a message, and the jump allowed after them


class Base(NamedTuple):
    """The base by odometry."""

    x: float
    y: float
    yaw: float
    speed: float
    turn_speed: float


class RobotState(HeadState[CaptureSettings]):
    """Odometry, joints, the scan and the arrival of images.

    Attributes:
        base: The last odometry, from `odometry_frame` to `base_frame`.
    """

    def __init__(self, settings: CaptureSettings, transforms: TransformBuffer) -> None:
        super().__init__(settings, transforms)
        self.base = Base(0, 0, 0, 0, 0)
        self.odometry_frame = self.base_frame = self._camera_frame = ""
        self._scan: Message = None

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
        self._hear("odometry", seconds(message), now)
        if gap is None:
            return False
        jump = max(
            math.dist(base[:2], last[:2]), abs(math.remainder(base.yaw - last.yaw, math.tau))
        )
        allowed = MAX_OUTAGE_JUMP if gap > OUTAGE else MAX_JUMP + MAX_JUMP_RATE * abs(gap)
        return gap < -REWIND or jump > allowed

    def add_scan(self, message: Message, now: Clocks) -> None:
        """Take a `sensor_msgs/LaserScan`."""
        self._scan = message
        self._hear("scan", seconds(message), now)

    def add_image(self, message: Message, now: Clocks) -> None:
        """Note that an image has come."""
        self._camera_frame = frame_of(message)
        self._hear("image", seconds(message), now)

    def demand_fresh(self, now: Clocks) -> None:
        """Name the first input that every motion needs and that is missing or stale."""
        self.demand_heard(("odometry", "image"), now)

    def _place(self, frame: str, now: Clocks) -> Pose:
        return self.transforms.lookup(self.base_frame, frame, now.ros, self.settings.input_timeout)

    def head(self, now: Clocks) -> Head:
        """Return the head as it stands."""
        camera, pan = self._place(self._camera_frame, now), self.joints.get(self.settings.pan, 0)
        return find_head(
            self.settings, self.description, camera, pan, lambda f: self._place(f, now)
        )

    def demand_clear(self, heading: float, distance: float, now: Clocks) -> None:
        """Raise an error unless the base may drive so far along a heading in its own frame.

        A distance of 0 is a turn on the spot. `allow_blind` excuses only what is unseen.
        """
        found = self._obstruction(heading, distance, now)
        if found and not (found.hazard is Hazard.UNSEEN and self.settings.allow_blind):
            raise MotionError(found.reason)

    def _obstruction(self, heading: float, distance: float, now: Clocks) -> Obstruction | None:
        if problem := self.staleness("scan", now):
            return Obstruction(Hazard.UNSEEN, problem)
        pose, settings = self._place(frame_of(self._scan), now), self.settings
        return obstruction(
            self._scan, pose, heading, distance, settings.clearance, settings.scanner
        )
