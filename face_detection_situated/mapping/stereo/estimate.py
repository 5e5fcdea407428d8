"""Depth from several views of one camera whose poses are known."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import Camera, as_image, to_grey
from face_detection_situated.geometry.depth_image import FARTHEST
from face_detection_situated.geometry.poses import Pose, as_pose, inverse
from face_detection_situated.mapping.depth_estimate import MIN_CONFIDENCE, DepthEstimate
from face_detection_situated.mapping.stereo.certainty import assess
from face_detection_situated.mapping.stereo.noise import guess_noise
from face_detection_situated.mapping.stereo.refinement import refine
from face_detection_situated.mapping.stereo.registration import Registration, register
from face_detection_situated.mapping.stereo.smoothing import MAX_PLANES, best_planes
from face_detection_situated.mapping.stereo.sweep import PLANE_STEP, cost_volume
from face_detection_situated.mapping.stereo.views import View, pinhole_for

MAX_FRAMES = 200
MIN_BASELINE = 0.005  # metres
MIN_SIDE = 32  # pixels
MAX_TURN = math.radians(30)  # a view turned further from the reference shares too little with it
NEAR_MARGIN = 1.4  # planes; the last one also stands for everything nearer, so it means unknown
SPARE_PLANES = 4  # for one beyond infinity, one past `near`, and rounding
MIN_NEAR = 0.05  # metres
SAME_PLACE = 0.001  # metres from the reference, within which a view tells nothing
# A capture is refused if at most the first share of it is confident, although at least the second
# has depth, and its skew or scatter is over so many pixels.
MIN_CONFIDENT_SHARE, MIN_KNOWN_SHARE, MAX_HARMLESS_MISFIT = 0.05, 0.1, 2.0


def estimate_depth(
    images: Sequence[Bytes],
    poses: Sequence[ArrayLike],
    camera: Camera,
    reference: int | None = None,
    near: float = 0.5,
    *,
    noise: float | None = None,
) -> DepthEstimate:
    """Return the depth of one frame. Two frames give a rough map, and more improve it.

    Args:
        images: uint8, BGR or grey, as the camera gave them.
        poses: For each, 4 x 4 from the optical frame to a fixed frame.
        camera: Their calibration.
        reference: The frame whose depth is wanted; the middle one by default.
        near: The nearest depth searched, in metres.
        noise: From `measure_noise`. Without it, it is judged from the reference frame.

    Raises:
        InputError: Also if blur, a rolling shutter or wrong poses leave almost nothing confident.
    """
    reference = _checked_reference(len(images), len(poses), reference)
    if not MIN_NEAR <= near < FARTHEST:
        raise InputError(f"near must be from {MIN_NEAR:g} to {FARTHEST:g} metres, not {near}")
    if noise is not None and not 0 <= noise <= 255:
        raise InputError(f"noise must be from 0 to 255 grey levels, not {noise}")
    images = [as_image(image, camera) for image in images]
    if len({image.ndim for image in images}) > 1:
        images = [to_grey(image) for image in images]
    placed = _placed([as_pose(pose) for pose in poses], reference)

    motion = max(_motion(camera, shift) for _, _, shift in placed)
    pinhole = pinhole_for(camera, min(1, PLANE_STEP * MAX_PLANES * near / motion))
    lens = pinhole.lens
    if min(lens.width, lens.height) < MIN_SIDE:
        raise InputError(
            f"the images are too small for depth, or {near:g} m is too near for a baseline of "
            f"{math.hypot(*placed[-1][2]):.3g} m; poses must be in metres"
        )
    spacing = max(
        PLANE_STEP * camera.fx / (lens.fx * motion), 1 / (near * (MAX_PLANES - SPARE_PLANES))
    )
    planes = spacing * np.arange(-1, math.ceil(1 / (near * spacing)) + 2)

    own = View(pinhole.picture(images[reference]), np.eye(3), np.zeros(3))
    views = [View(pinhole.picture(images[index]), *place) for index, *place in placed]
    registered = register(own, views, pinhole, near)
    own, views = registered.reference, registered.views
    chosen = best_planes(cost_volume(own, views, lens, pinhole.seen, planes), own.picture)
    noise = guess_noise(own.picture) if noise is None else noise * lens.fx / camera.fx
    rough = (chosen - 1) * np.float32(spacing)
    refined = refine(own, views, lens, rough, spacing, noise, registered.scatter)
    error, confidence = assess(refined, registered, lens, spacing, noise)

    known = np.isfinite(error) & (refined.inverse > 1 / FARTHEST)
    known &= chosen < len(planes) - NEAR_MARGIN
    depth = 1 / np.where(known, refined.inverse, np.nan)
    layers = np.array([depth, error * depth**2, known * confidence], np.float32)
    if registered.warp:
        layers = registered.warp.restore(layers)
    depth, sigma, confidence = pinhole.restore(layers)
    result = DepthEstimate(depth, sigma, np.nan_to_num(confidence), reference)
    _refuse_if_spoiled(result, registered, camera.fx / lens.fx)
    return result


def _refuse_if_spoiled(result: DepthEstimate, registered: Registration, zoom: float) -> None:
    """Say why, if the frames had enough to match and their flaws left too little confident."""
    confident, known = (
        (result.confidence >= MIN_CONFIDENCE).mean(),
        np.isfinite(result.depth).mean(),
    )
    if confident > MIN_CONFIDENT_SHARE or known < MIN_KNOWN_SHARE:
        return
    if registered.skew > MAX_HARMLESS_MISFIT:
        raise InputError(
            "too little of the depth is certain, because the camera moved while it took the "
            f"frames: its rolling shutter skews them by about {zoom * registered.skew:.0f} pixels; "
            "stop for each frame, or take them further apart"
        )
    if registered.scatter > MAX_HARMLESS_MISFIT:
        raise InputError(
            "too little of the depth is certain, because the frames disagree with their poses by "
            f"about {zoom * registered.scatter:.0f} pixels; they may be blurred, or the poses or "
            "the calibration may be wrong"
        )


def _checked_reference(images: int, poses: int, reference: int | None) -> int:
    if images != poses:
        raise InputError(f"there are {images} images but {poses} poses")
    if not 2 <= images <= MAX_FRAMES:
        raise InputError(f"depth takes from 2 to {MAX_FRAMES} frames, not {images}")
    if reference is None:
        return images // 2
    if not -images <= reference < images:
        raise InputError(f"the reference is {reference}, but there are only {images} frames")
    return reference % images


def _placed(poses: list[Pose], reference: int) -> list[tuple[int, Any, Any]]:
    """Return the index, rotation and shift of each view that tells something, nearest first."""
    moves = [inverse(pose) @ poses[reference] for pose in poses]
    placed = [(index, move[:3, :3], move[:3, 3] @ move[:3, :3]) for index, move in enumerate(moves)]
    apart = sorted(
        (p for p in placed if math.hypot(*p[2]) >= SAME_PLACE), key=lambda p: math.hypot(*p[2])
    )
    if not apart or math.hypot(*apart[-1][2]) < MIN_BASELINE:
        raise InputError(
            f"the camera moved less than {1000 * MIN_BASELINE:g} mm from the reference frame: "
            "the baseline is too short to measure depth"
        )
    facing = [p for p in apart if p[1][2, 2] >= math.cos(MAX_TURN)]
    if not facing or math.hypot(*facing[-1][2]) < MIN_BASELINE:
        raise InputError(
            f"every frame that moved is turned more than {math.degrees(MAX_TURN):g} degrees "
            "from the reference frame"
        )
    return facing


def _motion(camera: Camera, shift: Any) -> float:
    """Return how many pixels a point far from the centre moves for a unit of inverse depth."""
    return float(camera.fx * math.hypot(*shift[:2]) + abs(shift[2]) * camera.width / 4)
