"""Finding a regular grid of any size: tiles, ruled paper, squares or dots."""

from collections import deque
from collections.abc import Iterator

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.calibration.targets.finding import SEARCH_SIDES, enlarged, shrunk

MIN_CELLS, MAX_CELLS = 20, 6000
MIN_AREA = 16  # pixels


def find_lattice(grey: Bytes) -> tuple[Doubles, Doubles] | None:
    """Return the cells' whole-number places (n, 2) in the grid and their centres, or None."""
    small, best = shrunk(grey, SEARCH_SIDES[1]), dict[tuple[int, int], Doubles]()
    for centres, areas in _cells(small):
        nearest_middle = np.argsort(np.linalg.norm(centres - np.mean(centres, axis=0), axis=1))
        for seed in nearest_middle[:12:2]:
            best = max(best, _grow(centres, areas, int(seed)), key=len)
            if 2 * len(best) > len(centres):
                break
    places = np.array(list(best), float)
    if len(best) < MIN_CELLS or np.linalg.eigvalsh(np.cov(places.T))[0] < 1:
        return None
    return places, enlarged(np.array(list(best.values())), small, grey)


def _cells(grey: Bytes) -> Iterator[tuple[Doubles, Doubles]]:
    """Yield the centres and areas of whole blobs, for each way to tell a cell from its border."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
    detail = smooth - cv2.blur(smooth, (max(grey.shape) // 6 | 1,) * 2)
    for sign in (1, -1):
        for level in (-0.6, 0.4):
            mask = (sign * detail > level * detail.std()).astype(np.uint8)
            apart = cv2.erode(mask, np.ones((3, 3), np.uint8))
            _, _, stats, centres = cv2.connectedComponentsWithStats(apart, connectivity=4)
            corner, size, area = stats[1:, :2], stats[1:, 2:4], stats[1:, 4]
            whole = ((corner > 0) & (corner + size < grey.shape[::-1])).all(axis=1)
            solid = whole & (area >= MIN_AREA) & (area > 0.35 * size.prod(axis=1))
            if MIN_CELLS <= solid.sum() <= MAX_CELLS:
                yield np.asarray(centres[1:][solid], float), area[solid].astype(float)


def _grow(centres: Doubles, areas: Doubles, seed: int) -> dict[tuple[int, int], Doubles]:
    """Walk outwards from one cell, expecting each step to be like the one before."""
    near = centres[np.argsort(np.linalg.norm(centres - centres[seed], axis=1))[1:9]] - centres[seed]
    units = near / np.linalg.norm(near, axis=1, keepdims=True)
    if not len(across := near[np.abs(units @ units[0]) < 0.75]):
        return {}
    found, taken = {(0, 0): centres[seed]}, {seed}
    waiting = deque([((0, 0), seed, np.array([near[0], across[0]]))])
    while waiting:
        (i, j), cell, steps = waiting.popleft()
        for axis, sign in ((0, 1), (0, -1), (1, 1), (1, -1)):
            if (place := (i + sign * (1 - axis), j + sign * axis)) in found:
                continue
            misses = np.hypot(*(centres - centres[cell] - sign * steps[axis]).T)
            other = int(misses.argmin())
            close = misses[other] < 0.2 * np.hypot(*steps.T).min()
            if close and other not in taken and 0.7 < areas[other] / areas[cell] < 1.43:
                onward = steps.copy()
                onward[axis] = sign * (centres[other] - centres[cell])
                found[place] = centres[other]
                taken.add(other)
                waiting.append((place, other, onward))
    return found
