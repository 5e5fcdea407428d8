"""Pyramid levels of varied portraits and of face-free photos, to train the part locator on."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.evaluation.portraits import Portrait, portraits, scenes
from face_detection_situated.parts.locator.levels import EYE_DISTANCE, STEP, pyramid


@dataclass(frozen=True)
class Sample:
    """One level, with its face's parts in its own pixels if it has a face."""

    image: Bytes
    face: Portrait | None

    def suits(self, steps: float) -> bool:
        """Return whether the face's own level is within `steps` of this one."""
        return bool(
            self.face and abs(np.emath.logn(STEP, self.face.eye_distance / EYE_DISTANCE)) < steps
        )


def varied(portrait: Portrait, random: np.random.Generator) -> Portrait:
    """Return the head alone, turned a little, at a random size, sharpness and noise."""
    distance = np.exp(random.uniform(np.log(8.5), np.log(32)))
    portrait = portrait.scaled(min(2 * distance / portrait.eye_distance, 1))
    side, centre = 4.4 * portrait.eye_distance, portrait.parts.mean(axis=0)
    matrix = cv2.getRotationMatrix2D(centre.tolist(), random.normal(0, 5), 1)
    matrix[:, 2] += side / 2 - centre + random.uniform(-2, 2, 2)
    portrait = portrait.warped(matrix, (round(side),) * 2, cv2.BORDER_REPLICATE)
    portrait = portrait.scaled(distance / portrait.eye_distance)
    image = 255 * (portrait.image / np.float32(255)) ** np.float32(np.exp(random.normal(0, 0.25)))
    if random.random() < 0.3:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.3, 0.9) * distance / EYE_DISTANCE)
    if random.random() < 0.3:
        image = image + random.normal(0, random.uniform(1, 6), image.shape)
    return Portrait(image.clip(0, 255).astype(np.uint8), portrait.parts)


def portrait_samples(
    random: np.random.Generator, copies: int, most: int | None
) -> Iterator[Sample]:
    """Yield the levels of each training portrait's variants, every other one mirrored."""
    for portrait in portraits("training", most):
        for copy in range(copies):
            face = varied(portrait.mirrored() if copy % 2 else portrait, random)
            for level in pyramid(face.image):
                yield Sample(level.image, Portrait(level.image, level.from_image(face.parts)))


def scene_samples(random: np.random.Generator, most: int | None) -> Iterator[Sample]:
    """Yield the levels of each face-free training photo, turned eight ways, and of some noise."""
    views = [
        np.rot90(side, turns)
        for scene in scenes("training", most)
        for side in (scene, scene.T)
        for turns in range(4)
    ]
    for _ in range(len(views) // 50):
        noise = cv2.GaussianBlur(random.normal(size=(256, 256)), (0, 0), random.uniform(0.3, 4))
        views.append(cv2.normalize(noise, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U))
    for view in views:
        scale = random.uniform(0.65, 1)
        small = cv2.resize(view, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        yield from (Sample(level.image, None) for level in pyramid(small))
