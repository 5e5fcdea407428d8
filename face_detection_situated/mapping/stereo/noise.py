"""A camera's sensor noise, as a standard deviation in grey levels."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import to_grey


def measure_noise(stills: Sequence[Bytes]) -> float:
    """Return the noise in two or more frames of a camera that stood still.

    Flicker, and things that move in less than half of the image, do not count.
    """
    if len(stills) < 2 or len({image.shape for image in stills}) > 1:
        raise InputError("measuring noise takes at least two still frames of one size")
    stack = np.array([to_grey(image)[::2, ::2] for image in stills], np.float32)
    changes = np.diff(stack, axis=0)
    changes -= np.median(changes, axis=(1, 2), keepdims=True)
    return math.sqrt(np.median(cv2.blur(np.mean(changes**2, axis=0), (7, 7))) / 2)


def guess_noise(image: Bytes) -> float:
    """Return the noise that the plainer parts of one image suggest."""
    curvature = np.array([1, -2, 1], np.float32)
    grain = cv2.sepFilter2D(to_grey(image), cv2.CV_32F, curvature, curvature / 6)
    return math.sqrt(np.quantile(cv2.blur(grain**2, (9, 9))[::4, ::4], 0.3))
