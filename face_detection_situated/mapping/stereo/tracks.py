"""Following the reference's corners through the other views, and matching their exposure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Mask
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.sampling import remap
from face_detection_situated.mapping.stereo.views import Pinhole, View, in_pixels, on_plane

MIN_TRACKS = 12  # fewer say nothing of a view
MIN_STRENGTH = 2e-5  # of a corner: the smaller eigenvalue of its gradients' covariance
CORNER_WINDOW, CORNER_MARGIN = 5, 9  # pixels at half size: a corner's patch, and its room to spare
MAX_MISMATCH, NOISE_MISMATCH = 0.5, 2  # a share of a corner's own contrast, plus grey levels
DETAIL_WINDOW = 25, 25  # pixels over which brightness is divided out
DETAIL_MEAN = 120  # the grey level of a plain surface after that
DETAIL_LIFT = 4  # grey levels that are added first, so that black's noise is not magnified
FIRST_GUESS = 0.4  # 1 / m; the inverse depth at which a corner is first looked for
MIN_GUESS, MAX_GUESS = -0.5, 1.5  # later guesses' limits: in 1 / m, and times that of `nearest`
MIN_GUIDE = 0.15  # of the longest baseline; over a shorter one, pose errors swamp the parallax
MIN_FORWARD = 0.3  # of a corner's depth; keeps a wild guess in front of the camera
# Pyramid levels: few for a view within so many times a baseline that has been tracked, else many.
FEW_LEVELS, MANY_LEVELS, GUIDED_REACH = 2, 4, 2.5
CONVERGED = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02  # steps, pixels
EXPOSURE_QUANTILES = np.linspace(0.03, 0.97, 7)


@dataclass(frozen=True)
class Search:
    """How corners are found and matched.

    Attributes:
        grid: Cells along the image's longer side. Each gives its best corner.
        window: The side of the patch that is matched, in pixels.
        per_error: So many neighbouring tracks err alike, and count as one.
    """

    grid: int
    window: int
    per_error: float


@dataclass(frozen=True)
class Tracks:
    """Points on the plane z = 1 of each frame's own camera.

    Attributes:
        corners: (n, 2) in the reference.
        found: (views, n, 2) in the other views; NaN where lost.
        per_error: As in `Search`.
    """

    corners: Doubles
    found: Doubles
    per_error: float

    @property
    def tracked(self) -> Mask:
        """Whether each view has each corner."""
        return np.asarray(np.isfinite(self.found[..., 0]))


def _detail(grey: Bytes) -> Bytes:
    """Return local contrast alone, which a change of exposure leaves as it is."""
    lifted = cv2.convertScaleAbs(grey, beta=DETAIL_LIFT)
    return np.asarray(
        cv2.divide(lifted, cv2.blur(lifted, DETAIL_WINDOW), scale=DETAIL_MEAN), np.uint8
    )


def _corners(grey: Bytes, seen: Bytes, grid: int) -> Any:
    half = cv2.pyrDown(grey)
    strength: Any = cv2.cornerMinEigenVal(half, CORNER_WINDOW)
    strength *= cv2.erode(seen[::2, ::2], np.ones((CORNER_MARGIN,) * 2), borderValue=(0,)) > 0
    cell = max(2, max(half.shape) // grid)
    rows, columns = half.shape[0] // cell, half.shape[1] // cell
    cells = strength[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
    cells = cells.swapaxes(1, 2).reshape(rows, columns, cell * cell)
    y, x = np.divmod(cells.argmax(axis=2), cell) + cell * np.indices((rows, columns))
    return 2 * np.dstack([x, y])[cells.max(axis=2) > MIN_STRENGTH].astype(np.float32)


def follow(
    reference: View, others: Sequence[View], pinhole: Pinhole, nearest: float, search: Search
) -> Tracks:
    """Return the reference's corners, and where they are in each view.

    The views must come nearest first: each tells where to look in the next.
    """
    lens, seen, window = pinhole.lens, pinhole.seen, search.window
    corners, detail = _corners(reference.grey, seen, search.grid), _detail(reference.grey)
    found = np.full((len(others), len(corners), 2), np.nan)
    if len(corners) < MIN_TRACKS:
        return Tracks(on_plane(corners, lens), found, search.per_error)
    centre, focal = np.array([lens.cx, lens.cy]), np.array([lens.fx, lens.fy])
    contrast = cv2.blur(cv2.convertScaleAbs(detail, beta=-DETAIL_MEAN), (window, window))
    limit = NOISE_MISMATCH + MAX_MISMATCH * contrast[tuple(corners.astype(int).T[::-1])]
    inverse = np.full((len(corners), 1), min(FIRST_GUESS, 0.5 / nearest))
    known = 0.0  # the longest baseline that has been tracked
    for index, view in enumerate(others):
        flow = view.shift[:2] * focal - view.shift[2] * (corners - centre)
        guess = corners + flow * inverse / np.maximum(1 + inverse * view.shift[2], MIN_FORWARD)
        target = view.turned(_detail(view.grey), lens, border=cv2.BORDER_REPLICATE)
        pixels, status, error = cv2.calcOpticalFlowPyrLK(
            detail,
            target,
            corners,
            guess.astype(np.float32),
            winSize=(window, window),
            maxLevel=FEW_LEVELS if view.baseline < GUIDED_REACH * known else MANY_LEVELS,
            criteria=CONVERGED,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        inside = (np.minimum(pixels, np.subtract(seen.shape[::-1], pixels)) > window / 2).all(
            axis=1
        )
        good = inside & (status.ravel() > 0)
        good[good] = error.ravel()[good] < limit[good]  # it is not set for a lost corner
        rays = lens.rays(pixels[good]) @ view.rotation.T
        found[index, good] = rays[:, :2] / rays[:, 2:]
        if good.sum() >= MIN_TRACKS and view.baseline >= MIN_GUIDE * others[-1].baseline:
            along = ((pixels - corners) * flow).sum(axis=1) / ((flow**2).sum(axis=1) + 1e-9)
            along = np.clip(along, MIN_GUESS, MAX_GUESS / nearest)
            inverse[good, 0] = (along / np.maximum(1 - along * view.shift[2], MIN_FORWARD))[good]
            known = view.baseline
    return Tracks(on_plane(corners, lens), found, search.per_error)


def exposed_like(
    reference: View, view: View, corners: Doubles, found: Doubles, lens: Camera
) -> View:
    """Return `view` with the reference's exposure and white balance, judged at the tracks."""
    good = np.isfinite(found[:, 0])
    if good.sum() < MIN_TRACKS:
        return view
    own, pixels = in_pixels(corners[good], lens), in_pixels(found[good], lens)
    patch = np.mgrid[-4:5:2, -4:5:2].T.reshape(-1, 2)
    wanted, seen = (
        remap(picture, (at[:, None] + patch).astype(np.float32), cv2.INTER_LINEAR)
        for picture, at in ((reference.picture, own), (view.picture, pixels))
    )
    # Equal quantiles of the same surfaces give the whole response curve, gamma included.
    ranks = (EXPOSURE_QUANTILES * good.sum()).astype(int)
    means = (cv2.reduce(each, 1, cv2.REDUCE_AVG, None, cv2.CV_32F)[:, 0] for each in (seen, wanted))
    levels = [np.sort(each, axis=0)[ranks].T for each in means]
    table = np.empty((256, 1, 3))
    for channel, (old, new) in enumerate(zip(*levels, strict=True)):
        top = new[-1] + (255 - old[-1]) * (new[-1] + 1) / (old[-1] + 1)
        table[:, 0, channel] = np.interp(range(256), [0, *old, 255], [0, *new, top])
    picture: Any = cv2.LUT(view.picture, np.clip(table + 0.5, 0, 255).astype(np.uint8))
    return replace(view, picture=picture)
