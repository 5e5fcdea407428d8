"""The compiled tests behind `SearchSpace`: a window's size against depth, height and the room."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import inlined, kernel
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


class Situation(NamedTuple):
    """What the kernels know of one frame. An array that is not known is empty."""

    rays: Floats  # from `ray_table`, with its spacing
    spacing: float
    narrowest: float  # a box's width, in metres
    widest: float
    float_depth: Floats  # the depth image is one of these two, so that one kernel serves both
    integer_depth: NDArray[np.uint16]
    unit: float  # metres
    across: float  # the depth's pixels for each of the image's
    down: float
    uses_depth: bool  # whether it may rule a face out, as well as give its range
    up: tuple[float, float, float]  # the floor's normal
    heights: tuple[float, float]  # of the lowest and the highest face, in metres above the camera
    room: Floats  # a pinhole image of the greatest depth at which a face fits
    room_intrinsics: tuple[float, float, float]  # its focal length and its centre


# A `Situation` as a plain tuple, which Python hands to a kernel several times faster.
Packed = tuple[Any, ...]


@inlined
def depth_shape(situation: Situation) -> tuple[int, ...]:
    """Return the depth image's rows and columns."""
    floats = situation.float_depth
    return floats.shape if floats.size else situation.integer_depth.shape


@kernel
def describe_windows(boxes: Floats, slack: float, packed: Packed) -> Floats:
    """Return the windows for rows of (x, y, width), each width good to a factor of `slack`."""
    situation = Situation(*packed)
    table, spacing = situation.rays, situation.spacing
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
        windows[NEAR, index] = situation.narrowest * node[3] / (boxes[index, 2] * slack)
        windows[FAR, index] = situation.widest * node[4] * slack / boxes[index, 2]
    return windows


@kernel
def judge(windows: Floats, demands: Verdicts, packed: Packed) -> Verdicts:
    """Return each window's verdict, or SKIPPED where that falls short of its demand."""
    situation = Situation(*packed)
    (lowest, highest), (up_x, up_y, up_z), room = situation.heights, situation.up, situation.room
    # These are straight-line float32 loops, which the compiler vectorises. For that reason a
    # verdict is counted up from the tests that it passes, with no branches.
    f32, count = np.float32, len(demands)
    low, high = f32(lowest - HEIGHT_MARGIN), f32(highest + HEIGHT_MARGIN)
    ray_x, ray_y, ray_z, near = windows[RAY_X], windows[RAY_Y], windows[RAY_Z], windows[NEAR]
    far, rise, readings = np.empty(count, f32), np.empty(count, f32), np.empty(count, f32)
    for i in range(count):
        rise[i] = f32(up_x) * ray_x[i] + f32(up_y) * ray_y[i] + f32(up_z) * ray_z[i]
        far[i] = windows[FAR, i]

    # Live depth: the best verdict that any probe's reading supports.
    rows, columns = depth_shape(situation) if situation.uses_depth else (0, 0)
    floats, integers = situation.float_depth.reshape(-1), situation.integer_depth.reshape(-1)
    offsets = np.empty(count, np.uint32)
    verdicts, unknown = np.full(count, CONTRADICTED, np.uint8), np.zeros(count, np.uint8)
    for probe in range(len(_PROBES) if rows else 0):
        across, down = f32(_PROBES[probe][0]), f32(_PROBES[probe][1])
        for i in range(count):
            x = (windows[WINDOW_X, i] + across * windows[WINDOW_WIDTH, i]) * f32(situation.across)
            y = (windows[WINDOW_Y, i] + down * windows[WINDOW_WIDTH, i]) * f32(situation.down)
            column = min(max(np.int32(x), np.int32(0)), np.int32(columns - 1))
            row = min(max(np.int32(y + f32(0.1)), np.int32(0)), np.int32(rows - 1))
            offsets[i] = row * columns + column
        for i in range(count):
            readings[i] = floats[offsets[i]] if len(floats) else f32(integers[offsets[i]])
        on_face = probe < _FACE_PROBES
        for i in range(count):
            reading, z = readings[i] * f32(situation.unit), ray_z[i]
            known = (reading > f32(NEAREST)) & (reading < f32(FARTHEST))
            fits = known & (reading >= near[i] * z * f32(1 - DEPTH_TOLERANCE))
            fits &= reading <= far[i] * z * f32(1 + DEPTH_TOLERANCE)
            in_band = fits & (rise[i] * reading >= low * z) & (rise[i] * reading <= high * z)
            passed = np.uint8(np.uint8(fits) + np.uint8(in_band))
            verdicts[i] = max(verdicts[i], np.uint8(passed + np.uint8(CONTRADICTED)))
            unknown[i] += on_face & (not known)

    # The room map: a face must be in front of its surface.
    focal, centre_x, centre_y = situation.room_intrinsics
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
