"""What the networks are taught: the teachers' joint score, and labels that follow the pixels."""

import math

import cv2
import numpy as np
import pytest

from face_detection_situated import Frame, Settings
from face_detection_situated.detection.candidates import COLUMNS, LANDMARKS, WIDTH, X, Y
from face_detection_situated.detection.head_pose import angles_of
from face_detection_situated.simulation.rendering.people import stock_portrait
from training import head_angles, mining, patches
from training.labels import DOUBT, SURE, agreed_score, apart, face_rolls

POINTS = np.array([(-8, -6), (8, -6), (0, 2), (-6, 10), (6, 10)])


def as_seen(*view):
    return [*map(angles_of, head_angles.axes_as_seen(*view))]


def label(yunet=0.9, centerface=0.9, roll=0.0):
    cos, sin = math.cos(math.radians(roll)), math.sin(math.radians(roll))
    points = POINTS @ np.array([[cos, sin], [-sin, cos]]) + 100
    return np.array([[1, 100, 100, 36, 46, *points.ravel(), 0, 0, 0, yunet, centerface]], "float32")


def test_a_face_is_sure_only_if_both_teachers_see_it():
    assert agreed_score(label(0.8, 0.7)) >= SURE
    assert DOUBT <= agreed_score(label(0.9, 0.0)) < SURE
    assert DOUBT <= agreed_score(label(0.0, 0.9)) < SURE
    assert agreed_score(label(0.6, 0.05)) < DOUBT


def test_a_face_that_may_lie_on_its_side_is_left_in_doubt():
    assert DOUBT <= agreed_score(label(0.7, 0.9, roll=35)) < SURE


def test_a_face_without_landmarks_counts_as_upright():
    face = label()
    face[:, LANDMARKS:COLUMNS] = np.nan
    assert face_rolls(face) == 0 and agreed_score(face) >= SURE


def test_no_face_is_shown_rolled_beyond_the_limit():
    faces = np.repeat(label(roll=30), 2000, axis=0)
    rolls = face_rolls(faces) - patches.draw_face_turns(np.random.default_rng(0), faces)
    assert 0.95 * patches.MAX_ROLL < np.abs(rolls).max() <= patches.MAX_ROLL


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turn", [-0.8, 0.0, 0.5])
def test_landmarks_and_roll_follow_the_pixels(turn, mirrored):
    photo, face = np.zeros((200, 200, 3), np.uint8), label(roll=10)
    cv2.circle(photo, face[0, LANDMARKS : LANDMARKS + 2].astype(int).tolist(), 3, (255,) * 3, -1)
    with_dot, without = np.zeros((2, 48, 48, 3), np.uint8)
    for source, patch in ((photo, with_dot), (0 * photo, without)):
        patches.seed(1)
        view = 100.0, 100.0, 1.0, turn, mirrored
        moved = patches.render(source, face, -1, *view, 36.0, 0.0, patches.NOISE, patch, 48)
    grey = (with_dot.astype(int) - without).sum(axis=2)
    bright = np.argwhere(grey > grey.max() / 2).mean(axis=0)[::-1] + 0.5
    assert moved[0, LANDMARKS:COLUMNS].reshape(5, 2)[int(mirrored)] == pytest.approx(
        bright, abs=1.5
    )
    seen = as_seen(np.array([[0, 0, 10.0]]), np.array([mirrored]), np.array([turn]))
    assert seen[0] == pytest.approx([0, 0, math.degrees(face_rolls(moved)[0])], abs=6)


def test_intel_angles_take_the_signs_of_aflw2000():
    assert head_angles.from_intel(20 * np.eye(3)) == pytest.approx(np.diag([-20, -20, 20]))


def test_a_face_that_points_left_points_down_after_a_quarter_turn_anticlockwise():
    seen = as_seen(np.array([[30.0, 0, 0]]), np.array([False]), np.array([math.pi / 2]))
    assert seen[0] == pytest.approx([0, -30, -90], abs=1e-6)


def test_a_turned_photo_comes_with_the_map_of_its_points():
    photo = np.zeros((90, 130, 3), np.uint8)
    photo[28:32, 78:82] = 255
    image, moved = mining.turned(photo, 0.6, 1.5)
    found = np.argwhere(image[..., 0] > 127).mean(axis=0)[::-1] + 0.5
    assert moved @ [80, 30, 1] == pytest.approx(found, abs=0.4)


def test_mining_keeps_a_face_only_if_it_has_no_label(detector):
    photo = np.ascontiguousarray(stock_portrait()[0][::3, ::3])
    face = detector.detect(Frame(photo))[0]
    known = label()
    known[0, [X, Y, WIDTH, WIDTH + 1]] = *face.centre, *face.box[2:]
    for labels, expected in ((known[:0], True), (known, False)):
        miner = mining.Miner([mining.TileNetwork("sieve")], seed=0)
        negatives = np.vstack([miner.mine(photo, labels, Settings()) for _ in range(5)])
        assert (~apart(negatives, known)).any() == expected
