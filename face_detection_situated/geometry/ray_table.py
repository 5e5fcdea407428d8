"""A camera's rays and magnification on a grid, for compiled code to interpolate."""

from functools import lru_cache

import numpy as np

from face_detection_situated.base.arrays import Floats
from face_detection_situated.geometry.camera import Camera

NODES = 64  # intervals along the image's longer side


@lru_cache(maxsize=32)
def ray_table(camera: Camera) -> tuple[Floats, float]:
    """Return a table (rows, columns, 5) and its spacing in pixels.

    Each node holds the unit ray, then the least and the greatest pixels per radian over all
    directions, between which a head's width lies whatever the lens and the roll. Node (0, 0) is the
    image's outer corner. Where the lens model has no ray, the node is NaN.
    """
    spacing = max(camera.width, camera.height) / NODES
    rows, columns = int(camera.height / spacing) + 2, int(camera.width / spacing) + 2
    pixels = np.mgrid[:rows, :columns][::-1].reshape(2, -1).T * spacing - 0.5
    rays = camera.rays(pixels)
    across, down = (
        (camera.rays(pixels + step) - camera.rays(pixels - step)) for step in np.eye(2) / 2
    )
    a, b, c = (across**2).sum(axis=1), (across * down).sum(axis=1), (down**2).sum(axis=1)
    mean, spread = (a + c) / 2, np.hypot((a - c) / 2, b)
    with np.errstate(all="ignore"):
        table = np.column_stack([rays, (mean + spread) ** -0.5, (mean - spread) ** -0.5])
    table[~np.isfinite(table).all(axis=1)] = np.nan
    return np.ascontiguousarray(table, np.float32).reshape(rows, columns, 5), spacing
