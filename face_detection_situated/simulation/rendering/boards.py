"""Photographs of calibration boards, with known truth."""

import math
from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.calibration.targets.board import Board
from face_detection_situated.calibration.targets.printing import ink
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.depth_image import plane_points
from face_detection_situated.geometry.poses import Pose, from_angles, transform

BLACK, WHITE, SURROUND = 25, 225, 110
TEXELS = 60  # a square; a whole number of them makes a cell of the default markers too
SUBSAMPLES = 3


@lru_cache(maxsize=4)
def board_picture(board: Board) -> Bytes:
    """Return a board at `TEXELS` pixels a square, centred in a margin of about one square."""
    fine = 4 * TEXELS
    size = np.ceil(board.extent).astype(int) + 2
    picture = np.full(size[::-1] * fine, WHITE, np.uint8)
    for shape in ink(board):
        centre = shape.mean(axis=0)
        # OpenCV fills the pixels on an outline too, so the outline goes through the last ones in.
        outline = (shape + size / 2) * fine - 0.5 - 0.5 * np.sign(np.round(shape - centre, 9))
        cv2.fillConvexPoly(picture, np.round(outline).astype(np.int32), (BLACK,))
    return np.asarray(cv2.resize(picture, size * TEXELS, interpolation=cv2.INTER_AREA))


def on_floor(x: float, y: float, turn: float = 0) -> Pose:
    """Return the pose of a board that lies on z = 0, upright for one who looks along x."""
    return from_angles((x, y, 0), math.pi, 0, turn - math.pi / 2)


def photograph_sheet(picture: Bytes, texel: float, camera: Camera, pose: Pose) -> Bytes:
    """Return a flawless grey image of a picture whose centre has `pose` in the optical frame.

    The rooms' renderer takes one sample a pixel, which shifts an edge by more than calibration can
    bear. This one averages several. `texel` is in metres.
    """
    sheet = np.column_stack([pose[:3, :2] * texel, pose[:3, 3]])
    places = cv2.transform(np.nan_to_num(plane_points(camera)), np.linalg.inv(sheet))
    x, y, nearness = cv2.split(places)
    nearness = np.maximum(nearness, 1e-6)
    maps = [
        cv2.resize(v / nearness + (length - 1) / 2, None, fx=SUBSAMPLES, fy=SUBSAMPLES)
        for v, length in zip((x, y), picture.shape[::-1], strict=True)
    ]
    fine = cv2.remap(picture, maps[0], maps[1], cv2.INTER_LINEAR, borderValue=(SURROUND,))
    image = cv2.resize(fine, (camera.width, camera.height), interpolation=cv2.INTER_AREA)
    return np.where(nearness > 1e-6, image, SURROUND).astype(np.uint8)


def photograph(board: Board, camera: Camera, pose: Pose) -> Bytes:
    """Return a flawless grey image of a board that has `pose` in the optical frame."""
    return photograph_sheet(board_picture(board), board.square / TEXELS, camera, pose)


def degraded(
    image: Bytes, random: np.random.Generator, blur: float = 0.8, noise: float = 3
) -> Bytes:
    """Return an image with Gaussian blur in pixels, and noise in grey levels."""
    soft = cv2.GaussianBlur(image.astype(np.float32), (0, 0), max(blur, 0.01))
    grain = noise * random.standard_normal(image.shape, np.float32)
    return np.asarray(np.clip(soft + grain + 0.5, 0, 255), np.uint8)


def held_poses(
    extent: Doubles, camera: Camera, random: np.random.Generator, tilt: float = 0.65
) -> Iterator[Pose]:
    """Yield, without end, poses that keep a sheet of this width and height in the image."""
    size = np.array([camera.width, camera.height])
    corners = np.array([(-1, -1, 0), (-1, 1, 0), (1, -1, 0), (1, 1, 0)]) * np.append(extent, 0) / 2
    while True:
        distance = max(extent * camera.fx / size) / random.uniform(0.35, 0.75)
        ray = camera.rays(size * random.uniform(0.15, 0.85, 2))[0]
        roll, pitch = random.uniform(-tilt, tilt, 2)
        pose = from_angles(distance * ray, roll, pitch, random.uniform(-0.5, 0.5))
        placed = transform(pose, corners)
        if (placed[:, 2] > 0).all() and ray @ pose[:3, 2] > 0.55:
            pixels = camera.project(placed)
            truly = np.abs(np.cross(camera.rays(pixels), placed)).max() < 1e-3
            if truly and ((pixels > 4) & (pixels < size - 5)).all():
                yield pose


def held_views(
    board: Board, camera: Camera, count: int, seed: int, blur: float = 0.8, noise: float = 3
) -> list[Bytes]:
    """Return images of a board that is held in many ways."""
    random = np.random.default_rng(seed)
    poses = held_poses((board.extent + 0.4) * board.square, camera, random)
    return [
        degraded(photograph(board, camera, next(poses)), random, blur, noise) for _ in range(count)
    ]
