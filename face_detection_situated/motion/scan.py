"""What each beam of a laser scan shows, given what the user has declared about the scanner."""

import math
from dataclasses import dataclass

import numpy as np

from face_detection_situated.base.arrays import Doubles, Mask
from face_detection_situated.base.errors import InputError
from face_detection_situated.ros.messages.headers import Message

HOUSING_RADIUS = 0.02  # metres; a shorter range lies inside any scanner, so it is an error code
FAR = 100.0  # metres; stands in for a range_max that is infinite
MAX_HIDDEN = math.radians(270)  # all the hidden sectors together
MIN_RETURNS = 0.1  # the share of beams with a range that shows the scanner to be working
STRAY_WIDTH = math.radians(2)  # bad beams side by side that are tolerated; one beam always is
MAX_GAP = math.radians(10)  # between good beams, however coarse the scan
ROUNDING = 1e-4  # radians; a scan's angles are single-precision


@dataclass(frozen=True)
class Sector:
    """The scan's angles from `start` anticlockwise to `end`, in radians."""

    start: float
    end: float

    @property
    def width(self) -> float:
        """The angle that it spans."""
        return (self.end - self.start) % math.tau

    def contains(self, angles: Doubles, margin: float) -> Mask:
        """Return which angles lie in it, or within `margin` of it."""
        return (angles - self.start + margin) % math.tau <= self.width + 2 * margin


def parse_sectors(text: str) -> tuple[Sector, ...]:
    """Read sectors such as "2.3 to -2.3, 0.5 to 0.7"."""
    sectors = []
    for part in filter(str.strip, text.split(",")):
        try:
            start, end = map(float, part.split(" to "))
        except ValueError:
            start = end = math.nan
        if not (abs(start) <= math.tau and abs(end) <= math.tau):
            raise InputError(
                f"hidden_sectors takes radians as in '2.3 to -2.3, 0.5 to 0.7', not {part!r}"
            )
        sectors.append(Sector(start, end))
    if sum(sector.width for sector in sectors) > MAX_HIDDEN:
        raise InputError(
            f"hidden_sectors may cover at most {math.degrees(MAX_HIDDEN):.0f} degrees; "
            "each runs anticlockwise"
        )
    return tuple(sectors)


@dataclass(frozen=True)
class Scanner:
    """What a scan does not say about its scanner.

    Attributes:
        hidden: The sectors in which the robot's own body blocks the view.
        no_return: What the driver reports for a beam that meets nothing: inf, zero, nan, over_max.
    """

    hidden: tuple[Sector, ...] = ()
    no_return: str = "inf"

    def hides(self, angles: Doubles, margin: float = ROUNDING) -> Mask:
        """Return which of the scan's angles lie in a hidden sector."""
        hidden = np.zeros(angles.shape, bool)
        for sector in self.hidden:
            hidden |= sector.contains(angles, margin)
        return hidden


@dataclass(frozen=True)
class Beams:
    """A scan's beams by what they show. A beam in none of the masks shows nothing.

    Attributes:
        angles: In the scanner's frame.
        lengths: To the return, or `range_max` for a beam that met nothing, and otherwise 0.
        returned: It met something within the scanner's limits.
        empty: It met nothing.
        under_min: It gave a range under `range_min`.
        too_near: It is -inf, which by REP 117 reports an object too near to measure.
        tolerated_gap: The angle between two good beams up to which nothing counts as missing.
    """

    angles: Doubles
    lengths: Doubles
    returned: Mask
    empty: Mask
    under_min: Mask
    too_near: Mask
    tolerated_gap: float

    def in_gap(self, good: Mask, angles: Doubles) -> Mask:
        """Return which angles lie between `good` beams that are too far apart."""
        edges = np.sort(self.angles[good] % math.tau)
        if not len(edges):
            return np.ones(angles.shape, bool)
        gaps = np.diff(edges, prepend=edges[-1] - math.tau, append=edges[0] + math.tau)
        return np.asarray(~(gaps[np.searchsorted(edges, angles % math.tau)] <= self.tolerated_gap))


def read_beams(scan: Message, no_return: str) -> Beams:
    """Sort the beams of a `sensor_msgs/LaserScan`. By REP 117, +inf has always met nothing."""
    ranges = np.array(scan.ranges, float)
    measured = np.isfinite(ranges) & (ranges >= HOUSING_RADIUS)
    returned = measured & (ranges >= scan.range_min) & (ranges <= scan.range_max)
    empty = np.isposinf(ranges)
    if np.count_nonzero(returned) >= MIN_RETURNS * len(ranges):
        empty = (
            empty
            | {
                "inf": empty,
                "zero": ranges == 0,
                "nan": np.isnan(ranges),
                "over_max": ranges > scan.range_max,
            }[no_return]
        )
    step = abs(scan.angle_increment)
    return Beams(
        angles=scan.angle_min + scan.angle_increment * np.arange(len(ranges), dtype=float),
        lengths=np.select([returned, empty], [ranges, min(scan.range_max, FAR)], 0.0),
        returned=returned,
        empty=empty,
        under_min=measured & (ranges < scan.range_min),
        too_near=np.isneginf(ranges),
        tolerated_gap=min(step + max(step, STRAY_WIDTH), MAX_GAP) + ROUNDING,
    )
