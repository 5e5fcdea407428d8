"""The points of an organised `sensor_msgs/PointCloud2`, such as a depth camera gives."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.camera import check_image_size
from face_detection_situated.ros.messages.headers import Message

MAX_ASPECT = 3  # a spinning lidar's cloud is organised too, but far longer than high
_FLOATS = {7: "f4", 8: "f8"}  # by PointField's datatype


def is_cloud(message: Message) -> bool:
    """Return whether a message is a point cloud."""
    return hasattr(message, "point_step")


def is_from_camera(cloud: Message) -> bool:
    """Return whether a cloud has the rows and columns of a depth camera."""
    short, long = sorted((cloud.width, cloud.height))
    return bool(short > 1 and long <= MAX_ASPECT * short)


def coordinates(cloud: Message) -> list[NDArray[Any]]:
    """Return views of x, y and z, each in the cloud's rows and columns."""
    if not is_from_camera(cloud):
        raise InputError(
            f"the point cloud is {cloud.width}x{cloud.height}; as depth it must be organised like "
            "an image, so use the driver's depth image or its ordered cloud"
        )
    check_image_size(cloud.width, cloud.height)
    fields = {field.name: field for field in cloud.fields if field.datatype in _FLOATS}
    if not fields.keys() >= set("xyz"):
        raise InputError("the point cloud needs the floating-point fields x, y and z")
    order, shape = ">" if cloud.is_bigendian else "<", (cloud.height, cloud.width)
    # Some drivers leave `row_step` at 0, or give the whole cloud's size.
    packed = cloud.width * cloud.point_step
    padded = packed <= cloud.row_step <= len(cloud.data) // cloud.height
    steps = cloud.row_step if padded else packed, cloud.point_step
    try:
        return [
            np.ndarray(shape, order + _FLOATS[field.datatype], cloud.data, field.offset, steps)
            for field in map(fields.__getitem__, "xyz")
        ]
    except (TypeError, ValueError) as error:
        raise InputError("the point cloud holds fewer bytes than its size needs") from error
