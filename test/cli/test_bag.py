import json
import shutil
import sqlite3
from dataclasses import replace

import cv2
import numpy as np
import pytest
from rosbags.convert import convert
from scenes import SMALL, assert_near, changed, empty_room, person, shot, write_bag

from face_detection_situated import Camera
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, from_angles
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.detections import faces_from_messages
from face_detection_situated.ros.messages.images import decode_depth
from face_detection_situated.ros.messages.sensors import (
    header_message,
    image_message,
    info_message,
    transform_message,
)
from face_detection_situated.simulation.rendering.renderer import render
from face_detection_situated.simulation.rendering.robot_topics import (
    DEPTH_TOPIC,
    IMAGE_TOPIC,
    INFO_TOPIC,
    OPTICAL_FRAME,
)

PLACE = (2, 0.2, 1.55)
FRAMES = [shot([person(*PLACE)], SMALL, stamp=100 + i / 10, pan=i / 30).frame for i in range(6)]


@pytest.fixture
def bag(tmp_path):
    return write_bag(tmp_path / "bag", FRAMES)


@pytest.fixture
def lines(fds):
    def run(*arguments):
        status, printed, complaints = fds("bag", *arguments)
        assert status == 0, complaints
        run.complaints = complaints
        return [json.loads(line) for line in printed.splitlines()]

    return run


def assert_placed(lines, tolerance=0.03):
    assert len(lines) == len(FRAMES)
    for line in lines:
        (face,) = line["faces"]
        assert_near(face["frame_position"], PLACE, tolerance)
        assert face["covariance"][2][2] < 0.01


@pytest.mark.parametrize("form", ["ros1", "mcap", "mcap file", "sqlite3"])
@pytest.mark.slow
def test_the_real_person_is_at_the_depth_images_range(data, lines, tmp_path, form):
    path = ros1 = data / "bags/ros1/tue_rgbd_person.bag"
    if form.startswith("mcap"):
        path = data / "bags/ros2_converted/tue_rgbd_person_mcap"
        path = next(path.glob("*.mcap")) if form == "mcap file" else path
    elif form == "sqlite3":
        path = tmp_path / "converted"
        convert([ros1], path, "sqlite3", 9, None, "file", None, None, (), (), (), ())
    (line,) = lines(path)
    face = max(line["faces"], key=lambda face: face["box"][2])
    with Bag(ros1) as opened:
        depth = decode_depth(opened.first("/hero/head_rgbd_sensor/depth_registered/image")).metres()
    assert_near(face["box"], (320, 51, 41, 54), 10)
    assert face["position"][2] == pytest.approx(np.nanmedian(depth[65:90, 330:350]), abs=0.03)


def test_other_real_bags(data, lines, refused):
    assert len(lines(data / "bags/ros1/raspicam_compressed.bag")) == 1
    assert len(lines(data / "bags/ros2_converted/raspicam_compressed_sqlite3")) == 1
    assert [line["stamp"] for line in lines(data / "bags/ros2/tiny_images_sqlite3")] == [0, 1, 2]
    assert "no image topic" in refused("bag", data / "bags/ros2/talker_mcap/talker.mcap")


@pytest.mark.parametrize("compressed", [False, True])
def test_positions_are_given_in_a_fixed_frame(lines, tmp_path, compressed):
    found = lines(write_bag(tmp_path / "bag", FRAMES, compressed=compressed), "--frame", "odom")
    assert_placed(found)
    assert len({line["faces"][0]["id"] for line in found}) == 1
    assert "warning" not in lines.complaints


def test_two_runs_are_identical_and_the_record_repeats_the_run(fds, bag, tmp_path):
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    fds("bag", bag, "--out", first, "--max-range", 4)
    record = json.loads((tmp_path / "first.jsonl.run.json").read_text())
    assert (record["model"], record["settings"]["max_range"]) == ("builtin", 4)
    assert record["topics"]["depth"] == DEPTH_TOPIC and len(record["weights"]["scanner.npz"]) == 64
    fds("bag", bag, "--out", second, "--config", tmp_path / "first.jsonl.run.json")
    assert first.read_bytes() == second.read_bytes() and b'"id": "' in first.read_bytes()


def test_a_video_and_a_bag_of_detections(fds, bag, tmp_path):
    video, out = tmp_path / "faces.mp4", tmp_path / "detections"
    assert fds("bag", bag, "--video", video, "--shade", "--out-bag", out)[0] == 0
    capture = cv2.VideoCapture(str(video))
    assert capture.get(cv2.CAP_PROP_FRAME_COUNT) == 6 and capture.get(cv2.CAP_PROP_FPS) == 10
    assert capture.read()[1][-20:].mean() < 0.6 * FRAMES[0].image[-20:].mean()
    with Bag(out) as written:
        assert set(written.counts.values()) == {6}
        boxes = written.first("/faces/detections")
        (face,) = faces_from_messages(boxes, written.first("/faces/landmarks"))
    assert boxes.header.frame_id == OPTICAL_FRAME and face.landmarks.shape == (5, 2)
    assert_near(face.position, (-0.2, -0.3, 2), 0.03)


def test_depth_from_another_camera_is_registered(lines, tmp_path):
    lens, offset = Camera(256, 144, 150, 150, 130, 70), from_angles((0.15, 0, 0), pitch=0.05)
    frames = iter(FRAMES)

    def unregistered(topic, message):
        if topic == "/tf_static":
            header = header_message(make, 0, OPTICAL_FRAME)
            message.transforms.append(transform_message(make, header, "depth_optical", offset))
        if topic != DEPTH_TOPIC:
            return [(topic, message)]
        depth = render([*empty_room(), person(*PLACE).panel], lens, next(frames).pose @ offset)[1]
        header = replace(message.header, frame_id="depth_optical")
        return [
            ("/camera/depth/camera_info", info_message(make, header, lens)),
            ("/camera/depth/image_raw", image_message(make, header, depth, "32FC1")),
        ]

    bag = write_bag(tmp_path / "bag", FRAMES, unregistered)
    assert_placed(lines(bag, "--frame", "odom"))
    assert lines(bag, "--depth-info-topic", "none")[0]["faces"][0]["covariance"][2][2] > 0.01
    assert "needs its own CameraInfo" in lines.complaints


def test_a_camera_frame_that_points_x_forward(lines, tmp_path):
    def in_body_frame(topic, message):
        if hasattr(message, "header"):
            message.header.frame_id = "camera_link"
        return [(topic, message)]

    bag = write_bag(tmp_path / "bag", FRAMES, in_body_frame)
    assert_placed(lines(bag, "--frame", "odom", "--no-optical-frame"))
    lines(bag, "--no-optical-frame", "--out-bag", tmp_path / "out")
    with Bag(tmp_path / "out") as written:
        (face,) = faces_from_messages(written.first("/faces/detections"))
    assert_near(face.position, OPTICAL_TO_BODY[:3, :3] @ (-0.2, -0.3, 2), 0.03)


def test_an_uncalibrated_camera_is_searched_everywhere(lines, tmp_path):
    def zeros(topic, message):
        return [(topic, replace(message, k=np.zeros(9)) if topic == INFO_TOPIC else message)]

    found = lines(write_bag(tmp_path / "bag", FRAMES, zeros))
    assert [[face["position"] for face in line["faces"]] for line in found] == [[None]] * 6
    assert "not calibrated" in lines.complaints


def test_a_bad_image_gets_its_line_and_the_rest_go_on(lines, tmp_path):
    def spoil(topic, message):
        bad = topic == IMAGE_TOPIC and message.header.stamp.nanosec == 200_000_000
        return [(topic, replace(message, data=message.data[:9]) if bad else message)]

    found = lines(write_bag(tmp_path / "bag", FRAMES, spoil))
    assert [len(line["faces"]) for line in found] == [1, 1, 0, 1, 1, 1]
    assert "holds 9 bytes" in found[2]["error"] and "1 of 6 images skipped" in lines.complaints


def test_a_corrupt_message_is_counted(data, lines, tmp_path):
    path = shutil.copyfile(
        next((data / "bags/ros2/tiny_images_sqlite3").glob("*.db3")), tmp_path / "a.db3"
    )
    database = sqlite3.connect(path)
    database.executescript("update messages set data = x'00010000ffff' where id = 2")
    database.close()
    assert len(lines(path)) == 2 and "corrupt" in lines.complaints


def test_two_cameras_must_be_chosen_between(lines, refused, tmp_path):
    def doubled(topic, message):
        return [(t, message) for t in {topic, topic.replace("/camera/", "/rear/")}]

    bag = write_bag(tmp_path / "bag", FRAMES, doubled)
    assert f"{IMAGE_TOPIC}, /rear/color/image_raw" in refused("bag", bag)
    assert "the choices are" in refused("bag", bag, "--image-topic", "/front")
    assert_placed(lines(bag, "--image-topic", "rear/color/image_raw", "--frame", "odom"))
    assert "depth /rear/aligned" in lines.complaints


def test_a_failed_run_leaves_nothing_and_spoils_nothing(refused, bag, tmp_path):
    out, (storage,) = tmp_path / "faces.jsonl", bag.glob("*.mcap")
    out.write_text("earlier")
    (tmp_path / "cut.mcap").write_bytes(storage.read_bytes()[:5000])
    before = sorted(tmp_path.rglob("*"))
    for arguments, cause in [
        ([bag, "--frame", "map", "--video", tmp_path / "v.mp4"], "to 'map'"),
        ([bag, "--out-bag", tmp_path], "exists already"),
        ([bag, "--video", tmp_path / "v.gif"], ".mp4"),
        ([bag, "--video", storage], "would overwrite"),
        ([bag, "--video", tmp_path / "no/v.mp4"], "cannot write"),
        ([bag, "--min-head-breadth", 0.5], "max_head_breadth"),
        ([tmp_path / "cut.mcap"], "was cut short"),
        ([tmp_path / "missing"], "does not exist"),
    ]:
        assert cause in refused("bag", *arguments, "--out", out)
    assert sorted(tmp_path.rglob("*")) == before and out.read_text() == "earlier"


def test_without_tf_the_floor_comes_from_depth_or_from_the_options(lines, tmp_path):
    lying = shot([person(2.2, 0.4, 0.3)], SMALL, stamp=1.0, tilt=0.4).frame
    for name, depth, options in [
        ("depth", lying.depth, []),
        ("stated", None, ["--camera-height", 1.25, "--camera-tilt", 23, "--min-face-height", 1]),
    ]:
        bag = write_bag(tmp_path / name, [changed(lying, pose=None, depth=depth)])
        assert [face["unexpected"] for face in lines(bag, *options)[0]["faces"]] == [True]


def test_the_benchmark_runs_on_a_users_bag(fds, bag, yunet):
    status, printed, _ = fds("benchmark", bag, "--peer", yunet, "--frames", 4)
    assert status == 0
    assert "| ours, tracking | 4 of 4 | 0 |" in printed and "| YuNet x0.33 |" in printed
