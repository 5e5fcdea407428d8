"""Take the real faces out of the mined negatives: `python -m training.cleaning WORK MODELS`.

Over a whole photo YuNet misses some faces that the teachers see on an enlarged tile. Mining
gathers exactly those, and a network trained against them learns to doubt real faces. They join the
photo's labels instead.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated.detection.candidates import SCORE
from training.corpus import MISSED, Corpus
from training.labels import DOUBT, LABEL_COLUMNS, apart
from training.mining import BY_VERIFIER, CHECKED, NEGATIVES, PHOTO
from training.teachers import Teachers

SUSPECT = 0.25  # the verifier's score from which the teachers are asked


def main() -> None:
    """Rewrite the negatives without the doubtful rows, and add those to the labels."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("models", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    corpus, teachers = Corpus.load(args.work), Teachers(args.models)
    negatives = np.load(args.work / NEGATIVES)
    negatives = negatives[np.argsort(negatives[:, PHOTO], kind="stable")]
    owners, starts = np.unique(negatives[:, PHOTO].astype(int), return_index=True)
    kept, missed, asked = [], [np.zeros((0, 1 + LABEL_COLUMNS))], 0
    for owner, mined in zip(owners, np.split(negatives, starts[1:]), strict=True):
        rows = mined
        while len(suspects := np.flatnonzero((rows[:, BY_VERIFIER] >= SUSPECT) > rows[:, CHECKED])):
            suspect = rows[[suspects[rows[suspects, BY_VERIFIER].argmax()]]]
            label, same = teachers.examine(corpus.photos[owner], suspect), ~apart(rows, suspect)
            rows[same, CHECKED] = True
            asked += 1
            if label[0, SCORE] >= DOUBT:
                rows = rows[~same & apart(rows, label)]
                if apart(label, corpus.faces[owner]).all():
                    missed.append(np.column_stack([[owner], label]))
        kept.append(rows)
    print(f"{sum(map(len, kept))} negatives kept; {len(missed) - 1} of {asked} may be faces")
    if (args.work / MISSED).exists():
        missed.append(np.load(args.work / MISSED))
    np.save(args.work / MISSED, np.vstack(missed).astype(np.float32))
    np.save(args.work / NEGATIVES, np.vstack(kept))


if __name__ == "__main__":
    main()
