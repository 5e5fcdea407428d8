"""Rendered still lifes, on a rail and hand-held. Depth's constants are chosen on these."""

import math
from dataclasses import replace

import cv2
import numpy as np

from benchmarks.middlebury import FOCAL, STEP, Sequence
from face_detection_situated import Camera
from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.evaluation.data import DATA
from face_detection_situated.geometry.poses import from_angles
from face_detection_situated.simulation.rendering.captures import Capture, photograph
from face_detection_situated.simulation.rendering.hand_held import Flaws, hand_held_capture
from face_detection_situated.simulation.rendering.renderer import Panel, Texture
from face_detection_situated.simulation.rendering.rooms import mottled

CAMERA = Camera(640, 480, FOCAL, FOCAL, 319.5, 239.5)
NEAREST = (0.5, 1.2)  # metres, in even and in odd scenes
MAX_STRAY = 0.6  # pixels, in a corner of the farthest view


def _flawed(image: Bytes, random: np.random.Generator) -> Bytes:
    """Add what real views differ by: exposure, sheen, focus, and a fraction of a pixel's warp."""

    def field(sigma: float, cells: int) -> Floats:
        coarse = random.normal(0, sigma, (cells, cells)).astype(np.float32)
        return cv2.resize(coarse, image.shape[1::-1], interpolation=cv2.INTER_CUBIC)

    y, x = np.indices(image.shape[:2], np.float32)
    warped = cv2.remap(image, x + field(0.1, 4), y + field(0.1, 4), cv2.INTER_CUBIC)
    soft = cv2.GaussianBlur(warped.astype(np.float32), (3, 3), random.uniform(0.3, 0.5))
    gain = random.uniform(0.9, 1.1) + field(0.012, 12) + field(0.005, 80)
    return np.clip(soft * gain[..., None] + 0.5, 0, 255).astype(np.uint8)


def _still_life(seed: int, random: np.random.Generator) -> list[Panel]:
    """Return slanted photos, plain cards and thin rods in a corner of a room."""
    photos = sorted((DATA / "no_faces/images").iterdir())

    def surface(plain: bool, count: int = 1) -> Texture:
        if plain:
            return Texture(mottled(tuple(random.integers(30, 230, 3)), seed, (64, 64)))
        names = random.choice(photos, (count, count))
        tiles = [[cv2.resize(cv2.imread(str(name)), (400, 300)) for name in row] for row in names]
        return Texture(np.vstack([np.hstack(row) for row in tiles]))

    nearest = NEAREST[seed % 2]
    panels = [
        Panel(
            surface(False, 3),
            np.multiply((-3, -2.2, 3), nearest),
            (7 * nearest, 0, nearest),
            (0, 4.4 * nearest, 0),
        )
    ]
    drop = nearest * random.uniform(0.25, 0.6)
    floor = (-3 * nearest, drop, 4 * nearest), (6 * nearest, 0, 0), (0, 0, -3 * nearest)
    panels.append(Panel(surface(False, 4), *floor))
    for index in range(random.integers(6, 24)):
        z = nearest * random.uniform(1.2, 2.8)
        size = (0.012, 0.6) if index % 4 == 3 else random.uniform(0.12, 0.45, 2)
        axes = (
            from_angles((0, 0, 0), *random.normal(0, 0.45, 3))[:3, :2].T
            * np.reshape(size, (2, 1))
            * z
        )
        centre = np.array([random.uniform(-0.6, 0.6), random.uniform(-0.45, 0.45), 1]) * z
        panels.append(Panel(surface(index % 4 in {1, 3}), centre - axes.sum(axis=0) / 2, *axes))
    return panels


def clutter(seed: int) -> Sequence:
    """Return seven views of a still life, at equal steps."""
    random = np.random.default_rng(seed)
    panels = _still_life(seed, random)
    noise, reference = random.uniform(0.7, 2.5), (1, 3, 2)[seed % 3]
    views = [
        photograph(panels, CAMERA, from_angles((STEP * k, 0, 0)), noise, random) for k in range(7)
    ]
    steps = min(4, 6 - reference)
    truth = FOCAL * STEP * steps / views[reference][1]
    return Sequence(
        f"clutter {seed}", [_flawed(image, random) for image, _ in views], reference, steps, truth
    )


def hand_held_clutter(seed: int) -> Capture:
    """Return a still life as a moving camera with flaws of random sizes sees it."""
    random = np.random.default_rng(seed)
    flaws = Flaws(
        speed=math.radians(random.uniform(5, 45)),
        readout=random.uniform(0.015, 0.035),
        exposure=random.uniform(0.004, 0.03),
        delay=random.normal(0, 0.015),
        play=math.radians(random.uniform(0.03, 0.2)),
        drift=math.radians(random.uniform(0, 3)),
        calibration=random.uniform(0, 0.02),
    )
    panels = _still_life(seed, random)
    for shade in (25, 240):  # a dark screen and a white board
        z = NEAREST[seed % 2] * random.uniform(1.3, 2.8)
        corner = z * np.array([random.uniform(-0.7, 0.3), random.uniform(-0.5, 0.2), 1])
        blank = Texture(np.full((2, 2, 3), shade, np.uint8))
        panels.append(Panel(blank, corner, (0.45 * z, 0, random.normal(0, 0.1)), (0, 0.35 * z, 0)))
    taken = hand_held_capture(panels, CAMERA, flaws, random)
    return replace(taken, images=[_flawed(image, random) for image in taken.images])


def narrow_clutter(seed: int) -> Sequence:
    """Return the middle of a still life, whose views stray from their rows towards the corners."""
    scene, error = clutter(seed), np.random.default_rng(seed).uniform(-MAX_STRAY, MAX_STRAY)
    middle = np.s_[50:-50, 100:-100]
    y, x = (axis[middle] for axis in np.indices(scene.truth.shape, np.float32))
    stray = (x - CAMERA.cx) * (y - CAMERA.cy)
    stray *= error / stray.max() / max(scene.reference, 6 - scene.reference)
    images = [
        cv2.remap(image, x, y + (view - scene.reference) * stray, cv2.INTER_CUBIC)
        for view, image in enumerate(scene.images)
    ]
    return replace(scene, images=images, truth=scene.truth[middle])
