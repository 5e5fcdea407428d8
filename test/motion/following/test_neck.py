"""The head's kinematics, against plain chains of matrices."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from face_detection_situated import InputError
from face_detection_situated.geometry.poses import OPTICAL_TO_BODY, from_angles, transform
from face_detection_situated.motion.following.neck import Neck
from face_detection_situated.motion.joints import Joint

small, sign = st.floats(-0.1, 0.1), st.sampled_from([-1.0, 1.0])


def chain(joints, angles, origins):
    """Return the poses of the joints' frames and of the camera."""
    poses, pose = [], np.eye(4)
    for joint, angle, origin in zip(joints, angles, origins, strict=False):
        turn = np.eye(4)
        turn[:3, :3] = cv2.Rodrigues(angle * np.array(joint.axis))[0]
        poses.append(pose := pose @ origin @ turn)
    return [*poses, pose @ origins[-1] @ OPTICAL_TO_BODY]


@given(
    signs=st.tuples(sign, sign),
    offsets=st.lists(small, min_size=8, max_size=8),
    roll=st.sampled_from([0, math.pi / 2]),
    rest=st.tuples(st.floats(-2.5, 2.5), st.floats(-1.5, 1.5)),
    wanted=st.tuples(st.floats(-2.5, 2.5), st.floats(-0.7, 0.7)),
    distance=st.floats(0.6, 8),
)
def test_it_finds_the_angles_that_centre_a_point_on_any_head_measured_in_any_pose(
    signs, offsets, roll, rest, wanted, distance
):
    joints = [
        Joint("pan", "", (0, 0, signs[0]), -2.6, 2.6),
        Joint("tilt", "", (0, signs[1], 0), -1.6, 1.6),
    ]
    origins = [
        from_angles((0.1, 0, 1.2), yaw=1),
        from_angles(offsets[:3], roll=offsets[6] / 5),
        from_angles(offsets[3:6], roll=roll, yaw=offsets[7]),
    ]
    centre = np.array([0.03, -0.02, 1.0])
    neck = Neck(joints, rest, chain(joints, rest, origins), centre)
    camera = chain(joints, wanted, origins)[-1]
    assert neck.pan_frame @ neck.camera_at(*wanted[::-1]) == pytest.approx(camera, abs=1e-9)
    point = transform(camera, distance * centre)
    assert neck.aim(point, rest[0]) == pytest.approx(wanted, abs=0.01)


@pytest.mark.parametrize(
    ("limit", "now", "bearing", "pan"),
    [(math.inf, 7, 0.5, 0.5 + math.tau), (3, 2.9, -2.9, -2.9), (2.6, 2.5, -3.1, math.tau - 3.1)],
)
def test_a_head_that_only_pans_goes_round_only_if_that_gets_it_there(limit, now, bearing, pan):
    joints = [Joint("pan", "", low=-limit, high=limit)]
    neck = Neck(joints, [0], chain(joints, [0], [np.eye(4)] * 2), np.array([0, 0, 1.0]))
    assert neck.aim((math.cos(bearing), math.sin(bearing), 0.3), now) == pytest.approx([pan])


def test_parallel_axes_and_a_frame_that_is_not_optical_are_refused():
    pan, ahead = Joint("pan", ""), np.array([0, 0, 1.0])
    with pytest.raises(InputError, match="square"):
        Neck([pan, Joint("tilt", "")], [0, 0], [np.eye(4), np.eye(4), OPTICAL_TO_BODY], ahead)
    with pytest.raises(InputError, match="optical"):
        Neck([pan], [0], [np.eye(4)] * 2, ahead)
