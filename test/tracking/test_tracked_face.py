"""Confirming, following between scans, and the filters."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scenes import EYE, SMALL, assert_near, changed, face_of, person, shot

from face_detection_situated import Detector, Face, Frame, Tracker
from face_detection_situated.detection.face import HeadPose
from face_detection_situated.geometry.poses import camera_pose, inverse, transform
from face_detection_situated.tracking.position_filter import PositionFilter
from face_detection_situated.tracking.tracked_face import TrackedFace

TAKEN = shot([person(2, 0)], SMALL)
BLANK = changed(TAKEN.frame, image=np.full_like(TAKEN.frame.image, 100))


class Doubting(Detector):
    def __init__(self, score):
        super().__init__()
        self.score = score

    def search(self, *arguments, **options):
        return (replace(f, score=self.score) for f in super().search(*arguments, **options))


def reported(score, frames):
    tracker = Tracker(Doubting(score))
    return [bool(tracker.update(frame)) for frame in frames]


def test_a_sure_face_is_reported_in_the_only_frame():
    assert reported(0.92, [TAKEN.frame]) == [True]


@pytest.mark.parametrize("before", [0, 3, 4, 5])
def test_a_doubtful_face_is_withheld_and_then_reported_within_three_frames(before):
    said = reported(0.8, [BLANK] * before + [TAKEN.frame] * 6)[before:]
    assert not said[0] and all(said[2:])


@pytest.mark.parametrize("before", [3, 4, 5])
def test_a_doubtful_flash_is_never_reported(before):
    assert not any(reported(0.8, [BLANK] * before + [TAKEN.frame] + [BLANK] * 5))


@pytest.mark.parametrize("frames", [3, 4, 5])
@pytest.mark.parametrize("camera", [SMALL, None])
def test_a_face_that_has_gone_is_not_reported_even_from_a_reused_buffer(detector, frames, camera):
    tracker, image = Tracker(detector), TAKEN.frame.image.copy()
    assert all(tracker.update(Frame(image, camera)) for _ in range(frames))
    image[:] = shot([], SMALL).frame.image
    assert not tracker.update(Frame(image, camera))


def test_between_scans_the_box_follows_a_face_that_comes_nearer(detector):
    tracker, errors = Tracker(detector), []
    for index in range(20):
        taken = shot([person(2 - index / 25, 0.2 - index / 50, 1.35)], SMALL)
        face, alone = tracker.update(taken.frame)[0], detector.detect(taken.frame)[0]
        errors.append(
            [math.dist(face.centre, alone.centre) / alone.size, face.size / alone.size - 1]
        )
    assert np.abs(errors).max() < 0.1


def test_looking_has_hysteresis():
    def face(yaw):
        return Face((0, 0, 9, 9), 1, np.zeros((5, 2)), head_pose=HeadPose(yaw, 0, 0))

    def changes(yaws):
        track, said = TrackedFace(face(yaws[0]), None, 0, np.zeros(32)), []
        for index, yaw in enumerate(yaws, 1):
            track.correct(face(yaw), None, index / 30)
            said.append(track.face.looking)
        return said[0], int(np.count_nonzero(np.diff(said)))

    assert changes([20] + [27] * 9 + [33] * 9 + [27] * 9) == (True, 0)
    assert changes([0] * 9 + [60] * 9 + [29] * 9) == (True, 1)
    assert changes([60] * 9 + [0] * 9) == (False, 1)


def measured(position, spread):
    ray = position / np.linalg.norm(position)
    covariance = spread**2 * np.outer(ray, ray) + 0.02**2 * (np.eye(3) - np.outer(ray, ray))
    return Face((0, 0, 9, 9), 1, np.zeros((5, 2)), position, covariance)


def filtered(place, pose=lambda t: camera_pose(EYE), noise=0.0, spread=lambda t: 0.5, seconds=4):
    """Return the faces in the fixed frame, for a face whose range has this share of noise."""
    random, own, faces = np.random.default_rng(0), PositionFilter(), []
    for time in np.arange(0, seconds, 1 / 30).tolist():
        position = transform(inverse(pose(time)), place(time)) * random.normal(1, noise)
        own.update(face := measured(position, spread(time)), pose(time).tolist(), time)
        faces.append(face.moved(pose(time)))
    return faces


def test_the_filter_cuts_the_jitter_to_a_third():
    ranges = [face.position[0] for face in filtered(lambda t: (4, 0, 1.25), noise=0.04)[15:]]
    assert np.std(np.diff(ranges)) < 4 * 0.04 * math.sqrt(2) / 3


def test_somebody_who_sets_off_is_followed_with_little_lag():
    faces = filtered(lambda t: (4 - max(t - 1, 0), 0, 1.25), seconds=3)
    assert max(f.position[0] - (4 - max(i / 30 - 1, 0)) for i, f in enumerate(faces)) < 0.15
    assert_near(faces[-1].velocity, (-1, 0, 0), 0.02)


def test_the_cameras_own_motion_is_no_velocity():
    faces = filtered(
        lambda t: (4, 1, 1.5), lambda t: camera_pose((t / 2, 0, 1), math.sin(3 * t) / 2)
    )
    assert max(np.linalg.norm(face.velocity) for face in faces) < 1e-6


def test_depth_that_comes_is_taken_at_once_and_a_gap_in_it_is_bridged():
    def has_depth(t):
        return t >= 1 and not 2 <= t < 2.1

    faces = filtered(
        lambda t: (3 if has_depth(t) else 3.5, 0, 1.25),
        spread=lambda t: 0.05 if has_depth(t) else 0.5,
    )
    assert max(abs(face.position[0] - 3) for face in faces[31:]) < 0.03
    assert max(np.linalg.norm(face.velocity) for face in faces) < 0.2


def test_a_jump_in_localisation_leaves_the_optical_position_right():
    own = PositionFilter()
    for index in range(20):
        pose = camera_pose((0, 0, 1) if index < 10 else (3, -2, 1), 0 if index < 10 else 1)
        own.update(face := measured(np.array([0, 0, 2.0]), 0.04), pose.tolist(), index / 30)
        assert_near(face.position, (0, 0, 2), 0.03)


def test_a_tracker_gives_a_walkers_velocity_while_the_head_pans(detector):
    tracker = Tracker(detector)
    for index in range(24):
        taken = shot([person(2, index / 40 - 0.3)], SMALL, stamp=index / 30, pan=index / 100)
        face = face_of(tracker.update(taken.frame), taken)
    assert_near(face.moved(taken.frame.pose).velocity, (0, 0.75, 0), 0.2)
    assert Tracker(detector).update(Frame(taken.frame.image))[0].velocity is None
