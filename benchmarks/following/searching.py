"""The time to find one person: the follower's search against raster scans of the same head."""

import itertools
import math
import statistics
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from benchmarks.following.model import SETTINGS, ModelRobot
from benchmarks.following.placements import PAN_LIMIT, Placement, placement
from face_detection_situated.motion.following.follower import TICK, Mode
from face_detection_situated.motion.following.search import ARRIVED
from face_detection_situated.motion.following.surroundings import Target
from face_detection_situated.motion.servo import Goal, Limits, Servo

GIVE_UP = 30.0  # seconds, which a failure counts as
TUNING, TRIALS = range(1000, 1100), range(5000, 5300)  # seeds

Stepper = Callable[[], None]


class Raster(NamedTuple):
    """Rows of stops, to and fro.

    Attributes:
        tilts: Of the rows, in turn.
        stops: In a row. With two, it is one sweep from end to end.
        dwell: Seconds at each.
        speed: In radians a second.
        inset: Radians between each of the pan's limits and the last stop.
        joins: Whether it joins the first row where the head is, and takes the longer way first.
            Otherwise it begins at that row's nearer end.
    """

    tilts: tuple[float, ...]
    stops: int
    dwell: float
    speed: float = SETTINGS.max_turn_speed
    inset: float = 0.0
    joins: bool = True

    def views(self, pan: float) -> Iterator[tuple[float, float]]:
        """Yield each pan and tilt."""
        end = math.copysign(PAN_LIMIT - self.inset, -pan)
        row = [end * (2 * stop / (self.stops - 1) - 1) for stop in range(self.stops)]
        tilts = self.tilts
        if self.joins:
            least = abs(row[1] - row[0]) / 3 if self.dwell else 0
            ahead = [p for p in row if (p - pan) * math.copysign(1, end) > least]
            behind = [p for p in row if (pan - p) * math.copysign(1, end) > least]
            here = [pan] if self.dwell else []
            yield from ((p, tilts[0]) for p in (*here, *ahead, *behind[::-1]))
            tilts = (*tilts[1:], tilts[0])
        for tilt in itertools.cycle(tilts):
            yield from ((p, tilt) for p in row)
            row.reverse()

    def start(self, robot: ModelRobot, _: Placement) -> Stepper:
        """Return what to call in each tick."""
        limits = Limits(self.speed, SETTINGS.max_turn_acceleration, math.inf)
        joints = SETTINGS.find_joints(robot.world.description)
        servo, views = Servo(joints, robot.joints, limits, TICK, 0), self.views(robot.joints[0])
        view, arrived = next(views), math.inf

        def step() -> None:
            nonlocal view, arrived
            place = robot.joints if self.dwell else servo.positions
            if max(abs(place[0] - view[0]), abs(place[1] - view[1])) < ARRIVED:
                arrived = min(arrived, robot.time)
            if robot.time >= arrived + self.dwell - 1e-6:
                view, arrived = next(views), math.inf
            servo.step([Goal(angle) for angle in view], robot.joints.tolist(), robot.time)
            robot.stream(servo.positions)

        return step


class Situated(NamedTuple):
    """The follower's search, with or without each kind of knowledge."""

    room: bool = True
    prior: bool = True

    def start(self, robot: ModelRobot, case: Placement) -> Stepper:
        """Return what to call in each tick."""
        robot.world.room = case.room if self.room else None
        if self.prior:
            robot.world.prior = case.prior()
        follower = robot.follower(Mode.SEARCH)
        return lambda: follower.step(robot.now)


class Oracle(NamedTuple):
    """Told where the person is, it turns straight there. No search can be faster."""

    def start(self, robot: ModelRobot, case: Placement) -> Stepper:
        """Return what to call in each tick."""
        robot.world.point = Target(tuple(case.person))
        follower = robot.follower(Mode.LOOK)
        return lambda: follower.step(robot.now)


Method = Raster | Situated | Oracle


def time_to_find(method: Method, seed: int, exposure: float) -> float:
    """Return the seconds from the request to the first report. The person comes at the request."""
    case = placement(seed)
    robot = ModelRobot(angles=(case.pan, 0), exposure=exposure)
    robot.people = {"someone": lambda _: case.person}
    step = method.start(robot, case)
    while not robot.found and robot.time < GIVE_UP:
        step()
        robot.advance()
    return robot.time


def times(method: Method, seeds: Iterable[int], exposure: float) -> list[float]:
    """Return the time for each placement."""
    return [time_to_find(method, seed, exposure) for seed in seeds]


def tuned(start: Raster, choices: dict[str, tuple], exposure: float) -> Raster:
    """Return the best raster, trying each setting in turn until none improves it."""
    means: dict[Raster, float] = {}
    best, last = start, None
    while best != last:
        last = best
        for name, values in choices.items():
            for each in (best._replace(**{name: value}) for value in values):
                means[each] = means.get(each) or statistics.mean(times(each, TUNING, exposure))
            best = min(means, key=means.__getitem__)
    return best


_ROWS = ((-0.05,), (-0.15,), (-0.05, -0.45), (-0.15, 0.25, -0.5), (-0.1, -0.5, 0.3))
_ANY = {"tilts": _ROWS, "inset": (0.0, 0.1, 0.2)}
_STOPPING = _ANY | {"stops": (5, 6, 7), "dwell": (0.05, 0.1, 0.2, 0.3)}
_SWEEPING = _ANY | {"speed": (0.4, 0.5, 0.65, 0.8, 0.9, 1.0)}
# The textbook scan: every row from the top down, with the follower's own dwell.
PLAIN = Raster((-0.5, -0.1, 0.3), 6, SETTINGS.dwell, joins=False)
# Where the tuning of each starts, and what it may choose.
RASTERS = {
    "raster from the nearer end": (Raster(_ROWS[2], 6, 0.1, joins=False), _STOPPING),
    "raster from where the head is": (Raster(_ROWS[2], 6, 0.1), _STOPPING),
    "the same without stops": (Raster(_ROWS[2], 2, 0.0), _SWEEPING),
}
