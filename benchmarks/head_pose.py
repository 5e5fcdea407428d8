"""Head pose, `looking`, and the range of a turned head: `python -m benchmarks.head_pose POINTING`.

The folder holds Pointing'04. Only its last five people count; no weight or constant has seen them.
"""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated import Camera, Detector, Face, Frame, Tracker
from face_detection_situated.evaluation import pointing
from training.head_angles import from_pan_and_tilt

WIDTHS = (24, 40, 100)  # pixels
MAX_TURN, STEEP = 60, 30  # degrees of pan or tilt
LOOKING = 15  # degrees of both, at most. The next pose is at 30


def _face(detector: Detector, shot: pointing.Shot, width: int) -> Face | None:
    """Return the face that a new tracker reports within three frames of the photo."""
    image, tracker = shot.image(width), Tracker(detector)
    rows, columns = image.shape[:2]
    camera = Camera(columns, rows, 7 * width, 7 * width, columns / 2, rows / 2)
    for _ in range(3):
        if faces := tracker.update(Frame(image, camera)):
            return max(faces, key=lambda face: face.size)
    return None


def _errors(found: dict[pointing.Shot, Face], tilt: int) -> str:
    errors = [
        np.subtract(face.head_pose, from_pan_and_tilt(shot.pan, shot.tilt))
        for shot, face in found.items()
        if abs(shot.pan) <= MAX_TURN and abs(shot.tilt) <= tilt
    ]
    return ", ".join(f"{error:.1f}" for error in np.abs(errors).mean(axis=0))


def _looking(found: dict[pointing.Shot, Face]) -> str:
    said = defaultdict(list)
    for shot, face in found.items():
        said[max(abs(shot.pan), abs(shot.tilt)) <= LOOKING].append(face.looking)
    right = (sum(said[True]) + said[False].count(False)) / len(found)
    return f"{right:.1%} | {np.mean(said[True]):.1%} | {np.mean(said[False]):.1%}"


def _profile_range(found: dict[pointing.Shot, Face]) -> str:
    """Return the range in profile over that of the same series from the front."""
    ranges = defaultdict(list)
    for shot, face in found.items():
        if abs(shot.tilt) <= LOOKING and not LOOKING < abs(shot.pan) < MAX_TURN:
            ranges[shot.person, shot.series, abs(shot.pan) > LOOKING].append(
                math.hypot(*face.position)
            )
    ratios = [
        np.mean(ranges[a, b, True]) / np.mean(ranges[a, b, False]) for a, b, _ in list(ranges)
    ]
    return f"{np.mean(ratios):.2f}"


def main() -> None:
    """Print a row for each size of face."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pointing", type=Path)
    cv2.setNumThreads(1)
    detector, shots = Detector(), list(pointing.shots(parser.parse_args().pointing, pointing.TEST))
    print(
        f"| Face | Found | Yaw, pitch, roll | With tilts up to {STEEP} | `looking` right "
        "| Said of those who look | And of the others | Range in profile |"
    )
    for width in WIDTHS:
        found = {shot: face for shot in shots if (face := _face(detector, shot, width))}
        cells = (
            _errors(found, MAX_TURN),
            _errors(found, STEEP),
            _looking(found),
            _profile_range(found),
        )
        print(f"| {width} px | {len(found)} of {len(shots)} |", *(f"{cell} |" for cell in cells))


if __name__ == "__main__":
    main()
