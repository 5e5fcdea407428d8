import json
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks.recognition import orl, trials
from face_detection_situated import Detector, Face, Frame, InputError
from face_detection_situated.parts import gallery
from face_detection_situated.parts.correlation import LAYOUT, MIN_SIMILARITY, signature
from face_detection_situated.parts.enrolment import sole_face
from face_detection_situated.parts.gallery import editing_gallery, read_gallery
from face_detection_situated.parts.naming import MAX_TRACKS, Namer
from face_detection_situated.simulation.rendering.people import stock_portrait

PHOTO = stock_portrait()[0]
NOISE = np.random.default_rng(0).integers(0, 256, (LAYOUT.height, LAYOUT.width), np.uint8)


@pytest.fixture
def path(tmp_path, detector):
    with editing_gallery(tmp_path / "people.json") as people:
        people |= {"Noise": [NOISE], "Grace": [NOISE[::-1], sole_face(PHOTO, detector)]}
    return tmp_path / "people.json"


@pytest.mark.slow
def test_unseen_people_are_named_and_strangers_seldom(data, detector):
    rows = np.array([signature(sole_face(image, detector)) for image in orl(tuning=False)])
    assert rows[0] @ rows[1] == pytest.approx(np.corrcoef(rows[:2])[0, 1], abs=1e-5)
    known, right, strangers = trials(rows @ rows.T)
    assert np.mean(right & (known >= MIN_SIMILARITY)) >= 0.95
    assert np.mean(strangers >= MIN_SIMILARITY) <= 0.05


def test_a_track_keeps_its_name_through_a_bad_look_and_a_name_is_given_once(path):
    namer, (found,) = Namer(path), Detector().detect(Frame(PHOTO))

    def names(image, *ids, scale=1):
        faces = [Face(found.box, 1, found.landmarks * scale, id=name) for name in ids]
        namer.name(image, faces)
        return [face.name for face in faces]

    assert names(None, "a") == names(PHOTO, "a", scale=0.1) == ["unknown"]
    assert names(PHOTO, "a") == names(PHOTO, "a") == names(None, "a") == ["Grace"]
    assert names(PHOTO[::-1], "a") == ["Grace"]
    assert names(PHOTO[::-1], None) == ["unknown"]
    assert names(PHOTO, "a", "b") == ["unknown", "Grace"]
    names(None, *(f"t{index}" for index in range(MAX_TRACKS)))
    assert names(None, "b") == ["unknown"]


def test_the_file_is_private_and_a_failed_edit_changes_nothing(path):
    path.chmod(0o644)
    with editing_gallery(path) as people:
        assert np.array_equal(people["Noise"][0], NOISE)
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
        ({"version": 2, "people": None}, "version 2"),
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
