"""Holding depth and the floor against each other, and against what rooms are like."""

import math
from dataclasses import replace

import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import FARTHEST, NEAREST, DepthImage, plane_points
from face_detection_situated.geometry.fit_ground import fit_ground
from face_detection_situated.geometry.ground import Ground

COLUMNS = 20  # of the depth that are read
ALL_NEAR, ALL_FAR = 0.75, 9.0  # metres; a robot seldom sees nothing beyond, or nothing within
MAX_HEIGHT_GAP, MAX_ANGLE_GAP = 0.2, math.radians(6)
MAX_HEIGHT_SHARE = 0.3  # of the height, which is the tighter bound for a low camera


class DepthSample:
    """A few hundred readings of a depth image, as they came."""

    def __init__(self, depth: DepthImage, camera: Camera) -> None:
        rows, columns = depth.values.shape
        step = max(1, columns // COLUMNS)
        readings = depth.values[::step, ::step].ravel().astype(float) * depth.unit
        rays = plane_points(camera.resized(columns, rows), step).reshape(-1, 3)
        valid = np.isfinite(readings) & (readings > 0)
        order = np.argsort(readings[valid])
        self._readings, self._rays = readings[valid][order], rays[valid][order]
        self._enough = valid.mean() > 0.1

    def _heights(self, ground: Ground) -> Doubles:
        return np.asarray(self._readings * (self._rays @ ground.up) + ground.height)

    def unit_problem(self, ground: Ground | None) -> str | None:
        """Return why the depth seems to be in another unit, if it does."""
        if not self._enough:
            return None
        near, far = self._readings[[len(self._readings) // 20, -1 - len(self._readings) // 20]]
        # One flat thing that fills the view may be as near or as far as it likes.
        roomlike = self._readings[-1] > 1.3 * self._readings[0]
        least, most = (ALL_NEAR, ALL_FAR) if roomlike else (NEAREST, FARTHEST)
        if far < least or near > most:
            return f"the depth runs from {near:.3g} to {far:.3g} m"
        # A wrong tilt or height cannot bury the floor this deep under itself.
        if ground is not None and ground.height > 0.1:
            steep = self._rays @ ground.up < -0.25
            buried = self._heights(ground)[steep] < -1.5 * ground.height - 1
            if steep.mean() > 0.05 and buried.mean() > 0.5:
                return "the depth reaches far under the floor"
        return None

    def shows(self, ground: Ground) -> bool:
        """Return whether a part of the depth lies on this floor, and next to none under it."""
        heights, tolerance = self._heights(ground), 0.06 + 0.02 * self._readings
        on, under = (np.abs(heights) < tolerance).sum(), (heights < -2 * tolerance).sum()
        return bool(on > 0.05 * len(heights) and under < 0.03 * len(heights))

    def lowest_level(self, ground: Ground) -> float:
        """Return how far under the camera the lowest things in view are, or 0 if none is."""
        drops = ground.height - self._heights(ground)
        return max(float(np.percentile(drops, 97)), 0.0) if self._enough else 0.0


def floor_in_any_unit(
    depth: DepthImage, camera: Camera, stated: Ground, sample: DepthSample
) -> Ground | None:
    """Return the floor that the depth shows, with the camera's height as the depth measures it.

    `fit_ground` knows a floor by its size, so the depth is first scaled to put its lowest level
    where the floor is said to be.
    """
    scale = sample.lowest_level(stated) / stated.height if stated.height > 0 else 0
    if scale and (found := fit_ground(replace(depth, unit=depth.unit / scale), camera)):
        return Ground(found.up, found.height * scale, fitted=True)
    return fit_ground(depth, camera)


def _angle(first: Ground, second: Ground) -> float:
    return math.acos(min(float(first.up @ second.up), 1))


def is_parallel(stated: Ground, fitted: Ground) -> bool:
    """Return whether two floors differ in nothing but the camera's height."""
    return _angle(stated, fitted) < MAX_ANGLE_GAP


def is_above(stated: Ground, fitted: Ground) -> bool:
    """Return whether a fitted plane is clearly nearer than the floor, as a table is."""
    return fitted.height < stated.height - MAX_HEIGHT_GAP


def floor_problem(stated: Ground, fitted: Ground) -> str | None:
    """Return how the floor that was given differs from the one in the depth, if it does."""
    gap = abs(stated.height - fitted.height)
    if gap < min(MAX_HEIGHT_GAP, MAX_HEIGHT_SHARE * stated.height) and is_parallel(stated, fitted):
        return None
    return (
        f"the camera is said to be {stated.height:.2f} m over the floor, but the depth shows a "
        f"floor {fitted.height:.2f} m under it and "
        f"{math.degrees(_angle(stated, fitted)):.0f} degrees away"
    )
