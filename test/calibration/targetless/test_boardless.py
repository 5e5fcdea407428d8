import json
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from benchmarks import calibration_scenes as scenes
from benchmarks.calibration_scenes import CAMERA
from face_detection_situated import InputError, read_camera
from face_detection_situated.calibration import calibrate_boardless, write_camera
from face_detection_situated.calibration.targetless.vanishing import refocused
from face_detection_situated.geometry.poses import from_angles
from face_detection_situated.simulation.rendering.boards import degraded, photograph_sheet

pytestmark = pytest.mark.slow

PIXELS = np.mgrid[60:581:65, 50:431:63].reshape(2, -1).T


@cache
def series():
    random = np.random.default_rng(1000)
    return {
        "grid": [scenes.tiles(CAMERA, random)],
        "drive": list(scenes.drive(CAMERA, 14, random)),
        "rectangles": scenes.sheets(CAMERA, 10, random),
    }


@pytest.fixture
def folders(tmp_path):
    for name, images in series().items():
        (tmp_path / name).mkdir()
        for index, image in enumerate(images):
            cv2.imwrite(str(tmp_path / name / f"{index}.pgm"), image)
    return [tmp_path / name for name in series()]


def test_the_three_methods_together_write_a_usable_file(fds, folders, tmp_path):
    grid, drive, rectangles = folders
    options = ["--grid", grid, "--drive", drive, "--out", tmp_path / "camera.yaml", "--json"]
    status, printed, _ = fds("calibrate", rectangles, "--method", "rectangle", *options)
    camera, focal = read_camera(tmp_path / "camera.yaml"), json.loads(printed)["estimates"]["fx"]
    assert status == 0
    assert abs(camera.fx - CAMERA.fx) < focal["margin"] < 0.02 * CAMERA.fx
    assert np.abs(camera.project(CAMERA.rays(PIXELS)) - PIXELS).max() < 4


def test_one_method_improves_a_file_but_cannot_make_one(fds, refused, folders, tmp_path):
    path = tmp_path / "camera.yaml"
    command = ["calibrate", folders[1], "--method", "centre", "--out", path]
    assert "no focal length" in refused(*command)
    write_camera(path, replace(CAMERA, cx=320, cy=240))
    assert fds(*command, "--camera", path)[0] == 0
    camera = read_camera(path)
    assert (camera.cx, camera.cy) == pytest.approx((CAMERA.cx, CAMERA.cy), abs=4)
    assert (camera.fx, camera.distortion) == (CAMERA.fx, CAMERA.distortion)


def test_the_polynomial_map_straightens_lines():
    result = calibrate_boardless(grid=series()["grid"])
    line = CAMERA.project([(x, -0.33 + 0.05 * x, 1) for x in np.linspace(-0.5, 0.5, 20)])
    before, after = (
        np.linalg.svd(points - points.mean(axis=0))[1][1] for points in (line, result.maps[0](line))
    )
    assert after < before / 20
    assert result.camera is None


def test_a_longer_focal_length_keeps_the_bend_in_pixels():
    rays = CAMERA.rays(PIXELS)
    assert refocused(CAMERA, 1.7).project(rays * (1, 1, 1.7)) == pytest.approx(PIXELS, abs=1e-4)


def test_a_shape_that_is_no_rectangle_is_left_out():
    paper = np.full((420, 594), 110, np.uint8)
    cv2.fillConvexPoly(paper, np.array([(120, 10), (590, 10), (470, 410), (5, 410)]), 230)
    odd = photograph_sheet(paper, 0.0005, CAMERA, from_angles((0, 0, 0.5), 0.5, 0.5))
    result = calibrate_boardless(
        rectangles=[*series()["rectangles"], odd], start=refocused(CAMERA, 2)
    )
    assert result.camera.fx == pytest.approx(CAMERA.fx, rel=0.005)


def facing_sheets():
    paper, random = np.full((420, 594), 230, np.uint8), np.random.default_rng(0)
    poses = [from_angles((0.03 * step, 0, 0.6), yaw=0.2 * step) for step in range(-2, 3)]
    return [degraded(photograph_sheet(paper, 0.0005, CAMERA, pose), random) for pose in poses]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (lambda: {"grid": series()["rectangles"][:1]}, "no regular grid"),
        (lambda: {"rectangles": series()["rectangles"][:1] * 4}, "too few views: 1"),
        (lambda: {"rectangles": facing_sheets(), "start": CAMERA}, "corner first"),
        (lambda: {"drive": series()["drive"][:1] * 4}, "no steady motion"),
        (lambda: {"drive": scenes.drive(CAMERA, 8, np.random.default_rng(0), 15)}, "cannot serve"),
        (lambda: {"grid": series()["grid"], "start": CAMERA.resized(320, 240)}, "320x240"),
        (dict, "no images"),
    ],
)
def test_images_that_cannot_serve_are_refused(given, cause):
    with pytest.raises(InputError, match=cause):
        calibrate_boardless(**given())
