"""Depth image files."""

from pathlib import Path

import numpy as np

from face_detection_situated.base.arrays import Floats
from face_detection_situated.base.errors import InputError
from face_detection_situated.formats.image_file import read_pixels, write_image
from face_detection_situated.geometry.depth_image import DepthImage


def read_depth(path: Path, unit: float = 0) -> Floats:
    """Return metres, NaN where unknown. Without `unit`, 16 bits are millimetres, floats metres."""
    values = read_pixels(path)
    if values.ndim != 2 or not (values.dtype == np.uint16 or values.dtype.kind == "f"):
        raise InputError(f"{path} is not a depth image: it needs one 16-bit or floating channel")
    return DepthImage(values, unit or (0.001 if values.dtype == np.uint16 else 1)).metres()


def write_depth(path: Path, metres: Floats, author: str) -> None:
    """Write 16-bit millimetres. What is unknown, or too far for 16 bits, is 0."""
    millimetres = np.rint(1000 * metres)
    fits = (millimetres > 0) & (millimetres <= np.iinfo(np.uint16).max)
    write_image(path, np.where(fits, millimetres, 0).astype(np.uint16), author)
