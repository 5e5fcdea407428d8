import pickle
from functools import cache

import numpy as np
import pytest
from scenes import EYE, SMALL, changed, face_of, shot

from benchmarks import persons
from benchmarks.clips import read_clip, records
from benchmarks.tracks import Faults
from face_detection_situated import Detector, FacePipeline, Settings, Tracker
from face_detection_situated.simulation.rendering.people import Figure, stock_portrait
from face_detection_situated.tracking.persons import Persons

BLUE, RED = (150, 70, 30), (30, 30, 190)


@cache
def figure(shirt):
    return Figure.dress(*stock_portrait(), shirt, 1.4, 0.145)


def taken(*people):
    return shot([figure(shirt).stand(x, y, EYE) for shirt, x, y in people], SMALL)


def visit(tracker, start, *people):
    """Return the faces that these people have after half a second."""
    scene = taken(*people)
    for index in range(15):
        faces = tracker.update(changed(scene.frame, stamp=start + index / 30))
    return [face_of(faces, scene, index) for index in range(len(people))]


def test_somebody_who_returns_elsewhere_is_the_same_person_until_they_expire(detector):
    tracker = Tracker(detector)
    first, second, late = (
        visit(tracker, start, (BLUE, x, y))[0]
        for start, x, y in ((0, 2, 0.5), (60, 1.5, -0.3), (200, 2, 0.5))
    )
    assert first.id != second.id and first.person == second.person != late.person
    assert first.person[0].isalpha() and first.person.isalnum()


def test_nobody_is_known_again_without_a_person_timeout():
    tracker = Tracker(Detector(settings=Settings(person_timeout=0)))
    assert len({visit(tracker, start, (BLUE, 2, 0))[0].person for start in (0, 3)}) == 2


@pytest.mark.parametrize("start", [0.8, 30])
def test_somebody_else_in_the_same_place_is_another_person(data, detector, start):
    clips, tracker, found = records(), Tracker(detector), []
    for name, at in (("head_roll", 0), ("home_reading", start)):
        frame, labels = next(read_clip(clips[name]))
        image = persons.cut_out(frame.image, labels[0].box)
        for index in range(9):
            faces = tracker.update(changed(frame, image=image, stamp=at + index / 30))
        found += faces
    assert len(found) == 2 and found[0].person != found[1].person


def test_of_two_lookalikes_neither_is_taken_for_the_one_who_left(detector):
    tracker = Tracker(detector)
    (first,) = visit(tracker, 0, (BLUE, 2, 0.5))
    both = visit(tracker, 10, (BLUE, 2, 0.5), (BLUE, 2, -0.5))
    assert len({first.person, *(face.person for face in both)}) == 3


def test_appearance_tells_two_who_swap_places_while_hidden(detector):
    tracker = Tracker(detector)
    before = visit(tracker, 0, (BLUE, 2, 0.25), (RED, 2, -0.25))
    tracker.update(changed(taken().frame, stamp=0.6))
    after = visit(tracker, 1.1, (BLUE, 2, -0.25), (RED, 2, 0.25))
    assert [face.id for face in after] == [face.id for face in before]


def test_a_pickled_tracker_still_knows_people(detector):
    tracker = Tracker(detector)
    (first,) = visit(tracker, 0, (RED, 2, 0))
    assert visit(pickle.loads(pickle.dumps(tracker)), 20, (RED, 2, 0.3))[0].person == first.person


@pytest.mark.slow
def test_real_clips_keep_their_ids_and_their_people(data, detector):
    counts, outcomes = [], ([], [])
    for record in records().values():
        tracker, faults, images = Tracker(detector), Faults(), []
        for (frame, _), labels in zip(read_clip(record), record["faces"], strict=True):
            faults.add(faces := tracker.update(frame), labels)
            assert all(face.id and face.person for face in faces)
            assert len({face.person for face in faces}) == len(faces)
            images.append(frame.image)
        counts.append(faults.counts(record)[2:])
        for own, some in zip(outcomes, persons.trials(record, images), strict=True):
            own += [
                persons.is_taken_for_first(trial, FacePipeline(detector)) for trial in some[:30]
            ]
    assert (np.sum(counts, axis=0) <= (8, 3, 6)).all()
    known, mistaken = (own.count(True) / (len(own) - own.count(None)) for own in outcomes)
    assert known > 0.8 and mistaken < 0.05


def turning(degrees):
    vector = np.zeros(32, np.float32)
    vector[:2] = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return vector


def test_somebody_who_turned_slowly_is_known_from_either_side_and_even_late():
    known = Persons()
    first = known.add("a", 0, turning(0))
    for degrees in range(90):
        first.remember(turning(degrees))
    for degrees, seen in ((0, 10), (90, 20), (45, 39)):
        newcomer = known.add("b", seen // 10 * 10, turning(180))
        newcomer.seen = seen
        assert known.recognise({newcomer: turning(degrees)}) == {newcomer: first}
