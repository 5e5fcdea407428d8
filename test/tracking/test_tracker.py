import math

import numpy as np
import pytest
from scenes import CAMERA, EYE, SMALL, changed, face_of, person, shot

from face_detection_situated import Frame, Ground, RoomMap, Tracker
from face_detection_situated.geometry.poses import camera_pose, from_angles
from face_detection_situated.simulation.gazebo.scene import furniture
from face_detection_situated.simulation.rendering.shots import shoot


def ids_by_person(detector, shots, edit=lambda index, frame: frame):
    """Return the ids that each person got, in the frames where all of their face showed."""
    tracker, ids = Tracker(detector), {}
    for index, taken in enumerate(shots):
        faces = tracker.update(edit(index, taken.frame))
        for who, true_box in enumerate(taken.true_boxes):
            if true_box and true_box[1] and (face := face_of(faces, taken, who)):
                ids.setdefault(who, []).append(face.id)
    return list(ids.values())


def assert_one_id_each(ids, people, at_least):
    assert [len(set(seen)) for seen in ids] == [1] * people
    assert len({seen[0] for seen in ids}) == people
    assert min(map(len, ids)) >= at_least


def blank(frame):
    return changed(frame, image=np.full_like(frame.image, 100))


def test_an_id_outlasts_a_brief_miss_but_not_a_long_one(detector):
    frame, tracker = shot([person(2, 0)], SMALL).frame, Tracker(detector)
    ids = []
    for gap in (0, 12, 45):
        assert not any(tracker.update(blank(frame)) for _ in range(gap))
        ids += [[tracker.update(frame) for _ in range(3)][-1][0].id]
    assert ids[0] == ids[1] != ids[2]
    assert ids[0][0].isalpha() and ids[0].isalnum()


@pytest.mark.parametrize("inputs", [{}, {"depth": None}, {"camera": None, "pose": None}])
@pytest.mark.parametrize("rate", [30, 10])
def test_people_who_cross_keep_their_ids(detector, inputs, rate):
    times = np.arange(0, 1.6, 1 / rate)
    shots = [shot([person(2, 0.8 - t), person(2.3, t - 0.8, 1.6)], SMALL, stamp=t) for t in times]
    ids = ids_by_person(detector, shots, lambda _, frame: changed(frame, **inputs))
    assert_one_id_each(ids, 2, 0.6 * len(times))


def swing(t):
    return 0.25 * math.sin(5 * max(t - 0.2, 0))


@pytest.mark.parametrize("lag", [0, 0.1])
@pytest.mark.parametrize("rate", [30, 5])
def test_ids_hold_while_the_camera_swings_even_with_a_late_pose(detector, lag, rate):
    people, times = [person(2, 0.25), person(2, -0.25)], np.arange(0, 2, 1 / rate)
    shots = [shot(people, SMALL, stamp=t, pan=swing(t)) for t in times]

    def late(_, frame):
        return changed(frame, pose=camera_pose(EYE, swing(frame.stamp - lag)))

    assert_one_id_each(ids_by_person(detector, shots, late), 2, 0.95 * len(times))


@pytest.mark.parametrize("jump", [((0, 0.5, 0), 0), ((3, -2, 0), 2.5), ((0, 0, 0), 0.25)])
def test_ids_hold_through_a_jump_in_localisation(detector, jump):
    people = [person(2, 0.25), person(2, -0.25)]
    shots = [shot(people, SMALL, stamp=index / 30, pan=index / 200) for index in range(20)]

    def jumping(index, frame):
        moved = from_angles(jump[0], yaw=jump[1]) @ frame.pose
        return changed(frame, pose=moved) if index >= 10 else frame

    assert_one_id_each(ids_by_person(detector, shots, jumping), 2, 20)


def test_a_face_is_known_again_when_the_camera_turns_back(detector):
    pans = [0, 0, 0.3, 0.7, 1.1, 1.1, 0.7, 0.2, -0.2]
    shots = [shot([person(2, 0)], SMALL, stamp=i / 10, pan=pan) for i, pan in enumerate(pans)]
    assert_one_id_each(ids_by_person(detector, shots), 1, 5)


@pytest.mark.parametrize("y", np.linspace(-0.8, 0.8, 7))
@pytest.mark.parametrize("before", [3, 4])
def test_a_new_face_is_reported_within_three_frames(detector, y, before):
    taken, tracker = shot([person(2, y)], SMALL), Tracker(detector)
    for _ in range(before):
        tracker.update(blank(taken.frame))
    assert face_of([tracker.update(taken.frame) for _ in range(3)][-1], taken)


def lying_down():
    taken = shot([person(2.2, 0.4, 0.3)], SMALL, tilt=0.4)
    return taken, taken.frame


def wrong_floor():
    taken = shot([person(2.5, -0.7)], SMALL)
    return taken, changed(taken.frame, depth=None, ground=Ground((0, -1, 0), 3.0))


def stale_map():
    taken, room = shot([person(3, 0)], SMALL), RoomMap()
    room.add(np.full((240, 320), 0.8, np.float32), SMALL, taken.frame.pose)
    return taken, changed(taken.frame, depth=None, room=room)


@pytest.mark.parametrize("scene", [lying_down, wrong_floor, stale_map])
@pytest.mark.parametrize(("rate", "before"), [(30, 1), (30, 14), (5, 2)])
def test_the_sweep_reports_an_excluded_person_within_two_seconds(detector, scene, rate, before):
    (taken, frame), tracker = scene(), Tracker(detector)
    assert detector.detect(frame) == []
    seen = [
        face_of(
            tracker.update(changed(blank(frame) if i < before else frame, stamp=i / rate)), taken
        )
        for i in range(before + 2 * rate + 5)
    ]
    assert all(face and face.unexpected for face in seen[-6:])
    assert len({face.id for face in seen if face}) == 1


def test_the_sweep_does_not_bring_back_what_depth_rejects(detector):
    frame, tracker = shot([person(4, 0, 1.3, 0.45)], SMALL).frame, Tracker(detector)
    assert not any(tracker.update(frame) for _ in range(70))


def test_ids_differ_between_cameras_and_repeat_for_one(detector):
    frame = shot([person(2, 0)], SMALL, stamp=5.0).frame
    ids = [Tracker(detector, name=n).update(frame)[0].id for n in ("a", "a", "b", None, None)]
    assert ids[0] == ids[1] and len(set(ids)) == 4


def test_time_running_backwards_or_a_new_size_starts_afresh(detector):
    image, tracker = shot([person(2, 0)], SMALL).frame.image, Tracker(detector)
    frames = [
        Frame(image, stamp=9),
        Frame(image, stamp=9),
        Frame(image, stamp=2),
        Frame(image[:200], stamp=2.1),
    ]
    ids = [tracker.update(frame)[0].id for frame in frames]
    assert ids[0] == ids[1] and len(set(ids)) == 3
    assert tracker.ids == ids[-1:]


@pytest.mark.slow
def test_no_piece_of_a_giant_face_is_reported_as_the_camera_pans_over_it(detector):
    tracker, panels = Tracker(detector), furniture()
    for step in range(60):
        pose = camera_pose((0.6, 0.1, 1.25), pan=0.5 - step / 60, tilt=0.05)
        assert not tracker.update(shoot(panels, [], CAMERA, pose, step / 10).frame)
