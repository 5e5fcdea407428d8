"""Checking a combination of parts as one face, and moving each part to where the rest puts it.

The face is normalised and covered with a grid of zones. One weighted sum of their direction shares
and grey levels gives a log likelihood ratio, and eight more give the places of the four parts.
"""

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Floats, Indices
from face_detection_situated.parts.directions import grid, shares, summed_votes
from face_detection_situated.parts.locator.assembly import Weights
from face_detection_situated.parts.normalisation import Layout, to_source, warp

SIDE, CELL, POOLING = 34, 4, 0.5
LAYOUT = Layout(SIDE, SIDE, 0.37, 0.14, 0.4)
ROUNDS = 3
# Two grids, the second on the corners of the first, clear of the outermost pixels.
GRID = np.vstack([grid(SIDE, SIDE, CELL, CELL, margin) for margin in (1, 1 + CELL // 2)])


def describe(image: Bytes, parts: Floats) -> tuple[Floats, Doubles]:
    """Return a row of measurements for each of (n, 4, 2) parts, and its normalising transform."""
    count, transforms = len(parts), to_source(parts, LAYOUT)
    column = warp(image, transforms, LAYOUT, cv2.BORDER_REPLICATE).reshape(-1, SIDE)
    offsets = np.arange(count, dtype=np.int32)[:, None, None] * np.array([0, SIDE] * 2, np.int32)
    directions = shares(summed_votes(column), GRID + offsets, POOLING)
    halved = cv2.resize(column, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    levels = halved.reshape(count, -1).astype(np.float32)
    levels -= levels.mean(axis=1, keepdims=True)
    levels *= 0.2 / np.sqrt(np.square(levels).mean(axis=1, keepdims=True) + 9)
    return np.hstack([directions.reshape(count, -1), levels]), transforms


def one_round(
    weights: Weights, index: int, image: Bytes, parts: Floats, scores: Floats
) -> tuple[Floats, Floats]:
    """Return the parts and their scores after one look at each whole face."""
    rows, transforms = describe(image, parts)
    sums = rows @ weights["face_weights"][index] + weights["face_offsets"][index]
    places = sums[:, 1:].reshape(-1, 4, 2) @ transforms[:, :, :2].transpose(0, 2, 1)
    return np.asarray(places + transforms[:, None, :, 2], np.float32), sums[:, 0] + weights[
        "face_carry"
    ][index] * scores


def check(
    weights: Weights, image: Bytes, parts: Floats, scores: Floats
) -> tuple[Indices, Floats, Floats]:
    """Return the combinations that last every round: their indices, parts and scores."""
    indices = np.arange(len(parts))
    for index, cut in enumerate(weights["face_cuts"]):
        kept = scores > cut
        indices, parts, scores = indices[kept], parts[kept], scores[kept]
        if len(indices):
            parts, scores = one_round(weights, index, image, parts, scores)
    return indices, parts, scores
