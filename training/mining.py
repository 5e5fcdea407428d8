"""Collect false alarms on the training photos: `python -m training.mining WORK [--stages N]`.

With no stage they are the scanner's. With the sieve, those that it also likes are kept, beside a
few of the others. With the verifier too, they are scored for `training.cleaning`. Each run turns
the photos by new angles, and adds to the negatives that are already there.
"""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Floats
from face_detection_situated.detection.candidates import HEIGHT, SCORE, X, Y
from face_detection_situated.detection.cascade.cascade import Cascade
from face_detection_situated.detection.cascade.tile_networks import TileNetwork
from face_detection_situated.search.frame import Frame
from face_detection_situated.search.settings import Settings
from face_detection_situated.search.space import SearchSpace
from training.corpus import Corpus
from training.labels import Labels, apart
from training.patches import draw_turns

NEGATIVES = "negatives.npy"
# A negative has its box in a candidate's columns. CHECKED is whether the teachers have seen it.
PHOTO = 0
TURN, BY_SIEVE, BY_VERIFIER, CHECKED = range(HEIGHT + 1, HEIGHT + 5)
# The scanner's smallest face in each pass. The passes fall between one another's octaves, and most
# look only for large boxes, which are rare and cost little.
PASSES = (12.0, 17.0, 21.0, 28.0)
PROPOSAL_THRESHOLD = 0.1
UNSCORED = 0.1  # stands in for the score of a network that was not asked
EASY_SHARE = 0.02  # of the proposals that the sieve rejects outright, kept
LIKED = 0.4  # the sieve's score from which all are kept
GRAIN = 32  # pixels; photos are padded to a multiple, so that many share a pyramid


def turned(photo: Bytes, turn: float, scale: float = 1.0) -> tuple[Bytes, Doubles]:
    """Return a photo turned anticlockwise by radians, and the 2 x 3 map of its points."""
    size = np.array(photo.shape[1::-1])
    canvas = np.ceil(size * scale / GRAIN).astype(int) * GRAIN
    cos, sin = scale * math.cos(turn), scale * math.sin(turn)
    linear = np.array([[cos, sin], [-sin, cos]])
    between_centres = np.column_stack([linear, (canvas - 1 - linear @ (size - 1)) / 2])
    image = cv2.warpAffine(photo, between_centres, canvas.tolist())
    return image, np.column_stack([linear, (canvas - linear @ size) / 2])


class Miner:
    """Runs the networks over photos, and keeps what they like that is no face."""

    def __init__(self, networks: Sequence[TileNetwork], seed: int) -> None:
        self._networks, self._random = networks, np.random.default_rng(seed)
        self._cascade = Cascade([], proposal_threshold=PROPOSAL_THRESHOLD)

    def mine(self, photo: Bytes, faces: Labels, settings: Settings) -> Floats:
        """Return the negatives of one pass over a photo, with their `PHOTO` left at zero."""
        random, turn = self._random, draw_turns(self._random, 1).item()
        image, moved = turned(photo, turn)
        space = SearchSpace(Frame(image), settings, Cascade.fit)
        pyramid = self._cascade.pyramid(image, space)
        pyramid.fill(image)
        rows = self._cascade.propose(pyramid, space)
        negatives = np.zeros((len(rows), CHECKED + 1), np.float32)
        negatives[:, X : HEIGHT + 1] = rows[:, X : HEIGHT + 1]
        negatives[:, TURN:CHECKED] = turn, UNSCORED, UNSCORED
        for column, network in zip((BY_SIEVE, BY_VERIFIER), self._networks, strict=False):
            rows = network.verify(image, pyramid, rows)
            negatives[:, column] = rows[:, SCORE]
            # A box that a network likes is tried again where it moved it, so some are kept there.
            followed = random.random(len(rows)) < np.minimum(rows[:, SCORE] / LIKED, 1) / 2
            negatives[followed, X : HEIGHT + 1] = rows[followed, X : HEIGHT + 1]
            if column == BY_SIEVE:
                kept = random.random(len(rows)) < EASY_SHARE + (rows[:, SCORE] / LIKED) ** 2
                rows, negatives = rows[kept], negatives[kept]
        centres = (negatives[:, X : Y + 1] - moved[:, 2]) @ moved[:, :2]
        negatives[:, X : Y + 1] = centres
        inside = ((centres > 0) & (centres < photo.shape[1::-1])).all(axis=1)
        return negatives[inside & apart(negatives, faces)]


def main() -> None:
    """Add to the negatives in the work folder."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--stages", type=int, choices=range(3), default=2)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    corpus, path = Corpus.load(args.work), args.work / NEGATIVES
    found = [np.load(path)] if path.exists() else []
    networks = [TileNetwork(name) for name in ("sieve", "verifier")[: args.stages]]
    miner = Miner(networks, seed=sum(map(len, found)))
    passes = [Settings(min_face_pixels=narrowest) for narrowest in PASSES]
    canvases = -(-np.array([photo.shape[:2] for photo in corpus.photos]) // GRAIN)
    for index in np.lexsort(canvases.T):
        for settings in passes:
            found.append(miner.mine(corpus.photos[index], corpus.faces[index], settings))
            found[-1][:, PHOTO] = index
    np.save(path, np.vstack(found))
    print(sum(map(len, found)), "false alarms in", len(corpus.photos), "photos")


if __name__ == "__main__":
    main()
