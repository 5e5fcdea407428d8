"""Reading ROS 1 and ROS 2 bags."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from face_detection_situated.base.errors import InputError
from face_detection_situated.ros.bags import salvage
from face_detection_situated.ros.messages.cdr import deserialise
from face_detection_situated.ros.messages.definitions import DEFINITIONS
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.stream.transforms import TF_MESSAGE


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged file surfaces as any of its decoders' errors
        raise InputError(f"cannot read the bag {path}: {error or type(error).__name__}") from error


@cache
def _ros1_types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    for name in {TF_MESSAGE, "tf/msg/tfMessage"} - store.types.keys():
        store.register(get_types_from_msg(DEFINITIONS[TF_MESSAGE], name))
    return store


class Bag:
    """An open bag: a ROS 1 file, or a ROS 2 folder, `.mcap` or `.db3` file.

    Attributes:
        types: The message type of each topic that has messages.
        counts: How many each has.
        duration: In seconds.
        cut_short: Whether its end is missing, so that it gives only the messages before that.
    """

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"the bag {path} does not exist")
        self.path = path.parent if path.name == "metadata.yaml" else path
        self._is_ros1 = self.path.name.endswith((".bag", ".bag.active"))
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        self.cut_short, self._open = False, ExitStack()
        try:
            self._read_index()
        except InputError:
            if not self._walk():
                raise

    def _read_index(self) -> None:
        with _reading(self.path):
            reader = AnyReader([self.path], default_typestore=get_typestore(Stores.ROS2_JAZZY))
            self._reader = self._open.enter_context(reader)
            self.duration = reader.duration / 1e9
            for connection in reader.connections:
                if connection.msgcount:
                    self.types[connection.topic] = connection.msgtype
                    self.counts[connection.topic] += connection.msgcount

    def _walk(self) -> bool:
        """Take stock of a bag with no index. Return whether it holds anything."""
        self.cut_short, first = True, None
        with _reading(self.path):
            for topic, kind, time, _ in self._records(None):
                first = time if first is None else first
                self.types[topic], self.duration = kind, (time - first) / 1e9
                self.counts[topic] += 1
        return bool(self.counts)

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: Any) -> None:
        self._open.close()

    def _records(self, topics: Collection[str] | None) -> Iterator[salvage.Record]:
        if self.cut_short:
            for file in salvage.storage_files(self.path):
                yield from (r for r in salvage.records(file) if topics is None or r.topic in topics)
        elif connections := [c for c in self._reader.connections if c.topic in (topics or ())]:
            for connection, time, data in self._reader.messages(connections):
                yield salvage.Record(connection.topic, connection.msgtype, time, data)

    def _decode(self, data: bytes, kind: str) -> Message:
        if not self.cut_short:
            return self._reader.deserialize(data, kind)
        if self._is_ros1:
            return _ros1_types().deserialize_ros1(data, kind)
        return deserialise(data, kind)

    def messages(
        self, topics: Collection[str], raw: Collection[str] = ()
    ) -> Iterator[tuple[str, float, Message | InputError]]:
        """Yield each message's topic, its recording time, and the message or why it is corrupt.

        A ROS 2 bag's messages on the `raw` topics stay bytes.
        """
        raw = () if self._is_ros1 else raw
        with _reading(self.path):
            for topic, kind, time, data in (
                self._records(topics) if self.types.keys() & topics else ()
            ):
                try:
                    message = bytes(data) if topic in raw else self._decode(data, kind)
                except Exception as error:
                    message = InputError(f"a message on {topic} is corrupt: {error}")
                yield topic, time / 1e9, message

    def first(self, topic: str) -> Message | None:
        """Return a topic's first readable message."""
        readable = (m for _, _, m in self.messages([topic]) if not isinstance(m, InputError))
        return next(readable, None)

    def beginning(self) -> Path | None:
        """Return the first file of the split bag that this is a later file of, if it is one."""
        stem, _, number = self.path.stem.rpartition("_")
        first = self.path.with_name(f"{stem}_0{self.path.suffix}") if number.isdigit() else None
        return first if first and first != self.path and first.is_file() else None
