"""Steering the base from stop to stop, and noticing when the robot does something else."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from face_detection_situated.motion.errors import MotionError
from face_detection_situated.motion.head import Head
from face_detection_situated.motion.head_state import Clocks
from face_detection_situated.motion.plans import Stop
from face_detection_situated.motion.robot_state import RobotState

GAIN = 2.2  # speed for each unit still to go; stable with a third of a second of delay
MAX_STEP = 0.1  # seconds of acceleration that one late step may make up for
OVERSPEED = 1.5  # times the speed limit, beyond which the base is not following these commands
HEAD_ARRIVED, HEAD_STRAY = 0.02, 0.06  # radians
# In multiples of the distance that counts as having arrived:
MIN_PROGRESS, MAX_RETREAT = 0.5, 10


class Velocity(NamedTuple):
    """A command to the base, in radians and metres a second."""

    turn: float = 0.0
    drive: float = 0.0


class _Place(NamedTuple):
    """The base's turn from its start, and its place along and beside the line that it may drive."""

    turn: float
    along: float
    beside: float


@dataclass(frozen=True)
class _Axis:
    """Turning, in radians, or driving, in metres.

    Attributes:
        arrived: The error that counts as having arrived.
        creep: The least speed asked for, since a real base does not move below some speed.
        stray: How far the base may leave its path.
        speed_noise: The error allowed in the odometry's speed.
    """

    max_speed: float
    max_acceleration: float
    arrived: float
    creep: float
    stray: float
    speed_noise: float

    def speed_for(self, error: float, least: float = 0.0) -> float:
        """Return the signed speed that removes an error and leaves room to brake."""
        speed = min(GAIN * abs(error), math.sqrt(self.max_acceleration * abs(error)))
        return math.copysign(_clip(speed, least, self.max_speed), error)

    def ramp(self, last: float, wanted: float, elapsed: float) -> float:
        """Return the speed nearest to `wanted` that the acceleration limit allows."""
        change = self.max_acceleration * elapsed
        return _clip(wanted, last - change, last + change)

    def too_fast(self, speed: float) -> bool:
        """Return whether a measured speed is more than any command explains."""
        return abs(speed) > OVERSPEED * self.max_speed + self.speed_noise


@dataclass
class _Progress:
    """The nearest that a part of the robot has come to its stop, and when."""

    part: str
    since: float
    closest: float = math.inf

    def watch(self, left: float, now: float, timeout: float) -> None:
        """Take what is `left`, in multiples of the distance that counts as having arrived."""
        if left > self.closest + MAX_RETREAT:
            raise MotionError(f"something else is moving the {self.part}: it goes the wrong way")
        if left < max(self.closest - MIN_PROGRESS, 1):
            self.closest, self.since = left, now
        elif now - self.since > timeout:
            raise MotionError(f"the {self.part} has stalled")


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _between(value: float, start: float, end: float, margin: float) -> bool:
    return min(start, end) - margin <= value <= max(start, end) + margin


class Controller:
    """Closes the loop on odometry and joint states, and raises a `MotionError` on any fault."""

    def __init__(self, robot: RobotState, head: Head, now: Clocks) -> None:
        self._robot, self._settings, self._sense = robot, robot.settings, head.sense
        self._turning = _Axis(
            robot.settings.max_turn_speed,
            robot.settings.max_turn_acceleration,
            arrived=0.006,
            creep=0.04,
            stray=0.12,
            speed_noise=0.1,
        )
        self._driving = _Axis(
            robot.settings.max_speed,
            robot.settings.max_acceleration,
            arrived=0.003,
            creep=0.012,
            stray=0.03,
            speed_noise=0.03,
        )
        self._start = robot.base
        self._joints = {name: robot.joints[name] for name in self._settings.joints}
        self._velocity, self._time = Velocity(), now.ros
        self._from = self._to = Stop()
        self.aim(Stop(), now)

    def aim(self, stop: Stop, now: Clocks) -> None:
        """Make `stop` the next one."""
        self._from, self._to = self._to, stop
        self._base_progress = _Progress("base", now.ros)
        self._head_progress = _Progress("head", now.ros)
        self._base_arrived = False

    def head_at(self, stop: Stop) -> list[float]:
        """Return the head's joint positions that keep the camera's heading at a stop."""
        return [
            start - self._sense * stop.turn if name == self._settings.pan else start
            for name, start in self._joints.items()
        ]

    def step(self, now: Clocks) -> tuple[Velocity, bool]:
        """Return the command, and whether base and head are at the stop."""
        place, timeout = self._place(), self._settings.stall_timeout
        self._watch_base(place)
        pan_left = self._watch_head()
        wanted = self._steer(place, now)
        self._head_progress.watch(pan_left / HEAD_ARRIVED, now.ros, timeout)

        elapsed, self._time = _clip(now.ros - self._time, 0, MAX_STEP), now.ros
        self._velocity = Velocity(
            self._turning.ramp(self._velocity.turn, wanted.turn, elapsed),
            self._driving.ramp(self._velocity.drive, wanted.drive, elapsed),
        )
        at_rest = self._base_arrived and self._velocity == Velocity()
        return self._velocity, at_rest and pan_left < HEAD_ARRIVED

    def _steer(self, place: _Place, now: Clocks) -> Velocity:
        """Return the velocity that leads to the stop, if the scan shows the way there clear."""
        turn_left, drive_left = self._to.turn - place.turn, self._to.drive - place.along
        turning, driving = self._turning, self._driving
        if self._to.drive == self._from.drive:
            left, distance = abs(turn_left) / turning.arrived, 0.0
            wanted = Velocity(turn=turning.speed_for(turn_left, turning.creep))
        else:
            # The turn is corrected too, to hold the heading.
            left, distance = abs(drive_left) / driving.arrived, drive_left
            wanted = Velocity(
                turning.speed_for(turn_left), driving.speed_for(drive_left, driving.creep)
            )
        if self._base_arrived or left < 1:
            self._base_arrived = True
            return Velocity()
        self._robot.demand_clear(0, distance, now)
        self._base_progress.watch(left, now.ros, self._settings.stall_timeout)
        return wanted

    def _place(self) -> _Place:
        base, start = self._robot.base, self._start
        line, x, y = start.yaw + self._to.turn, base.x - start.x, base.y - start.y
        return _Place(
            turn=math.remainder(base.yaw - start.yaw, math.tau),
            along=x * math.cos(line) + y * math.sin(line),
            beside=y * math.cos(line) - x * math.sin(line),
        )

    def _watch_base(self, place: _Place) -> None:
        base, turning, driving = self._robot.base, self._turning, self._driving
        if driving.too_fast(base.speed) or turning.too_fast(base.turn_speed):
            raise MotionError("something else is moving the base: it is too fast")
        if not (
            _between(place.turn, self._from.turn, self._to.turn, turning.stray)
            and _between(place.along, self._from.drive, self._to.drive, driving.stray)
            and abs(place.beside) <= driving.stray
        ):
            raise MotionError("something else is moving the base: it has left its path")

    def _watch_head(self) -> float:
        """Return how far the pan joint has still to go."""
        pan_left = 0.0
        ends = zip(self._joints, self.head_at(self._from), self.head_at(self._to), strict=True)
        for name, start, end in ends:
            position = self._robot.joints[name]
            if not _between(position, start, end, HEAD_STRAY):
                raise MotionError(f"something else is moving {name}")
            if name == self._settings.pan:
                pan_left = abs(end - position)
        return pan_left
