"""Print what each stage keeps on held-out photos: `python -m training.thresholds WORK YUNET`.

The stage weights and thresholds in `detection/models.py` were picked by comparing such tables.
 The faces are those that
whole-frame YuNet finds in the same pixels. False alarms are counted a VGA frame's worth of pixels,
where the teacher saw nothing at all; in photos of people, many of them are faces that it missed.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated.detection.candidates import (
    SCORE,
    WIDTH,
    Candidates,
    X,
    Y,
    non_maximum_suppression,
)
from face_detection_situated.detection.cascade.cascade import LOOSE_OVERLAP
from face_detection_situated.detection.detector import NARROW_ENOUGH
from face_detection_situated.detection.models import load_model
from face_detection_situated.detection.yunet import USUAL_THRESHOLD, YuNet
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.settings import Settings
from face_detection_situated.search.space import SearchSpace
from training.corpus import Corpus
from training.mining import background

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
ROOMS = ("houses", "scene15_indoor", "cctv_humans")
VGA = 640 * 480


def best_scores(rows: Candidates, faces: Candidates) -> Candidates:
    """Return, for each face, the best score among the rows that match it."""
    gap = np.abs(rows[:, None, X : Y + 1] - faces[:, X : Y + 1]) / faces[:, WIDTH : WIDTH + 2]
    alike = np.abs(np.log2(rows[:, None, WIDTH] / faces[:, WIDTH])) < 1
    return (rows[:, None, SCORE] * (alike & (gap.max(axis=2) < 0.5))).max(axis=0, initial=0)


def main() -> None:
    """Print recall, and false alarms in photos and in rooms, at each stage and cut."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("yunet", type=Path)
    parser.add_argument("--every", type=int, default=1, help="Use only every Nth photo of people.")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    corpus, peer = Corpus.load(args.work, held_out=True), YuNet(args.yunet)
    path, with_yunet = load_model("builtin"), load_model(str(args.yunet))
    found, alarms, area = defaultdict(list), defaultdict(list), defaultdict(float)
    random = np.random.default_rng(4)
    for index, stored in enumerate(corpus.photos):
        kind = "rooms" if corpus.shards[index] in ROOMS else "photos"
        if index % args.every and kind != "rooms":
            continue
        scale = random.uniform(0.7, 1.6)
        photo, labels = cv2.resize(stored, None, fx=scale, fy=scale), corpus.faces[index].copy()
        labels[:, X:] *= scale
        area[kind] += photo.size / 3 / VGA
        reference = peer.detect(photo, threshold=0.3)
        faces = reference[(reference[:, SCORE] >= USUAL_THRESHOLD) & (reference[:, WIDTH] >= 12)]
        faces = faces[best_scores(labels, faces) >= 0.65]

        space = SearchSpace(Frame(photo), Settings(), path.fit)
        pyramid = path.pyramid(photo, space)
        pyramid.fill(photo)
        rows = path.propose(pyramid, space)
        results = {"scanner": rows}
        for name, stage in zip(("sieve", "verifier"), path.stages, strict=False):
            results[name] = non_maximum_suppression(
                stage.apply(photo, pyramid, rows), 0.01, LOOSE_OVERLAP
            )
            rows = results[name][results[name][:, SCORE] >= stage.threshold]
        final = {"builtin": path.stages[-1], "yunet": with_yunet.stages[-1]}
        last = {name: stage.apply(photo, pyramid, rows) for name, stage in final.items()}
        for name, rows in (last | {"whole frame": reference}).items():
            results[name] = rows[rows[:, WIDTH] >= NARROW_ENOUGH * space.narrowest]
        for name, rows in results.items():
            found[name].append(best_scores(rows, faces))
            alarms[name, kind].append(background(rows, labels)[:, SCORE])

    print(
        f"{sum(map(len, found['sieve'])):>10} faces; cut",
        *(f"{threshold:6.2f}" for threshold in THRESHOLDS),
    )
    for name, scores in found.items():
        print(
            f"{name:>14} recall", *(f"{(np.hstack(scores) >= c).mean():6.3f}" for c in THRESHOLDS)
        )
        for kind, frames in area.items():
            wrong = np.hstack(alarms[name, kind])
            print(f"{kind:>21}", *(f"{(wrong >= c).sum() / frames:6.2f}" for c in THRESHOLDS))


if __name__ == "__main__":
    main()
