"""Fit how a head's turn shrinks its box: `python -m training.head_turn POINTING`.

Within a series of Pointing'04 the head stays at one range, so what changes its box is its turn.
Run it after `training.head_pose`.
"""

import argparse
import math
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated import Detector, Frame
from face_detection_situated.base.files import replacing
from face_detection_situated.detection.cascade.network import WEIGHTS
from face_detection_situated.detection.head_pose import rotation_of, turn_terms
from face_detection_situated.evaluation import pointing

WIDTHS = (22, 45)  # pixels
FRONTAL = 15  # degrees of pan and tilt, within which a box has the series' own size


def main() -> None:
    """Write the weights of `turn_terms`, and print what they leave."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pointing", type=Path)
    cv2.setNumThreads(1)
    detector, series = Detector(), defaultdict(list)
    for shot in pointing.shots(parser.parse_args().pointing, pointing.TRAINING):
        for width in WIDTHS:
            for face in detector.detect(Frame(shot.image(width)))[:1]:
                assert face.head_pose
                terms = turn_terms.py_func(rotation_of(face.head_pose), *face.box[2:])
                frontal = max(abs(shot.pan), abs(shot.tilt)) <= FRONTAL
                series[shot.person, shot.series, width].append(
                    (frontal, math.log(face.size), *terms)
                )
    tables = [np.array(rows) for rows in series.values()]
    shrinkage = np.concatenate([np.median(t[t[:, 0] > 0, 1]) - t[:, 1] for t in tables])
    frontal, terms = np.vstack(tables)[:, 0] > 0, np.vstack(tables)[:, 2:]
    # Frontal faces set the constant term, so they keep the range that they had without any.
    centred = terms[:, 1:] - terms[frontal, 1:].mean(axis=0)
    slopes = np.linalg.lstsq(centred, shrinkage, rcond=None)[0]
    weights = np.r_[-terms[frontal, 1:].mean(axis=0) @ slopes, slopes]
    with replacing(WEIGHTS / "head_turn.npz") as draft:
        np.savez(draft, weights=weights.astype(np.float32))
    errors = (np.sqrt(np.mean(each**2)) for each in (shrinkage, shrinkage - terms @ weights))
    print(weights.round(3), "leave {:.1%} of error as {:.1%}".format(*errors))


if __name__ == "__main__":
    main()
