"""Bags of video, of other transports, of joined TF, and with a calibration that needs mending."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scenes import SMALL, assert_near, person, shot, write_bag

from benchmarks import transports
from face_detection_situated.formats.camera_file import write_camera
from face_detection_situated.geometry.poses import from_angles
from face_detection_situated.ros.bags import replay
from face_detection_situated.ros.messages.camera_types import COMPRESSED_VIDEO
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.sensors import (
    header_message,
    info_message,
    transform_message,
)
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.simulation.rendering.robot_topics import (
    DEPTH_TOPIC,
    IMAGE_TOPIC,
    INFO_TOPIC,
)

PLACE = (2, 0.2, 1.55)
FRAMES = [shot([person(*PLACE)], SMALL, stamp=100 + i / 10, pan=i / 30).frame for i in range(8)]


def run(fds, bag, *options):
    status, printed, complaints = fds("bag", bag, "--quiet", *options)
    assert status == 0, complaints
    return [json.loads(line) for line in printed.splitlines()], complaints


def assert_placed(lines, count=8):
    assert len(lines) == count
    for line in lines:
        (face,) = line["faces"]
        assert_near(face["frame_position"], PLACE, 0.03)
        assert face["covariance"][2][2] < 0.01


def video_bag(path, packets):
    def edit(topic, message):
        if topic != IMAGE_TOPIC:
            return [(topic, message)]
        number, packet = packets.pop(0)
        header = header_message(make, FRAMES[number].stamp, message.header.frame_id)
        video = transports.video_message(make, COMPRESSED_VIDEO, header, "h264", packet)
        return [(f"{topic}/foxglove", video)] if packet else []

    return write_bag(path, FRAMES, edit)


def test_video_with_b_frames_meets_its_own_depth_and_pose(fds, tmp_path):
    packets = list(transports.encoded([frame.image for frame in FRAMES], "h264", b_frames=2))
    bag = video_bag(tmp_path / "bag", packets)
    lines, complaints = run(fds, bag, "--frame", "odom")
    assert_placed(lines)
    assert [line["stamp"] for line in lines] == [f.stamp for f in FRAMES] and not complaints
    assert_placed(run(fds, bag, "--frame", "odom", "--max-rate", 5)[0], 4)


def test_video_before_the_first_key_frame_is_reported(fds, tmp_path):
    _, *packets = transports.encoded([frame.image for frame in FRAMES], "h264", key_every=4)
    lines, complaints = run(
        fds, video_bag(tmp_path / "bag", [(0, b""), *packets]), "--frame", "odom"
    )
    assert all("key frame" in line["error"] for line in lines[:3]) and "3 of 7" in complaints
    assert_placed(lines[3:], 4)


def test_decoding_ahead_changes_nothing(fds, tmp_path, monkeypatch):
    def spoil(topic, message):
        bad = "compressed" in topic and message.header.stamp.nanosec == 200_000_000
        gone = "Depth" in topic and message.header.stamp.nanosec == 500_000_000
        return [(topic, replace(message, data=message.data[:99]) if bad else message)] * (not gone)

    bag, results = write_bag(tmp_path / "bag", FRAMES, spoil, compressed=True), []
    for threads in (0, 2):
        monkeypatch.setattr(replay, "spare_threads", lambda threads=threads: threads)
        results.append(run(fds, bag))
    assert results[0] == results[1]
    assert [len(line["faces"]) for line in results[0][0]] == [1, 1, 0, 1, 1, 1, 1, 1]


def test_a_robots_own_tf_joins_the_global_and_overrules_it(fds, tmp_path):
    def spread(topic, message):
        if topic != "/tf":
            return [(topic if topic == "/tf_static" else f"/robot1{topic}", message)]
        base, head = message.transforms
        other = transform_message(make, base.header, base.child_frame_id, from_angles((9, 9, 0)))
        return [
            ("/robot1/tf", make(TF_MESSAGE, transforms=[base])),
            ("/robot2/tf", make(TF_MESSAGE, transforms=[other])),
            ("/tf", make(TF_MESSAGE, transforms=[other, head])),
        ]

    assert_placed(run(fds, write_bag(tmp_path / "bag", FRAMES, spread), "--frame", "odom")[0])


def with_info(path, info):
    return write_bag(path, FRAMES[:2], lambda t, m: [(t, info(m) if t == INFO_TOPIC else m)])


def test_a_calibration_for_another_resolution_is_scaled_with_a_note(fds, tmp_path):
    large = SMALL.resized(1280, 960)
    bag = with_info(tmp_path / "bag", lambda info: info_message(make, info.header, large))
    write_camera(tmp_path / "camera.yaml", SMALL.resized(160, 120))
    for options, size in (([], "1280x960"), (["--camera", tmp_path / "camera.yaml"], "160x120")):
        lines, complaints = run(fds, bag, "--frame", "odom", *options)
        assert_placed(lines, 2)
        assert f"for {size}, and is scaled to 320x240" in complaints


@pytest.mark.parametrize(
    "changes",
    [
        {"k": np.eye(3).ravel(), "p": np.eye(3, 4).ravel()},
        {"width": 427},
        {"width": 160, "height": 120},
    ],
    ids=["identity", "another shape", "another size's matrix"],
)
def test_a_calibration_that_cannot_be_right_gives_no_position(fds, tmp_path, changes):
    lines, complaints = run(fds, with_info(tmp_path / "bag", lambda info: replace(info, **changes)))
    assert [face["position"] for line in lines for face in line["faces"]] == [None, None]
    assert "no 3D positions" in complaints


def test_an_unorganised_cloud_is_refused_as_depth(fds, tmp_path):
    def scattered(topic, message):
        if topic != DEPTH_TOPIC:
            return [(topic, message)]
        return [("/points", transports.cloud_message(make, message.header, np.ones((1, 99, 3))))]

    bag = write_bag(tmp_path / "bag", FRAMES[:1], scattered)
    assert not run(fds, bag)[1]
    assert "must be organised" in run(fds, bag, "--depth-topic", "/points")[1]
