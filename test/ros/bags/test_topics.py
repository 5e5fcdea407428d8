"""Choosing the camera in a bag of every topic."""

import cv2
import numpy as np
import pytest

from benchmarks import transports
from face_detection_situated import Camera, InputError
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.topics import Topics, find_roles
from face_detection_situated.ros.bags.writer import writing_bag
from face_detection_situated.ros.messages.camera_types import FFMPEG_PACKET
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.images import COMPRESSED
from face_detection_situated.ros.messages.sensors import header_message, image_message, info_message
from face_detection_situated.simulation.rendering.robot_topics import static_tf

CAMERA = Camera(8, 6, 8, 8, 4, 3)


def message(topic, encoding="bgr8", frame="optical"):
    header, last = header_message(make, 1, frame), topic.rpartition("/")[2]
    pixels = np.ones((6, 8), {"16UC1": "u2", "mono16": "u2", "32FC1": "f4"}.get(encoding, "u1"))
    image = image_message(make, header, pixels, encoding)
    if last == "camera_info":
        return info_message(make, header, CAMERA)
    if last.startswith("tf"):
        return static_tf(make)
    if last == "points":
        shape = (16, 1024, 3) if encoding == "lidar" else (6, 8, 3)
        return transports.cloud_message(make, header, np.ones(shape))
    if last == "rgbd":
        return transports.rgbd_message(make, info_message(make, header, CAMERA), image, image)
    if last == "ffmpeg":
        return transports.video_message(make, FFMPEG_PACKET, header, "h264", b"?")
    if last.startswith("compressed"):
        form = f"{encoding}; {'jpeg compressed' if last == 'compressed' else last}"
        data = cv2.imencode(".jpg", pixels.astype("u1"))[1].ravel()
        return make(COMPRESSED, header=header, format=form, data=data)
    return transports.zstd_message(make, image) if last == "zstd" else image


def roles(path, listed):
    """`listed` holds words like TOPIC,ENCODING,FRAME. One that is repeated has more messages."""
    with writing_bag(path / "bag") as bag:
        for topic, *details in (word.split(",") for word in listed.split()):
            bag.write(topic, 1, message(topic, *details))
    with Bag(path / "bag") as bag:
        return find_roles(bag, Topics())


def twins(topic, details=""):
    names = ("/compressed", "/compressedDepth", "/zstd", "/ffmpeg", "")
    return " ".join(f"{topic}{name}{details}" for name in names) + " "


@pytest.mark.parametrize(
    ("listed", "image", "depth"),
    [
        (
            twins("/c/c/color/image_raw")
            + twins("/c/c/depth/image_rect_raw", ",16UC1,depth")
            + twins("/c/c/aligned_depth_to_color/image_raw", ",16UC1")
            + "/c/c/infra1/image_rect_raw,mono8,depth /c/c/infra2/image_rect_raw,mono8,ir2 "
            "/c/c/aligned_depth_to_infra1/image_raw,16UC1,depth /c/c/rgbd /c/c/depth/color/points",
            "/c/c/color/image_raw",
            "/c/c/aligned_depth_to_color/image_raw",
        ),
        (
            "/zed/node/left/image_rect_color /zed/node/right/image_rect_color "
            "/zed/node/rgb_gray/image_rect_gray,mono8 /zed/node/stereo/image_rect_color "
            "/zed/node/rgb/image_rect_color /zed/node/confidence/confidence_map,32FC1 "
            "/zed/node/disparity/disparity_image,32FC1 /zed/node/depth/depth_registered,32FC1",
            "/zed/node/rgb/image_rect_color",
            "/zed/node/depth/depth_registered",
        ),
        (
            "/oak/left/image_raw,mono8,l /oak/right/image_raw,mono8,r /oak/rgb/image_raw "
            "/oak/rgb/image_rect /oak/rgb/preview/image_raw /oak/stereo/image_raw,16UC1 "
            "/oak/nn/passthrough/image_raw",
            "/oak/rgb/image_raw",
            "/oak/stereo/image_raw",
        ),
        (
            "/ir/image_raw,mono16,d /rgb/image_raw /rgb_to_depth/image_raw,bgr8,d "
            "/depth/image_raw,16UC1,d /depth_to_rgb/image_raw,16UC1",
            "/rgb/image_raw",
            "/depth_to_rgb/image_raw",
        ),
        (
            "/cam/image_raw /cam/camera_info /cam/mask,mono8 /yolo/dbg_image /tracker/output "
            "/segmentation/image,mono8 /faces/image /humans/faces/f1/aligned /cam/labels,16UC1",
            "/cam/image_raw",
            None,
        ),
        ("/stereo/right/image_raw /stereo/left/image_raw", "/stereo/left/image_raw", None),
        ("/c/infra2/image,mono8 /c/infra1/image,mono8", "/c/infra1/image", None),
        (
            "/depth_camera/image_raw /depth_camera/depth/image_raw,32FC1 /depth_camera/points",
            "/depth_camera/image_raw",
            "/depth_camera/depth/image_raw",
        ),
        ("/mask_robot/camera/image /lidar/points,lidar", "/mask_robot/camera/image", None),
        ("/r/detection/image /r/detection/camera_info", "/r/detection/image", None),
        (
            "/c/image /c/points /lidar/points,lidar /lidar/range_image,mono16",
            "/c/image",
            "/c/points",
        ),
        ("/c/image/ffmpeg /c/image/compressed", "/c/image/compressed", None),
        ("/c/image " + "/c/image/compressed " * 3, "/c/image/compressed", None),
        (
            "/c/image /c/depth/compressed,16UC1 /c/depth/zstd,16UC1 /c/depth_colorized",
            "/c/image",
            "/c/depth/zstd",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_camera_is_found(tmp_path, listed, image, depth):
    found = roles(tmp_path, listed)
    assert (found["image"], found.get("depth")) == (image, depth)


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ("/front/image_raw /rear/image_raw,mono8", "several"),
        ("/left_camera/image /right_camera/image", "several"),
        ("/c/image_0 /c/image_1", "several"),
        ("/c/mask,mono8", "no camera's images"),
    ],
)
def test_what_is_unclear_is_asked(tmp_path, listed, cause):
    with pytest.raises(InputError, match=cause):
        roles(tmp_path, listed)


@pytest.mark.parametrize(
    ("listed", "joined"),
    [
        ("/r1/c/image /r1/tf /r2/tf /tf /tf_static /r2/tf_static", "/r1/tf /tf /tf_static"),
        ("/c/image /r1/tf /r1/tf_static /tf_static", "/r1/tf /r1/tf_static /tf_static"),
        ("/r10/c/image /r1/tf /r10/tf", "/r10/tf"),
    ],
)
def test_the_cameras_own_tf_and_the_global_are_joined(tmp_path, listed, joined):
    found = roles(tmp_path, listed)
    assert sorted(t for role, t in found.items() if role.startswith("tf")) == joined.split()
