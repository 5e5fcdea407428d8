"""Semi-global matching: each pixel's best plane, given that its neighbours' are much the same.

Paths run down and up the image at several slants, and never along a row, so that every step
handles a whole row at once.
"""

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.base.simd.bytes import (
    LANES,
    filled,
    if_less,
    least,
    load,
    minus,
    plus,
    scaled,
    store,
)

MAX_PLANES = 224  # an index fits in a byte
SLANTS = (0, -3, 3)  # columns a row
STEP_COST = 8  # of moving to the next plane
# A larger jump costs less across a change of colour, because surfaces mostly end at an edge.
EDGE_JUMP_COST, PLAIN_JUMP_EXTRA = 14, 100
EDGE_CONTRAST = 20  # grey levels over which the extra cost falls by a factor of e
_JUMP_COSTS = (EDGE_JUMP_COST + PLAIN_JUMP_EXTRA * np.exp(-np.arange(256) / EDGE_CONTRAST)).astype(
    np.uint8
)


@inlined
def _advance(
    volume: Bytes, y: int, jumps: Bytes, slant: int, paths: Bytes, lowest: Bytes, totals: Bytes
) -> None:
    """Extend one slant's paths to row `y`, and add them to its totals.

    `paths` and `lowest` hold the even and the odd row. Each path has a spare plane at both ends.
    """
    _, planes, columns = volume.shape
    pitch = columns + 2 * LANES
    now, last = y & 1, ~y & 1
    for x in range(0, columns, LANES):
        floor = load(lowest, last * pitch + LANES + x + slant)
        jump, best = load(jumps, y * columns + x), filled(255)
        source = last * (planes + 2) * pitch + LANES + x + slant
        target = now * (planes + 2) * pitch + LANES + x
        nearer, same = filled(255), load(paths, source + pitch)
        for plane in range(planes):
            farther = load(paths, source + (plane + 2) * pitch)
            kept = least(same, plus(least(nearer, farther), filled(STEP_COST)))
            at = (y * planes + plane) * columns + x
            path = plus(load(volume, at), least(minus(kept, floor), jump))
            store(paths, target + (plane + 1) * pitch, path)
            store(totals, at, plus(load(totals, at), scaled(path, 64 // len(SLANTS))))
            nearer, same, best = same, farther, least(best, path)
        store(lowest, now * pitch + LANES + x, best)


@kernel
def _aggregate(volume: Bytes, jumps: Bytes, upwards: bool, totals: Bytes) -> None:
    rows, planes, columns = volume.shape
    paths = np.zeros((len(SLANTS), 2, planes + 2, columns + 2 * LANES), np.uint8)
    paths[:, :, -1] = 255
    lowest = np.zeros((len(SLANTS), 2, columns + 2 * LANES), np.uint8)
    for step in range(rows):
        y = rows - 1 - step if upwards else step
        for k in range(len(SLANTS)):
            _advance(volume, y, jumps[k], SLANTS[k], paths[k], lowest[k], totals)


@kernel
def _choose(totals: Bytes, chosen: Floats) -> None:
    """Find the best plane, to a fraction."""
    rows, planes, columns = totals.shape
    indices = np.empty(LANES, np.uint8)
    for y in range(rows):
        for x in range(0, columns, LANES):
            start = y * planes * columns + x
            best, index = filled(255), filled(0)
            for plane in range(planes):
                total = load(totals, start + plane * columns)
                best, index = least(best, total), if_less(total, best, filled(plane), index)
            store(indices, 0, index)
            for lane in range(LANES):
                plane = int(np.int64(indices[lane]))
                middle = np.float32(totals[y, plane, x + lane])
                before = totals[y, max(plane - 1, 0), x + lane] - middle
                after = totals[y, min(plane + 1, planes - 1), x + lane] - middle
                chosen[y, x + lane] = plane + (before - after) / (2 * (before + after) + 1e-3)


def best_planes(volume: Bytes, picture: Bytes) -> Floats:
    """Return each pixel's fractional plane."""
    (rows, _, columns), width = volume.shape, picture.shape[1]
    reach = max(SLANTS)
    padded = cv2.copyMakeBorder(picture, 1, 1, reach, reach + columns - width, cv2.BORDER_REPLICATE)
    totals, jumps = (
        np.zeros(volume.shape, np.uint8),
        np.empty((len(SLANTS), rows, columns), np.uint8),
    )
    for top in (0, 2):
        for slant, costs in zip(SLANTS, jumps, strict=True):
            here, before = (
                padded[y : y + rows, reach + x : reach + x + columns]
                for y, x in ((1, 0), (top, slant))
            )
            blue, green, red = cv2.split(cv2.absdiff(here, before))
            cv2.LUT(cv2.max(cv2.max(blue, green), red), _JUMP_COSTS, costs)
        _aggregate(volume, jumps, bool(top), totals)
    chosen = np.empty((rows, columns), np.float32)
    _choose(totals, chosen)
    return np.asarray(cv2.medianBlur(chosen[:, :width], 3), np.float32)
