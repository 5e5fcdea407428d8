"""Knowing people again after they have gone: `python -m benchmarks.persons`.

Each trial shows a new pipeline somebody from a real clip, then nobody for most of a minute, and
then either the same person later in the clip or somebody who was in view with them. Every stretch
is cut out round its labelled face, so all stand at one place and place tells nothing.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from benchmarks.clips import Record, read_clip, records
from benchmarks.tracks import IGNORE, NO_TRACK, TRACK, seen_together
from face_detection_situated import Detector, FacePipeline, Frame
from face_detection_situated.base.arrays import Bytes
from face_detection_situated.evaluation.data import RECOGNIZER
from face_detection_situated.parts.naming import Namer

Stretch = list[Bytes]
Trial = tuple[Stretch, Stretch, float]  # before, after, and frames a second

STRETCH, SKIPPED, AWAY = 1.0, 1.0, 50.0  # seconds: shown; left out between two; and between trials
SPAN, LARGEST = 4.8, 56  # a cut-out's side in face sizes, and a face's most pixels
SIDE = round(SPAN * LARGEST)
MOST_STRANGERS = 120  # trials a clip
UNIFORMS = "masked_crossing"  # the clip whose people are dressed alike, and are counted apart


def cut_out(image: Bytes, box: Iterable[float]) -> Bytes:
    """Return a face with its shoulders, on grey, at its own size unless that is large."""
    x, y, width, height = box
    size = (width * height) ** 0.5
    scale = min(LARGEST / size, 1)
    shift = SIDE / 2 - scale * (x + width / 2), SIDE / 2 - scale * (y + height / 2 + size / 2)
    matrix = np.array([(scale, 0, round(shift[0])), (0, scale, round(shift[1]))], float)
    whole, cut = (
        cv2.warpAffine(image, matrix, (SIDE, SIDE)),
        np.full((SIDE, SIDE, 3), 110, np.uint8),
    )
    kept = slice(margin := max(round((SIDE - SPAN * size * scale) / 2), 0), SIDE - margin)
    cut[kept, kept] = whole[kept, kept]
    return cut


def trials(record: Record, images: Iterable[Bytes]) -> tuple[list[Trial], list[Trial]]:
    """Return a clip's trials with the same person, and those with another."""
    rate, seen = record["fps"], defaultdict(list)
    for image, rows in zip(images, record["faces"], strict=True):
        for row in rows:
            if row[TRACK] != NO_TRACK and not row[IGNORE]:
                seen[row[TRACK]].append(cut_out(image, row[:TRACK]))
    length, step = round(STRETCH * rate), round((STRETCH + SKIPPED) * rate)
    stretches = {
        track: [cuts[at : at + length] for at in range(0, len(cuts) - length // 2 + 1, step)]
        for track, cuts in seen.items()
    }
    same = [(*pair, rate) for own in stretches.values() for pair in itertools.pairwise(own)]
    pairs = [(a, b) for a, b in sorted(seen_together(record)) if a in seen and b in seen]
    others = [
        (*two, rate) for a, b in pairs for two in itertools.product(stretches[a], stretches[b])
    ]
    order = np.random.default_rng(0).permutation(len(others))[:MOST_STRANGERS]
    return same, [others[index] for index in order]


def _persons(pipeline: FacePipeline, stretch: Stretch, start: float, rate: float) -> Iterator[str]:
    """Yield the person in the middle of each frame that shows one."""
    for index, image in enumerate(stretch):
        for face in pipeline.process(Frame(image, stamp=start + index / rate)).faces:
            x, y, width, height = face.box
            if x < SIDE / 2 < x + width and y < SIDE / 2 - face.size / 2 < y + height:
                yield face.person


def is_taken_for_first(trial: Trial, pipeline: FacePipeline) -> bool | None:
    """Return whether the second stretch ends as the first's person; None if a face is not found."""
    before, after, rate = trial
    first, second = [*_persons(pipeline, before, 0, rate)], [*_persons(pipeline, after, AWAY, rate)]
    return first[-1] == second[-1] if first and second else None


def share(some: Iterable[Trial], new_pipeline: Callable[[], FacePipeline]) -> str:
    """Return how many of these trials end as the first person."""
    outcomes = [is_taken_for_first(trial, new_pipeline()) for trial in some]
    taken, counted = outcomes.count(True), len(outcomes) - outcomes.count(None)
    return f"{taken} of {counted}, {taken / max(counted, 1):.1%}"


def main() -> None:
    """Print the table."""
    cv2.setNumThreads(1)
    same, others, detector = [], {False: [], True: []}, Detector()
    for name, record in records().items():
        own, theirs = trials(record, (frame.image for frame, _ in read_clip(record)))
        same += own
        others[name == UNIFORMS] += theirs
    recognizer = Namer("", people={}, recognizer=RECOGNIZER).recognizer
    print("| Cues | Known again | Somebody else taken for them | In uniforms and masks |")
    for name, new_pipeline in {
        "Hair, face and clothes": lambda: FacePipeline(detector),
        "With the recogniser": lambda: FacePipeline(
            detector, namer=Namer("", people={}, recognizer=recognizer)
        ),
    }.items():
        print(
            f"| {name} |", *(f"{share(some, new_pipeline)} |" for some in (same, *others.values()))
        )


if __name__ == "__main__":
    main()
