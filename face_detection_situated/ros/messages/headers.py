"""Stamps and frame names."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

# A ROS message from rclpy or from a bag. The two have the same fields but no common type.
Message = Any


@dataclass
class Undecodable:
    """Stands for an image whose pixels could not be had, so that it is still accounted for."""

    header: Message
    cause: str
    data: bytes = b""


def nanoseconds(message: Message) -> int:
    """Return a message's stamp, exactly."""
    stamp = message.header.stamp
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def seconds(message: Message) -> float:
    """Return a message's stamp."""
    return nanoseconds(message) / 10**9


def arrival(message: Message, now: float) -> float:
    """Return when a message arrived. A live input notes that, since it takes its messages later."""
    return getattr(message, "arrival", now)


def frame_of(message: Message) -> str:
    """Return a message's frame, without the leading slash that ROS 1 allowed."""
    return str(message.header.frame_id).lstrip("/")


def in_frame(header: Message, frame: str) -> Message:
    """Return a header with the same stamp and another frame."""
    return SimpleNamespace(stamp=header.stamp, frame_id=frame)
