"""Depth from a camera that does not stop: `python -m benchmarks.hand_held [FREIBURG1_RPY]`."""

import argparse
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from benchmarks.clutter import hand_held_clutter
from benchmarks.freiburg import DISTORTED, PINHOLE, Recording
from face_detection_situated import InputError, estimate_depth
from face_detection_situated.mapping.depth_estimate import MIN_CONFIDENCE
from face_detection_situated.simulation.rendering.captures import Capture

FAR_OFF = 0.2  # of the true depth


class Score(NamedTuple):
    """The share of pixels that are confident, and figures for those of them with a true depth."""

    confident: float
    covered: float  # the share within two sigma
    far_off: float
    median_error: float  # as a share of the true depth


def score(capture: Capture) -> Score:
    """Estimate a capture's depth, and compare it with the truth."""
    result = estimate_depth(capture.images, capture.poses, capture.camera)
    confident = result.confidence >= MIN_CONFIDENCE
    judged = confident & np.isfinite(capture.truth)
    misses = np.abs(result.depth - capture.truth)[judged]
    errors = misses / capture.truth[judged]
    covered = misses <= 2 * result.sigma[judged]
    return Score(confident.mean(), covered.mean(), (errors > FAR_OFF).mean(), np.median(errors))


def _print_row(name: str, captures: Iterable[Capture]) -> None:
    scores, refused = [], 0
    for capture in captures:
        try:
            scores.append(score(capture))
        except InputError:
            refused += 1
    columns = 100 * np.transpose(scores)
    worst = [*np.nanmin(columns[:2], axis=1), *np.nanmax(columns[2:], axis=1)]
    cells = (f"{np.nanmean(c):.1f} ({each:.1f})" for c, each in zip(columns, worst, strict=True))
    print(f"| {name} | {refused} of {refused + len(scores)} |", " | ".join(cells), "|", flush=True)


def main() -> None:
    """Print each figure's mean over the captures, and the worst capture's in brackets."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="The whole of TUM's freiburg1_rpy.")
    parser.add_argument("--captures", type=int, default=64, help="How many in each row.")
    parser.add_argument("--seed", type=int, default=1000, help="Seeds under 100 were tuned on.")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    print("| Captures | Refused | Confident (%) | Within 2 sigma (%) ", end="")
    print("| Over a fifth off (%) | Median error (%) |\n" + "| --- " * 6 + "|")
    if args.folder:
        recording = Recording.read(args.folder)
        draws = list(islice(recording.draws(args.seed), args.captures))
        for name, camera in (("Real", DISTORTED), ("Real, distortion not given", PINHOLE)):
            _print_row(name, (recording.capture(frames, camera) for frames in draws))
    _print_row("Rendered", map(hand_held_clutter, range(args.seed, args.seed + args.captures)))


if __name__ == "__main__":
    main()
