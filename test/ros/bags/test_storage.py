"""Every message is read, however the files are packed and whatever their metadata says."""

import shutil
import sqlite3
import struct
from contextlib import closing

import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from face_detection_situated import InputError
from face_detection_situated.formats.compression import zstd
from face_detection_situated.ros.bags import storage
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.writer import BagWriter
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.simulation.rendering.robot_topics import static_tf

PLUGINS = pytest.mark.parametrize("plugin", [StoragePlugin.MCAP, StoragePlugin.SQLITE3])


def write(path, plugin=StoragePlugin.MCAP, mode=None, numbers=range(5)):
    writer = Writer(path, version=9, storage_plugin=plugin)
    if mode:
        writer.set_compression(mode, CompressionFormat.ZSTD)
    with writer:
        bag = BagWriter(writer)
        bag.write("/tf_static", numbers[0], static_tf(make))
        for number in numbers:
            bag.write("/count", number, make("std_msgs/msg/Int32", data=number))
    return next(file for file in path.iterdir() if file.suffix != ".yaml")


def read(path):
    with Bag(path) as bag:
        numbers = [message.data for *_, message in bag.messages(["/count"])]
        assert not bag.cut_short and bag.counts["/count"] == len(numbers)
        assert bag.first("/tf_static").transforms and round(bag.duration) == max(numbers)
    return numbers


@PLUGINS
@pytest.mark.parametrize("mode", [None, CompressionMode.FILE, CompressionMode.MESSAGE])
def test_a_folder_with_or_without_metadata_and_its_lone_file(tmp_path, plugin, mode):
    file = write(tmp_path / "bag", plugin, mode)
    assert read(file.parent) == read(file) == [0, 1, 2, 3, 4]
    (file.parent / "metadata.yaml").unlink()
    assert read(file.parent) == read(file.rename(tmp_path / "a #1?.dat")) == [0, 1, 2, 3, 4]


@PLUGINS
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("transient_local", "volatile"),
        ("storage_identifier: ", 'storage_identifier: "" #'),
        ("message_count: 5", "message_count: 0"),
        ("version: 9", "version: ["),
        ("- bag.", "- renamed."),
    ],
)
def test_edited_metadata_loses_nothing(tmp_path, plugin, old, new):
    metadata = write(tmp_path / "bag", plugin).with_name("metadata.yaml")
    assert old in metadata.read_text()
    metadata.write_text(metadata.read_text().replace(old, new))
    assert read(metadata) == [0, 1, 2, 3, 4]


def test_a_split_bag_is_read_in_order_without_strangers_and_names_what_it_lacks(tmp_path):
    (folder := tmp_path / "run").mkdir()
    for number in (0, 2, 10):
        write(tmp_path / f"{number}", numbers=[number]).rename(folder / f"run_{number}.mcap")
    (folder / "run_2.mcap.zstd").write_bytes(zstd.compress(b"half-written"))
    shutil.copy(folder / "run_0.mcap", folder / "copy.mcap")
    (folder / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {relative_file_paths: [run/run_0.mcap, run_1.mcap]}"
    )
    assert read(folder) == [0, 2, 10]
    with Bag(folder) as bag:
        assert bag.missing == ["run_1.mcap"]


def test_a_topic_of_a_type_that_cannot_be_read_harms_no_other(tmp_path):
    file, event = write(tmp_path / "bag", StoragePlugin.SQLITE3), "a/srv/Add_Event"
    with closing(sqlite3.connect(file)) as database, database:
        database.execute(
            "INSERT INTO topics VALUES (9, '/a/_service_event', ?, '', '?', '')", [event]
        )
        database.execute("INSERT INTO message_definitions VALUES (9, ?, '?', '---', '')", [event])
        database.execute("INSERT INTO messages VALUES (99, 9, 1, x'00')")
    assert read(file) == [0, 1, 2, 3, 4]


def test_messages_that_are_still_in_the_databases_log_are_read(tmp_path):
    file = write(tmp_path / "bag", StoragePlugin.SQLITE3)
    with closing(sqlite3.connect(file, isolation_level=None)) as recorder:
        recorder.execute("PRAGMA journal_mode=WAL")
        recorder.execute("INSERT INTO messages VALUES (99, 2, 5000000000, x'0001000005000000')")
        assert read(shutil.copytree(file.parent, tmp_path / "killed")) == [0, 1, 2, 3, 4, 5]


def test_an_mcap_file_without_an_index_is_whole(tmp_path):
    data = (file := write(tmp_path / "bag")).read_bytes()
    (summary,) = struct.unpack_from("<Q", data, len(data) - 28)
    file.write_bytes(data[:summary] + data[-37:-28] + bytes(20) + data[-8:])
    assert read(file) == [0, 1, 2, 3, 4]


def test_what_is_no_bag_or_too_large_to_unpack_is_refused(tmp_path, monkeypatch):
    (tmp_path / "a.mcap").write_text("version https://git-lfs.github.com/spec/v1")
    (tmp_path / "empty").mkdir()
    packed = write(tmp_path / "bag", mode=CompressionMode.FILE)
    monkeypatch.setattr(storage, "DISK_RESERVE", 1 << 60)
    for path, cause in (("a.mcap", "not an MCAP"), ("empty", "no .mcap"), (packed, "TMPDIR")):
        with pytest.raises(InputError, match=cause):
            Bag(tmp_path / path)


def test_a_last_file_that_was_never_written_costs_only_itself(tmp_path):
    write(tmp_path / "bag").rename(tmp_path / "bag/bag_0.mcap")
    (tmp_path / "bag/bag_1.mcap").write_bytes(bytes(4096))
    with Bag(tmp_path / "bag") as bag:
        assert bag.cut_short and bag.counts["/count"] == 5
