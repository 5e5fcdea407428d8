import numpy as np
import pytest
from scenes import SMALL, changed, face_of, person, shot

from face_detection_situated import Detector, Frame, Ground, InputError, Settings
from face_detection_situated.detection.windows.model import WindowModel
from face_detection_situated.search.place_prior import PlacePrior
from face_detection_situated.search.ranking import Order, Ranking


def layout_of(frame):
    detector = Detector("convolutional")
    space = detector.search_space(frame)
    return detector._model.layout(frame.image, space), space


def ranking(frame, prior=None):
    return Ranking(frame, Settings(), WindowModel.fit, prior)


def test_each_allowed_cell_comes_once_a_pass_and_the_likely_ones_first():
    random = np.random.default_rng(0)
    ratings, allowed = random.uniform(0, 2, 500), random.random(500) < 0.7
    stages = Order.of(ratings, random.permutation(500)).stages(allowed, 16)
    cells, passes = map(np.concatenate, zip(*stages, strict=True))
    assert sorted(cells * 16 + passes) == list(np.flatnonzero(allowed.repeat(16)))
    assert (
        np.corrcoef(np.log(ratings[cells] + 0.1)[passes == 0], np.arange(allowed.sum()))[0, 1]
        < -0.8
    )


def test_a_bare_image_is_searched_in_every_window_once():
    layout, space = layout_of(Frame(np.zeros((67, 90), np.uint8)))
    positions, exist = (
        np.concatenate(list(layout.batches(space, None, None))),
        layout.levels.exist(),
    )
    assert sorted(positions[exist[positions]]) == list(np.flatnonzero(exist))


def test_the_search_starts_at_the_height_of_adults():
    frame = changed(shot([], SMALL).frame, depth=None)
    layout, space = layout_of(frame)
    _, y, width = layout.levels.boxes(next(layout.batches(space, None, ranking(frame)))).T
    heights = 1.25 - (y - 120) * 0.14 / width
    assert heights.min() > 1.2
    assert heights.max() < 1.85


def test_the_order_is_kept_until_the_camera_or_the_prior_changes():
    frame, prior = shot([], SMALL).frame, PlacePrior()
    layout, _ = layout_of(frame)
    order = layout.order(ranking(frame))
    shaken = changed(frame, ground=Ground(frame.ground.up + 1e-4, 1.2501), depth=None)
    assert layout.order(ranking(shaken)) is order
    assert layout.order(ranking(shot([], SMALL, tilt=0.2).frame)) is not order
    order = layout.order(ranking(frame, prior))
    prior.add([(2, 0, 1)])
    assert layout.order(ranking(frame, prior)) is not order


def test_a_prior_learnt_from_another_pose_reorders_and_excludes_nothing():
    child, adult = person(1.7, 0.3, 0.9), person(1.7, -0.4, 1.5)
    lesson, prior = shot([child], SMALL, eye=(0.3, 0, 1.0), pan=0.3), PlacePrior()
    plain = Detector("mixture")
    prior.learn(lesson.frame, plain.detect(lesson.frame))
    taken = shot([child, adult], SMALL)
    before, after = plain.detect(taken.frame), Detector("mixture", prior=prior).detect(taken.frame)
    assert before[0] is face_of(before, taken, 1)
    assert after[0] is face_of(after, taken, 0)
    assert sorted(face.box for face in before) == sorted(face.box for face in after)


def test_the_builtin_model_confirms_familiar_faces_first(monkeypatch):
    monkeypatch.setattr("face_detection_situated.detection.cascade.cascade.BATCH", 1)
    people = [person(1.7, 0.4), person(1.7, -0.4)]
    taken = shot(people, SMALL)
    for index, someone in enumerate(people):
        prior = PlacePrior()
        prior.add([someone.face])
        detector = Detector(prior=prior)
        [first] = detector.search(taken.frame, budget=0)
        assert face_of([first], taken, index) is first
        assert len(detector.detect(taken.frame)) == 2


def test_a_prior_needs_no_pose_and_must_be_one():
    prior, frame = PlacePrior(), Frame(shot([person(1.5, 0)], SMALL).frame.image)
    prior.add([(1, 0, 1)])
    assert Detector("convolutional", prior=prior).detect(frame)
    with pytest.raises(InputError, match="PlacePrior"):
        Detector(prior="place.json")
