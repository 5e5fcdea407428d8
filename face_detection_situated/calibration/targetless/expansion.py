"""The optical centre as the focus of expansion, while the camera moves along its axis."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.base.errors import InputError
from face_detection_situated.calibration.estimates import least_squares, robust_spread, student
from face_detection_situated.calibration.targets.finding import SEARCH_SIDES, enlarged, shrunk
from face_detection_situated.geometry.camera import Camera

MIN_TRACKS = 25
LONG, SHORT = 0.025, 0.005  # of the image's width: the flow that ends a stretch, and the least
ADVICE = (
    "film a textured scene while driving straight ahead, with the camera level and facing ahead"
)

Stretch = tuple[Doubles, Doubles]  # the pixels where tracks began and ended


def track(images: Iterable[Bytes]) -> Iterator[Stretch]:
    """Follow corners through grey images, in stretches that are long enough to have a direction."""
    first = points = np.zeros((0, 2), np.float32)
    before, flow = None, 0.0
    for grey in images:
        small = shrunk(grey, SEARCH_SIDES[1])
        if before is not None and len(points):
            ahead, found, _ = cv2.calcOpticalFlowPyrLK(before, small, points, points.copy())
            back = cv2.calcOpticalFlowPyrLK(small, before, ahead, points.copy())[0]
            good = (found.ravel() == 1) & (np.hypot(*(back - points).T) < 0.4)
            first, points = first[good], np.asarray(ahead[good], np.float32)
        enough = len(points) >= MIN_TRACKS
        flow = float(np.median(np.hypot(*(points - first).T))) / small.shape[1] if enough else 0
        stretch = (
            enlarged(first.astype(float), small, grey),
            enlarged(points.astype(float), small, grey),
        )
        if flow > LONG:
            yield stretch
        if flow > LONG or not enough:
            corners = cv2.goodFeaturesToTrack(small, 400, 0.01, max(small.shape) / 80)
            first = points = np.asarray([] if corners is None else corners, "f4").reshape(-1, 2)
        before = small
    if SHORT < flow <= LONG:
        yield stretch


def _focus(first: Doubles, last: Doubles) -> tuple[Doubles, Doubles] | None:
    """Return the point that tracks lead from and its variances, or None if they do not meet."""

    def misses(focus: Doubles, some: Any = ...) -> Doubles:
        (a, b), (c, d) = (first[some] - focus).T, (last[some] - focus).T
        return np.asarray((a * d - b * c) / np.sqrt(a * a + b * b + c * c + d * d + 1e-9))

    lines: Doubles = np.cross(np.insert(first, 2, 1, axis=1), np.insert(last, 2, 1, axis=1))
    pairs = np.random.default_rng(0).integers(len(lines), size=(2, 100))
    meetings = np.cross(lines[pairs[0]], lines[pairs[1]])
    meetings = meetings[np.abs(meetings[:, 2]) > 1e-9]
    if not len(meetings):
        return None
    focus = min(meetings[:, :2] / meetings[:, 2:], key=lambda at: float(np.median(abs(misses(at)))))
    for _ in range(3):
        noise = 1.48 * float(np.median(np.abs(misses(focus)))) + 1e-3
        inliers = np.abs(misses(focus)) < 3 * noise
        focus, covariance = least_squares(partial(misses, some=inliers), focus)
    straight = noise < 0.06 * np.median(np.hypot(*(last - first).T))
    return (focus, np.diag(covariance) * noise**2) if straight else None


def focus_of_expansion(stretches: Sequence[Stretch], camera: Camera) -> tuple[Doubles, Doubles]:
    """Return the focus's pixel and its standard deviations. `camera` straightens the tracks."""
    focal, centre = np.array([camera.fx, camera.fy]), np.array([camera.cx, camera.cy])
    size, found = np.array([camera.width, camera.height]), []
    for stretch in stretches:
        ends = np.array([rays[:, :2] / rays[:, 2:] * focal for rays in map(camera.rays, stretch)])
        ends = ends[:, np.isfinite(ends).all(axis=(0, 2))] + centre
        if ends.shape[1] >= MIN_TRACKS and (focus := _focus(ends[0], ends[1])):
            found.append(focus)
    if not found:
        raise InputError(f"the images show no steady motion towards one point; {ADVICE}")
    foci, variances = (np.array(column) for column in zip(*found, strict=True))
    gaps = np.hypot(*(foci - np.median(foci, axis=0)).T)
    inliers = gaps <= 4 * robust_spread(gaps) + 1
    foci, variances = foci[inliers], variances[inliers]
    spread, mean = np.sqrt(variances.mean(axis=0) / len(foci)), foci.mean(axis=0)
    if len(foci) > 1:
        scatter = foci.std(axis=0, ddof=1) / np.sqrt(len(foci))
        spread = np.maximum(spread, scatter * student(len(foci) - 1) / 1.96)
    if (np.abs(mean - size / 2) > 0.1 * size.max()).any() or (spread > 0.03 * size.max()).any():
        raise InputError(
            f"the camera moves towards the pixel ({mean[0]:.0f}, {mean[1]:.0f}) +/- "
            f"{1.96 * spread.max():.0f}, which cannot serve as its centre; {ADVICE}"
        )
    return mean, spread
