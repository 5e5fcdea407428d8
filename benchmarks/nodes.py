"""The whole node at 30 Hz, beside the same node running the peer: `python -m benchmarks.nodes`."""

import re
import time
from pathlib import Path

import numpy as np

from benchmarks import composed
from benchmarks.live_robot import TOPICS, LiveRobot
from face_detection_situated import Frame
from face_detection_situated.evaluation.data import DATA, YUNET
from face_detection_situated.evaluation.labelled import read_examples
from face_detection_situated.geometry.poses import facing_origin
from face_detection_situated.ros.messages.detections import DETECTIONS_2D
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.simulation.rendering.robot_topics import robot_messages

RATE, FRAMES = 30, 300
BOXES = "/faces/detections"
NODES = {
    "builtin": ("face_detector", []),
    "yunet": ("face_detector", ["-p", f"model:={YUNET}"]),
    "whole-frame YuNet": ("benchmarks.peer_node", []),
}


def cpu_seconds(pid: int) -> float:
    """Return the CPU time of all of a process's threads."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def peak_megabytes(pid: int) -> float:
    """Return the most memory that a process has held."""
    return (
        int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6
    )


def real_frames() -> list[Frame]:
    """Return the consecutive real frames, there and back, posed over their floor."""
    examples = [
        e for e in read_examples(DATA / "rgbd_people") if e.record.get("sequence") == "confusao"
    ]
    frames = [e.frame() for e in examples if 100 <= e.record["frame"] <= 117]
    ground, pose = frames[0].ground, np.eye(4)
    pose[:3, :3] = facing_origin(np.cross(ground.up, (1, 0, 0)), ground.up)[:3, :3].T
    pose[2, 3] = ground.height
    return [Frame(f.image, f.camera, f.depth, pose=pose) for f in frames + frames[-2:0:-1]]


def measure(module: str, arguments: list[str], frames: list[Frame]) -> str:
    """Return one row of the table."""
    messages = [list(robot_messages(make, frame)) for frame in frames]
    sent: dict[int, float] = {}

    def play() -> None:
        index = len(sent)
        stamp = divmod(1000 * 10**9 + index * 10**9 // RATE, 10**9)
        for _, message in messages[index % len(messages)]:
            for part in getattr(message, "transforms", [message]):
                part.header.stamp.sec, part.header.stamp.nanosec = stamp
        *others, image = messages[index % len(messages)]
        robot.publish(others)
        sent[index] = time.monotonic()
        robot.publish([image])

    with LiveRobot() as robot:
        process = robot.start(module, [*TOPICS, "--log-level", "error", *arguments])
        robot.listen(BOXES, DETECTIONS_2D)
        robot.until(lambda: robot.heard[BOXES][30:], play)
        first, cpu, start = len(sent), cpu_seconds(process.pid), time.monotonic()
        for index in range(FRAMES):
            play()
            robot.spin(start + (index + 1) / RATE - time.monotonic())
        share = (cpu_seconds(process.pid) - cpu) / (time.monotonic() - start)
        robot.spin(0.5)
        indices = [round((seconds(message) - 1000) * RATE) for message in robot.heard[BOXES]]
        pairs = zip(indices, robot.heard_at[BOXES], strict=True)
        delays = [1e3 * (at - sent[index]) for index, at in pairs if index >= first]
        return (
            f"{FRAMES - len(delays)} of {FRAMES} | {np.median(delays):.1f} | {share:.1%} "
            f"| {peak_megabytes(process.pid):.0f}"
        )


def main() -> None:
    """Print the table for the node."""
    print("| Input | Model | Dropped | Median ms, in to out | Share of a core | Peak MB |")
    print("| --- " * 6 + "|")
    large = [frame for frame, _ in composed.moving_clip(composed.camera(1280, 720), 0, RATE, 1)]
    for title, frames in (("640x480", real_frames()), ("1280x720", large + large[-2:0:-1])):
        for name, (module, arguments) in NODES.items():
            print(f"| {title} RGB-D | {name} | {measure(module, arguments, frames)} |")


if __name__ == "__main__":
    main()
