"""A camera's sensor noise, as a standard deviation in grey levels."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import to_grey

PLAIN_SHARE = 0.3  # of an image, in which its finest grain is taken to be noise
BLANK_SHARE = 0.03  # of an image, in which all of its gradient is taken to be noise
WINDOW = 9  # pixels
BURNT_OUT = 250  # grey levels; such pixels show no noise
MAX_COARSE_NOISE = 3.0  # grey levels; an image whose blankest part has more is textured all over
HALF_SIZE_GAIN = 0.15  # the variance of `half_size_gradients` for white noise of variance 1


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
    return math.sqrt(np.quantile(cv2.blur(grain**2, (WINDOW, WINDOW))[::4, ::4], PLAIN_SHARE))


def half_size_gradients(grey: Bytes) -> tuple[Floats, Floats]:
    """Return the central differences across and down, at half size."""
    half = cv2.pyrDown(grey.astype(np.float32))
    by_x, by_y = (np.asarray(cv2.Sobel(half, -1, dx, 1 - dx, ksize=1), np.float32) for dx in (1, 0))
    return by_x, by_y


def coarse_noise(grey: Bytes) -> float:
    """Return the white noise that would give the gradients in the blankest parts of an image.

    Unlike `guess_noise`, it sees noise that spans several pixels, such as a sensor's stripes.
    """
    window = WINDOW, WINDOW
    unclipped = cv2.dilate(grey, np.ones(window, np.uint8))[::2, ::2] < BURNT_OUT
    if not unclipped.any():
        return 0.0
    energy = np.maximum(*(cv2.blur(each**2, window) for each in half_size_gradients(grey)))
    variance = max(float(np.quantile(energy[unclipped], BLANK_SHARE)), 0) / HALF_SIZE_GAIN
    return min(math.sqrt(variance), MAX_COARSE_NOISE)
