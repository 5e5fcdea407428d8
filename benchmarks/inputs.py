"""`fds bag` on each form of input: `python -m benchmarks.inputs [--against CHECKOUT]`.

With `--against`, another checkout runs on the same bags, turn and turn about.
"""

import argparse
import itertools
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks import commands, transports
from face_detection_situated import Frame
from face_detection_situated.evaluation.data import DATA
from face_detection_situated.evaluation.labelled import read_examples
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.camera_types import FFMPEG_PACKET
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.sensors import header_message
from face_detection_situated.simulation.rendering import robot_topics as topics

FORMS = ("raw", "JPEG and PNG", "zstd", "h264", "h265", "rgbd", "cloud")
SIZES = {(320, 240): 300, (640, 480): 300, (1920, 1440): 40}  # and how many frames
HERE = Path(__file__).resolve().parents[1]


def clip(size: tuple[int, int]) -> list[Frame]:
    """Return consecutive real frames of people walking, there and back, scaled to a size."""
    examples = read_examples(DATA / "rgbd_people")
    walking = [e for e in examples if e.record.get("sequence") == "confusao"]
    frames = [
        Frame(
            cv2.resize(frame.image, size),
            frame.camera.resized(*size),
            cv2.resize(frame.depth, size, interpolation=cv2.INTER_NEAREST),
        )
        for frame in (e.frame() for e in walking if 104 <= e.record["frame"] < 112)
    ]
    return frames + frames[-2:0:-1]


def _messages(form: str, frame: Frame) -> dict[str, Message]:
    sent = dict(topics.robot_messages(make, frame, compressed=form == "JPEG and PNG"))
    if form == "rgbd":
        info, depth, image = sent.values()
        return {"/camera/rgbd": transports.rgbd_message(make, info, image, depth)}
    if form == "zstd":
        for topic in (topics.DEPTH_TOPIC, topics.IMAGE_TOPIC):
            sent[f"{topic}/zstd"] = transports.zstd_message(make, sent.pop(topic))
    if form == "cloud":
        header, points = sent.pop(topics.DEPTH_TOPIC).header, frame.depth_image.points(frame.camera)
        sent["/camera/points"] = transports.cloud_message(make, header, points)
    return sent


def record(path: Path, form: str, frames: list[Frame], count: int) -> None:
    """Write a bag of so many frames in one form."""
    ready = [_messages(form, frame) for frame in frames]
    images = itertools.islice(itertools.cycle(frame.image for frame in frames), count)
    packets = transports.encoded(images, form) if form in transports.ENCODERS else None
    with writing_bag(path) as bag:
        for index, sent in zip(range(count), itertools.cycle(ready)):
            header = header_message(make, stamp := 1 + index / 30, topics.OPTICAL_FRAME)
            if packets:
                packet = transports.video_message(
                    make, FFMPEG_PACKET, header, form, next(packets)[1]
                )
                sent[topics.IMAGE_TOPIC] = packet
            for topic, message in sent.items():
                for each in (message, *(getattr(message, n, message) for n in ("rgb", "depth"))):
                    each.header = header
                bag.write(topic, stamp, message)


def run(checkout: Path, bag: Path) -> tuple[float, float]:
    """Return the frames a second that `fds bag` reports, and its CPU seconds from start to end."""
    command = [sys.executable, "-m", "face_detection_situated", "bag", str(bag)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    said = subprocess.run(
        command,
        cwd=checkout,
        env=os.environ | {"PYTHONPATH": str(checkout)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=True,
    ).stderr
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    rate = float(said.partition(" frames a second")[0].split()[-1])
    return rate, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _bags(forms: list[str], widths: list[int]) -> Iterator[tuple[str, int, Path]]:
    for size in (size for size in SIZES if size[0] in widths):
        frames = clip(size)
        for form in forms:
            with tempfile.TemporaryDirectory() as folder:
                if form == "composed":
                    commands.record(Path(folder, "bag"), size, SIZES[size], compressed=True)
                else:
                    record(Path(folder, "bag"), form, frames, SIZES[size])
                yield f"{form}, {size[0]}x{size[1]}", SIZES[size], Path(folder, "bag")


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--forms", nargs="+", choices=(*FORMS, "composed"), default=list(FORMS))
    parser.add_argument("--widths", nargs="+", type=int, default=[width for width, _ in SIZES])
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    checkouts = [HERE, *filter(None, [args.against])]
    print(f"{len(os.sched_getaffinity(0))} cores; the median of {args.runs} runs\n")
    print("| Input | Checkout | Frames | Frames a second | CPU seconds |\n" + "| --- " * 5 + "|")
    for title, count, bag in _bags(args.forms, args.widths):
        runs = [[run(checkout, bag) for checkout in checkouts] for _ in range(args.runs)]
        for checkout, (rate, cpu) in zip(checkouts, np.median(runs, axis=0), strict=True):
            print(f"| {title} | {checkout.name} | {count} | {rate:.0f} | {cpu:.2f} |", flush=True)


if __name__ == "__main__":
    main()
