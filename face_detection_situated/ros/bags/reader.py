"""Reading ROS 1 and ROS 2 bags."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from face_detection_situated.base.errors import InputError
from face_detection_situated.formats.compression import ZSTD, decompress
from face_detection_situated.formats.file_kinds import BAG_METADATA
from face_detection_situated.ros.bags import realsense
from face_detection_situated.ros.bags.salvage import MAX_RECORD, Channel
from face_detection_situated.ros.bags.storage import Storage, storage_files
from face_detection_situated.ros.messages.camera_types import (
    CAMERA_DEFINITIONS,
    COMPRESSED_VIDEO,
    FFMPEG_PACKET,
)
from face_detection_situated.ros.messages.cdr import deserialise
from face_detection_situated.ros.messages.definitions import DEFINITIONS
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.stream.transforms import TF_MESSAGE

_ROS1_DEFINITIONS = {
    TF_MESSAGE: DEFINITIONS[TF_MESSAGE],
    "tf/msg/tfMessage": DEFINITIONS[TF_MESSAGE],
    COMPRESSED_VIDEO: CAMERA_DEFINITIONS[COMPRESSED_VIDEO],
    FFMPEG_PACKET: CAMERA_DEFINITIONS[FFMPEG_PACKET].replace("bool is_bigendian\n", ""),
}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # a damaged file surfaces as any of its decoders' errors
        raise InputError(f"cannot read the bag {path}: {error or type(error).__name__}") from error


@cache
def _ros1_types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    for name in _ROS1_DEFINITIONS.keys() - store.types.keys():
        store.register(get_types_from_msg(_ROS1_DEFINITIONS[name], name))
    return store


class Bag:
    """An open bag: a ROS 2 folder, or one storage file of ROS 1 or ROS 2.

    Attributes:
        types: The message type of each topic that has messages.
        counts: How many each has.
        duration: In seconds.
        cut_short: Whether a file's end is missing, so that it gives only the messages before that.
        missing: The names of the files that its metadata lists and its folder lacks.
    """

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"the bag {path} does not exist")
        self.path = path.parent if path.name == BAG_METADATA else path
        self.types: dict[str, str] = {}
        self.counts: Counter[str] = Counter()
        with _reading(self.path), ExitStack() as stack:
            files, self.missing = storage_files(self.path)
            self._files = [Storage(file, stack) for file in files]
            self.cut_short = any(file.cut_short for file in self._files)
            for file in self._files:
                for channel, count in (+file.counts).items():
                    self.types[channel.topic] = channel.kind
                    self.counts[channel.topic] += count
            if all(file.foreign for file in self._files):
                raise InputError(f"{files[0].name} is not an MCAP, SQLite or ROS 1 bag file")
            if self.cut_short and not self.counts:
                raise InputError("it was cut short before its first message")
            self._open = stack.pop_all()
        times = [time for file in self._files if +file.counts for time in file.span] or [0]
        self.duration = (max(times) - min(times)) / 1e9
        self._firsts: dict[str, Message | None] = {}

    def __enter__(self) -> "Bag":
        return self

    def __exit__(self, *_: Any) -> None:
        self._open.close()

    def _decode(self, channel: Channel, data: bytes, *, raw: bool) -> Message:
        stream, unit = realsense.stream_of(channel.topic), 0.0
        if channel.ros1:
            if stream:
                data, unit = realsense.split_unit(data, channel.kind)
            message = _ros1_types().deserialize_ros1(memoryview(data), channel.kind)
        else:
            if data[: len(ZSTD)] == ZSTD:  # rosbag2's compression of each message
                data = decompress(data, MAX_RECORD)
            if raw:
                return bytes(data)
            message = deserialise(data, channel.kind)
        return realsense.as_ros(message, channel.topic, unit, self.first) if stream else message

    def messages(
        self, topics: Collection[str], raw: Collection[str] = ()
    ) -> Iterator[tuple[str, float, Message | InputError]]:
        """Yield each message's topic, its recording time, and the message or why it is corrupt.

        A ROS 2 bag's messages on the `raw` topics stay bytes.
        """
        with _reading(self.path):
            for file in self._files:
                for channel, time, data in file.records(topics):
                    try:
                        message = self._decode(channel, data, raw=channel.topic in raw)
                    except Exception as error:
                        message = InputError(f"a message on {channel.topic} is corrupt: {error}")
                    yield channel.topic, time / 1e9, message

    def first(self, topic: str) -> Message | None:
        """Return a topic's first readable message."""
        if topic not in self._firsts:
            readable = (m for _, _, m in self.messages([topic]) if not isinstance(m, InputError))
            self._firsts[topic] = next(readable, None)
        return self._firsts[topic]
