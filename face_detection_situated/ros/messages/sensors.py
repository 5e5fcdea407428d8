"""Images, calibrations and poses as messages: what a camera driver and a robot would publish."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Bytes
from face_detection_situated.geometry.camera import Camera
from face_detection_situated.geometry.poses import Pose, to_quaternion
from face_detection_situated.ros.messages.camera_info import CAMERA_INFO
from face_detection_situated.ros.messages.cdr import Writer
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.images import IMAGE

# Makes a message from its type, such as "geometry_msgs/msg/Point", and all of its fields.
Maker = Callable[..., Message]


def xyz(make: Maker, kind: str, values: Any) -> Message:
    """Return a geometry_msgs `Point` or `Vector3`."""
    x, y, z = map(float, values)
    return make(f"geometry_msgs/msg/{kind}", x=x, y=y, z=z)


def quaternion(make: Maker, values: Any) -> Message:
    """Return a geometry_msgs `Quaternion`."""
    x, y, z, w = map(float, values)
    return make("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)


def header_message(make: Maker, stamp: float, frame: str) -> Message:
    """Return a header with a stamp in seconds."""
    sec, nanosec = divmod(round(stamp * 1e6) * 1000, 10**9)
    time = make("builtin_interfaces/msg/Time", sec=sec, nanosec=nanosec)
    return make("std_msgs/msg/Header", stamp=time, frame_id=frame)


def image_message(make: Maker, header: Message, image: NDArray[Any], encoding: str) -> Message:
    """Return an array, already in `encoding`, as an `Image`."""
    data = np.ascontiguousarray(image).view(np.uint8).reshape(len(image), -1)
    return make(
        IMAGE,
        header=header,
        height=image.shape[0],
        width=image.shape[1],
        encoding=encoding,
        is_bigendian=0,
        step=data.shape[1],
        data=data.ravel(),
    )


def info_message(make: Maker, header: Message, camera: Camera) -> Message:
    """Return a camera's `CameraInfo`."""
    roi = {"x_offset": 0, "y_offset": 0, "height": 0, "width": 0, "do_rectify": False}
    return make(
        CAMERA_INFO,
        header=header,
        height=camera.height,
        width=camera.width,
        distortion_model=camera.model,
        d=np.array(camera.distortion or camera.coefficients[:5]),
        k=camera.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([camera.matrix, np.zeros(3)]).ravel(),
        binning_x=0,
        binning_y=0,
        roi=make("sensor_msgs/msg/RegionOfInterest", **roi),
    )


def transform_message(make: Maker, header: Message, child: str, pose: Pose) -> Message:
    """Return the `TransformStamped` that places `child` in the header's frame."""
    transform = make(
        "geometry_msgs/msg/Transform",
        translation=xyz(make, "Vector3", pose[:3, 3]),
        rotation=quaternion(make, to_quaternion(pose)),
    )
    return make(
        "geometry_msgs/msg/TransformStamped",
        header=header,
        child_frame_id=child,
        transform=transform,
    )


def picture_message(header: Message, picture: Bytes) -> bytes:
    """Return a BGR picture as a serialised `Image`."""
    height, width, channels = picture.shape
    out = Writer().header(header).numbers("I", height, width).text("bgr8").numbers("B", 0)
    return out.numbers("I", width * channels).blob(picture.tobytes()).done()
