"""CDR, the bytes of a ROS 2 message, on a topic and in a bag alike.

rclpy builds a Python object for every field and copies every array, which costs more than finding
the faces. So messages are taken and sent as bytes. Decoded arrays are views into those bytes.
"""

import struct
from functools import cache
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from face_detection_situated.base.errors import InputError
from face_detection_situated.ros.messages.camera_types import CAMERA_DEFINITIONS
from face_detection_situated.ros.messages.definitions import DEFINITIONS
from face_detection_situated.ros.messages.headers import Message

LITTLE_ENDIAN = b"\0\1\0\0"  # a message starts with this, and fields are aligned from its end
HEADER_STAMP_END = len(LITTLE_ENDIAN) + 8


@cache
def typestore() -> Typestore:
    """Return the standard message types, with cameras' and those that the nodes publish."""
    store = get_typestore(Stores.ROS2_JAZZY)
    for name, text in (DEFINITIONS | CAMERA_DEFINITIONS).items():
        store.register(get_types_from_msg(text, name))
    return store


def make(kind: str, /, **fields: Any) -> Message:
    """Return a message from its type, such as "geometry_msgs/msg/Point", and all of its fields."""
    return typestore().types[kind](**fields)


def deserialise(data: bytes, kind: str) -> Message:
    """Return the message in some bytes."""
    try:
        return typestore().deserialize_cdr(memoryview(data), kind)
    except Exception as error:  # the generated decoders raise whatever a bad length leads to
        raise InputError(f"it is not a valid {kind}: {error!r}") from error


class Writer:
    """Writes a message's fields in their order. Each method returns the writer."""

    __slots__ = ("_data",)

    def __init__(self) -> None:
        self._data = bytearray()

    def numbers(self, code: str, *values: float) -> "Writer":
        """Write numbers of one `struct` type: "b", "B", "i", "I", "f" or "d"."""
        padding = -len(self._data) % struct.calcsize(code)
        self._data += struct.pack(f"<{padding}x{len(values)}{code}", *values)
        return self

    def count(self, length: int) -> "Writer":
        """Begin a sequence."""
        self._data += bytes(-len(self._data) % 4) + length.to_bytes(4, "little")
        return self

    def blob(self, data: bytes) -> "Writer":
        """Write a sequence of bytes."""
        self.count(len(data))._data += data
        return self

    def text(self, value: str) -> "Writer":
        """Write a string."""
        return self.blob(value.encode() + b"\0")

    def header(self, header: Message, frame: str | None = None) -> "Writer":
        """Write a `std_msgs/Header`, with another `frame` if one is given."""
        self.numbers("i", header.stamp.sec).count(header.stamp.nanosec)
        return self.text(header.frame_id if frame is None else frame)

    def done(self) -> bytes:
        """Return the message."""
        return LITTLE_ENDIAN + self._data
