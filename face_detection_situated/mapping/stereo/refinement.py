"""Inverse depth to a small fraction of a pixel, with its variance.

Every view gives each pixel a reading, weighted by its baseline and the image's gradient. Readings
are mixed as inverse depths, and a view that disagrees, as an occluded one does, loses its vote.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.mapping.stereo.views import View, sides_of

REACH = 5  # pixels either way over which readings are pooled
MISMATCH = 0.15  # what resampling alone leaves, in pixels along the gradient
BLUR_MISMATCH = 0.7  # what unequal blur leaves, as a share of the tracks' scatter
MIN_VARIANCE = 0.5  # of a residual, in squared grey levels, from rounding and compression
SWEEP_ERROR = 0.1  # the standard deviation of the sweep's choices, pooled, in planes
HALF_AGREEMENT = 8  # a view whose squared residuals are this many times those expected half agrees
MIN_VOTERS = 1.6  # a side's votes are shared among at least so many, as one can agree by chance
SAME_SURFACE = 1.25  # planes from a pixel's own, within which a neighbour's reading is pooled
MAX_SLOPE = 2  # planes a pixel; a steeper change is an edge
MAX_CORRECTION = 1.5  # planes
RESIDUAL_WINDOW, SHADING_WINDOW, SLOPE_WINDOW = (5, 5), (15, 15), (25, 25)  # pixels
BLOCK = 1024  # pixels that are pooled at a time, so that they stay in the cache


@dataclass(frozen=True)
class Refined:
    """Each pixel's inverse depth and what speaks for it.

    Attributes:
        inverse: In 1 / m.
        information: The inverse of its variance, by the readings around the pixel alone.
        support: The share of the views that agree, on the better side of the reference.
        consensus: The same among all the views that see the pixel.
        baseline: The longest among the views that agree, as a share of the longest of all.
    """

    inverse: Floats
    information: Floats
    support: Floats
    consensus: Floats
    baseline: Floats


@kernel
def _residuals(
    own: Floats,
    other: Floats,
    mapping: Doubles,
    epipole: Doubles,
    inverse: Floats,
    residuals: Floats,
    coarse: Bytes,
) -> None:
    """Subtract `other`, at `mapping @ pixel + inverse * epipole`, from `own`. Unseen is NaN.

    `coarse` gets the same as bytes, in halves of a grey level from 128.
    """
    rows, columns = own.shape
    f32, flat = np.float32, other.reshape(-1)
    m, e = mapping.astype(f32), epipole.astype(f32)
    across, down, places = (
        np.empty(columns, f32),
        np.empty(columns, f32),
        np.empty(columns, np.uint32),
    )
    for y in range(rows):
        u0, v0, w0 = (
            m[0, 1] * f32(y) + m[0, 2],
            m[1, 1] * f32(y) + m[1, 2],
            m[2, 1] * f32(y) + m[2, 2],
        )
        for x in range(columns):
            nearness = f32(1) / (m[2, 0] * f32(x) + w0 + inverse[y, x] * e[2])
            u = (m[0, 0] * f32(x) + u0 + inverse[y, x] * e[0]) * nearness
            v = (m[1, 0] * f32(x) + v0 + inverse[y, x] * e[1]) * nearness
            inside = (
                (u > f32(-0.5)) & (u < f32(columns - 0.5)) & (v > f32(-0.5)) & (v < f32(rows - 0.5))
            )
            inside &= nearness > 0
            column = min(np.int32(u if inside else f32(0)), np.int32(columns - 2))
            row = min(np.int32(v if inside else f32(0)), np.int32(rows - 2))
            places[x] = row * columns + column
            across[x], down[x] = u - f32(column) if inside else f32(np.nan), v - f32(row)
        for x in range(columns):
            at, below = np.uint64(places[x]), np.uint64(places[x]) + np.uint64(columns)
            upper = flat[at] + across[x] * (flat[at + np.uint64(1)] - flat[at])
            lower = flat[below] + across[x] * (flat[below + np.uint64(1)] - flat[below])
            residuals[y, x] = own[y, x] - upper - down[x] * (lower - upper)
        for x in range(columns):
            level = f32(2) * residuals[y, x] + f32(128.5)
            coarse[y, x] = np.int32(
                min(max(level, f32(0)), f32(255)) if level == level else f32(128)
            )


@kernel
def _vote(
    residuals: Floats,
    level: Bytes,
    energy: Bytes,
    expected: Floats,
    gradients: Floats,
    flow: Doubles,
    baseline: float,
    sums: Floats,
    votes: Floats,
    longest: Floats,
) -> None:
    """Add one view's weight and weighted correction to `sums`, and its vote to `votes`.

    `votes` counts the views that agree with each pixel, and those that see it. `longest` keeps
    the greatest product of `baseline` and agreement.
    A pixel moves by (`flow[0]` - `flow[2]` x, `flow[1]` - `flow[2]` y) for a unit of inverse depth.
    """
    f32 = np.float32
    flow_x, flow_y, flow_z = f32(flow[0]), f32(flow[1]), f32(flow[2])
    for y in range(residuals.shape[0]):
        for x in range(residuals.shape[1]):
            seen = residuals[y, x] == residuals[y, x]
            misfit = (f32(energy[y, x]) / f32(2)) ** 2 / (f32(HALF_AGREEMENT) * expected[y, x])
            agreement = f32(1) / (f32(1) + misfit * misfit) if seen else f32(0)
            jacobian = gradients[0, y, x] * (flow_x - flow_z * f32(x))
            jacobian += gradients[1, y, x] * (flow_y - flow_z * f32(y))
            weight = agreement * jacobian / expected[y, x]
            sums[0, y, x] += weight * jacobian
            sums[1, y, x] += (
                weight * (residuals[y, x] - f32(level[y, x]) / f32(2) + f32(64)) if seen else f32(0)
            )
            votes[0, y, x] += agreement
            votes[1, y, x] += f32(seen)
            longest[y, x] = max(longest[y, x], f32(baseline) * agreement)


@kernel
def _pool(
    inverse: Floats, tilt: Floats, sums: Floats, stride: int, apart: float, pooled: Floats
) -> None:
    """Add up the readings of the neighbours on the same surface, along a row or down a column.

    The images are flat, and `tilt` is the change of `inverse` over one `stride`.
    """
    f32, count = np.float32, len(inverse)
    for first in range(0, count, BLOCK):
        for offset in range(-REACH, REACH + 1):
            shift = offset * stride
            start, end = max(first, -shift), min(first + BLOCK, count, count - shift)
            own, slope, near = inverse[start:end], tilt[start:end], inverse[start + shift :]
            weight, pull = sums[0, start + shift :], sums[1, start + shift :]
            weights, pulls = pooled[0, start:end], pooled[1, start:end]
            for x in range(end - start):
                gap = near[x] - own[x] - f32(offset) * slope[x]
                same = f32(abs(gap) < f32(apart))
                weights[x] += same * weight[x]
                pulls[x] += same * (weight[x] * gap + pull[x])


def _tilt(inverse: Floats, down: int, spacing: float) -> Any:
    """Return the smooth part of the change from one column, or row, to the next."""
    change = cv2.Sobel(inverse, -1, 1 - down, down, ksize=1, scale=0.5)
    return cv2.blur(change * (np.abs(change) < MAX_SLOPE * spacing), SLOPE_WINDOW)


def _smooth(grey: Bytes) -> Any:
    return cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0.4)


def refine(
    reference: View,
    others: Sequence[View],
    lens: Camera,
    inverse: Floats,
    spacing: float,
    noise: float,
    scatter: float,
) -> Refined:
    """Improve inverse depths that are good to about `spacing`.

    `noise` is in grey levels, and `scatter` is the pixels by which a typical track misses.
    """
    own = _smooth(reference.grey)
    gradients = np.array([cv2.Sobel(own, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)])
    contrast = cv2.blur(gradients[0] ** 2 + gradients[1] ** 2, RESIDUAL_WINDOW)
    expected = contrast * max(MISMATCH, BLUR_MISMATCH * scatter) ** 2 + (noise**2 + MIN_VARIANCE)
    sums, *votes = np.zeros((3, 2, *own.shape), np.float32)
    residuals, coarse = np.empty_like(own), np.empty(own.shape, np.uint8)
    longest = np.zeros_like(own)
    for view, side in zip(others, sides_of(others), strict=True):
        turn = lens.matrix @ view.rotation
        mapping = turn @ np.linalg.inv(lens.matrix)
        _residuals(own, _smooth(view.grey), mapping, turn @ view.shift, inverse, residuals, coarse)
        # Shading and glare differ between views, but slowly.
        level: Any = cv2.blur(coarse, SHADING_WINDOW)
        energy: Any = cv2.blur(cv2.absdiff(coarse, level), RESIDUAL_WINDOW)
        flow, share = lens.matrix @ view.shift, view.baseline / others[-1].baseline
        _vote(
            residuals, level, energy, expected, gradients, flow, share, sums, votes[side], longest
        )
    sums[0] += (SWEEP_ERROR * spacing * (2 * REACH + 1)) ** -2
    for down, stride in enumerate((1, own.shape[1])):
        readings, sums = sums.reshape(2, -1), np.zeros_like(sums)
        tilt = _tilt(inverse, down, spacing).ravel()
        _pool(inverse.ravel(), tilt, readings, stride, SAME_SURFACE * spacing, sums.reshape(2, -1))
    corrected = inverse + np.clip(
        sums[1] / sums[0], -MAX_CORRECTION * spacing, MAX_CORRECTION * spacing
    )
    # One side is enough, as the other may be hidden.
    shares = [(votes[0][0] + votes[1][0]) / np.maximum(votes[0][1] + votes[1][1], 1)]
    shares += [agreeing / np.maximum(seeing, MIN_VOTERS) for agreeing, seeing in votes]
    return Refined(corrected, sums[0], np.maximum.reduce(shares), shares[0], longest)
