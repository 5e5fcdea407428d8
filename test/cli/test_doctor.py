import re

import numpy as np
import pytest
from scenes import changed, person, shot, without_tf, write_bag

from face_detection_situated import Camera, Frame
from face_detection_situated.geometry.depth_alignment import misalignment
from face_detection_situated.geometry.depth_image import DepthImage
from face_detection_situated.geometry.poses import from_angles

FRAME = shot([person(2, 0.3), person(3, -0.8)], tilt=0.15).frame


def examine(fds, tmp_path, edit=lambda *pair: [pair], rate=10, **changes):
    frames = [changed(FRAME, stamp=50 + index / rate, **changes) for index in range(5)]
    return fds("doctor", write_bag(tmp_path / "bag", frames, edit))


def restamp(topic, message):
    for link in message.transforms if topic == "/tf" else ():
        link.header.stamp.sec -= 30
    return [(topic, message)]


def test_a_sound_bag_passes(fds, tmp_path):
    status, printed, _ = examine(fds, tmp_path)
    assert status == 0 and "FIX" not in printed
    for fact in ("10.0 Hz", "67 degrees wide", "1.25 m up", "0 px from", "5 of 5 images"):
        assert fact in printed


@pytest.mark.parametrize(
    ("fault", "remedy"),
    [
        ({"rate": 1}, "raise the camera's rate"),
        ({"camera": None}, "fds calibrate"),
        ({"camera": Camera(640, 480, 360, 360, 319.5, 239.5)}, "fds calibrate"),
        ({"depth": FRAME.depth / 10}, "depth_unit"),
        ({"depth": np.roll(FRAME.depth, 18, axis=1)}, "aligned depth"),
        ({"pose": from_angles((0, 0, 0.5)) @ FRAME.pose}, "height and tilt"),
        ({"edit": lambda topic, m: [(topic, m)] * 2}, "second publisher"),
        ({"camera": Camera(640, 480, 480, 560, 319.5, 239.5)}, "unusual"),
        ({"edit": restamp}, "one clock"),
        ({"edit": lambda topic, m: [(topic, m)] * (topic != "/tf_static")}, "publish that link"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_gets_its_remedy(fds, tmp_path, fault, remedy):
    status, printed, _ = examine(fds, tmp_path, **fault)
    assert status == 1 and remedy in printed
    warnings = fds("bag", tmp_path / "bag")[2]
    for text, fix in re.findall(r"FIX .{13}(.*)\n +-> (.*)", printed) or [("none", "")]:
        assert f"fds: warning: {text}; {fix}\n" in warnings


def test_a_bag_without_tf_is_no_fault_unless_a_frame_is_asked_for(fds, tmp_path):
    bag = write_bag(tmp_path / "bag", [changed(FRAME, stamp=5.0)], without_tf)
    status, printed, _ = fds("doctor", bag)
    assert status == 0 and "there is no TF" in printed and not fds("bag", bag, "--quiet")[2]
    status, printed, _ = fds("doctor", bag, "--fixed-frame", "map")
    assert status == 1 and "to 'map'" in printed
    assert "to 'map'" in fds("bag", bag, "--fixed-frame", "map")[2]


@pytest.mark.slow
def test_a_bag_is_checked_to_its_end(fds, tmp_path):
    steps = [3 if index > 150 and index % 4 == 0 else 1 for index in range(450)]
    blank = np.zeros((24, 32), np.uint8)
    frames = [Frame(blank, stamp=9 + step / 30) for step in np.cumsum(steps)]
    bag = write_bag(tmp_path / "bag", frames, without_tf)
    assert fds("doctor", bag, "--fov", 60)[0] == 0
    assert "image at 30.0 Hz, with 33% missing" in fds("bag", bag)[2]


def test_frames_that_stop_coming_for_a_while_are_not_called_lost(fds, tmp_path):
    frames = [changed(FRAME, stamp=stamp) for stamp in (9, 9.1, 9.2, 40, 40.1)]
    assert "10.0 Hz, with 0% missing" in fds("doctor", write_bag(tmp_path / "bag", frames))[1]


def test_real_registered_depth_passes_and_shifted_depth_does_not(real_people):
    frames = [example.frame() for example in real_people if "ist" not in example.record["scene"]]
    for shift, expected in ((0, 0), (20, 20 / 640)):
        found = [misalignment(f.image, DepthImage(np.roll(f.depth, shift, axis=1))) for f in frames]
        assert np.median([x for x in found if x is not None]) == pytest.approx(expected, abs=0.01)
