from dataclasses import replace

import numpy as np
import pytest
from scenes import CAMERA, SMALL, changed, shot

from face_detection_situated.ros.messages.camera_info import camera_from_info
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.messages.sensors import header_message, info_message
from face_detection_situated.ros.stream import synchroniser as module
from face_detection_situated.ros.stream.camera_stream import CameraStream
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.simulation.rendering.robot_topics import robot_messages, static_tf

FRAME = shot([], SMALL).frame


def at(stamp):
    messages = (message for _, message in robot_messages(make, changed(FRAME, stamp=stamp)))
    return dict(zip(("tf", "info", "depth", "image"), messages, strict=True))


@pytest.fixture
def stream():
    stream = CameraStream(StreamSettings())
    stream.add("tf_static", static_tf(make), 0)
    return stream


def test_an_image_alone_is_not_kept_waiting(stream):
    stream.add("image", at(5)["image"], 0)
    assert [each.depth for each in stream.ready(0)] == [None]


@pytest.mark.parametrize("late", ["depth", "tf"])
def test_an_image_waits_for_what_is_on_its_way(stream, late):
    for role in ("tf", "depth"):
        stream.add(role, at(5 if role == late else 5.1)[role], 0)
    stream.add("image", at(5.1)["image"], 0.1)
    assert list(stream.ready(0.15)) == []
    stream.add(late, at(5.1)[late], 0.16)
    assert [seconds(each.depth) for each in stream.ready(0.16)] == [5.1]


def test_the_wait_is_bounded_and_old_depth_is_not_used(stream):
    stream.add("depth", at(5)["depth"], 0)
    stream.add("image", at(5.5)["image"], 0.5)
    assert list(stream.ready(0.6)) == []
    assert [each.depth for each in stream.ready(0.71)] == [None]


def test_the_queue_is_bounded():
    stream, image = CameraStream(StreamSettings(), recorded=frozenset({"depth"})), at(5)["image"]
    for _ in range(module.MAX_QUEUE + 6):
        stream.add("image", image, 0)
    assert len(list(stream.ready(0))) == 6


def test_a_region_of_interest_binning_and_rectification_change_the_camera():
    info = info_message(make, None, replace(CAMERA, distortion=(0.1, 0, 0, 0, 0)))
    roi = replace(info.roi, x_offset=100, y_offset=40, width=400, height=300)
    camera = camera_from_info(replace(info, roi=roi, binning_x=2, binning_y=2))
    assert (camera.width, camera.height, camera.fx, camera.cx) == (200, 150, 240, 109.75)
    rectified = camera_from_info(
        replace(info, p=info.p * np.tile([0.9, 1, 1, 1], 3)), rectified=True
    )
    assert rectified.is_pinhole and rectified.fx == 432


@pytest.mark.parametrize(("rate", "count"), [(0, 90), (10, 30), (12, 36), (30, 90), (100, 90)])
def test_max_rate_thins_the_images_evenly_even_when_the_bag_loops(rate, count):
    stream, image = CameraStream(StreamSettings(max_rate=rate)), at(5)["image"]
    for _ in range(2):
        passed = 0
        for index in range(90):
            stream.add("image", replace(image, header=header_message(make, 5 + index / 30, "c")), 0)
            passed += len(list(stream.ready(0)))
        assert passed == count


@pytest.mark.parametrize(("least_focal", "width"), [(600, 320), (150, 160), (70, 80), (1, 40)])
def test_a_jpeg_is_decoded_no_larger_than_the_search_needs(stream, least_focal, width):
    messages = (m for _, m in robot_messages(make, changed(FRAME, stamp=5), compressed=True))
    for role, message in zip(("tf", "info", "depth", "image"), messages, strict=True):
        stream.add(role, message, 0)
    decoded = stream.decode(next(stream.ready(0)), least_focal)
    assert decoded.frame.image.shape == (width * 3 // 4, width, 3) and not decoded.problems
    assert np.array_equal(decoded.frame.camera.matrix, SMALL.resized(width, width * 3 // 4).matrix)
