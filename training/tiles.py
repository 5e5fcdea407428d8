"""Train a tile network: `python -m training.tiles WORK sieve` or `... verifier`."""

import argparse
import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from face_detection_situated.base.arrays import Bytes, Indices
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    LANDMARKS,
    SCORE,
    WIDTH,
    Candidates,
    X,
    Y,
)
from face_detection_situated.detection.cascade.tiles import SPAN, cut_tiles, level_contrast
from training import patches
from training.corpus import SURE, Corpus
from training.networks import Net, train

BATCH, FACES = 128, 52


@dataclass(frozen=True)
class Recipe:
    """A network's tile, and how wrong the boxes that reach it are."""

    side: int
    patch: int  # the side of the camera image that the tile is cut from
    shift: float  # standard deviations, in face sizes and in log size
    scale: float
    landmark_weight: float
    steps: int


RECIPES = {
    "sieve": Recipe(side=24, patch=40, shift=0.12, scale=0.17, landmark_weight=0.05, steps=60_000),
    "verifier": Recipe(
        side=40, patch=48, shift=0.07, scale=0.12, landmark_weight=0.4, steps=90_000
    ),
}


class Batches:
    """Tiles of faces and of the scanner's false alarms, the harder ones more often."""

    def __init__(self, corpus: Corpus, negatives: Candidates, recipe: Recipe, net: Net) -> None:
        self._corpus, self._negatives, self._recipe, self._net = corpus, negatives, recipe, net
        self._random = np.random.default_rng(2)
        self._owners, self._faces, chance = corpus.sure_faces()
        self._chance = np.cumsum(chance)
        self._hardness = np.full(len(negatives), 0.1)
        self._queue = np.zeros(0, np.int64)

    def _draw_negatives(self) -> Indices:
        if len(self._queue) < BATCH:
            chance = np.minimum(self._hardness, 0.4) + 0.004
            self._queue = self._random.choice(len(chance), 20_000, p=chance / chance.sum())
        drawn, self._queue = self._queue[: BATCH - FACES], self._queue[BATCH - FACES :]
        return drawn

    def batch(self) -> tuple[Bytes, Candidates, Indices]:
        """Return tiles, the wanted outputs for the faces among them, and the negatives' indices."""
        random, recipe = self._random, self._recipe
        faces = np.searchsorted(self._chance, random.random(FACES) * self._chance[-1])
        negatives = self._draw_negatives()
        rows = np.zeros((BATCH, COLUMNS), np.float32)
        rows[:FACES], rows[FACES:, : HEIGHT + 1] = self._faces[faces], self._negatives[negatives]
        owners = np.r_[self._owners[faces], rows[FACES:, 0].astype(int)]

        error = np.where(np.arange(BATCH) < FACES, 1.0, 0.4)
        size = np.sqrt(rows[:, WIDTH] * rows[:, HEIGHT])
        shifts = np.clip(random.normal(0, recipe.shift, (BATCH, 2)), -0.3, 0.3)
        centres = rows[:, X : Y + 1] + shifts * (size * error)[:, None]
        size *= np.exp(np.clip(random.normal(0, recipe.scale, BATCH), -0.45, 0.45) * error)
        # The size at which the camera saw the box: small faces are enlarged into the tile.
        seen = np.minimum(12 * 3 ** random.random(BATCH), (recipe.patch - 2) / SPAN)
        seen = np.minimum(seen, 1.3 * size)

        camera = np.zeros((BATCH, recipe.patch, recipe.patch, 3), np.uint8)
        boxes = np.zeros_like(rows)
        for slot in range(BATCH):
            side = min(math.ceil(seen[slot] * SPAN) + 2, recipe.patch)
            rows[slot] = patches.render(
                self._corpus.photos[owners[slot]],
                rows[slot : slot + 1],
                *centres[slot].tolist(),
                float(size[slot] / seen[slot]),
                float(seen[slot] / 1.14),
                1.0 if seen[slot] > 16 else 0.6,
                patches.NOISE,
                camera[slot],
                side,
            )[0]
            boxes[slot, X : HEIGHT + 1] = side / 2, side / 2, seen[slot], seen[slot]
        patches.compress(camera[::3], int(random.integers(40, 95)))

        wanted = rows[:FACES]
        for axis in range(2):
            wanted[:, [X + axis, *range(LANDMARKS + axis, COLUMNS, 2)]] -= boxes[
                :FACES, X + axis, None
            ]
        sizes = 4 * np.log(wanted[:, WIDTH : HEIGHT + 1] / seen[:FACES, None])
        wanted[:, X:] *= 8 / (SPAN * seen[:FACES, None])
        wanted[:, WIDTH : HEIGHT + 1] = sizes

        boxes[:, Y] += recipe.patch * np.arange(BATCH)
        column = camera.reshape(-1, recipe.patch, 3)
        tiles = np.empty((BATCH, recipe.side, recipe.side, 3), np.uint8)
        cut_tiles(column, column, np.zeros((0, 4), np.int64), boxes, False, tiles)
        level_contrast(tiles)
        return tiles, wanted, negatives

    def loss(self) -> Tensor:
        """Return the loss on a new batch, and note how hard its negatives were."""
        tiles, wanted, negatives = self.batch()
        outputs = self._net(torch.from_numpy(tiles))[0][:, :COLUMNS, 0, 0]
        self._hardness[negatives] = outputs[FACES:, SCORE].detach().sigmoid().numpy()
        # The teacher's doubtful faces are sometimes not faces, so they get softer targets.
        truth = torch.zeros(BATCH)
        truth[:FACES] = torch.from_numpy(np.interp(wanted[:, SCORE], [SURE, 0.75], [0.65, 1.0]))
        loss = binary_cross_entropy_with_logits(outputs[:, SCORE], truth)
        errors = smooth_l1_loss(
            outputs[:FACES, X:], torch.from_numpy(wanted[:, X:]), reduction="none", beta=0.2
        )
        return (
            loss + 0.4 * errors[:, :4].mean() + self._recipe.landmark_weight * errors[:, 4:].mean()
        )


def main() -> None:
    """Train one tile network and write its weights into the package."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("name", choices=RECIPES)
    parser.add_argument("--steps", type=int)
    parser.add_argument("--rate", type=float, default=1.0, help="Less for a second round.")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(2)
    patches.seed(2)
    recipe, net = RECIPES[args.name], Net(args.name)
    batches = Batches(Corpus.load(args.work), np.load(args.work / "negatives.npy"), recipe, net)
    train(net, batches.loss, args.steps or recipe.steps, args.work, args.rate)


if __name__ == "__main__":
    main()
