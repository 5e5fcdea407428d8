"""Warping a face so that its eyes and mouth fall on fixed points."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.base.errors import InputError

FINEST = 1024  # pixels a side at which a face is sampled
FEWEST_PIXELS = 12.0  # between the eyes of a face that is recognised
NARROWEST = 0.5  # the distance between the eyes over theirs from the mouth: less is a profile


@dataclass(frozen=True)
class Layout:
    """A normalised image's size, and where the parts go, as shares of its shorter side."""

    width: int = 128
    height: int = 128
    eye_distance: float = 0.34
    eyes_above_centre: float = 0.12
    mouth_below_eyes: float = 0.37

    @property
    def fixed_points(self) -> Doubles:
        """The pixels of the left eye, the right eye and the mouth."""
        half, row = self.eye_distance / 2, -self.eyes_above_centre
        offsets = np.array([(-half, row), (half, row), (0, row + self.mouth_below_eyes)])
        centre = (self.width - 1) / 2, (self.height - 1) / 2
        return np.asarray(offsets * min(self.width, self.height) + centre)

    @cached_property
    def barycentric(self) -> Doubles:
        """The matrix that takes a pixel (x, y, 1) to its mix of the three fixed points."""
        return np.asarray(np.linalg.inv(np.vstack([self.fixed_points.T, np.ones(3)])), float)


def four_parts(points: ArrayLike) -> Doubles:
    """Return the eyes, the nose and the mouth, given those or the detector's five landmarks."""
    points = np.asarray(points, float)
    if points.shape not in {(4, 2), (5, 2)} or not np.isfinite(points).all():
        raise InputError("a face needs its four parts or five landmarks, as finite x, y pairs")
    return np.vstack([points[:3], points[3:].mean(axis=0)])


def is_comparable(parts: Doubles) -> bool:
    """Return whether a face with these four parts is large and frontal enough to be recognised."""
    across = math.dist(parts[0], parts[1])
    down = math.dist(parts[3], (parts[0] + parts[1]) / 2)
    return across >= max(FEWEST_PIXELS, NARROWEST * down) and down >= FEWEST_PIXELS / 2


def to_source(parts: NDArray[Any], layout: Layout) -> Doubles:
    """Return the transforms (n, 2, 3) from normalised pixels to those of (n, 4, 2) parts."""
    return np.asarray(parts[:, [0, 1, 3]].transpose(0, 2, 1) @ layout.barycentric)


def warp(image: Bytes, transforms: Doubles, layout: Layout, border: int) -> Bytes:
    """Return one normalised image for each of `to_source`'s transforms."""
    faces = np.empty((len(transforms), layout.height, layout.width, *image.shape[2:]), np.uint8)
    size, flags = (layout.width, layout.height), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    for face, transform in zip(faces, transforms, strict=True):
        cv2.warpAffine(image, transform, size, face, flags, border)
    return faces


def normalise(
    image: Bytes,
    points: ArrayLike,
    layout: Layout | None = None,
    *,
    border: int = cv2.BORDER_CONSTANT,
) -> Bytes:
    """Return a face with its eyes level and its eyes and mouth on the layout's fixed points.

    Args:
        image: BGR or grey.
        points: A `Location`'s four `parts`, or a `Face`'s five `landmarks`.
        layout: 128 x 128 by default.
        border: How OpenCV fills what lies outside the image: with zeros by default.
    """
    layout = layout or Layout()
    transform = to_source(four_parts(points)[None], layout)[0]
    return sampled(image, transform, (layout.width, layout.height), border)


def sampled(image: Bytes, transform: Doubles, size: tuple[int, int], border: int) -> Bytes:
    """Return the picture of this size whose pixels a 2 x 3 transform takes to the image's."""
    # Sample a large face finely and average, or its detail would alias.
    shrinking = np.linalg.norm(transform[:, :2], 2)
    factor = max(1, min(math.ceil(shrinking - 0.25), FINEST // max(size)))
    shift = (1 / factor - 1) / 2
    fine = transform @ [(1 / factor, 0, shift), (0, 1 / factor, shift), (0, 0, 1)]
    (face,) = warp(image, fine[None], Layout(size[0] * factor, size[1] * factor), border)
    return np.asarray(cv2.resize(face, size, interpolation=cv2.INTER_AREA), np.uint8)
