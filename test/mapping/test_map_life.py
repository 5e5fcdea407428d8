"""A room map over time: joining, expiring, saving and travelling as a message."""

import numpy as np
import pytest
from scenes import EYE, SMALL, changed, empty_room, face_of, person, shot

from face_detection_situated import InputError, RoomMap, Tracker
from face_detection_situated.geometry.poses import camera_pose
from face_detection_situated.pipeline import read_room
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.messages.room_cloud import cloud_message, room_from_cloud
from face_detection_situated.ros.messages.sensors import header_message
from face_detection_situated.simulation.rendering.rooms import block, mottled
from face_detection_situated.simulation.rendering.shots import shoot

DOOR = block((1.5, 1.55), (-0.5, 0.5), 2.1, mottled((40, 70, 110)))


def closed(**angles):
    return shoot([*empty_room(), *DOOR], [], SMALL, camera_pose(EYE, **angles), noise=2).frame


def mapped(*frames, room=None):
    room = RoomMap(frame="map") if room is None else room
    for frame in frames:
        room.add(frame.depth, SMALL, frame.pose, image=frame.image)
    return room


def hides_the_doorway(room):
    return room.seen_from(SMALL, camera_pose(EYE))[0][20, 32] < 2


def test_someone_behind_an_opened_door_is_found_and_the_door_expires(detector):
    room, opened = mapped(closed()), shot([person(3.5, 0)], SMALL)
    assert not detector.detect(changed(opened.frame, depth=None, room=room))
    tracker, before, seen = Tracker(detector), len(room), []
    for step in range(110):
        faces = tracker.update(changed(opened.frame, depth=None, room=room, stamp=step / 10))
        seen.append(face_of(faces, opened))
    assert all(seen[10:]) and not seen[-1].unexpected
    assert 0.6 * before < len(room) < before - 200 and not hides_the_doorway(room)


def test_a_passer_by_other_light_and_a_pose_error_cost_the_map_nothing():
    room, frame = mapped(closed()), closed(pan=0.2)
    before = len(room)
    room.check(shot([], SMALL).frame.image, SMALL, camera_pose(EYE), 3)
    assert not hides_the_doorway(room)
    for _ in range(30):
        room.check(np.uint8(frame.image * 0.7), SMALL, camera_pose(EYE, pan=0.21), 0.5)
    assert hides_the_doorway(room) and len(room) > 0.98 * before


def test_captures_join_and_a_new_one_removes_what_it_sees_through():
    room = mapped(closed(), closed(pan=1.0))
    assert np.isfinite(room.seen_from(SMALL, camera_pose(EYE, pan=0.5))[0][10:20]).mean() > 0.6
    assert hides_the_doorway(room)
    assert not hides_the_doorway(mapped(shot([], SMALL).frame, room=room))


def test_a_map_survives_a_file_and_a_message(tmp_path):
    room = mapped(closed())
    room.frame = "robot 1/mäp\n"
    room.save(tmp_path / "room.ply")
    cloud = cloud_message(make, header_message(make, 1, room.frame), room)
    for copy in (RoomMap.load(tmp_path / "room.ply"), room_from_cloud(cloud)):
        assert np.array_equal(copy.points, room.points) and copy.frame == room.frame
    RoomMap().save(tmp_path / "empty.ply")
    assert len(RoomMap.load(tmp_path / "empty.ply")) == 0
    cloud.data = cloud.data[:-9]
    with pytest.raises(InputError, match="fewer bytes"):
        room_from_cloud(cloud)


VERSION_1 = (
    b"ply\nformat binary_little_endian 1.0\ncomment face_detection_situated room map 1\n"
    b"comment frame map\nelement vertex 1\nproperty float x\nproperty float y\nproperty float z\n"
    b"property float sigma\nproperty float intensity\nend_header\n"
) + np.array([1, 2, 3, 0.5, 99], "<f4").tobytes()


def test_a_version_1_file_opens(tmp_path):
    (tmp_path / "a.ply").write_bytes(VERSION_1)
    room = read_room(str(tmp_path / "a.ply"), "odom")
    assert room.points.tolist() == [[1, 2, 3, 0.5, 99]] and room.frame == "map"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (VERSION_1[:-1], "cut short"),
        (VERSION_1.replace(b"map 1", b"map 2"), "version 2"),
        (b"", "not a room map"),
        (VERSION_1.replace(b"frame map", b"frame robot/odom"), "starts anew"),
    ],
)
def test_a_map_that_cannot_be_trusted_is_refused(tmp_path, data, cause):
    (tmp_path / "a.ply").write_bytes(data)
    with pytest.raises(InputError, match=cause):
        read_room(str(tmp_path / "a.ply"), "odom")
