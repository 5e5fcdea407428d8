"""Positions from a field of view, a calibration file or the camera's height; and none without."""

import json
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import CAMERA, assert_near, changed, person, shot, without_tf, write_bag

from face_detection_situated import Camera, Frame
from face_detection_situated.formats.camera_file import write_camera
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.messages.cdr import deserialise
from face_detection_situated.ros.messages.detections import faces_from_messages
from face_detection_situated.ros.messages.humans import frames_message
from face_detection_situated.ros.messages.markers import MARKERS, markers_message
from face_detection_situated.ros.stream.transforms import TF_MESSAGE
from face_detection_situated.simulation.rendering.robot_topics import INFO_TOPIC

PLACE, FOV = (2, 0.7, 1.55), math.degrees(2 * math.atan(320 / 480))
FRAME = shot([person(*PLACE)], tilt=0.1, stamp=5.0).frame
TRUTH = (np.linalg.inv(FRAME.pose) @ (*PLACE, 1))[:3]
HEIGHT = "--camera-height", 1.25, "--camera-tilt", math.degrees(0.1)


def face_in(fds, *command):
    status, printed, said = fds(*command, "--quiet")
    assert (status, said) == (0, "")
    (face,) = json.loads(printed)["faces"]
    return face


@pytest.mark.parametrize("depth", [None, FRAME.depth], ids=["by size", "by depth"])
@pytest.mark.parametrize("wrong", [0.8, 1, 1.2])
def test_the_covariance_covers_a_field_of_view_that_is_off(detector, depth, wrong):
    camera = Camera.from_fov(640, 480, wrong * FOV)
    (face,) = detector.detect(Frame(FRAME.image, camera, depth))
    (sure,) = detector.detect(Frame(FRAME.image, replace(camera, approximate=False), depth))
    error = face.position - TRUTH
    assert error @ np.linalg.solve(face.covariance, error) < 2.5**2
    assert (np.diag(face.covariance - sure.covariance)[:2] > 0.04**2).all()
    assert (face.covariance[2, 2] > 1.5 * sure.covariance[2, 2]) == (depth is None)


def test_a_camera_stays_approximate_when_it_is_scaled_or_turned():
    camera = Camera.from_fov(640, 480, FOV)
    assert camera.matrix == pytest.approx(CAMERA.matrix)
    assert camera.resized(320, 240).approximate and camera.turned(3).approximate


@pytest.mark.parametrize("info", ["none", "zeros", "sound"])
def test_fov_stands_in_only_for_a_missing_calibration(fds, tmp_path, info):
    def edit(topic, message):
        if topic != INFO_TOPIC or info == "sound":
            return [(topic, message)]
        return [(topic, replace(message, k=np.zeros(9)))] * (info == "zeros")

    bag = write_bag(tmp_path / "bag", [FRAME], edit)
    face = face_in(fds, "bag", bag, "--fov", 30 if info == "sound" else FOV, "--frame", "odom")
    assert_near(face["frame_position"], PLACE, 0.03)
    assert (face["covariance"][0][0] > 0.1**2) == (info != "sound")


def test_the_nodes_camera_file_serves_the_commands_too(fds, tmp_path):
    write_camera(tmp_path / "camera.yaml", CAMERA)
    (config := tmp_path / "node.yaml").write_text(f"camera_file: {tmp_path}/camera.yaml")
    bag = write_bag(tmp_path / "bag", [changed(FRAME, camera=None)])
    assert_near(face_in(fds, "bag", bag, "--config", config)["position"], TRUTH, 0.03)


@pytest.mark.parametrize("frame", ["", "floor", "base_footprint"])
def test_the_cameras_height_gives_positions_over_the_floor_without_tf(fds, tmp_path, frame):
    bag = write_bag(tmp_path / "bag", [FRAME], without_tf)
    face = face_in(fds, "bag", bag, *HEIGHT, "--frame", frame)
    assert face["frame"] == (frame or "floor")
    assert_near(face["frame_position"], PLACE, 0.03)


@pytest.mark.parametrize("frame", ["odom", "map"])
def test_the_floor_never_passes_for_a_robots_frame(refused, tmp_path, frame):
    bag = write_bag(tmp_path / "bag", [FRAME], without_tf)
    assert f"in the frame '{frame}'" in refused("bag", bag, *HEIGHT, "--frame", frame)


def test_a_photo_needs_only_the_field_of_view_and_the_height(fds, tmp_path):
    cv2.imwrite(photo := str(tmp_path / "a.png"), FRAME.image)
    face = face_in(fds, "detect", photo, "--fov", FOV, *HEIGHT, "--json")
    assert_near(face["frame_position"], PLACE, 0.25)
    row = fds("detect", photo, "--fov", FOV, *HEIGHT)[1].splitlines()[1]
    assert float(row.split()[8]) == pytest.approx(1.55, abs=0.05)


def test_an_unknown_position_is_nowhere_in_every_output(fds, tmp_path):
    bag = write_bag(tmp_path / "bag", [changed(FRAME, camera=None)])
    lines, table, out = (tmp_path / name for name in ("a.jsonl", "a.csv", "out"))
    assert fds("bag", bag, "--out", lines, "--visits", table, "--out-bag", out)[0] == 0
    (face,) = json.loads(lines.read_text())["faces"]
    assert [face[key] for key in ("position", "covariance", "velocity")] == [None] * 3
    assert table.read_text().splitlines()[1].split(",")[5:10] == [""] * 5
    with Bag(out) as written:
        boxes, tracks = written.first("/faces/detections"), written.first("/faces/tracks")
        assert not written.first("/faces/detections_3d").detections
    (box,), (track,) = boxes.detections, tracks.detections
    poses = box.results[0].pose.pose, track.results[0].pose.pose, track.bbox.center
    assert all(math.isnan(pose.position.x) for pose in poses)
    faces = faces_from_messages(boxes)
    (clearing,) = deserialise(markers_message(boxes.header, faces), MARKERS).markers
    frames = frames_message(boxes.header, faces, None, optical=True, persons=True)
    assert clearing.action == clearing.DELETEALL and not deserialise(frames, TF_MESSAGE).transforms
