"""Following the reference's corners through the other views, and matching their exposure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.mapping.stereo.views import View

GRID = 18  # cells along the longer side; each gives its best corner
WINDOW = 12
MIN_TRACKS = 12
MAX_MISMATCH = 0.5  # of a corner's own contrast


def _detail(grey: Bytes) -> Bytes:
    """Return local contrast alone, which a change of exposure leaves as it is."""
    lifted = cv2.convertScaleAbs(grey, beta=4)
    return np.asarray(cv2.divide(lifted, cv2.blur(lifted, (25, 25)), scale=120), np.uint8)


def _corners(grey: Bytes, seen: Bytes) -> Any:
    half = cv2.pyrDown(grey)
    strength: Any = cv2.cornerMinEigenVal(half, 5)
    strength *= cv2.erode(seen[::2, ::2], np.ones((9, 9)), borderValue=(0,)) > 0
    cell = max(2, max(half.shape) // GRID)
    rows, columns = half.shape[0] // cell, half.shape[1] // cell
    cells = strength[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
    cells = cells.swapaxes(1, 2).reshape(rows, columns, cell * cell)
    y, x = np.divmod(cells.argmax(axis=2), cell) + cell * np.indices((rows, columns))
    return 2 * np.dstack([x, y])[cells.max(axis=2) > 2e-5].astype(np.float32)


def follow(
    reference: View, others: Sequence[View], lens: Camera, seen: Bytes, nearest: float
) -> tuple[Doubles, Doubles]:
    """Return corners (n, 2), and where they are in each `turned` view (views, n, 2), or NaN.

    The views must come nearest first: each tells where to look in the next.
    """
    corners, detail = _corners(reference.grey, seen), _detail(reference.grey)
    found = np.full((len(others), len(corners), 2), np.nan)
    if len(corners) < MIN_TRACKS:
        return corners.astype(float), found
    centre, focal = np.array([lens.cx, lens.cy]), np.array([lens.fx, lens.fy])
    contrast = cv2.blur(cv2.convertScaleAbs(detail, beta=-120), (WINDOW, WINDOW))
    limit = 2 + MAX_MISMATCH * contrast[tuple(corners.astype(int).T[::-1])]
    inverse = np.full((len(corners), 1), min(0.4, 0.5 / nearest))
    known = 0.0  # the longest baseline that has been tracked
    for index, view in enumerate(others):
        flow = view.shift[:2] * focal - view.shift[2] * (corners - centre)
        guess = corners + flow * inverse / np.maximum(1 + inverse * view.shift[2], 0.3)
        target = view.turned(_detail(view.grey), lens, border=cv2.BORDER_REPLICATE)
        pixels, status, error = cv2.calcOpticalFlowPyrLK(
            detail,
            target,
            corners,
            guess.astype(np.float32),
            winSize=(WINDOW, WINDOW),
            maxLevel=2 if view.baseline < 2.5 * known else 4,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        inside = (np.minimum(pixels, np.subtract(seen.shape[::-1], pixels)) > WINDOW / 2).all(
            axis=1
        )
        good = inside & (status.ravel() > 0)
        good[good] = error.ravel()[good] < limit[good]  # it is not set for a lost corner
        found[index, good] = pixels[good]
        if good.sum() >= MIN_TRACKS:
            along = ((pixels - corners) * flow).sum(axis=1) / ((flow**2).sum(axis=1) + 1e-9)
            along = np.clip(along, -0.5, 1.5 / nearest)
            inverse[good, 0] = (along / np.maximum(1 - along * view.shift[2], 0.3))[good]
            known = view.baseline
    return corners.astype(float), found


def exposed_like(
    reference: View, view: View, corners: Doubles, found: Doubles, lens: Camera
) -> View:
    """Return `view` with the reference's exposure and white balance, judged at the tracks."""
    good = np.isfinite(found[:, 0])
    if good.sum() < MIN_TRACKS:
        return view
    pixels = lens.project(lens.rays(found[good]) @ view.rotation.T)
    patch = np.mgrid[-4:5:2, -4:5:2].T.reshape(-1, 2)
    wanted, seen = (
        cv2.remap(picture, (at[:, None] + patch).astype(np.float32), np.empty(0), cv2.INTER_LINEAR)
        for picture, at in ((reference.picture, corners[good]), (view.picture, pixels))
    )
    # Equal quantiles of the same surfaces give the whole response curve, gamma included.
    ranks = (np.linspace(0.03, 0.97, 7) * good.sum()).astype(int)
    means = (cv2.reduce(each, 1, cv2.REDUCE_AVG, None, cv2.CV_32F)[:, 0] for each in (seen, wanted))
    levels = [np.sort(each, axis=0)[ranks].T for each in means]
    table = np.empty((256, 1, 3))
    for channel, (old, new) in enumerate(zip(*levels, strict=True)):
        top = new[-1] + (255 - old[-1]) * (new[-1] + 1) / (old[-1] + 1)
        table[:, 0, channel] = np.interp(range(256), [0, *old, 255], [0, *new, top])
    picture: Any = cv2.LUT(view.picture, np.clip(table + 0.5, 0, 255).astype(np.uint8))
    return replace(view, picture=picture)
