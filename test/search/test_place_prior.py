import json

import numpy as np
import pytest

from face_detection_situated import Face, Frame, InputError
from face_detection_situated.search import place_prior
from face_detection_situated.search.place_prior import FORMAT, PlacePrior

IMAGE = np.zeros((4, 4), np.uint8)
DESK, DOOR = (-3.1, 2.1, 1.1), (500_000.1, -4_000_000.1, 1.7)


def test_places_are_familiar_in_order_of_their_use_and_survive_a_file(tmp_path):
    prior, probes = PlacePrior("map"), [DESK, np.add(DESK, 0.2), DOOR, (0, 0, 0), (np.nan, 0, 0)]
    assert not prior.familiarity(probes).any()
    prior.add([DESK] * 99 + [DOOR, (np.inf, 0, 0)])
    desk, beside, door, *never = prior.familiarity(probes)
    assert desk == pytest.approx(1)
    assert desk > beside > door > 0.1
    assert never == [0, 0]
    prior.save(tmp_path / "place.json")
    loaded = PlacePrior.load(str(tmp_path / "place.json"))
    assert (loaded.familiarity(probes) == prior.familiarity(probes)).all()
    assert loaded.frame == "map"
    saved = json.loads((tmp_path / "place.json").read_text())
    assert set(saved) == {"format", "version", "frame", "voxels"}
    PlacePrior().save(tmp_path / "place.json")
    assert not PlacePrior.load(tmp_path / "place.json").familiarity(probes).any()


def test_only_confident_placed_faces_are_learnt_in_the_fixed_frame():
    prior, pose = PlacePrior(), np.eye(4)
    pose[:3, 3] = 10, 0, 0
    sure, doubtful, unplaced = (
        Face((0, 0, 1, 1), score, np.zeros((5, 2)), position)
        for score, position in ((0.9, np.ones(3)), (0.6, -np.ones(3)), (0.9, None))
    )
    prior.learn(Frame(IMAGE), [sure])
    prior.learn(Frame(IMAGE, pose=pose), [sure, doubtful, unplaced])
    assert prior.familiarity([(11, 1, 1), (9, -1, -1), (1, 1, 1)]) == pytest.approx([1, 0, 0])


def test_the_least_visited_places_are_forgotten(monkeypatch):
    monkeypatch.setattr(place_prior, "MAX_VOXELS", 100)
    prior = PlacePrior()
    prior.add([DESK] * 20)
    for x in range(30):
        prior.add([(x, 0, 0)])
    assert prior.revision[0] <= 100
    assert prior.familiarity([DESK]) == pytest.approx([1])


def document(**changes):
    valid = {"format": FORMAT, "version": 1, "frame": "map", "voxels": [[1, 2, 3, 1.5]]}
    return json.dumps(valid | changes)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (document()[:-9], "damaged"),
        ("[" * 100_000, "damaged"),
        ("[]", "not a place prior"),
        (document(version=2), "version 2"),
        (document(frame=3), "damaged"),
        *(
            (document(voxels=rows), "damaged")
            for rows in (None, "x", [[1, 2]], [[1, 2, 3, -1]], [[0.5, 2, 3, 1]], [[10**400] * 4])
        ),
        (document(voxels=[[1, 2, 3, float("nan")]]), "damaged"),
    ],
    ids=lambda value: value[-24:],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "place.json").write_text(text)
    with pytest.raises(InputError, match=rf"place\.json.*{cause}"):
        PlacePrior.load(tmp_path / "place.json")


def test_priors_that_share_a_file_add_up_and_count_nothing_twice(tmp_path):
    path, door, desk = tmp_path / "places.json", [[1, 2, 1.5]], [[-3, 0, 1.2]]
    (whole := PlacePrior("map")).add(door)
    whole.save(path)
    front, rear = PlacePrior.load(path), PlacePrior.load(path)
    for prior, points in ((front, door), (rear, desk), (front, desk)):
        prior.add(points)
        whole.add(points)
        prior.merge_into(path)
    rear.merge_into(path)
    whole.save(tmp_path / "whole.json")
    assert path.read_text() == (tmp_path / "whole.json").read_text()
    assert rear.familiarity(door + desk).tolist() == [1, 1]
