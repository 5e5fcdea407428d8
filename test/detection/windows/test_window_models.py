"""The window classifiers as users reach them."""

import subprocess
import sys

import numpy as np
import pytest
from scenes import SMALL, changed, face_of, person, shot

from face_detection_situated import Detector, Frame, Ground, InputError, Settings, Tracker
from face_detection_situated.detection.models import WINDOW_CLASSIFIERS, WINDOW_MODELS, checksums
from face_detection_situated.evaluation.data import is_held_out
from face_detection_situated.evaluation.labelled import read_examples
from face_detection_situated.evaluation.scoring import Tally, matches
from face_detection_situated.formats.image_file import write_image


@pytest.fixture(scope="module")
def pair():
    return shot([person(1.3, 0.3), person(1.6, -0.4, 1.4)], SMALL)


@pytest.mark.parametrize("model", [*WINDOW_CLASSIFIERS, "mixture-all"])
def test_each_model_finds_places_and_marks_the_faces(model, pair):
    faces, reference = Detector(model).detect(pair.frame), Detector().detect(pair.frame)
    for index, distance in enumerate((1.3, 1.6)):
        face = face_of(faces, pair, index)
        assert face.position[2] == pytest.approx(distance, abs=0.1)
        errors = face.landmarks - face_of(reference, pair, index).landmarks
        assert np.abs(errors).max() < 0.2 * face.box[2]


@pytest.mark.slow
def test_the_side_view_finds_profiles_either_way(data):
    detector, found = Detector("mixture-side", settings=Settings(min_face_pixels=30)), []
    for example in read_examples(data / "faces_mtfl"):
        pose = example.record["faces"][0]["pose"]
        if is_held_out(example.path) and "profile" in pose and "AFLW" in str(example.path):
            faces = [
                f for f in detector.detect(example.frame()) if matches(f, example.labels[0].box)
            ]
            points_right = [face.landmarks[2, 0] > face.centre[0] for face in faces[:1]]
            found.append(points_right == ["right" in pose])
    assert np.mean(found) > 0.6


@pytest.mark.slow
def test_the_mixture_beats_the_thesis_on_the_mit_images(data):
    detector, tally = Detector("mixture"), Tally()
    for example in read_examples(data / "cmu_mit"):
        if example.record["subset"] == "B":
            tally.add(detector.detect(example.frame()), example.labels)
    assert len(tally.hits) >= 0.821 * tally.faces
    assert len(tally.false_alarms) <= 163


def test_faces_come_early_and_constraints_spare_windows(pair):
    detector = Detector("mixture")
    moments = [detector._model.tested for _ in detector.search(pair.frame)]
    constrained = detector._model.tested
    detector.detect(Frame(pair.frame.image))
    assert moments[1] < constrained / 2
    assert constrained < detector._model.tested / 2


@pytest.mark.parametrize("breadths", [(0.145, 0.155), (0.12, 0.155), (0.145, 0.3)])
def test_a_head_at_the_edge_of_the_band_of_breadths_is_found_at_any_range(breadths):
    settings = Settings(min_head_breadth=breadths[0], max_head_breadth=breadths[1])
    detector = Detector("convolutional", settings=settings)
    for distance in (1.4, 1.5, 1.6):
        taken = shot([person(distance, 0)], SMALL)
        assert face_of(detector.detect(taken.frame), taken)


def test_a_budget_returns_the_first_of_the_same_faces(pair, monkeypatch):
    detector = Detector("convolutional")
    every = [face.box for face in detector.detect(pair.frame)]
    ticks = iter(range(10**6))
    monkeypatch.setattr(
        "face_detection_situated.detection.detector.time.monotonic", lambda: next(ticks)
    )
    counts = []
    for budget in (0, 2, 8, 32, 10**5):
        boxes = [face.box for face in detector.search(pair.frame, budget)]
        assert boxes == every[: len(boxes)]
        counts.append(len(boxes))
    assert counts == sorted(counts)
    assert counts[0] < counts[-1] == len(every)
    with pytest.raises(InputError, match="budget"):
        list(detector.search(pair.frame, float("nan")))


def test_two_searches_can_be_interleaved(pair):
    detector, other = Detector("convolutional"), Frame(pair.frame.image[:, ::-1])
    alone = [face.box for face in detector.detect(pair.frame)]
    assert [face.box for face in detector.search(pair.frame) if detector.detect(other)] == alone


def test_the_tracker_keeps_ids_and_sweeps_what_a_wrong_floor_excludes(pair):
    detector = Detector("mixture")
    tracker = Tracker(detector)
    assert len({face_of(tracker.update(pair.frame), pair).id for _ in range(6)}) == 1
    wrong = changed(pair.frame, ground=Ground(pair.frame.ground.up, 3.0), depth=None)
    assert not any(matches(face, pair.true_boxes[0][0]) for face in detector.detect(wrong))
    assert face_of(Tracker(detector).update(wrong), pair).unexpected


@pytest.mark.parametrize("shape", [(1, 1), (19, 300), (20, 20), (21, 23, 3), (400, 20)])
def test_tiny_and_thin_images(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert Detector("mixture-all").detect(Frame(image)) == []


def test_the_command_line_takes_and_lists_them(fds, pair, tmp_path):
    write_image(tmp_path / "pair.png", pair.frame.image)
    assert fds("detect", tmp_path / "pair.png", "--model", "convolutional")[0] == 0
    assert all(kind in fds("models")[1] for kind in WINDOW_CLASSIFIERS)
    assert all(checksums(name) for name in WINDOW_MODELS)
    assert list(checksums("mixture-all"))[:2] == ["mixture_front.npz", "mixture_side.npz"]


def test_the_builtin_model_does_not_import_them():
    program = "import sys, face_detection_situated as f; f.Detector(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120)
    assert "detection.cascade" in modules
    assert "detection.windows" not in modules
