"""Searching only what has changed saves time, and hides nobody."""

import math
import os
import subprocess
import sys
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import SMALL, face_of, person, shot

from face_detection_situated import Camera, Detector, Frame, Ground, Tracker
from face_detection_situated.detection.cascade.proposal import ProposalNetwork
from face_detection_situated.detection.upright import roll_of
from face_detection_situated.evaluation.scoring import matches
from face_detection_situated.simulation.rendering.people import stock_portrait

pytestmark = pytest.mark.slow
RATE = 30
RANDOM = np.random.default_rng(0)


def scaled(image, gain):
    return cv2.convertScaleAbs(image, alpha=gain)


def compressed(image, index):
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 40 + index % 30])[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR)


CAMERAS = {
    "clean": lambda image, _: image,
    "dim": lambda image, _: scaled(image, 0.15),
    "flicker": lambda image, index: scaled(image, 1 + 0.2 * (-1) ** index),
    "exposure": lambda image, index: scaled(image, 0.5 + index / 40),
    "noise": lambda image, _: np.clip(RANDOM.normal(image, 6), 0, 255).astype(np.uint8),
    "compression": compressed,
}


def play(detector, images, rate=RATE):
    tracker = Tracker(detector)
    return [tracker.update(Frame(image, stamp=index / rate)) for index, image in enumerate(images)]


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize(("distance", "before"), [(1.2, 7), (2, 8), (3, 9)])
def test_a_face_in_a_still_room_is_reported_within_three_frames(detector, camera, distance, before):
    empty, taken = shot([], SMALL), shot([person(distance, 0.3, 1.4)], SMALL)
    images = [empty.frame.image] * before + [taken.frame.image] * 6
    seen = play(detector, [CAMERAS[camera](image, index) for index, image in enumerate(images)])
    assert all(face_of(faces, taken) for faces in seen[-4:])


@pytest.mark.parametrize("start", ["empty", "dark"])
def test_a_face_that_fades_in_is_found_about_as_soon_as_in_single_frames(detector, start):
    taken = shot([person(2, 0.3)], SMALL)
    first = shot([], SMALL).frame.image * (start == "empty")
    images = [cv2.addWeighted(first, 1 - t, taken.frame.image, t, 0) for t in np.arange(120) / 120]
    missed = [not face_of(faces, taken) for faces in play(detector, images)]
    alone = [not face_of(detector.detect(Frame(image)), taken) for image in images]
    assert not missed[-1] and sum(missed) <= sum(alone) + RATE


def test_someone_who_stands_still_stays_reported(detector):
    taken = shot([person(2.5, 0.3)], SMALL)
    assert all(face_of(faces, taken) for faces in play(detector, [taken.frame.image] * 90))


def test_a_face_is_found_when_late_depth_comes_to_allow_it(detector):
    empty, taken, tracker = shot([], SMALL), shot([person(1.2, 0.2, 1.4)], SMALL), Tracker(detector)
    late = replace(taken.frame, depth=empty.frame.depth)
    seen = [tracker.update(frame) for frame in [empty.frame] * 2 + [late] * 3 + [taken.frame] * 3]
    assert face_of(seen[-1], taken)


def test_a_second_face_is_found_beside_a_known_one(detector):
    first = person(2, 0)
    one, two = shot([first], SMALL), shot([first, person(2.4, 0.2, 1.6)], SMALL)
    faces = play(detector, [one.frame.image] * 5 + [two.frame.image] * 3)[-1]
    assert face_of(faces, two, 0) and face_of(faces, two, 1)


@pytest.fixture
def searched(monkeypatch):
    """The share of the windows in each call of the proposal network."""
    shares, propose = [], ProposalNetwork.propose

    def counted(self, pyramid, chosen, threshold):
        shares.append(len(chosen) / len(pyramid.cells))
        return propose(self, pyramid, chosen, threshold)

    monkeypatch.setattr(ProposalNetwork, "propose", counted)
    return shares


def test_a_still_room_gets_only_the_sweeps(detector, searched):
    image = shot([person(2, 0)]).frame.image
    play(detector, [CAMERAS["noise"](image, index) for index in range(91)])
    assert sum(searched) < 12  # of 31 scans and 5 searches for rolled heads


def rolled(degrees, size=0.3):
    """Return a portrait rolled clockwise on a grey ground, and a box round its face."""
    portrait, (x, y, width, height) = stock_portrait()
    centre = x + width / 2, y + height / 2
    turn = cv2.getRotationMatrix2D(centre, -degrees, size)
    turn[:, 2] += np.subtract((200, 110), centre)
    image = cv2.warpAffine(
        cv2.GaussianBlur(portrait, (5, 5), 0), turn, (320, 240), borderValue=(90,) * 3
    )
    side = size * math.sqrt(width * height)
    return image, (200 - side / 2, 110 - side / 2, side, side)


@pytest.mark.parametrize("degrees", [60, -60, 90, -90, 110, 160])
@pytest.mark.parametrize(("rate", "before"), [(30, 1), (30, 30), (5, 3)])
def test_a_rolled_head_is_found_within_two_seconds(detector, degrees, rate, before):
    image, box = rolled(degrees)
    seen = play(detector, [image * 0] * before + [image] * (2 * rate + 3), rate)
    for (face,) in seen[-4:]:
        assert matches(face, box)
        assert 90 * roll_of(face) == pytest.approx(degrees, abs=20)


def test_a_head_keeps_its_id_as_it_rolls_right_round(detector):
    seen, box = play(detector, [rolled(degrees)[0] for degrees in range(0, 360, 4)]), rolled(0)[1]
    ids = [face.id for faces in seen for face in faces if matches(face, box)]
    assert ids == ids[:1] * 90


def test_someone_who_lies_on_the_floor_is_placed_and_raises_no_warning(detector):
    taken = shot([person(2, 0, 1.25)], SMALL)
    image = np.rot90(taken.frame.image[:, 40:280])
    camera, low = Camera(240, 240, 300, 300, 119.5, 119.5), Ground((0, -1, 0), 0.2)
    tracker = Tracker(detector)
    for index in range(70):
        faces = tracker.update(Frame(image, camera, None, low, index / RATE))
    (face,) = faces
    assert face.unexpected and not tracker.doubts
    assert face.position[2] == pytest.approx(2, rel=0.2)


def test_every_face_of_a_crowd_keeps_its_id(detector):
    tile = rolled(0, 0.15)[0][80:140, 175:225]
    crowd = np.tile(tile, (6, 10, 1))
    seen = play(detector, [np.roll(crowd, index, axis=1) for index in range(7)])
    order = [
        [f.id for f in sorted(faces, key=lambda f: (f.centre[1] // 60, f.centre[0]))]
        for faces in seen
    ]
    assert len(order[0]) == 60 and all(ids == order[0] for ids in order)


def test_the_yunet_model_finds_a_rolled_head(yunet):
    image, box = rolled(-90)
    (face,) = play(Detector(yunet), [image] * 2 * RATE)[-1]
    assert matches(face, box) and 90 * roll_of(face) == pytest.approx(-90, abs=20)


def test_no_kernel_is_left_to_compile_after_the_warm_up():
    code = """
import numba.core.dispatcher
from scenes import changed, person, shot
from face_detection_situated import Detector, Frame, Tracker
frame, detector = shot([person(2, 0)]).frame, Detector()
detector.warm_up()
Tracker(detector)
numba.core.dispatcher.Dispatcher.compile = None
for each in (frame, changed(frame, depth=None), Frame(frame.image)):
    tracker = Tracker(detector)
    assert detector.detect(each) and all(tracker.update(each) for _ in range(60))
"""
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | paths, check=True)
