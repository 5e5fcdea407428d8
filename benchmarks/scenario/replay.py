"""The last step: recording a tour, and checking that the node and `fds bag` agree on it."""

import json
import math
from pathlib import Path

from rclpy.serialization import deserialize_message, serialize_message
from rosbags.highlevel import AnyReader

from benchmarks.live_robot import LiveRobot
from benchmarks.scenario.robot import DEPTH, IMAGES, INFO
from face_detection_situated.cli.main import main
from face_detection_situated.detection.records import face_record
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.detections import DETECTIONS_2D, faces_from_messages
from face_detection_situated.ros.messages.headers import Message, seconds
from face_detection_situated.ros.nodes.ros_messages import message_type

# Nanoseconds. Nothing is sent while an answer is awaited, so the TF that ends a gap must go ahead.
TF_LEAD = 500_000_000


def record(path: Path, topics: dict[str, list[Message]]) -> None:
    """Write what was heard, in the order of its stamps. TF leads its image, as it does live."""
    timed = [
        (
            seconds(getattr(message, "transforms", [message])[0]) - 0.05 * topic.startswith("/tf"),
            topic,
            message,
        )
        for topic, messages in topics.items()
        for message in messages
    ]
    first = min(time for time, topic, _ in timed if topic != "/tf_static")
    with writing_bag(path) as bag:
        for time, topic, message in sorted(timed, key=lambda row: row[:2]):
            kind = f"{type(message).__module__.partition('.')[0]}/msg/{type(message).__name__}"
            bag.write_serialised(topic, max(time, first), kind, serialize_message(message))


def compare(bag: Path, lines: Path) -> dict[str, float]:
    """Feed a new node one frame at a time, and count the frames in which it differs."""
    assert main(["bag", str(bag), "--out", str(lines), "--quiet"]) == 0
    expected = [json.loads(line) for line in lines.read_text().splitlines()]
    with AnyReader([bag]) as reader:
        rows = sorted(reader.messages(), key=lambda row: row[1] - TF_LEAD * (row[0].topic == "/tf"))
        messages = [
            (connection.topic, deserialize_message(bytes(data), message_type(connection.msgtype)))
            for connection, _, data in rows
        ]
    with LiveRobot(own_camera=False) as robot:
        robot.start(
            "face_detector",
            ["-r", f"image:={IMAGES}", "-r", f"depth:={DEPTH}", "-p", "max_wait:=2.0"],
        )
        robot.advertise(messages)
        heard, answers = (
            robot.heard["/faces/detections"],
            robot.listen("/faces/detections", DETECTIONS_2D),
        )
        robot.until(
            lambda: (
                answers.get_publisher_count()
                and all(p.get_subscription_count() for p in robot.publishers.values())
            )
        )
        robot.publish(
            next(pair for pair in messages if pair[0] == topic) for topic in ("/tf_static", INFO)
        )
        robot.spin(1)
        sent = 0
        for topic, message in messages:
            if topic == IMAGES:
                robot.spin(0.01 if sent else 2)
            robot.publish([(topic, message)])
            sent += topic == IMAGES
            robot.until(lambda count=sent: len(heard) >= count)
    differing = 0
    for line, message in zip(expected, heard, strict=True):
        live = [face_record(face) for face in faces_from_messages(message)]
        same = math.isclose(line["stamp"], seconds(message)) and len(live) == len(line["faces"])
        for ours, theirs in zip(live, line["faces"], strict=False):
            gap = math.dist(ours["box"] + ours["position"], theirs["box"] + theirs["position"])
            same &= ours["id"] == theirs["id"] and gap < 0.02
        differing += not same
    return {"replay: frames": len(expected), "replay: frames that differ": differing}
