"""Bags as they really come: any encoding, looping, split, late, or cut short."""

import json
import shutil

import forms
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from face_detection_situated import PlacePrior
from face_detection_situated.ros.bags import salvage
from face_detection_situated.ros.bags.reader import Bag
from face_detection_situated.ros.bags.storage import storage_files
from face_detection_situated.ros.bags.writer import BagWriter, writing_bag
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.simulation.rendering.robot_topics import static_tf


def fill(bag, stamps, form=None, static=True, tf_delay=0.0):
    timed = [
        (100 + index / 10 + tf_delay * (topic == "/tf"), topic, message)
        for index, stamp in enumerate(stamps)
        for topic, message in forms.messages(make, stamp, **form or {})
    ]
    for time, topic, message in [(100, "/tf_static", static_tf(make))] * static + sorted(
        timed, key=lambda row: row[0]
    ):
        bag.write(topic, time, message)


def write(path, stamps, **options):
    with writing_bag(path) as bag:
        fill(bag, stamps, **options)
    return path


def run(fds, path, *options):
    status, printed, complaints = fds("bag", path, "--quiet", *options)
    assert status == 0, complaints
    return [json.loads(line)["faces"] for line in printed.splitlines()], complaints


def check(faces, form=None):
    centres = [(x + w / 2, y + h / 2) for x, y, w, h in (face["box"] for face in faces)]
    forms.assert_the_scene(form or {}, centres, [face["position"] for face in faces])


@pytest.mark.parametrize("name", forms.RAW | forms.PACKED | forms.CARRIED)
def test_every_form_gives_the_same_faces_and_positions(fds, tmp_path, name):
    form = (forms.RAW | forms.PACKED | forms.CARRIED)[name]
    frames, complaints = run(fds, write(tmp_path / "bag", [100, 100.1], form=form))
    for faces in frames:
        check(faces, form)
        assert name not in forms.CARRIED or all(f["covariance"][2][2] < 0.01 for f in faces)
    assert len(frames) == 2 and frames[0][0]["id"] in {face["id"] for face in frames[1]}
    assert ("not calibrated" in complaints) if name == "uncalibrated" else not complaints


@pytest.mark.parametrize(("stamps", "delay"), [([9, 9.1, 9.2, 5, 5.1], 0), ([5, 5.1, 5.2], 0.45)])
def test_a_looping_bag_and_late_tf_still_place_every_face(fds, tmp_path, stamps, delay):
    frames, _ = run(fds, write(tmp_path / "bag", stamps, tf_delay=delay), "--frame", "odom")
    assert len(frames) == len(stamps)
    assert all(len(faces) == 2 and all(f["frame_position"] for f in faces) for faces in frames)


def test_a_later_file_of_a_split_bag_takes_static_tf_from_the_first(fds, tmp_path):
    (tmp_path / "split").mkdir()
    for part in range(2):
        whole = write(tmp_path / f"{part}", [5 + part, 5.1 + part], static=not part)
        shutil.copy(next(whole.glob("*.mcap")), tmp_path / f"split/run_{part}.mcap")
    frames, _ = run(fds, tmp_path / "split/run_1.mcap", "--frame", "odom")
    assert len(frames) == 2 and frames[0][0]["frame_position"]
    assert len(run(fds, tmp_path / "split")[0]) == 4
    frames, complaints = run(fds, tmp_path / "1")
    check(frames[0])
    assert "TF ends at 'camera_optical_frame'" in complaints


@pytest.mark.parametrize("metadata", [True, False])
@pytest.mark.parametrize("storage", ["mcap", "zstd", "sqlite3"])
def test_a_truncated_bag_gives_what_it_holds_and_says_so(fds, tmp_path, storage, metadata):
    plugin = StoragePlugin.SQLITE3 if storage == "sqlite3" else StoragePlugin.MCAP
    writer = Writer(tmp_path / "bag", version=9, storage_plugin=plugin)
    if storage == "zstd":
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with writer:
        fill(BagWriter(writer), [100 + index / 10 for index in range(10)])
    (file,), _ = storage_files(tmp_path / "bag")
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 65 // 100])
    if not metadata:
        (tmp_path / "bag/metadata.yaml").unlink()
    frames, complaints = run(fds, tmp_path / "bag")
    assert 5 <= len(frames) <= 6 and "cut short" in complaints
    check(frames[-1])


def test_a_truncated_ros_1_bag(fds, data, tmp_path):
    whole = data / "bags/ros1/tue_rgbd_person.bag"
    (tmp_path / "a.bag").write_bytes(whole.read_bytes()[:-300])
    frames, complaints = run(fds, tmp_path / "a.bag")
    assert "cut short" in complaints and frames == run(fds, whole)[0]


@pytest.fixture(scope="module")
def small_file(tmp_path_factory):
    with writing_bag(folder := tmp_path_factory.mktemp("fuzz") / "bag") as bag:
        for index in range(20):
            bag.write("/tf_static", index, static_tf(make))
    return next(folder.glob("*.mcap"))


@given(place=st.floats(0, 1), junk=st.binary(max_size=12), ros1=st.booleans())
def test_any_damage_ends_the_walk_without_an_error(small_file, place, junk, ros1):
    data, whole = small_file.read_bytes(), list(salvage.Walk(small_file))
    at = int(place * len(data))
    damaged = small_file.with_name("damaged")
    damaged.write_bytes(data[:at])
    kept = list(salvage.Walk(damaged))
    assert len(whole) == 20 and kept == whole[: len(kept)]
    damaged.write_bytes(b"#ROSBAG V2.0\n" * ros1 + data[:at] + junk + data[at + len(junk) :])
    assert len(list(salvage.Walk(damaged))) <= 20


def test_a_whole_bag_is_not_called_short(small_file):
    with Bag(small_file) as bag:
        assert not bag.cut_short


@pytest.mark.slow
def test_a_window_model_learns_the_place_from_a_bag(fds, refused, tmp_path):
    bag, places = write(tmp_path / "bag", [5, 5.1, 5.2]), tmp_path / "places.json"
    assert "outlasts" in refused("bag", bag, "--place-file", places)
    lasting = "--place-file", places, "--fixed-frame", "base_footprint"
    assert all(run(fds, bag, "--model", "mixture", *lasting)[0])
    run(fds, bag, *lasting)
    here, elsewhere = PlacePrior.load(places).familiarity([forms.PLACES[0], (1, 2, 1)])
    assert here > 0.5 and elsewhere == 0
