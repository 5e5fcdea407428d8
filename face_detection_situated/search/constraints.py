"""The compiled tests behind `SearchSpace`: a window's size against depth, height and the room."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.geometry.depth_image import FARTHEST, NEAREST

Verdicts = Bytes

# Verdicts, from worst to best. A search demands one of them, and skips the windows that fall short.
SKIPPED = 0
CONTRADICTED = 1  # live depth says that a head of this size cannot be here
UNEXPECTED = 2  # only the floor or the room map says so
EXPECTED = 3
NEVER = 4  # a demand that no window meets

# The rows of a table of windows, each a pixel with an interval of box widths. The ray is a unit
# vector, and NEAR and FAR bound the range along it at which a head has such a box.
WINDOW_X, WINDOW_Y, WINDOW_WIDTH, RAY_X, RAY_Y, RAY_Z, NEAR, FAR = range(8)

HEIGHT_MARGIN = 0.08  # a face's centre may be this many metres from its window's
ROOM_MARGIN = 0.15  # metres by which a face may seem to be behind the room map's surface
DEPTH_TOLERANCE = 0.04  # of a reading

# Where depth is read, in box widths from the centre. The last is the chest, which is wide enough
# to be hit when a moving head's depth lies beside its image.
# Steps down are whole proposal cells, so that few rows of the depth image are fetched from memory.
_STEP = 2**0.5 / 3
_PROBES = ((0.0, 0.0), (-0.3, 0.0), (0.3, 0.0), (0.0, -_STEP), (0.0, _STEP), (0.0, 3 * _STEP))
_FACE_PROBES = 5


class DepthScale(NamedTuple):
    """How to read a depth image: metres a unit, and its pixels for each of the image's."""

    unit: float = 1.0
    across: float = 1.0
    down: float = 1.0


class HeightBand(NamedTuple):
    """The floor's normal, and the lowest and the highest face in metres above the camera."""

    up_x: float = 0.0
    up_y: float = 0.0
    up_z: float = 0.0
    lowest: float = -np.inf
    highest: float = np.inf


@kernel
def describe_windows(
    table: Floats, spacing: float, boxes: Floats, slack: float, narrowest: float, widest: float
) -> Floats:
    """Return the windows for rows of (x, y, width), each width good to a factor of `slack`.

    `narrowest` and `widest` bound a box's width in metres.
    """
    windows = np.empty((8, len(boxes)), np.float32)
    node = np.empty(5, np.float32)
    for index in range(len(boxes)):
        x = min(max(boxes[index, 0] / spacing, 0.0), table.shape[1] - 1.001)
        y = min(max(boxes[index, 1] / spacing, 0.0), table.shape[0] - 1.001)
        column, row = int(x), int(y)
        x, y = x - column, y - row
        for k in range(5):
            above = (1 - x) * table[row, column, k] + x * table[row, column + 1, k]
            below = (1 - x) * table[row + 1, column, k] + x * table[row + 1, column + 1, k]
            node[k] = (1 - y) * above + y * below
        for k in range(3):
            windows[WINDOW_X + k, index] = boxes[index, k]
            windows[RAY_X + k, index] = node[k]
        windows[NEAR, index] = narrowest * node[3] / (boxes[index, 2] * slack)
        windows[FAR, index] = widest * node[4] * slack / boxes[index, 2]
    return windows


@kernel
def judge(
    windows: Floats,
    demands: Verdicts,
    depth: NDArray[Any],
    scale: DepthScale,
    band: HeightBand,
    room: Floats,
    room_intrinsics: tuple[float, float, float],
) -> Verdicts:
    """Return each window's verdict, or SKIPPED where that falls short of its demand.

    `depth` and `room` may be empty. `room` is a pinhole image of the greatest depth at which a face
    fits, with the focal length and the centre in `room_intrinsics`.
    """
    # These are straight-line float32 loops, which the compiler vectorises. For that reason a
    # verdict is counted up from the tests that it passes, with no branches.
    f32, count = np.float32, len(demands)
    low, high = f32(band.lowest - HEIGHT_MARGIN), f32(band.highest + HEIGHT_MARGIN)
    ray_x, ray_y, ray_z, near = windows[RAY_X], windows[RAY_Y], windows[RAY_Z], windows[NEAR]
    far, rise, readings = np.empty(count, f32), np.empty(count, f32), np.empty(count, f32)
    for i in range(count):
        rise[i] = f32(band.up_x) * ray_x[i] + f32(band.up_y) * ray_y[i] + f32(band.up_z) * ray_z[i]
        far[i] = windows[FAR, i]

    # Live depth: the best verdict that any probe's reading supports.
    rows, columns = depth.shape
    pixels, offsets = depth.reshape(-1), np.empty(count, np.uint32)
    verdicts, unknown = np.full(count, CONTRADICTED, np.uint8), np.zeros(count, np.uint8)
    for probe in range(len(_PROBES) if rows else 0):
        across, down = f32(_PROBES[probe][0]), f32(_PROBES[probe][1])
        for i in range(count):
            x = (windows[WINDOW_X, i] + across * windows[WINDOW_WIDTH, i]) * f32(scale.across)
            y = (windows[WINDOW_Y, i] + down * windows[WINDOW_WIDTH, i]) * f32(scale.down)
            column = min(max(np.int32(x), np.int32(0)), np.int32(columns - 1))
            row = min(max(np.int32(y + f32(0.1)), np.int32(0)), np.int32(rows - 1))
            offsets[i] = row * columns + column
        for i in range(count):
            readings[i] = pixels[offsets[i]]
        on_face = probe < _FACE_PROBES
        for i in range(count):
            reading, z = readings[i] * f32(scale.unit), ray_z[i]
            known = (reading > f32(NEAREST)) & (reading < f32(FARTHEST))
            fits = known & (reading >= near[i] * z * f32(1 - DEPTH_TOLERANCE))
            fits &= reading <= far[i] * z * f32(1 + DEPTH_TOLERANCE)
            in_band = fits & (rise[i] * reading >= low * z) & (rise[i] * reading <= high * z)
            passed = np.uint8(np.uint8(fits) + np.uint8(in_band))
            verdicts[i] = max(verdicts[i], np.uint8(passed + np.uint8(CONTRADICTED)))
            unknown[i] += on_face & (not known)

    # The room map: a face must be in front of its surface.
    focal, centre_x, centre_y = room_intrinsics
    for i in range(count if room.size else 0):
        x, y = focal * ray_x[i] / ray_z[i] + centre_x, focal * ray_y[i] / ray_z[i] + centre_y
        if 0 <= x < room.shape[1] and 0 <= y < room.shape[0]:
            far[i] = min(far[i], (room[int(y), int(x)] + ROOM_MARGIN) / ray_z[i])

    # Where most of the face has no reading, any range in the interval will do.
    blind = np.uint8(_FACE_PROBES // 2 + 1 if rows else 0)
    for i in range(count):
        a, b = rise[i] * near[i], rise[i] * far[i]
        fits = (near[i] <= far[i]) & ((a >= low) | (b >= low)) & ((a <= high) | (b <= high))
        no_ray = not ray_z[i] > 0
        guess = np.uint8((unknown[i] >= blind) | no_ray) * np.uint8(UNEXPECTED + (fits | no_ray))
        verdict = max(verdicts[i], np.uint8(guess))
        verdicts[i] = verdict if verdict >= demands[i] else np.uint8(SKIPPED)
    return verdicts
