"""Placing a board's points to a small fraction of a pixel, and measuring their blur.

A corner looks the same when it is turned half round, however it is blurred or foreshortened. So it
lies where the image best matches its own reflection through a point. Samples are laid out on the
board and carried into the image by a local quadratic map, which takes out the bias that perspective
and the lens give to corners and, far more, to the centres of circles.
"""

import math

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Mask
from face_detection_situated.calibration.targets.board import Board

SMOOTHING = 0.9  # pixels
ARM, OUTER_ARM = 0.4, 0.25  # squares; boards often have their outer squares cut short
MAX_ASYMMETRY = 0.22  # of the contrast; a finger or a glint gives more

QUADRANTS, CROSSED = np.array([(1, 1), (-1, -1), (1, -1), (-1, 1)]), np.array([1, 1, -1, -1])

_STEPS = np.arange(160)
_ALONG, _ACROSS = (_STEPS + 0.5) / len(_STEPS), 2 * (_STEPS * 0.618034 % 1) - 1
_DISC = np.array([p for p in np.mgrid[-18:19, -18:19].reshape(2, -1).T / 18 if p @ p <= 1])


def _terms(offsets: Doubles) -> Doubles:
    x, y = np.moveaxis(offsets, -1, 0)
    return np.stack([x, y, x * x, x * y, y * y], axis=-1)


class Patches:
    """The image around each of a board's points, addressed in squares."""

    def __init__(self, grey: Bytes, grid: Doubles, pixels: Doubles) -> None:
        self.grid, self.pixels = grid, pixels.copy()
        self.remap()
        margin = 2 * np.abs(self._maps[:, :2]).max() + 8
        self._origin = np.clip(pixels.min(axis=0) - margin, 0, None).astype(int)
        (left, top), (right, bottom) = self._origin, (pixels.max(axis=0) + margin).astype(int)
        smooth = cv2.GaussianBlur(
            grey[top:bottom, left:right].astype(np.float32), (0, 0), SMOOTHING
        )
        jacobian = [cv2.Sobel(smooth, -1, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0)]
        self._layers = cv2.merge([smooth, *jacobian])

    def remap(self) -> None:
        """Fit each point's map from the board to the image to its neighbours."""
        offsets = self.grid[None] - self.grid[:, None]
        terms = np.dstack([np.ones(offsets.shape[:2]), _terms(offsets)])
        weighted = terms.transpose(0, 2, 1) * np.exp(-(offsets**2).sum(axis=2) / 4)[:, None]
        ridge = np.diag([0, 1e-9, 1e-9, 1e-3, 1e-3, 1e-3])
        fitted = np.linalg.solve(weighted @ terms + ridge, weighted @ self.pixels)
        self._expected, self._maps, self.axes = fitted[:, 0], fitted[:, 1:], fitted[:, 1:3]

    def in_order(self) -> bool:
        """Return whether nearly all points lie where their neighbours lead one to expect."""
        gaps = np.linalg.norm(self._expected - self.pixels, axis=1)
        return bool(np.mean(gaps < 0.15 * self.spacing().max(axis=1)) > 0.9)

    def sample(self, offsets: Doubles) -> Doubles:
        """Return brightness and its two slopes (points, offsets, 3); NaN outside the image."""
        at = ((self.pixels - self._origin)[:, None] + _terms(offsets) @ self._maps).astype("f4")
        values = cv2.remap(self._layers, at[..., 0], at[..., 1], cv2.INTER_LINEAR).astype(float)
        values[((at < 0) | (at > np.array(self._layers.shape[1::-1]) - 1)).any(axis=2)] = np.nan
        return values

    def spacing(self) -> Doubles:
        """Return the pixels across a square, at right angles to its sides: (points, 2)."""
        area = np.abs(np.linalg.det(self.axes))[:, None]
        return np.asarray(area / np.linalg.norm(self.axes[:, ::-1], axis=2))

    def blur(self, board: Board) -> float:
        """Return the edges' spread in pixels, in the direction in which it is worse."""
        steps = np.linspace(0, 1, 81)
        probe = np.column_stack([np.full(81, 0.35), 0.7 * steps - 0.35])
        if board.has_circles:
            probe = np.column_stack([0 * steps, _reach(board) * steps])
        spreads = []
        for offsets in (probe, probe[:, ::-1]):
            values = self.sample(offsets)
            contrast = np.ptp(values[..., 0], axis=1)
            steepest = np.hypot(values[..., 1], values[..., 2]).max(axis=1) + 1e-6
            seen = (contrast / steepest)[np.isfinite(contrast)]
            spreads.append(np.median(seen) / math.sqrt(2 * math.pi) if len(seen) else 0)
        # The smoothing, the slope's stencil and the interpolation add their own spread.
        return math.sqrt(max(max(spreads) ** 2 - SMOOTHING**2 - 0.5, 0.04))


def _reach(board: Board) -> float:
    """Return half the distance between neighbouring circles, in squares."""
    return 0.7 if board.pattern == "acircles" else 0.5


def centre_corners(patches: Patches, board: Board, blur: float) -> Mask:
    """Move each point to its centre of symmetry; return which of them are true corners."""
    clear = 0.3 * (1 - board.marker_share) if board.pattern == "charuco" else OUTER_ARM
    start = patches.pixels.copy()
    outer = np.abs(patches.grid) == np.abs(board.grid).max(axis=0)
    along = np.where(outer, OUTER_ARM, ARM)[:, None] * _ALONG[:, None]
    for step in range(6):
        if step % 2 == 0:
            patches.remap()
            half = np.minimum((2.5 + 1.5 * blur) / patches.spacing(), clear)[:, None]
            arms = (along[..., 0], _ACROSS * half[..., 1]), (_ACROSS * half[..., 0], along[..., 1])
            offsets = np.hstack([np.dstack(arm) for arm in arms])
        here, opposite = patches.sample(offsets), patches.sample(-offsets)
        inside = np.isfinite(here + opposite)[..., :1]
        gaps, level = np.where(inside, here - opposite, 0), np.where(inside, here + opposite, 0)
        # Uneven light is a slope across the patch, which must not pass for a shift.
        jacobian = np.dstack([gaps[..., 1:], level[..., :1] * offsets])
        normal = jacobian.transpose(0, 2, 1) @ jacobian + 1e-6 * np.eye(4)
        change = -np.linalg.solve(normal, jacobian.transpose(0, 2, 1) @ gaps[..., :1])
        patches.pixels += np.clip(change[:, :2, 0], -2 - blur, 2 + blur)
    misfit = (gaps[..., :1] + jacobian @ change).std(axis=(1, 2))
    asymmetry = misfit / (level[..., 0].std(axis=1) + 1e-6)
    moved = np.linalg.norm(patches.pixels - start, axis=1) / patches.spacing().min(axis=1)
    limit = np.clip(3 * np.median(asymmetry), MAX_ASYMMETRY, 0.6)
    # The middle of a square is symmetric too, but it is not chequered.
    crossed = np.nan_to_num(np.abs(patches.sample(QUADRANTS * clear)[..., 0] @ CROSSED))
    corner = (asymmetry < limit) & (crossed > 0.15 * np.median(crossed))
    return np.asarray(corner & (moved < 0.5) & (inside.mean(axis=(1, 2)) > 0.4))


def centre_circles(patches: Patches, board: Board) -> Mask:
    """Move each point to its circle's centre on the board; return which circles are whole."""
    offsets = _DISC * _reach(board)
    for step in range(4):
        if step % 2 == 0:
            patches.remap()
        values = patches.sample(offsets)[..., 0]
        inside = np.isfinite(values).all(axis=1)
        values = np.nan_to_num(values)
        dark, light = np.percentile(values, (4, 92), axis=1)[..., None]
        ink = np.clip(1.6 * (light - values) / (light - dark + 1e-6) - 0.3, 0, 1)
        centres = ink @ offsets / (ink.sum(axis=1, keepdims=True) + 1e-6)
        patches.pixels += inside[:, None] * np.einsum("ni,nij->nj", centres, patches.axes)
    area = ink.sum(axis=1)
    return np.asarray(inside & (np.abs(area - np.median(area)) < 0.25 * np.median(area)))
