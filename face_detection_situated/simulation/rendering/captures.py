"""A plain camera's views of a scene from nearby places, as a robot would measure them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Floats, Mask
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.poses import Pose, camera_pose
from face_detection_situated.simulation.rendering.demo_scene import CAMERA
from face_detection_situated.simulation.rendering.renderer import Panel, Texture, render
from face_detection_situated.simulation.rendering.rooms import room

MOTIONS = ("translate", "rotate")
DISTANCES = (1, 2, 3, 4)
HEIGHT, OFFSET, STEP = 1.25, 0.15, 0.025  # the camera's height, its offset from the base's axis


@dataclass(frozen=True)
class Capture:
    """Seven views with measured poses, the middle one's true depth, and each target's pixels."""

    camera: Camera
    images: list[Bytes]
    poses: list[Pose]
    truth: Floats
    targets: list[Mask]


def speckled(seed: int = 0, side: int = 512) -> Bytes:
    """Return a surface with detail at every scale."""
    random = np.random.default_rng(seed)
    layers = (
        cv2.resize(
            random.normal(0, 22, (cells, cells, 3)), (side, side), None, 0, 0, cv2.INTER_CUBIC
        )
        for cells in (side // 64, side // 16, side // 6, side // 3)
    )
    return np.asarray(np.clip(128 + np.sum(list(layers), axis=0), 0, 255), np.uint8)


def target(distance: float, bearing: float, height: float, seed: int = 0) -> Panel:
    """Return a speckled square that faces along x, and looks the same size from any distance."""
    side = distance / 5
    corner = distance, distance * math.tan(bearing) + side / 2, height + side / 2
    return Panel(Texture(speckled(seed, 128)), corner, (0, -side, 0), (0, 0, -side))


def with_noise(image: NDArray[Any], noise: float, random: np.random.Generator) -> Bytes:
    """Return an image as a sensor with this many grey levels of noise would give it."""
    return np.asarray(np.clip(image + random.normal(0.5, noise, image.shape), 0, 255), np.uint8)


def photograph(
    panels: Sequence[Panel], camera: Camera, pose: Pose, noise: float, random: np.random.Generator
) -> tuple[Bytes, Floats]:
    """Return an image with smooth edges and sensor noise, and its true depth."""
    fine = render(panels, camera.resized(2 * camera.width, 2 * camera.height), pose)[0]
    image = cv2.resize(fine, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return with_noise(image, noise, random), render(panels, camera, pose)[1]


def _pose(motion: str, travel: float, play: float, slip: float) -> Pose:
    """Return the camera's pose after `travel` metres, which odometry misjudged by a share."""
    if motion == "translate":
        return camera_pose((0, travel * (1 + slip), HEIGHT), play)
    turn = math.asin(travel / OFFSET)
    x, y = OFFSET * (math.cos(turn * (1 + slip)) - 1), OFFSET * math.sin(turn * (1 + slip))
    return camera_pose((x, y, HEIGHT), turn * slip + play)


def target_capture(
    motion: str, seed: int = 0, camera: Camera = CAMERA, *, flawed: bool = False
) -> Capture:
    """Return a capture of four targets. `flawed` poses have 2% slip and 0.2 degrees of play."""
    random = np.random.default_rng(seed)
    bearings = random.permutation([-0.42, -0.15, 0.15, 0.42])
    panels = room((-2, 5), (-4, 4), [speckled(seed)])
    panels += [target(z, at, HEIGHT, seed + z) for z, at in zip(DISTANCES, bearings, strict=True)]
    travels = STEP * np.arange(-3, 4)
    views = [photograph(panels, camera, _pose(motion, at, 0, 0), 1.8, random) for at in travels]
    plays = flawed * math.radians(0.2) * random.uniform(-1, 1, 7)
    slip = flawed * random.choice([-0.02, 0.02])
    poses = [_pose(motion, at, play, slip) for at, play in zip(travels, plays, strict=True)]
    truth = views[3][1]
    alone = (render([panel], camera, _pose(motion, 0, 0, 0))[1] for panel in panels[-4:])
    return Capture(camera, [v[0] for v in views], poses, truth, [depth == truth for depth in alone])
