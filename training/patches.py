"""Patches of photos as a robot's camera might have seen them: turned, blurred, dim and noisy."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.base.simd.floats import blend_pixels
from face_detection_situated.detection.candidates import (
    HEIGHT,
    LANDMARKS,
    WIDTH,
    X,
    Y,
)
from face_detection_situated.detection.cascade.tiles import cut_tiles, level_contrast
from training.labels import MIRRORED_POINTS, Labels, face_rolls

_MIRRORED = tuple(MIRRORED_POINTS)
NOISE = np.random.default_rng(0).standard_normal(1 << 17).astype(np.float32)
MAX_ROLL = math.radians(58)  # faces are shown rolled by up to this
ROLLED_SHARE = 0.22  # of patches are turned evenly over that range, and the others slightly
SLIGHT_TURN = 0.13  # radians, as a standard deviation
COARSE_STEP = 1.6  # photo pixels a patch pixel, from which one sample would alias
MASKED_SHARE = 0.04  # of faces have a mask drawn on them
MASK_COLOURS = np.array(  # BGR
    [(225, 225, 225), (225, 195, 150), (200, 170, 120), (190, 200, 160), (35, 32, 32)], np.float32
)


def draw_turns(random: np.random.Generator, count: int) -> Doubles:
    """Return angles in radians by which to turn upright photos."""
    rolled = random.random(count) < ROLLED_SHARE
    wide, slight = random.uniform(-MAX_ROLL, MAX_ROLL, count), random.normal(0, SLIGHT_TURN, count)
    return np.where(rolled, wide, slight)


def draw_face_turns(random: np.random.Generator, faces: Labels) -> Doubles:
    """Return a turn for each face, the other way where it would be rolled beyond `MAX_ROLL`."""
    turns = draw_turns(random, len(faces))
    rolls = face_rolls(faces)
    return np.where(np.abs(rolls - turns) > MAX_ROLL, np.copysign(turns, rolls), turns)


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
    last = len(pixels) - 4  # a pixel is read as four bytes
    # Where a pixel covers several of the photo's, four whole ones are blended at a time.
    coarse = len(samples) > 1 and math.hypot(view[0, 0], view[1, 0]) > COARSE_STEP
    rounds = len(samples) // 4 if coarse else len(samples)
    corners = np.empty((4, side * side), np.int32)
    shares = np.full((4, side * side), 0.25, np.float32)
    drawn = np.empty(side * side * 3 + 4, np.uint8)
    xs, ys = np.empty((2, side * side), np.int32)
    for row in range(side):
        for column in range(side):
            at = np.uint64(row * side + column)
            xs[at] = 256 * (view[0, 0] * np.float32(column) + view[0, 1] * row + view[0, 2])
            ys[at] = 256 * (view[1, 0] * np.float32(column) + view[1, 1] * row + view[1, 2])
    planes[:] = 0
    for each in range(rounds):
        for tap in range(4):
            dx, dy = samples[4 * each + tap if coarse else each]
            dx += 128 if coarse else 256 * (tap & 1)
            dy += 128 if coarse else 256 * (tap >> 1)
            for at in range(side * side):
                x = min(max((xs[at] + dx) >> 8, 0), columns - 1)
                y = min(max((ys[at] + dy) >> 8, 0), rows - 1)
                corners[tap, at] = min((y * columns + x) * 3, last)
            for at in range(0 if coarse else side * side):
                right, down = (xs[at] + dx) & 255, (ys[at] + dy) & 255
                share = (right if tap & 1 else 256 - right) * (down if tap & 2 else 256 - down)
                shares[tap, at] = np.float32(share) / np.float32(65536)
        for at in range(side * side):
            places = (
                np.int64(corners[0, at]),
                np.int64(corners[1, at]),
                np.int64(corners[2, at]),
                np.int64(corners[3, at]),
            )
            weights = shares[0, at], shares[1, at], shares[2, at], shares[3, at]
            blend_pixels(drawn, 3 * at, pixels, places, weights)
        for channel in range(3):
            for at in range(side * side):
                planes[channel, at] += drawn[np.uint64(3 * at + channel)] * np.float32(1 / rounds)


@kernel
def _blur_samples(view: Floats, width: float) -> NDArray[np.int32]:
    """Draw the samples that make one pixel: its own area, defocus and a smear of motion."""
    step = math.hypot(view[0, 0], view[1, 0])
    blur = np.random.uniform(0, 0.07 * width) if np.random.random() < 0.3 else 0.0
    smear = np.random.uniform(0, 0.3 * width) if np.random.random() < 0.2 else 0.0
    heading = np.random.normal(0, 0.6)
    spread = blur + smear
    count = 8 if spread > 1.2 or step > 3.5 else 4 if spread > 0.3 or step > COARSE_STEP else 1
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
def _draw_mask(planes: Floats, view: Floats, face: Labels) -> None:
    """Cover a face from the nose to the chin with shaded, pleated cloth."""
    side = int(math.sqrt(planes.shape[1]))
    points = face[LANDMARKS:]
    eyes_x, eyes_y = (points[0] + points[2]) / 2, (points[1] + points[3]) / 2
    down_x, down_y = (points[6] + points[8]) / 2 - eyes_x, (points[7] + points[9]) / 2 - eyes_y
    length = math.hypot(down_x, down_y)
    if not length > 1:
        return
    down_x, down_y = down_x / length, down_y / length
    colour = MASK_COLOURS[np.random.randint(len(MASK_COLOURS))] * np.random.uniform(0.6, 1.1)
    if np.random.random() < 0.15:
        colour[:] = np.random.uniform(30, 220, 3)
    top, droop = np.random.uniform(0.2, 0.55) * length, np.random.uniform(0.1, 0.4) * length
    pleats, slant = np.random.uniform(0, 0.07), np.random.normal(0, 0.12)
    half_width, half_height = 0.52 * face[WIDTH], 0.54 * face[HEIGHT]
    step = math.hypot(view[0, 0], view[1, 0])
    for row in range(side):
        for column in range(side):
            x = view[0, 0] * column + view[0, 1] * row + view[0, 2] + 0.5
            y = view[1, 0] * column + view[1, 1] * row + view[1, 2] + 0.5
            u = ((x - face[X]) * down_y - (y - face[Y]) * down_x) / half_width
            v = ((x - face[X]) * down_x + (y - face[Y]) * down_y) / half_height
            aside = ((x - points[4]) * down_y - (y - points[5]) * down_x) / half_width
            below = (x - eyes_x) * down_x + (y - eyes_y) * down_y - top - droop * min(abs(aside), 1)
            inside = min(below, (1 - math.sqrt(u * u + v * v)) * half_width)
            cover = min(inside / step + 0.5, 1.0)
            if cover > 0:
                light = 1 + slant * u - 0.2 * (aside * aside + v * v)
                light += pleats * math.sin(14 * below / length)
                at = row * side + column
                for channel in range(3):
                    planes[channel, at] += cover * (light * colour[channel] - planes[channel, at])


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
    faces: Labels,
    subject: int,
    x: float,
    y: float,
    step: float,
    turn: float,
    mirrored: bool,
    width: float,
    strength: float,
    noise: Floats,
    patch: Bytes,
    side: int,
) -> Labels:
    """Draw the surroundings of (x, y) in `patch[:side, :side]`, at `step` photo pixels a pixel.

    The photo is turned anticlockwise by `turn` radians, then perhaps `mirrored`. Row `subject` of
    `faces` may be given a mask; -1 is none.

    Lighting and cover apply to a face `width` patch pixels wide at the middle, whether or not one
    is there. `strength` scales blur and noise. Returns `faces` in the patch's pixels.
    """
    stretch = math.exp(np.random.normal(0, 0.06))
    mirror = -1.0 if mirrored else 1.0
    cos, sin = math.cos(turn) * step, math.sin(turn) * step
    xx, xy, yx, yy = cos * mirror * stretch, -sin / stretch, sin * mirror * stretch, cos / stretch
    half = (side - 1) / 2
    x0, y0 = x - 0.5 - (xx + xy) * half, y - 0.5 - (yx + yy) * half
    view = np.array([[xx, xy, x0], [yx, yy, y0]], np.float32)
    planes = np.empty((3, side * side), np.float32)
    _warp(photo, view, _blur_samples(view, width * strength), planes)
    if subject >= 0 and np.random.random() < MASKED_SHARE:
        _draw_mask(planes, view, faces[subject])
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


def as_tiles(patches: Bytes, boxes: Floats, side: int) -> Bytes:
    """Return the tile that the detector would cut round each patch's box."""
    boxes = boxes.copy()
    boxes[:, Y] += patches.shape[1] * np.arange(len(patches))
    column = patches.reshape(-1, patches.shape[2], 3)
    tiles = np.empty((len(patches), side, side, 3), np.uint8)
    cut_tiles(column, column, np.zeros((0, 4), np.int64), boxes, np.zeros(len(boxes)), False, tiles)
    level_contrast(tiles)
    return tiles
