"""A wrong input hides nobody, and is named."""

import math

import numpy as np
import pytest
from scenes import CAMERA, EYE, changed, face_of, person, shot

from face_detection_situated import Camera, Ground, Tracker
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.poses import camera_pose

TILT = 0.15


def floor(height=1.25, tilt=0.0, roll=0.0):
    pose = camera_pose((0, 0, height), 0, TILT + math.radians(tilt), math.radians(roll))
    return lambda frame: {"ground": Ground.from_pose(pose)}


def unit(factor):
    return lambda frame: {"depth": DepthImage(frame.depth, factor)}


def focal(factor):
    return lambda frame: {"camera": Camera(640, 480, 480 * factor, 480 * factor, 319.5, 239.5)}


FAULTS = {
    "too high": (floor(1.75), "floor"),
    "too low": (floor(0.75), "floor"),
    "tilted up": (floor(tilt=-15), "floor"),
    "tilted down": (floor(tilt=15), "floor"),
    "upside down": (floor(roll=180), "roll"),
    **{f"depth x{factor}": (unit(factor), "depth") for factor in (0.001, 0.1, 4, 10, 1000)},
    "focal short": (focal(0.75), "floor"),
    "focal long": (focal(1.25), None),  # which leaves the floor almost where it was,
}


@pytest.fixture(scope="module", params=[0.0, 0.6], ids=["still", "walking"])
def shots(request):
    """Two seconds of a tall adult and a child."""
    return [
        shot(
            [person(3, 0.9 - request.param * t, 1.85, 0.165), person(2.6, -1.2, 0.85, 0.125)],
            CAMERA,
            EYE,
            t,
            tilt=TILT,
        )
        for t in np.arange(20) / 10
    ]


@pytest.mark.parametrize("fault", FAULTS)
def test_everyone_is_reported_within_two_seconds_and_the_suspect_is_named(detector, shots, fault):
    spoil, suspect = FAULTS[fault]
    tracker = Tracker(detector)
    for taken in shots:
        faces = tracker.update(changed(taken.frame, **spoil(taken.frame)))
    assert face_of(faces, taken, 0) and face_of(faces, taken, 1)
    assert suspect is None or suspect in tracker.doubts


def test_without_depth_the_faces_themselves_accuse_the_floor(detector, shots):
    tracker = Tracker(detector)
    for taken in shots:
        faces = tracker.update(changed(taken.frame, depth=None, **floor(1.75, -15)(None)))
    assert face_of(faces, taken).unexpected and "a face is" in tracker.doubts["floor"]


def test_a_photo_on_a_desk_among_people_does_not_accuse_the_floor(detector):
    taken = shot(
        [person(3, 0.9, 1.7), person(3, 0, 1.6), person(1.2, -0.4, 0.68, 0.055)],
        CAMERA,
        EYE,
        tilt=TILT,
    )
    tracker = Tracker(detector)
    for step in range(20):
        faces = tracker.update(changed(taken.frame, depth=None, stamp=step / 10))
    assert face_of(faces, taken, 2).unexpected and not tracker.doubts


@pytest.mark.parametrize("floor_first", [True, False])
def test_a_table_that_hides_a_floor_seen_before_does_not_accuse_it(detector, floor_first):
    tracker, room = Tracker(detector), shot([], CAMERA, EYE, tilt=0.5).frame
    over_table = changed(room, depth=shot([], CAMERA, (0, 0, 0.8), tilt=0.5).frame.depth)
    for step in range(20):
        tracker.update(changed(room if floor_first and step < 5 else over_table, stamp=step / 10))
    assert ("floor" in tracker.doubts) != floor_first


def test_a_small_photo_that_fills_the_view_does_not_discredit_the_depth(detector, shots):
    tracker, frame = Tracker(detector), shots[0].frame
    assert not tracker.update(changed(frame, depth=np.full_like(frame.depth, 0.5), ground=None))
    assert not tracker.doubts


def test_a_sound_set_up_is_not_doubted_and_a_doubt_lapses(detector, shots, real_people):
    tracker = Tracker(detector)
    tracker.update(changed(shots[0].frame, **unit(10)(shots[0].frame)))
    assert tracker.doubts
    for taken in shots[1:]:
        tracker.update(taken.frame)
    assert not tracker.doubts
    for example in real_people[::4]:
        (tracker := Tracker(detector)).update(example.frame())
        assert not tracker.doubts
