"""Depth for people to look at."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import plane_points
from face_detection_situated.mapping.map_file import ply

_VERTEX = [*((name, "<f4") for name in "xyz"), *((name, "u1") for name in ("red", "green", "blue"))]


def coloured(depth: Floats) -> Bytes:
    """Return a BGR picture: red is nearest, blue farthest, and black unknown."""
    known = np.isfinite(depth)
    near, far = np.log(np.percentile(depth[known], (1, 99))) if known.any() else (0, 1)
    shades = np.nan_to_num((far - np.log(depth)) / max(far - near, 0.1)).clip(0, 1) * 225 + 20
    picture = cv2.applyColorMap(shades.astype(np.uint8), cv2.COLORMAP_TURBO)
    return np.asarray(picture * known[..., None], np.uint8)


def cloud(depth: Floats, image: NDArray[Any], camera: Camera, comment: str) -> bytes:
    """Return a PLY file of the known pixels, in the optical frame and the image's colours."""
    points = depth[..., None] * plane_points(camera)
    known = np.isfinite(points).all(axis=2)
    colours = np.broadcast_to(np.atleast_3d(image), points.shape)[known]
    return ply(
        np.rec.fromarrays([*points[known].T, *colours.T[::-1]], np.dtype(_VERTEX)), [comment]
    )
