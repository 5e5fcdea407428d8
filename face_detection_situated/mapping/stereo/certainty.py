"""How far each inverse depth can be trusted, and where it is not known at all."""

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.mapping.stereo.refinement import Refined

MIN_TEXTURE = 1.5  # squared gradient, in multiples of what noise alone gives
MIN_SUPPORT, MIN_CONSENSUS = 0.4, 0.42


def texture(grey: Bytes, lens: Camera, shift: Doubles, noise: float) -> Floats:
    """Return, at half size, the squared gradient along the motion, in multiples of the noise's."""
    half = cv2.pyrDown(grey.astype(np.float32))
    y, x = (2 * np.arange(length, dtype=np.float32) for length in half.shape)
    flow_x, flow_y, flow_z = (lens.matrix @ shift).tolist()
    across, down = flow_x - flow_z * x, (flow_y - flow_z * y)[:, None]
    by_x, by_y = cv2.Sobel(half, -1, 1, 0, ksize=1), cv2.Sobel(half, -1, 0, 1, ksize=1)
    # A line that runs with the motion shows only its own jaggedness along it.
    slope, jagged = across * by_x + down * by_y, 0.15 * (down * by_x - across * by_y)
    of_noise = 0.15 * max(noise, 0.6) ** 2 * (across**2 + down**2 + 1e-6) + cv2.blur(
        jagged**2, (3, 3)
    )
    return np.asarray(np.minimum(slope**2 / of_noise, 30), np.float32)


def matching_error(refined: Refined, detail: Floats, spacing: float) -> Floats:
    """Return each inverse depth's standard deviation in planes; infinite if nothing speaks for it.

    `detail` is from `texture`.
    """
    size = refined.inverse.shape[::-1]
    near, wide = (np.asarray(cv2.resize(cv2.blur(detail, (n, n)), size)) for n in (9, 31))
    around = np.ones((3, 3), np.uint8)
    step = cv2.morphologyEx(refined.inverse, cv2.MORPH_GRADIENT, around) / np.float32(spacing)
    variance = 0.1**2 + 4 / (refined.information * np.float32(spacing**2))
    variance += (1.5 / np.maximum(near - 1, 0.5)) ** 2  # a plain surface is filled in from its rim
    variance += (step / 3) ** 2 + (1.5 * (1 - refined.support)) ** 2
    # Occlusion silences one side along a narrow band. Something that moved does so over an area.
    consensus = np.maximum(*(cv2.blur(refined.consensus, (n, n)) for n in (15, 61)))
    variance += (10 * np.maximum(0.7 - consensus, 0)) ** 2
    unmatched = cv2.blur(refined.support, (21, 21)) < MIN_SUPPORT
    variance[(wide < MIN_TEXTURE) | (consensus < MIN_CONSENSUS) | unmatched] = np.inf
    return np.asarray(np.sqrt(variance), np.float32)
