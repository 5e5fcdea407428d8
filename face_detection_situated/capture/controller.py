"""Steering the base from stop to stop, and noticing when the robot does something else."""

import math
from typing import NamedTuple

from face_detection_situated.capture.head import Head
from face_detection_situated.capture.plans import Stop
from face_detection_situated.capture.robot_state import Clocks, RobotState
from face_detection_situated.errors import InputError

GAIN = 2.2  # speed for each unit still to go, which a third of a second of delay does not upset
# Each pair is for a turn in radians, then a drive in metres.
ARRIVED = (0.006, 0.003)
CREEP = (0.04, 0.012)  # a real base does not move at all below some speed
STRAY = (0.12, 0.03)
HEAD_ARRIVED, HEAD_STRAY = 0.02, 0.06


class Velocity(NamedTuple):
    """A command to the base."""

    turn: float = 0.0
    drive: float = 0.0


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


class Controller:
    """Closes the loop on odometry and joint states. Any doubt raises an `InputError`."""

    def __init__(self, robot: RobotState, head: Head, now: Clocks) -> None:
        self._robot, self._settings, self._sense = robot, robot.settings, head.sense
        self._start = robot.base
        self._joints = {name: robot.joints[name] for name in self._settings.joints}
        self._velocity, self._time = Velocity(), now.ros
        self._from = self._to = Stop()
        self.aim(Stop(), now)

    def aim(self, stop: Stop, now: Clocks) -> None:
        """Make `stop` the next one."""
        self._from, self._to = self._to, stop
        self._closest = {"base": (math.inf, now.ros), "head": (math.inf, now.ros)}
        self._arrived = False

    def head_at(self, stop: Stop) -> list[float]:
        """Return the head's joint positions that keep the camera's heading at a stop."""
        pan = self._settings.pan
        return [at - (name == pan) * self._sense * stop.turn for name, at in self._joints.items()]

    def _place(self) -> tuple[float, float, float]:
        """Return the base's turn, and its place along and beside the line that it may drive."""
        base, start = self._robot.base, self._start
        line, x, y = start.yaw + self._to.turn, base.x - start.x, base.y - start.y
        along, beside = (
            x * math.cos(line) + y * math.sin(line),
            y * math.cos(line) - x * math.sin(line),
        )
        return math.remainder(base.yaw - start.yaw, math.tau), along, beside

    def step(self, now: Clocks) -> tuple[Velocity, bool]:
        """Return the command, and whether base and head are at the stop."""
        settings, place = self._settings, self._place()
        self._watch_base(place)
        head_left = self._watch_head()
        left = self._to.turn - place[0], self._to.drive - place[1]
        driving = self._to.drive != self._from.drive
        self._arrived |= abs(left[driving]) < ARRIVED[driving]
        if driving and not self._arrived:
            self._robot.demand_clear(0, left[1], now)
        self._watch_progress(
            "base", 0 if self._arrived else abs(left[driving]) / ARRIVED[driving], now
        )
        self._watch_progress("head", head_left / HEAD_ARRIVED, now)

        speeds = settings.max_turn_speed, settings.max_speed
        accelerations = settings.max_turn_acceleration, settings.max_acceleration
        elapsed, self._time = _clip(now.ros - self._time, 0, 0.1), now.ros
        command = []
        for axis, last in enumerate(self._velocity):
            # While driving, the turn is held. While turning, nothing drives.
            speed = min(GAIN * abs(left[axis]), math.sqrt(accelerations[axis] * abs(left[axis])))
            speed = min(max(speed, CREEP[axis] * (axis == driving)), speeds[axis])
            wanted = 0 if self._arrived or axis > driving else math.copysign(speed, left[axis])
            change = accelerations[axis] * elapsed
            command.append(float(_clip(wanted, last - change, last + change)))
        self._velocity = Velocity(*command)
        return self._velocity, self._arrived and not any(command) and head_left < HEAD_ARRIVED

    def _watch_base(self, place: tuple[float, float, float]) -> None:
        base, settings = self._robot.base, self._settings
        spans = (sorted((self._from[axis], self._to[axis])) for axis in range(2))
        inside = all(
            low - stray <= at <= high + stray
            for (low, high), at, stray in zip(spans, place, STRAY, strict=False)
        )
        fast = base.speed > 1.5 * settings.max_speed + 0.03
        fast |= abs(base.turn_speed) > 1.5 * settings.max_turn_speed + 0.1
        if fast or not inside or abs(place[2]) > STRAY[1]:
            sign = "is too fast" if fast else "has left its path"
            raise InputError(f"something else is moving the base: it {sign}")

    def _watch_head(self) -> float:
        """Return how far the head has still to go."""
        farthest = 0.0
        ends = zip(self._joints, self.head_at(self._from), self.head_at(self._to), strict=True)
        for name, start, end in ends:
            at = self._robot.joints[name]
            if not min(start, end) - HEAD_STRAY <= at <= max(start, end) + HEAD_STRAY:
                raise InputError(f"something else is moving {name}")
            farthest = max(farthest, abs(end - at) * (name == self._settings.pan))
        return farthest

    def _watch_progress(self, part: str, left: float, now: Clocks) -> None:
        """`left` is in multiples of what counts as having arrived."""
        closest, since = self._closest[part]
        if left > closest + 10:
            raise InputError(f"something else is moving the {part}: it goes the wrong way")
        if left < max(closest - 0.5, 1):
            self._closest[part] = left, now.ros
        elif now.ros - since > self._settings.stall_timeout:
            raise InputError(f"the {part} has stalled")
