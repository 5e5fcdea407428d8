"""One capture from start to end: go to each stop, wait until the image is still, take a view."""

from dataclasses import dataclass
from typing import NamedTuple

from face_detection_situated.mapping.stereo.noise import measure_noise
from face_detection_situated.motion.controller import Controller, Velocity
from face_detection_situated.motion.errors import MotionError
from face_detection_situated.motion.head import Head
from face_detection_situated.motion.head_adapter import HeadAdapter
from face_detection_situated.motion.head_state import Clocks
from face_detection_situated.motion.plans import Plan, Stop, plans
from face_detection_situated.motion.robot_state import RobotState
from face_detection_situated.motion.stillness import Stillness
from face_detection_situated.search.frame import Frame

RESTING_TURN_SPEED, RESTING_SPEED = 0.03, 0.01  # radians and metres a second
HEAD_ANSWER_TIMEOUT = 1.0  # seconds for which the base waits to hear that the head obeys
HEAD_RAMP = 0.2  # seconds added to a move of the head, for speeding up and slowing down
SETTLE_TIMEOUT = 6.0
STILLS, STILLS_FOR_NOISE = 2, 6  # frames; the first view also measures the camera's noise


@dataclass(frozen=True)
class Views:
    """The frames so far, each with its camera and its pose by odometry, and their noise."""

    frames: tuple[Frame, ...] = ()
    noise: float | None = None


class _Settling(NamedTuple):
    stillness: Stillness
    since: float


def _first_clear(robot: RobotState, head: Head, now: Clocks) -> Plan:
    """Return the best plan whose every turn and drive is clear."""
    problems = []
    for plan in plans(head, robot.settings):
        try:
            for stop in plan.stops:
                if stop.turn or stop.drive:
                    robot.demand_clear(stop.turn, stop.drive, now)
        except MotionError as error:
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
        if abs(robot.base.turn_speed) > RESTING_TURN_SPEED or robot.base.speed > RESTING_SPEED:
            raise MotionError("the base is moving")
        geometry = robot.head(now)
        self.plan = _first_clear(robot, geometry, now)
        self.views, self.finished = Views(), False
        self._robot, self._head, self._started = robot, head, now
        self._controller = Controller(robot, geometry, now)
        self._stop, self._stops_begun = Stop(), 0
        self._stepped: Clocks | None = None
        self._head_moving = False
        self._settling: _Settling | None = None

    @property
    def progress(self) -> float:
        """The share of the stops that have been reached."""
        return max(self._stops_begun - 1, 0) / len(self.plan.stops)

    @property
    def settling(self) -> bool:
        """Whether frames are wanted."""
        return self._settling is not None

    def step(self, now: Clocks) -> Velocity:
        """Return the base's command. Any error means that the robot must stop."""
        self._robot.demand_fresh(now)
        self._demand_on_time(now)
        if self._head:
            if self._stepped is None:
                self._head.begin(self._robot.head_positions(), self._robot.settings)
            self._head.tick(now.ros)
        self._stepped = now
        velocity, arrived = self._controller.step(now)
        if self._settling:
            if now.ros - self._settling.since > SETTLE_TIMEOUT:
                raise MotionError("no still image with a pose came")
        elif arrived and not self._awaits_head(now):
            self._head_moving = False
            if self._stop.view:
                self._settling = _Settling(Stillness(), now.ros)
            else:
                self._advance(now)
        return velocity

    def see(self, frame: Frame, now: Clocks) -> bool:
        """Take a frame with a camera and a pose. Return whether it became a view."""
        if self._settling is None or (frame.stamp or 0) <= self._settling.since:
            return False
        stillness, noise = self._settling.stillness, self.views.noise
        if not stillness.add(frame, STILLS_FOR_NOISE if noise is None else STILLS):
            return False
        if noise is None:
            noise = measure_noise([still.image for still in stillness.stills])
        self.views, self._settling = Views((*self.views.frames, frame), noise), None
        self._advance(now)
        return True

    def hold_head(self) -> bool:
        """Hold the head where it is, if this capture has it moving. Return whether that is done."""
        if self._head and self._head_moving:
            return self._head.hold(self._robot.head_positions())
        return True

    def _demand_on_time(self, now: Clocks) -> None:
        settings = self._robot.settings
        if now.ros - self._started.ros > settings.capture_timeout:
            raise MotionError("the capture took longer than capture_timeout")
        self._robot.demand_awake(self._stepped or self._started, now)

    def _awaits_head(self, now: Clocks) -> bool:
        """Return whether the first motion must wait to hear that the head's controller obeys."""
        if self._stops_begun or self._head is None:
            return False
        return self._head.busy and now.ros - self._started.ros < HEAD_ANSWER_TIMEOUT

    def _advance(self, now: Clocks) -> None:
        self._stops_begun += 1
        self.finished = self._stops_begun > len(self.plan.stops)
        if self.finished:
            return
        last, self._stop = self._stop, self.plan.stops[self._stops_begun - 1]
        self._controller.aim(self._stop, now)
        if self._head and (turn := abs(self._stop.turn - last.turn)):
            seconds = HEAD_RAMP + turn / self._robot.settings.max_turn_speed
            start, end = self._controller.head_at(last), self._controller.head_at(self._stop)
            self._head_moving = True
            self._head.move(start, end, seconds, now.ros)
