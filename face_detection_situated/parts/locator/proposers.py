"""Proposing noses, mouths and eyes from the peaks and troughs of one pyramid level."""

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import inlined, kernel

Points = NDArray[np.int32]  # (n, 2): x, y
# The points of all chains, end to end, and where each chain starts; the last entry is the total.
Chains = tuple[Points, NDArray[np.int32]]

NOSE_FILTER, MOUTH_FILTER = (3, 6), (5, 2)  # width, height
SHORTEST_CHAIN = 6
THRESHOLD = 1.5  # grey levels by which a peak stands out
LIGHT_BLOCK, LIGHT_MARGIN = 15, 0.2  # pixels; the share by which rises outnumber falls
EDGE, EDGE_REACH, FEWEST_EDGES = 6, 3, 6  # grey levels; pixels; of eight directions
PUPIL_MASK = np.array([[1, 1, 1], [1, 6, 1], [1, 1, 1]], np.float32) / 14


def light_direction(image: Floats) -> Floats:
    """Return, around each pixel, the share of rises to the right minus the share of falls.

    Over `LIGHT_MARGIN` the light comes from the right, and under its negative from the left.
    """
    signs = np.zeros(image.shape, np.float32)
    signs[:, 1:] = (image[:, 1:] > image[:, :-1]).view(np.int8) - (image[:, 1:] < image[:, :-1])
    return np.asarray(cv2.blur(signs, (LIGHT_BLOCK, LIGHT_BLOCK)), np.float32)


@kernel
def row_peaks(image: Floats) -> Bytes:
    """Mark each row's peaks. Ripples smaller than the threshold make none."""
    marks = np.zeros(image.shape, np.uint8)
    for y in range(image.shape[0]):
        sign, extreme, point = np.float32(-1), image[y, 0], 0
        for x in range(1, image.shape[1]):
            gain = sign * (image[y, x] - extreme)
            turned = gain < -THRESHOLD
            marks[y, point] |= turned & (sign > 0)
            moved = turned | (gain > 0)
            sign = -sign if turned else sign
            extreme = image[y, x] if moved else extreme
            point = x if moved else point
    return marks


@kernel
def mark_plateaus(image: Floats, light: Floats, marks: Bytes) -> None:
    """Also mark where a steep rise towards the light levels off: a side-lit nose has no peak."""
    for y in range(image.shape[0]):
        row, lit, marked = image[y], light[y], marks[y]
        for x in range(image.shape[1] - 4):
            a, b = row[x + 1] - row[x], row[x + 2] - row[x + 1]
            c, d = row[x + 3] - row[x + 2], row[x + 4] - row[x + 3]
            from_right = (c >= 0) & (c < b) & (c <= d) & (a > 2 * c + THRESHOLD)
            from_left = (b <= 0) & (b > c) & (b >= a) & (d < 2 * b - THRESHOLD)
            marked[x + 2] |= (from_right & (lit[x + 2] > LIGHT_MARGIN)) | (
                from_left & (lit[x + 2] < -LIGHT_MARGIN)
            )


@kernel
def vertical_chains(marks: Bytes) -> Chains:
    """Join marks to those below them, or one pixel aside. This uses up `marks`."""
    height, width = marks.shape
    points = np.empty((marks.size, 2), np.int32)
    starts = np.zeros(marks.size // SHORTEST_CHAIN + 2, np.int32)
    count = 0
    for top in range(height - SHORTEST_CHAIN + 1):
        for first in range(1, width - 1):
            if not marks[top, first]:
                continue
            x, end = first, starts[count]
            for y in range(top, height):
                if not marks[y, x]:
                    x += 1 if marks[y, x + 1] else -1
                if not (marks[y, x] and 0 < x < width - 1):
                    break
                marks[y, x] = 0
                points[end, 0], points[end, 1] = x, y
                end += 1
            if end - starts[count] >= SHORTEST_CHAIN:
                count += 1
                starts[count] = end
    return points[: starts[count]].copy(), starts[: count + 1].copy()


def nose_lines(image: Bytes, *, side_lighting: bool = True) -> Chains:
    """Return the vertical chains of row-wise peaks."""
    smooth = np.asarray(cv2.boxFilter(image, cv2.CV_32F, NOSE_FILTER), np.float32)
    marks = row_peaks(smooth)
    if side_lighting:
        mark_plateaus(smooth, light_direction(smooth), marks)
    return vertical_chains(marks)


def mouth_lines(image: Bytes) -> Chains:
    """Return the horizontal chains of column-wise troughs."""
    smooth = cv2.boxFilter(cv2.transpose(~image), cv2.CV_32F, MOUTH_FILTER[::-1])
    points, starts = vertical_chains(row_peaks(np.asarray(smooth, np.float32)))
    return np.ascontiguousarray(points[:, ::-1]), starts


def eye_points(image: Bytes) -> Points:
    """Return the dark spots that have edges all round."""
    darkness = np.asarray(cv2.filter2D(image, -1, PUPIL_MASK), np.uint8)
    return _pupils(image, np.asarray(cv2.erode(image, np.ones((3, 3))), np.uint8), darkness)


@inlined
def _ringed(image: Bytes, x: int, y: int) -> bool:
    missing, bright = 0, np.int32(image[y, x]) + EDGE
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            edge = dx == dy == 0
            for step in range(1, EDGE_REACH + 1):
                edge |= bool(image[y + step * dy, x + step * dx] >= bright)
            missing += not edge
        if missing > 8 - FEWEST_EDGES:
            return False
    return True


@kernel
def _pupils(image: Bytes, lowest_near: Bytes, darkness: Bytes) -> Points:
    height, width = image.shape
    taken = np.zeros(image.shape, np.uint8)
    points, count = np.empty((image.size, 2), np.int32), 0
    for row in range(EDGE_REACH, height - EDGE_REACH):
        for column in range(EDGE_REACH, width - EDGE_REACH):
            if image[row, column] > lowest_near[row, column] or not _ringed(image, column, row):
                continue
            x, y = column, row
            for _ in range(EDGE_REACH - 1):  # to the darkest spot, never leaving the image
                from_x, from_y = x, y
                for v in range(from_y - 1, from_y + 2):
                    for u in range(from_x - 1, from_x + 2):
                        if darkness[v, u] < darkness[y, x]:
                            x, y = u, v
            if not taken[y, x]:
                taken[y, x], points[count, 0], points[count, 1] = 1, x, y
                count += 1
    return points[:count].copy()
