"""Ray-casting flat, textured panels through any `Camera`."""

import math
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Bytes, Doubles, Floats, Indices
from face_detection_situated.base.compiled import kernel
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import plane_points
from face_detection_situated.geometry.poses import Pose, inverse, transform


class Texture:
    """A BGR or BGRA picture with its reductions, side by side in one array."""

    def __init__(self, picture: Bytes) -> None:
        level = picture if picture.shape[2] == 4 else cv2.cvtColor(picture, cv2.COLOR_BGR2BGRA)
        self.pixels = np.zeros((level.shape[0], 2 * level.shape[1], 4), np.uint8)
        levels, left = [], 0
        while min(level.shape[:2]) >= 2:
            height, width = level.shape[:2]
            self.pixels[:height, left : left + width] = level
            levels.append((left, width, height))
            left += width
            level = cv2.resize(level, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
        self.levels = np.array(levels, np.int64)


class Panel:
    """A textured parallelogram: its top left corner, and the edges that go right and down."""

    def __init__(
        self, texture: Texture, corner: ArrayLike, right: ArrayLike, down: ArrayLike
    ) -> None:
        self.texture = texture
        self.corner, self.right, self.down = (np.asarray(v, float) for v in (corner, right, down))


@kernel
def _paint(
    rays: Floats,
    solve: Doubles,
    footprint: float,
    pixels: Bytes,
    levels: Indices,
    image: Bytes,
    depth: Floats,
) -> None:
    """Draw one panel where it is nearer than `depth`. `solve` takes a ray to (u, v, 1) / z."""
    for row in range(rays.shape[0]):
        for column in range(rays.shape[1]):
            x, y = rays[row, column, 0], rays[row, column, 1]
            nearness = solve[2, 0] * x + solve[2, 1] * y + solve[2, 2]
            u = solve[0, 0] * x + solve[0, 1] * y + solve[0, 2]
            v = solve[1, 0] * x + solve[1, 1] * y + solve[1, 2]
            if not (0 <= u < nearness and 0 <= v < nearness and nearness * depth[row, column] > 1):
                continue
            z = 1 / nearness
            u, v = u * z, v * z
            level, texels = 0, footprint * z
            while texels > 1.5 and level + 1 < len(levels):
                level, texels = level + 1, texels / 2
            left, width, height = levels[level, 0], levels[level, 1], levels[level, 2]
            u = min(max(u * width - 0.5, 0.0), width - 1.001) + left
            v = min(max(v * height - 0.5, 0.0), height - 1.001)
            i, j = int(v), int(u)
            u, v = u - j, v - i
            cover = 0.0
            for channel in range(3, -1, -1):
                above = (1 - u) * pixels[i, j, channel] + u * pixels[i, j + 1, channel]
                below = (1 - u) * pixels[i + 1, j, channel] + u * pixels[i + 1, j + 1, channel]
                value = (1 - v) * above + v * below
                if channel == 3:
                    cover = value / 255
                else:
                    behind = (1 - cover) * image[row, column, channel]
                    image[row, column, channel] = cover * value + behind + 0.5
            if cover > 0.5:
                depth[row, column] = z


def render(panels: Sequence[Panel], camera: Camera, pose: Pose) -> tuple[Bytes, Floats]:
    """Return the BGR image and its depth, NaN where nothing is hit, from an optical pose.

    Soft edges blend with what is drawn before them, so list the panels that have them last.
    """
    rays, to_camera = plane_points(camera), inverse(pose)
    image = np.zeros((camera.height, camera.width, 3), np.uint8)
    depth = np.full((camera.height, camera.width), np.inf, np.float32)
    for panel in panels:
        edges = to_camera[:3, :3] @ np.column_stack([panel.right, panel.down])
        basis = np.column_stack([edges, transform(to_camera, panel.corner)])
        if abs(np.linalg.det(basis)) > 1e-9:
            texture = panel.texture
            footprint = texture.levels[0, 1] / (math.hypot(*panel.right) * camera.fx)
            _paint(
                rays, np.linalg.inv(basis), footprint, texture.pixels, texture.levels, image, depth
            )
    depth[np.isinf(depth)] = np.nan
    return image, depth
