"""Naming with the default recogniser.

    python -m benchmarks.naming [--lfw FOLDER --pairs FILE] [--robot FOLDER] [--yale FOLDER]
        [--fairface CSV] [--tuning]

LFW's people are split by the hash of their names, and `--tuning` takes the third that chose the
thresholds. Every face is found by our detector. One that it misses counts as not named.
"""

import argparse
import csv
import statistics
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.clips import read_clip, records
from face_detection_situated import Detector, Frame, Tracker
from face_detection_situated.base.arrays import Bytes, Floats
from face_detection_situated.evaluation.data import DATA, RECOGNIZER
from face_detection_situated.parts import correlation
from face_detection_situated.parts.gallery import UNKNOWN, Portrait
from face_detection_situated.parts.intel_network import IntelRecognizer
from face_detection_situated.parts.naming import Namer
from face_detection_situated.parts.pool import Pool, described

ENROLLED, TESTED, STRANGERS, DRAWS = 5, 3, 800, 30  # photos a person; people; random galleries
FOLDS, GROUP = 10, 300  # of LFW's pairs; faces of each FairFace group
TIMED_CLIPS = ("children", "masked_crossing", "david", "lab_walk")

Split = tuple[Sequence[Path], Sequence[Path]]  # one person's photos: to enrol, and to test


@cache
def _tools() -> tuple[Detector, IntelRecognizer]:
    return Detector(), IntelRecognizer(RECOGNIZER)


def _found(path: Path) -> tuple[Bytes, np.ndarray | None]:
    """Return a photo, and the landmarks of its large and central face."""
    image = cv2.cvtColor(np.asarray(Image.open(path).convert("RGB")), cv2.COLOR_RGB2BGR)
    middle = np.divide(image.shape[1::-1], 2)
    faces = _tools()[0].detect(Frame(image))
    face = max(faces, key=lambda f: f.size - np.linalg.norm(f.centre - middle), default=None)
    return image, face and face.landmarks


@cache
def _portrait(path: Path, *, grey: bool = False) -> Portrait | None:
    (image, landmarks), recognizer = _found(path), _tools()[1]
    cut_out = correlation.cut_out if grey else recognizer.cut_out
    picture = None if landmarks is None else cut_out(image, landmarks)
    return None if picture is None else described(Portrait.of(picture), recognizer)


def _vector(path: Path) -> Floats | None:
    portrait = _portrait(path)
    return portrait and np.frombuffer(portrait.vector, "<f2").astype(np.float32)


def print_row(
    title: str, people: Sequence[Split], size: int, strangers: Sequence[Path] = (), **how: bool
) -> None:
    """Print the shares over random galleries of `size`. Those left out are strangers too."""
    random, outcomes, named = np.random.default_rng(0), [], []
    for _ in range(DRAWS):
        order = random.permutation(len(people)).tolist()
        gallery = {str(i): [_portrait(path, **how) for path in people[i][0]] for i in order[:size]}
        pool = Pool({k: [*filter(None, v)] for k, v in gallery.items() if any(v)}, _tools()[1])
        for index in order[:size]:
            names = (pool.verdict(_vector(path))[0] for path in people[index][1])
            outcomes += [(name == str(index), name not in {str(index), UNKNOWN}) for name in names]
        others = [path for index in order[size:] for path in people[index][1]]
        named += [pool.verdict(_vector(path))[0] != UNKNOWN for path in [*others, *strangers]]
    cells = (f"{share:.1%}" for share in (*np.mean(outcomes, axis=0), np.mean(named)))
    print(f"| {title} | {size} |", *(f"{cell} |" for cell in cells), flush=True)


def lfw_rows(folder: Path, *, tuning: bool) -> None:
    """Print the rows for one part of LFW's people."""
    photos = [
        sorted(person.glob("*.jpg"))
        for person in sorted(folder.iterdir())
        if (zlib.crc32(person.name.encode()) % 3 == 0) == tuning
    ]
    enough = ENROLLED + (1 if tuning else TESTED)
    people = [
        (own[:ENROLLED], own[ENROLLED : ENROLLED + TESTED]) for own in photos if len(own) >= enough
    ]
    strangers = [own[0] for own in photos if len(own) == 1][:STRANGERS]
    for size in (8, 100):
        print_row("LFW, five photos each", people, size, strangers)
    print_row("LFW, one photo each", [(own[:1], rest) for own, rest in people], 100, strangers)
    for size in (8, 100):
        print_row("LFW, a version 1 gallery", people, size, strangers, grey=True)


def lfw_pairs(folder: Path, pairs: Path) -> None:
    """Print the accuracy over LFW's ten folds, each at the threshold that the others choose."""
    similarities, same = [], []
    for line in pairs.read_text().splitlines()[1:]:
        first, number, *rest = line.split()
        second, other = rest if len(rest) == 2 else (first, *rest)
        a, b = (
            _vector(folder / n / f"{n}_{int(i):04}.jpg")
            for n, i in ((first, number), (second, other))
        )
        similarities.append(0.0 if a is None or b is None else float(a @ b))
        same.append(first == second)
    right = (np.array(similarities) >= np.arange(0, 1, 0.005)[:, None]) == same
    folds = right.reshape(len(right), FOLDS, -1).mean(axis=2)
    scores = [folds[(folds.sum(axis=1) - folds[:, k]).argmax(), k] for k in range(FOLDS)]
    print(f"LFW's pairs: {np.mean(scores):.2%}; {similarities.count(0.0)} lack a usable face")


def robot_row(folder: Path) -> None:
    """Print the row for ROS4HRI's people: enrolled in one scene, and tested in the others."""
    people = []
    for person in sorted(folder.iterdir()):
        first, *others = (sorted(scene.glob("*.jpg")) for scene in sorted(person.iterdir()))
        people.append(
            (first[:ENROLLED], [path for own in others for path in own] or first[ENROLLED:])
        )
    print_row("A robot's camera, other scenes", people, 3)


def yale_row(folder: Path) -> None:
    """Print the row for Yale's people: enrolled in even light, and tested in light from a side."""
    photos = defaultdict(dict)
    for path in sorted(folder.rglob("subject*")):
        person, kind = path.name.split(".")[:2]
        photos[person][kind] = path
    even, side = ("normal", "happy", "sad", "sleepy", "wink"), ("leftlight", "rightlight")
    people = [
        [[own[k] for k in kinds if k in own] for kinds in (even, side)] for own in photos.values()
    ]
    print_row("Yale, side light", people, 8)


def orl_row() -> None:
    """Print the row for ORL's forty people."""
    photos = (sorted(person.glob("*.png")) for person in sorted((DATA / "orl").glob("s*")))
    print_row("ORL", [(own[:ENROLLED], own[ENROLLED:]) for own in photos], 8)


def groups(table: Path) -> None:
    """Print how often a stranger is named after one of 100 others from the same FairFace group."""
    paths = defaultdict(list)
    with table.open() as file:
        for row in csv.DictReader(file):
            if (path := table.parent / row["file"]).exists():
                paths[row["race"]].append(path)
    print("| Group | Strangers named, with 100 of their group enrolled | With 8 |")
    for group, own in sorted(paths.items()):
        usable = [path for path in own[:GROUP] if _portrait(path)]
        cells = (f"{_named_strangers(usable, size):.1%} |" for size in (100, 8))
        print(f"| {group} |", *cells)


def _named_strangers(paths: list[Path], size: int) -> float:
    random, named = np.random.default_rng(0), []
    for _ in range(DRAWS):
        drawn = [paths[index] for index in random.permutation(len(paths))]
        pool = Pool({str(path): [_portrait(path)] for path in drawn[:size]}, _tools()[1])
        named += [pool.verdict(_vector(path))[0] != UNKNOWN for path in drawn[size:]]
    return float(np.mean(named))


def _costs(frames: Iterable[Frame]) -> list[float]:
    tracker, namer, costs = Tracker(_tools()[0]), Namer("", people={}, recognizer=_tools()[1]), []
    for frame in frames:
        faces, start = tracker.update(frame), time.thread_time()
        namer.name(frame.image, faces, frame.stamp)
        costs.append(1e3 * (time.thread_time() - start))
    return costs


def print_costs() -> None:
    """Print what naming adds to the frames of real clips."""
    for name in TIMED_CLIPS:
        costs = _costs(frame for frame, _ in read_clip(records()[name]))
        print(f"`{name}`: {statistics.mean(costs):.2f} ms a frame, and at most {max(costs):.1f}")


def main() -> None:
    """Print the figures for each set that is given."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("lfw", "pairs", "robot", "yale", "fairface"):
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--tuning", action="store_true")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    print("| Photos | Enrolled | Named rightly | Wrongly | Strangers named |")
    if args.lfw:
        lfw_rows(args.lfw, tuning=args.tuning)
    if args.tuning:
        return
    orl_row()
    for row, folder in ((robot_row, args.robot), (yale_row, args.yale), (groups, args.fairface)):
        if folder:
            row(folder)
    if args.lfw and args.pairs:
        lfw_pairs(args.lfw, args.pairs)
    print_costs()


if __name__ == "__main__":
    main()
