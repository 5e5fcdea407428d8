import json
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from face_detection_situated import InputError
from face_detection_situated.parts import gallery
from face_detection_situated.parts.correlation import LAYOUT
from face_detection_situated.parts.gallery import Portrait, editing_gallery, forget, read_gallery

PIXELS = np.random.default_rng(0).integers(0, 256, (LAYOUT.height, LAYOUT.width), np.uint8)
NOISE = Portrait.of(PIXELS)
GRACE = Portrait(Portrait.of(PIXELS[::-1]).file, "network", np.ones(256, "<f2").tobytes())


@pytest.fixture
def path(tmp_path):
    with editing_gallery(tmp_path / "people.json") as people:
        people |= {"Noise": [NOISE], "Grace": [GRACE]}
    return tmp_path / "people.json"


def test_forgetting_leaves_nothing_of_a_person(path):
    assert read_gallery(path) == {"Noise": [NOISE], "Grace": [GRACE]}
    (theirs,) = json.loads(path.read_text())["people"][1]["faces"]
    forget(path, ["grace"])
    assert list(path.parent.iterdir()) == [path] and read_gallery(path) == {"Noise": [NOISE]}
    assert not any(text in path.read_text() for text in ("Grace", *theirs.values()))


def test_the_file_is_private_and_a_failed_edit_changes_nothing(path):
    path.chmod(0o644)
    with editing_gallery(path) as people:
        assert np.array_equal(people["Noise"][0].picture(), PIXELS)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    before = path.read_bytes()
    with pytest.raises(InputError, match="at most"), editing_gallery(path) as people:
        people["Noise"] *= gallery.MAX_FACES + 1
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


def test_simultaneous_edits_lose_nobody(path):
    def add(index):
        with editing_gallery(path) as people:
            people[f"person {index}"] = [NOISE]

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(add, range(12)))
    assert len(read_gallery(path)) == 14


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"version": 3, "people": None}, "version 3"),
        ({"version": [2]}, "not a gallery"),
        (
            {
                "people": [
                    {"name": "A", "faces": [{"picture": "", "recognizer": "x", "vector": ""}]}
                ]
            },
            "damaged",
        ),
        ({"format": "other"}, "not a gallery"),
        ({"people": [{"name": "Ada", "faces": ["AAAA"]}]}, "damaged"),
        ({"people": [{"name": "Ada", "faces": []}]}, "damaged"),
        ({"people": [{"name": 7, "faces": []}]}, "damaged"),
        ({"people": 3}, "damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_and_kept(path, change, complaint):
    text = json.dumps(json.loads(path.read_text()) | change)
    path.write_text(text)
    with pytest.raises(InputError, match=complaint), editing_gallery(path):
        pass
    assert path.read_text() == text
