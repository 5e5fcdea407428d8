"""Choosing the places at which a capture stops. The camera looks the same way at all of them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.motion.head import Head
from face_detection_situated.motion.settings import CaptureSettings

MAX_ROTATION = 0.7  # radians either way; beyond it the camera mostly moves along its view
MIN_ROTATION = 0.02
ROTATIONS_TRIED, HEADINGS_TRIED = 69, 181  # steps of 0.01 rad, and of at most a degree
TURN_COST = 0.01  # baseline given up, as a share of the drive, to turn one radian less
GOOD_ENOUGH = 0.7  # of the wanted baseline
EPSILON = 1e-6


class Stop(NamedTuple):
    """The base's turn from its start, how far it has then driven, and whether to take a view."""

    turn: float = 0.0
    drive: float = 0.0
    view: bool = False


@dataclass(frozen=True)
class Plan:
    """A motion. Each stop differs from the last in turn or in drive, and the last is the start."""

    motion: str
    baseline: float
    stops: list[Stop]


def _turns(head: Head, bound: float) -> tuple[float, float]:
    """Return the least and the greatest turn of the base that the head can undo."""
    low, high = sorted(-head.sense * change for change in head.reach)
    return max(low, -bound), min(high, bound)


def _rotation(head: Head, settings: CaptureSettings) -> Plan:
    """Turn the base on the spot, so that the head's offset carries the camera sideways."""
    angle = math.atan2(head.pivot[1], head.pivot[0]) - head.bearing
    for bound in np.linspace(MIN_ROTATION, MAX_ROTATION, ROTATIONS_TRIED).tolist():
        turns = np.linspace(*_turns(head, bound), settings.views)
        baseline = float(np.ptp(np.sin(angle + turns))) * math.hypot(*head.pivot)
        if baseline >= settings.baseline:
            break
    return Plan("rotate", baseline, [*(Stop(turn, 0, True) for turn in turns.tolist()), Stop()])


def _translation(head: Head, settings: CaptureSettings) -> Plan:
    """Turn the base as nearly across the view as the head allows, and drive along that line."""
    turns = [0.0, *np.linspace(*_turns(head, math.pi / 2), HEADINGS_TRIED).tolist()]
    turn = max(turns, key=lambda turn: abs(math.sin(turn - head.bearing)) - TURN_COST * abs(turn))
    across = abs(math.sin(turn - head.bearing))
    length = min(settings.baseline / max(across, EPSILON), settings.max_travel)
    drives = np.linspace(-length / 2, length / 2, settings.views).tolist()
    stops = [Stop(turn), *(Stop(turn, drive, True) for drive in drives), Stop(turn), Stop()]
    return Plan("translate", length * across, stops)


def plans(head: Head, settings: CaptureSettings) -> list[Plan]:
    """Return the useful motions, the better first. Rotating needs less floor, and wins ties."""
    both = _rotation(head, settings), _translation(head, settings)
    allowed = [plan for plan in both if settings.motion in {"auto", plan.motion}]
    useful = [plan for plan in allowed if plan.baseline >= settings.min_baseline - EPSILON]
    if not useful:
        gains = " and ".join(f"{100 * plan.baseline:.1f} cm to {plan.motion}" for plan in allowed)
        raise InputError(
            f"the baseline is too short: the head's limits and the camera's offset allow {gains}, "
            f"and min_baseline is {100 * settings.min_baseline:.1f} cm"
        )
    return sorted(useful, key=lambda plan: -min(plan.baseline, GOOD_ENOUGH * settings.baseline))
