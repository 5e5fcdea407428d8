"""Whether a laser scan shows the floor that a motion sweeps to be free."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Doubles, Mask
from face_detection_situated.geometry.poses import Pose, from_angles, inverse
from face_detection_situated.motion.scan import Beams, Scanner, read_beams
from face_detection_situated.ros.messages.headers import Message

BODY_MARGIN = 0.1  # metres of `clearance` that are taken to lie outside the body
MAX_HIDDEN_WIDTH = 0.1  # metres across a drive's path that one hidden sector may cover
MAX_TILT = math.radians(15)
ARC_POINTS, SIDE_POINTS = 1440, 200  # samples of the swept area's outline
PLAIN_SCANNER = Scanner()


class Hazard(Enum):
    """Why an area is not known to be free."""

    OBSTACLE = auto()
    UNSEEN = auto()


@dataclass(frozen=True)
class Obstruction:
    """A hazard, and a sentence about it for the user."""

    hazard: Hazard
    reason: str


@dataclass(frozen=True)
class _Sweep:
    """The floor within `radius` of the x axis from 0 to `length`. A turn has no length."""

    name: str
    length: float
    radius: float

    def distances(self, points: Doubles) -> Doubles:
        """Return how far each column of x and y is from the path of the base's centre."""
        x, y = points
        return np.asarray(np.hypot(x - np.clip(x, 0, self.length), y))

    def outline(self) -> Doubles:
        """Return the edge of the floor that the base moves onto, in order, as columns."""
        half_arc = math.pi / 2 if self.length else math.pi
        angles = np.linspace(-half_arc, half_arc, ARC_POINTS)
        arc = np.array([self.length + self.radius * np.cos(angles), self.radius * np.sin(angles)])
        if not self.length:
            return arc
        along, beside = np.linspace(0, self.length, SIDE_POINTS), np.full(SIDE_POINTS, self.radius)
        return np.hstack([np.array([along, -beside]), arc, np.array([along[::-1], beside])])


def obstruction(
    scan: Message,
    pose: Pose,
    heading: float,
    distance: float,
    clearance: float,
    scanner: Scanner = PLAIN_SCANNER,
) -> Obstruction | None:
    """Return why the base may not drive `distance` (backwards if negative) along `heading`.

    A distance of 0 is a turn on the spot. The scanner's `pose` and `heading` are in the base's
    frame. An obstacle is reported even if part of the area is also unseen.
    """
    if distance < 0:
        heading, name = heading + math.pi, "the path behind"
    else:
        name = "the path ahead" if distance else "the space to turn in"
    sweep = _Sweep(name, abs(distance), clearance)
    pose = inverse(from_angles((0, 0, 0), yaw=heading)) @ pose
    offset = math.hypot(*pose[:2, 3])

    # Drivers also give 0, NaN or an excess for an object under range_min. Such a value can mean
    # free space only if the body leaves no room for an object that near.
    body_fills_blind_zone = offset + scan.range_min <= clearance - BODY_MARGIN
    beams = read_beams(scan, scanner.no_return if body_fills_blind_zone else "inf")
    rays = np.array([np.cos(beams.angles), np.sin(beams.angles)])
    ends = pose[:2, :2] @ (rays * beams.lengths) + pose[:2, 3:]
    distances = sweep.distances(ends)
    hidden = scanner.hides(beams.angles)
    own_body = hidden & (np.hypot(*ends) < clearance)
    # In a hidden sector only a return proves that the beam got past the body.
    passing = (beams.returned | (beams.empty & ~hidden)) & (distances >= clearance)

    inside = beams.returned & ~own_body & (distances < clearance)
    if inside.any():
        return _blocked(sweep, f"{distances[inside].min():.2f} m from the base's centre or path")
    near = beams.too_near | (beams.under_min & beams.in_gap(passing, beams.angles))
    if (near & ~own_body).any():
        return _blocked(sweep, "nearer to the scanner than its range_min")
    if not offset < clearance:
        return _unseen(sweep, "the scanner is outside clearance, which must cover the whole robot")
    if not abs(pose[2, 2]) > math.cos(MAX_TILT):
        return _unseen(sweep, "the scanner is not level")
    return _unseen_part(sweep, pose, beams, passing, scanner)


def _unseen_part(
    sweep: _Sweep, pose: Pose, beams: Beams, passing: Mask, scanner: Scanner
) -> Obstruction | None:
    """Look for a stretch of the outline that none of the `passing` beams crosses."""
    outline = sweep.outline()
    x, y = pose[:2, :2].T @ (outline - pose[:2, 3:])
    angles = np.arctan2(y, x)
    missing = beams.in_gap(passing, angles)
    declared = scanner.hides(angles, beams.tolerated_gap)
    if stretches := _stretches(missing & ~declared, closed=not sweep.length):
        first, last = angles[max(stretches, key=len)[[0, -1]]]
        start, end = (first, last) if pose[2, 2] > 0 else (last, first)
        return _unseen(sweep, f"it has no readings from {start:.2f} to {end:.2f} rad")
    if sweep.length:
        for stretch in _stretches(missing, closed=False):
            if (width := np.ptp(outline[1, stretch])) > MAX_HIDDEN_WIDTH:
                return _unseen(sweep, f"hidden_sectors cover {width:.2f} m of its width")
    return None


def _stretches(mask: Mask, *, closed: bool) -> list[NDArray[np.intp]]:
    """Return the indices of each run in a mask. If it is `closed`, a run may pass its end."""
    indices = np.flatnonzero(mask)
    if not len(indices):
        return []
    runs = np.split(indices, np.flatnonzero(np.diff(indices) > 1) + 1)
    if closed and len(runs) > 1 and mask[0] and mask[-1]:
        return [np.concatenate([runs[-1], runs[0]]), *runs[1:-1]]
    return runs


def _blocked(sweep: _Sweep, where: str) -> Obstruction:
    return Obstruction(Hazard.OBSTACLE, f"{sweep.name} is blocked: something is {where}")


def _unseen(sweep: _Sweep, why: str) -> Obstruction:
    return Obstruction(Hazard.UNSEEN, f"the scan does not show {sweep.name}: {why}")
