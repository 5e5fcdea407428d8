"""The newest of what the head reports, and whether each input is fresh."""

import math
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from face_detection_situated.motion.errors import MotionError
from face_detection_situated.motion.settings import HeadSettings
from face_detection_situated.ros.messages.headers import Message, seconds
from face_detection_situated.ros.stream.transforms import TransformBuffer

REST_ANGLE, REST_TIME = 0.01, 0.2  # a joint at rest stays within these radians for these seconds

AnySettings = TypeVar("AnySettings", bound=HeadSettings)


class Clocks(NamedTuple):
    """ROS time, in which the robot moves, and steady time, which runs even if that stops."""

    ros: float
    steady: float


class HeadState(Generic[AnySettings]):
    """Joints and TF, and when each input was last heard.

    Attributes:
        joints: The last position of each of the head's.
        description: The robot's URDF, if it is known.
    """

    def __init__(self, settings: AnySettings, transforms: TransformBuffer) -> None:
        self.settings, self.transforms = settings, transforms
        self.joints: dict[str, float] = {}
        self.description = ""
        self._heard: dict[str, Clocks] = {}
        self._resting: dict[str, tuple[float, float]] = {}  # where each joint is, and since when

    def _hear(self, name: str, stamp: float, now: Clocks) -> None:
        # A driver that hangs may repeat its last message.
        if name not in self._heard or self._heard[name].ros != stamp:
            self._heard[name] = Clocks(stamp, now.steady)

    def add_joints(self, message: Message, now: Clocks) -> None:
        """Take a `sensor_msgs/JointState`, which may hold only some joints."""
        stamp = seconds(message)
        for name, position in zip(message.name, message.position, strict=False):
            if name in self.settings.joints and math.isfinite(position):
                self.joints[name] = float(position)
                self._hear(f"joint {name}", stamp, now)
                place, since = self._resting.get(name, (math.inf, stamp))
                if abs(position - place) > REST_ANGLE or stamp < since:
                    self._resting[name] = position, stamp

    def staleness(self, name: str, now: Clocks) -> str | None:
        """Return why an input cannot be relied on, if it cannot."""
        if (heard := self._heard.get(name)) is None:
            return f"no {name} has arrived"
        age = max(now.steady - heard.steady, abs(now.ros - heard.ros))
        return None if age <= self.settings.input_timeout else f"the {name} is stale by {age:.1f} s"

    def demand_heard(self, inputs: Iterable[str], now: Clocks) -> None:
        """Name the first of these inputs, or of the head's joints, that is missing or stale."""
        for name in (*inputs, *(f"joint {name}" for name in self.settings.joints)):
            if problem := self.staleness(name, now):
                raise MotionError(problem)

    def demand_awake(self, last: Clocks, now: Clocks) -> None:
        """Raise an error if the control loop has not run since `last`, and that is too long."""
        # After SIGSTOP, which cannot be caught, fresh inputs may be read before the next step.
        if (pause := now.steady - last.steady) > self.settings.input_timeout:
            raise MotionError(f"the node did not run for {pause:.1f} s")

    def demand_head_at_rest(self) -> None:
        """Raise an error if a joint of the head, which has been heard, has just moved."""
        for name in self.settings.joints:
            if self._heard[f"joint {name}"].ros - self._resting[name][1] < REST_TIME:
                raise MotionError(f"the head is not at rest: {name} is moving")

    def head_positions(self) -> list[float]:
        """Return the last measured position of each of the head's joints."""
        return [self.joints[name] for name in self.settings.joints]

    def head_stamp(self) -> float:
        """Return the time of the oldest of those measurements."""
        return min(self._heard[f"joint {name}"].ros for name in self.settings.joints)
