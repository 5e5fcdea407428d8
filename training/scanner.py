"""Train the scanner: `python -m training.scanner WORK`."""

import argparse
import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss, softplus

from face_detection_situated.base.arrays import Floats
from face_detection_situated.base.compiled import kernel
from face_detection_situated.detection.candidates import HEIGHT, SCORE, WIDTH, X, Y
from training import patches
from training.corpus import Corpus
from training.labels import SURE, Labels
from training.networks import Net, add_options, train

SIDE, CELLS, BATCH = 48, 6, 128
FACE_SHARE = 0.6  # of patches; every patch holds background too
NARROWEST, WIDEST = 5.0, 13.0
STEPS = 60_000


class Place(NamedTuple):
    """Where a patch is cut, as `patches.render` takes it."""

    owner: int
    subject: int
    x: float
    y: float
    step: float
    turn: float


@kernel
def _targets(faces: Labels, targets: Floats) -> None:
    """Give each cell a class (1 face, 0 background, -1 neither), an offset and a size."""
    targets[:] = 0
    for face in range(len(faces)):
        width, height = faces[face, WIDTH], faces[face, HEIGHT]
        if not 2.5 < width < 26:
            continue
        wanted = faces[face, SCORE] >= SURE and NARROWEST <= width <= WIDEST
        for row in range(CELLS):
            for column in range(CELLS):
                dx, dy = faces[face, X] - 4 * column - 14, faces[face, Y] - 4 * row - 14
                reach = max(abs(dx), abs(dy))
                if wanted and reach <= 2.3:
                    cell = targets[row, column]
                    cell[0], cell[1], cell[2] = 1, dx / 4, dy / 4
                    cell[3], cell[4] = 4 * math.log(width / 9), 4 * math.log(height / 9)
                elif reach < max(4.5, 0.55 * width) and targets[row, column, 0] == 0:
                    targets[row, column, 0] = -1


class Batches:
    """Random patches round faces and elsewhere, with a target for each cell."""

    def __init__(self, corpus: Corpus, net: Net) -> None:
        self._corpus, self._net = corpus, net
        self._random = np.random.default_rng(1)
        self._owners, self._faces, chance = corpus.sure_faces()
        self._chance = np.cumsum(chance)
        self._areas = np.cumsum([min(photo.size, 300_000) for photo in corpus.photos])
        self._hard: list[Place] = []

    def _face_places(self, count: int) -> list[Place]:
        random, places = self._random, []
        drawn = np.searchsorted(self._chance, random.random(count) * self._chance[-1])
        owners, faces = self._owners[drawn], self._faces[drawn]
        turns = patches.draw_face_turns(random, faces)
        steps = faces[:, WIDTH] / (NARROWEST * (WIDEST / NARROWEST) ** random.random(count))
        centres = faces[:, X : Y + 1] + random.uniform(-4, 4, (count, 2)) * steps[:, None]
        views = np.column_stack([centres, steps, turns]).tolist()
        for owner, face, view in zip(owners.tolist(), faces, views, strict=True):
            subject = int((self._corpus.faces[owner][:, X] == face[X]).argmax())
            places.append(Place(owner, subject, *view))
        return places

    def _other_place(self, slot: int, turn: float) -> Place:
        random = self._random
        if slot % 2 == 0 and len(self._hard) > 1000:
            return self._hard[random.integers(len(self._hard))]
        owner = int(np.searchsorted(self._areas, random.random() * self._areas[-1]))
        height, width = self._corpus.photos[owner].shape[:2]
        x, y = random.uniform(0.05, 0.95) * width, random.uniform(0.05, 0.95) * height
        return Place(owner, -1, x, y, 0.8 * 8 ** random.random(), turn)

    def loss(self) -> Tensor:
        """Return the loss on a new batch, and remember the places that fooled the network."""
        pixels = np.empty((BATCH, SIDE, SIDE, 3), np.uint8)
        targets = np.empty((BATCH, CELLS, CELLS, 5), np.float32)
        places = self._face_places(round(FACE_SHARE * BATCH))
        turns = patches.draw_turns(self._random, BATCH - len(places)).tolist()
        places += [self._other_place(slot, turn) for slot, turn in enumerate(turns)]
        for (owner, *view), patch, target in zip(places, pixels, targets, strict=True):
            photo, faces = self._corpus.photos[owner], self._corpus.faces[owner]
            mirrored = self._random.random() < 0.5
            moved = patches.render(
                photo, faces, *view, mirrored, 9.0, 0.7, patches.NOISE, patch, SIDE
            )
            _targets(moved, target)
        outputs, gate = self._net(torch.from_numpy(pixels))
        outputs, wanted = outputs.permute(0, 2, 3, 1), torch.from_numpy(targets)
        face, background = wanted[..., 0] == 1, wanted[..., 0] == 0
        score = outputs[..., 0]
        fooled = (score.detach() * background).amax(dim=(1, 2)) > 0.5
        self._hard += [places[slot] for slot in fooled.nonzero().ravel().tolist()]
        del self._hard[:-100_000]
        loss = 0.25 * smooth_l1_loss(outputs[face][:, 1:5], wanted[face][:, 1:], reduction="sum")
        for logits, weight in ((score, 1.0), (gate, 0.4)):
            loss += weight * (
                2 * softplus(-logits[face]).sum() + softplus(logits[background]).sum()
            )
        return loss / BATCH


def main() -> None:
    """Train the scanner and write its weights into the package."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    add_options(parser)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.manual_seed(1)
    patches.seed(1)
    net = Net("scanner")
    batches = Batches(Corpus.load(args.work), net)
    train(net, batches.loss, args.steps or STEPS, args.work, args.rate, fine_tune=args.fine_tune)


if __name__ == "__main__":
    main()
