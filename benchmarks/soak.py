"""Long runs, overload and a camera that dies: `python -m benchmarks.soak`."""

import argparse
import itertools
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.live_robot import LiveRobot
from face_detection_situated import Detector, Frame, RoomMap, Tracker
from face_detection_situated.ros.messages.detections import DETECTIONS_2D
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.simulation.rendering import demo_scene
from face_detection_situated.simulation.rendering.robot_topics import (
    DEPTH_TOPIC,
    IMAGE_TOPIC,
    robot_messages,
)
from face_detection_situated.simulation.rendering.shots import shoot

BOXES = "/faces/detections"


def megabytes(pid: int | str = "self") -> float:
    """Return a process's own resident memory, without libraries and DDS's shared segments."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("RssAnon:")[2].split()[0]) * 1024 / 1e6


def comings_and_goings() -> list[Frame]:
    """Return a pan over the demo's room in which everyone leaves for long enough to lose the id."""
    frames, room = [shot.frame for shot in demo_scene.shots(30)], demo_scene.furnished_room()
    empty = shoot(room, [], demo_scene.CAMERA, frames[0].pose).frame
    return [*frames, *frames[::-1], *[empty] * 40]


def restamped(frame: Frame, stamp: float, room: RoomMap | None = None) -> Frame:
    """Return the same frame at another time."""
    given = frame.image, frame.camera, frame.depth, frame.ground
    return Frame(*given, stamp, pose=frame.pose, room=room)


def long_run(frames: list[Frame], count: int) -> None:
    """Track `count` frames in Python, with a room map."""
    tracker, room, sizes, ids = Tracker(Detector()), RoomMap(), [], set()
    room.add(frames[-1].depth, frames[-1].camera, frames[-1].pose, image=frames[-1].image)
    for index, frame in zip(range(count), itertools.cycle(frames)):
        ids.update(face.id for face in tracker.update(restamped(frame, index / 30, room)))
        if index in {count // 10, count - 1}:
            sizes.append(megabytes())
    print(
        f"| `Tracker`, {count:,} frames, {len(ids):,} ids "
        f"| {sizes[0]:.0f} MB after a tenth, {sizes[1]:.0f} MB at the end |"
    )


def nodes(frames: list[Frame], count: int) -> None:
    """Run both nodes for `count` frames, then at ten times the rate, then kill the camera."""
    with LiveRobot() as robot:
        processes = robot.launch("detect", image=IMAGE_TOPIC, depth=DEPTH_TOPIC)
        robot.listen(BOXES, DETECTIONS_2D)
        heard, stamps = robot.heard[BOXES], (1000 + index / 30 for index in itertools.count())
        clip = itertools.cycle(frames)

        def play() -> float:
            robot.publish(robot_messages(make, restamped(next(clip), stamp := next(stamps))))
            return stamp

        def memory() -> str:
            return f"{sum(megabytes(process.pid) for process in processes):.0f}"

        robot.until(lambda: heard, play)
        for index in range(count):
            heard.clear()
            play()
            while not heard and time.monotonic() < robot.heard_at[BOXES][-1] + 1:
                robot.spin(0.001)
            if index == count // 10:
                early = memory()
        print(
            f"| Both nodes, {count:,} frames | {early} MB after a tenth, {memory()} MB at the end |"
        )

        messages, sent = (
            list(robot_messages(make, replace(restamped(frames[15], 0), depth=None))),
            {},
        )
        robot.spin(2)
        heard.clear()
        robot.heard_at[BOXES].clear()
        start = time.monotonic()
        for index in range(3000):
            stamp = divmod(round((1e5 + index / 300) * 1e9), 10**9)
            for _, message in messages:
                for part in getattr(message, "transforms", [message]):
                    part.header.stamp.sec, part.header.stamp.nanosec = stamp
            sent[seconds(messages[-1][1])] = time.monotonic()
            robot.publish(messages)
            robot.spin(start + index / 300 - time.monotonic())
        rate = 3000 / (time.monotonic() - start)
        robot.spin(0.5)
        pairs = zip(heard, robot.heard_at[BOXES], strict=True)
        delays = [1e3 * (at - sent[seconds(m)]) for m, at in pairs if seconds(m) in sent]
        print(
            f"| A plain camera at {rate:.0f} Hz | {len(delays) / 30:.0f}% answered, "
            f"{np.median(delays):.0f} ms late at the median and {max(delays):.0f} at worst; "
            f"{memory()} MB |"
        )

        for topic in [topic for topic in robot.publishers if "tf" not in topic]:
            robot.node.destroy_publisher(robot.publishers.pop(topic))
        robot.spin(3)
        heard.clear()
        start = time.monotonic()
        robot.until(lambda: heard, play)
        print(
            f"| The camera dies and returns | Faces again after {time.monotonic() - start:.2f} s |"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100_000, help="A fifth go through the nodes.")
    total = parser.parse_args().frames
    cv2.setNumThreads(1)
    print("| Load | Result |\n| --- | --- |")
    long_run(comings_and_goings(), total)
    nodes(comings_and_goings(), total // 5)
