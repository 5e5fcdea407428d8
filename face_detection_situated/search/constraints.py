"""The compiled tests behind `SearchSpace`: size against depth, height and the room."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.compiled import kernel
from face_detection_situated.geometry.depth_image import FARTHEST, NEAREST

Floats = NDArray[np.float32]
Verdicts = NDArray[np.uint8]

# IMPOSSIBLE contradicts live depth; UNEXPECTED contradicts only the floor or the room map.
IMPOSSIBLE, UNEXPECTED, EXPECTED, NEVER = range(4)

# The rows of a table of windows, each a pixel with an interval of box widths. The ray is a unit
# vector, and NEAR and FAR bound the range along it at which a head has such a box.
WINDOW_X, WINDOW_Y, WINDOW_WIDTH, RAY_X, RAY_Y, RAY_Z, NEAR, FAR = range(8)

HEIGHT_MARGIN = 0.08  # a face's centre may be this many metres from its window's
ROOM_MARGIN = 0.15
FLAT = 0.1
DEPTH_TOLERANCE = 0.04

# Where depth is read, in box widths from the centre. The last is the chest, which is wide enough
# to be hit when a moving head's depth lies beside its image.
# Steps down are whole scanner cells, so that few rows of the depth image are fetched from memory.
_STEP = 2**0.5 / 3
_PROBES = ((0.0, 0.0), (-0.3, 0.0), (0.3, 0.0), (0.0, -_STEP), (0.0, _STEP), (0.0, 3 * _STEP))
_FACE_PROBES = 5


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
    room: Floats,
    scene: tuple[float, ...],
) -> Verdicts:
    """Return each window's verdict, or IMPOSSIBLE where that falls short of its demand.

    `depth` and `room` may be empty. `scene` holds the depth's unit and its pixels per image pixel
    (x, y); the floor's normal; the lowest and highest face relative to the camera; and the focal
    length and centre of `room`, a pinhole image of the greatest depth at which a face fits.
    """
    # Straight-line float32 loops, which the compiler vectorises.
    f32, count = np.float32, len(demands)
    unit, scale_x, scale_y, up_x, up_y, up_z, lowest, highest, focal, room_x, room_y = scene
    low, high = f32(lowest - HEIGHT_MARGIN), f32(highest + HEIGHT_MARGIN)
    ray_x, ray_y, ray_z, near = windows[RAY_X], windows[RAY_Y], windows[RAY_Z], windows[NEAR]
    far, rise, readings = np.empty(count, f32), np.empty(count, f32), np.empty(count, f32)
    for i in range(count):
        rise[i] = f32(up_x) * ray_x[i] + f32(up_y) * ray_y[i] + f32(up_z) * ray_z[i]
        far[i] = windows[FAR, i]

    rows, columns = depth.shape
    pixels, offsets = depth.reshape(-1), np.empty(count, np.uint32)
    verdicts, unknown = np.zeros(count, np.uint8), np.zeros(count, np.uint8)
    for probe in range(len(_PROBES) if rows else 0):
        across, down = f32(_PROBES[probe][0]), f32(_PROBES[probe][1])
        for i in range(count):
            x = (windows[WINDOW_X, i] + across * windows[WINDOW_WIDTH, i]) * f32(scale_x)
            y = (windows[WINDOW_Y, i] + down * windows[WINDOW_WIDTH, i]) * f32(scale_y) + f32(0.1)
            column = min(max(np.int32(x), np.int32(0)), np.int32(columns - 1))
            row = min(max(np.int32(y), np.int32(0)), np.int32(rows - 1))
            offsets[i] = row * columns + column
        for i in range(count):
            readings[i] = pixels[offsets[i]]
        on_face = probe < _FACE_PROBES
        for i in range(count):
            reading, z = readings[i] * f32(unit), ray_z[i]
            known = (reading > f32(NEAREST)) & (reading < f32(FARTHEST))
            fits = known & (reading >= near[i] * z * f32(1 - DEPTH_TOLERANCE))
            fits &= reading <= far[i] * z * f32(1 + DEPTH_TOLERANCE)
            in_band = fits & (rise[i] * reading >= low * z) & (rise[i] * reading <= high * z)
            verdicts[i] = max(verdicts[i], np.uint8(np.uint8(fits) + np.uint8(in_band)))
            unknown[i] += on_face & (not known)

    for i in range(count if room.size else 0):
        x, y = focal * ray_x[i] / ray_z[i] + room_x, focal * ray_y[i] / ray_z[i] + room_y
        if 0 <= x < room.shape[1] and 0 <= y < room.shape[0]:
            far[i] = min(far[i], (room[int(y), int(x)] + ROOM_MARGIN) / ray_z[i])

    blind = np.uint8(_FACE_PROBES // 2 + 1 if rows else 0)
    for i in range(count):
        a, b = rise[i] * near[i], rise[i] * far[i]
        fits = (near[i] <= far[i]) & ((a >= low) | (b >= low)) & ((a <= high) | (b <= high))
        no_ray = not ray_z[i] > 0
        guess = np.uint8((unknown[i] >= blind) | no_ray) * np.uint8(UNEXPECTED + (fits | no_ray))
        verdict = max(verdicts[i], np.uint8(guess))
        verdicts[i] = verdict if verdict >= demands[i] else np.uint8(IMPOSSIBLE)
    return verdicts


@kernel
def locate(
    windows: Floats,
    shapes: Floats,
    depth: NDArray[Any],
    scene: tuple[float, ...],
    narrowest: float,
    typical_size: float,
    tallest: float,
) -> NDArray[np.float64]:
    """Return (n, 4, 3): each face's position above its covariance.

    `windows` have no slack, and rows of `shapes` are the boxes' widths and heights. The range is
    that of the nearest surface on the face that fits its size, or else comes from the size alone.
    A box over `tallest` metres whose surface goes on above it is a piece of a picture, and gets a
    range of zero. Half that is enough for one that the image's side cuts.
    """
    unit, scale_x, scale_y = scene[:3]
    rows, columns = depth.shape
    places = np.empty((len(shapes), 4, 3))
    readings = np.empty(49)
    for face in range(len(shapes)):
        width, height, z = shapes[face, 0], shapes[face, 1], windows[RAY_Z, face]
        magnification = windows[NEAR, face] * windows[WINDOW_WIDTH, face] / narrowest
        count = 0
        for probe in range(49 if rows else 0):
            column = int((windows[WINDOW_X, face] + (probe % 7 - 3) * width / 10) * scale_x)
            row = int((windows[WINDOW_Y, face] + (probe // 7 - 3) * height / 10) * scale_y)
            if 0 <= row < rows and 0 <= column < columns:
                reading = depth[row, column] * unit
                fits = 0.9 * windows[NEAR, face] <= reading / z <= 1.1 * windows[FAR, face]
                if NEAREST < reading < FARTHEST and fits:
                    at = count
                    while at and readings[at - 1] > reading / z:
                        readings[at] = readings[at - 1]
                        at -= 1
                    readings[at] = reading / z
                    count += 1
        if count >= 6:
            first, last = 0, count
            while readings[first] < readings[count // 4] - 0.2:
                first += 1
            while readings[last - 1] > readings[count // 4] + 0.2:
                last -= 1
            distance = readings[(first + last) // 2]
            along = 0.02 + 0.004 * distance**2
            row = int(max(windows[WINDOW_Y, face] - 1.2 * height, 0) * scale_y)
            column = min(max(int(windows[WINDOW_X, face] * scale_x), 0), columns - 1)
            flat = abs(depth[min(row, rows - 1), column] * unit - distance * z) < FLAT
            cut = not width / 2 < windows[WINDOW_X, face] < columns / scale_x - width / 2
            tall = height * distance > tallest * magnification / (2 if cut else 1)
            distance *= not (flat and tall)
        else:
            distance = typical_size * magnification / math.sqrt(width * height)
            along = 0.14 * distance
        sideways = 0.012 + 0.002 * distance
        for i in range(3):
            places[face, 0, i] = distance * windows[RAY_X + i, face]
            for j in range(3):
                both = np.float64(windows[RAY_X + i, face]) * windows[RAY_X + j, face]
                places[face, 1 + i, j] = along**2 * both + sideways**2 * ((i == j) - both)
    return places
