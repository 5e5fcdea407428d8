"""The thesis's test images: unseen faces pasted into real rooms by the subject model."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from face_detection_situated import Camera, Frame, Ground, RoomMap, fit_ground
from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.evaluation.data import DATA, is_held_out
from face_detection_situated.evaluation.labelled import Box, Label, read_examples
from face_detection_situated.geometry.poses import Pose
from face_detection_situated.search.subject import FACE_BELOW_CROWN, HEAD_BREADTHS, STATURES

NEAREST = 0.6  # metres
SMALLEST = 20  # pixels across a head


@dataclass(frozen=True)
class Room:
    """A real frame, its floor, the sensor's depth, and that depth with its holes filled."""

    image: Bytes
    camera: Camera
    ground: Ground
    measured: Floats
    ideal: Floats

    @property
    def pose(self) -> Pose:
        """The camera's, in a frame whose plane z = 0 is the floor."""
        pose, up = np.eye(4), self.ground.up
        left = np.cross(up, (0, 0, 1)) / math.hypot(*up[:2])
        pose[:3, :3], pose[2, 3] = (np.cross(left, up), left, up), self.ground.height
        return pose

    def mapped(self, depth: Floats, sigma: float | None = None) -> RoomMap:
        """Return a map of this depth, with the sensor's uncertainty unless `sigma` is given."""
        room, sigmas = RoomMap(), None if sigma is None else np.full(depth.shape, sigma)
        room.add(depth, self.camera, self.pose, sigma=sigmas)
        return room


@dataclass(frozen=True)
class Head:
    """A head's centre in the optical frame, and its breadth, in metres."""

    centre: Doubles
    breadth: float

    def circle(self, camera: Camera) -> tuple[float, float, float]:
        """Return its centre and its breadth in pixels."""
        return *(camera.project(self.centre)[0] + 0.5), camera.fx * self.breadth / self.centre[2]


@dataclass(frozen=True)
class Scene:
    """A room with heads in its image. `depth` is theirs alone."""

    room: Room
    heads: list[Head]
    image: Bytes
    depth: Floats
    labels: list[Label]

    def frame(self, room: RoomMap | None = None, *, live: Floats | None = None) -> Frame:
        """Return the frame with its floor and its pose, and with a map or live depth.

        `live` is the room's depth, to which the heads are added.
        """
        depth = None if live is None else np.where(self.depth > 0, self.depth, live)
        place = self.room
        return Frame(self.image, place.camera, depth, place.ground, pose=place.pose, room=room)


def _filled(depth: Floats) -> Floats:
    holes = ~(depth > 0)
    nearest = cv2.distanceTransformWithLabels(
        holes.astype(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    return cv2.medianBlur(depth[~holes][nearest - 1], 5)


@cache
def rooms() -> tuple[list[Room], list[Room]]:
    """Return the real rooms seen from about the thesis's height: level, and tilted by 10 to 25°."""
    level, tilted = [], []
    for example in read_examples(DATA / "rgbd_rooms"):
        frame = example.frame()
        ground = None if frame.depth is None else fit_ground(frame.depth, frame.camera)
        if ground and 1.1 < ground.height < 1.5 and -ground.up[2] < math.sin(math.radians(25)):
            room = Room(frame.image, frame.camera, ground, frame.depth, _filled(frame.depth))
            (level if -ground.up[2] < math.sin(math.radians(10)) else tilted).append(room)
    return level, tilted


@cache
def _portraits() -> list[tuple[Bytes, Box]]:
    return [
        (example.frame().image, example.labels[0].box)
        for example in read_examples(DATA / "faces_mtfl")
        if is_held_out(example.path)
        and "lfw" in example.path.parent.name
        and example.record["faces"][0]["pose"] == "frontal"
    ]


def any_adult(room: Room, random: np.random.Generator) -> Head:
    """Return a head of either type, in a random column and at a random range."""
    kind, camera, up = random.integers(2), room.camera, room.ground.up
    height = random.normal(*STATURES[kind]) - FACE_BELOW_CROWN
    breadth = random.normal(*HEAD_BREADTHS[kind])
    z = random.uniform(NEAREST, camera.fx * breadth / SMALLEST)
    x = z * (random.uniform(0, camera.width) - camera.cx) / camera.fx
    y = (height - room.ground.height - up[0] * x - up[2] * z) / up[1]
    return Head(np.array([x, y, z]), breadth)


def place(room: Room, draw: Callable[[], Head], count: int) -> list[Head]:
    """Draw heads until `count` are in view, in front of the room and clear of each other."""
    heads: list[Head] = []
    while len(heads) < count:
        head = draw()
        x, y, width = head.circle(room.camera)
        left, top, right, bottom = np.array([x, y] * 2) + width * np.array([-0.6, -0.7, 0.6, 0.7])
        if min(left, top) < 0 or right > room.camera.width or bottom > room.camera.height:
            continue
        behind = room.ideal[int(top) : int(bottom), int(left) : int(right)].min()
        others = (other.circle(room.camera) for other in heads)
        clear = all(math.hypot(x - u, y - v) > 0.85 * (width + w) for u, v, w in others)
        if clear and head.centre[2] < behind:
            heads.append(head)
    return heads


def compose(room: Room, heads: list[Head], random: np.random.Generator) -> Scene:
    """Paste an oval from a portrait at each head. Its landmarks' box has the head's breadth."""
    image, depth, labels = room.image.copy(), np.zeros_like(room.measured), []
    for head in heads:
        portrait, (left, top, width, height) = _portraits()[random.integers(len(_portraits()))]
        x, y, breadth = head.circle(room.camera)
        scale = breadth / width
        small = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        shift = x - (left + width / 2) * scale, y - (top + height / 2) * scale
        moved = cv2.warpAffine(small, np.column_stack([np.eye(2), shift]), depth.shape[::-1])
        oval = np.zeros(depth.shape, np.uint8)
        cv2.ellipse(oval, ((x, y - 0.15 * breadth), (1.1 * breadth, 1.6 * breadth), 0), 1, -1)
        image[oval > 0], depth[oval > 0] = moved[oval > 0], head.centre[2]
        labels.append(Label((x - breadth / 2, y - height * scale / 2, breadth, height * scale)))
    return Scene(room, heads, image, depth, labels)


def scenes(count: int = 50) -> Iterator[Scene]:
    """Yield scenes of two to five adults, from a level camera and a tilted one in turn."""
    random = np.random.default_rng(0)
    for index in range(count):
        choices = rooms()[index % 2]
        room = choices[index // 2 % len(choices)]
        heads = place(room, lambda room=room: any_adult(room, random), random.integers(2, 6))
        yield compose(room, heads, random)
