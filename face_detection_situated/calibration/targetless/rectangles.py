"""Finding the sides of a rectangle, such as a sheet of paper or a door."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.calibration.targets.finding import SEARCH_SIDES, enlarged, shrunk

MIN_SHARE = 0.02  # of the image
POINTS = 40  # a side


def find_rectangle(grey: Bytes) -> list[Doubles] | None:
    """Return points on each side of the largest clear four-sided shape, going round, or None."""
    small = shrunk(grey, SEARCH_SIDES[0])
    scale = grey.shape[1] / small.shape[1]
    smooth = np.asarray(cv2.GaussianBlur(grey.astype(np.float32), (0, 0), scale))
    for _, sides in sorted(_outlines(small), key=lambda found: -found[0])[:6]:
        edges = [_edge(smooth, enlarged(side, small, grey), scale) for side in sides]
        if min(map(len, edges)) > 0.7 * POINTS:
            return edges
    return None


def _outlines(grey: Bytes) -> Iterator[tuple[float, list[Doubles]]]:
    """Yield the area of each four-sided outline inside the image, and its pixels side by side."""
    smooth = cv2.GaussianBlur(grey, (0, 0), 1.2)
    low, high = np.percentile(smooth, (1, 99))
    masks = [(smooth > level).astype(np.uint8) for level in np.linspace(low, high, 9)[1:-1]]
    for mask in masks:
        for contour in cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0]:
            points = contour[:, 0]
            inside = ((points > 2) & (points < np.subtract(grey.shape[::-1], 3))).all()
            if not inside or (area := cv2.contourArea(contour)) < MIN_SHARE * grey.size:
                continue
            corners = cv2.approxPolyDP(contour, 0.025 * cv2.arcLength(contour, True), True)
            if len(corners) == 4 and cv2.isContourConvex(corners):
                at = np.sort([np.abs(points - corner).sum(axis=1).argmin() for corner in corners])
                yield area, np.split(np.roll(points, -at[0], axis=0).astype(float), at[1:] - at[0])


def _edge(smooth: NDArray[Any], side: Doubles, scale: float) -> Doubles:
    """Return points along a side, each moved across it to the middle of the step in brightness."""
    direction = (side[-1] - side[0]) / max(math.dist(side[-1], side[0]), 1e-9)
    normal, steps = direction[::-1] * (1, -1), np.linspace(-5, 5, 41) * scale
    points = side[np.linspace(0.1 * len(side), 0.9 * len(side), POINTS).astype(int)]
    for _ in range(4):
        at = (points[:, None] + steps[:, None] * normal).astype(np.float32)
        profiles = cv2.remap(smooth, at[..., 0], at[..., 1], 1, borderMode=cv2.BORDER_REPLICATE)
        rises = np.diff(profiles, axis=1)
        rises *= np.sign(rises.sum())
        weights = np.maximum(rises, 0) ** 2 + 1e-12
        points = points + np.outer(
            weights @ (steps[1:] + steps[:-1]) / 2 / weights.sum(axis=1), normal
        )
    # A side is a gentle curve. What lies off it is a finger, or something behind.
    along, across = (points - points[0]) @ direction, (points - points[0]) @ normal
    terms = np.vander(along / (np.ptp(along) + 1e-9), 4)
    inliers = np.ones(POINTS, bool)
    for _ in range(3):
        misses = np.abs(
            terms @ np.linalg.lstsq(terms[inliers], across[inliers], rcond=None)[0] - across
        )
        inliers = misses < 4.5 * np.median(misses) + 0.02
    return np.asarray(points[inliers & (misses < 0.6 * scale) & (rises.sum(axis=1) > 8)])
