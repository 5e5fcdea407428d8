"""Finding the floor in a depth image."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Floats, Mask
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.ground import Ground

Points = Floats

# Past these the floor cannot be told from a wall.
MAX_TILT = math.radians(56)
MAX_ROLL = math.radians(35)

MAX_RANGE = 8.0
MIN_HEIGHT, MAX_HEIGHT = 0.08, 4.5
MIN_SHARE = 0.02  # of the points, on the floor
MAX_SHARE_BELOW = 0.015  # reflections put a few points under a real floor
MIN_SPANS = (0.85, 1.4)  # metres; a desk or a bed is smaller in one direction
MIN_AGREEMENT = math.cos(math.radians(15))
TRIALS = 96


def fit_ground(depth: NDArray[Any] | DepthImage, camera: Camera) -> Ground | None:
    """Return the floor, or None when none is in view.

    The floor is a plane that faces roughly up, has next to nothing under it, and is larger than
    furniture.
    """
    depth = DepthImage.of(depth, camera.width, camera.height)
    points, normals = _surfaces(depth.points(camera, max(1, depth.values.shape[1] // 80)))
    upward = _faces_up(normals, 0.15)
    if upward.sum() < max(30, MIN_SHARE * len(points)):
        return None
    level, level_normals = points[upward], normals[upward]
    tolerance = 0.015 + 0.003 * level[:, 2] ** 2
    left = np.ones(len(level), bool)
    for _ in range(4):
        if left.sum() < max(30, MIN_SHARE * len(points)):
            break
        seeds = np.flatnonzero(left)[np.linspace(0, left.sum() - 1, TRIALS).astype(int)]
        ups = level_normals[seeds]
        # einsum, because a matrix product this large would wake BLAS's spinning threads.
        gaps = np.abs(np.einsum("ik,jk->ij", level[left], ups) - (level[seeds] * ups).sum(axis=1))
        seed = seeds[(gaps < 2 * tolerance[left, None]).sum(axis=0).argmax()]
        up, height = level_normals[seed], -float(level[seed] @ level_normals[seed])
        for width in (3, 2, 1.5, 1, 1):
            on = (np.abs(level @ up + height) < width * tolerance) & (level_normals @ up > 0.85)
            if on.sum() < 10:
                break
            up, height, axes = _plane(level[on], tolerance[on] ** -1)
        else:
            # A plane that merely slices through clutter has points whose normals scatter.
            solid = np.median(level_normals[on] @ up) > MIN_AGREEMENT
            if solid and _is_floor(points, level[on] @ axes, up, height):
                return Ground(up, height, fitted=True)
        left &= ~on
        left[seed] = False
    return None


def _surfaces(grid: Points) -> tuple[Points, Points]:
    """Return the points of a grid, each with its unit normal towards the camera, or NaN."""
    if min(grid.shape[:2]) < 5:
        return np.zeros((0, 3), np.float32), np.zeros((0, 3), np.float32)
    normals = np.full_like(grid, np.nan)
    normals[1:-1, 2:-2] = np.cross(
        grid[2:, 2:-2] - grid[:-2, 2:-2], grid[1:-1, 4:] - grid[1:-1, :-4]
    )
    near = grid[..., 2] < MAX_RANGE
    normals = normals[near]
    with np.errstate(invalid="ignore"):
        return grid[near], normals / np.sqrt(np.einsum("ij,ij->i", normals, normals))[:, None]


def _faces_up(normals: Points, slack: float) -> Mask:
    x, y, z = normals.T
    within = (np.abs(z) < math.sin(MAX_TILT + slack)) & (
        np.abs(x) < -y * math.tan(MAX_ROLL + slack)
    )
    return np.asarray(within)


def _plane(points: Points, weights: Points) -> tuple[Points, float, Points]:
    """Return the best plane's upward normal, the camera's height, and its short and long axes."""
    centre = weights @ points / weights.sum()
    offsets = points - centre
    axes = np.linalg.eigh((offsets.T * weights) @ offsets)[1]
    up = axes[:, 0] * -np.sign(axes[1, 0])
    return up, -float(centre @ up), axes[:, 1:]


def _is_floor(points: Points, on_plane: Points, up: Points, height: float) -> bool:
    if not (MIN_HEIGHT < height < MAX_HEIGHT and _faces_up(up, 0)):
        return False
    below = points @ up + height < -(0.08 + 0.008 * points[:, 2] ** 2)
    low, high = np.percentile(on_plane, (2, 98), axis=0)
    large = len(on_plane) >= MIN_SHARE * len(points) and (np.sort(high - low) >= MIN_SPANS).all()
    return bool(large and below.mean() <= MAX_SHARE_BELOW)
