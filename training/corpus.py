"""Photos labelled by the teachers, stored decoded.

    python -m training.corpus WORK MODELS FOLDER... [--most N] [--longest PIXELS]

Each folder becomes one shard, so folders can be added later or prepared side by side. Every tenth
photo, by the hash of its name, is held out of training for choosing thresholds. Where a photo has
boxes in YOLO's format, as `../labels/NAME.txt`, those are faces whatever the teachers say.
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
    HEIGHT,
    LANDMARKS,
    SCORE,
    WIDTH,
    X,
)
from face_detection_situated.evaluation.data import is_held_out
from training.labels import BY_CENTERFACE, BY_YUNET, DOUBT, SURE, Labels, agreed_score, apart
from training.teachers import SUSPECTED, Teachers

LONGEST = 800  # pixels: the side at which a photo is labelled
STORED_SIDE = 400  # it is stored at this side, or at what gives its faces STORED_WIDTH
STORED_WIDTH = 36
GIVEN_SCORE = 0.8  # stands in for each teacher's, on a box that came with the photo
MISSED = "missed.npy"  # rows of a photo's index and a label, which `training.cleaning` adds


def _with_given_boxes(teachers: Teachers, photo: Bytes, found: Labels, boxes: Path) -> Labels:
    """Add the faces in a YOLO file, drawn as YuNet draws them where it sees them at all."""
    rows = np.loadtxt(boxes, np.float32, ndmin=2).reshape(-1, HEIGHT + 1)
    rows[:, X:] *= np.tile(photo.shape[1::-1], 2)
    given = teachers.examine(photo, rows)
    unseen = given[:, BY_YUNET] < SUSPECTED
    given[unseen, :LANDMARKS], given[unseen, LANDMARKS:COLUMNS] = rows[unseen], np.nan
    given[:, [SCORE, BY_YUNET, BY_CENTERFACE]] = GIVEN_SCORE
    return np.vstack([given, found[apart(found, given)]])


def build_shard(
    teachers: Teachers,
    folder: Path,
    work: Path,
    most: int | None = None,
    longest: int = LONGEST,
    *,
    portraits: bool = False,
) -> None:
    """Label the photos under `folder`, and store them no larger than training needs."""
    paths = [p for p in sorted(folder.rglob("*")) if p.suffix.lower() in {".jpg", ".jpeg", ".png"}]
    photos, faces, seen, offset = [], [], set(), 0
    with (work / f"{folder.name}.pixels").open("wb") as store:
        for index in np.random.default_rng(0).permutation(len(paths))[:most]:
            path = paths[index]
            photo = cv2.imread(str(path))
            if photo is None or min(photo.shape[:2]) < 64 or zlib.crc32(photo) in seen:
                continue
            seen.add(zlib.crc32(photo))
            photo = _scaled(photo, longest / max(photo.shape))
            found = teachers.label(photo)
            if (boxes := path.parents[1] / "labels" / f"{path.stem}.txt").exists():
                found = _with_given_boxes(teachers, photo, found, boxes)
            if portraits and len(found):  # CenterFace doubts a face that is cropped tightly
                found[found[:, WIDTH].argmax(), BY_CENTERFACE] = GIVEN_SCORE
            widths = found[found[:, SCORE] >= SURE, WIDTH]
            scale = STORED_WIDTH / np.percentile(widths, 25) if len(widths) else 0
            small = _scaled(photo, max(scale, STORED_SIDE / max(photo.shape)))
            found[:, X:COLUMNS] *= small.shape[1] / photo.shape[1]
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
    faces: list[Labels]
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
                labels = shard["faces"]
            labels[:, SCORE] = agreed_score(labels)
            faces = np.split(labels, np.cumsum(photos[:, 3])[:-1])
            for (offset, height, width, _, held), found in zip(photos, faces, strict=True):
                if bool(held) == held_out:
                    photo = pixels[offset : offset + height * width * 3]
                    corpus.photos.append(photo.reshape(height, width, 3))
                    corpus.faces.append(found[found[:, SCORE] >= DOUBT])
                    corpus.shards.append(name)
        if not held_out and (work / MISSED).exists():
            for row in np.load(work / MISSED):
                owner = int(row[0])
                corpus.faces[owner] = np.vstack([corpus.faces[owner], row[1:]])
        return corpus

    def sure_faces(self) -> tuple[Indices, Labels, Doubles]:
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
        chance *= np.interp(rows[:, SCORE], [SURE, 0.7, 0.78, 0.85], [1.5, 1.8, 1.2, 0.7])
        return owners, rows, chance / chance.sum()


def main() -> None:
    """Build one shard for each folder on the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--most", type=int, help="Take only so many photos of each folder.")
    parser.add_argument("--longest", type=int, default=LONGEST, help="Less for tight crops.")
    parser.add_argument("--portraits", action="store_true", help="Each photo is of one face.")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    args.work.mkdir(parents=True, exist_ok=True)
    teachers = Teachers(args.models)
    for folder in args.folders:
        build_shard(teachers, folder, args.work, args.most, args.longest, portraits=args.portraits)


if __name__ == "__main__":
    main()
