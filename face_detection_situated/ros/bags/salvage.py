"""Reading what a bag still holds when its recorder was killed or its file was cut short.

Such a file lacks the index that a reader starts from, so its records are walked from the front.
"""

import bz2
import io
import sqlite3
import struct
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame

from face_detection_situated.formats.compression import zstd

MAX_RECORD = 1 << 29  # bytes, also when decompressed
MCAP, ROS1, SQLITE = b"\x89MCAP0\r\n", b"#ROSBAG V2.0\n", b"SQLite format 3\0"
_DECOMPRESSORS: dict[bytes, Any] = {
    b"zstd": zstd.ZstdDecompressor,
    b"lz4": lz4.frame.LZ4FrameDecompressor,
    b"bz2": bz2.BZ2Decompressor,
}


class Channel(NamedTuple):
    """A topic, its message type, and whether it is serialised as in ROS 1."""

    topic: str
    kind: str
    ros1: bool = False


class Record(NamedTuple):
    """One serialised message. `time` is in nanoseconds."""

    channel: Channel
    time: int
    data: bytes


def _kind(name: str) -> str:
    """Return a type's name as ROS 2 spells it."""
    return name.replace("/", "/msg/") if name.count("/") == 1 else name


def _take(file: BinaryIO, size: int) -> bytes:
    data = file.read(min(size, MAX_RECORD))
    if len(data) < size:
        raise EOFError
    return data


def _sized(file: BinaryIO) -> bytes:
    return _take(file, int.from_bytes(_take(file, 4), "little"))


def _chunk(file: BinaryIO, size: int, compression: bytes) -> BinaryIO:
    """Return as much of a chunk as there is."""
    data = file.read(min(size, MAX_RECORD))
    if compression in _DECOMPRESSORS:
        data = _DECOMPRESSORS[compression]().decompress(data, MAX_RECORD)
    return io.BytesIO(data)


def _mcap(
    file: BinaryIO, names: dict[Any, Any], *, nested: bool = False
) -> Generator[Record, None, bool]:
    """Yield the messages, and return whether the end of the data was reached."""
    while head := file.read(9):
        code, size = struct.unpack("<BQ", head)
        if code == 6 and not nested:
            _take(file, 28)
            compression, (length,) = _sized(file), struct.unpack("<Q", _take(file, 8))
            yield from _mcap(_chunk(file, length, compression), names, nested=True)
            continue
        body = io.BytesIO(_take(file, size))
        if code == 3:
            number = _take(body, 2)
            names["schema", number] = _sized(body).decode()
        elif code == 4:
            number, schema = _take(body, 2), _take(body, 2)
            topic, kind = _sized(body).decode(), _kind(names.get(("schema", schema), ""))
            names[number] = Channel(topic, kind, ros1=_sized(body) == b"ros1")
        elif code == 5:
            number, time = struct.unpack("<2s4xQ8x", _take(body, 22))
            yield Record(names[number], time, body.read())
        elif code in {0, 15}:  # space that was never written, or the end of the data
            return bool(code)
    return False


def _fields(data: bytes) -> dict[bytes, bytes]:
    stream, fields = io.BytesIO(data), {}
    while stream.tell() < len(data):
        name, _, value = _sized(stream).partition(b"=")
        fields[name] = value
    return fields


def _ros1(file: BinaryIO, names: dict[Any, Any], *, nested: bool = False) -> Iterator[Record]:
    while head := file.read(4):
        header = _fields(_take(file, int.from_bytes(head, "little")))
        if header[b"op"] == b"\5" and not nested:
            # The chunk that was being written still has a size of zero.
            size = int.from_bytes(_take(file, 4), "little") or MAX_RECORD
            yield from _ros1(_chunk(file, size, header[b"compression"]), names, nested=True)
            continue
        data = _sized(file)
        if header[b"op"] == b"\7":
            kind = _kind(_fields(data)[b"type"].decode())
            names[header[b"conn"]] = Channel(header[b"topic"].decode(), kind, ros1=True)
        elif header[b"op"] == b"\2":
            sec, nanosec = struct.unpack("<II", header[b"time"])
            yield Record(names[header[b"conn"]], sec * 10**9 + nanosec, data)


def connect(path: Path) -> sqlite3.Connection:
    """Open a database to read. A recorder that was killed leaves its last messages in a log."""
    log = path.with_name(f"{path.name}-wal")
    mode = "mode=ro" if log.is_file() and log.stat().st_size else "immutable=1"
    return sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True)


def sqlite_channels(database: sqlite3.Connection) -> dict[int, Channel]:
    """Return a database's channels by their ids."""
    rows = database.execute("SELECT id, name, type FROM topics")
    return {number: Channel(topic, _kind(kind)) for number, topic, kind in rows}


def _sqlite(path: Path) -> Iterator[Record]:
    with closing(connect(path)) as database:
        database.execute("PRAGMA writable_schema=ON")  # which lets a short file be opened
        channels = sqlite_channels(database)
        query, last = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? LIMIT 1", -1
        while row := database.execute(query, (last,)).fetchone():
            last, channel, time, data = row
            yield Record(channels[channel], time, bytes(data))


class Walk:
    """The messages of one storage file, up to the first that is not whole.

    Attributes:
        whole: Once they have all been taken, whether the file says that there were no more.
    """

    def __init__(self, path: Path) -> None:
        self._path, self.whole = path, False

    def __iter__(self) -> Iterator[Record]:
        ends = EOFError, struct.error, LookupError, TypeError, ValueError, RuntimeError, OSError
        with self._path.open("rb") as file, suppress(*ends, zstd.ZstdError, sqlite3.DatabaseError):
            start = file.read(len(SQLITE))
            if start == SQLITE:
                yield from _sqlite(self._path)
            elif start.startswith(MCAP):
                file.seek(len(MCAP))
                self.whole = yield from _mcap(file, {})
            elif start.startswith(ROS1):
                file.seek(len(ROS1))
                yield from _ros1(file, {})
