"""Version 1 of each stored format opens whole."""

import json

import numpy as np
import pytest
from scenes import SMALL, person, shot, write_bag

from face_detection_situated import PlacePrior, RoomMap
from face_detection_situated.parts.gallery import read_gallery


@pytest.fixture
def stored(data):
    return data.parent / "cases" / "stored"


def test_a_room_map(stored, tmp_path):
    room = RoomMap.load(stored / "room_v1.ply")
    room.save(tmp_path / "again.ply")
    assert len(room) > 400 and np.isfinite(room.points[:, :4]).all()
    assert (tmp_path / "again.ply").read_bytes() == (stored / "room_v1.ply").read_bytes()


def test_a_place_prior(stored, tmp_path):
    PlacePrior.load(stored / "place_v1.json").save(tmp_path / "again.json")
    before, after = (
        json.loads(p.read_text()) for p in (stored / "place_v1.json", tmp_path / "again.json")
    )
    assert after == before and len(after["voxels"]) > 100


def test_a_gallery(fds, stored, data):
    path = stored / "gallery_v1.json"
    counts = {each["name"]: len(each["faces"]) for each in json.loads(path.read_text())["people"]}
    assert {name: len(faces) for name, faces in read_gallery(path).items()} == counts
    photos = [sorted((data / "orl" / who).iterdir())[-1] for who in ("s21", "s22", "s23")]
    printed = fds("detect", *photos, "--gallery", path, "--json")[1]
    assert [json.loads(line)["faces"][0]["name"] for line in printed.splitlines()] == list(counts)


def test_the_record_of_a_run(fds, stored, tmp_path):
    record = stored / "faces.jsonl.run.json"
    bag = write_bag(tmp_path / "bag", [shot([person(2, 0)], SMALL, stamp=5.0).frame])
    assert fds("bag", bag, "--config", record, "--out", tmp_path / "a.jsonl")[0] == 0
    repeated = json.loads((tmp_path / "a.jsonl.run.json").read_text())["settings"]
    assert json.loads(record.read_text())["settings"].items() <= repeated.items()
