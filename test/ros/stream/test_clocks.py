"""Stamps that are zero, or on different clocks."""

import math

import numpy as np
import pytest

from face_detection_situated import Camera
from face_detection_situated.geometry.poses import camera_pose
from face_detection_situated.ros.messages.cdr import make
from face_detection_situated.ros.stream.camera_stream import CameraStream
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.search.frame import Frame
from face_detection_situated.simulation.rendering.robot_topics import robot_messages, static_tf

CAMERA, START, COUNT = Camera(8, 6, 8, 8, 4, 3), 1000.0, 12
ROLES = ("tf", "info", "depth", "image")


def play(offsets, late=None, recorded=frozenset({"depth", "tf"}), stops=None):
    """Return each frame decoded. The camera's x and the depth both hold the frame's number.

    `offsets` adds seconds to a role's stamps, or with None makes them zero. `late` delays a role,
    and `stops` ends it at a frame.
    """
    events = []
    for number in range(COUNT):
        time, depth = START + number / 10, np.full((6, 8), 1 + number / 10, np.float32)
        for order, role in enumerate(("info", "image", "depth", "tf")):
            offset = offsets(role, number) if callable(offsets) else offsets.get(role, 0)
            stamp, pose = 0 if offset is None else time + offset, camera_pose((number / 10, 0, 1))
            frame = Frame(np.zeros((6, 8), np.uint8), CAMERA, depth, stamp=stamp, pose=pose)
            message = list(robot_messages(make, frame))[ROLES.index(role)][1]
            if number < (stops or {}).get(role, COUNT):
                events.append((time + order / 1000 + (late or {}).get(role, 0), role, message))
    stream, frames = CameraStream(StreamSettings(), recorded=recorded), []
    stream.add("tf_static", static_tf(make), 0)
    for now, role, message in sorted(events, key=lambda event: event[0]):
        stream.add(role, message, now)
        frames += map(stream.decode, stream.ready(now))
    return frames + list(map(stream.decode, stream.ready(math.inf)))


def numbers(decoded):
    frame = decoded.frame
    depth = frame.depth_image and round(10 * float(frame.depth_image.metres()[0, 0]) - 10)
    return depth, None if frame.pose is None else round(10 * frame.pose[0, 3])


@pytest.mark.parametrize("recorded", [frozenset({"depth", "tf"}), None], ids=["bag", "live"])
@pytest.mark.parametrize(
    ("offsets", "said"),
    [
        ({"image": None, "depth": None}, "images' stamps are zero"),
        ({"image": None}, "images' stamps are zero"),
        ({"depth": None}, "depth's stamps are zero"),
        ({"depth": -1}, "different clocks"),
        ({"depth": 3600}, "different clocks"),
        ({"image": -900, "depth": -900}, "TF's and the images'"),
        ({"tf": -30}, "TF's and the images'"),
    ],
    ids=str,
)
def test_they_pair_by_arrival_and_say_so(offsets, said, recorded):
    first = 0 if recorded else 2  # live, nothing is waited for until it has been heard
    frames = play(offsets, recorded=recorded)
    assert [numbers(each) for each in frames[first:]] == [(n, n) for n in range(first, COUNT)]
    assert said in frames[-1].problems["stamps"]
    assert np.diff([each.frame.stamp for each in frames]) == pytest.approx(0.1)


@pytest.mark.parametrize("offsets", [{"depth": 0.1}, {"depth": 0.5}, {"image": 0.5, "tf": 0.5}])
def test_in_a_bag_a_stamp_from_the_future_is_another_clock(offsets):
    assert [numbers(each) for each in play(offsets)] == [(n, n) for n in range(COUNT)]


@pytest.mark.parametrize("late", [{"depth": 0.15}, {"depth": 0.5}, {"image": 0.8}, {"tf": 0.7}])
def test_what_is_merely_late_is_paired_by_its_stamps(late):
    frames = play({}, late)
    assert [numbers(each) for each in frames] == [(n, n) for n in range(COUNT)]
    doubtful = max(late.get("depth", 0), late.get("image", 0)) > 0.3
    assert ("one clock?" in frames[-1].problems.get("stamps", "")) == doubtful


def test_a_loop_and_a_topic_that_stops_are_no_other_clock():
    looped = play(lambda _, number: -60 * (number >= 6), recorded=None)
    assert not any("stamps" in each.problems for each in looped)
    assert numbers(looped[-1]) == (COUNT - 1, COUNT - 1)
    assert numbers(play({"image": None}, stops={"tf": 4, "depth": 4})[-1]) == (None, None)
