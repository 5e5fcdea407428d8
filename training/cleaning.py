"""Take the real faces out of the mined negatives: `python -m training.cleaning WORK YUNET`.

Over a whole photo the teacher misses some small faces that it sees on an enlarged tile. Mining
gathers exactly those, and a network trained against them learns to doubt real faces.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated.detection.candidates import COLUMNS, HEIGHT, SCORE
from face_detection_situated.detection.cascade.cascade import Cascade
from face_detection_situated.detection.cascade.pyramid import Pyramid
from face_detection_situated.detection.cascade.tile_networks import TileNetwork, YuNetTiles
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.settings import Settings
from face_detection_situated.search.space import SearchSpace
from training.corpus import Corpus

SUSPECT = 0.04  # the verifier's score above which the teacher is asked
FACE = 0.3  # the teacher's score above which a negative is dropped
EASY_SHARE = 0.25  # of the unsuspected negatives, kept


def main() -> None:
    """Rewrite `negatives.npy` without the doubtful rows, and with fewer easy ones."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("yunet", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    corpus, negatives = Corpus.load(args.work), np.load(args.work / "negatives.npy")
    verifier, teacher = TileNetwork("verifier"), YuNetTiles(args.yunet)
    kept = np.random.default_rng(5).random(len(negatives)) < EASY_SHARE
    blank = np.zeros((8, 8, 3), np.uint8)
    no_levels = Pyramid(8, 8, SearchSpace(Frame(blank), Settings(), Cascade.fit))
    no_levels.levels = no_levels.levels[:0]
    owners, starts = np.unique(negatives[:, 0].astype(int), return_index=True)
    suspects = dropped = 0
    for owner, indices in zip(owners, np.split(np.arange(len(kept)), starts[1:]), strict=True):
        rows = np.zeros((len(indices), COLUMNS), np.float32)
        rows[:, : HEIGHT + 1] = negatives[indices]
        rows = verifier.verify(corpus.photos[owner], no_levels, rows)
        suspect = rows[:, SCORE] >= SUSPECT
        kept[indices[suspect]] = True
        suspects += suspect.sum()
        if suspect.any() and len(corpus.faces[owner]):
            faces = teacher.verify(corpus.photos[owner], no_levels, rows[suspect])[:, SCORE] >= FACE
            kept[indices[suspect][faces]] = False
            dropped += faces.sum()
    np.save(args.work / "negatives.npy", negatives[kept])
    print(f"{kept.sum()} negatives kept; {dropped} of {suspects} suspects may be faces")


if __name__ == "__main__":
    main()
