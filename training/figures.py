"""A head and shoulders as the same camera might see them a minute later, somewhere else."""

import math

import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import inlined, kernel
from face_detection_situated.detection.candidates import HEIGHT, WIDTH, X, Y
from face_detection_situated.tracking.appearance import BELOW_FACE, SPAN
from training.labels import Labels

SIDE = 40
# In face sizes from the face's middle: the head's half axes, the neck, and half the shoulders.
HEAD_ACROSS, HEAD_DOWN, CROWN_SHIFT, NECK, SHOULDERS = 0.68, 0.85, 0.12, 0.72, 1.2
OWN_BACKGROUND = 0.1  # of views keep the photo's


@inlined
def _sample(photo: Bytes, x: float, y: float, spread: float, pixel: Floats) -> None:
    """Set `pixel` to the mean of four of the photo's, `spread` from (x, y). The edge repeats."""
    rows, columns = photo.shape[:2]
    left, right = (
        min(max(int(x - spread), 0), columns - 1),
        min(max(int(x + spread), 0), columns - 1),
    )
    top, bottom = min(max(int(y - spread), 0), rows - 1), min(max(int(y + spread), 0), rows - 1)
    for channel in range(3):
        upper = np.float32(photo[top, left, channel]) + photo[top, right, channel]
        lower = np.float32(photo[bottom, left, channel]) + photo[bottom, right, channel]
        pixel[channel] = (upper + lower) / 4


@kernel
def _compose(
    head_photo: Bytes, head: Labels, body_photo: Bytes, body: Labels, scene: Bytes, pixels: Floats
) -> None:
    """Draw the head, turned a little, on the body, before a part of `scene`."""
    normal, uniform = np.random.normal, np.random.uniform
    step, roll = SPAN / SIDE * math.exp(normal(0, 0.11)), normal(0, 0.13)
    cos, sin = step * math.cos(roll), step * math.sin(roll)
    across = math.exp(normal(0, 0.06)) * (1 if np.random.random() < 0.5 else -1)
    shift_u, shift_v = normal(0, 0.11), BELOW_FACE + normal(0, 0.06)
    turn, nod = normal(0, 0.16), normal(0, 0.08)  # of the face against the head's outline
    lean, drop, twist = normal(0, 0.38), normal(0, 0.15), math.exp(normal(0, 0.2))
    blur = uniform(0.25, 0.7 if np.random.random() < 0.3 else 0.3) * step
    outline = 1e3 if np.random.random() < OWN_BACKGROUND else uniform(0.9, 1.15)
    head_size, body_size = (
        math.sqrt(head[WIDTH] * head[HEIGHT]),
        math.sqrt(body[WIDTH] * body[HEIGHT]),
    )
    scene_step = uniform(0.3, 2.0)
    scene_x = uniform(0, 1) * (scene.shape[1] - SIDE * scene_step)
    scene_y = uniform(0, 1) * (scene.shape[0] - SIDE * scene_step)
    # A hand or another person, in the scene's colours.
    cover = uniform(0.1, 0.5) if np.random.random() < 0.2 else 0.0
    cover_u, cover_v = normal(0, 0.8), uniform(0.6, 2.2)
    for row in range(SIDE):
        for column in range(SIDE):
            x, y, pixel = column + 0.5 - SIDE / 2, row + 0.5 - SIDE / 2, pixels[row, column]
            u, v = across * (cos * x - sin * y) + shift_u, sin * x + cos * y + shift_v
            down = min(max(v - NECK + 0.4, 0.0), 1.0)
            u, v = (u + lean * down) * (1 + (twist - 1) * down), v + drop * down
            inner = 1 - (u / HEAD_ACROSS) ** 2 - ((v + CROWN_SHIFT) / HEAD_DOWN) ** 2
            shoulders = outline * SHOULDERS * min(0.45 + 1.4 * max(v - NECK, 0.0), 1.0)
            covered = (u - cover_u) ** 2 + (v - cover_v) ** 2 < cover
            on_head = inner > 1 - outline**2 or (v > 0 and abs(u) < shoulders)
            if v < NECK and on_head and not covered:
                u, v = u + turn * max(inner, 0.0), v + nod * max(inner, 0.0)
                x, y = head[X] + u * head_size, head[Y] + v * head_size
                _sample(head_photo, x, y, blur * head_size, pixel)
            elif v >= NECK and abs(u) < shoulders and not covered:
                x, y = body[X] + u * body_size, body[Y] + v * body_size
                _sample(body_photo, x, y, blur * body_size, pixel)
            else:
                x, y = scene_x + column * scene_step, scene_y + row * scene_step
                _sample(scene, x, y, scene_step / 4, pixel)


@kernel
def draw(
    head_photo: Bytes,
    head: Labels,
    body_photo: Bytes,
    body: Labels,
    scene: Bytes,
    grey: bool,
    noise: Floats,
    tile: Bytes,
) -> None:
    """Fill `tile` with one view, in new light, and perhaps cut by the image's edge."""
    normal, uniform = np.random.normal, np.random.uniform
    pixels = np.empty((SIDE, SIDE, 3), np.float32)
    _compose(head_photo, head, body_photo, body, scene, pixels)
    gains = math.exp(normal(-0.05, 0.25)) * np.exp(normal(0, 0.0 if grey else 0.035, 3))
    slope_x, slope_y, bend = normal(0, 0.35) / SIDE, normal(0, 0.2) / SIDE, normal(0, 0.2)
    veil = uniform(0, 20) if np.random.random() < 0.2 else 0.0
    saturation, grain = 0.0 if grey else uniform(0.8, 1.15), np.random.exponential(1.5)
    bottom = int(uniform(0.52, 1) * SIDE) if np.random.random() < 0.2 else SIDE
    top = int(uniform(0, 0.12) * SIDE) if np.random.random() < 0.08 else 0
    left = int(uniform(0, 0.35) * SIDE) if np.random.random() < 0.06 else 0
    right = int(uniform(0.65, 1) * SIDE) if np.random.random() < 0.06 else SIDE
    repeats = np.random.random() < 0.2  # as when the face fills the image
    start = np.random.randint(len(noise) - SIDE * SIDE)
    for row in range(SIDE):
        for column in range(SIDE):
            y, x = min(max(row, top), bottom - 1), min(max(column, left), right - 1)
            light = max(1 + slope_x * (x - SIDE / 2) + slope_y * (y - SIDE / 2), 0.4)
            level = 0.114 * pixels[y, x, 0] + 0.587 * pixels[y, x, 1] + 0.299 * pixels[y, x, 2]
            for channel in range(3):
                value = level + saturation * (pixels[y, x, channel] - level)
                value = veil + light * gains[channel] * (value + bend * value * (1 - value / 255))
                value += grain * noise[start + y * SIDE + x]
                seen = repeats or (y == row and x == column)
                tile[row, column, channel] = seen * int(min(max(value, 0.0), 255.0))
