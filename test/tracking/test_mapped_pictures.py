"""A room map lets a plain camera reject posters, and hides nobody."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import CAMERA, EYE, face_of, person

from benchmarks import composed
from face_detection_situated import RoomMap, Tracker
from face_detection_situated.geometry.poses import camera_pose
from face_detection_situated.simulation.gazebo.scene import DECOYS, furniture
from face_detection_situated.simulation.rendering.shots import shoot

pytestmark = pytest.mark.slow
ROOM = furniture()


def mapped(panels, people=(), camera=CAMERA, pans=(-0.4, 0.1)):
    room = RoomMap()
    for pan in pans:
        frame = shoot(panels, people, camera, camera_pose(EYE, pan)).frame
        room.add(frame.depth, camera, frame.pose, image=frame.image)
    return room


def tour(detector, room, people=(), edit=lambda frame: frame):
    """Yield each shot of a drive that keeps the poster in view, with its faces."""
    tracker = Tracker(detector)
    for t in np.arange(20) / 10:
        pose = camera_pose((0.3 * t, 0.1 * t, 1.25), -0.3 + 0.1 * math.sin(2 * t))
        taken = shoot(ROOM, people, CAMERA, pose, t, noise=2)
        yield taken, tracker.update(edit(replace(taken.frame, depth=None, room=room)))


EDITS = {
    "as it was": lambda frame: frame,
    "darker": lambda frame: replace(frame, image=cv2.convertScaleAbs(frame.image, alpha=0.65)),
    "grey": lambda frame: replace(frame, image=cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_mapped_poster_is_rejected(detector, edit):
    assert all(faces for _, faces in tour(detector, None, edit=EDITS[edit]))
    assert not any(faces for _, faces in tour(detector, mapped(ROOM), edit=EDITS[edit]))


def test_someone_who_stood_there_during_the_capture_is_found(detector):
    people = [person(2, -0.9), person(3.8, -0.1)]
    for taken, faces in tour(detector, mapped(ROOM, people), people):
        assert face_of(faces, taken, 0) and face_of(faces, taken, 1) and len(faces) == 2


def test_someone_who_steps_before_a_known_poster_is_found(detector):
    room, tracker, pose = mapped(ROOM), Tracker(detector), camera_pose(EYE, -0.2)
    x, y, z = EYE + np.subtract(DECOYS["poster"][0], EYE) * 0.4
    for step, people in enumerate([[]] * 4 + [[person(x, y, z)]] * 3):
        taken = shoot(ROOM, people, CAMERA, pose, step / 30)
        faces = tracker.update(replace(taken.frame, depth=None, room=room))
    assert face_of(faces, taken)


def test_real_faces_before_mapped_real_walls_are_kept(detector, data):
    lens = composed.camera(640, 480)
    rooms = [mapped(composed.papered_room(index), [], lens, (0,)) for index in range(4)]
    for index, (frame, _) in enumerate(composed.stills(lens, 1.25, 24)):
        tracker = Tracker(detector)
        tracker.update(replace(frame, depth=None, room=rooms[index % 4]))
        assert not tracker.rejected
