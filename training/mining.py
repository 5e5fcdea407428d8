"""Collect false alarms on the training photos: `python -m training.mining WORK [--sieve]`.

Without `--sieve` they are the scanner's. With it, those that the sieve also likes are kept, beside
a few of the others.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated.detection.candidates import HEIGHT, SCORE, WIDTH, Candidates, X, Y
from face_detection_situated.detection.cascade.cascade import Cascade
from face_detection_situated.detection.cascade.tile_networks import TileNetwork
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.settings import Settings
from face_detection_situated.search.space import SearchSpace
from training.corpus import Corpus

# The scanner's smallest face in each pass; the passes fall between one another's octaves.
PASSES = (10.0, 12.5, 16.0)


def background(rows: Candidates, faces: Candidates) -> Candidates:
    """Return the rows that are clearly not one of `faces`: elsewhere, or of quite another size."""
    size, face_size = (np.sqrt(table[:, WIDTH] * table[:, HEIGHT]) for table in (rows, faces))
    gap = np.abs(rows[:, None, X : Y + 1] - faces[:, X : Y + 1]).max(axis=2)
    alike = np.abs(np.log(size[:, None] / face_size)) < np.log(2.1)
    return rows[~(alike & (gap < 0.55 * np.maximum(size[:, None], face_size))).any(axis=1)]


def main() -> None:
    """Write rows of (photo, x, y, width, height) to `negatives.npy`."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--sieve", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    sieve, random = TileNetwork("sieve") if args.sieve else None, np.random.default_rng(3)
    corpus, path, found = Corpus.load(args.work), Cascade([], proposal_threshold=0.05), []
    for index, (photo, faces) in enumerate(zip(corpus.photos, corpus.faces, strict=True)):
        for narrowest in PASSES:
            space = SearchSpace(Frame(photo), Settings(min_face_pixels=narrowest), path.fit)
            pyramid = path.pyramid(photo, space)
            pyramid.fill(photo)
            rows = path.propose(pyramid, space)
            if sieve and len(rows):
                refined = sieve.verify(photo, pyramid, rows)
                kept = random.random(len(rows)) < 0.01 + (refined[:, SCORE] / 0.5) ** 2
                rows = np.where(random.random((len(rows), 1)) < 0.5, rows, refined)[kept]
            rows = background(rows, faces)
            rows[:, 0] = index
            found.append(rows[:, : HEIGHT + 1].copy())
    np.save(args.work / "negatives.npy", np.vstack(found))
    print(sum(map(len, found)), "false alarms in", len(corpus.photos), "photos")


if __name__ == "__main__":
    main()
