"""Patches of photos as a robot's camera might have seen them: turned, blurred, dim and noisy."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.detection.candidates import (
    HEIGHT,
    LANDMARKS,
    WIDTH,
    Candidates,
    X,
)
from training.corpus import MIRRORED_POINTS

_MIRRORED = tuple(MIRRORED_POINTS)
NOISE = np.random.default_rng(0).standard_normal(1 << 17).astype(np.float32)


@kernel
def seed(value: int) -> None:
    """Seed the generator that compiled code draws from."""
    np.random.seed(value)


@kernel
def _warp(photo: Bytes, view: Floats, samples: NDArray[np.int32], planes: Floats) -> None:
    """Fill `planes` (3, side * side) with the mean of the samples round each pixel's place.

    `view` is the 2 x 3 map from the patch to the photo; `samples` are in 256ths of a photo pixel.
    """
    side = int(math.sqrt(planes.shape[1]))
    rows, columns = photo.shape[:2]
    pixels = photo.reshape(-1)
    one, below = np.uint64(1), np.uint64(columns * 3)
    gain = np.float32(1 / (65536 * len(samples)))
    for row in range(side):
        for column in range(side):
            x = int(256 * (view[0, 0] * column + view[0, 1] * row + view[0, 2]))
            y = int(256 * (view[1, 0] * column + view[1, 1] * row + view[1, 2]))
            blue = green = red = 0
            for sample in range(len(samples)):
                sx = min(max(x + samples[sample, 0], 0), columns * 256 - 257)
                sy = min(max(y + samples[sample, 1], 0), rows * 256 - 257)
                corner = np.uint64(((sy >> 8) * columns + (sx >> 8)) * 3)
                for tap in range(4):
                    share = (sx & 255) if tap & 1 else 256 - (sx & 255)
                    share *= (sy & 255) if tap & 2 else 256 - (sy & 255)
                    at = corner + np.uint64(3 * (tap & 1)) + below * np.uint64(tap >> 1)
                    blue += share * pixels[at]
                    green += share * pixels[at + one]
                    red += share * pixels[at + one + one]
            at = np.uint64(row * side + column)
            planes[0, at], planes[1, at], planes[2, at] = blue * gain, green * gain, red * gain


@kernel
def _blur_samples(view: Floats, width: float) -> NDArray[np.int32]:
    """Draw the samples that make one pixel: its own area, defocus and a smear of motion."""
    step = math.hypot(view[0, 0], view[1, 0])
    blur = np.random.uniform(0, 0.07 * width) if np.random.random() < 0.3 else 0.0
    smear = np.random.uniform(0, 0.3 * width) if np.random.random() < 0.2 else 0.0
    heading = np.random.normal(0, 0.6)
    count = 7 if blur + smear > 1.2 else 4 if blur + smear > 0.3 or step > 1.6 else 1
    samples = np.zeros((count, 2), np.int32)
    for sample in range(count if count > 1 else 0):
        turn = 0.46 + 2 * math.pi * 3 * sample / count
        along = smear * ((sample + 0.5) / count - 0.5)
        u = (0.33 + blur) * math.cos(turn) + along * math.cos(heading)
        v = (0.33 + blur) * math.sin(turn) + along * math.sin(heading)
        for axis in range(2):
            samples[sample, axis] = 256 * (view[axis, 0] * u + view[axis, 1] * v)
    return samples


@kernel
def _light(planes: Floats, width: float) -> None:
    """Sometimes cover the mouth or shade the face as a window behind it would; slant the light."""
    side = int(math.sqrt(planes.shape[1]))
    shade = np.random.uniform(0.3, 0.75) if np.random.random() < 0.12 else 0.0
    slope_u, slope_v = np.random.normal(0, 0.1), np.random.normal(0, 0.07)
    cover_size = 0.22 if np.random.random() < 0.06 else 0.0
    cover_u, cover_v = np.random.normal(0, 0.2), np.random.uniform(0.35, 0.6)
    cover = np.random.uniform(40, 215) + np.random.uniform(-40, 40, 3)
    for row in range(side):
        v = (row + 0.5 - side / 2) / width
        for column in range(side):
            u = (column + 0.5 - side / 2) / width
            light = min(max(1 + slope_u * u + slope_v * v, 0.5), 1.5)
            light *= 1 - shade * min(max(1.8 - 3 * (u * u + 0.5 * min(v, 0.0) ** 2), 0.0), 1.0)
            covered = (u - cover_u) ** 2 + 1.7 * (v - cover_v) ** 2 < cover_size
            at = np.uint64(row * side + column)
            for channel in range(3):
                planes[channel, at] = light * (cover[channel] if covered else planes[channel, at])


@kernel
def _expose(planes: Floats, strength: float, noise: Floats) -> None:
    """Draw and apply an exposure, a gamma, a veil of glare, a colour cast, saturation and grain."""
    gain = math.exp(np.random.normal(0, 0.22))
    if np.random.random() < 0.12:
        gain *= np.random.uniform(0.25, 0.65)
    bend = np.float32(min(max(np.random.normal(0, 0.3), -0.7), 0.9))
    veil = np.float32(np.random.uniform(0, 50) if np.random.random() < 0.25 else 0.0)
    zero, full = np.float32(0), np.float32(255)
    for channel in range(3):
        cast = np.float32((1 - veil / 255) * gain * math.exp(np.random.normal(0, 0.07)))
        for at in range(planes.shape[1]):
            value = min(planes[channel, at], full)
            planes[channel, at] = veil + cast * (value + bend * value * (full - value) / full)
    coloured = np.random.random() > 0.1
    saturation = np.float32(coloured * np.random.uniform(0.4, 1.25))
    grain = np.float32(np.random.exponential(2.2) * strength)
    speckle = np.float32(0.7 * coloured) * grain
    start = np.random.randint(len(noise) - planes.size * 2)
    draws = noise[start : start + 4 * planes.shape[1]].reshape(4, -1)
    for at in range(planes.shape[1]):
        grey = np.float32(0.114 * planes[0, at] + 0.587 * planes[1, at] + 0.299 * planes[2, at])
        for channel in range(3):
            tint = saturation * (planes[channel, at] - grey) + speckle * draws[channel, at]
            planes[channel, at] = min(max(grey + grain * draws[3, at] + tint, zero), full)


@kernel
def render(
    photo: Bytes,
    faces: Candidates,
    x: float,
    y: float,
    step: float,
    width: float,
    strength: float,
    noise: Floats,
    patch: Bytes,
    side: int,
) -> Candidates:
    """Draw the surroundings of (x, y) in `patch[:side, :side]`, at `step` photo pixels a pixel.

    Lighting and cover apply to a face `width` patch pixels wide at the middle, whether or not one
    is there. `strength` scales blur and noise. Returns `faces` in the patch's pixels.
    """
    angle = np.random.normal(0, 0.33 if np.random.random() < 0.25 else 0.12)
    stretch = math.exp(np.random.normal(0, 0.06))
    mirror = -1.0 if np.random.random() < 0.5 else 1.0
    cos, sin = math.cos(angle) * step, math.sin(angle) * step
    xx, xy, yx, yy = cos * mirror * stretch, -sin / stretch, sin * mirror * stretch, cos / stretch
    half = (side - 1) / 2
    x0, y0 = x - 0.5 - (xx + xy) * half, y - 0.5 - (yx + yy) * half
    view = np.array([[xx, xy, x0], [yx, yy, y0]], np.float32)
    planes = np.empty((3, side * side), np.float32)
    _warp(photo, view, _blur_samples(view, width * strength), planes)
    _light(planes, width)
    _expose(planes, strength, noise)

    # The image's edge, beyond which the detector sees black, may pass anywhere near the face.
    edge = np.random.uniform(0.3, 1.5) * width if np.random.random() < 0.1 else 1e9
    outward = np.random.randint(4) * math.pi / 2
    edge_u, edge_v = math.cos(outward), math.sin(outward)
    for row in range(side):
        for column in range(side):
            seen = (column - half) * edge_u + (row - half) * edge_v < edge
            for channel in range(3):
                patch[row, column, channel] = seen * int(planes[channel, row * side + column] + 0.5)

    moved = faces.copy()
    determinant = xx * yy - xy * yx
    for face in range(len(faces)):
        moved[face, WIDTH] /= step * stretch
        moved[face, HEIGHT] /= step / stretch
        for point in range(-1, 5):
            target = X if point < 0 else LANDMARKS + 2 * point
            source = LANDMARKS + _MIRRORED[2 * point] if mirror < 0 <= point else target
            dx, dy = faces[face, source] - x, faces[face, source + 1] - y
            moved[face, target] = (yy * dx - xy * dy) / determinant + side / 2
            moved[face, target + 1] = (xx * dy - yx * dx) / determinant + side / 2
    return moved


def compress(patches: Bytes, quality: int) -> None:
    """Pass a stack of patches through JPEG, in place."""
    column = patches.reshape(-1, patches.shape[2], 3)
    encoded = cv2.imencode(".jpg", column, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    patches[:] = cv2.imdecode(encoded, cv2.IMREAD_COLOR).reshape(patches.shape)
