"""Photos labelled by YuNet, stored decoded.

    python -m training.corpus WORK YUNET FOLDER...

Each folder becomes one shard, so folders can be added later or prepared side by side. Every tenth
photo, by the hash of its name, is held out of training for choosing thresholds.
"""

import argparse
import zlib
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated.base.arrays import Bytes, Doubles, Indices
from face_detection_situated.detection.candidates import (
    COLUMNS,
    LANDMARKS,
    OVERLAP,
    SCORE,
    WIDTH,
    Candidates,
    X,
    non_maximum_suppression,
)
from face_detection_situated.detection.yunet import YuNet
from face_detection_situated.evaluation.data import is_held_out

DOUBT = 0.25  # below this score a place is background; up to SURE it is neither
SURE = 0.55
MIRRORED_POINTS = [2, 3, 0, 1, 4, 5, 8, 9, 6, 7]


def label(teacher: YuNet, photo: Bytes) -> Candidates:
    """Return the teacher's faces, averaged over the photo and its mirror image."""
    plain = teacher.detect(photo, threshold=DOUBT)
    if not len(plain) or plain[0, SCORE] < 0.4:
        return plain
    mirrored = teacher.detect(np.ascontiguousarray(photo[:, ::-1]), threshold=DOUBT)
    mirrored[:, LANDMARKS:] = mirrored[:, LANDMARKS:][:, MIRRORED_POINTS]
    across = [X, *range(LANDMARKS, COLUMNS, 2)]
    mirrored[:, across] = photo.shape[1] - mirrored[:, across]
    faces = non_maximum_suppression(np.vstack([plain, mirrored]), DOUBT, OVERLAP)
    for face in faces:
        views = []
        for view in (plain, mirrored):
            near = view[np.abs(view[:, X:WIDTH] - face[X:WIDTH]).max(axis=1) < face[WIDTH] / 3]
            views.append(near[0] if len(near) else np.r_[DOUBT, face[1:]])
        face[:] = np.mean(views, axis=0)
    return faces


def build_shard(teacher: YuNet, folder: Path, work: Path) -> None:
    """Label every photo under `folder`, and store it no larger than training needs."""
    photos, faces, seen, offset = [], [], set(), 0
    with (work / f"{folder.name}.pixels").open("wb") as store:
        for path in sorted(folder.rglob("*")):
            photo = (
                cv2.imread(str(path)) if path.suffix.lower() in {".jpg", ".jpeg", ".png"} else None
            )
            if photo is None or min(photo.shape[:2]) < 64 or zlib.crc32(photo) in seen:
                continue
            seen.add(zlib.crc32(photo))
            photo = _scaled(photo, 800 / max(photo.shape))
            found = label(teacher, photo)
            widths = found[found[:, SCORE] >= SURE, WIDTH]
            scale = 36 / np.percentile(widths, 25) if len(widths) else 0
            small = _scaled(photo, max(scale, min(0.5, 320 / max(photo.shape))))
            found[:, SCORE + 1 :] *= small.shape[1] / photo.shape[1]
            photos.append((offset, *small.shape[:2], len(found), is_held_out(path)))
            faces.append(found)
            offset += store.write(small.tobytes())
    np.savez(work / f"{folder.name}.shard.npz", photos=photos, faces=np.vstack(faces))
    print(folder.name, len(photos), "photos,", (np.vstack(faces)[:, SCORE] >= SURE).sum(), "faces")


def _scaled(photo: Bytes, scale: float) -> Bytes:
    if scale >= 1:
        return photo
    return cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class Corpus:
    """The photos of one split, each with its model-labelled faces."""

    photos: list[Bytes]
    faces: list[Candidates]
    shards: list[str]

    @classmethod
    def load(cls, work: Path, *, held_out: bool = False) -> "Corpus":
        """Map every shard in `work`."""
        corpus = cls([], [], [])
        for path in sorted(work.glob("*.shard.npz")):
            name = path.name.removesuffix(".shard.npz")
            pixels = np.asarray(np.memmap(work / f"{name}.pixels", np.uint8, "r"))
            with np.load(path) as shard:
                photos = shard["photos"]
                faces = np.split(shard["faces"], np.cumsum(photos[:, 3])[:-1])
            for (offset, height, width, _, held), found in zip(photos, faces, strict=True):
                if bool(held) == held_out:
                    photo = pixels[offset : offset + height * width * 3]
                    corpus.photos.append(photo.reshape(height, width, 3))
                    corpus.faces.append(found)
                    corpus.shards.append(name)
        return corpus

    def sure_faces(self) -> tuple[Indices, Candidates, Doubles]:
        """Return each usable face's photo, its row, and the chance of drawing it.

        Portraits that fill their photo are plentiful and unlike a robot's view, so they are drawn
        less often. Turned and hard faces are rare, so they are drawn more often.
        """
        owners = np.repeat(np.arange(len(self.faces)), [len(found) for found in self.faces])
        rows = np.vstack(self.faces)
        usable = (rows[:, SCORE] >= SURE) & (rows[:, WIDTH] >= 10)
        owners, rows = owners[usable], rows[usable]
        room = np.array([photo.shape[1] for photo in self.photos])[owners] / rows[:, WIDTH]
        eyes = (rows[:, LANDMARKS + 2] - rows[:, LANDMARKS]) / rows[:, WIDTH]
        chance = np.clip((room - 1) / 3, 0.15, 1).astype(np.float64)
        chance *= np.where(eyes < 0.33, 2.0, 1.0) * np.clip(rows[:, WIDTH] / 20, 0, 1)
        chance *= np.interp(rows[:, SCORE], [SURE, 0.7, 0.83, 0.9], [0.5, 1.5, 1.5, 0.8])
        return owners, rows, chance / chance.sum()


def main() -> None:
    """Build one shard for each folder on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("yunet", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    args.work.mkdir(parents=True, exist_ok=True)
    teacher = YuNet(args.yunet)
    for folder in args.folders:
        build_shard(teacher, folder, args.work)


if __name__ == "__main__":
    main()
