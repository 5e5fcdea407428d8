"""Train the appearance network: `python -m training.appearance WORK MODELS POINTING`.

No identities are needed. Two altered views of one figure must lie closer together than those of
any other in the batch (a contrastive loss). The figures of a batch share a few backgrounds, and
some share their clothes, so that neither alone tells who somebody is. A photo has only one head
pose, so in some pairs the second head is a turned one of the same colours, from another photo.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from face_detection_situated.base.arrays import Bytes, Doubles, Indices
from face_detection_situated.detection.candidates import HEIGHT, WIDTH, X, Y
from face_detection_situated.detection.yunet import YuNet
from training import figures, patches
from training.corpus import Corpus
from training.head_pose import PosedFace, pointing_faces
from training.labels import YAW, Labels
from training.networks import Net, train
from training.teachers import YUNET_FILE

PAIRS, STEPS, TEMPERATURE = 64, 15_000, 0.1
NARROWEST = 18  # pixels
REAL_PAIRS = 8  # of a batch have two heads of one of Pointing'04's training people
NEIGHBOURS = 2  # figures are drawn in runs, which often come from one photo
BACKGROUNDS = 6
SHARED_CLOTHES, LOOKALIKES, GREY_BATCHES = 0.12, 0.35, 0.08  # shares of the figures; of the batches
FRONTAL, TURNED = 20, 35  # degrees of yaw, at most and at least

Source = tuple[Bytes, Labels]  # a photo, and one face in it


def _colours(source: Source) -> Doubles:
    """Return the logarithms of the colours of a head's hair, brow and cheeks."""
    photo, face = source
    width, height = face[WIDTH].item(), face[HEIGHT].item()
    size = max(round(0.6 * width), 1), max(round(0.2 * height), 1)
    places = ((face[X].item(), face[Y].item() + down * height) for down in (-0.6, -0.3, 0.1))
    return np.log(
        [cv2.getRectSubPix(photo, size, at).mean(axis=(0, 1)) + 10 for at in places]
    ).ravel()


def _lookalikes(sources: list[Source]) -> Indices:
    """Return the nearest in colour to each head: a turned one, or for a turned one a frontal."""
    colours = np.array([*map(_colours, sources)])
    yaws = np.abs([face[YAW] for _, face in sources])
    frontal, turned = (
        among[KDTree(colours[among]).query(colours)[1]]
        for among in (np.flatnonzero(yaws < FRONTAL), np.flatnonzero(yaws > TURNED))
    )
    return np.where(yaws > TURNED, frontal, turned)


class Batches:
    """Pairs of views, each pair of one figure."""

    def __init__(self, corpus: Corpus, posed: list[PosedFace], net: Net) -> None:
        owners, faces, chance = corpus.sure_faces()
        usable = (faces[:, WIDTH] >= NARROWEST) & (np.array(corpus.shards)[owners] != "pointing")
        self._sources = [
            (corpus.photos[owner], face)
            for owner, face in zip(owners[usable], faces[usable], strict=True)
        ]
        self._chance, self._lookalikes = np.cumsum(chance[usable]), _lookalikes(self._sources)
        self._series: dict[tuple[int, int], list[Source]] = defaultdict(list)
        for shot, photo, face in posed:
            self._series[shot.person, shot.series].append((photo, face))
        self._people = sorted({person for person, _ in self._series})
        self._photos, self._net, self._random = corpus.photos, net, np.random.default_rng(4)

    def _figures(self) -> Iterator[tuple[Source, Source, Source]]:
        """Yield each figure's two heads and its body."""
        random, sources = self._random, self._sources
        draws = random.random(PAIRS // NEIGHBOURS) * self._chance[-1]
        runs = np.searchsorted(self._chance, draws)[:, None] + np.arange(NEIGHBOURS)
        drawn = (runs.ravel() % len(sources)).tolist()
        people = random.choice(self._people, REAL_PAIRS, replace=False)
        for slot, index in enumerate(drawn):
            own = sources[index]
            if slot < REAL_PAIRS:
                series = self._series[people[slot], random.integers(1, 3)]
                first, second = random.integers(len(series), size=2)
                yield series[first], series[second], own
            elif random.random() < SHARED_CLOTHES:
                yield own, own, sources[drawn[slot - 1]]
            else:
                swapped = random.random() < LOOKALIKES
                yield own, sources[self._lookalikes[index]] if swapped else own, own

    def batch(self) -> Bytes:
        """Return tiles, those of a pair side by side."""
        random = self._random
        scenes = [self._photos[i] for i in random.integers(len(self._photos), size=BACKGROUNDS)]
        tiles = np.empty((PAIRS, 2, figures.SIDE, figures.SIDE, 3), np.uint8)
        grey = random.random() < GREY_BATCHES
        for pair, (*heads, body) in zip(tiles, self._figures(), strict=True):
            for tile, head in zip(pair, heads, strict=True):
                scene = scenes[random.integers(BACKGROUNDS)]
                figures.draw(*head, *body, scene, grey, patches.NOISE, tile)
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
    parser.add_argument("--rate", type=float, default=1.0, help="Less for a later round.")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(4)
    patches.seed(4)
    net, posed = Net("appearance"), pointing_faces(args.pointing, YuNet(args.models / YUNET_FILE))
    train(net, Batches(Corpus.load(args.work), posed, net).loss, args.steps, args.work, args.rate)


if __name__ == "__main__":
    main()
