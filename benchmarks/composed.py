"""Scenes with known truth: unseen faces in rooms papered with real, unseen frames."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from face_detection_situated import Camera, Frame, Ground
from face_detection_situated.base.arrays import Bytes
from face_detection_situated.evaluation.benchmark import whole_frame_yunet
from face_detection_situated.evaluation.data import DATA, YUNET, is_held_out
from face_detection_situated.evaluation.labelled import Example, Label, read_examples
from face_detection_situated.evaluation.scoring import matches
from face_detection_situated.geometry.depth_image import plane_points
from face_detection_situated.geometry.poses import Pose, camera_pose, from_angles
from face_detection_situated.simulation.rendering.people import Box, Figure
from face_detection_situated.simulation.rendering.renderer import Panel
from face_detection_situated.simulation.rendering.rooms import room
from face_detection_situated.simulation.rendering.shots import Shot, shoot

Labelled = tuple[Frame, list[Label]]

POSE_LAG = 0.1
EXPOSURE = 1 / 100


def camera(width: int, height: int) -> Camera:
    """Return a camera that sees 69 degrees across, like a RealSense."""
    return Camera(width, height, 0.72 * width, 0.72 * width, (width - 1) / 2, (height - 1) / 2)


@cache
def _portraits() -> list[tuple[Bytes, Box]]:
    find, portraits = whole_frame_yunet(YUNET), []
    for example in read_examples(DATA / "faces_mtfl"):
        if is_held_out(example.path) and "lfw" in example.path.parent.name:
            frame = example.frame()
            faces = [face for face in find(frame) if matches(face, example.labels[0].box)]
            portraits += [(frame.image, face.box) for face in faces[:1]]
    return portraits


@cache
def papered_room(index: int) -> list[Panel]:
    """Return a room whose walls show real frames."""
    pictures = [example.frame().image for example in read_examples(DATA / "rgbd_rooms")]
    picks = np.random.default_rng(index).permutation(len(pictures))[:12].reshape(4, 3)
    return room((-1.5, 6.5), (-4, 4), [np.hstack([pictures[i] for i in wall]) for wall in picks])


def figure(random: np.random.Generator) -> Figure:
    """Return somebody with an unseen face, of any height and in any colour."""
    portrait = _portraits()[random.integers(len(_portraits()))]
    height = random.uniform(0.85, 1.3) if random.random() < 0.25 else random.uniform(1.4, 1.8)
    shirt = tuple(random.integers(20, 200, 3).tolist())
    return Figure.dress(*portrait, shirt, height, random.uniform(0.125, 0.155))


def _labelled(shot: Shot) -> Labelled:
    """Faces that are hidden, cut, or under 12 pixels count neither way, nor do those behind."""
    seen = [true_box or ((0, 0, 0, 0), False) for true_box in shot.true_boxes]
    return shot.frame, [Label(box, not whole or box[2] < 12) for box, whole in seen]


def stills(lens: Camera, eye_height: float, count: int) -> Iterator[Labelled]:
    """Yield unrelated frames, each with up to three people from 1 to 6 m away."""
    random, eye = np.random.default_rng(lens.width), (0, 0, eye_height)
    for index in range(count):
        pan, people = random.uniform(-0.1, 0.1), []
        for _ in range(3):
            distance, bearing = random.uniform(1, 6), pan + random.uniform(-0.5, 0.5)
            x, y = distance * math.cos(bearing), distance * math.sin(bearing)
            people.append(figure(random).stand(x, y, eye))
        pose = camera_pose(eye, pan, tilt=0.3 * (eye_height - 1.25) + random.uniform(-0.1, 0.1))
        yield _labelled(shoot(papered_room(index % 4), people, lens, pose, index, noise=2))


def _smeared(image: Bytes, pixels: float) -> Bytes:
    return cv2.blur(image, (1 + 2 * round(abs(pixels) / 2), 1))


def moving_clip(lens: Camera, seed: int, rate: float, seconds: float) -> Iterator[Labelled]:
    """Yield a driving, panning robot among walking people, with blur, noise and a late pose."""
    random = np.random.default_rng(seed)
    figures = [figure(random) for _ in range(3)]
    phases = random.uniform(0, 2 * math.pi, 4)

    def pose_at(time: float) -> Pose:
        return camera_pose(
            (0.2 * time - 0.6, 0, 1.25), 0.5 * math.sin(1.5 * time + phases[3]), 0.02
        )

    for time in np.arange(0, seconds, 1 / rate).tolist():
        pose, late = pose_at(time), pose_at(time - POSE_LAG)
        people = [
            each.stand(1.9 + 1.1 * i, 1.6 * math.sin(0.6 * time + phases[i]), pose[:3, 3])
            for i, each in enumerate(figures)
        ]
        shot = shoot(papered_room(seed % 4), people, lens, pose, time, noise=3)
        turn = 0.75 * math.cos(1.5 * time + phases[3])
        image = _smeared(shot.frame.image, turn * EXPOSURE * lens.fx)
        frame = Frame(image, lens, shot.frame.depth, Ground.from_pose(late), time, pose=late)
        yield _labelled(replace(shot, frame=frame))


def crowd(lens: Camera, count: int, rate: float, seconds: float) -> list[Frame]:
    """Return the frames of a camera that pans slowly over a row of people, all in view."""
    random, eye = np.random.default_rng(count), (0, 0, 1.25)
    places = enumerate(np.linspace(-1.5, 1.5, count))
    people = [figure(random).stand(3 + 0.4 * (index % 2), y, eye) for index, y in places]
    times = np.arange(0, seconds, 1 / rate).tolist()
    poses = [camera_pose(eye, 0.08 * math.sin(3 * time)) for time in times]
    return [
        shoot(papered_room(0), people, lens, *at, noise=2).frame
        for at in zip(poses, times, strict=True)
    ]


def turning_over(example: Example, rate: float, seconds: float) -> Iterator[Labelled]:
    """Yield what a camera would see if it turned from side to side in front of a real frame."""
    real = example.frame()
    lens, size = real.camera, real.image.shape[1::-1]
    for time in np.arange(0, seconds, 1 / rate).tolist():
        pose = from_angles(
            (0, 0, 0), roll=0.05 * math.sin(2 * time), pitch=0.25 * math.sin(3 * time)
        )
        back = lens.matrix @ pose[:3, :3].T @ np.linalg.inv(lens.matrix)
        image = cv2.warpPerspective(real.image, back, size)
        along = real.depth * (plane_points(lens) @ pose[:3, 2]).astype(np.float32)
        depth = cv2.warpPerspective(along, back, size, flags=cv2.INTER_NEAREST)
        labels = []
        for label in example.labels:
            x, y, w, h = label.box
            corners = cv2.perspectiveTransform(np.array([[(x, y), (x + w, y + h)]]), back)[0]
            cut = (corners < 0).any() or (corners >= size).any()
            labels.append(Label((*corners[0], *(corners[1] - corners[0])), label.ignore or cut))
        ground = real.ground and Ground(real.ground.up @ pose[:3, :3], real.ground.height)
        yield Frame(image, lens, depth, ground, time, pose=pose), labels
