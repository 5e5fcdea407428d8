"""Train the head pose network: `python -m training.head_pose WORK MODELS POINTING`.

Intel's network labels the corpus, but understates a steep pitch. Pointing'04's training people
supply that, with their own labels.
"""

import argparse
import math
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss

from face_detection_situated.base.arrays import Bytes, Doubles
from face_detection_situated.detection.candidates import COLUMNS, HEIGHT, SCORE, WIDTH, X, Y
from face_detection_situated.detection.cascade.tiles import SPAN
from face_detection_situated.detection.head_pose import AXIS_OUTPUTS, OUTPUT_GAIN, ZOOM
from face_detection_situated.detection.yunet import YuNet
from face_detection_situated.evaluation import pointing
from training import head_angles, patches
from training.corpus import Corpus
from training.labels import LABEL_COLUMNS, PITCH, ROLL, YAW, Labels
from training.networks import Net, train
from training.teachers import SUSPECTED, YUNET_FILE

BATCH, STEPS, RATE = 128, 24_000, 0.7
SIDE, PATCH = 40, 56  # of a tile, and of the camera image that it is cut from
NARROWEST = 22  # pixels; the teacher is unsure of smaller faces
POINTING_SHARE, POINTING_WIDTH = 0.14, 55
SHIFT, SCALE = 0.045, 0.08  # the boxes' errors: standard deviations in face sizes and in log size
RARE_YAW, RARE_PITCH = 40.0, 15.0  # each so many degrees make a face once more likely to be drawn
SHARP_SHARE = 0.7  # of tiles are of a face that is large enough to fill them with detail


PosedFace = tuple[pointing.Shot, Bytes, Labels]


def pointing_faces(folder: Path, yunet: YuNet) -> list[PosedFace]:
    """Return the training people's photos in which YuNet suspects a face, with the true angles."""
    faces = []
    for shot in pointing.shots(folder, pointing.TRAINING):
        photo = shot.image(POINTING_WIDTH)
        found = yunet.detect(photo, threshold=SUSPECTED)
        found = found[found[:, WIDTH] > POINTING_WIDTH / 2]
        if len(found):
            label = np.zeros(LABEL_COLUMNS, np.float32)
            label[:COLUMNS] = found[found[:, SCORE].argmax()]
            label[YAW : ROLL + 1] = head_angles.from_pan_and_tilt(shot.pan, shot.tilt)
            faces.append((shot, photo, label))
    return faces


class Batches:
    """Tiles of faces with known angles, the turned ones more often."""

    def __init__(self, corpus: Corpus, posed: list[PosedFace], net: Net) -> None:
        owners, faces, chance = corpus.sure_faces()
        usable = np.isfinite(faces[:, YAW]) & (faces[:, WIDTH] >= NARROWEST)
        usable &= np.array(corpus.shards)[owners] != "pointing"
        owners, faces, chance = owners[usable], faces[usable], chance[usable]
        chance *= 1 + np.abs(faces[:, YAW]) / RARE_YAW + np.abs(faces[:, PITCH]) / RARE_PITCH
        chance *= (1 - POINTING_SHARE) / chance.sum()
        self._photos = [corpus.photos[owner] for owner in owners] + [photo for _, photo, _ in posed]
        self._faces = np.vstack([faces, *(label for _, _, label in posed)])
        self._chance = np.cumsum(np.r_[chance, [POINTING_SHARE / len(posed)] * len(posed)])
        self._net, self._random = net, np.random.default_rng(3)
        print(len(faces), "model-labelled faces, and", len(posed), "of Pointing'04")

    def batch(self) -> tuple[Bytes, Doubles]:
        """Return tiles, and the two axes of each head that the network gives."""
        random = self._random
        drawn = np.searchsorted(self._chance, random.random(BATCH) * self._chance[-1])
        rows = self._faces[drawn]
        turns, mirrored = patches.draw_face_turns(random, rows), random.random(BATCH) < 0.5
        size = np.sqrt(rows[:, WIDTH] * rows[:, HEIGHT])
        centres = rows[:, X : Y + 1] + random.normal(0, SHIFT, (BATCH, 2)) * size[:, None]
        size *= np.exp(random.normal(0, SCALE, BATCH))
        largest = (PATCH - 2) * ZOOM / SPAN
        sharp = random.random(BATCH) < SHARP_SHARE
        seen = random.uniform(np.where(sharp, 0.75 * largest, 14), largest)

        camera = np.zeros((BATCH, PATCH, PATCH, 3), np.uint8)
        boxes = np.zeros((BATCH, COLUMNS), np.float32)
        for slot, face in enumerate(drawn):
            side = min(math.ceil(seen[slot] * SPAN / ZOOM) + 2, PATCH)
            patches.render(
                self._photos[face],
                rows[slot : slot + 1],
                0,
                *centres[slot].tolist(),
                float(size[slot] / seen[slot]),
                float(turns[slot]),
                bool(mirrored[slot]),
                float(seen[slot] / 1.14),
                0.6,
                patches.NOISE,
                camera[slot],
                side,
            )
            boxes[slot, X : HEIGHT + 1] = side / 2, side / 2, seen[slot] / ZOOM, seen[slot] / ZOOM
        patches.compress(camera[::4], int(random.integers(50, 95)))
        axes = head_angles.axes_as_seen(rows[:, YAW : ROLL + 1], mirrored, turns)
        return patches.as_tiles(camera, boxes, SIDE), axes[:, :, ::2].swapaxes(1, 2)

    def loss(self) -> Tensor:
        """Return the loss on a new batch."""
        tiles, axes = self.batch()
        outputs = self._net(torch.from_numpy(tiles))[0][:, :AXIS_OUTPUTS, 0, 0]
        wanted = torch.from_numpy(OUTPUT_GAIN * axes.reshape(BATCH, -1)).float()
        return smooth_l1_loss(outputs, wanted, beta=0.2)


def main() -> None:
    """Train the network, starting from the output network's features, and ship its weights."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("pointing", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.manual_seed(3)
    patches.seed(3)
    net = Net("head_pose")
    net.blocks.load_state_dict(Net.shipped("verifier").blocks.state_dict())
    posed = pointing_faces(args.pointing, YuNet(args.models / YUNET_FILE))
    batches = Batches(Corpus.load(args.work), posed, net)
    net.unfold(batches.loss)
    train(net, batches.loss, args.steps, args.work, RATE)


if __name__ == "__main__":
    main()
