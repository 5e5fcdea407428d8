"""Distortion from a photographed grid: a polynomial map, and the `plumb_bob` lens nearest to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.calibration.estimates import least_squares, robust_spread
from face_detection_situated.calibration.intrinsics.solver import rms
from face_detection_situated.geometry.camera import Camera

MAX_ERROR = 0.05  # of a cell; a rougher lattice is not a regular grid
# The usual size of p1 and p2. On one flat grid they look just like a shift of the centre.
TANGENTIAL = 0.001
FITTED_CELLS = 300


def _terms(points: Doubles, degree: int) -> Doubles:
    x, y = points.T
    return np.column_stack([x**i * y**j for i in range(degree + 1) for j in range(degree + 1 - i)])


@dataclass(frozen=True, eq=False)
class GridMap:
    """A least-squares polynomial that takes a photographed grid to a regular one.

    Attributes:
        pixels: The cells that it was fitted to. It holds only among them.
        degree: At least 3, since radial distortion is cubic.
        bend: RMS pixels between the photographed grid and the regular one.
        error: The same after the map.
    """

    pixels: Doubles
    degree: int
    coefficients: Doubles
    bend: float
    error: float

    def __call__(self, pixels: ArrayLike) -> Doubles:
        """Return where pixels (n, 2) lie once straight lines are straight."""
        scaled = (np.asarray(pixels) - self.pixels.mean(axis=0)) / self.pixels.std()
        return _terms(scaled, self.degree) @ self.coefficients


def fit_grid_map(places: Doubles, pixels: Doubles) -> GridMap | None:
    """Return the map for a lattice's cells, or None if they are not regular.

    The regular grid is drawn in perspective, so the camera need not face the grid squarely.
    """
    inliers = np.ones(len(places), bool)
    degree = 5 if len(places) >= 60 else 3
    for _ in range(4):
        used = pixels[inliers]
        if (homography := cv2.findHomography(places[inliers], used)[0]) is None:
            return None
        regular = cv2.perspectiveTransform(places[None], homography)[0]
        terms = _terms((pixels - used.mean(axis=0)) / used.std(), degree)
        coefficients = np.linalg.lstsq(terms[inliers], regular[inliers], rcond=None)[0]
        errors = terms @ coefficients - regular
        fitted = GridMap(
            used, degree, coefficients, rms(used - regular[inliers]), rms(errors[inliers])
        )
        inliers = np.hypot(*errors.T) < 4 * robust_spread(np.hypot(*errors.T)) + 0.1
    cell = math.sqrt(np.ptp(pixels, axis=0).prod() / len(pixels))
    return fitted if fitted.error < MAX_ERROR * cell else None


def fit_distortion(
    maps: Sequence[GridMap], guess: Camera, doubt: Doubles
) -> tuple[Camera, Doubles]:
    """Return the camera that matches the maps, and the covariance of its cx, cy, k1, k2, p1, p2.

    The focal length stays the guess's. `doubt` is the standard deviation of its cx and cy.
    """
    focal, centre = np.array([guess.fx, guess.fy]), np.array([guess.cx, guess.cy])
    cells = [grid.pixels[:: math.ceil(len(grid.pixels) / FITTED_CELLS)] for grid in maps]
    straight = [(grid(some) - centre) / focal for grid, some in zip(maps, cells, strict=True)]
    # The map has smoothed the cells' noise away, and what it cannot follow is not in its error.
    noise = 2 * max(0.02, *(grid.error for grid in maps))

    def camera(values: Doubles) -> Camera:
        cx, cy = centre + values[:2] * focal
        return replace(guess, cx=cx, cy=cy, distortion=(*values[2:6], 0), model="plumb_bob")

    def errors(values: Doubles) -> Doubles:
        lens, misses = camera(values), []
        for seen, points, view in zip(cells, straight, values[6:].reshape(-1, 8), strict=True):
            rays = (
                np.insert(points, 2, 1, axis=1) @ (np.eye(3) + np.append(view, 0).reshape(3, 3)).T
            )
            misses.append((lens.project(rays) - seen).ravel() / noise)
        return np.concatenate([*misses, values[:2] * focal / doubt, values[4:6] / TANGENTIAL])

    values, covariance = least_squares(errors, np.zeros(6 + 8 * len(maps)))
    covariance *= max(float(np.mean(errors(values) ** 2)), 1)
    units = np.append(focal, np.ones(4))
    return camera(values), covariance[:6, :6] * np.outer(units, units)
