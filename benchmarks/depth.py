"""Depth from motion on Middlebury and on rendered targets: `python -m benchmarks.depth`."""

import math
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from benchmarks.commands import LAUNCHER
from benchmarks.middlebury import Sequence, filled, sequences
from face_detection_situated import estimate_depth
from face_detection_situated.geometry.poses import Pose
from face_detection_situated.mapping.depth_estimate import MIN_CONFIDENCE, DepthEstimate
from face_detection_situated.simulation.rendering.captures import DISTANCES, MOTIONS, target_capture

REPEATS = TRIALS = 5
ONE_CAPTURE = (
    "import numpy as n, face_detection_situated as f;"
    "from face_detection_situated.geometry.poses import from_angles;"
    "wall = n.random.default_rng(0).integers(0, 255, (480, 700, 3), 'u1');"
    "f.estimate_depth([wall[:, 6 * k :][:, :640] for k in range(7)],"
    "[from_angles((k / 40, 0, 0)) for k in range(7)], f.Camera(640, 480, 480, 480, 320, 240))"
)


def ours(scene: Sequence, poses: list[Pose]) -> DepthEstimate:
    """Search the same disparities as the peer."""
    near = float(scene.convert(scene.range))
    return estimate_depth(scene.images, poses, scene.camera, scene.reference, near)


def seconds(job: Callable[[], Any]) -> float:
    """Return the CPU time of one call."""
    start = time.process_time()
    job()
    return time.process_time() - start


def shaken(poses: list[Pose], random: np.random.Generator) -> list[Pose]:
    """Turn each pose by 0.2 degrees about an axis of its own."""
    turned = [pose.copy() for pose in poses]
    for pose, axis in zip(turned, random.normal(size=(len(poses), 3)), strict=True):
        pose[:3, :3] @= cv2.Rodrigues(axis / np.linalg.norm(axis) * math.radians(0.2))[0]
    return turned


def covered(scene: Sequence, result: DepthEstimate) -> float:
    """Return the share of the known pixels that lie within two sigma of the truth."""
    errors = np.abs(result.depth - scene.convert(scene.truth))
    return float((errors <= 2 * result.sigma)[np.isfinite(errors)].mean())


def scene_row(scene: Sequence) -> list[float]:
    """Return one scene's figures, in the order of the table's columns."""
    result, random = ours(scene, scene.poses), np.random.default_rng(0)
    times = [
        (seconds(scene.peer), seconds(lambda: ours(scene, scene.poses))) for _ in range(REPEATS)
    ]
    turned = [ours(scene, shaken(scene.poses, random)) for _ in range(TRIALS)]
    return [
        100 * scene.wrong(filled(scene.peer())),
        100 * scene.wrong(scene.convert(result.depth)),
        100 * np.mean([scene.wrong(scene.convert(each.depth)) for each in turned]),
        100 * covered(scene, result),
        100 * np.mean([covered(scene, each) for each in turned]),
        100 * np.mean(result.confidence >= MIN_CONFIDENCE),
        100 * np.mean([each.confidence >= MIN_CONFIDENCE for each in turned]),
        *1e3 * np.median(times, axis=0),
    ]


def middlebury() -> None:
    """Print the comparison with SGBM."""
    print("| Scene | SGBM wrong (%) | Ours wrong (%) | Ours, poses turned (%) ", end="")
    print("| Within 2 sigma (%) | Turned (%) | Confident (%) | Turned (%) ", end="")
    print("| SGBM (ms) | Ours (ms) |\n" + "| --- " * 10 + "|")
    rows = {scene.name.title(): scene_row(scene) for scene in sequences()}
    rows["Mean"] = peer, wrong, turned, *_, peer_ms, ms = np.mean(list(rows.values()), axis=0)
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(f"{v:.{int(i < 7)}f}" for i, v in enumerate(row)), "|")
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-c", ONE_CAPTURE]
    print(
        f"\nWrong pixels: {wrong / peer:.2f} of SGBM's, and {turned / wrong:.2f} times that with "
        f"turned poses. CPU time: {ms / peer_ms:.1f} times SGBM's. A whole process with seven "
        f"640x480 frames peaks at {int(subprocess.check_output(command)) * 1024 / 1e6:.0f} MB.\n"
    )


def targets() -> None:
    """Print the median error on each target, and how often two sigmas cover it."""
    print(
        "| Motion | Poses |", " | ".join(f"{z} m (%)" for z in DISTANCES), "| Within 2 sigma (%) |"
    )
    print("| --- " * 7 + "|")
    for motion in MOTIONS:
        for name, flawed in (("exact", False), ("flawed", True)):
            errors, within = [], []
            for seed in range(TRIALS):
                capture = target_capture(motion, seed, flawed=flawed)
                result = estimate_depth(capture.images, capture.poses, capture.camera)
                misses = np.nan_to_num(np.abs(result.depth - capture.truth), nan=np.inf)
                errors.append([np.median((misses / capture.truth)[on]) for on in capture.targets])
                within.append((misses <= 2 * result.sigma)[np.any(capture.targets, axis=0)].mean())
            cells = " | ".join(f"{100 * error:.2f}" for error in np.mean(errors, axis=0))
            print(f"| {motion} | {name} | {cells} | {100 * np.mean(within):.1f} |")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    middlebury()
    targets()
