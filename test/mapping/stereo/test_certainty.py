"""Sigma and confidence tell the truth about flawed captures."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scenes import SMALL

from benchmarks.clutter import hand_held_clutter
from benchmarks.depth import covered, ours, shaken
from benchmarks.freiburg import PINHOLE, Recording
from benchmarks.hand_held import score
from benchmarks.middlebury import sequences
from face_detection_situated import InputError, estimate_depth
from face_detection_situated.geometry.poses import from_angles
from face_detection_situated.mapping.stereo.warps import Warp
from face_detection_situated.simulation.rendering.captures import speckled, target_capture
from face_detection_situated.simulation.rendering.hand_held import Flaws, hand_held_capture
from face_detection_situated.simulation.rendering.renderer import Panel, Texture

pytestmark = pytest.mark.slow

SHARP = Flaws(exposure=0.002, delay=0)


def hand_held(flaws, seed=0, distance=1.0):
    """Return a capture of two cards before a slanted wall."""
    shapes = [
        ((-2, -1.5, 1.2), (4, 0, 0.6), (0, 3, 0)),
        ((-0.4, -0.3, 0.8), (0.35, 0, 0), (0, 0.35, 0)),
        ((0.1, 0, 1), (0.4, 0, 0), (0, 0.4, -0.1)),
    ]
    panels = [
        Panel(Texture(speckled(index, side)), *np.multiply(shape, distance))
        for index, (shape, side) in enumerate(zip(shapes, (512, 128, 128), strict=True))
    ]
    return hand_held_capture(panels, SMALL, flaws, np.random.default_rng(seed))


@pytest.mark.parametrize(
    "flaws",
    [
        replace(SHARP, speed=math.radians(45)),
        replace(SHARP, delay=0.04),
        replace(SHARP, exposure=0.025),
        replace(SHARP, speed=0, calibration=0.02),
    ],
    ids=["rolling shutter", "late poses", "blur", "calibration"],
)
def test_each_flaw_leaves_depth_that_is_right_and_covered_by_sigma(flaws):
    scores = [score(hand_held(flaws, seed)) for seed in range(3)]
    assert np.mean([each.confident for each in scores]) > 0.5
    assert np.mean([each.covered for each in scores]) > 0.9
    assert max(each.far_off for each in scores) < 0.05
    assert np.mean([each.median_error for each in scores]) < 0.05


def test_sigma_grows_with_the_camera_s_speed():
    captures = hand_held(Flaws(speed=0)), hand_held(Flaws(speed=math.radians(40)))
    still, moving = (estimate_depth(each.images, each.poses, SMALL) for each in captures)
    assert np.nanmedian(moving.sigma) > 1.3 * np.nanmedian(still.sigma)
    assert moving.confidence.mean() < still.confidence.mean()


def test_blank_striped_and_burnt_out_surfaces_are_not_confidently_wrong(data):
    scores = [score(hand_held_clutter(seed)) for seed in (100, 102)]
    assert all(s.confident > 0.05 and s.covered > 0.9 and s.far_off < 0.15 for s in scores)


def test_a_far_scene_from_a_fast_camera_is_refused_with_the_reason():
    with pytest.raises(InputError, match=r"rolling shutter skews them by about \d+ pixels"):
        score(hand_held(Flaws(speed=math.radians(60)), distance=6))


def test_poses_that_belong_to_other_frames_are_refused_with_the_reason():
    taken = hand_held(Flaws(speed=0))
    poses = [
        pose @ from_angles((0, 0, 0), yaw=0.1 * (-1) ** k) for k, pose in enumerate(taken.poses)
    ]
    with pytest.raises(InputError, match="too little of the depth is certain"):
        estimate_depth(taken.images, poses[::-1], SMALL)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_robot_s_first_still_frames_are_not_refused_for_a_poor_calibration(count):
    taken = target_capture("rotate", 0, SMALL, flawed=True)
    camera = replace(SMALL, fx=1.04 * SMALL.fx, fy=1.04 * SMALL.fy, distortion=(0.15, 0, 0, 0))
    result = estimate_depth(taken.images[:count], taken.poses[:count], camera)
    assert np.isfinite(result.depth).mean() > 0.5


def test_a_real_camera_that_rolls_hard_is_refused(data):
    recording = Recording.excerpt()
    with pytest.raises(InputError, match="rolling shutter"):
        score(recording.capture(next(recording.draws(0)), PINHOLE))


def test_venus_with_turned_poses_is_right_or_unsure(data):
    scene, random = next(s for s in sequences() if s.name == "venus"), np.random.default_rng(0)
    confidently_wrong = []
    for _ in range(5):
        result = ours(scene, shaken(scene.poses, random))
        assert covered(scene, result) > 0.9
        wrong = np.abs(scene.convert(result.depth) - scene.truth) > 1
        confidently_wrong.append((wrong & (result.confidence >= 0.5)).mean())
    assert np.mean(confidently_wrong) < 0.1


def test_a_warp_is_undone_in_points_and_in_images():
    warp = Warp(SMALL, np.radians([1.0, -1.5, 1.0]), 0.4, np.full(8, 0.005))
    points = np.random.default_rng(0).uniform(-0.4, 0.4, (50, 2))
    assert np.abs(warp.apply(points) - points).max() * SMALL.fx > 3
    assert np.abs(warp.undo(warp.apply(points)) - points).max() * SMALL.fx < 0.02
    columns = np.indices((SMALL.height, SMALL.width))[1].clip(0, 255).astype(np.uint8)
    restored = warp.restore(warp.rectify(columns)[None].astype(np.float32))[0]
    assert np.abs(restored - columns)[20:-20, 20:-20].max() <= 1
