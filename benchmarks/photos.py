"""Bare photos, and recall by group: `python -m benchmarks.photos [--groups FOLDER...]`."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.frames import compare, ours
from face_detection_situated import Frame
from face_detection_situated.evaluation.benchmark import FULL_PEER, whole_frame_yunet
from face_detection_situated.evaluation.data import DATA, YUNET, is_held_out
from face_detection_situated.evaluation.labelled import Box, read_examples
from face_detection_situated.evaluation.scoring import matches

MIN_WIDTH = 24
GROUP_WIDTH = 32  # pixels: a face at about 2.3 m
GROUP_SIZE = 400
# The third field of a UTKFace file name. It is the set's own label: a rough proxy for skin tone.
UTKFACE = {"0": "White", "1": "Black", "2": "Asian", "3": "Indian", "4": "other"}

Portrait = tuple[str, np.ndarray, Box]


def held_out_portraits() -> Iterator[Portrait]:
    """Yield MTFL's unseen faces under their pose, and under whether they wear glasses."""
    for example in read_examples(DATA / "faces_mtfl"):
        if is_held_out(example.path):
            face = example.record["faces"][0]
            pose = next((w for w in ("frontal", "profile") if w in face["pose"]), "turned")
            for group in (pose, "glasses" if face["glasses"] else "no glasses"):
                yield f"MTFL, {group}", example.frame().image, example.labels[0].box


def crops(folder: Path) -> Iterator[Portrait]:
    """Yield tight crops of faces, grouped by UTKFace's file names or else by their folder."""
    groups = defaultdict(list)
    for path in sorted(folder.rglob("*.jpg")):
        fields = path.name.split("_")
        is_utkface = len(fields) == 4 and fields[0].isdigit() and fields[2] in UTKFACE
        groups[f"UTKFace, {UTKFACE[fields[2]]}" if is_utkface else path.parent.name].append(path)
    for group, paths in sorted(groups.items()):
        for index in np.random.default_rng(0).permutation(len(paths))[:GROUP_SIZE]:
            image = cv2.imread(str(paths[index]))
            height, width = image.shape[:2]
            if width >= 2 * GROUP_WIDTH:
                yield group, image, (0.1 * width, 0.1 * height, 0.8 * width, 0.8 * height)


def by_group(portraits: list[Portrait]) -> None:
    """Print recall for each group, with every face reduced to one size on a grey ground."""
    finders = ours() | {FULL_PEER: whole_frame_yunet(YUNET)}
    found = defaultdict(list)
    for group, image, box in portraits:
        scale = GROUP_WIDTH / box[2]
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        frame = Frame(cv2.copyMakeBorder(small, *[32] * 4, cv2.BORDER_CONSTANT, value=[110] * 3))
        moved = tuple(np.multiply(box, scale) + np.array([32, 32, 0, 0]))
        found[group].append(
            [any(matches(f, moved) for f in find(frame)) for find in finders.values()]
        )
    print("\n| Group | Faces |", " | ".join(finders), "|\n" + "| --- " * 5 + "|")
    for group, rows in sorted(found.items()):
        print(
            f"| {group} | {len(rows)} |", " | ".join(f"{x:.1%}" for x in np.mean(rows, axis=0)), "|"
        )


def main() -> None:
    """Print the tables for photos."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=Path, nargs="*", default=[], help="Folders of face crops.")
    folders = parser.parse_args().groups
    cv2.setNumThreads(1)
    photos = [
        (e.frame(), [replace(x, ignore=x.ignore or x.box[2] < MIN_WIDTH) for x in e.labels])
        for e in read_examples(DATA / "wider_val")
    ]
    compare(f"WIDER FACE photos, faces from {MIN_WIDTH} px", photos, ours())
    by_group([*held_out_portraits(), *(crop for folder in folders for crop in crops(folder))])


if __name__ == "__main__":
    main()
