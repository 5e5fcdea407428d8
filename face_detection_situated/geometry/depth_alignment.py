"""Measuring whether depth is registered to its image."""

import math
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.geometry.camera import to_grey
from face_detection_situated.geometry.depth_image import DepthImage

COLUMNS, REACH = 320, 20  # pixels
MIN_EDGES, MAX_EDGES, BATCH = 150, 1000, 128  # pixels of depth's edges
CLEARLY = 1.5  # times better that a shift must fit than none


def misalignment(image: Bytes, depth: DepthImage) -> float | None:
    """Return the shift, as a share of the width, that lays depth's edges on the image's.

    It is None when the depth has too few edges to tell.
    """
    size = COLUMNS, max(1, round(COLUMNS * image.shape[0] / image.shape[1]))
    if size[1] <= 4 * REACH:
        return None
    around = np.ones((3, 3), np.uint8)
    values: Any = cv2.resize(depth.values, size, interpolation=cv2.INTER_NEAREST_EXACT)
    nearness = np.nan_to_num(1 / DepthImage(values, depth.unit).metres(), copy=False)
    farthest = cv2.erode(np.where(nearness > 0, nearness, np.float32(99)), around)
    edges = (nearness > 1.15 * farthest)[REACH:-REACH, REACH:-REACH]
    if edges.sum() < MIN_EDGES:
        return None
    grey = cv2.resize(to_grey(image), size, interpolation=cv2.INTER_AREA)
    contrast = np.minimum(cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, around), 40)
    # OpenCV's correlation gives the same, but would cost a node 2 MB.
    patches = np.lib.stride_tricks.sliding_window_view(contrast, (2 * REACH + 1,) * 2)
    fits, step = np.zeros(patches.shape[2:]), math.ceil(edges.sum() / MAX_EDGES)
    rows, columns = (indices[::step] for indices in edges.nonzero())
    for first in range(0, len(rows), BATCH):
        batch = slice(first, first + BATCH)
        fits += patches[rows[batch], columns[batch]].sum(axis=0, dtype=np.uint16)
    fits -= np.median(fits)
    y, x = divmod(int(fits.argmax()), fits.shape[1])
    near = fits[REACH - 1 : REACH + 2, REACH - 1 : REACH + 2].max()
    return math.hypot(x - REACH, y - REACH) / COLUMNS if fits.max() > CLEARLY * near else 0.0
