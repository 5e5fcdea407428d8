from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from benchmarks.calibration import LENS, plain_recipe, plain_view
from benchmarks.calibration_scenes import CAMERA, spoiled
from face_detection_situated import Camera, InputError, read_camera
from face_detection_situated.calibration import Board, LensViews, calibrate_lens
from face_detection_situated.calibration.intrinsics import views as lens_views
from face_detection_situated.calibration.intrinsics.lens import fit_lens
from face_detection_situated.calibration.intrinsics.solver import poses_of
from face_detection_situated.calibration.targets.board import BoardObservation
from face_detection_situated.geometry.poses import from_angles, transform
from face_detection_situated.simulation.rendering.boards import held_poses, held_views

BOARD = Board()
POINTS = np.insert(BOARD.grid * BOARD.square, 2, 0, axis=1)


@cache
def images():
    return held_views(BOARD, CAMERA, 15, seed=1000)


def corners(camera=CAMERA, count=12, seed=0, noise=0.1, poses=None):
    random = np.random.default_rng(seed)
    held = held_poses(BOARD.extent * BOARD.square, camera, random)
    poses = poses or [next(held) for _ in range(count)]
    exact = [camera.project(transform(pose, POINTS)) for pose in poses]
    return [
        BoardObservation(POINTS, random.normal(p, noise), (640, 480), name=str(i))
        for i, p in enumerate(exact)
    ]


def test_opencvs_photos_give_its_result_and_predict_unseen_views_no_worse(data):
    photos = [cv2.imread(str(path), 0) for path in sorted(data.glob("chessboard/left*.jpg"))]
    camera = calibrate_lens(photos, BOARD).camera
    published = read_camera(data / "chessboard/left_intrinsics.yml")
    assert (camera.fx, camera.fy) == pytest.approx((published.fx, published.fy), rel=0.01)
    assert np.hypot(camera.cx - published.cx, camera.cy - published.cy) < 3

    unseen = [plain_view(photo) for photo in photos[::2]]
    ours, plain = (
        np.mean([poses_of(camera, view)[0][0] ** 2 for view in unseen])
        for camera in (calibrate_lens(photos[1::2], BOARD).camera, plain_recipe(photos[1::2]))
    )
    assert ours <= plain


def test_spoiled_views_are_dropped_and_the_error_is_under_half_the_plain_recipes():
    some, random = list(images()), np.random.default_rng(0)
    some[::5] = [spoiled(image, kind, random) for kind, image in enumerate(some[::5])]
    result = calibrate_lens(some, BOARD)
    assert {name for name, _ in result.dropped} == {"image 0", "image 5", "image 10"}
    assert result.camera.fx == pytest.approx(CAMERA.fx, rel=0.003)
    ours, plain = (
        np.abs(c.matrix - CAMERA.matrix).max() for c in (result.camera, plain_recipe(some))
    )
    assert ours < plain / 2


@pytest.mark.slow
def test_the_intervals_hold_the_truth_about_95_times_in_100():
    fits = [fit_lens(corners(count=8, seed=seed)).estimates for seed in range(100)]
    for name in ("fx", "cx", "k1"):
        assert 90 <= sum(fit[name].holds(LENS[name]) for fit in fits) <= 99


def test_the_left_out_error_is_that_of_really_leaving_each_view_out():
    views = corners(count=7)
    errors = [
        poses_of(fit_lens([v for v in views if v is not view]).camera, view)[0][0] for view in views
    ]
    result = fit_lens(views)
    assert result.error < result.left_out_error
    assert result.left_out_error == pytest.approx(np.sqrt(np.mean(np.square(errors))), rel=0.01)


@pytest.mark.parametrize(
    "camera",
    [
        Camera(
            640,
            480,
            380,
            382,
            315,
            244,
            (0.5, 0.05, 0, 0, 0, 0.7, 0.1, 0),
            model="rational_polynomial",
        ),
        Camera(640, 480, 270, 270, 325, 236, (0.03, -0.01, 0, 0), model="equidistant"),
    ],
    ids=lambda camera: camera.model,
)
def test_wide_lenses_are_fitted(camera):
    found = fit_lens(corners(camera, 20), camera.model).camera
    pixels = np.mgrid[80:561:60, 60:421:60].reshape(2, -1).T
    assert found.model == camera.model
    assert np.abs(found.project(camera.rays(pixels)) - pixels).max() < 1


def test_stray_corners_and_scrambled_views_do_not_count():
    views = corners()
    views[0].pixels[7] += 6
    views[1] = replace(views[1], pixels=np.random.default_rng(0).permutation(views[1].pixels))
    result = fit_lens(views)
    assert [name for name, _ in result.dropped] == ["1"]
    assert len(result.views[0].points) == 53
    assert result.estimates["fx"].holds(CAMERA.fx)


@pytest.mark.parametrize("tilt", [0, 0.4])
def test_parallel_views_are_refused(tilt):
    places = np.random.default_rng(0).uniform((-0.1, -0.07, 0.5), (0.1, 0.07, 0.7), (10, 3))
    with pytest.raises(InputError, match=r"parallel.*tilt the board"):
        fit_lens(corners(poses=[from_angles(place, tilt) for place in places]))


def test_repeats_do_not_count_as_views():
    with pytest.raises(InputError, match="too few views: 3 "):
        calibrate_lens(images()[:3] * 3, BOARD)


def test_a_blurred_view_is_passed_over_and_a_sharper_one_takes_its_place():
    sharp = images()[0]
    soft, worse = (cv2.GaussianBlur(sharp, (0, 0), blur) for blur in (1.4, 3))
    views = LensViews(BOARD, max_blur=2.5)
    verdicts = [views.offer(image, str(i)) for i, image in enumerate([worse, soft, sharp, soft])]
    assert verdicts == ["blurred", "kept", "kept", "like an earlier view"]
    assert [view.name for view in views.views] == ["2"]
    with pytest.raises(InputError, match="one resolution"):
        views.offer(cv2.resize(sharp, (800, 600)))


def test_the_number_of_views_is_bounded(monkeypatch):
    monkeypatch.setattr(lens_views, "MAX_VIEWS", 6)
    assert len(calibrate_lens(images()[:9], BOARD).views) == 6


def test_the_advice_leads_to_enough():
    views = corners(count=60)
    assert "whole board" in lens_views.next_view([], None)
    assert "move the board to the image's top" in lens_views.next_view(views[:1], None)
    result = fit_lens(views)
    assert lens_views.next_view(views, result) == ""
    one_sided = replace(result, normals=result.normals[result.normals[:, 0] < 0.1])
    assert "left is farther" in lens_views.next_view(views, one_sided)
    # A board whose z points to the right has its left edge farther away.
    pose = from_angles((0, 0, 1), pitch=0.5)
    assert pose[0, 2] > 0 and transform(pose, (-0.1, 0, 0))[2] > 1
