"""Captures by a camera that does not stop for its frames: blur, rolling shutter and late poses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Doubles, Floats
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import plane_points
from face_detection_situated.geometry.poses import Pose, from_angles
from face_detection_situated.geometry.sampling import remap
from face_detection_situated.simulation.rendering.captures import Capture, with_noise
from face_detection_situated.simulation.rendering.renderer import Panel, render

VIEWS = 7
MIN_SPAN, MAX_SPAN = 0.05, 0.12  # metres between the two views that are farthest apart
WANDER = math.radians(6)  # the standard deviation of a view's angle about each axis
WRIST = 0.15  # metres from the camera back to the point that it turns about
REVERSAL = 0.12  # seconds in which a hand changes its speed by as much as the speed itself
INSTANTS = 7  # that make up one exposure
MARGIN = 0.08  # of the width; this much more is rendered on every side
# In grey levels: each pixel's own noise, noise that demosaicing then spreads over a few pixels,
# and the largest standard deviation of the columns' fixed offsets.
NOISE, GRAIN, COLUMN_NOISE = 1.0, 5.0, 1.5
MAX_GAIN = 1.5  # burns out the highlights


@dataclass(frozen=True)
class Flaws:
    """What sets a hand-held capture apart from an ideal one.

    Attributes:
        speed: The root mean square of the camera's angular speed, in radians a second.
        readout: Seconds from the first row's exposure to the last row's.
        exposure: Seconds for which each row gathers light.
        delay: Seconds by which each pose is late.
        play: Each pose's error about each axis, in radians. Its position is off by half as many
            metres.
        drift: The radians about each axis by which the poses go astray over a metre.
        calibration: The relative error of the focal length. The centre, the distortion and the
            camera's place on its mount have errors in proportion.
    """

    speed: float = math.radians(30)
    readout: float = 0.03
    exposure: float = 0.015
    delay: float = 0.01
    play: float = math.radians(0.05)
    drift: float = 0.0
    calibration: float = 0.0


def _expose(
    panels: Sequence[Panel], camera: Camera, pose: Pose, motion: Doubles, flaws: Flaws
) -> tuple[Floats, Floats]:
    """Return an image and its depth. `motion` is velocity, angular velocity and its derivative."""
    border = round(MARGIN * camera.width)
    width, height = camera.width + 2 * border, camera.height + 2 * border
    wide = Camera(width, height, camera.fx, camera.fy, camera.cx + border, camera.cy + border)
    wide = wide.resized(2 * width, 2 * height)
    sharp, depth = render(panels, wide, pose)
    smooth = cv2.blur(sharp, (3, 3))

    def sample(layer: NDArray[Any], points: Doubles, how: int) -> Floats:
        pixels = wide.project(points).astype(np.float32).reshape(*points.shape[:2], 2)
        seen = remap(layer, pixels, how, cv2.BORDER_REPLICATE)
        return np.asarray(seen, np.float32)

    velocity, spin, acceleration = motion
    rays, rows = plane_points(camera), flaws.readout * np.linspace(-0.5, 0.5, camera.height)
    images, depths = [], []
    for instant in flaws.exposure * np.linspace(-0.5, 0.5, INSTANTS):
        times = (rows + instant)[:, None]
        turns = np.array([cv2.Rodrigues(t * spin + t**2 / 2 * acceleration)[0] for t in times])
        turned = rays @ turns.transpose(0, 2, 1)
        depths.append(sample(depth, turned, cv2.INTER_NEAREST) / turned[..., 2])
        parallax = np.nan_to_num((times * velocity)[:, None] / depths[-1][..., None])
        images.append(sample(smooth, turned + parallax, cv2.INTER_LINEAR))
    return np.mean(images, axis=0), depths[INSTANTS // 2].astype(np.float32)


def _miscalibrated(camera: Camera, error: float, random: np.random.Generator) -> Camera:
    zoom, right, down, radial, wavy, *tangential = random.normal(0, error, 7)
    return replace(
        camera,
        fx=camera.fx * (1 + zoom),
        fy=camera.fy * (1 + zoom),
        cx=camera.cx + right * camera.fx / 2,
        cy=camera.cy + down * camera.fy / 2,
        distortion=(2 * radial + 6 * wavy, -20 * wavy, *np.divide(tangential, 4), 16 * wavy),
    )


def hand_held_capture(
    panels: Sequence[Panel], camera: Camera, flaws: Flaws, random: np.random.Generator
) -> Capture:
    """Return seven uneven views. The middle one is the reference, and its pose is the identity."""
    # Cubes bunch most of the views, as the pauses of a hand do.
    places = random.normal(size=(VIEWS, 3)) ** random.choice([1, 3]) * random.uniform(0.1, 1, 3)
    span = np.linalg.norm(places[:, None] - places, axis=2).max()
    places *= random.uniform(MIN_SPAN, MAX_SPAN) / span
    angles = random.normal(0, WANDER, (VIEWS, 3))
    angles[VIEWS // 2] = 0
    axes = random.uniform(0.3, 1, 3)
    speeds = flaws.speed * axes / np.linalg.norm(axes)
    true_camera = _miscalibrated(camera, flaws.calibration, random)
    mount = from_angles(
        random.normal(0, flaws.calibration / 2, 3), *random.normal(0, flaws.calibration, 3)
    )
    drift = random.normal(0, flaws.drift, (3, 3))
    gain = random.uniform(1, MAX_GAIN)
    columns = random.normal(0, random.uniform(0, COLUMN_NOISE), (camera.width, 1))
    images, poses, depths = [], [], []
    for place, angle in zip(places - places[VIEWS // 2], angles, strict=True):
        pose, (spin, change) = from_angles(place, *angle), random.normal(0, speeds, (2, 3))
        velocity = np.cross(spin, (0, 0, WRIST))
        motion = np.array([velocity, spin, change / REVERSAL])
        image, depth = _expose(panels, true_camera, pose, motion, flaws)
        errors = random.normal(flaws.delay * motion[:2], [[flaws.play / 2], [flaws.play]])
        grain = cv2.GaussianBlur(random.normal(0, GRAIN, image.shape), (0, 0), 1)
        images.append(with_noise(gain * image + grain + columns, NOISE, random))
        poses.append(pose @ from_angles(errors[0], *errors[1] + drift @ place) @ mount)
        depths.append(depth)
    return Capture(camera, images, poses, depths[VIEWS // 2], [])
