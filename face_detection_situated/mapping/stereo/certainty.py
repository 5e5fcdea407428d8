"""How far each inverse depth can be trusted, and where it is not known at all.

Errors are standard deviations in planes of the sweep, and windows are in pixels.
"""

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import FARTHEST
from face_detection_situated.mapping.stereo.noise import (
    HALF_SIZE_GAIN,
    coarse_noise,
    half_size_gradients,
)
from face_detection_situated.mapping.stereo.refinement import Refined
from face_detection_situated.mapping.stereo.registration import Registration
from face_detection_situated.mapping.stereo.sweep import PLANE_STEP

MIN_NOISE = 0.6  # grey levels; rounding and compression leave about this much
JAGGEDNESS = 0.15  # of a line's gradient, which its pixels' steps show along the line
MAX_TEXTURE = 30  # keeps one strong edge from vouching for a whole window

# A pixel is unknown if its wide window has less texture, support or consensus than this.
MIN_TEXTURE, MIN_SUPPORT, MIN_CONSENSUS = 1.5, 0.4, 0.42
NEAR_TEXTURE_WINDOW, WIDE_TEXTURE_WINDOW = 9, 31  # at half size
SUPPORT_WINDOW = 21
CONSENSUS_WINDOWS = 15, 61

MIN_ERROR = 0.1
READINGS_PER_ERROR = 4  # so many neighbouring readings err alike, and count as one
PLAIN_ERROR = 1.5  # where the texture is twice the noise's; such a surface is filled from its rim
MIN_EXCESS_TEXTURE = 0.5  # over the noise's; it caps that error
STEP_ERROR, STEP_WINDOW = 1 / 3, 3  # of the range of inverse depths in the window
SMEAR_ERROR, SMEAR_WINDOW = 0.45, 7  # the same in blurred frames, where near surfaces spread
UNSUPPORTED_ERROR = 1.5  # where no view agrees
FULL_CONSENSUS, DISSENT_ERROR = 0.7, 10  # the error for each unit by which consensus falls short

SCALE_ERROR = 0.02  # of the depth; the standard deviation of odometry's distances
UNMODELLED = 1.25  # times the adjustment's own error, for a moving camera's uneven speed
HALF_CONFIDENT_SHARE = 0.11  # of the depth; an error that whole areas share may be this large
FULL_BASELINE, MIN_BASELINE = 0.7, 0.05  # shares of the longest; the error grows between them
SPREAD_WINDOW = 31  # over which blur may give a far surface the depth of a near one


def _texture(grey: Bytes, lens: Camera, shift: Doubles, noise: float) -> Floats:
    """Return, at half size, the squared gradient along the motion, in multiples of the noise's."""
    by_x, by_y = half_size_gradients(grey)
    y, x = (2 * np.arange(length, dtype=np.float32) for length in by_x.shape)
    flow_x, flow_y, flow_z = (lens.matrix @ shift).tolist()
    across, down = flow_x - flow_z * x, (flow_y - flow_z * y)[:, None]
    gradient, jagged = across * by_x + down * by_y, JAGGEDNESS * (down * by_x - across * by_y)
    of_noise = HALF_SIZE_GAIN * max(noise, MIN_NOISE) ** 2 * (across**2 + down**2 + 1e-6)
    of_noise += cv2.blur(jagged**2, (3, 3))
    return np.asarray(np.minimum(gradient**2 / of_noise, MAX_TEXTURE), np.float32)


def _steps(inverse: Floats, window: int, spacing: float) -> Floats:
    """Return how many planes the inverse depths around each pixel span."""
    span = cv2.morphologyEx(inverse, cv2.MORPH_GRADIENT, np.ones((window, window), np.uint8))
    return np.asarray(span / np.float32(spacing))


def _matching_variance(refined: Refined, detail: Floats, spacing: float) -> Floats:
    """Return each inverse depth's variance; infinite if nothing speaks for it.

    `detail` is from `_texture`.
    """
    near, wide = (
        np.asarray(cv2.resize(cv2.blur(detail, (n, n)), refined.inverse.shape[::-1]))
        for n in (NEAR_TEXTURE_WINDOW, WIDE_TEXTURE_WINDOW)
    )
    variance = MIN_ERROR**2 + READINGS_PER_ERROR / (refined.information * np.float32(spacing**2))
    variance += (PLAIN_ERROR / np.maximum(near - 1, MIN_EXCESS_TEXTURE)) ** 2
    variance += (STEP_ERROR * _steps(refined.inverse, STEP_WINDOW, spacing)) ** 2
    variance += (UNSUPPORTED_ERROR * (1 - refined.support)) ** 2
    # Occlusion lowers the consensus along a narrow band, and something that moved over an area.
    consensus = np.maximum(*(cv2.blur(refined.consensus, (n, n)) for n in CONSENSUS_WINDOWS))
    variance += (DISSENT_ERROR * np.maximum(FULL_CONSENSUS - consensus, 0)) ** 2
    unmatched = cv2.blur(refined.support, (SUPPORT_WINDOW, SUPPORT_WINDOW)) < MIN_SUPPORT
    variance[(wide < MIN_TEXTURE) | (consensus < MIN_CONSENSUS) | unmatched] = np.inf
    return np.asarray(variance, np.float32)


def assess(
    refined: Refined, registered: Registration, lens: Camera, spacing: float, noise: float
) -> tuple[Floats, Floats]:
    """Return each inverse depth's standard deviation in 1 / m, and its confidence.

    Confidence is a half where the match is good to one plane, or the systematic error is a ninth
    of the depth, whichever is worse.
    """
    inverse, grey = refined.inverse, registered.reference.grey
    common = (registered.common_error.sigma(inverse, lens) / np.float32(spacing)) ** 2
    if registered.warp is None:
        # Still frames can place the poses to within a plane too. If not, something is amiss.
        systematic, local, farthest = common, common, inverse
    else:
        # Blur removes faint texture but not the sensor's own patterns, which then match.
        noise = max(noise, coarse_noise(grey))
        local = (SMEAR_ERROR * _steps(inverse, SMEAR_WINDOW, spacing)) ** 2
        # Views beside the reference agree with any depth, so a far one must agree too.
        baseline = cv2.blur(refined.baseline, (SUPPORT_WINDOW, SUPPORT_WINDOW))
        local += (FULL_BASELINE / np.clip(baseline, MIN_BASELINE, FULL_BASELINE) - 1) ** 2
        systematic = UNMODELLED**2 * common + local
        # A pixel must not count as precise merely because it was put too near.
        window = np.ones((SPREAD_WINDOW, SPREAD_WINDOW), np.uint8)
        farthest = np.asarray(cv2.erode(inverse, window))
    systematic = systematic + (registered.scatter / PLANE_STEP) ** 2
    detail = _texture(grey, lens, registered.views[-1].shift, noise)
    matching = _matching_variance(refined, detail, spacing)
    sigma = np.sqrt((matching + systematic) * spacing**2 + (SCALE_ERROR * inverse) ** 2)
    tolerance = HALF_CONFIDENT_SHARE * np.maximum(farthest, 1 / FARTHEST) / spacing
    return sigma, 1 / (1 + np.maximum(matching + local, systematic / tolerance**2))
