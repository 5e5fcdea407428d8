"""Leading the head after a moving goal within its limits, and noticing if it does not follow."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from face_detection_situated.motion.errors import HeadLostError, MotionError
from face_detection_situated.motion.joints import LIMIT_MARGIN, Joint

STRAY = 0.06  # radians by which a joint may be outside all that it was lately told
MAX_LEAD = 0.5  # seconds at full speed by which commands may run ahead of a slow or stuck joint
MOVED = 0.01  # radians that neither noise nor play explain
MIN_TELLING_SPEED = 0.05  # radians a second; slower motion says nothing of the lag
LAG_MEMORY, GUESS_WEIGHT = 0.98, 0.3  # kept at each step; and as a sum of squared speeds
CLOSE = 1e-4  # radians from its goal at which a joint's command stops changing


class StallError(MotionError):
    """A joint does not get to where it is told, and may be pushing against something."""


class Goal(NamedTuple):
    """Where a joint should be, and how fast that place moves."""

    position: float
    speed: float = 0.0


class Limits(NamedTuple):
    """The bounds on every joint's motion, and the seconds by which it may fall behind."""

    speed: float
    acceleration: float
    timeout: float


@dataclass
class _Profile:
    """One joint's commanded position and speed."""

    low: float
    high: float
    max_speed: float
    acceleration: float
    position: float
    speed: float = 0.0

    def _braking_speed(self, distance: float, step: float) -> float:
        """Return the speed from which one step and then braking cover a distance."""
        change = self.acceleration * step
        return math.sqrt(change**2 + 2 * self.acceleration * max(distance, 0)) - change

    def advance(self, goal: Goal | None, measured: float, elapsed: float, period: float) -> None:
        """Take one step towards a goal, or with none towards rest."""
        step, wanted = max(elapsed, period), 0.0
        if goal is not None:
            reach = self.max_speed * (MAX_LEAD + self.max_speed / (2 * self.acceleration))
            place = _clip(goal.position, measured - reach, measured + reach)
            place = _clip(place, self.low, self.high)
            wanted = goal.speed if place == goal.position else 0.0
            if abs(error := place - self.position - wanted * elapsed) > CLOSE:
                wanted += math.copysign(self._braking_speed(abs(error), step), error)
        lowest = -min(self._braking_speed(self.position - self.low, step), self.max_speed)
        highest = min(self._braking_speed(self.high - self.position, step), self.max_speed)
        change = self.acceleration * elapsed
        self.speed = _clip(_clip(wanted, lowest, highest), self.speed - change, self.speed + change)
        self.position = _clip(self.position + self.speed * elapsed, self.low, self.high)


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


class Lag:
    """The seconds by which the head trails its commands, fitted while it moves.

    Controllers differ by tenths of a second in this, which is degrees for a turning base.
    """

    def __init__(self, guess: float) -> None:
        self.seconds, self._weight = guess, GUESS_WEIGHT

    def learn(self, speed: float, behind: float) -> None:
        """Take a joint's commanded speed, and the radians by which it is behind its command."""
        if abs(speed) > MIN_TELLING_SPEED:
            self._weight = LAG_MEMORY * self._weight + speed**2
            change = speed * (behind - speed * self.seconds) / self._weight
            self.seconds = _clip(self.seconds + change, 0, MAX_LEAD)


class _Record(NamedTuple):
    time: float
    commanded: list[float]
    measured: Sequence[float]


class Servo:
    """Makes a path of small steps, one about every `period` seconds, from a head at rest."""

    def __init__(
        self,
        joints: Sequence[Joint],
        measured: Sequence[float],
        limits: Limits,
        period: float,
        now: float,
    ) -> None:
        self._joints, self._limits, self._period, self._time = joints, limits, period, now
        self._profiles = []
        for joint, position in zip(joints, measured, strict=True):
            start = _clip(position, joint.low, joint.high)
            low, high = min(joint.low + LIMIT_MARGIN, start), max(joint.high - LIMIT_MARGIN, start)
            speed = min(limits.speed, joint.max_speed)
            self._profiles.append(_Profile(low, high, speed, limits.acceleration, start))
        self._records = deque([_Record(now, self.positions, measured)])

    @property
    def positions(self) -> list[float]:
        """The newest step."""
        return [profile.position for profile in self._profiles]

    @property
    def moving(self) -> bool:
        """Whether that step went anywhere."""
        return any(profile.speed for profile in self._profiles)

    def due(self, now: float, slack: float) -> bool:
        """Return whether it is time for a step, or will be within `slack` seconds."""
        return now - self._time >= self._period - slack

    def step(self, goals: Sequence[Goal] | None, measured: Sequence[float], now: float) -> None:
        """Move towards the goals, or with none brake."""
        # A late step does not make up for all of the lost time, which would be a jump.
        elapsed, self._time = _clip(now - self._time, 0, 2 * self._period), now
        for index, profile in enumerate(self._profiles):
            profile.advance(goals[index] if goals else None, measured[index], elapsed, self._period)
        self._records.append(_Record(now, self.positions, measured))

    def teach(self, lag: Lag, measured: Sequence[float], stamp: float) -> None:
        """Have `lag` learn from where the joints were at `stamp`."""
        for profile, position in zip(self._profiles, measured, strict=True):
            commanded = profile.position + profile.speed * (stamp - self._time)
            lag.learn(profile.speed, commanded - position)

    def demand_obeyed(self, measured: Sequence[float], stamp: float) -> None:
        """Raise an error if a joint was, at `stamp`, somewhere that no recent command explains."""
        while len(self._records) > 1 and stamp - self._records[1].time > self._limits.timeout:
            self._records.popleft()
        newest = self._records[-1]
        for index, (joint, position) in enumerate(zip(self._joints, measured, strict=True)):
            off = abs(position - newest.commanded[index])
            if off <= STRAY:
                continue
            told = [record.commanded[index] for record in self._records]
            if min(told) - STRAY <= position <= max(told) + STRAY:
                continue
            # A joint that is held back never gets farther from a command than it already was.
            target = newest.commanded[index]
            least = min((r.measured[index] - target) / (position - target) for r in self._records)
            if (1 - least) * off > MOVED:
                raise HeadLostError(f"something else is moving {joint.name}")
            raise StallError(f"{joint.name} has stalled")
