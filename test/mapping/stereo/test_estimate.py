from functools import cache

import cv2
import numpy as np
import pytest
from scenes import SMALL

from benchmarks.middlebury import filled, sequences
from face_detection_situated import Camera, InputError, estimate_depth, measure_noise
from face_detection_situated.geometry.poses import camera_pose, from_angles
from face_detection_situated.simulation.rendering.captures import (
    photograph,
    speckled,
    target_capture,
)
from face_detection_situated.simulation.rendering.people import stock_portrait
from face_detection_situated.simulation.rendering.rooms import room

capture = cache(target_capture)


def errors(taken, result):
    misses = np.nan_to_num(np.abs(result.depth / taken.truth - 1), nan=np.inf)
    return np.array([np.median(misses[target]) for target in taken.targets])


def small(images=None, poses=None, **options):
    taken = capture("translate", 0, SMALL)
    return taken, estimate_depth(images or taken.images, poses or taken.poses, SMALL, **options)


@pytest.mark.parametrize("motion", ["translate", "rotate"])
@pytest.mark.slow
def test_targets_are_within_one_percent_and_flawed_poses_are_covered_by_sigma(motion):
    exact, flawed = capture(motion), capture(motion, 1, flawed=True)
    assert errors(exact, estimate_depth(exact.images, exact.poses, exact.camera)).max() < 0.01
    result = estimate_depth(flawed.images, flawed.poses, flawed.camera)
    assert errors(flawed, result).max() < 0.06
    assert (np.abs(result.depth - flawed.truth) < 2 * result.sigma).mean() > 0.9


def test_a_real_scene_has_half_the_errors_of_sgbm(data):
    scene = next(scene for scene in sequences() if scene.name == "cones")
    near = float(scene.convert(scene.range))
    result = estimate_depth(scene.images, scene.poses, scene.camera, scene.reference, near)
    assert scene.wrong(scene.convert(result.depth)) < 0.5 * scene.wrong(filled(scene.peer()))


@pytest.mark.parametrize(
    "camera",
    [
        Camera(320, 240, 280, 285, 165, 115, (-0.25, 0.08, 0.002, 0, 0)),
        Camera(320, 240, 240, 240, 160, 120, (0.03, 0, 0, 0), model="equidistant"),
        Camera(1000, 600, 750, 750, 500, 300),
    ],
)
@pytest.mark.slow
def test_any_lens_and_size_gives_depth_in_its_own_pixels(camera):
    taken = capture("translate", 0, camera)
    result = estimate_depth(taken.images, taken.poses, camera)
    assert errors(taken, result).max() < 0.02
    misses = np.abs(result.depth - taken.truth)
    assert np.nanmedian(misses / taken.truth) < 0.03 and (misses < 2 * result.sigma).mean() > 0.9


@pytest.mark.parametrize("step", [(0, 0, 0.025), (0.02, 0.02, 0), (0.04, 0, 0)])
def test_upward_oblique_and_forward_motion_with_a_turning_camera(step):
    panels, random = room((-2, 2), (-2, 2), [speckled()]), np.random.default_rng(0)
    poses = [camera_pose(np.multiply(step, k) + np.array([0, 0, 1.25]), 0.02 * k) for k in range(5)]
    views = [photograph(panels, SMALL, pose, 1, random) for pose in poses]
    result = estimate_depth([image for image, _ in views], poses, SMALL)
    sure = result.confidence > 0.5
    assert sure.mean() > 0.6 and np.median(np.abs(result.depth / views[2][1] - 1)[sure]) < 0.02


def test_a_pair_gives_a_rough_map_and_more_frames_improve_it():
    taken, full = small()
    rough = small(taken.images[3:5], taken.poses[3:5], reference=0)[1]
    assert errors(taken, full).mean() < errors(taken, rough).mean() < 0.1
    assert np.nanmedian(full.sigma) < np.nanmedian(rough.sigma)


def test_exposure_grey_images_order_and_repeats_change_little():
    taken, _ = small()
    lit = [
        np.uint8(np.clip(255 * (image / 255) ** gamma * gain, 0, 255))
        for image, gain, gamma in zip(
            taken.images, (0.6, 1.3, 0.8, 1, 1.2, 0.7, 1), (1, 1.2, 0.8) * 3, strict=False
        )
    ]
    lit[0] = cv2.cvtColor(lit[0], cv2.COLOR_BGR2GRAY)
    order = [6, 3, 0, 2, 5, 1, 4, 3, 0, 6, 1, 5]
    result = small([lit[i] for i in order], [taken.poses[i] for i in order], reference=1)[1]
    assert errors(taken, result).max() < 0.02 and np.isfinite(result.depth).mean() > 0.95


def test_what_moved_and_what_is_blank_are_unknown():
    taken, _ = small()
    images, face = [i.copy() for i in taken.images], cv2.resize(stock_portrait()[0], (70, 80))
    for image, (x, y) in zip(images, np.random.default_rng(1).integers(0, 22, (7, 2)), strict=True):
        image[y : y + 80, 100 + x : 170 + x] = face
    result = small(images)[1]
    assert np.isnan(result.depth[25:75, 125:165]).mean() > 0.8
    assert np.isfinite(result.depth[130:]).mean() > 0.9
    noise = np.random.default_rng(0).normal(128, 2, (7, 240, 320)).astype(np.uint8)
    for blank in (noise, np.zeros_like(noise)):
        result = small(list(blank))[1]
        assert np.isnan(result.depth).all() and np.isnan(result.sigma).all()
        assert not result.confidence.any()


def test_noise_is_measured_despite_flicker_and_a_moving_corner():
    scene, random = speckled(0, 128)[..., 0] / 2 + 40, np.random.default_rng(0)
    stills = [np.uint8(scene + random.normal(3 * k, 2.5, scene.shape)) for k in range(6)]
    stills[2][:40, :40] = 0
    assert measure_noise(stills) == pytest.approx(2.5, rel=0.08)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda i, p: {"images": i[:1], "poses": p[:1]}, "from 2 to"),
        (lambda i, p: {"poses": p[:3]}, "7 images but 3 poses"),
        (lambda i, p: {"poses": [p[0]] * 7}, "baseline is too short"),
        (lambda i, p: {"poses": [from_angles((k, 0, 0), pitch=k) for k in range(7)]}, "turned"),
        (lambda i, p: {"poses": [from_angles((25 * k, 0, 0)) for k in range(7)]}, "in metres"),
        (lambda i, p: {"poses": [2 * pose for pose in p]}, "rotation"),
        (lambda i, p: {"images": [image[1:] for image in i]}, "calibrated for"),
        (lambda i, p: {"reference": 7}, "reference"),
        (lambda i, p: {"near": float("nan")}, "near"),
    ],
)
def test_bad_input_is_named(change, cause):
    taken = capture("translate", 0, SMALL)
    with pytest.raises(InputError, match=cause):
        small(**change(taken.images, taken.poses))
