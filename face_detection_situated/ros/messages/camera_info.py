"""`sensor_msgs/CameraInfo` to a `Camera`."""

import re
from functools import lru_cache

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.ros.messages.headers import Message

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"

_camera = lru_cache(maxsize=4)(Camera)


def base_topic(image_topic: str) -> str:
    """Return an image topic without the name of its transport."""
    return re.sub(r"/(compressed|compressedDepth)$", "", image_topic)


def info_topic(image_topic: str) -> str:
    """Return where ROS puts the `CameraInfo` for an image topic: beside it."""
    namespace, slash, _ = base_topic(image_topic).rpartition("/")
    return f"{namespace}{slash}camera_info"


def is_rectified(image_topic: str) -> bool:
    """Return whether a topic's name says that its lens distortion has been removed."""
    return bool(re.search(r"(^|_)rect", base_topic(image_topic).rpartition("/")[2]))


def is_registered(depth_topic: str) -> bool:
    """Return whether a topic's name says that its depth is aligned with the colour image."""
    name = re.sub(r"[/_]+", " ", depth_topic.lower())
    denied = re.search(r"\b(not|non|un) (aligned|registered)|\bto (?!colou?r|rgb)", name)
    return bool(re.search(r"\b(aligned|registered)\b", name) and not denied)


def camera_from_info(info: Message, *, rectified: bool = False) -> Camera:
    """Return the camera of the images as published: after the region of interest and binning."""
    ros1 = hasattr(info, "K")
    k, d, p = (info.K, info.D, info.P) if ros1 else (info.k, info.d, info.p)
    if k[0] == 0:
        raise InputError("the camera is not calibrated: its CameraInfo has a focal length of 0")
    model = info.distortion_model or "plumb_bob"
    fx, fy, cx, cy = k[0], k[4], k[2], k[5]
    if rectified:
        d, model = (), "plumb_bob"
        if p[0]:
            fx, fy, cx, cy = p[0], p[5], p[2], p[6]
    roi, across, down = info.roi, info.binning_x or 1, info.binning_y or 1
    return _camera(
        (roi.width or info.width) // across,
        (roi.height or info.height) // down,
        fx / across,
        fy / down,
        (cx - roi.x_offset) / across,
        (cy - roi.y_offset) / down,
        tuple(d),
        model=model,
    )
