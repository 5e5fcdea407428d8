"""Train the appearance network: `python -m training.appearance WORK MODELS POINTING`.

No identities are needed. Two altered views of one figure must lie closer together than those of
any other in the batch (a contrastive loss). The figures of a batch share a few backgrounds, and
some share their clothes, so that neither alone tells who somebody is.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.detection.candidates import WIDTH
from face_detection_situated.detection.yunet import YuNet
from training import figures, patches
from training.corpus import Corpus
from training.head_pose import PosedFace, pointing_faces
from training.labels import Labels
from training.networks import Net, train
from training.teachers import YUNET_FILE

PAIRS, STEPS, TEMPERATURE = 64, 15_000, 0.1
NARROWEST = 18  # pixels
REAL_PAIRS = 4  # of a batch are two photos of one of Pointing'04's training people
NEIGHBOURS = 2  # figures are drawn in runs, which often come from one photo
BACKGROUNDS = 6
SHARED_CLOTHES, GREY_BATCHES = 0.2, 0.08  # shares of the figures, and of the batches

Source = tuple[Bytes, Labels]  # a photo, and one face in it


class Batches:
    """Pairs of views, each pair of one figure."""

    def __init__(self, corpus: Corpus, posed: list[PosedFace], net: Net) -> None:
        owners, faces, chance = corpus.sure_faces()
        usable = (faces[:, WIDTH] >= NARROWEST) & (np.array(corpus.shards)[owners] != "pointing")
        self._sources = [
            (corpus.photos[owner], face)
            for owner, face in zip(owners[usable], faces[usable], strict=True)
        ]
        self._chance = np.cumsum(chance[usable])
        self._series: dict[tuple[int, int], list[Source]] = defaultdict(list)
        for shot, photo, face in posed:
            self._series[shot.person, shot.series].append((photo, face))
        self._people = sorted({person for person, _ in self._series})
        self._photos, self._net, self._random = corpus.photos, net, np.random.default_rng(4)

    def _pairs(self) -> list[tuple[Source, Source]]:
        random, pairs = self._random, []
        for person in random.choice(self._people, REAL_PAIRS, replace=False):
            series = self._series[person, random.integers(1, 3)]
            first, second = random.integers(len(series), size=2)
            pairs.append((series[first], series[second]))
        draws = random.random((PAIRS - REAL_PAIRS) // NEIGHBOURS) * self._chance[-1]
        runs = np.searchsorted(self._chance, draws)[:, None] + np.arange(NEIGHBOURS)
        return pairs + [(self._sources[i],) * 2 for i in runs.ravel() % len(self._sources)]

    def batch(self) -> Bytes:
        """Return tiles, those of a pair side by side."""
        random, pairs = self._random, self._pairs()
        backgrounds = [
            self._photos[i] for i in random.integers(len(self._photos), size=BACKGROUNDS)
        ]
        tiles = np.empty((PAIRS, 2, figures.SIDE, figures.SIDE, 3), np.uint8)
        grey = random.random() < GREY_BATCHES
        for index, pair in enumerate(pairs):
            borrows = index > REAL_PAIRS and random.random() < SHARED_CLOTHES
            for view, head in enumerate(pair):
                body = pairs[index - 1][view] if borrows else head
                background = backgrounds[random.integers(BACKGROUNDS)]
                figures.draw(*head, *body, background, grey, patches.NOISE, tiles[index, view])
        return tiles.reshape(-1, *tiles.shape[2:])

    def loss(self) -> Tensor:
        """Return the loss on a new batch."""
        rows = normalize(self._net(torch.from_numpy(self.batch()))[0][:, :, 0, 0])
        logits = (rows @ rows.T / TEMPERATURE).fill_diagonal_(-torch.inf)
        return cross_entropy(logits, torch.arange(2 * PAIRS) ^ 1)


def main() -> None:
    """Train the network, and ship its weights."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("pointing", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(4)
    patches.seed(4)
    net, posed = Net("appearance"), pointing_faces(args.pointing, YuNet(args.models / YUNET_FILE))
    train(net, Batches(Corpus.load(args.work), posed, net).loss, args.steps, args.work)


if __name__ == "__main__":
    main()
