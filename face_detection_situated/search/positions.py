"""A face's position and its covariance, from live depth or else from the face's size."""

import math

import numpy as np

from face_detection_situated.base.arrays import Doubles, Floats
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.geometry.depth_image import FARTHEST, NEAREST
from face_detection_situated.search.constraints import (
    CONTRADICTED,
    FAR,
    NEAR,
    RAY_X,
    RAY_Z,
    WINDOW_WIDTH,
    WINDOW_X,
    WINDOW_Y,
    Packed,
    Situation,
    Verdicts,
    depth_shape,
)

GRID = 7  # depth is read at 7 x 7 points, a tenth of the box apart
MIN_READINGS = 6
RANGE_TOLERANCE = 0.1  # of the interval of range that the box's width allows
SURFACE_THICKNESS = 0.2  # metres either way within which readings belong to one surface

# The covariance model: standard deviations in metres, along the ray and across it.
FACE_RELIEF = 0.02  # a face is not flat, and the reading may come from any part of it
SENSOR_NOISE = 0.004  # times the range squared, as for structured light and stereo
SIZE_SPREAD = 0.14  # of a range from the size alone: heads differ, and so do boxes
CENTRE_ERROR = 0.012  # of the box's centre on the face
BEARING_ERROR = 0.002  # radians, about one pixel
# An approximate camera adds these.
FOCAL_ERROR = 0.15  # of the focal length, as when a data sheet's angle is the diagonal one
AXIS_ERROR = 0.03  # radians, from an optical centre and a distortion that are not known


@inlined
def _nearest_surface(readings: Doubles, count: int) -> float:
    """Return the median of the surface on which the nearest quartile of sorted readings lies."""
    first, last, quartile = 0, count, readings[count // 4]
    while readings[first] < quartile - SURFACE_THICKNESS:
        first += 1
    while readings[last - 1] > quartile + SURFACE_THICKNESS:
        last -= 1
    return float(readings[(first + last) // 2])


@inlined
def _insert_sorted(readings: Doubles, count: int, value: float) -> None:
    while count and readings[count - 1] > value:
        readings[count] = readings[count - 1]
        count -= 1
    readings[count] = value


@inlined
def _add_lens_error(covariance: Doubles, position: Doubles, from_depth: bool) -> None:
    """Widen a covariance. A wrong focal length scales x and y under depth, and else z alone."""
    for i in range(3):
        for j in range(3):
            if (i < 2) == from_depth and (j < 2) == from_depth:
                covariance[i, j] += FOCAL_ERROR**2 * position[i] * position[j]
    for i in range(2):
        covariance[i, i] += (AXIS_ERROR * position[2]) ** 2


@kernel
def locate(
    windows: Floats,
    sizes: Floats,
    verdicts: Verdicts,
    packed: Packed,
    covariances: Doubles,
    approximate: bool = False,
) -> Doubles:
    """Return each box's position (n, 3), and fill in its covariance (n, 3, 3).

    `windows` have no slack. Rows of `sizes` are the width and height in pixels, and the size in
    metres of a typical face's box at this head pose. The range is that of the nearest surface on
    the face that fits its size. Where there is none, or depth contradicts the face, it is the
    range at which the box has that typical size. `approximate` is the camera's.
    """
    situation = Situation(*packed)
    floats, integers, narrowest = (
        situation.float_depth,
        situation.integer_depth,
        situation.narrowest,
    )
    rows, columns = depth_shape(situation)
    positions = np.empty((len(sizes), 3))
    readings = np.empty(GRID * GRID)
    for face in range(len(sizes)):
        width, height, z = sizes[face, 0], sizes[face, 1], windows[RAY_Z, face]
        near = (1 - RANGE_TOLERANCE) * windows[NEAR, face]
        far = (1 + RANGE_TOLERANCE) * windows[FAR, face]
        count = 0
        for probe in range(GRID * GRID if rows and verdicts[face] != CONTRADICTED else 0):
            x = windows[WINDOW_X, face] + (probe % GRID - GRID // 2) * width / 10
            y = windows[WINDOW_Y, face] + (probe // GRID - GRID // 2) * height / 10
            column, row = int(x * situation.across), int(y * situation.down)
            if 0 <= row < rows and 0 <= column < columns:
                reading = floats[row, column] if floats.size else integers[row, column]
                reading *= situation.unit
                if NEAREST < reading < FARTHEST and near <= reading / z <= far:
                    _insert_sorted(readings, count, reading / z)
                    count += 1
        if count >= MIN_READINGS:
            distance = _nearest_surface(readings, count)
            along = FACE_RELIEF + SENSOR_NOISE * distance**2
        else:
            pixels_per_radian = windows[NEAR, face] * windows[WINDOW_WIDTH, face] / narrowest
            distance = sizes[face, 2] * pixels_per_radian / math.sqrt(width * height)
            along = SIZE_SPREAD * distance
        sideways = CENTRE_ERROR + BEARING_ERROR * distance
        for i in range(3):
            positions[face, i] = distance * windows[RAY_X + i, face]
            for j in range(3):
                on_ray = np.float64(windows[RAY_X + i, face]) * windows[RAY_X + j, face]
                covariances[face, i, j] = along**2 * on_ray + sideways**2 * ((i == j) - on_ray)
        if approximate:
            _add_lens_error(covariances[face], positions[face], count >= MIN_READINGS)
    return positions
