import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import CAMERA, assert_near, changed, face_of, person, shot

from face_detection_situated import Camera, Detector, Frame, InputError, Settings, Tracker
from face_detection_situated.evaluation.benchmark import whole_frame_yunet
from face_detection_situated.evaluation.labelled import read_examples
from face_detection_situated.evaluation.scoring import Tally
from face_detection_situated.geometry.poses import transform
from face_detection_situated.simulation.rendering.people import stock_portrait


@pytest.fixture(params=["builtin", "yunet"])
def either(request):
    return Detector(request.getfixturevalue("yunet") if request.param == "yunet" else "builtin")


def crowd(rows=5, columns=6):
    small = cv2.resize(stock_portrait()[0][20:420, 90:430], (80, 94), interpolation=cv2.INTER_AREA)
    return Frame(np.tile(small, (rows, columns, 1)))


@pytest.mark.slow
def test_real_recordings_keep_yunets_faces(real_people, data, yunet):
    finders = Detector().detect, Detector(yunet).detect, whole_frame_yunet(yunet)
    builtin, with_yunet, peer = tallies = Tally(), Tally(), Tally()
    for example in real_people + read_examples(data / "rgbd_rooms"):
        frame = example.frame()
        for tally, find in zip(tallies, finders, strict=True):
            tally.add(find(frame), example.labels)
    assert len(with_yunet.hits) >= 0.97 * len(peer.hits)
    assert len(with_yunet.false_alarms) <= len(peer.false_alarms)
    assert len(builtin.hits) >= 0.95 * len(peer.hits)
    assert len(builtin.false_alarms) <= builtin.frames / 10


@pytest.mark.parametrize(
    ("x", "y", "height"), [(0.7, 0, 1.3), (2, 0.9, 1.7), (3, -1, 0.8), (5, 1, 1.6)]
)
def test_a_face_has_a_box_landmarks_and_a_position(either, x, y, height):
    taken = shot([person(x, y, height)])
    (face,) = either.detect(taken.frame)
    assert face_of([face], taken) and 0.5 <= face.score <= 1 and face.id is None
    left_eye, right_eye, nose, left_mouth, right_mouth = face.landmarks
    assert left_eye[0] < nose[0] < right_eye[0] and left_mouth[0] < right_mouth[0]
    assert left_eye[1] < nose[1] < left_mouth[1]
    assert_near(transform(taken.frame.pose, face.position), (x, y, height), 0.04)
    assert np.linalg.eigvalsh(face.covariance).min() > 0


def test_without_depth_the_position_is_rougher_and_says_so(detector):
    frame = shot([person(3, 0.5)]).frame
    (measured,), (guessed,) = detector.detect(frame), detector.detect(changed(frame, depth=None))
    assert_near(guessed.position, measured.position, 0.15 * 3)
    assert guessed.covariance[2, 2] > 20 * measured.covariance[2, 2]


def test_a_fisheye_gives_the_same_position(detector):
    fisheye = Camera(640, 480, 330, 330, 320, 240, (0.03, 0, 0, 0), model="equidistant")
    taken = shot([person(1.3, 1.2)], fisheye)
    face = face_of(detector.detect(taken.frame), taken)
    assert_near(transform(taken.frame.pose, face.position), taken.people[0].face, 0.04)


@pytest.mark.parametrize(("x", "width"), [(5, 0.45), (0.8, 0.04)])
def test_depth_rejects_a_poster_and_a_small_photo(detector, x, width):
    taken = shot([person(x, 0, 1.3, width)])
    assert detector.detect(taken.frame) == []
    assert face_of(detector.detect(Frame(taken.frame.image)), taken)


def test_a_bare_grey_or_strided_image_works(either):
    image = stock_portrait()[0]
    for variant in (image, cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), image[:, ::-1], image[..., :1]):
        (face,) = either.detect(Frame(variant))
        assert face.position is None and face.covariance is None
        assert_near(face.centre, (256, 225), 30)


def test_thirty_faces_are_all_found(either):
    faces = either.detect(crowd())
    assert len({(x // 80, y // 94) for x, y in (face.centre for face in faces)}) == len(faces) == 30


@pytest.mark.parametrize("shape", [(1, 1), (2, 2, 3), (3, 900, 3), (901, 7), (481, 643, 3)])
def test_odd_and_tiny_images_hold_no_face(detector, shape):
    assert detector.detect(Frame(np.full(shape, 90, np.uint8))) == []


def boxes(faces):
    return [face.box for face in faces]


def test_search_gives_the_same_faces_and_stops_on_its_budget(detector):
    frame = crowd(8, 8)
    whole, search = detector.detect(frame), detector.search(frame)
    first = next(search)
    detector.detect(Frame(frame.image[::-1]))
    assert boxes([first, *search]) == boxes(whole)
    hurried = list(detector.search(frame, budget=0))
    assert 0 < len(hurried) < len(whole) == 64


def test_nothing_is_remembered_even_between_threads(detector):
    frames = [shot([person(2, y)]).frame for y in (-0.5, 0.5)]
    alone = [boxes(Detector().detect(frame)) for frame in frames]
    with ThreadPoolExecutor(4) as pool:
        assert list(map(boxes, pool.map(detector.detect, frames * 40))) == alone * 40


IMAGE = np.zeros((480, 640, 3), np.uint8)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: Frame(None), "NumPy array"),
        (lambda: Frame(IMAGE / 255), "uint8"),
        (lambda: Frame(IMAGE[:0]), "empty"),
        (lambda: Frame(IMAGE[:240], CAMERA), "640x480 but the image is 640x240"),
        (lambda: Frame(IMAGE, CAMERA, np.ones((240, 320), np.float32)), "depth is 320x240"),
        (lambda: Frame(IMAGE, CAMERA, np.ones((480, 640), np.uint16)), "metres"),
        (lambda: Frame(IMAGE, stamp=np.nan), "stamp"),
        (lambda: Detector().detect(IMAGE), "Frame"),
        (lambda: Settings(min_face_height=2.5), "less than max_face_height"),
        (lambda: Settings(min_score=2), "min_score must be from"),
        (lambda: Settings(max_range="far"), "max_range must be a number"),
    ],
)
def test_bad_input_is_named(build, cause):
    with pytest.raises(InputError, match=cause):
        build()


@pytest.mark.slow
def test_the_core_and_the_commands_import_no_ros():
    code = (
        "import sys; from face_detection_situated.cli.main import COMMANDS, build_parser;"
        "build_parser(list(COMMANDS)); print({'rclpy', 'sensor_msgs', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_face_that_fills_the_image_is_found(detector, data):
    portraits = [cv2.imread(str(path)) for path in sorted((data / "orl").rglob("*.png"))[::4]]
    assert sum(bool(detector.detect(Frame(image))) for image in portraits) >= 97


def test_a_frame_is_immutable_and_a_copy_without_depth_has_none(detector):
    frame = shot([person(5, 0, 1.3, 0.45)]).frame
    with pytest.raises(AttributeError):
        frame.depth = None
    assert not detector.detect(frame) and detector.detect(replace(frame, depth=None))


def test_a_detector_and_a_tracker_pickle(either):
    frame = shot([person(2, 0.5), person(5, -1, 1.3, 0.45)], stamp=1.0).frame
    either.settings = Settings(max_range=5)
    copy, frame_copy = pickle.loads(pickle.dumps((either, frame)))
    assert copy.settings == either.settings
    assert boxes(copy.detect(frame_copy)) == boxes(either.detect(frame)) != []
    (first,) = (tracker := Tracker(either)).update(frame)
    (second,) = pickle.loads(pickle.dumps(tracker)).update(replace(frame, stamp=1.1))
    assert second.id == first.id
