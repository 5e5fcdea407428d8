"""Rendered calibration scenes with known truth, for the tests and the benchmarks."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from face_detection_situated import Camera
from face_detection_situated.base.arrays import Bytes
from face_detection_situated.calibration import Board, Placement
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, Pose, from_angles, inverse
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.sensors import (
    Maker,
    header_message,
    image_message,
    info_message,
    transform_message,
)
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.simulation.rendering import rooms
from face_detection_situated.simulation.rendering.boards import (
    degraded,
    held_poses,
    on_floor,
    photograph,
    photograph_sheet,
)
from face_detection_situated.simulation.rendering.renderer import render
from face_detection_situated.simulation.rendering.robot_topics import (
    IMAGE_TOPIC,
    INFO_TOPIC,
    OPTICAL_FRAME,
)

CAMERA = Camera(640, 480, 520, 520, 326, 235, (-0.22, 0.07, 0.0005, -0.0003, 0))
FLOOR_BOARD = Board(size="7x5", square=0.1)

# Metres driven, and the pan and tilt joints' readings in degrees.
Stop = tuple[float, float, float]
LOOKS: list[Stop] = [(0, pan, tilt) for tilt in (26, 38, 50) for pan in (0, -18, 18)]
DRIVE: list[Stop] = [(way, 0, 42) for way in (0, 0.2, 0.4, 0.6)]


@dataclass(frozen=True)
class Robot:
    """A base with a pan-tilt head. The defaults are what its URDF says."""

    neck: float = 1.2
    pan_zero: float = 0.0
    xyz: tuple[float, ...] = (0.05, 0, 0.05)
    rpy: tuple[float, ...] = (0, 0, 0)

    @classmethod
    def built_badly(cls, random: np.random.Generator) -> "Robot":
        """Return a robot that is up to 4 cm and 3 degrees from its URDF in each respect."""
        pan_zero, *rpy = np.radians(random.uniform(-3, 3, 4))
        return cls(1.2, pan_zero, tuple(cls.xyz + random.uniform(-0.04, 0.04, 3)), tuple(rpy))

    def links(self, stop: Stop) -> dict[str, Pose]:
        """Return each frame's pose in the one before it, from odom on."""
        way, pan, tilt = stop
        return {
            "base_footprint": from_angles((way, 0, 0)),
            "pan_link": from_angles((0.1, 0, self.neck), yaw=math.radians(pan) + self.pan_zero),
            "tilt_link": from_angles((0, 0, 0), pitch=math.radians(tilt)),
            "camera_link": from_angles(self.xyz, *self.rpy),
            OPTICAL_FRAME: OPTICAL_TO_BODY,
        }

    def placement(self, stop: Stop) -> Placement:
        """Return where the camera is."""
        base, *links = self.links(stop).values()
        pan, tilt, _, camera = itertools.accumulate(links, np.matmul)
        return Placement(camera, base, pan, tilt)

    def photographs(
        self, stops: Sequence[Stop], random: np.random.Generator, play: float = 0.05
    ) -> list[Bytes]:
        """Return images of a board on the floor. The joints are `play` degrees off, as an RMS."""
        images, board = [], on_floor(1.75, 0.03, 0.2)
        for stop in stops:
            true = np.add(stop, (0.01 * stop[0], *random.normal(0, play, 2)))
            pose = inverse(self.placement(tuple(true)).in_world) @ board
            images.append(degraded(photograph(FLOOR_BOARD, CAMERA, pose), random))
        return images


def head_messages(
    make: Maker, stop: Stop, image: Bytes, stamp: float
) -> Iterator[tuple[str, Message]]:
    """Yield (topic, message) for an image of a robot that has rested at a stop for a while."""
    links = Robot().links(stop)
    joints = list(zip(["odom", *links], links.items(), strict=False))
    for topic, at, some in (
        ("/tf_static", 0, joints[3:]),
        ("/tf", stamp - 0.2, joints[:3]),
        ("/tf", stamp, joints[:3]),
    ):
        stamped = [transform_message(make, header_message(make, at, p), *link) for p, link in some]
        yield topic, make(TF_MESSAGE, transforms=stamped)
    header = header_message(make, stamp, OPTICAL_FRAME)
    yield INFO_TOPIC, info_message(make, header, CAMERA)
    yield IMAGE_TOPIC, image_message(make, header, image, "mono8")


def tiles(camera: Camera, random: np.random.Generator) -> Bytes:
    """Return an image of a tiled wall, from roughly in front."""
    tile = np.pad(np.full((34, 34), 210, np.uint8), 3, constant_values=70)
    pose = from_angles((0.01, 0.02, 1), *random.uniform(-0.12, 0.12, 3))
    return degraded(photograph_sheet(np.tile(tile, (30, 36)), 0.0017, camera, pose), random)


def sheets(camera: Camera, count: int, random: np.random.Generator) -> list[Bytes]:
    """Return images of a blank sheet of paper."""
    paper = np.full((420, 594), 230, np.uint8)
    poses = held_poses(np.array([0.31, 0.22]), camera, random, tilt=0.75)
    return [
        degraded(photograph_sheet(paper, 0.0005, camera, next(poses)), random) for _ in range(count)
    ]


def drive(
    camera: Camera, count: int, random: np.random.Generator, aim: float = 0.0
) -> Iterator[Bytes]:
    """Yield images of a drive through a room, with a camera that looks `aim` degrees aside."""
    room = rooms.room((-1, 4), (-1.6, 1.4), [rooms.bookshelves(seed) for seed in range(3)])
    for step in range(count):
        shake = np.radians(random.normal((0, 0, aim), 0.02))
        pose = from_angles((0.05 * step, 0, 1.25), *shake) @ OPTICAL_TO_BODY
        yield degraded(cv2.cvtColor(render(room, camera, pose)[0], cv2.COLOR_BGR2GRAY), random)


def spoiled(image: Bytes, kind: int, random: np.random.Generator) -> Bytes:
    """Return an image that is smeared by motion, out of focus, or warped as by a bent board."""
    if kind % 3 == 0:
        streak, (x, y) = np.zeros((15, 15), np.float32), random.integers(-7, 8, 2).tolist()
        cv2.line(streak, (7, 7), (14, 7 + y) if x > 0 else (7 + y, 14), (1,))
        return cv2.filter2D(image, -1, streak / streak.sum())
    if kind % 3 == 1:
        return degraded(image, random, blur=3.5)
    y, x = np.indices(image.shape, np.float32)
    waves = [2.5 * np.sin(v / 45 + random.uniform(0, 6)) for v in (y, x)]
    return cv2.remap(image, x + waves[0], y + waves[1], cv2.INTER_LINEAR)
