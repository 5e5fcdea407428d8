"""Version 1 of each stored format opens whole."""

import base64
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


@pytest.mark.parametrize("recogniser", ["intel", "correlation"])
def test_a_gallery(fds, stored, data, fetched, recogniser):
    path = stored / "gallery_v1.json"
    people = {each["name"]: each["faces"] for each in json.loads(path.read_text())["people"]}
    for name, portraits in read_gallery(path).items():
        assert [base64.b64encode(p.picture()).decode() for p in portraits] == people[name]
    photos = [sorted((data / "orl" / f"s{who}").iterdir())[-1] for who in (21, 22, 23, 30)]
    printed = fds("detect", *photos, "--gallery", path, "--recognizer", recogniser, "--json")[1]
    names = [json.loads(line)["faces"][0]["name"] for line in printed.splitlines()]
    assert names == [*people, "unknown"]


def test_a_gallery_is_listed_and_edited_without_the_network(fds, stored, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path, before = tmp_path / "people.json", read_gallery(stored / "gallery_v1.json")
    path.write_bytes((stored / "gallery_v1.json").read_bytes())
    first, *others = before
    assert fds("gallery", "forget", first, "--gallery", path)[0] == 0
    assert read_gallery(path) == {name: before[name] for name in others}


def test_the_record_of_a_run(fds, stored, tmp_path):
    record = stored / "faces.jsonl.run.json"
    bag = write_bag(tmp_path / "bag", [shot([person(2, 0)], SMALL, stamp=5.0).frame])
    assert fds("bag", bag, "--config", record, "--out", tmp_path / "a.jsonl")[0] == 0
    repeated = json.loads((tmp_path / "a.jsonl.run.json").read_text())["settings"]
    assert json.loads(record.read_text())["settings"].items() <= repeated.items()
