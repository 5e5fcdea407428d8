"""What each kind of knowledge saves, rolled heads, and crowds: `python -m benchmarks.situation`."""

import itertools
import math
import statistics
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from unittest import mock

import cv2
import numpy as np

from benchmarks import composed
from benchmarks.clips import MIN_LABEL_WIDTH, pose_over, read_clip, records
from face_detection_situated import Detector, Frame, RoomMap, Tracker
from face_detection_situated.detection.candidates import Candidates
from face_detection_situated.detection.cascade.changes import ChangeMap
from face_detection_situated.detection.cascade.pyramid import Pyramid
from face_detection_situated.evaluation.benchmark import (
    FULL_PEER,
    Benchmark,
    Finder,
    whole_frame_yunet,
)
from face_detection_situated.evaluation.data import DATA, YUNET
from face_detection_situated.evaluation.labelled import read_examples
from face_detection_situated.evaluation.scoring import matches
from face_detection_situated.simulation.rendering.people import stock_portrait
from face_detection_situated.tracking import planner

RATE, WAIT = 30, 2  # frames a second, and seconds in which a rolled head must be found
CROWD_CELL = 48  # pixels for each face


class _Forgetful(ChangeMap):
    """Counts everything as changed."""

    def update(self, pyramid: Pyramid, faces: Candidates) -> None:
        self.pending = np.ones(pyramid.grid, np.uint8)


def _tracker(edit: Callable[[Frame], Frame], changes: type[ChangeMap] = _Forgetful) -> Finder:
    with mock.patch.object(planner, "ChangeMap", changes):
        tracker = Tracker(Detector())
    tracker.detector.warm_up()
    return lambda frame: tracker.update(edit(frame))


def _run(contenders: dict[str, Finder], clip: Iterable[composed.Labelled]) -> Benchmark:
    benchmark = Benchmark(contenders | {FULL_PEER: whole_frame_yunet(YUNET)}, MIN_LABEL_WIDTH)
    for frame, labels in clip:
        benchmark.run(frame, labels)
    return benchmark


def savings() -> None:
    """Print the time with each input alone, on the one real clip that has them all."""
    clip, room = list(read_clip(records()["classroom"])), RoomMap()
    first = clip[0][0]
    pose = pose_over(first.ground)
    room.add(first.depth, first.camera, pose, image=first.image)

    def knowing(*names: str, **more: object) -> Callable[[Frame], Frame]:
        def edit(frame: Frame) -> Frame:
            inputs = {name: getattr(frame, name) for name in ("camera", "stamp", *names)}
            return Frame(frame.image, **inputs, **more)

        return edit

    for _ in range(2):  # the first round loads the machine code
        contenders = {
            "Only the camera": _tracker(knowing()),
            "The floor": _tracker(knowing("ground")),
            "Depth": _tracker(knowing("depth")),
            "A room map": _tracker(knowing(pose=pose, room=room)),
            "What has changed": _tracker(knowing(), ChangeMap),
            "The floor, depth and change": _tracker(knowing("ground", "depth"), ChangeMap),
        }
        benchmark = _run(contenders, clip)
    print("| Known | Found | False alarms | Speed |\n" + "| --- " * 4 + "|")
    for name in contenders:
        result, speed = benchmark.results[name], benchmark.speed_up(name, "Only the camera")
        print(f"| {name} | {result.found} | {result.false_alarms} | {speed:.2f}x |")


def change() -> None:
    """Print what leaving out the unchanged saves on each real clip."""
    gains = {}
    for name, record in records().items():
        both = {"with": _tracker(replace, ChangeMap), "without": _tracker(replace)}
        gains[name] = _run(both, read_clip(record)).speed_up("with", "without")
    print(
        f"\nChange saves {statistics.geometric_mean(gains.values()):.2f}x over the clips:", end=" "
    )
    print(", ".join(f"{name} {gain:.2f}" for name, gain in gains.items()))


def rolled_heads() -> None:
    """Print how many real faces are found in time when their image is rolled either way."""
    detector, peer = Detector(), whole_frame_yunet(YUNET)
    print("\n| Roll | Faces | Found within 2 s | False alarms | YuNet x1 |\n" + "| --- " * 5 + "|")
    for degrees in (0, 45, 60, 90, 180):
        counts = np.zeros(4, int)
        for example, sign in zip(read_examples(DATA / "rgbd_people"), itertools.cycle((1, -1))):
            image = example.frame().image
            side, middle = math.ceil(math.hypot(*image.shape[:2])), np.divide(image.shape[1::-1], 2)
            turn = cv2.getRotationMatrix2D(middle, sign * degrees, 1)
            turn[:, 2] += side / 2 - middle
            frame, tracker = Frame(cv2.warpAffine(image, turn, (side, side))), Tracker(detector)
            ours = [tracker.update(frame) for _ in range(WAIT * RATE)][-1]
            boxes = {}
            for label in example.labels:
                x, y, width, height = label.box
                size, centre = math.sqrt(width * height), turn @ (x + width / 2, y + height / 2, 1)
                boxes[(*(centre - size / 2), size, size)] = label.ignore
            wanted = [box for box, ignore in boxes.items() if not ignore]
            found = [
                sum(any(matches(face, box) for face in faces) for box in wanted)
                for faces in (ours, peer(frame))
            ]
            false = sum(not any(matches(face, box) for box in boxes) for face in ours)
            counts += len(wanted), found[0], false, found[1]
        print(f"| {degrees} degrees |", " | ".join(map(str, counts)), "|")


def crowds() -> None:
    """Print a tracker's time on a grid of faces."""
    portrait, (x, y, width, height) = stock_portrait()
    head = cv2.getRectSubPix(portrait, (2 * round(width),) * 2, (x + width / 2, y + height / 2))
    cell = cv2.resize(head, (CROWD_CELL,) * 2, interpolation=cv2.INTER_AREA)
    print("\n| Faces | Found | ms a frame |\n| --- | --- | --- |")
    for rows, columns in ((5, 10), (10, 20), (25, 40)):
        frame, tracker = Frame(np.tile(cell, (rows, columns, 1))), Tracker(Detector())
        tracker.update(frame)
        start = time.process_time()
        found = min(len(tracker.update(frame)) for _ in range(RATE))
        print(f"| {rows * columns} | {found} | {1e3 * (time.process_time() - start) / RATE:.1f} |")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    for table in (savings, change, rolled_heads, crowds):
        table()
