"""Plans, the head and the scan, without ROS."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from face_detection_situated import InputError
from face_detection_situated.capture.clearance import obstruction
from face_detection_situated.capture.head import Head, find_head
from face_detection_situated.capture.plans import Stop, plans
from face_detection_situated.capture.settings import CaptureSettings
from face_detection_situated.geometry.poses import camera_pose, from_angles

SETTINGS = CaptureSettings(head_interface="trajectory", head_topic="head", head_joints="pan")


@given(
    offset=st.floats(0, 0.4),
    bearing=st.floats(-3, 3),
    sense=st.sampled_from([-1, 1]),
    reach=st.tuples(st.floats(-3, 0), st.floats(0, 3)),
)
def test_every_plan_is_in_reach_returns_and_has_the_baseline_that_it_claims(
    offset, bearing, sense, reach
):
    try:
        found = plans(Head(np.array([offset, 0]), bearing, sense, reach), SETTINGS)
    except InputError as error:
        assert "too short" in str(error) and max(map(abs, reach)) < 0.5
        return
    for plan in found:
        assert plan.stops[-1] == Stop()
        assert all(reach[0] - 1e-9 <= -sense * s.turn <= reach[1] + 1e-9 for s in plan.stops)
        assert np.ptp([stop.drive for stop in plan.stops]) <= SETTINGS.max_travel
        sideways = [(offset + s.drive) * math.sin(s.turn - bearing) for s in plan.stops if s.view]
        assert np.ptp(sideways) == pytest.approx(plan.baseline) and plan.baseline > 0.059


@pytest.mark.parametrize(
    ("head", "motion", "turn"),
    [
        (Head(np.array([0.15, 0]), 0, 1, (-2, 2)), "rotate", 0.53),
        (Head(np.zeros(2), 0, 1, (-2, 2)), "translate", math.pi / 2),
        (Head(np.zeros(2), 0, 1, (-0.2, 0.7)), "translate", 0.7),
        (Head(np.array([0.1, 0]), math.pi / 2), "translate", 0),
    ],
)
def test_the_motion_suits_the_head(head, motion, turn):
    plan = plans(head, SETTINGS)[0]
    assert plan.motion == motion and abs(plan.stops[0].turn) == pytest.approx(turn, abs=0.03)


def test_the_heads_sense_and_limits_come_from_its_description():
    urdf = """<robot><joint name="pan" type="revolute"><child link="neck"/><axis xyz="0 0 -1"/>
    <limit lower="-1" upper="2"/></joint></robot>"""
    camera, neck = camera_pose((0.2, 0, 1), pan=-0.5), from_angles((0.1, 0, 1))
    head = find_head(SETTINGS, urdf, camera, 0.5, {"neck": neck}.get)
    assert head.sense == -1 and head.reach == pytest.approx((-1.47, 1.47))
    for text, cause in (
        ("", "unknown"),
        ("<robot", "no valid"),
        (urdf.replace("0 -1", "1 0"), "vertical"),
    ):
        with pytest.raises(InputError, match=cause):
            find_head(SETTINGS, text, camera, 0.5, {"neck": neck}.get)


@pytest.mark.parametrize(
    ("ranges", "span", "distance", "problem"),
    [
        ([2.0] * 90, math.tau, -0.2, None),
        ([math.inf] * 90, math.tau, 0.2, None),
        ([2.0] * 45 + [0.55] + [2.0] * 44, math.tau, 0.2, "blocked"),
        ([2.0] * 45 + [0.55] + [2.0] * 44, math.tau, -0.2, None),
        ([2.0] * 45 + [-math.inf] + [2.0] * 44, math.tau, 0.2, "blocked"),
        ([2.0] * 90, math.pi, -0.2, "does not show the path behind"),
        ([math.nan] * 90, math.tau, 0.2, "does not show"),
        ([0.0] * 90, math.tau, 0.2, "does not show"),
        ([], math.tau, 0.2, "does not show"),
    ],
)
def test_only_what_a_scan_shows_is_clear(ranges, span, distance, problem):
    scan = SimpleNamespace(
        ranges=ranges, angle_min=-span / 2, angle_increment=span / 90, range_min=0.1, range_max=8
    )
    found = obstruction(scan, np.eye(4), 0, distance, 0.4)
    assert found is None if problem is None else problem in found
