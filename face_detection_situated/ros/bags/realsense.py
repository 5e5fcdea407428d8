"""The bags of the RealSense SDK and its Viewer, which use ROS 1's format but not its conventions.

A stream such as `/device_0/sensor_1/Color_0` has no TF frame, so its name serves as one.
"""

import re
import struct
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache

from face_detection_situated.base.errors import InputError
from face_detection_situated.geometry.poses import from_quaternion, inverse
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.images import IMAGE
from face_detection_situated.ros.messages.sensors import header_message, transform_message
from face_detection_situated.ros.stream.transforms import TF_MESSAGE

_STREAM = re.compile(r"/(device_\d+/sensor_\d+/[A-Za-z]+_\d+)/")
_EXTRINSICS = re.compile(r"/(device_\d+)/sensor_\d+/\w+/tf/(\d+)")

# The SDK projects all three kinds of Brown and Conrady's model in the same direction.
_LENS_MODELS = {
    "none": "plumb_bob",
    "brown conrady": "plumb_bob",
    "inverse brown conrady": "plumb_bob",
    "modified brown conrady": "plumb_bob",
    "kannala brandt4": "equidistant",
}
_ENCODINGS = {"YUYV": "yuyv", "16UC1": "mono16"}
_UNIT = struct.Struct("<f")
_IMAGE_FIELDS = (12, 8, 5)  # bytes before each field of variable length: frame, encoding, data


@lru_cache(maxsize=256)
def stream_of(topic: str) -> str:
    """Return the SDK's stream that a topic belongs to, or nothing."""
    return match[1] if (match := _STREAM.match(topic)) else ""


def split_unit(data: bytes, kind: str) -> tuple[bytes, float]:
    """Return a ROS 1 message without the depth unit that newer SDKs append, and that unit or 0."""
    end = 0
    for fixed in _IMAGE_FIELDS if kind == IMAGE else ():
        end += fixed + 4
        end += int.from_bytes(data[end - 4 : end], "little")
    if kind != IMAGE or len(data) != end + _UNIT.size:
        return data, 0.0
    return data[:end], _UNIT.unpack_from(data, end)[0]


def as_ros(message: Message, topic: str, unit: float, first: Callable[[str], Message]) -> Message:
    """Give one of a stream's messages ROS's names. `first` returns a topic's first message."""
    stream = stream_of(topic)
    if hasattr(message, "header"):
        message.header.frame_id = stream
    if hasattr(message, "distortion_model"):
        name = message.distortion_model.lower().replace("_", " ")
        message.distortion_model = _LENS_MODELS.get(name, message.distortion_model)
        if name == "none":
            return replace(message, **{"D" if hasattr(message, "D") else "d": ()})
    elif hasattr(message, "step"):
        message.encoding = _ENCODINGS.get(message.encoding, message.encoding)
        option = first(f"/{stream.rpartition('/')[0]}/option/Depth Units/value")
        message.depth_unit = unit if unit > 0 else option.data if option else 0.0
    return message


def extrinsics_topics(topics: Iterable[str]) -> list[str]:
    """Return the topics that place a stream in its device."""
    return [topic for topic in topics if _EXTRINSICS.fullmatch(topic)]


def extrinsics_as_tf(topic: str, transform: Message) -> Message:
    """Return a static `TFMessage` for a transform from a device's reference to one stream."""
    t, q = transform.translation, transform.rotation
    if not any((q.x, q.y, q.z, q.w)):
        raise InputError(f"{topic} holds no rotation")
    pose = inverse(from_quaternion((t.x, t.y, t.z), (q.x, q.y, q.z, q.w)))
    header = header_message(make, 0, _EXTRINSICS.sub(r"\1/reference_\2", topic))
    return make(TF_MESSAGE, transforms=[transform_message(make, header, stream_of(topic), pose)])
