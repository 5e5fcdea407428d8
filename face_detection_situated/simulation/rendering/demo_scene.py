"""The demo's room: three people and a poster, seen by a panning camera."""

import math
from collections.abc import Iterator

import numpy as np

from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.poses import camera_pose
from face_detection_situated.simulation.rendering.people import Figure, Person, stock_portrait
from face_detection_situated.simulation.rendering.renderer import Panel, Texture
from face_detection_situated.simulation.rendering.rooms import block, bookshelves, mottled, room
from face_detection_situated.simulation.rendering.shots import Shot, shoot

CAMERA = Camera(640, 480, 480, 480, 319.5, 239.5)
EYE = (0.0, 0.0, 1.25)
RATE = 30
START = 1_700_000_000.0


def furnished_room() -> list[Panel]:
    """Return a room with a desk, shelves, and a poster whose face is too large to be real."""
    poster = Panel(Texture(stock_portrait()[0]), (4.98, 0.75, 2.45), (0, -1.1, 0), (0, 0, -1.3))
    return [
        *room((-2, 5), (-3, 3)),
        *block((3.2, 3.9), (-2.6, -1.3), 0.74, mottled((120, 160, 196))),
        *block((4.6, 4.99), (1.5, 2.8), 2.0, bookshelves()),
        poster,
    ]


def people() -> list[Person]:
    """Return two adults and a child."""
    portrait, (x, y, width, height) = stock_portrait()
    mirrored = (
        np.ascontiguousarray(portrait[:, ::-1]),
        (portrait.shape[1] - x - width, y, width, height),
    )
    plain = portrait, (x, y, width, height)
    return [
        Figure.dress(*plain, (130, 70, 40), 1.6, 0.145).stand(2.0, 0.75, EYE),
        Figure.dress(*mirrored, (50, 60, 170), 1.0, 0.13).stand(2.6, -0.45, EYE),
        Figure.dress(*plain, (70, 120, 50), 1.68, 0.15).stand(4.3, -1.7, EYE),
    ]


def shots(count: int) -> Iterator[Shot]:
    """Yield the frames of one pan from left to right."""
    panels, standing = furnished_room(), people()
    for index in range(count):
        pan = 0.42 * math.cos(math.pi * index / max(count - 1, 1))
        pose = camera_pose(EYE, pan, tilt=0.05)
        yield shoot(panels, standing, CAMERA, pose, START + index / RATE)
