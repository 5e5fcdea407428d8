import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from face_detection_situated import InputError
from face_detection_situated.geometry.poses import from_angles, inverse
from face_detection_situated.ros.messages.cdr import deserialise, make, typestore
from face_detection_situated.ros.messages.sensors import header_message, transform_message
from face_detection_situated.ros.stream import transforms

MOUNT = from_angles((0.1, 0, 1), pitch=0.2)


def tf(stamp, parent, child, pose):
    stamped = transform_message(make, header_message(make, stamp, parent), child, pose)
    return make(transforms.TF_MESSAGE, transforms=[stamped])


@pytest.fixture
def buffer():
    buffer = transforms.TransformBuffer()
    buffer.add(tf(0, "/base", "/camera", MOUNT), static=True)
    buffer.add(tf(10.4, "odom", "base", from_angles((2, 0, 0), yaw=3.4)))
    buffer.add(tf(10.0, "odom", "base", from_angles((1, 0, 0), yaw=3.0)))
    return buffer


def test_a_chain_is_interpolated_the_short_way_round(buffer):
    expected = from_angles((1.25, 0, 0), yaw=3.1) @ MOUNT
    assert buffer.lookup("odom", "camera", 10.1) == pytest.approx(expected, abs=1e-6)
    assert buffer.lookup("camera", "odom", 10.1) == pytest.approx(inverse(expected), abs=1e-6)
    assert buffer.lookup("base", "camera", 99) == pytest.approx(MOUNT)


def test_a_late_link_is_awaited_and_named_but_a_dead_one_is_not_awaited(buffer):
    assert [buffer.awaits("odom", "camera", t) for t in (10.3, 10.6, 13)] == [False, True, False]
    with pytest.raises(InputError, match="'odom' to 'base' is late"):
        buffer.lookup("odom", "camera", 10.6)
    with pytest.raises(InputError, match="'camera' to 'map': TF ends at 'odom'"):
        buffer.lookup("map", "camera", 10.1)


def test_a_looping_bag_clears_moving_links_and_keeps_static_ones(buffer):
    buffer.add(tf(2, "odom", "base", np.eye(4)))
    assert buffer.lookup("odom", "camera", 2) == pytest.approx(MOUNT)
    with pytest.raises(InputError):
        buffer.lookup("odom", "camera", 10.1)


def test_a_bad_transform_is_refused_and_a_cycle_ends(buffer):
    bad = tf(0, "base", "camera", np.eye(4))
    bad.transforms[0].transform.rotation.w = 0.0
    with pytest.raises(InputError, match="camera"):
        buffer.add(bad, static=True)
    buffer.add(tf(0, "camera", "odom", np.eye(4)), static=True)
    with pytest.raises(InputError):
        buffer.lookup("map", "camera", 10.1)


def test_frames_that_come_and_go_push_out_only_each_other(buffer, monkeypatch):
    monkeypatch.setattr(transforms, "MAX_LINKS", 10)
    for index in range(30):
        buffer.add(tf(10.2, "camera", f"face_{index}", np.eye(4)))
        buffer.add(tf(10.2, "odom", "base", np.eye(4)))
    assert buffer.lookup("odom", "face_29", 10.2) == pytest.approx(MOUNT)
    with pytest.raises(InputError):
        buffer.lookup("odom", "face_0", 10.2)


def test_frames_that_have_gone_are_forgotten_but_not_a_live_one_on_another_clock(buffer):
    for step in range(5000):
        buffer.add(tf(1000 + step / 30, "camera", f"face_{step // 50}", MOUNT))
        if step % 100 == 0:
            buffer.add(tf(10.4, "odom", "base", MOUNT))
    assert buffer.lookup("odom", "camera", 10.4) == pytest.approx(MOUNT @ MOUNT)
    with pytest.raises(InputError, match="TF ends at"):
        buffer.lookup("camera", "face_3", 1005.1)


def serialised(stamp, *links):
    transforms_ = [tf(stamp, *link).transforms[0] for link in links]
    message = make(transforms.TF_MESSAGE, transforms=transforms_)
    return bytes(typestore().serialize_cdr(message, transforms.TF_MESSAGE))


@given(
    st.lists(
        st.tuples(st.sampled_from(["odom", "map", "odoom"]), st.booleans()), min_size=1, max_size=40
    )
)
def test_serialised_messages_give_the_same_poses_as_decoded_ones(steps):
    lazy, eager = transforms.TransformBuffer(), transforms.TransformBuffer()
    for index, (parent, look) in enumerate([*steps, ("odom", True)]):
        pose = from_angles((index, 1, 0), 0.1 * index, 0.2, -0.3 * index)
        links = (
            ("base", "arm", MOUNT),
            (parent, "base", pose),
            ("base", "c\u00e4mera", pose @ MOUNT),
        )
        data = serialised(5 + index / 10, *links)
        lazy.add(data)
        eager.add(deserialise(data, transforms.TF_MESSAGE))
        for each in (lazy, eager) if look else ():
            found = each.lookup(parent, "c\u00e4mera", 5 + index / 10)
            assert found == pytest.approx(pose @ pose @ MOUNT, abs=1e-6)


def test_faces_that_come_and_go_as_bytes_do_not_disturb_the_robots_frames():
    buffer = transforms.TransformBuffer()
    for step in range(3000):
        stamp, base = 1000 + step / 30, from_angles((step / 100, 0, 0))
        buffer.add(serialised(stamp, ("odom", "base", base), ("base", "arm", base)))
        buffer.add(serialised(stamp, ("base", f"face_{step // 5}", MOUNT)))
        assert buffer.lookup("odom", "base", stamp - 0.01)[0, 3] == pytest.approx(
            step / 100, abs=0.004
        )
    assert buffer.lookup("base", "arm", stamp) == pytest.approx(base)
    assert len(buffer) < 400


def test_bytes_that_are_no_tf_message_are_refused(buffer):
    with pytest.raises(InputError, match="not a valid tf2_msgs"):
        buffer.add(serialised(10, ("odom", "base", MOUNT))[:-9])


def test_a_link_just_short_of_a_stamp_is_carried_on_unless_it_has_jumped():
    buffer = transforms.TransformBuffer()
    for stamp in (1.0, 1.02):
        buffer.add(tf(stamp, "odom", "base", from_angles((stamp, 0, 0), yaw=stamp)))
        buffer.add(tf(stamp, "map", "odom", from_angles((50 * stamp, 0, 0))))
    assert buffer.awaits("odom", "base", 1.035) and not buffer.awaits(
        "odom", "base", 1.035, predict=True
    )
    assert buffer.lookup("odom", "base", 1.035) == pytest.approx(
        from_angles((1.035, 0, 0), yaw=1.035)
    )
    assert buffer.awaits("odom", "base", 1.06, predict=True)
    assert buffer.awaits("map", "base", 1.035, predict=True)
