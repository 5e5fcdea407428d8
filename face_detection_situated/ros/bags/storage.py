"""A bag's storage files. Each describes itself, so `metadata.yaml` need not be right, or there."""

import re
import shutil
import sqlite3
import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from rosbags import rosbag1
from rosbags.rosbag2.storage_mcap import McapReader

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import parse_yaml, read_text
from face_detection_situated.formats.compression import ZSTD, zstd
from face_detection_situated.formats.file_kinds import BAG_METADATA, STORAGE_SUFFIXES, by_number
from face_detection_situated.ros.bags import salvage
from face_detection_situated.ros.bags.salvage import MCAP, ROS1, SQLITE, Channel, Record

MAX_METADATA_BYTES = 16 << 20
BLOCK = 1 << 20  # bytes that are decompressed at a time
DISK_RESERVE = 256 << 20  # bytes that decompressing leaves free

_NUMBERED = re.compile(r"(.*_)(\d+)(\.[^_]+)")


def _listed(folder: Path) -> list[str]:
    """Return the names of the files that a folder's metadata lists, if it can be read."""
    try:
        document = parse_yaml(
            read_text(folder / BAG_METADATA, MAX_METADATA_BYTES), folder / BAG_METADATA
        )
        paths = document["rosbag2_bagfile_information"]["relative_file_paths"]
        return [Path(path).name for path in paths]
    except (InputError, LookupError, TypeError):
        return []


def _plain(name: str) -> str:
    return re.sub(r"\.zstd?$", "", name)


def _series(name: str) -> str:
    """Return what the files of one split bag have in common."""
    return _NUMBERED.sub(r"\1\3", _plain(name))


def storage_files(path: Path) -> tuple[list[Path], list[str]]:
    """Return a bag's files in the order of their recording, and the names of any that it lacks."""
    if not path.is_dir():
        return [path], []
    found: dict[str, Path] = {}
    # A recorder that was killed while it compressed a file leaves both, and the plain one is whole.
    for file in sorted(path.iterdir()):
        if file.name.endswith(STORAGE_SUFFIXES) and not file.name.startswith("."):
            found.setdefault(_plain(file.name), file)
    if not found:
        raise InputError("it holds no .mcap or .db3 file")
    # The metadata tells the bag's own files from others beside them, unless they were renamed.
    listed = _listed(path) if len(found) > 1 or _NUMBERED.fullmatch(min(found)) else []
    own = [name for name in found if _series(name) in map(_series, listed)]
    missing = [name for name in listed if own and _plain(name) not in found]
    names = sorted(own or found, key=by_number)
    return [found[name] for name in names], missing


def first_of_series(path: Path) -> Path | None:
    """Return the first file of the split bag that this is a later file of, if it lies beside it."""
    first = path.with_name(_NUMBERED.sub(r"\g<1>0\3", path.name)) if path.name else path
    return first if first != path and first.is_file() else None


class Storage:
    """One MCAP, SQLite or ROS 1 file, plain or compressed by zstd. `stack` closes it.

    Attributes:
        counts: How many messages each channel has.
        span: The first and the last recording time, in nanoseconds.
        cut_short: Whether its end is missing.
        foreign: Whether it begins like none of the three.
    """

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._path, self._stack = path, stack
        self.counts: Counter[Channel] = Counter()
        self.span, self.cut_short = (0, 0), False
        self._channels: dict[int, Channel] = {}
        self._index: Any = None
        if self._start().startswith(ZSTD):
            self._decompress()
        start = self._start()
        openers = {MCAP: self._open_mcap, SQLITE: self._open_sqlite, ROS1: self._open_ros1}
        opener = next((each for magic, each in openers.items() if start.startswith(magic)), None)
        self.foreign = opener is None and bool(start)
        # A damaged index surfaces as any of its decoders' errors.
        with suppress(Exception):
            self._index = opener and opener()
        if self._index is None:
            self._take_stock()

    def _start(self) -> bytes:
        with self._path.open("rb") as file:
            return file.read(len(SQLITE))

    def _decompress(self) -> None:
        folder = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="fds-bag-"))
        plain, room = Path(folder, "storage"), shutil.disk_usage(folder).free - DISK_RESERVE
        ends = suppress(EOFError, zstd.ZstdError)  # and then the plain file is cut short too
        with zstd.open(self._path) as source, plain.open("wb") as target, ends:
            while block := source.read1(BLOCK):
                if target.tell() + len(block) > room:
                    raise InputError(
                        f"there is no room to decompress {self._path.name} in "
                        f"{tempfile.gettempdir()}; set TMPDIR to a larger disk"
                    )
                target.write(block)
        self._path = plain

    def _open_mcap(self) -> McapReader | None:
        reader = McapReader(self._path)
        reader.open()
        self._stack.callback(reader.close)
        indexed = sum(sum(chunk.channel_count.values()) for chunk in reader.chunks)
        counted = sum(each.msgcount for each in reader.connections)
        if not indexed == counted == reader.metadata.message_count:
            return None  # MCAP's indexes are optional
        self._count(reader.connections, ros1=False)
        self.span = reader.metadata.start_time, reader.metadata.end_time
        return reader

    def _open_ros1(self) -> rosbag1.Reader:
        reader = self._stack.enter_context(rosbag1.Reader(self._path))
        self._count(reader.connections, ros1=True)
        self.span = reader.start_time, reader.end_time
        return reader

    def _count(self, connections: list[Any], *, ros1: bool) -> None:
        for each in connections:
            self._channels[each.id] = Channel(each.topic, each.msgtype, ros1)
            self.counts[self._channels[each.id]] += each.msgcount

    def _open_sqlite(self) -> sqlite3.Connection:
        database = self._stack.enter_context(closing(salvage.connect(self._path)))
        self._channels = salvage.sqlite_channels(database)
        query = (
            "SELECT topic_id, count(*), min(timestamp), max(timestamp) FROM messages "
            "NOT INDEXED GROUP BY topic_id"
        )
        if rows := database.execute(query).fetchall():
            self.span = min(row[2] for row in rows), max(row[3] for row in rows)
        for number, count, *_ in rows:
            self.counts[self._channels[number]] += count
        return database

    def _take_stock(self) -> None:
        """Count the messages of a file that has no usable index."""
        self.counts.clear()
        walk = salvage.Walk(self._path)
        for record in walk:
            first, last = self.span if self.counts else (record.time, record.time)
            self.span = min(first, record.time), max(last, record.time)
            self.counts[record.channel] += 1
        self.cut_short = not walk.whole

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the messages of some topics, in the order of their recording."""
        if not any(count and channel.topic in topics for channel, count in self.counts.items()):
            return
        wanted = {key: each for key, each in self._channels.items() if each.topic in topics}
        if self._index is None:
            yield from (each for each in salvage.Walk(self._path) if each.channel.topic in topics)
        elif isinstance(self._index, sqlite3.Connection):
            query = (
                "SELECT topic_id, timestamp, data FROM messages "
                f"WHERE topic_id IN ({','.join('?' * len(wanted))}) ORDER BY timestamp"
            )
            for number, time, data in self._index.execute(query, list(wanted)):
                yield Record(wanted[number], time, data)
        else:
            connections = [each for each in self._index.connections if each.id in wanted]
            for connection, time, data in self._index.messages(connections):
                yield Record(wanted[connection.id], time, data)
