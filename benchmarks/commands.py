"""The command line, start to finish: `python -m benchmarks.commands [--videos]`."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from benchmarks import composed
from face_detection_situated import Frame
from face_detection_situated.evaluation.data import DATA, YUNET
from face_detection_situated.formats.file_kinds import files_in
from face_detection_situated.formats.image_file import write_image
from face_detection_situated.formats.video_file import VideoFile
from face_detection_situated.formats.video_writer import writing_video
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


def video_rows(folder: Path) -> None:
    """Time `fds detect` on a short and a long real clip, on one scaled to 4K, and on folders."""
    clips = {
        name: DATA / "videos" / f"{name}.mp4" for name in ("home_backlit", "backs", "children")
    }
    with writing_video(large := folder / "4k.mp4", 30) as video:
        for frame in itertools.islice(VideoFile(clips.pop("children")).frames(), 60):
            video.write(cv2.resize(frame.image, (3840, 2160)))
    for path in (*clips.values(), large):
        source = VideoFile(path)
        height, width = next(source.frames()).image.shape[:2]
        title = f"{source.count} frames of {width}x{height}"
        command = "detect", path, "--quiet", "--fov", 65
        row(f"{title}, `--json`", *command, "--json", frames=source.count or 0)
        row(
            f"{title}, `--annotate`",
            *command,
            "--annotate",
            folder / "a.mp4",
            frames=source.count or 0,
        )
    for photos in (DATA / "rgbd_people" / "tue_robot_hall", DATA / "videos" / "david"):
        count = len(files_in([photos]))
        row(f"A folder of {count} images", "detect", photos, "--quiet", "--json", frames=count)


def picture(path: Path) -> None:
    """Write the README's picture: the middles of three frames that `fds detect` has drawn."""
    with tempfile.TemporaryDirectory() as folder:
        clip, drawn = DATA / "videos" / "home_reading.mp4", Path(folder, "drawn.mp4")
        row("The picture's clip", "detect", clip, "--fov", 65, "--annotate", drawn)
        frames = [frame.image for frame in VideoFile(drawn).frames()]
    strip = cv2.hconcat([frames[index][:440, 500:1120] for index in (0, 58, 87)])
    strip[:, 616:624] = strip[:, 1236:1244] = 255
    write_image(path, cv2.resize(strip, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA))


def main() -> None:
    """Print the table for the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", action="store_true", help="Time videos and folders instead.")
    parser.add_argument("--picture", type=Path, help="Draw the README's picture instead.")
    args = parser.parse_args()
    image = DATA / "rgbd_people" / "ist_classroom" / "confusao_021.jpg"
    print("| Command | Seconds | Frames a second | Peak MB |\n" + "| --- " * 4 + "|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if args.picture:
            picture(args.picture)
            return
        if args.videos:
            video_rows(folder)
            return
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
