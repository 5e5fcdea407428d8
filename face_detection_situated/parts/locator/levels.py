"""The image at each scale, and the scales that depth allows."""

import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Doubles, Mask
from face_detection_situated.geometry.camera import to_grey
from face_detection_situated.search.frame import Frame

EYE_DISTANCE = 12.0  # pixels, on the level that suits a face; it is then about 28 wide
STEP = 2 ** (1 / 3)
SMALLEST_SIDE = 20
MAX_LEVEL_PIXELS = 1 << 22  # larger levels are left out: 1080p is searched down to 20 px faces
# Metres between the eyes, from a turned child's to a large adult's, widened by a level's span.
EYE_METRES = 0.036, 0.095


@dataclass(frozen=True)
class Level:
    """A grey copy of an image, and the image's pixels in each of its own, across and down."""

    image: Bytes
    scale: Doubles

    def to_image(self, points: NDArray[Any]) -> Doubles:
        """Return where this level's points are in the image."""
        return np.asarray((points + 0.5) * self.scale - 0.5)

    def from_image(self, points: NDArray[Any]) -> Doubles:
        """Return where the image's points are on this level."""
        return np.asarray((points + 0.5) / self.scale - 0.5)


def pyramid(image: Bytes) -> list[Level]:
    """Return the levels from the smallest to the largest, which enlarges the image by one step."""
    source = cv2.normalize(to_grey(image), np.empty(0), 0, 255, cv2.NORM_MINMAX)
    size = np.array(source.shape[::-1], float)
    levels = []
    for index in range(-1, math.floor(math.log(size.min() / SMALLEST_SIDE, STEP)) + 1):
        width, height = (round(side / STEP**index) for side in size.tolist())
        wanted = width * height <= MAX_LEVEL_PIXELS
        if index >= 0 or wanted:
            scaled = cv2.resize(source, (width, height))
            source = scaled if index >= 0 else source
        if wanted:
            levels.append(Level(np.asarray(scaled, np.uint8), size / (width, height)))
    return levels[::-1]


class DepthScale:
    """Rules out the places where measured depth gives a face another size than a level's."""

    def __init__(self, frame: Frame) -> None:
        self._pixels_a_metre = None
        depth, camera = frame.depth_image, frame.camera
        if camera is not None and depth is not None and not depth.stale:
            self._pixels_a_metre = np.float32(camera.fx) / depth.metres()

    def allowed(self, level: Level) -> Mask | None:
        """Return the level's pixels at which a part may lie; None when there is no depth."""
        if self._pixels_a_metre is None:
            return None
        size = level.image.shape[::-1]
        density = cv2.resize(self._pixels_a_metre, size, interpolation=cv2.INTER_NEAREST)
        pixels = EYE_DISTANCE * level.scale[0]
        wrong = (density < pixels / EYE_METRES[1]) | (density > pixels / EYE_METRES[0])
        return np.asarray(~wrong)  # unknown depth is NaN, so it is never wrong
