"""Making rclpy messages by the name of their type."""

import array
import importlib
from functools import cache
from typing import Any

from face_detection_situated.ros.messages.headers import Message

STRING = "std_msgs/msg/String"


@cache
def message_type(kind: str) -> Any:
    """Return the class of a type such as "sensor_msgs/msg/Image"."""
    package, _, name = kind.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), name)


def make(kind: str, /, **fields: Any) -> Message:
    """Return a message that can be published."""
    # rclpy copies any other sequence one checked element at a time.
    for name, code in (("data", "B"), ("d", "d")):
        if name in fields:
            fields[name] = array.array(code, fields[name].tobytes())
    return message_type(kind)(**fields)
