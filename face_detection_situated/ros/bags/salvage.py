"""Reading what a bag still holds when its recorder was killed or its file was cut short.

Such a file lacks the index that a reader starts from, so its records are walked from the front.
"""

import bz2
import io
import sqlite3
import struct
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_RECORD = 1 << 29  # bytes, also when decompressed
_MCAP, _ROS1, _SQLITE = b"\x89MCAP0\r\n", b"#ROSBAG V2.0\n", b"SQLite format 3\0"
_DECOMPRESSORS: dict[bytes, Any] = {
    b"zstd": zstd.ZstdDecompressor,
    b"lz4": lz4.frame.LZ4FrameDecompressor,
    b"bz2": bz2.BZ2Decompressor,
}


class Record(NamedTuple):
    """One serialised message. `time` is in nanoseconds."""

    topic: str
    kind: str
    time: int
    data: bytes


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


def _mcap(file: BinaryIO, names: dict[Any, Any], *, nested: bool = False) -> Iterator[Record]:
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
            names[number] = _sized(body).decode(), names.get(("schema", schema), "")
        elif code == 5:
            number, time = struct.unpack("<2s4xQ8x", _take(body, 22))
            yield Record(names[number][0], names[number][1], time, body.read())
        elif code in {0, 15}:  # space that was never written, or the end of the data
            return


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
            kind = _fields(data)[b"type"].decode().replace("/", "/msg/")
            names[header[b"conn"]] = header[b"topic"].decode(), kind
        elif header[b"op"] == b"\2":
            (topic, kind), (sec, nanosec) = (
                names[header[b"conn"]],
                struct.unpack("<II", header[b"time"]),
            )
            yield Record(topic, kind, sec * 10**9 + nanosec, data)


def _sqlite(path: Path) -> Iterator[Record]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        database.execute("PRAGMA writable_schema=ON")  # which lets a short file be opened
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        query, last = "SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? LIMIT 1", -1
        while row := database.execute(query, (last,)).fetchone():
            last, topic, time, data = row
            yield Record(topics[topic][0], topics[topic][1], time, bytes(data))


def records(path: Path) -> Iterator[Record]:
    """Yield the messages of one storage file, up to the first that is not whole."""
    ends = EOFError, struct.error, LookupError, TypeError, ValueError, RuntimeError, OSError
    with path.open("rb") as file, suppress(*ends, zstd.ZstdError, sqlite3.DatabaseError):
        start = file.read(len(_SQLITE))
        if start == _SQLITE:
            yield from _sqlite(path)
        for magic, walk in ((_MCAP, _mcap), (_ROS1, _ros1)):
            if start.startswith(magic):
                file.seek(len(magic))
                yield from walk(file, {})


def storage_files(path: Path) -> list[Path]:
    """Return a bag's files in the order of their recording."""
    files = (
        [p for p in path.iterdir() if p.suffix in {".mcap", ".db3"}] if path.is_dir() else [path]
    )
    return sorted(files, key=lambda file: (len(file.name), file.name))
