"""A room map as a `sensor_msgs/PointCloud2`, and back."""

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.mapping.map_file import MAP_POINT
from face_detection_situated.mapping.room_map import MAX_POINTS, RoomMap
from face_detection_situated.ros.messages.headers import Message, frame_of
from face_detection_situated.ros.messages.sensors import Maker

POINT_CLOUD, ROOM_TOPIC = "sensor_msgs/msg/PointCloud2", "room_map"
_FLOAT32 = 7
_NAMES = MAP_POINT.names or ()


def cloud_message(make: Maker, header: Message, room: RoomMap) -> Message:
    """Return the map's points, with the fields x, y, z, sigma and intensity."""
    fields = [
        make("sensor_msgs/msg/PointField", name=name, offset=4 * at, datatype=_FLOAT32, count=1)
        for at, name in enumerate(_NAMES)
    ]
    return make(
        POINT_CLOUD,
        header=header,
        height=1,
        width=len(room),
        fields=fields,
        is_bigendian=False,
        point_step=MAP_POINT.itemsize,
        row_step=MAP_POINT.itemsize * len(room),
        data=room.points.astype("<f4").ravel().view(np.uint8),
        is_dense=True,
    )


def room_from_cloud(cloud: Message) -> RoomMap:
    """Undo `cloud_message`. Any layout will do, and sigma and intensity may be missing."""
    offsets = {field.name: field.offset for field in cloud.fields if field.datatype == _FLOAT32}
    if not offsets.keys() >= set("xyz") or not frame_of(cloud):
        raise InputError("a room map needs a frame, and float32 fields x, y and z")
    if cloud.width * cloud.height > 10 * MAX_POINTS:
        raise InputError(f"a room map may hold at most {10 * MAX_POINTS} points")
    points = np.full((cloud.height, cloud.width, 5), (0, 0, 0, 0.05, np.nan), np.float32)
    kind, strides = ">f4" if cloud.is_bigendian else "<f4", (cloud.row_step, cloud.point_step)
    try:
        for column, name in enumerate(_NAMES if points.size else ()):
            if name in offsets:
                shape = points.shape[:2]
                points[..., column] = np.ndarray(shape, kind, cloud.data, offsets[name], strides)
    except (TypeError, ValueError) as error:
        raise InputError("the room map holds fewer bytes than its size and steps need") from error
    return RoomMap(points.reshape(-1, 5), frame_of(cloud))
