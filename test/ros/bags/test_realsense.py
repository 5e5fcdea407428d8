"""Bags as the RealSense SDK records them."""

import json
import struct

import forms
import numpy as np
import pytest
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore
from scenes import assert_near

from face_detection_situated import Camera
from face_detection_situated.geometry.poses import from_angles, to_quaternion, transform
from face_detection_situated.ros.messages import sensors

ROS1 = get_typestore(Stores.ROS1_NOETIC)
DEPTH, INFRARED = "/device_0/sensor_0/Depth_0", "/device_0/sensor_0/Infrared_1"
COLOUR = "/device_0/sensor_1/Color_0"
WIDE = Camera(320, 240, 230, 230, 160, 120)
ROLL, SHIFT = np.radians(90), 0.25  # of the depth camera; far more than a real one's


def make(kind, **fields):
    if kind.endswith("Header"):
        fields["seq"] = 0
    fields = {name.upper() if name in "dkrp" else name: value for name, value in fields.items()}
    return ROS1.types[kind](**fields)


def record(path, version, unit, option, model, encoding):
    colour = forms.scene(forms.BENT)
    eye = tuple(transform(colour.pose, (SHIFT, 0, 0)))
    depth = forms.scene(WIDE, ROLL, eye)
    units = np.uint16(np.nan_to_num(depth.depth / unit + 0.5).clip(0, 65535))
    streams = [
        (DEPTH, depth, units, "mono16"),
        (INFRARED, depth, np.full_like(units, 900), "16UC1"),
        (COLOUR, colour, forms.PICTURES[encoding[0]](colour.image), encoding[1]),
    ]
    with rosbag1.Writer(path) as bag:

        def put(topic, message, tail=b""):
            kind = message.__msgtype__
            data = bytes(ROS1.serialize_ros1(message, kind)) + tail
            bag.write(bag.add_connection(topic, kind, typestore=ROS1), 1, data)

        put(
            "/device_0/sensor_0/option/Depth Units/value", make("std_msgs/msg/Float32", data=option)
        )
        for stream, frame, pixels, name in streams:
            info = sensors.info_message(make, sensors.header_message(make, 0, ""), frame.camera)
            info.distortion_model, info.P = model, np.zeros(12)
            put(f"{stream}/info/camera_info", info)
            pose = (
                np.linalg.inv(frame.pose) @ depth.pose
                if stream == COLOUR
                else from_angles((0, 0, 0))
            )
            translation = sensors.xyz(make, "Vector3", pose[:3, 3])
            rotation = sensors.quaternion(make, to_quaternion(pose))
            kind = "geometry_msgs/msg/Transform"
            put(f"{stream}/tf/0", make(kind, translation=translation, rotation=rotation))
            header = sensors.header_message(make, 360, version)
            tail = struct.pack("<f", unit * (stream == DEPTH)) * (version == "1")
            put(f"{stream}/image/data", sensors.image_message(make, header, pixels, name), tail)
    return path


@pytest.mark.parametrize(
    "recorded",
    [
        ("0", 0.001, 0.001, "Brown Conrady", ("rgb8", "rgb8")),
        ("0", 0.00025, 0.00025, "Modified Brown Conrady", ("yuv422_yuy2", "YUYV")),
        ("1", 0.0001, 0.001, "Inverse Brown Conrady", ("rgb8", "rgb8")),
    ],
    ids=["old", "old with its own unit", "new with a unit in each image"],
)
def test_faces_are_at_the_range_of_the_unregistered_depth(fds, tmp_path, recorded):
    status, printed, complaints = fds("bag", record(tmp_path / "a.bag", *recorded), "--quiet")
    assert (status, complaints) == (0, "")
    faces, pose = json.loads(printed)["faces"], forms.scene(forms.BENT).pose
    assert len(faces) == 2
    for face, place in zip(
        sorted(faces, key=lambda f: f["position"][2]), forms.PLACES, strict=True
    ):
        assert_near(transform(pose, face["position"]), place, 0.03)
        assert face["covariance"][2][2] < 0.01


def test_a_lens_model_that_is_not_supported_is_named(fds, tmp_path):
    path = record(tmp_path / "a.bag", "0", 0.001, 0.001, "Ftheta", ("rgb8", "rgb8"))
    assert "'Ftheta' is not one of" in fds("bag", path)[2]
