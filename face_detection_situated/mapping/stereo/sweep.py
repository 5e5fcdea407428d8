"""The cost of each inverse depth at each pixel, from all views.

Once a view is turned to face like the reference, a plane of one depth only shifts and scales it.
Each view is kept at a few scales, so that 64 neighbouring pixels match 64 neighbouring pixels.
"""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Doubles, Indices
from face_detection_situated.base.compiled import kernel
from face_detection_situated.base.simd.bytes import (
    LANES,
    filled,
    if_less,
    least,
    load,
    mean,
    minus,
    plus,
    scaled,
    store,
)
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.mapping.stereo.views import View, sides_of

PLANE_STEP = 1.2  # pixels of motion in the farthest view, from one plane to the next
MAX_VIEWS = 8  # whose costs fit in a byte together
ZOOM_STEP = 1.025  # from one scale of a view to the next
MAX_ZOOMS = 10  # either way
MIN_FORWARD = (
    0.2  # of a point's depth; keeps a very near plane in front of a view that moved forward
)
LAYERS = 6  # the two gradients, blue, green, red, and whether the pixel was seen
# A view's cost is capped, so that one which sees something else cannot outvote the others.
COLOUR_CAP, EDGE_CAP, UNSEEN_COST = 8, 19, 19

# Faint gradients count for more, as they are all that a plain surface has.
_COMPANDED = (128.5 + 40 * np.arcsinh(np.arange(-128, 128) / 6)).clip(0, 255).astype(np.uint8)


def _describe(picture: NDArray[Any], layers: Bytes) -> None:
    """Fill (rows, LAYERS, padded columns) from a picture whose fourth channel says what is seen."""
    grey = cv2.cvtColor(picture, cv2.COLOR_BGRA2GRAY)
    edges = [
        cv2.LUT(cv2.Sobel(grey, cv2.CV_8U, dx, 1 - dx, scale=0.5, delta=128), _COMPANDED)
        for dx in (1, 0)
    ]
    for index, layer in enumerate((*edges, *cv2.split(picture))):
        layers[:, index, LANES : LANES + picture.shape[1]] = layer


@kernel
def _costs(layers: Bytes, maps: Doubles, sides: Indices, volume: Bytes) -> None:
    """Fill (rows, planes, columns). `maps` is (planes, views) of copy, scale, x and y offset."""
    rows, planes, columns = volume.shape
    views, pitch = len(sides), layers.shape[3]
    line = LAYERS * pitch
    sums = np.zeros((2, columns + 2 * LANES), np.uint8)
    second = sides.sum()
    share = (128 // max(views - second, 1), 128 // max(second, 1), 128 // views)
    for y in range(rows):
        for plane in range(planes):
            for x in range(0, sums.size, LANES):
                store(sums, x, filled(0))
            for view in range(views):
                copy, scale = int(maps[plane, view, 0]), maps[plane, view, 1]
                # Places are in half pixels.
                v = int(2 * (scale * y + maps[plane, view, 3]) + 2.5) - 2
                start = (copy * rows + (v >> 1)) * line
                left = 2 * (scale * LANES / 2 + maps[plane, view, 2] + LANES / 2) + 0.5
                for x in range(0, columns, LANES):
                    u = int(left + 2 * scale * x)
                    cost = filled(UNSEEN_COST)
                    if 0 <= v <= 2 * rows - 2 and 0 <= u < 2 * (pitch - LANES - 1):
                        at, own = start + (u >> 1), y * line + LANES + x
                        right, down = u & 1, (v & 1) * line
                        colour = edge = filled(0)
                        for k in range(LAYERS - 1):
                            there = at + k * pitch
                            other = mean(load(layers, there), load(layers, there + right))
                            if down:
                                there += down
                                lower = mean(load(layers, there), load(layers, there + right))
                                other = mean(other, lower)
                            here = load(layers, own + k * pitch)
                            gap = plus(minus(here, other), minus(other, here))
                            if k < 2:
                                edge = plus(edge, gap)
                            else:
                                colour = plus(colour, gap)
                        colour = least(mean(colour, filled(0)), filled(COLOUR_CAP))
                        both = plus(colour, least(mean(edge, filled(0)), filled(EDGE_CAP)))
                        cost = if_less(
                            load(layers, at + (LAYERS - 1) * pitch), filled(255), cost, both
                        )
                    total = sides[view] * sums.shape[1] + LANES + x
                    store(sums, total, plus(load(sums, total), cost))
            for x in range(0, columns, LANES):
                a, b = LANES + x, sums.shape[1] + LANES + x
                one = mean(mean(load(sums, a - 1), load(sums, a + 1)), load(sums, a))
                other = mean(mean(load(sums, b - 1), load(sums, b + 1)), load(sums, b))
                cost = scaled(plus(one, other), share[2])
                if 0 < second < views:
                    # A point is seldom occluded from both sides, so the better one counts more.
                    better = least(scaled(one, share[0]), scaled(other, share[1]))
                    cost = mean(better, cost)
                store(volume, (y * planes + plane) * columns + x, cost)


def cost_volume(
    reference: View, others: Sequence[View], lens: Camera, seen: Bytes, planes: Doubles
) -> Bytes:
    """Return costs (rows, planes, columns padded for SIMD) for these inverse depths."""
    if len(others) > MAX_VIEWS:
        others = [others[round(i)] for i in np.linspace(0, len(others) - 1, MAX_VIEWS)]
    shifts = np.array([view.shift for view in others])
    zooms = 1 / np.maximum(1 + np.outer(planes, shifts[:, 2]), MIN_FORWARD)
    steps = np.clip(np.round(np.log(zooms) / np.log(ZOOM_STEP)), -MAX_ZOOMS, MAX_ZOOMS)
    copies = sorted({(view, step) for row in steps.tolist() for view, step in enumerate(row)})
    columns = lens.width + -lens.width % LANES
    layers = np.zeros((1 + len(copies), lens.height, LAYERS, columns + 2 * LANES), np.uint8)
    _describe(cv2.merge([reference.picture, seen]), layers[0])
    maps = np.empty((len(planes), len(others), 4))
    for copy, (index, step) in enumerate(copies, 1):
        view, zoom = others[index], ZOOM_STEP**step
        _describe(view.turned(cv2.merge([view.picture, seen]), lens, zoom), layers[copy])
        maps[steps[:, index] == step, index, 0] = copy
    maps[..., 1] = scales = zooms / ZOOM_STEP**steps
    for axis, (focal, centre) in enumerate(((lens.fx, lens.cx), (lens.fy, lens.cy))):
        maps[..., 2 + axis] = centre + scales * (focal * np.outer(planes, shifts[:, axis]) - centre)
    volume = np.empty((lens.height, len(planes), columns), np.uint8)
    _costs(layers, maps, sides_of(others), volume)
    return volume
