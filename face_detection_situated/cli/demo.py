"""`fds demo`."""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import write_bytes
from face_detection_situated.cli.arguments import (
    add_detector_options,
    chosen,
    detector_from,
    protect_files,
)
from face_detection_situated.detection.detector import Detector
from face_detection_situated.detection.drawing import annotate
from face_detection_situated.evaluation.labelled import Label
from face_detection_situated.evaluation.scoring import Tally
from face_detection_situated.formats.image_file import write_image
from face_detection_situated.formats.output_rules import holds
from face_detection_situated.geometry.poses import transform
from face_detection_situated.pipeline import FrameResult
from face_detection_situated.ros.bags import run as running
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.replay import Recorded, Replay
from face_detection_situated.ros.bags.topics import Topics
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.runs import outputs
from face_detection_situated.search.coverage import coverage
from face_detection_situated.simulation.rendering import demo_scene
from face_detection_situated.simulation.rendering.people import PORTRAIT_CREDIT
from face_detection_situated.simulation.rendering.robot_topics import robot_messages, static_tf

AUTHOR = "fds demo"
CREDIT = f"The portrait: {PORTRAIT_CREDIT}.\n"
CREDIT_FILE = "CREDIT.txt"  # with that text, it shows that a folder is the demo's own
FILES = (CREDIT_FILE, "demo.jpg", "demo.mp4", "faces.jsonl", "summary.json")
Truth = list[tuple[Label, Any]]  # each face in view, with its place in the room


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument
    add("--out", type=Path, default=Path("fds_demo"), metavar="FOLDER", help="Default: fds_demo.")
    add("--frames", type=int, default=60, metavar="N", help="The bag's length. Default: 60.")
    add_detector_options(parser)


def _record(path: Path, count: int) -> list[Truth]:
    truths = []
    with writing_bag(path) as bag:
        bag.write("/tf_static", demo_scene.START, static_tf(make))
        for shot in tqdm(demo_scene.shots(count), "Recording", count, leave=False, disable=None):
            for topic, message in robot_messages(make, shot.frame, compressed=True):
                bag.write(topic, shot.frame.stamp or 0, message)
            pairs = zip(shot.true_boxes, shot.people, strict=True)
            truths.append([(Label(seen[0], not seen[1]), who.face) for seen, who in pairs if seen])
    return truths


class _Judge:
    """An output that compares each frame's faces with the truth, and keeps the middle picture."""

    def __init__(self, truths: list[Truth], detector: Detector, picture: Path) -> None:
        self._truths, self._detector, self._picture = truths, detector, picture
        self.tally = Tally()
        self.errors: list[float] = []
        self.shares: list[float] = []

    def __call__(self, recorded: Recorded, result: FrameResult | None) -> None:
        assert result is not None
        frame, faces, index = result.frame, result.faces, self.tally.frames
        assert frame.pose is not None
        truth, space = self._truths[index], self._detector.search_space(frame)
        given = self.tally.add(faces, [label for label, _ in truth])
        for face, (_, place) in zip(given, truth, strict=True):
            if face is not None and face.position is not None:
                self.errors.append(
                    float(np.linalg.norm(transform(frame.pose, face.position) - place))
                )
        self.shares.append(float(coverage(space, *frame.image.shape[1::-1]).mean()))
        if index == len(self._truths) // 2:
            write_image(self._picture, annotate(frame.image, faces, space, result.rejected), AUTHOR)


def _clear(folder: Path, values: dict[str, Any]) -> None:
    """Make the folder ready, if it is empty or holds an earlier demo."""
    credit, bag = folder / CREDIT_FILE, folder / "demo_bag"
    ours = credit.is_file() and credit.stat().st_size == len(CREDIT) and holds(credit, CREDIT)
    if folder.is_dir() and any(folder.iterdir()) and not ours:
        raise InputError(f"{folder} holds other files; name an empty or new folder with --out")
    recording = [bag / "demo_bag.mcap", bag / "metadata.yaml"]
    if bag.is_dir() and (others := set(bag.iterdir()) - set(recording)):
        raise InputError(
            f"{min(others)} is not the demo's; move it, or name a new folder with --out"
        )
    protect_files(values, named=[*recording, *(folder / name for name in FILES)])
    folder.mkdir(parents=True, exist_ok=True)
    write_bytes(credit, CREDIT.encode())
    shutil.rmtree(bag, ignore_errors=True)


def run(args: argparse.Namespace) -> None:
    """Record the bag, run the pipeline of `fds bag` over it, and report against the truth."""
    folder, values = args.out, chosen(args)
    detector = detector_from(values)
    if not 1 <= args.frames <= 10_000:
        raise InputError("--frames must be from 1 to 10000")
    _clear(folder, values)
    judge = _Judge(_record(folder / "demo_bag", args.frames), detector, folder / "demo.jpg")

    detector.warm_up()
    place = outputs.OutputFrame(StreamSettings.fixed_frame)
    with (
        Bag(folder / "demo_bag") as bag,
        outputs.lines_output(folder / "faces.jsonl", place) as lines,
        outputs.video_output(folder / "demo.mp4", demo_scene.RATE, detector) as video,
    ):
        replay = Replay(bag, Topics(), StreamSettings())
        totals = running.run(
            replay,
            running.pipeline_for(replay, detector),
            [lines, video, judge],
            place,
            quiet=False,
        )

    summary = {
        "frames": totals.frames,
        "faces in view": judge.tally.faces,
        "faces found": len(judge.tally.hits),
        "false alarms": len(judge.tally.false_alarms),
        "median position error (cm)": round(100 * np.median(judge.errors), 1)
        if judge.errors
        else None,
        "share of the image searched (%)": round(100 * np.mean(judge.shares), 1),
        "CPU time a frame (ms)": round(1e3 * totals.seconds / totals.frames, 2),
    }
    write_bytes(folder / "summary.json", json.dumps(summary, indent=2).encode() + b"\n")
    for name, value in summary.items():
        print(f"{name:<33}{value}")
    print(f"\nWatch {folder / 'demo.mp4'}: the dark parts are where no face can be.")
    print(f"Run it again with: fds bag {folder / 'demo_bag'} --frame odom")
