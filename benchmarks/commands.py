"""The command line, start to finish: `python -m benchmarks.commands`."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import composed
from face_detection_situated import Frame
from face_detection_situated.evaluation.data import DATA, YUNET
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.simulation.rendering.robot_topics import robot_messages, static_tf

# A small parent, since a child's peak memory starts from its parent's.
LAUNCHER = (
    "import resource, subprocess, sys;"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def row(title: str, *arguments: object, frames: int = 0, cache: Path | None = None) -> None:
    """Run `fds`, and print its time and its peak memory."""
    command = [sys.executable, "-m", "face_detection_situated", *map(str, arguments)]
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    start = time.monotonic()
    kilobytes = int(
        subprocess.check_output([sys.executable, "-c", LAUNCHER, *command], env=environment)
    )
    seconds = time.monotonic() - start
    speed = f"{frames / seconds:.0f}" if frames else ""
    print(f"| {title} | {seconds:.2f} | {speed} | {kilobytes * 1024 / 1e6:.0f} |")


def record(path: Path, size: tuple[int, int], count: int, *, compressed: bool) -> None:
    """Write a bag that plays one second of a composed clip there and back."""
    clip = [frame for frame, _ in composed.moving_clip(composed.camera(*size), 0, 30, 1)]
    with writing_bag(path) as bag:
        bag.write("/tf_static", 1, static_tf(make))
        for index, f in zip(range(count), itertools.cycle(clip + clip[-2:0:-1])):
            frame = Frame(f.image, f.camera, f.depth, stamp=1 + index / 30, pose=f.pose)
            for topic, message in robot_messages(make, frame, compressed=compressed):
                bag.write(topic, frame.stamp, message)


def main() -> None:
    """Print the table for the command line."""
    image = DATA / "rgbd_people" / "ist_classroom" / "confusao_021.jpg"
    print("| Command | Seconds | Frames a second | Peak MB |\n" + "| --- " * 4 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        row("`fds detect`, the first run ever", "detect", image, cache=folder / "cache")
        row("`fds detect`", "detect", image, cache=folder / "cache")
        row("`fds detect --model yunet`", "detect", image, "--model", YUNET)
        row("`fds demo`", "demo", "--out", folder / "demo")
        for size, count, compressed in (
            ((640, 480), 300, False),
            ((640, 480), 3000, False),
            ((640, 480), 300, True),
            ((1920, 1080), 150, False),
        ):
            with tempfile.TemporaryDirectory() as scratch:
                bag = Path(scratch, "bag")
                record(bag, size, count, compressed=compressed)
                kind = "JPEG and PNG" if compressed else "raw"
                title = f"`fds bag`, {count} {kind} {size[0]}x{size[1]} RGB-D frames"
                row(title, "bag", bag, "--quiet", "--out", folder / "faces.jsonl", frames=count)


if __name__ == "__main__":
    main()
