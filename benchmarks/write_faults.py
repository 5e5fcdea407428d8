"""A kill and a full disk in the middle of each kind of write: `python -m benchmarks.write_faults`.

It mounts a small tmpfs for the full disk, which needs root.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from face_detection_situated import Frame
from face_detection_situated.evaluation.data import DATA
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.simulation.rendering.captures import target_capture
from face_detection_situated.simulation.rendering.robot_topics import robot_messages, static_tf

FDS = [sys.executable, "-m", "face_detection_situated"]
# The process dies when the last byte is written and nothing has been put in place yet.
KILLED = [
    sys.executable,
    "-c",
    "import os, sys; here = os.getcwd();"
    "os.fsync = lambda n: here in os.readlink(f'/proc/self/fd/{n}') and os.kill(os.getpid(), 9);"
    "from face_detection_situated.cli.main import main; sys.exit(main())",
]


def commands(given: Path) -> dict[str, tuple[str, list[object]]]:
    """Return each kind of write, with the file that it replaces and its arguments."""
    bag, photo, boards = given / "demo_bag", given / "demo.jpg", DATA / "chessboard"
    portrait = next((DATA / "orl").rglob("*.png"))
    depth = ["depth", given / "capture", "--out", "d.png"]
    return {
        "JSON lines": ("a.jsonl", ["bag", bag, "--out", "a.jsonl"]),
        "Video": ("a.mp4", ["bag", bag, "--video", "a.mp4"]),
        "Bag": ("", ["bag", bag, "--out-bag", "detections"]),
        "Image": ("a.png", ["detect", photo, "--annotate", "a.png"]),
        "Depth": ("d.png", depth),
        "Room map": ("m.ply", [*depth[:-1], given / "d.png", "--map", "m.ply"]),
        "Calibration": (
            "c.yaml",
            ["calibrate", *sorted(boards.rglob("left*.jpg")), "--out", "c.yaml"],
        ),
        "Gallery": ("g.json", ["enroll", "someone", portrait, "--gallery", "g.json"]),
    }


def contents(folder: Path) -> dict[str, bytes]:
    """Return what a user sees in a folder."""
    shown = (path for path in folder.iterdir() if path.name[0] != "." and path.suffix != ".bak")
    return {path.name: path.is_file() and path.read_bytes() for path in shown}


def trial(folder: Path, old: str, arguments: list[str], *, full: bool) -> str:
    """Spoil a second run of a command, and say what is left of the first one's files."""
    if old:
        subprocess.run([*FDS, *arguments], cwd=folder, check=True, capture_output=True)
    if full:
        with (folder / ".ballast").open("wb") as ballast:
            os.posix_fallocate(ballast.fileno(), 0, shutil.disk_usage(folder).free)
    before = contents(folder)
    run = subprocess.run(
        [*(FDS if full else KILLED), *arguments],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    kept = "old files whole" if contents(folder) == before else "FILES CHANGED"
    if full:
        named = run.returncode == 1 and ("space" in run.stderr or "full" in run.stderr)
        kept += (
            ", cause named" if named and "Traceback" not in run.stderr else f", but {run.stderr!r}"
        )
    else:
        kept += "" if run.returncode == -signal.SIGKILL else ", BUT NOT KILLED"
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    return kept


def main() -> None:
    """Print the table."""
    with tempfile.TemporaryDirectory() as scratch:
        given, disk = Path(scratch, "given"), Path(scratch, "disk")
        subprocess.run(
            [*FDS, "demo", "--out", given, "--frames", "10"], check=True, capture_output=True
        )
        capture = target_capture("translate")
        with writing_bag(given / "capture") as bag:
            bag.write("/tf_static", 1, static_tf(make))
            for stamp, (image, pose) in enumerate(
                zip(capture.images, capture.poses, strict=True), 1
            ):
                for topic, message in robot_messages(
                    make, Frame(image, capture.camera, stamp=stamp, pose=pose)
                ):
                    bag.write(topic, stamp, message)
        disk.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
        try:
            print("| Write | Killed | Disk full |\n| --- | --- | --- |")
            for title, (old, arguments) in commands(given).items():
                results = (
                    trial(disk, old, list(map(str, arguments)), full=full) for full in (False, True)
                )
                print(f"| {title} |", " | ".join(results), "|", flush=True)
        finally:
            subprocess.run(["umount", disk], check=True)


if __name__ == "__main__":
    main()
