"""What a launch costs beside a plain node: `python -m benchmarks.nodes [CASE...]`.

Every thread of every process counts. The contenders take turns on the same traffic, one at a time.
"""

import argparse
import itertools
import re
import statistics
import struct
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import composed
from benchmarks.clips import pose_over, read_clip, records
from benchmarks.live_robot import LiveRobot
from benchmarks.traffic import RATE, Traffic
from face_detection_situated import Frame
from face_detection_situated.base import processes
from face_detection_situated.evaluation.data import YUNET
from face_detection_situated.ros.messages import humans
from face_detection_situated.ros.messages.cdr import deserialise
from face_detection_situated.ros.messages.detections import DETECTIONS_2D, DETECTIONS_3D
from face_detection_situated.ros.messages.markers import MARKERS
from face_detection_situated.ros.nodes.face_publisher.humans import TOPICS as FACE_TOPICS
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.simulation.rendering.robot_topics import DEPTH_TOPIC

ROUNDS, WARM_UP, SECONDS = 3, 2, 5
CLASSROOM = (100, 118)  # consecutive frames in which three or four people walk about
TRACKED = "/humans/faces/tracked"


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of all of a process's threads."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def peak_megabytes(pid: int) -> float:
    """Return the most memory that a process has held."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


@cache
def real_frames() -> list[Frame]:
    """Return consecutive real RGB-D frames, posed over their floor."""
    clip = itertools.islice(read_clip(records()["classroom"]), *CLASSROOM)
    frames = [frame for frame, _ in clip]
    pose = pose_over(frames[0].ground)
    return [Frame(frame.image, frame.camera, frame.depth, pose=pose) for frame in frames]


@cache
def composed_frames(width: int, height: int) -> list[Frame]:
    """Return a second of a driving, panning robot among three walkers."""
    return [frame for frame, _ in composed.moving_clip(composed.camera(width, height), 0, RATE, 1)]


@dataclass(frozen=True)
class Case:
    """Some traffic, and how our nodes are launched and listened to."""

    traffic: Callable[[], Traffic]
    launch: str = "detect"
    arguments: dict[str, str] = field(default_factory=dict)
    listeners: dict[str, str] = field(default_factory=dict)


def _vga(**options: int) -> Callable[[], Traffic]:
    return lambda: Traffic(real_frames(), **options)


CASES = {
    "640x480": Case(_vga()),
    "1,000 TF a second": Case(_vga(tf_rate=1000)),
    "1 kHz clock": Case(_vga(clock_rate=1000), arguments={"use_sim_time": "true"}),
    "ten faces": Case(lambda: Traffic(composed.crowd(composed.camera(640, 480), 10, RATE, 1))),
    "TF listener": Case(_vga(), listeners={"/tf": TF_MESSAGE}),
    "markers": Case(_vga(), listeners={"/faces/markers": MARKERS}),
    "REP-155 with crops": Case(_vga(), listeners={TRACKED: humans.IDS}),
    "robot.launch.xml": Case(_vga(), launch="robot"),
    "1280x720": Case(lambda: Traffic(composed_frames(1280, 720))),
    "1920x1080": Case(lambda: Traffic(composed_frames(1920, 1080))),
    "640x480 JPEG": Case(_vga(jpeg=True)),
    "1920x1080 JPEG": Case(lambda: Traffic(composed_frames(1920, 1080), jpeg=True)),
}


@dataclass(frozen=True)
class Figures:
    """What one contender cost in one turn."""

    milliseconds: float  # of CPU, for each frame that it answered
    dropped: int
    delay: float  # the median, in milliseconds
    megabytes: float


def _start(robot: LiveRobot, who: str, case: Case, image: str) -> list[subprocess.Popen[bytes]]:
    if who == "ours":
        for topic, kind in case.listeners.items():
            robot.tap(topic, kind)
        return robot.launch(case.launch, image=image, depth=DEPTH_TOPIC, **case.arguments)
    command = [sys.executable, str(Path(__file__).with_name("plain_node.py")), str(YUNET)]
    command += ["--colour-only"] if who == "colour only" else []
    command += ["--ros-args", "-r", f"image:={image}", "-r", f"depth:={DEPTH_TOPIC}"]
    command += [word for pair in case.arguments.items() for word in ("-p", ":=".join(pair))]
    return [robot.adopt(processes.start(command))]


def _play(robot: LiveRobot, traffic: Traffic, seconds: int) -> None:
    """Play, and subscribe to each new face's topics as a REP-155 client does."""
    for _ in range(seconds * 5):
        traffic.play(robot, 0.2)
        for _, data in robot.tapped.get(TRACKED, [])[-1:]:
            for name in deserialise(data, humans.IDS).ids:
                for topic in ("roi", "landmarks", "cropped"):
                    robot.tap(f"/humans/faces/{name}/{topic}", FACE_TOPICS[topic])


def measure(who: str, case: Case, traffic: Traffic) -> Figures:
    """Run one contender for one turn."""
    topic, kind = (
        ("/faces/fixed", DETECTIONS_3D) if who == "ours" else ("/faces/detections", DETECTIONS_2D)
    )
    with LiveRobot() as robot:
        pids = [process.pid for process in _start(robot, who, case, traffic.image_topic)]
        answers = robot.tap(topic, kind)
        robot.until(lambda: answers, lambda: traffic.play(robot, 0.2))
        _play(robot, traffic, WARM_UP)
        traffic.sent.clear()
        before = sum(map(cpu_seconds, pids))
        _play(robot, traffic, SECONDS)
        used, sent = sum(map(cpu_seconds, pids)) - before, dict(traffic.sent)
        _play(robot, traffic, 1)
        stamps = ((at, *struct.unpack_from("<iI", data, 4)) for at, data in answers)
        heard = {sec * 10**6 + nanosec // 1000: at for at, sec, nanosec in stamps}
        delays = [1e3 * (heard[stamp] - at) for stamp, at in sent.items() if stamp in heard]
        return Figures(
            1e3 * used / max(len(delays), 1),
            len(sent) - len(delays),
            statistics.median(delays or [np.nan]),
            sum(map(peak_megabytes, pids)),
        )


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"Some of: {'; '.join(CASES)}.")
    print(
        "| Case | Ours (ms) | Share of a core | Plain (ms) | Ratio | Colour only (ms) | Ratio "
        "| Dropped | Delay (ms) | MB |\n" + "| --- " * 10 + "|"
    )
    for name in parser.parse_args().cases or CASES:
        case, contenders = CASES[name], ("ours", "plain", "colour only")
        traffic = case.traffic()
        turns = [{who: measure(who, case, traffic) for who in contenders} for _ in range(ROUNDS)]
        ours, plain, colour = (
            statistics.mean(turn[who].milliseconds for turn in turns) for who in contenders
        )
        own = [turn["ours"] for turn in turns]
        print(
            f"| {name} | {ours:.2f} | {ours * RATE / 1e3:.0%} | {plain:.2f} | {plain / ours:.1f}x "
            f"| {colour:.2f} | {colour / ours:.1f}x "
            f"| {sum(each.dropped for each in own)} of {ROUNDS * SECONDS * RATE} "
            f"| {statistics.median(each.delay for each in own):.1f} "
            f"| {max(each.megabytes for each in own):.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
