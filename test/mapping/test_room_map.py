import numpy as np
import pytest
from scenes import CAMERA, changed, face_of, person, shot

from face_detection_situated import InputError, RoomMap
from face_detection_situated.search.coverage import coverage


def test_views_join_and_a_repeated_one_adds_nothing():
    room, sizes = RoomMap(), []
    for pan in (0, 0, 1.5):
        frame = shot([], pan=pan).frame
        room.add(frame.depth, CAMERA, frame.pose)
        sizes.append(len(room))
    assert 0 < sizes[0] == sizes[1] < 0.7 * sizes[2]
    assert room.points[:, 0].max() == pytest.approx(6, abs=0.01)


def test_uncertain_depth_is_left_out():
    room, frame = RoomMap(), shot([]).frame
    room.add(frame.depth, CAMERA, frame.pose, sigma=frame.depth / 2)
    assert len(room) == 0
    with pytest.raises(InputError, match="sigma"):
        room.add(frame.depth, CAMERA, frame.pose, sigma=np.ones((2, 2)))


@pytest.mark.parametrize("in_the_map", [False, True])
def test_a_person_by_the_wall_is_found_in_a_smaller_search(detector, in_the_map):
    people, room, eye = [person(5.8, 0)], RoomMap(), (4.8, 0, 1.25)
    before = shot(people if in_the_map else [], eye=eye).frame
    room.add(before.depth, CAMERA, before.pose)
    taken = shot(people, eye=eye, pan=0.1)
    plain = changed(taken.frame, depth=None)
    frame = changed(plain, room=room)
    assert face_of(detector.detect(frame), taken)
    with_map, without = (
        coverage(detector.search_space(f), 640, 480).mean() for f in (frame, plain)
    )
    assert with_map < 0.8 * without
