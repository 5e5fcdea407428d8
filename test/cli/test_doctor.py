import numpy as np
import pytest
from scenes import changed, person, shot, write_bag

from face_detection_situated import Camera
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
        ({"edit": restamp}, "one clock"),
        ({"edit": lambda topic, m: [(topic, m)] * (topic != "/tf_static")}, "publish that link"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_gets_its_remedy(fds, tmp_path, fault, remedy):
    status, printed, _ = examine(fds, tmp_path, **fault)
    assert status == 1 and remedy in printed


def test_real_registered_depth_passes_and_shifted_depth_does_not(real_people):
    frames = [example.frame() for example in real_people if "ist" not in example.record["scene"]]
    for shift, expected in ((0, 0), (20, 20 / 640)):
        found = [misalignment(f.image, DepthImage(np.roll(f.depth, shift, axis=1))) for f in frames]
        assert np.median([x for x in found if x is not None]) == pytest.approx(expected, abs=0.01)
