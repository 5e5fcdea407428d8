"""`sensor_msgs/CameraInfo` to a `Camera`."""

import re
from dataclasses import replace

from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.camera_checks import Size, stated_camera
from face_detection_situated.ros.messages.headers import Message

CAMERA_INFO = "sensor_msgs/msg/CameraInfo"

_TRANSPORT = re.compile(
    r"/(compressed|compressedDepth|zstd|ffmpeg|foxglove)$|(?<=_raw|mage|rect)/(h26[45]|hevc)$"
)


def base_topic(image_topic: str) -> str:
    """Return an image topic without the name of its transport."""
    return _TRANSPORT.sub("", image_topic)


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


def camera_from_info(info: Message, *, rectified: bool = False, size: Size = (0, 0)) -> Camera:
    """Return the camera of the images as published: after the region of interest and binning.

    `size` is the images', for a driver that leaves it out.
    """
    k, d, p = (info.K, info.D, info.P) if hasattr(info, "K") else (info.k, info.d, info.p)
    size = (info.width, info.height) if info.width and info.height else size
    model = info.distortion_model or "plumb_bob"
    full = stated_camera(size, k, p, d, model, rectified=rectified)
    roi, across, down = info.roi, info.binning_x or 1, info.binning_y or 1
    return replace(
        full,
        width=(roi.width or full.width) // across,
        height=(roi.height or full.height) // down,
        fx=full.fx / across,
        fy=full.fy / down,
        cx=(full.cx - roi.x_offset) / across,
        cy=(full.cy - roi.y_offset) / down,
    )


class Intrinsics:
    """The camera of one topic, worked out again only for another `CameraInfo` message."""

    def __init__(self, topic: str) -> None:
        self._rectified = is_rectified(topic)
        self._known: tuple[Message, Size, Camera] | None = None

    def camera(self, info: Message, size: Size) -> Camera:
        """Return the camera that `info` describes, for images of this size."""
        if self._known is None or self._known[0] is not info or self._known[1] != size:
            camera = camera_from_info(info, rectified=self._rectified, size=size)
            self._known = info, size, camera
        return self._known[2]
