"""Searching a sideways or upside-down camera's image the right way up."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import Any

import cv2
import numpy as np

from face_detection_situated.base.arrays import Doubles
from face_detection_situated.detection.face import Face, HeadPose
from face_detection_situated.detection.head_pose import angles_of, rotation_of
from face_detection_situated.detection.schedule import (
    HINT_HEIGHT,
    HINT_WIDTH,
    HINT_X,
    HINT_Y,
    ScanSchedule,
)
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.ground import Ground
from face_detection_situated.search.frame import Frame

MIN_UP = 0.35  # of the vertical that must lie in the image's plane; with less, no way is up
_ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}


def quarter_turns(frame: Frame) -> int:
    """Return how many clockwise quarter turns bring the image nearest to upright."""
    if frame.up is None:
        return 0
    x, y, _ = frame.up.tolist()
    return round(math.atan2(-x, -y) / (math.pi / 2)) % 4 if math.hypot(x, y) >= MIN_UP else 0


def roll_of(face: Face) -> float:
    """Return how far a head is rolled clockwise in the image, in quarter turns."""
    left_eye, right_eye, _, mouth_left, mouth_right = face.landmarks.tolist()
    x = mouth_left[0] + mouth_right[0] - left_eye[0] - right_eye[0]
    y = mouth_left[1] + mouth_right[1] - left_eye[1] - right_eye[1]
    return math.atan2(-x, y) / (math.pi / 2)


@lru_cache(maxsize=4)
def _turned_camera(camera: Camera, turns: int) -> Camera:
    return camera.turned(turns)


class Upright:
    """A frame turned by quarters, and the way back.

    Attributes:
        frame: As a camera that was mounted upright would have taken it.
    """

    def __init__(self, frame: Frame, turns: int) -> None:
        self._turn = np.eye(4)  # from the real optical frame to the upright one
        self._turn[:2, :2] = self._plane = np.linalg.matrix_power([[0, -1], [1, 0]], turns)
        self._odd = bool(turns % 2)
        self._shift = -np.minimum(self._plane @ frame.image.shape[1::-1], 0)
        image: Any = cv2.rotate(frame.image, _ROTATIONS[turns])
        depth, ground = frame.depth_image, frame.ground
        values: Any = depth and cv2.rotate(depth.values, _ROTATIONS[turns])
        self.frame = Frame(
            image,
            frame.camera and _turned_camera(frame.camera, turns),
            depth and replace(depth, values=values),
            ground and Ground(self._turn[:3, :3] @ ground.up, ground.height),
            frame.stamp,
            pose=None if frame.pose is None else frame.pose @ self._turn.T,
            room=frame.room,
        )

    def schedule(self, schedule: ScanSchedule) -> ScanSchedule:
        """Return a tracker's schedule with its hints in the upright image."""
        hints, centres = schedule.hints.copy(), [HINT_X, HINT_Y]
        hints[:, centres] = hints[:, centres] @ self._plane.T + self._shift
        if self._odd:
            hints[:, [HINT_WIDTH, HINT_HEIGHT]] = hints[:, [HINT_HEIGHT, HINT_WIDTH]]
        rolled = {turns: self.schedule(own) for turns, own in schedule.rolled.items()}
        return replace(schedule, hints=hints, rolled=rolled)

    def _back(self, pixels: Any) -> Doubles:
        return np.asarray((pixels - self._shift) @ self._plane, float)

    def restore(self, face: Face) -> Face:
        """Return a face of the upright frame in the real one's pixels and axes."""
        x, y = self._back(face.centre).tolist()
        width, height = face.box[:1:-1] if self._odd else face.box[2:]
        box = x - width / 2, y - height / 2, width, height
        assert face.head_pose
        pose = HeadPose(*angles_of(self._turn[:3, :3].T @ rotation_of(face.head_pose)))
        landmarks = self._back(face.landmarks)
        return replace(face.moved(self._turn.T), box=box, landmarks=landmarks, head_pose=pose)
