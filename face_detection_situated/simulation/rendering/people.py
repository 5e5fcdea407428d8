"""Cut-out people: a head from a portrait on a drawn body."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from matplotlib import cbook
from numpy.typing import ArrayLike

from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.poses import Pose, inverse, transform
from face_detection_situated.simulation.rendering.renderer import Panel, Texture

Box = tuple[float, float, float, float]

PORTRAIT_CREDIT = "Grace Hopper, by James S. Davis, U.S. Navy (public domain), from Matplotlib"

# The figure's size, and its face's place, in widths of the face.
_FACE_PIXELS = 96
_WIDTH, _ABOVE = 3.6, 1.3


def stock_portrait() -> tuple[Bytes, Box]:
    """Return Matplotlib's public-domain portrait and its face's box."""
    path = cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)
    return np.asarray(cv2.imread(str(path)), np.uint8), (170.0, 118.0, 182.0, 214.0)


@dataclass(frozen=True)
class Figure:
    """A person's picture, to be stood in a room.

    Attributes:
        texture: From above the head down to the floor.
        face_height: Metres over the floor.
        face_size: The width and height of the face's box, in metres.
    """

    texture: Texture
    face_height: float
    face_size: tuple[float, float]

    @classmethod
    def dress(
        cls,
        portrait: Bytes,
        box: Box,
        shirt: tuple[int, int, int],
        face_height: float,
        width: float,
    ) -> "Figure":
        """Put the head in `box` on a body whose face is `width` metres wide at `face_height`."""
        unit, scale, tall = _FACE_PIXELS, _FACE_PIXELS / box[2], box[3] / box[2]
        columns, rows = round(_WIDTH * unit), round((_ABOVE + face_height / width) * unit)
        x, y = columns // 2, round(_ABOVE * unit)
        picture = np.zeros((rows, columns, 4), np.uint8)
        picture[..., :3] = shirt
        shoulders, waist = y + round((tall / 2 + 0.15) * unit), y + (rows - y) * 5 // 10
        radii = round(1.55 * unit), round(0.6 * unit)
        cv2.ellipse(picture, (x, shoulders + radii[1]), radii, 0, 0, 360, (*shirt, 255), -1)
        picture[shoulders + radii[1] : waist, x - radii[0] : x + radii[0], 3] = 255
        picture[waist:, x - round(1.15 * unit) : x + round(1.15 * unit)] = (70, 52, 44, 255)
        picture[waist + unit :, x - unit // 10 : x + unit // 10, 3] = 0

        small = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        shift = x - (box[0] + box[2] / 2) * scale, y - (box[1] + box[3] / 2) * scale
        move = np.column_stack([np.eye(2), shift])
        head = cv2.warpAffine(small, move, (columns, rows), borderMode=cv2.BORDER_REPLICATE)
        mask = np.zeros((rows, columns), np.float32)
        radii = round(0.66 * unit), round((tall / 2 + 0.36) * unit)
        cv2.ellipse(mask, (x, y - unit // 12), radii, 0, 0, 360, (1.0,), -1)
        picture[mask > 0, 3] = 255
        blend = cv2.dilate(mask, np.ones((5, 5)))[..., None] > 0
        picture[..., :3] = np.where(blend, head, picture[..., :3])
        return cls(Texture(picture), face_height, (width, width * tall))

    def stand(self, x: float, y: float, viewer: ArrayLike) -> "Person":
        """Return this figure at (x, y) on the floor, turned towards a point."""
        dx, dy = np.asarray(viewer, float)[:2] - (x, y)
        right = np.array([-dy, dx, 0]) / math.hypot(dx, dy) * _WIDTH * self.face_size[0]
        top = self.face_height + _ABOVE * self.face_size[0]
        panel = Panel(self.texture, (x, y, top) - right / 2, right, (0, 0, -top))
        return Person(panel, np.array([x, y, self.face_height]), self.face_size)


@dataclass(frozen=True)
class Person:
    """A figure in its place."""

    panel: Panel
    face: Doubles  # the centre, in the room's frame
    face_size: tuple[float, float]

    def true_box(self, camera: Camera, pose: Pose, depth: Floats) -> tuple[Box, bool] | None:
        """Return the face's box within the image and whether all of it shows; None if behind."""
        across = self.panel.right / np.linalg.norm(self.panel.right) * self.face_size[0] / 2
        up = np.array([0, 0, self.face_size[1] / 2])
        points = transform(inverse(pose), self.face + np.array([across, -across, up, -up, 0 * up]))
        if points[:, 2].min() < 0.2:
            return None
        pixels = camera.project(points) + 0.5
        (left, top), (right, bottom) = pixels.min(axis=0).tolist(), pixels.max(axis=0).tolist()
        whole = min(left, top) >= 0 and right < camera.width and bottom < camera.height
        if whole:
            columns, rows = pixels.astype(int).T
            whole = not (depth[rows, columns] < points[:, 2] - 0.1).any()
        left, right = np.clip((left, right), 0, camera.width).tolist()
        top, bottom = np.clip((top, bottom), 0, camera.height).tolist()
        return (left, top, right - left, bottom - top), whole
