"""The zones around a proposed part, with their edges where the dominant direction changes.

Sizes are in the pixels of a level on which the eyes are about 12 apart. Each edge is sought within
the range that real parts of that size have, so a missed edge cannot run away.
"""

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.parts.directions import DOWN, LEFT, RIGHT, UP, Votes, Zones
from face_detection_situated.parts.locator.proposers import Points

NOSE_LENGTHS, NOSE_SIDES, LIPS = (6, 9), (3, 4), (2, 3)  # least and most
MOUTH_SPACING = 3  # between the mouths proposed along one long line
# The brow, the upper lid and the lower lid, on each side of the pupil.
EYE_ZONES = tuple(
    (left, top, right, bottom)
    for top, bottom in ((-5, -2), (-2, 1), (1, 5))
    for left, right in ((-4, 0), (1, 5))
)


@inlined
def _axes(table: Votes, left: int, top: int, right: int, bottom: int) -> int:
    """Return a zone's packed votes for the four axes."""
    height, width = table.shape[0] - 1, table.shape[1] - 1
    left, right = min(max(left, 0), width), min(max(right, 0), width)
    top, bottom = min(max(top, 0), height), min(max(bottom, 0), height)
    lower = table[bottom, right, 0] - table[bottom, left, 0]
    return int(np.int64(lower - (table[top, right, 0] - table[top, left, 0])))


@inlined
def _lead(packed: int, direction: int, rival: int) -> int:
    """Return by how many votes a direction beats another."""
    return ((packed >> (16 * direction)) & 0xFFFF) - ((packed >> (16 * rival)) & 0xFFFF)


@inlined
def _put(zone: Zones, left: int, top: int, right: int, bottom: int) -> None:
    zone[0], zone[1], zone[2], zone[3] = left, top, right, bottom


@kernel
def nose_tips(table: Votes, points: Points, starts: NDArray[np.int32]) -> Points:
    """Return each place on a line, or just past its end, where the gradient turns most upwards.

    That is the nose's underside. A line may run on over the forehead or the lip, so it can have
    several.
    """
    tips, count = np.empty((len(points) + 3 * len(starts), 2), np.int32), 0
    for chain in range(len(starts) - 1):
        first, last = starts[chain], starts[chain + 1] - 1
        before = lead = 0
        for step in range(2, last - first + 5):
            y = points[first, 1] + step
            x = points[min(first + max(step - 3, 0), last), 0]
            after = _lead(_axes(table, x - 3, y, x + 4, y + 2), UP, DOWN)
            if lead > 0 and lead >= before and lead > after and y - 1 < table.shape[0] - 1:
                tips[count, 0], tips[count, 1] = x, y - 1
                count += 1
            before, lead = lead, after
    return tips[:count]


@kernel
def nose_zones(table: Votes, tips: Points) -> Zones:
    """Return the left side, the right side, the nostrils, and the two zones over the bridge."""
    zones = np.empty((len(tips), 5, 4), np.int32)
    for index in range(len(tips)):
        x, y = tips[index, 0], tips[index, 1] - 1
        top = y - NOSE_LENGTHS[0]
        while y - top < NOSE_LENGTHS[1]:  # up to the brow, where upwards beats inwards
            inwards = _lead(_axes(table, x - 4, top - 1, x, top), RIGHT, UP)
            if inwards + _lead(_axes(table, x + 1, top - 1, x + 5, top), LEFT, UP) <= 0:
                break
            top -= 1
        left, right = x - NOSE_SIDES[0], x + NOSE_SIDES[0] + 1
        while (
            x - left < NOSE_SIDES[1]
            and _lead(_axes(table, left - 1, top, left, y), RIGHT, LEFT) > 0
        ):
            left -= 1
        while (
            right - x <= NOSE_SIDES[1]
            and _lead(_axes(table, right, top, right + 1, y), LEFT, RIGHT) > 0
        ):
            right += 1
        _put(zones[index, 0], left, top, x, y)
        _put(zones[index, 1], x + 1, top, right, y)
        _put(zones[index, 2], left, y, right, y + 3)
        _put(zones[index, 3], left - 1, top - 4, x, top)
        _put(zones[index, 4], x + 1, top - 4, right + 1, top)
    return zones


@kernel
def mouth_centres(points: Points, starts: NDArray[np.int32]) -> Points:
    """Return the middle of each line, or evenly spaced places on one that is long for a mouth."""
    centres, count = np.empty_like(points), 0
    for chain in range(len(starts) - 1):
        length = starts[chain + 1] - starts[chain]
        places = max(1, (length - 2) // MOUTH_SPACING)
        first = starts[chain] + (length - 1 - (places - 1) * MOUTH_SPACING) // 2
        for index in range(first, first + places * MOUTH_SPACING, MOUTH_SPACING):
            centres[count, 0], centres[count, 1] = points[index, 0], points[index, 1]
            count += 1
    return centres[:count]


@kernel
def mouth_zones(table: Votes, centres: Points) -> Zones:
    """Return the zone above the mouth, the upper lip, the lower lip, and the zone below."""
    zones = np.empty((len(centres), 4, 4), np.int32)
    for index in range(len(centres)):
        x, y = centres[index, 0], centres[index, 1]
        top, bottom = y - LIPS[0], y + LIPS[0]
        while y - top < LIPS[1] and _lead(_axes(table, x - 3, top - 1, x + 4, top), UP, DOWN) > 0:
            top -= 1
        while (
            bottom - y < LIPS[1]
            and _lead(_axes(table, x - 3, bottom, x + 4, bottom + 1), DOWN, UP) > 0
        ):
            bottom += 1
        _put(zones[index, 0], x - 6, top - 3, x + 7, top)
        _put(zones[index, 1], x - 6, top, x + 7, y)
        _put(zones[index, 2], x - 6, y, x + 7, bottom)
        _put(zones[index, 3], x - 6, bottom, x + 7, bottom + 3)
    return zones


@kernel
def eye_zones(pupils: Points) -> Zones:
    """Return six zones of fixed size: a pupil gives no line to walk from."""
    zones = np.empty((len(pupils), len(EYE_ZONES), 4), np.int32)
    for index in range(len(pupils)):
        x, y = pupils[index, 0], pupils[index, 1]
        for zone, (left, top, right, bottom) in enumerate(EYE_ZONES):
            _put(zones[index, zone], x + left, y + top, x + right, y + bottom)
    return zones
