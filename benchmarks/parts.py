"""The part locator beside the thesis's figures, on people and photos that it was not trained on.

python -m benchmarks.parts [--tuning]
"""

import argparse
import math
import time
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from face_detection_situated import Camera, Frame
from face_detection_situated.base.arrays import Doubles, Mask
from face_detection_situated.evaluation.data import DATA
from face_detection_situated.evaluation.portraits import (
    TOLERANCE,
    Portrait,
    displaced,
    labelled_parts,
    portraits,
    read_grey,
    records,
    scenes,
)
from face_detection_situated.parts.locator.assembly import KINDS
from face_detection_situated.parts.locator.levels import EYE_DISTANCE, Level, pyramid
from face_detection_situated.parts.locator.locate import assembler, locate_face
from face_detection_situated.parts.locator.prodigy import DEFAULT_FORM, FORMS
from face_detection_situated.parts.locator.proposals import propose

THESIS_RANKS = {"standard": "86% | 35%", "vector": "failed | failed", "compromise": "88% | 43%"}


def nearest_levels(portrait: Portrait) -> list[Level]:
    """Return the levels, from the one that suits the face best."""
    scale = portrait.eye_distance / EYE_DISTANCE
    return sorted(pyramid(portrait.image), key=lambda level: abs(math.log(level.scale[0] / scale)))


def hits(portrait: Portrait, level: Level, points: NDArray, part: int) -> Mask:
    """Return which of a level's points are on one of the four parts."""
    misses = np.linalg.norm(level.to_image(points) - portrait.parts[part], axis=1)
    return misses < TOLERANCE * portrait.eye_distance


def proposed(faces: list[Portrait], count: int, **options: bool) -> Doubles:
    """Return how often each part is proposed on one of the `count` levels nearest the face's."""
    found = np.zeros((len(faces), 4), bool)
    for row, face in zip(found, faces, strict=True):
        for level in nearest_levels(face)[:count]:
            kinds = propose(level.image, **options)
            row |= [hits(face, level, kinds[k].points, part).any() for part, k in enumerate(KINDS)]
    return found.mean(axis=0)


def ranks(faces: list[Portrait], form: str) -> Doubles:
    """Return the rank of an eye, the nose and the mouth among the proposals of the face's level."""
    rows = []
    for face in faces:
        level = nearest_levels(face)[0]
        for kind, (rater, found) in enumerate(
            zip(assembler(form).raters, propose(level.image), strict=True)
        ):
            ordered = found.points[np.argsort(-rater.ratios(found.shares))]
            real = np.any(
                [hits(face, level, ordered, p) for p, k in enumerate(KINDS) if k == kind], axis=0
            )
            rows.append(real.argmax() + 1 if real.any() else np.inf)
    return np.reshape(rows, (-1, 3))


def rolled(face: Portrait, degrees: float) -> Portrait:
    """Return a 250 x 250 portrait turned about its centre."""
    matrix = cv2.getRotationMatrix2D((125, 125), degrees, 1)
    return face.warped(matrix, (250, 250), cv2.BORDER_REPLICATE)


def is_located(face: Portrait, **options: object) -> bool:
    """Return whether all four parts are found within the tolerance."""
    found = locate_face(face.image, **options)
    return bool(found and face.errors(found.parts).max() < TOLERANCE)


def by_parts_alone(face: Portrait) -> bool:
    """Return the same for the best combination at any scale, with no whole-face check."""
    best, joiner = (-math.inf, np.zeros((4, 2))), assembler(DEFAULT_FORM)
    for level in pyramid(face.image):
        found = joiner.combinations(propose(level.image))
        chosen, scores = joiner.best(found, 0)
        if len(chosen) and scores[0] > best[0]:
            best = scores[0], level.to_image(found.parts[chosen[0]])
    return bool(face.errors(best[1]).max() < TOLERANCE)


def cmu_mit() -> Iterator[list[Portrait]]:
    """Yield the faces of each image that has one at least 20 px wide."""
    for record in records("cmu_mit"):
        image = read_grey(DATA / "cmu_mit" / record["file"])
        faces = [Portrait(image, labelled_parts(face)) for face in record["faces"]]
        if any(face.eye_distance >= 8.5 for face in faces):
            yield faces


def milliseconds(frames: list) -> str:
    """Return the median and the longest CPU time, each frame's being the least of three."""
    times = np.zeros((3, len(frames)))
    for (run, index), _ in np.ndenumerate(times):
        start = time.thread_time()
        locate_face(frames[index])
        times[run, index] = 1e3 * (time.thread_time() - start)
    return f"median {np.median(times.min(axis=0)):.1f} ms, longest {times.min(axis=0).max():.1f} ms"


def main() -> None:
    """Print every table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tuning", action="store_true", help="Use the split that choices are made on."
    )
    split = "tuning" if parser.parse_args().tuning else "test"
    cv2.setNumThreads(1)
    random, everyone = np.random.default_rng(0), portraits(split)
    faces = [face for face in everyone if face.frontal]
    print(
        f"{len(faces)} frontal LFW portraits\n\n"
        "Proposed: left eye, right eye, nose, mouth (thesis: 100% nose, 100% mouth)"
    )
    for name, shares in (
        ("the three levels nearest the face's size", proposed(faces, 3)),
        ("the same, without the side-lighting rule", proposed(faces, 3, side_lighting=False)),
        ("the nearest level alone", proposed(faces, 1)),
    ):
        print(f"| {name} |", *(f"{share:.1%} |" for share in shares))

    moved = [displaced(face, random) for face in faces]
    print("\nRanked first (in the first five): eye, nose, mouth; the thesis's nose, mouth; located")
    for form in FORMS:
        cells = [f"{np.mean(r == 1):.0%} ({np.mean(r <= 5):.0%}) |" for r in ranks(faces, form).T]
        print(
            f"| {form} |",
            *cells,
            THESIS_RANKS[form],
            f"| {np.mean([is_located(f, form=form) for f in moved]):.1%} |",
        )

    print("\nLocated (thesis: 86% of its own faces, 58% of an independent set)")
    sets = {
        "shifted and rescaled": moved,
        "as they are": faces,
        "20 px wide": [displaced(face, random, 8.5 / face.eye_distance) for face in faces],
        "filling the image": [displaced(face, random, 105 / face.eye_distance) for face in faces],
        "turned": [displaced(face, random) for face in everyone if not face.frontal],
    } | {f"rolled {angle} degrees": [rolled(face, angle) for face in faces] for angle in (15, 30)}
    for name, chosen in sets.items():
        print(f"| LFW, {name} | {len(chosen)} | {np.mean([is_located(f) for f in chosen]):.1%} |")
    share = np.mean([by_parts_alone(face) for face in moved])
    print(f"| LFW, shifted and rescaled, no whole-face check | {len(moved)} | {share:.1%} |")
    empty = {"no_faces": scenes(split)}
    if split == "test":
        results = [(locate_face(group[0].image), group) for group in cmu_mit()]
        good = [
            bool(f) and any(p.errors(f.parts).max() < TOLERANCE for p in group)
            for f, group in results
        ]
        print(f"| cmu_mit, any one face of an image | {len(good)} | {np.mean(good):.1%} |")
        print(f"cmu_mit: no face is reported in {sum(not found for found, _ in results)}")
        empty["rgbd_rooms"] = [
            read_grey(DATA / "rgbd_rooms" / r["file"]) for r in records("rgbd_rooms")
        ]
    for name, images in empty.items():
        print(
            f"{name}: a face is reported in",
            sum(bool(locate_face(i)) for i in images),
            "of",
            len(images),
        )

    print(
        "\n256x256 portraits:",
        milliseconds([cv2.resize(face.image, (256, 256)) for face in moved[:100]]),
    )
    for size, count in (((256, 256), 50), ((640, 480), 10), ((1920, 1080), 3)):
        images = [
            cv2.resize(scene, size, interpolation=cv2.INTER_AREA)
            for scene in empty["no_faces"][:count]
        ]
        print(f"{size[0]}x{size[1]} with no face:", milliseconds(images))
        if size == (640, 480):
            camera, depth = (
                Camera(*size, 480, 480, 319.5, 239.5),
                np.full(size[::-1], 1, np.float32),
            )
            print(
                "  with depth, all at 1 m:", milliseconds([Frame(i, camera, depth) for i in images])
            )


if __name__ == "__main__":
    main()
