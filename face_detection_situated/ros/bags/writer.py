"""Writing ROS 2 bags without ROS."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import replacing
from face_detection_situated.ros.messages.cdr import typestore
from face_detection_situated.ros.messages.headers import Message

BAG_VERSION: Final = 8  # Humble cannot read the QoS of version 9

_UNLIMITED = QosTime(0, 0)
_LATCHED = Qos(
    QosHistory.KEEP_LAST,
    1,
    QosReliability.RELIABLE,
    QosDurability.TRANSIENT_LOCAL,
    _UNLIMITED,
    _UNLIMITED,
    QosLiveliness.AUTOMATIC,
    _UNLIMITED,
    avoid_ros_namespace_conventions=False,
)


class BagWriter:
    """Adds topics as their first messages come."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Connection] = {}

    def write(self, topic: str, time: float, message: Message) -> None:
        """Record a message from `make` at a time in seconds."""
        kind = message.__msgtype__
        self.write_serialised(topic, time, kind, typestore().serialize_cdr(message, kind))

    def write_serialised(
        self, topic: str, time: float, kind: str, data: bytes | memoryview
    ) -> None:
        """Record a message's CDR bytes."""
        if topic not in self._connections:
            offered = [_LATCHED] if topic.endswith("tf_static") else []
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=typestore(), offered_qos_profiles=offered
            )
        self._writer.write(self._connections[topic], round(time * 1e6) * 1000, data)


@contextmanager
def writing_bag(path: Path) -> Iterator[BagWriter]:
    """Write an MCAP bag that appears at `path` only when it is complete."""
    if path.exists():
        raise InputError(f"cannot write the bag {path}: it exists already")
    with (
        replacing(path) as draft,
        Writer(draft, version=BAG_VERSION, storage_plugin=StoragePlugin.MCAP) as bag,
    ):
        yield BagWriter(bag)
