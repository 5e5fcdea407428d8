"""Print the model cards' figures for rolled heads, groups and masks.

    python -m training.cards WORK MODELS [--fairface CSV] [--masks FOLDER]

The rolled heads are held-out photos. The others are test sets, which no constant may be chosen on.
"""

import argparse
import csv
import math
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from face_detection_situated import Detector, Frame
from face_detection_situated.base.arrays import Bytes
from face_detection_situated.detection.candidates import COLUMNS, HEIGHT, LANDMARKS, WIDTH, X, Y
from face_detection_situated.detection.face import SURE
from face_detection_situated.evaluation.benchmark import Finder, whole_frame_yunet
from face_detection_situated.evaluation.labelled import Label
from face_detection_situated.evaluation.scoring import Tally, matches
from training.corpus import Corpus
from training.labels import face_rolls
from training.mining import turned
from training.teachers import YUNET_FILE

ROLLS = (0, 30, 45, 50, 55, 60, 75, 90, 180)  # degrees
UPRIGHT = math.radians(8)
FACES = 400  # at each roll, and in each group
FACE_WIDTH = 32  # pixels
ASTRAY = 0.2  # face widths: the mean error of landmarks that are wrong
FAIRFACE_BOX = 0.7  # of a crop's side
GROUND = (110, 110, 110)
NARROWEST_MASKED = 16  # pixels


def _row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def _head(*titles: str) -> None:
    print()
    _row(*titles)
    _row(*["---"] * len(titles))


def _scaled(photo: Bytes, scale: float) -> Bytes:
    return cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def rolled(work: Path, find: Finder) -> None:
    """Print recall and the landmarks' error as upright held-out faces are turned."""
    corpus, random = Corpus.load(work, held_out=True), np.random.default_rng(6)
    owners, faces, _ = corpus.sure_faces()
    room = np.array([photo.shape[1] for photo in corpus.photos])[owners] / faces[:, WIDTH]
    usable = (np.abs(face_rolls(faces)) < UPRIGHT) & (faces[:, WIDTH] >= FACE_WIDTH) & (room > 3)
    usable &= np.isfinite(faces[:, LANDMARKS])
    errors, scores = defaultdict(list), defaultdict(list)
    chosen = random.permutation(np.flatnonzero(usable))[:FACES]
    for owner, face in zip(owners[chosen], faces[chosen], strict=True):
        side, scale = round(4 * face[WIDTH]), FACE_WIDTH / face[WIDTH]
        square = cv2.getRectSubPix(corpus.photos[owner], (side, side), face[X : Y + 1].tolist())
        square, size = _scaled(square, scale), face[WIDTH : HEIGHT + 1] * scale
        points = (face[LANDMARKS:COLUMNS].reshape(-1, 2) - face[X : Y + 1]) * scale
        for roll in ROLLS:
            image, moved = turned(square, math.radians(roll) * random.choice([-1, 1]))
            centre = np.array(image.shape[1::-1]) / 2
            box = (*(centre - size / 2), *size)
            if found := [f for f in find(Frame(image)) if matches(f, box)]:
                gaps = found[0].landmarks - centre - points @ moved[:, :2].T
                errors[roll].append(np.linalg.norm(gaps, axis=1).mean() / FACE_WIDTH)
                scores[roll].append(found[0].score)
    _head("Roll", "Found", "Sure", "Landmarks' error, in face widths", "Sure, with wrong landmarks")
    for roll in ROLLS:
        error, sure = np.array(errors[roll]), np.array(scores[roll]) >= SURE
        counts = len(error), sure.sum(), (sure & (error > ASTRAY)).sum()
        found, certain, astray = (f"{count / len(chosen):.1%}" for count in counts)
        _row(roll, found, certain, f"{np.median(error):.3f}" if len(error) else "", astray)


def groups(table: Path, finders: dict[str, Finder]) -> None:
    """Print recall by FairFace's own labels, with each face reduced on a grey ground."""
    found = defaultdict(list)
    with table.open() as lines:
        records = [r for r in csv.DictReader(lines) if (table.parent / r["file"]).exists()]
    for record in records:
        crop = cv2.imread(str(table.parent / record["file"]))
        crop = _scaled(crop, FACE_WIDTH / FAIRFACE_BOX / len(crop))
        frame = Frame(
            cv2.copyMakeBorder(crop, *[FACE_WIDTH] * 4, cv2.BORDER_CONSTANT, value=GROUND)
        )
        box = (*[(len(frame.image) - FACE_WIDTH) / 2] * 2, FACE_WIDTH, FACE_WIDTH)
        hits = [any(matches(face, box) for face in find(frame)) for find in finders.values()]
        for column in ("race", "gender"):
            found[column, record[column]].append(hits)
    _head("Group", "Faces", *finders)
    for (_, group), hits in sorted(found.items()):
        _row(group, len(hits), *(f"{share:.1%}" for share in np.mean(hits, axis=0)))


def masks(folder: Path, finders: dict[str, Finder]) -> None:
    """Print what is found in photos that have their boxes beside them, in YOLO's format."""
    tallies = {name: Tally(NARROWEST_MASKED) for name in finders}
    for path in sorted(folder.iterdir()):
        if path.suffix != ".txt" and (photo := cv2.imread(str(path))) is not None:
            boxes = np.loadtxt(path.with_suffix(".txt"), ndmin=2).reshape(-1, 5)[:, 1:]
            boxes *= np.tile(photo.shape[1::-1], 2)
            boxes[:, :2] -= boxes[:, 2:] / 2
            labels = [Label(tuple(box), box[2] < NARROWEST_MASKED) for box in boxes.tolist()]
            for name, find in finders.items():
                tallies[name].add(find(Frame(photo)), labels)
    _head("Detector", "Found", "False alarms")
    for name, tally in tallies.items():
        _row(name, f"{len(tally.hits)} of {tally.faces}", len(tally.false_alarms))


def main() -> None:
    """Print a table for each set that is given."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("--fairface", type=Path, help="Its table of validation labels.")
    parser.add_argument("--masks", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    find = Detector().detect
    finders = {"builtin": find, "YuNet": whole_frame_yunet(args.models / YUNET_FILE)}
    rolled(args.work, find)
    if args.fairface:
        groups(args.fairface, finders)
    if args.masks:
        masks(args.masks, finders)


if __name__ == "__main__":
    main()
