import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from benchmarks.calibration_scenes import CAMERA, DRIVE, FLOOR_BOARD, LOOKS, Robot
from face_detection_situated import InputError
from face_detection_situated.calibration import Board, Placement, calibrate_mount, describe
from face_detection_situated.calibration.extrinsics.observations import angle_between
from face_detection_situated.calibration.reports import urdf_angles
from face_detection_situated.geometry.poses import camera_pose, from_angles, inverse
from face_detection_situated.simulation.rendering import rooms
from face_detection_situated.simulation.rendering.boards import degraded, on_floor, photograph
from face_detection_situated.simulation.rendering.shots import shoot

ROBOT = Robot.built_badly(np.random.default_rng(1000))
POSE = camera_pose((0, 0, 1.25), 0, math.radians(35), math.radians(-4))


@cache
def image(stop, robot=ROBOT):
    return robot.photographs([stop], np.random.default_rng(abs(hash(stop))))[0]


def mount_from(stops, robot=ROBOT, **options):
    placements = [Robot().placement(stop) for stop in stops]
    return calibrate_mount(
        [image(s, robot) for s in stops], FLOOR_BOARD, CAMERA, placements, **options
    )


def seen(pose, place, board=FLOOR_BOARD, **flaws):
    return degraded(
        photograph(board, CAMERA, inverse(pose) @ place), np.random.default_rng(0), **flaws
    )


def assert_same(found, true, metres=0.01, degrees=0.3):
    assert math.dist(found[:3, 3], true[:3, 3]) < metres
    assert math.degrees(angle_between(found, true)) < degrees


@pytest.mark.parametrize("board", [FLOOR_BOARD, Board(pattern="circles", size="5x5", square=0.12)])
@pytest.mark.slow
def test_a_board_on_the_floor_gives_height_pitch_and_roll_wherever_it_is_laid(board):
    places = [on_floor(1.6, 0, 0), on_floor(1.8, 0.3, 2.9), on_floor(1.5, -0.3, 1.2)]
    images = [seen(POSE, from_angles((0, 0, 0.02)) @ place, board) for place in places]
    mount = calibrate_mount(images, board, CAMERA, thickness=0.02)
    assert len(mount.observations) == 3
    assert_same(mount.pose, POSE, 0.003, 0.1)
    assert list(mount.estimates) == ["height", "pitch", "roll"]
    assert mount.estimates["roll"].value == pytest.approx(math.radians(-4), abs=0.002)
    assert list(mount.undetermined) == ["yaw", "forward", "left"]
    assert mount.tf_error is None


@pytest.mark.slow
def test_depth_gives_them_too():
    frame = shoot(rooms.room((-1, 5), (-3, 3)), [], CAMERA, POSE, noise=2).frame
    mount = calibrate_mount([frame.image], FLOOR_BOARD, CAMERA, depths=[frame.depth])
    assert_same(mount.pose, POSE)
    assert mount.estimates["height"].holds(1.25)


def test_looking_around_and_driving_give_the_whole_mount():
    mount = mount_from(LOOKS + DRIVE)
    assert not mount.undetermined
    assert mount.estimates["pan_zero"].value == pytest.approx(ROBOT.pan_zero, abs=0.003)
    unseen = (0, 70, 0)
    assert_same(mount.corrected(Robot().placement(unseen).camera), ROBOT.placement(unseen).camera)
    true, believed = (robot.placement(LOOKS[0]).camera for robot in (ROBOT, Robot()))
    assert mount.tf_error[0] == pytest.approx(math.dist(true[:3, 3], believed[:3, 3]), abs=0.002)


@pytest.mark.parametrize(
    ("stops", "open_"),
    [
        (DRIVE[:1], {"pan_zero", "yaw", "forward", "left", "above"}),
        (LOOKS[3:6], {"pan_zero", "yaw", "above"}),
        (LOOKS, {"pan_zero"}),
        (DRIVE, {"yaw", "forward", "left", "above"}),
    ],
)
def test_what_the_views_cannot_determine_is_named_and_not_fitted(stops, open_):
    mount = mount_from(stops)
    assert set(mount.undetermined) == open_
    assert open_.isdisjoint(mount.estimates)
    assert all(f"{name:<12}not determined" in describe(mount) for name in open_)
    assert mount.pose[2, 3] == pytest.approx(ROBOT.placement(stops[0]).camera[2, 3], abs=0.003)


def test_a_neck_of_the_wrong_length_is_not_taken_for_the_cameras_offset():
    robot = replace(ROBOT, neck=1.25)
    mount = mount_from(LOOKS, robot)
    assert mount.estimates["head_height"].value == pytest.approx(0.05, abs=0.004)
    true = robot.placement(LOOKS[0])
    assert mount.estimates["above"].value == pytest.approx(
        (true.camera - true.tilt)[2, 3], abs=0.004
    )


def test_turning_the_base_gives_a_fixed_cameras_offset():
    true, believed = (
        camera_pose((0.15, -0.03, 1.25), 0.02, 0.6),
        camera_pose((0.1, 0, 1.2), 0, 0.63),
    )
    bases = [
        from_angles((x, 0, 0), yaw=a) for x, a in [(0, -0.3), (0, 0.3), (0, 0), (0.3, 0), (0.6, 0)]
    ]
    images = [seen(base @ true, on_floor(1.9, 0)) for base in bases]
    mount = calibrate_mount(images, FLOOR_BOARD, CAMERA, [Placement(believed, b) for b in bases])
    assert not mount.undetermined
    assert_same(mount.pose, true)


@pytest.mark.parametrize(
    ("place", "views"),
    [
        (from_angles((0, 0, 0.05)) @ on_floor(1.75, 0.03, 0.2), [4]),
        (on_floor(1.7, 0.08, 0.25), [4]),
        (on_floor(1.7, 0.08, 0.25), range(4, 9)),
    ],
    ids=["lifted", "kicked and put back", "kicked"],
)
@pytest.mark.slow
def test_a_board_that_is_disturbed_does_no_harm(place, views):
    images = [image(stop) for stop in LOOKS]
    for index in views:
        images[index] = seen(ROBOT.placement(LOOKS[index]).camera, place)
    mount = calibrate_mount(images, FLOOR_BOARD, CAMERA, [Robot().placement(s) for s in LOOKS])
    assert len(mount.observations) >= 8
    assert_same(mount.correction, mount_from(LOOKS).correction, 0.003, 0.2)


def test_boards_that_are_not_on_one_floor_are_refused():
    images = [seen(POSE, on_floor(1.6, 0) @ from_angles((0, 0, -0.3), a)) for a in (0, 0.3, 0.6)]
    with pytest.raises(InputError, match="disagree about the floor"):
        calibrate_mount(images, FLOOR_BOARD, CAMERA)


def test_a_board_that_is_too_small_is_told_the_size_that_works():
    tiny = Board(size="7x5", square=0.008)
    with pytest.raises(InputError, match=r"squares should be at least 0\.0\d+ m") as refusal:
        calibrate_mount([seen(POSE, on_floor(1, 0), tiny)], tiny, CAMERA, [Placement(POSE)])
    square = float(str(refusal.value).split("at least ")[1].split()[0])
    board = replace(tiny, square=square)
    assert_same(calibrate_mount([seen(POSE, on_floor(1, 0), board)], board, CAMERA).pose, POSE)


@pytest.mark.parametrize("angles", [(0.3, -1.2, 2.5), (-1.6, 0, -1.6), (0.4, math.pi / 2, 0.1)])
def test_urdf_angles_give_the_pose_back(angles):
    pose = from_angles((0, 0, 0), *angles)
    assert from_angles((0, 0, 0), *urdf_angles(pose)) == pytest.approx(pose, abs=1e-8)
