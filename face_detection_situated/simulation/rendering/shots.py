"""A rendered frame with its truth, as an imperfect camera would deliver it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.geometry.poses import Pose
from face_detection_situated.search.frame import Frame
from face_detection_situated.simulation.rendering.people import Box, Person
from face_detection_situated.simulation.rendering.renderer import Panel, render


@dataclass(frozen=True)
class Shot:
    """A frame, and each person's face box with whether all of it shows (None if behind)."""

    frame: Frame
    people: Sequence[Person]
    true_boxes: list[tuple[Box, bool] | None]


def shoot(
    room: Sequence[Panel],
    people: Sequence[Person],
    camera: Camera,
    pose: Pose,
    stamp: float | None = None,
    noise: float = 0,
) -> Shot:
    """Render people in a room. With any image `noise`, depth is as noisy as a Kinect's too."""
    farthest_first = sorted(people, key=lambda person: -np.linalg.norm(person.face - pose[:3, 3]))
    image, depth = render([*room, *(person.panel for person in farthest_first)], camera, pose)
    true_boxes = [person.true_box(camera, pose, depth) for person in people]
    if noise:
        cv2.setRNGSeed(round(1000 * (stamp or 0)) % 2**31)
        grain = np.empty((camera.height, camera.width * 4), np.float32)
        cv2.randn(grain, np.zeros(1), np.ones(1))
        grain = grain.reshape(camera.height, camera.width, 4)
        image = np.clip(image + noise * grain[..., :3] + 0.5, 0, 255).astype(np.uint8)
        depth += 0.0015 * depth**2 * grain[..., 3]
    frame = Frame(image, camera, depth, Ground.from_pose(pose), stamp, pose=pose)
    return Shot(frame, people, true_boxes)
