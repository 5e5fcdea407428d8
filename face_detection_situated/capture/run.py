"""One capture from start to end: go to each stop, wait until the image is still, take a view."""

from dataclasses import dataclass
from typing import Protocol

from face_detection_situated.capture.controller import Controller, Velocity
from face_detection_situated.capture.head import Head
from face_detection_situated.capture.plans import Plan, Stop, plans
from face_detection_situated.capture.robot_state import Clocks, RobotState
from face_detection_situated.capture.stillness import Stillness
from face_detection_situated.depth.noise import measure_noise
from face_detection_situated.errors import InputError
from face_detection_situated.frame import Frame

AT_REST = (0.03, 0.01)  # radians and metres a second
SETTLE_TIMEOUT = 6.0
STILLS, STILLS_FOR_NOISE = 2, 6


class HeadAdapter(Protocol):
    """One way of commanding a head."""

    def move(self, start: list[float], end: list[float], seconds: float, now: float) -> None:
        """Begin a move of every joint."""

    def tick(self, now: float) -> None:
        """Keep it going, or raise an `InputError` if it has failed."""

    def stop(self, positions: list[float]) -> None:
        """End it at the measured positions."""


@dataclass(frozen=True)
class Views:
    """The frames so far, each with its camera and its pose by odometry, and their noise."""

    frames: tuple[Frame, ...] = ()
    noise: float | None = None


def _first_clear(robot: RobotState, head: Head, now: Clocks) -> Plan:
    problems = []
    for plan in plans(head, robot.settings):
        try:
            for stop in plan.stops:
                if stop.drive:
                    robot.demand_clear(stop.turn, stop.drive, now)
        except InputError as error:
            problems.append(error)
        else:
            return plan
    raise problems[0]


class Capture:
    """Making one checks everything that can be checked at rest, and moves nothing.

    Attributes:
        plan: What it will do.
        views: What it has taken.
        finished: Whether it has them all and is back at the start.
    """

    def __init__(self, robot: RobotState, head: HeadAdapter | None, now: Clocks) -> None:
        robot.demand_fresh(now)
        if abs(robot.base.turn_speed) > AT_REST[0] or robot.base.speed > AT_REST[1]:
            raise InputError("the base is moving")
        geometry = robot.head(now)
        self.plan = _first_clear(robot, geometry, now)
        self.views, self.finished = Views(), False
        self._robot, self._head, self._started = robot, head, now
        self._controller, self._index = Controller(robot, geometry, now), -1
        self._head_moving = False
        self._settling: tuple[Stillness, float] | None = None

    @property
    def progress(self) -> float:
        """The share of the stops that have been reached."""
        return max(self._index, 0) / len(self.plan.stops)

    @property
    def settling(self) -> bool:
        """Whether frames are wanted."""
        return self._settling is not None

    def step(self, now: Clocks) -> Velocity:
        """Return the base's command. Any `InputError` means that the robot must stop."""
        robot = self._robot
        robot.demand_fresh(now)
        if now.ros - self._started.ros > robot.settings.capture_timeout:
            raise InputError("the capture took longer than capture_timeout")
        if self._head:
            self._head.tick(now.ros)
        velocity, arrived = self._controller.step(now)
        if self._settling:
            if now.ros - self._settling[1] > SETTLE_TIMEOUT:
                raise InputError("no still image with a pose came")
        elif arrived:
            self._head_moving = False
            if self._index >= 0 and self.plan.stops[self._index].view:
                self._settling = Stillness(), now.ros
            else:
                self._advance(now)
        return velocity

    def see(self, frame: Frame, now: Clocks) -> bool:
        """Take a frame with a camera and a pose. Return whether it became a view."""
        if self._settling is None or (frame.stamp or 0) <= self._settling[1]:
            return False
        stillness, noise = self._settling[0], self.views.noise
        if not stillness.add(frame, STILLS_FOR_NOISE if noise is None else STILLS):
            return False
        if noise is None:
            noise = measure_noise([still.image for still in stillness.stills])
        self.views, self._settling = Views((*self.views.frames, frame), noise), None
        self._advance(now)
        return True

    def _advance(self, now: Clocks) -> None:
        last = self.plan.stops[self._index] if self._index >= 0 else Stop()
        self._index += 1
        self.finished = self._index == len(self.plan.stops)
        if self.finished:
            return
        stop = self.plan.stops[self._index]
        self._controller.aim(stop, now)
        if self._head and stop.turn != last.turn:
            seconds = 0.2 + abs(stop.turn - last.turn) / self._robot.settings.max_turn_speed
            self._head_moving = True
            self._head.move(
                self._controller.head_at(last), self._controller.head_at(stop), seconds, now.ros
            )

    def stop_head(self) -> None:
        """Hold the head where it is, if this capture has it moving."""
        if self._head and self._head_moving:
            self._head.stop([self._robot.joints[name] for name in self._robot.settings.joints])
