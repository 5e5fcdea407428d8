"""The figures in docs/background/calibration-figures.md.

`python -m benchmarks.calibration [PART...] [--trials N]`
"""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from benchmarks import calibration_scenes as scenes
from benchmarks.calibration_scenes import CAMERA, DRIVE, FLOOR_BOARD, LOOKS, Robot
from face_detection_situated import Camera, InputError, read_camera
from face_detection_situated.base.arrays import Bytes
from face_detection_situated.calibration import (
    Board,
    Estimate,
    calibrate_boardless,
    calibrate_lens,
    calibrate_mount,
    find_board,
)
from face_detection_situated.calibration.extrinsics.model import LENGTHS, attitude
from face_detection_situated.calibration.extrinsics.observations import angle_between
from face_detection_situated.calibration.intrinsics.solver import poses_of
from face_detection_situated.calibration.targets.board import BoardObservation
from face_detection_situated.evaluation.data import DATA
from face_detection_situated.simulation.rendering.boards import degraded, held_views

BOARD = Board()
LENS = dict(zip(["fx", "fy", "cx", "cy"], CAMERA.matrix[(0, 1, 0, 1), (0, 1, 2, 2)], strict=True))
LENS |= dict(zip(["k1", "k2", "p1", "p2", "k3"], CAMERA.distortion, strict=True))


def plain_view(image: Bytes) -> BoardObservation | None:
    """Find the corners as OpenCV's tutorial does."""
    found, corners = cv2.findChessboardCorners(image, BOARD.shape)
    if not found:
        return None
    corners = cv2.cornerSubPix(image, corners, (11, 11), (-1, -1), (3, 30, 0.001))
    points = np.insert(BOARD.grid * BOARD.square, 2, 0, axis=1)
    return BoardObservation(points, corners.reshape(-1, 2).astype(float), image.shape[::-1])


def plain_recipe(images: Sequence[Bytes]) -> Camera:
    """Calibrate as OpenCV's tutorial does."""
    views = list(filter(None, map(plain_view, images)))
    points, pixels = ([getattr(v, n).astype("f4") for v in views] for n in ("points", "pixels"))
    _, k, distortion, _, _ = cv2.calibrateCamera(points, pixels, views[0].size, None, None)
    return Camera(*views[0].size, k[0, 0], k[1, 1], k[0, 2], k[1, 2], distortion)


def left_out_errors(images: Sequence[Bytes]) -> dict[str, float]:
    """Return the RMS error on each image in turn, for each calibrator and each finder's corners."""
    errors: dict[str, list[float]] = {}
    for index, image in enumerate(images):
        rest = [*images[:index], *images[index + 1 :]]
        cameras = {"ours": calibrate_lens(rest, BOARD).camera, "plain": plain_recipe(rest)}
        for finder, view in (("our", find_board(image, BOARD)), ("plain", plain_view(image))):
            for name, camera in cameras.items():
                errors.setdefault(f"{name} on {finder} corners", []).append(
                    poses_of(camera, view)[0][0]
                )
    return {name: math.sqrt(np.mean(np.square(some))) for name, some in errors.items()}


def photos(_: int) -> None:
    """Compare with OpenCV on its own photographs."""
    published = read_camera(DATA / "chessboard" / "left_intrinsics.yml")
    print(f"published: fx {published.fx:.1f} cx {published.cx:.1f} cy {published.cy:.1f}")
    for side in ("left", "right"):
        images = [cv2.imread(str(p), 0) for p in sorted(DATA.glob(f"chessboard/{side}*.jpg"))]
        estimates = calibrate_lens(images, BOARD).estimates
        print(side, *(f"{name} {estimates[name]};" for name in ("fx", "cx", "cy")))
        print("  left out:", *(f"{k} {v:.4f};" for k, v in left_out_errors(images).items()))


def summarise(trials: Sequence[tuple[Mapping[str, Estimate], Mapping[str, float]]]) -> None:
    """Print each quantity's errors, and how often its interval held the truth."""
    for name in dict.fromkeys(name for found, truth in trials for name in truth if name in found):
        pairs = [(found[name], truth[name]) for found, truth in trials if name in found]
        unit = 1 if name in LENS else 1000 if name in LENGTHS else math.degrees(1)
        errors = np.array([estimate.value - true for estimate, true in pairs]) * unit
        print(
            f"  {name}: mean {errors.mean():.2g}, RMS {np.sqrt(np.mean(errors**2)):.2g}, worst "
            f"{np.abs(errors).max():.2g}; held {sum(e.holds(t) for e, t in pairs)} of {len(pairs)}"
        )


def lens(trials: int) -> None:
    """Calibrate from 15 views with blur and noise; errors are in pixels."""
    results = []
    for seed in range(100, 100 + trials):  # the first hundred measured FOCAL_BIAS
        blur, noise = np.random.default_rng(seed).uniform((0.6, 2), (1.5, 8))
        images = held_views(BOARD, CAMERA, 15, seed, blur, noise)
        results.append((calibrate_lens(images, BOARD).estimates, LENS))
    summarise(results)


def spoiled(trials: int) -> None:
    """Spoil 4 views of 20, and compare the errors with the plain recipe's."""
    pixels = np.mgrid[40:601:40, 40:441:40].reshape(2, -1).T
    for label, kinds in (("blurred", (0, 1, 0, 1)), ("warped", (2,) * 4), ("both", (0, 1, 2, 2))):
        errors = []
        for seed in range(max(trials // 5, 1)):
            images, random = held_views(BOARD, CAMERA, 20, seed), np.random.default_rng(seed)
            images[::5] = [
                scenes.spoiled(*pair, random) for pair in zip(images[::5], kinds, strict=True)
            ]
            for camera in (calibrate_lens(images, BOARD).camera, plain_recipe(images)):
                misses = np.hypot(*(camera.project(CAMERA.rays(pixels)) - pixels).T)
                errors.append((abs(camera.fx - CAMERA.fx), misses.mean()))
        ours, plain = np.median(errors[::2], axis=0), np.median(errors[1::2], axis=0)
        worst = (np.divide(errors[::2], errors[1::2])[:, 1]).max()
        print(
            f"  {label}: median px in fx and rays {ours} against {plain}; worst ratio {worst:.2f}"
        )


def mount(trials: int) -> None:
    """Calibrate a lens, then a badly built head with it; errors are in mm and degrees."""
    lenses = [calibrate_lens(held_views(BOARD, CAMERA, 10, seed), BOARD) for seed in range(trials)]
    for label, stops in (("one view", DRIVE[:1]), ("nine looks and a drive", LOOKS + DRIVE)):
        results, worst = [], np.zeros(2)
        for seed in range(trials):
            random = np.random.default_rng(seed)
            robot = Robot.built_badly(random)
            placements = [Robot().placement(stop) for stop in stops]
            images = robot.photographs(stops, random, play=0.05 * (len(stops) > 1))
            found = calibrate_mount(images, FLOOR_BOARD, lenses[seed], placements)
            true = robot.placement(stops[placements.index(found.placement)])
            pitch, roll = attitude(true.camera[2, :3])
            forward, left, _ = (true.camera - true.pan)[:3, 3] @ true.pan[:3, :3]
            truth = {"height": true.camera[2, 3], "pitch": pitch, "roll": roll}
            truth |= {"forward": forward, "left": left, "pan_zero": robot.pan_zero}
            results.append((found.estimates, truth | {"above": (true.camera - true.tilt)[2, 3]}))
            shift = math.dist(true.camera[:3, 3], found.pose[:3, 3])
            worst = np.maximum(
                worst, (1e3 * shift, math.degrees(angle_between(true.camera, found.pose)))
            )
        print(f" {label}; the whole pose's worst error: {worst}")
        summarise(results)


def boardless(trials: int) -> None:
    """Calibrate from tiles, a drive that is aimed 0.5 degrees off, and 12 sheets; in pixels."""
    results = []
    for seed in range(trials):
        random = np.random.default_rng(seed)
        try:
            found = calibrate_boardless(
                grid=[scenes.tiles(CAMERA, random)],
                drive=scenes.drive(CAMERA, 20, random, random.normal(0, 0.5)),
                rectangles=scenes.sheets(CAMERA, 12, random),
            )
            results.append(
                (found.estimates, {name: LENS[name] for name in ("fx", "cx", "cy", "k1")})
            )
        except InputError as error:
            print(f"  trial {seed} is refused: {error}")
    summarise(results)


def speed(_: int) -> None:
    """Time the command on twenty 1080p views, and the search of an image with no board."""
    camera = Camera(1920, 1080, 1400, 1400, 965, 535, (-0.1, 0.03, 0, 0, 0))
    for pattern, size in (("chessboard", "9x6"), ("charuco", "9x6"), ("acircles", "4x11")):
        board = Board(pattern=pattern, size=size)
        with tempfile.TemporaryDirectory() as folder:
            for index, image in enumerate(held_views(board, camera, 20, 0, 1.5)):
                cv2.imwrite(f"{folder}/{index}.png", image)
            command = [sys.executable, "-m", "face_detection_situated", "calibrate", folder]
            command += ["--pattern", pattern, "--size", size, "--out", str(Path(folder, "c.yaml"))]
            before = sum(os.times()[2:4])
            subprocess.run(command, check=True, capture_output=True)
            took, focal = sum(os.times()[2:4]) - before, read_camera(command[-1]).fx
        random, worst = np.random.default_rng(0), 0.0
        for noise in (3, 20, 200):
            empty = degraded(np.full((1080, 1920), 110, np.uint8), random, noise=noise)
            start = time.process_time()
            find_board(empty, board)
            worst = max(worst, time.process_time() - start)
        print(f"  {pattern}: {took:.1f} s of CPU, fx {focal:.2f}; no board: at most {worst:.2f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (photos, lens, spoiled, mount, boardless, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--trials", type=int, default=100)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    np.set_printoptions(precision=3)
    for name in args.parts or parts:
        print(f"{name}: {parts[name].__doc__}", flush=True)
        parts[name](args.trials)
