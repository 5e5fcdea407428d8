import math

import numpy as np
import pytest
from scenes import CAMERA, empty_room

from face_detection_situated import fit_ground
from face_detection_situated.evaluation.labelled import read_examples
from face_detection_situated.geometry.poses import camera_pose
from face_detection_situated.simulation.rendering.rooms import block, mottled
from face_detection_situated.simulation.rendering.shots import shoot


def view(eye, furniture=(), **angles):
    return shoot([*empty_room(), *furniture], [], CAMERA, camera_pose(eye, **angles), noise=1).frame


def assert_same_floor(found, truth):
    assert math.degrees(math.acos(min(found.up @ truth.up, 1))) < 2
    assert found.height == pytest.approx(truth.height, abs=0.05)


@pytest.mark.parametrize("height", [0.2, 0.4, 1.25, 2.4])
@pytest.mark.parametrize(("tilt", "roll"), [(0.1, 0), (0.35, 0.2), (0.5, -0.1)])
def test_the_floor_is_found(height, tilt, roll):
    frame = view((0, 0, height), tilt=tilt * min(1, 2 * height), roll=roll, pan=0.3)
    assert_same_floor(fit_ground(frame.depth, CAMERA), frame.ground)


def test_a_desk_that_fills_most_of_the_view_is_passed_over():
    frame = view((0, 0, 1.25), block((0.4, 1.6), (-0.5, 1.5), 0.74, mottled((9, 9, 9))), tilt=0.5)
    assert_same_floor(fit_ground(frame.depth, CAMERA), frame.ground)


def test_a_desk_against_a_wall_is_not_the_floor():
    desk = block((5.2, 6), (-1.5, 1.5), 0.74, mottled((9, 9, 9)))
    assert fit_ground(view((4.9, 0, 1.25), desk, tilt=0.45).depth, CAMERA) is None


@pytest.mark.parametrize(("pan", "tilt"), [(0, 0), (0.9, 0), (0, -0.4), (0, 0.3), (0.5, -0.7)])
def test_a_wall_or_a_ceiling_is_not_the_floor(pan, tilt):
    assert fit_ground(view((5, 0, 1.7), pan=pan, tilt=tilt - 0.1).depth, CAMERA) is None


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_no_depth_has_no_floor(value):
    assert fit_ground(np.full((480, 640), value, np.float32), CAMERA) is None


def test_real_floors(real_people):
    # The corridor's recorded plane is left out: its walls stand 5 degrees off that plane's normal.
    labelled = [example for example in real_people if "ground" in example.record]
    frames = [e.frame() for e in labelled if e.record["scene"] != "ist_corridor"]
    fits = [(fit_ground(frame.depth, frame.camera), frame.ground) for frame in frames]
    assert sum(found is not None for found, _ in fits) >= 0.9 * len(fits)
    fits = [(found, truth) for found, truth in fits if found is not None]
    degrees = np.degrees([math.acos(min(found.up @ truth.up, 1)) for found, truth in fits])
    assert max(abs(found.height - truth.height) for found, truth in fits) < 0.05
    assert np.mean(degrees < 2) >= 0.85 and degrees.max() < 4


def test_real_frames_without_a_floor(real_people):
    frames = [e.frame() for e in real_people if e.record["scene"] == "uva_turning"]
    assert [fit_ground(frame.depth, frame.camera) for frame in frames] == [None] * 10


def test_real_rooms_with_a_floor(data):
    for example in read_examples(data / "rgbd_rooms"):
        if example.record["scene"] in {"lingbot_corridor", "lingbot_carpet", "vosf_robot"}:
            frame = example.frame()
            assert 0.3 < fit_ground(frame.depth, frame.camera).height < 2
