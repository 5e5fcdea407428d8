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
from face_detection_situated.mapping.depth_estimate import DepthEstimate
from face_detection_situated.mapping.stereo.alignment import align
from face_detection_situated.mapping.stereo.certainty import matching_error, texture
from face_detection_situated.mapping.stereo.noise import guess_noise
from face_detection_situated.mapping.stereo.refinement import refine
from face_detection_situated.mapping.stereo.smoothing import MAX_PLANES, best_planes
from face_detection_situated.mapping.stereo.sweep import cost_volume
from face_detection_situated.mapping.stereo.tracks import exposed_like, follow
from face_detection_situated.mapping.stereo.views import View, pinhole_for

MAX_FRAMES = 200
MIN_BASELINE = 0.005  # metres
MIN_SIDE = 32  # pixels
MAX_TURN = math.radians(30)  # a view turned further from the reference shares too little with it
PLANE_STEP = 1.2  # pixels of motion in the farthest view
SCALE_ERROR = 0.02  # the standard deviation of odometry's distances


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
    """
    reference = _checked_reference(len(images), len(poses), reference)
    if not 0.05 <= near < FARTHEST:
        raise InputError(f"near must be from 0.05 to {FARTHEST:g} metres, not {near}")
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
    spacing = max(PLANE_STEP * camera.fx / (lens.fx * motion), 1 / (near * (MAX_PLANES - 4)))
    planes = spacing * np.arange(-1, math.ceil(1 / (near * spacing)) + 2)

    own = View(pinhole.picture(images[reference]), np.eye(3), np.zeros(3))
    views = [View(pinhole.picture(images[index]), *place) for index, *place in placed]
    corners, found = follow(own, views, lens, pinhole.seen, near)
    views = [
        exposed_like(own, view, corners, at, lens) for view, at in zip(views, found, strict=True)
    ]
    alignment = align(views, corners, found, lens)
    views = alignment.views
    chosen = best_planes(cost_volume(own, views, lens, pinhole.seen, planes), own.picture)
    noise = guess_noise(own.picture) if noise is None else noise * lens.fx / camera.fx
    refined = refine(own, views, lens, (chosen - 1) * np.float32(spacing), spacing, noise)

    error = matching_error(refined, texture(own.grey, lens, views[-1].shift, noise), spacing)
    # The last plane stands for everything nearer too.
    known = np.isfinite(error) & (refined.inverse > 1 / FARTHEST) & (chosen < len(planes) - 1.4)
    depth = 1 / np.where(known, refined.inverse, np.nan)
    variance = (error * spacing) ** 2 + (SCALE_ERROR * refined.inverse) ** 2
    sigma = np.sqrt(variance + alignment.offset_sigma**2) * depth**2
    confidence = known / (1 + error**2)
    return DepthEstimate(
        pinhole.restore(depth, np.nan),
        pinhole.restore(sigma, np.nan),
        pinhole.restore(confidence, 0),
        reference,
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
        (p for p in placed if math.hypot(*p[2]) >= 0.001), key=lambda p: math.hypot(*p[2])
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
