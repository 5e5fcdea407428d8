"""How well the modelled robot keeps somebody in the middle of its image."""

import math
from typing import NamedTuple

import numpy as np

from benchmarks.following.model import ModelRobot, Path
from face_detection_situated.motion.following.follower import TICK, Mode
from face_detection_situated.simulation.gazebo.scene import STRIDE, STRIDE_PERIOD

CENTRED = 5.0  # degrees
SETTLING, DURATION = 3.0, 60.0  # seconds


def pacing(distance: float, stride: float, top_speed: float) -> Path:
    """Return the path of somebody who walks to and fro across the view."""
    return lambda time: (distance, stride * math.sin(top_speed / stride * max(time, 0)), 1.6)


def weaving(turn_speed: float) -> Path:
    """Return the path of a base that drives to and fro at up to 0.3 m/s while it turns."""

    def path(time: float) -> tuple[float, float, float]:
        time = max(time, 0)
        return 0.5 * math.sin(0.6 * time), 0, turn_speed / 0.8 * math.sin(0.8 * time)

    return path


def parked(_: float) -> tuple[float, float, float]:
    """Return the place of a base that stands still."""
    return 0, 0, 0


_WALKER = pacing(3.3, STRIDE, math.tau * STRIDE / STRIDE_PERIOD)
CASES = {
    "standing at 2 m": (lambda _: (2, 0.3, 1.6), parked),
    "the scenario's walker": (_WALKER, parked),
    "the same, the base weaving at 0.5 rad/s": (_WALKER, weaving(0.5)),
    "1.2 m/s at 3 m": (pacing(3, 1.5, 1.2), parked),
    "the same, the base weaving at 0.3 rad/s": (pacing(3, 1.5, 1.2), weaving(0.3)),
    "1.2 m/s at 1.5 m": (pacing(1.5, 1.5, 1.2), parked),
    "1.2 m/s at 1 m": (pacing(1, 1.5, 1.2), parked),
}


class Tracked(NamedTuple):
    """Percent of the time within `CENTRED`; the worst error and the head's range, in degrees."""

    centred: float
    worst: float
    moved: float


def follow(person: Path, base: Path, seconds: float = DURATION) -> Tracked:
    """Follow one person."""
    robot = ModelRobot({"someone": person}, base, angles=(0, -0.1))
    follower, errors, angles = robot.follower(Mode.FOLLOW), [], []
    robot.run(follower, SETTLING)
    while robot.time < SETTLING + seconds:
        robot.run(follower, TICK)
        errors.append(robot.off_centre(person(robot.time)))
        angles.append(robot.joints)
    moved = math.degrees(math.hypot(*np.ptp(angles, axis=0)))
    return Tracked(100 * float(np.mean(np.less(errors, CENTRED))), max(errors), moved)
