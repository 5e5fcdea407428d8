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

from face_detection_situated.base.arrays import Bytes, Floats, Indices
from face_detection_situated.detection.candidates import (
    COLUMNS,
    HEIGHT,
    LANDMARKS,
    SCORE,
    WIDTH,
    X,
    Y,
)
from face_detection_situated.detection.cascade.tiles import SPAN
from training import mining, patches
from training.corpus import Corpus
from training.labels import LABEL_COLUMNS, SURE, Labels, face_rolls
from training.networks import Net, add_options, train

BATCH, FACES = 128, 52
# A face that is rolled by more than this many radians is taught as no face, because its landmarks
# would be wrong. It is for the caller to turn the image.
TOPPLED = math.radians(78)
BOX_WEIGHT = 0.4
LARGE = 24.0  # pixels: a box of this size fills a tile with detail


@dataclass(frozen=True)
class Recipe:
    """A network's tile, and how wrong the boxes that reach it are."""

    side: int
    patch: int  # the side of the camera image that the tile is cut from
    shift: float  # standard deviations, in face sizes and in log size
    scale: float
    landmark_weight: float
    toppled: int  # how many toppled faces a batch has
    mined_score: int  # its column in the mined negatives
    steps: int


RECIPES = {
    "sieve": Recipe(
        side=24,
        patch=40,
        shift=0.12,
        scale=0.17,
        landmark_weight=0.05,
        toppled=0,
        mined_score=mining.BY_SIEVE,
        steps=60_000,
    ),
    "verifier": Recipe(
        side=40,
        patch=48,
        shift=0.07,
        scale=0.12,
        landmark_weight=0.3,
        toppled=2,
        mined_score=mining.BY_VERIFIER,
        steps=90_000,
    ),
}


class Batches:
    """Tiles of faces and of the scanner's false alarms, the harder ones more often."""

    def __init__(self, corpus: Corpus, negatives: Floats, recipe: Recipe, net: Net) -> None:
        self._corpus, self._negatives, self._recipe, self._net = corpus, negatives, recipe, net
        self._random = np.random.default_rng(2)
        self._owners, self._faces, chance = corpus.sure_faces()
        self._chance = np.cumsum(chance)
        self._hardness = negatives[:, recipe.mined_score].astype(np.float64)
        # Small boxes are most of the negatives. Left so, sharpness would be a sign of a face.
        sizes = np.sqrt(negatives[:, WIDTH] * negatives[:, HEIGHT])
        self._weights = np.clip(sizes / LARGE, 0.75, 1.3)
        self._queue = np.zeros(0, np.int64)

    def _draw_negatives(self) -> Indices:
        if len(self._queue) < BATCH:
            chance = (np.minimum(self._hardness, 0.4) + 0.004) * self._weights
            self._queue = self._random.choice(len(chance), 20_000, p=chance / chance.sum())
        drawn, self._queue = np.split(self._queue, [BATCH - FACES - self._recipe.toppled])
        return drawn

    def batch(self) -> tuple[Bytes, Labels, Indices]:
        """Return tiles, the wanted outputs for the faces among them, and the negatives' indices."""
        random, recipe = self._random, self._recipe
        heads = FACES + recipe.toppled
        faces = np.searchsorted(self._chance, random.random(heads) * self._chance[-1])
        negatives = self._draw_negatives()
        mined = self._negatives[negatives]
        rows = np.zeros((BATCH, LABEL_COLUMNS), np.float32)
        rows[:heads], rows[heads:, X : HEIGHT + 1] = self._faces[faces], mined[:, X : HEIGHT + 1]
        owners = np.r_[self._owners[faces], mined[:, mining.PHOTO].astype(int)]
        # Mostly on their side, and some upside down.
        toppled = np.minimum(TOPPLED + random.exponential(0.45, recipe.toppled), math.pi)
        turns = np.r_[
            patches.draw_face_turns(random, rows[:FACES]),
            face_rolls(rows[FACES:heads]) + toppled * random.choice([-1, 1], len(toppled)),
            mined[:, mining.TURN] + random.normal(0, patches.SLIGHT_TURN, len(mined)),
        ]
        mirrored = random.random(BATCH) < 0.5

        error = np.where(np.arange(BATCH) < heads, 1.0, 0.4)
        size = np.sqrt(rows[:, WIDTH] * rows[:, HEIGHT])
        shifts = np.clip(random.normal(0, recipe.shift, (BATCH, 2)), -0.3, 0.3)
        centres = rows[:, X : Y + 1] + shifts * (size * error)[:, None]
        size *= np.exp(np.clip(random.normal(0, recipe.scale, BATCH), -0.45, 0.45) * error)
        # The size at which the camera saw the box: small faces are enlarged into the tile.
        seen = np.minimum(12 * 3 ** random.random(BATCH), (recipe.patch - 2) / SPAN)
        seen = np.minimum(seen, 1.3 * size)

        camera = np.zeros((BATCH, recipe.patch, recipe.patch, 3), np.uint8)
        boxes = np.zeros((BATCH, COLUMNS), np.float32)
        for slot in range(BATCH):
            side = min(math.ceil(seen[slot] * SPAN) + 2, recipe.patch)
            rows[slot] = patches.render(
                self._corpus.photos[owners[slot]],
                rows[slot : slot + 1],
                0 if slot < heads else -1,
                *centres[slot].tolist(),
                float(size[slot] / seen[slot]),
                float(turns[slot]),
                bool(mirrored[slot]),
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
        wanted[:, X:COLUMNS] *= 8 / (SPAN * seen[:FACES, None])
        wanted[:, WIDTH : HEIGHT + 1] = sizes
        return patches.as_tiles(camera, boxes, recipe.side), wanted, negatives

    def loss(self) -> Tensor:
        """Return the loss on a new batch, and note how hard its negatives were."""
        tiles, wanted, negatives = self.batch()
        outputs = self._net(torch.from_numpy(tiles))[0][:, :, 0, 0]
        self._hardness[negatives] = outputs[-len(negatives) :, SCORE].detach().sigmoid().numpy()
        # The teachers' doubtful faces are sometimes not faces, so they get softer targets.
        truth = torch.zeros(BATCH)
        truth[:FACES] = torch.from_numpy(np.interp(wanted[:, SCORE], [SURE, 0.68], [0.85, 1.0]))
        loss = binary_cross_entropy_with_logits(outputs[:, SCORE], truth)
        targets, weights = np.zeros((2, FACES, outputs.shape[1]), np.float32)
        targets[:, X:COLUMNS] = wanted[:, X:COLUMNS]
        weights[:, X:LANDMARKS] = BOX_WEIGHT / (LANDMARKS - X)
        weights[:, LANDMARKS:COLUMNS] = self._recipe.landmark_weight / (COLUMNS - LANDMARKS)
        weights[np.isnan(targets)] = 0
        errors = smooth_l1_loss(
            outputs[:FACES], torch.from_numpy(np.nan_to_num(targets)), reduction="none", beta=0.2
        )
        return loss + (errors * torch.from_numpy(weights)).sum() / FACES


def main() -> None:
    """Train one tile network and write its weights into the package."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("name", choices=RECIPES)
    add_options(parser)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(2)
    patches.seed(2)
    recipe, net = RECIPES[args.name], Net(args.name)
    batches = Batches(Corpus.load(args.work), np.load(args.work / mining.NEGATIVES), recipe, net)
    train(
        net,
        batches.loss,
        args.steps or recipe.steps,
        args.work,
        args.rate,
        fine_tune=args.fine_tune,
    )


if __name__ == "__main__":
    main()
