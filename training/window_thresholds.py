"""Set each window classifier's threshold, and write its weights into the package.

    python -m training.window_thresholds WORK FOLDER...

The threshold is the lowest at which the whole search makes no more than a set number of false
alarms in held-out photos without faces. No face is used to choose it.
"""

import argparse
from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.detection.cascade.network import WEIGHTS
from face_detection_situated.detection.models import WINDOW_CLASSIFIERS
from face_detection_situated.detection.windows.classifier import WindowClassifier, classifiers_of
from face_detection_situated.detection.windows.evidence import Evidence
from face_detection_situated.detection.windows.levels import Levels
from face_detection_situated.evaluation.data import DATA
from face_detection_situated.evaluation.labelled import read_examples
from training.window_patterns import Scenery, aligned_faces, is_validation

WINDOWS_PER_FALSE_ALARM = 200_000
PHOTOS = 80
LOWEST, HIGHEST = -3.0, 3.0


class Scan:
    """Every window's output in one photo, kept so that any threshold can be tried."""

    def __init__(self, photo: Bytes, classifiers: list[WindowClassifier]) -> None:
        self.levels = Levels(*photo.shape[::-1])
        atlas, every = self.levels.draw(photo), np.flatnonzero(self.levels.exist())
        self._outputs = np.full(atlas.size, -np.inf, np.float32)
        self._outputs[every] = np.max([each.outputs(atlas, every) for each in classifiers], axis=0)

    def faces(self, threshold: float) -> int:
        """Return how many faces the search confirms."""
        evidence = Evidence(self.levels, lambda at: self._outputs[at] - threshold, 0.5)
        return len(list(evidence.faces(np.flatnonzero(self._outputs > threshold))))


def calibrated(view: str, arrays: Mapping[str, Floats], photos: list[Bytes]) -> dict[str, Floats]:
    """Return the weights with the threshold folded into the output's bias."""
    weights = {name: array.astype(np.float32) for name, array in arrays.items()}
    classifiers = classifiers_of(view, weights)
    scans = [Scan(photo, classifiers) for photo in photos]
    allowed = sum(scan.levels.count for scan in scans) / WINDOWS_PER_FALSE_ALARM
    low, high = LOWEST, HIGHEST
    for _ in range(8):
        middle = (low + high) / 2
        too_many = sum(scan.faces(middle) for scan in scans) > allowed
        low, high = (middle, high) if too_many else (low, middle)
    portraits = [e for e in read_examples(DATA / "faces_mtfl") if is_validation(e.path)]
    sizes = np.random.default_rng(0).integers(34, 64, len(portraits)).tolist()
    found = [
        Scan(cv2.resize(canvas, (size, size), interpolation=cv2.INTER_AREA), classifiers).faces(
            high
        )
        for canvas, size in zip(aligned_faces(view, portraits), sizes, strict=False)
    ]
    print(f"threshold {high:.2f}, {np.mean(np.greater(found, 0)):.1%} of {len(found)} unseen faces")
    return {**arrays, "output_bias": arrays["output_bias"] - np.float32(high)}


def main() -> None:
    """Write each classifier that WORK holds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--only", default="*", help="A pattern of file names, as in '*_side'.")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    scenery, random = Scenery(args.folders, held_out=True), np.random.default_rng(0)
    photos = [scenery.draw(random) for _ in range(PHOTOS)]
    for path in sorted(args.work.glob(f"{args.only}.npz")):
        kind, view = path.stem.split("_")
        if kind in WINDOW_CLASSIFIERS:
            print(path.stem, end=": ", flush=True)
            np.savez(WEIGHTS / path.name, **calibrated(view, dict(np.load(path)), photos))


if __name__ == "__main__":
    main()
