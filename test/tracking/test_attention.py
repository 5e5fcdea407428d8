import numpy as np
import pytest

from face_detection_situated import Face
from face_detection_situated.tracking.attention import Attention
from face_detection_situated.tracking.visit_file import write_visits
from face_detection_situated.tracking.visits import Visit, VisitLog, summary


def face(who, distance, looking=True, **more):
    known = {"id": who, "person": f"p{who}", "looking": looking} | more
    return Face((0, 0, 50, 50), 1, np.zeros((5, 2)), np.array([0, 0, distance]), np.eye(3), **known)


def attended(frames):
    attention = Attention()
    return [
        (f := attention.choose(faces, index / 10)) and f.id for index, faces in enumerate(frames)
    ]


def test_whoever_looks_comes_before_somebody_nearer():
    assert attended([[face("a", 1, looking=False), face("b", 2), face("c", 3)]]) == ["b"]


def test_two_at_about_one_range_do_not_take_turns():
    ranges = np.random.default_rng(0).normal(2, 0.2, (100, 2))
    assert len(set(attended([[face("a", a), face("b", b)] for a, b in ranges]))) == 1


def test_a_glance_away_or_a_missed_frame_changes_nothing_but_leaving_does():
    a, b = face("a", 1), face("b", 1.5)
    glance, missed = [[face("a", 1, looking=False), b]] * 5, [[b]] * 5
    assert set(attended([[a, b], *glance, [a, b], *missed, [a, b]])) == {"a"}
    assert attended([[a, b], *glance * 3])[-1] == attended([[a, b], *missed * 3])[-1] == "b"
    assert attended([[a]] + [[]] * 15)[-1] is None


def test_a_track_counts_for_the_person_that_it_turned_out_to_be():
    log = VisitLog()
    log.add([face("a", 2)], 0, np.eye(4))
    log.add([face("a", 3)], 1, np.eye(4))
    log.add([face("b", 1, looking=False)], 3, np.eye(4))
    log.add([face("b", 2, looking=False, person="pa", name="Ada"), face("c", 4)], 4, None)
    first, second = log.visits()
    assert (first.person, first.name, first.start, first.end) == ("pa", "Ada", 0, 4)
    assert (first.nearest, first.looking, first.place[2]) == (1, 1, 2) and second.place is None
    assert summary([first, second]) == "2 people (Ada)"


@pytest.mark.parametrize("name", ["=1+1", "+1", "-A1", "@SUM(A1)", "007", "Mar 5", "true", "a;=1"])
def test_a_name_stays_text_in_a_spreadsheet(tmp_path, name):
    write_visits(tmp_path / "a.csv", [Visit("pa", 0, 1, name), Visit("pb", 0, 1, "Zoë")], "map")
    rows = (tmp_path / "a.csv").read_text("utf-8-sig").splitlines()
    assert [row.split(",")[1] for row in rows] == ["name", f"'{name}", "Zoë"]
