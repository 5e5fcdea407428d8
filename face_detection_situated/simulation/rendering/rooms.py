"""Rooms and furniture made of panels. The floor is z = 0."""

from collections.abc import Sequence

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.simulation.rendering.renderer import Panel, Texture

Colour = tuple[int, int, int]
Span = tuple[float, float]


def mottled(colour: Colour, seed: int = 0, size: tuple[int, int] = (512, 256)) -> Bytes:
    """Return a slightly uneven surface of one BGR colour."""
    random = np.random.default_rng(seed)
    shade = sum(
        cv2.resize(random.normal(0, depth, (cells, 2 * cells)), size, interpolation=cv2.INTER_CUBIC)
        for cells, depth in ((3, 0.03), (24, 0.012), (128, 0.012))
    )
    return np.asarray(np.clip((1 + np.asarray(shade)[..., None]) * colour, 0, 255), np.uint8)


def floorboards() -> Bytes:
    """Return a wooden floor."""
    random = np.random.default_rng(1)
    tones = np.repeat(random.uniform(0.85, 1.1, (32, 8)), 16, axis=0).repeat(64, axis=1)
    tones[::16] *= 0.75
    return np.asarray(mottled((96, 134, 172), 1, (512, 512)) * tones[..., None], np.uint8)


def bookshelves(seed: int = 0) -> Bytes:
    """Return four shelves of books."""
    random, picture = np.random.default_rng(seed), mottled((38, 54, 78), seed, (256, 320))
    for shelf in range(80, 321, 80):
        left = 8
        while left < 236:
            width, colour = int(random.integers(6, 14)), random.integers(40, 200, 3)
            picture[shelf - random.integers(48, 68) : shelf - 8, left : left + width - 1] = colour
            left += width
        picture[shelf - 8 : shelf] = (70, 100, 136)
    return picture


def _sides(x: Span, y: Span, top: float, textures: Sequence[Texture]) -> list[Panel]:
    """Return four upright panels, from the one at the greatest x round to the right."""
    corners = np.array([(x[1], y[1], top), (x[1], y[0], top), (x[0], y[0], top), (x[0], y[1], top)])
    return [
        Panel(
            textures[i % len(textures)], corners[i], corners[(i + 1) % 4] - corners[i], (0, 0, -top)
        )
        for i in range(4)
    ]


def _level(x: Span, y: Span, height: float, texture: Texture) -> Panel:
    return Panel(texture, (x[1], y[1], height), (0, y[0] - y[1], 0), (x[0] - x[1], 0, 0))


def room(x: Span, y: Span, walls: Sequence[Bytes] = (), height: float = 2.8) -> list[Panel]:
    """Return the walls, floor and ceiling of a room. Without pictures its walls are painted."""
    walls = walls or [mottled((196, 208, 214), 2), mottled((176, 184, 170), 3)]
    return [
        *_sides(x, y, height, [Texture(wall) for wall in walls]),
        _level(x, y, 0, Texture(floorboards())),
        _level(x, y, height, Texture(mottled((226, 228, 228), 4))),
    ]


def block(x: Span, y: Span, height: float, picture: Bytes) -> list[Panel]:
    """Return a piece of furniture that stands on the floor, with darker sides than its top."""
    sides = [Texture((picture * shade).astype(np.uint8)) for shade in (0.85, 0.7)]
    return [*_sides(x, y, height, sides), _level(x, y, height, Texture(picture))]
