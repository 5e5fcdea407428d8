import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scenes import CAMERA, changed, person, shot

from face_detection_situated import Camera, Frame, Ground, RoomMap, SearchSpace, Settings
from face_detection_situated.detection.cascade.cascade import Cascade
from face_detection_situated.geometry.poses import camera_pose
from face_detection_situated.search.coverage import coverage
from face_detection_situated.search.subject import standing_adults

BLANK = np.zeros((480, 640), np.uint8)
LEVEL = Ground((0, -1, 0), 1.25)
LENSES = [
    CAMERA,
    Camera(640, 480, 420, 420, 322, 236, (-0.3, 0.1, 0, 0, 0)),
    Camera(640, 480, 290, 290, 320, 240, (0.02, 0, 0, 0), model="equidistant"),
]


def space(frame, **settings):
    return SearchSpace(frame, Settings(**settings), Cascade.fit)


def flat(metres):
    return np.full(BLANK.shape, metres, np.float32)


@given(
    camera=st.sampled_from(LENSES),
    pixel=st.tuples(st.floats(0, 639), st.floats(0, 479)),
    tilt=st.floats(-0.8, 0.8),
    roll=st.floats(-3.2, 3.2),
    distance=st.floats(0.5, 6),
    height=st.floats(0.7, 2.1),
    breadth=st.floats(0.12, 0.178),
    with_depth=st.booleans(),
)
def test_a_face_from_the_subject_model_is_never_excluded(
    camera, pixel, tilt, roll, distance, height, breadth, with_depth
):
    point = camera.rays(pixel)[0] * distance
    up = camera_pose((0, 0, 0), 0, tilt, roll)[2, :3]
    assume(height - up @ point > 0 and point[2] > 0.15)
    across = np.cross(up, point)
    assume(np.linalg.norm(across) > 0.1)
    ears = camera.project(point + np.outer((-1, 1), across / np.linalg.norm(across) * breadth / 2))
    frame = Frame(
        BLANK, camera, flat(point[2]) if with_depth else None, Ground(up, height - up @ point)
    )
    assert space(frame).allows(*pixel, np.linalg.norm(ears[0] - ears[1]))


def test_a_bare_image_is_searched_everywhere():
    assert coverage(space(Frame(BLANK)), 640, 480) == pytest.approx(1)


def test_depth_rules_out_the_wrong_sizes():
    widths = 480 * np.array([0.04, 0.09, 0.14, 0.19, 0.4]) / 2
    allowed = space(Frame(BLANK, CAMERA, flat(2))).allows(320, 240, widths)
    assert allowed.tolist() == [False, True, True, True, False]


@pytest.mark.parametrize("reading", [0, np.nan, np.inf, -np.inf, -1, 2000, 0.002])
def test_depth_that_is_unknown_or_in_the_wrong_unit_rules_out_nothing(reading):
    assert coverage(space(Frame(BLANK, CAMERA, flat(reading))), 640, 480) == pytest.approx(1)


def test_the_floor_rules_out_places_and_can_be_turned_off():
    frame = Frame(BLANK, CAMERA, ground=LEVEL)
    assert space(frame).allows(320, [5, 240, 475], 14).tolist() == [False, True, False]
    assert space(frame, use_ground=False).allows(320, [5, 240, 475], 14).all()


def test_children_are_included_unless_only_adults_are_asked_for():
    frame, child = Frame(BLANK, CAMERA, flat(2), LEVEL), (320, 240 + 480 * 0.45 / 2, 30)
    assert space(frame).allows(*child)
    assert not SearchSpace(frame, standing_adults(), Cascade.fit).allows(*child)


def test_an_adults_height_is_likelier_than_a_childs():
    adult, child = space(Frame(BLANK, CAMERA, ground=LEVEL)).likelihood(320, [170, 340], 32)
    assert adult > 3 * child > 0


def mapped(**angles):
    taken = shot([], eye=(3.5, 0, 1.25), **angles).frame
    room = RoomMap()
    room.add(taken.depth, CAMERA, taken.pose, image=taken.image)
    return room


def test_a_face_cannot_be_behind_a_wall_but_may_touch_it():
    frame = Frame(BLANK, CAMERA, pose=camera_pose((4, 0, 1.25), pan=0.1), room=mapped())
    at_the_wall, far_behind = 480 * 0.12 / 1.95, 480 * 0.14 / 5.5
    assert space(frame).allows(320, 240, [at_the_wall, far_behind]).tolist() == [True, False]
    assert space(frame, use_room=False).allows(320, 240, far_behind)


def test_what_the_map_has_not_seen_is_searched():
    frame = Frame(BLANK, CAMERA, pose=camera_pose((3.5, 0, 1.25), pan=0.8), room=mapped())
    assert space(frame).allows([100, 600], 240, 12).tolist() == [True, False]


def test_live_depth_overrules_the_map():
    frame = Frame(BLANK, CAMERA, flat(5.5), pose=camera_pose((4, 0, 1.25)), room=mapped())
    assert space(frame).allows(320, 240, 12)


def test_each_input_shrinks_the_search():
    frame = shot([person(2, 0)], eye=(0, 0, 1.25)).frame
    shares = [
        coverage(space(changed(frame, **missing)), 640, 480).mean()
        for missing in ({"depth": None, "ground": None}, {"depth": None}, {})
    ]
    assert shares[0] > 1.1 * shares[1] > 1.5 * shares[2]
