"""Frames and calibrations, not a topic's name, say how depth and images relate."""

import json

import forms
import numpy as np
import pytest
from scenes import assert_near

from face_detection_situated import Camera
from face_detection_situated.formats.camera_file import camera_yaml
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.camera_info import is_registered
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.simulation.rendering.robot_topics import static_tf


def faces_in(fds, path, messages, *options):
    with writing_bag(path) as bag:
        for topic, message in [("/tf_static", static_tf(make)), *messages]:
            bag.write(topic, 100, message)
    _, printed, complaints = fds("bag", path, "--quiet", *options)
    assert not complaints
    faces = json.loads(printed)["faces"]
    centres = [(x + w / 2, y + h / 2) for x, y, w, h in (face["box"] for face in faces)]
    return centres, [face["position"] for face in faces]


@pytest.mark.parametrize(
    "name", ["depth_unregistered", "unaligned", "aligned_depth_to_infra1", "aligned"]
)
def test_depth_in_another_frame_is_registered_whatever_it_is_called(fds, tmp_path, name):
    messages = forms.messages(make, 100, depth="unregistered")
    renamed = [(topic.replace("/depth/", f"/{name}/"), message) for topic, message in messages]
    forms.assert_the_scene({}, *faces_in(fds, tmp_path / "bag", renamed))
    assert is_registered(f"/camera/{name}/image_raw") == (name == "aligned")


def test_the_name_decides_where_tf_does_not_know_the_depths_frame(fds, tmp_path):
    messages = [
        (t.replace("/depth/", "/depth_registered/"), m) for t, m in forms.messages(make, 100)
    ]
    for topic, message in messages:
        if "depth" in topic:
            message.header = make(
                "std_msgs/msg/Header", stamp=message.header.stamp, frame_id="lost"
            )
    forms.assert_the_scene({}, *faces_in(fds, tmp_path / "bag", messages))


def test_a_camera_file_on_a_rectified_topic_gives_its_projection(fds, tmp_path):
    raw = camera_yaml(Camera(400, 300, 460, 455, 190, 160, (-0.3, 0.1, 0, 0, 0)))
    projection = np.column_stack([forms.CAMERA.matrix, np.zeros(3)]).ravel().tolist()
    text = f"{raw.partition('projection_matrix')[0]}projection_matrix: {{data: {projection}}}"
    (tmp_path / "camera.yaml").write_text(text)
    messages = [
        (t.replace("image_raw", "image_rect"), m)
        for t, m in forms.messages(make, 100)
        if "depth" not in t
    ]
    _, from_bag = faces_in(fds, tmp_path / "a", messages)
    _, from_file = faces_in(fds, tmp_path / "b", messages, "--camera", tmp_path / "camera.yaml")
    assert len(from_file) == 2
    assert_near(from_file, from_bag, 1e-3)
