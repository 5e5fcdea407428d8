"""Plans, the head, the stop and the rules for moving, without ROS."""

import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from face_detection_situated import InputError
from face_detection_situated.geometry.poses import camera_pose, from_angles
from face_detection_situated.motion.capture import Capture
from face_detection_situated.motion.errors import MotionError
from face_detection_situated.motion.halt import Halt
from face_detection_situated.motion.head import Head, find_head
from face_detection_situated.motion.head_state import Clocks
from face_detection_situated.motion.plans import Stop, plans
from face_detection_situated.motion.robot_state import RobotState
from face_detection_situated.motion.settings import CaptureSettings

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
    ("topic", "velocities", "limited"),
    [
        ("/stretch_controller/follow_joint_trajectory", "auto", True),
        ("/head_controller/follow_joint_trajectory", "auto", False),
        ("/stretch_controller/follow_joint_trajectory", "none", False),
        ("/renamed", "speed_limit", True),
    ],
)
def test_only_a_driver_that_reads_velocities_as_limits_gets_them(topic, velocities, limited):
    settings = replace(SETTINGS, head_topic=topic, head_velocities=velocities)
    assert settings.head_takes_speed_limit is limited


@pytest.mark.parametrize(("refusals", "asked"), [(0, 1), (8, 9), (1000, 25)])
def test_a_halt_sends_five_zeros_and_asks_the_head_until_it_holds(refusals, asked):
    zeros, requests = [], []
    halt = Halt(lambda: zeros.append(0), lambda: requests.append(0) or len(requests) > refusals)
    while not halt.done:
        halt.step()
    assert (len(zeros), len(requests)) == (5, asked)


class StandingRobot(RobotState):
    """Its fixed camera is 0.15 m ahead of its axis, and it never moves."""

    def __init__(self, **settings):
        transforms = SimpleNamespace(lookup=lambda *_: np.eye(4))
        super().__init__(replace(SETTINGS, motion="rotate", **settings), transforms)

    def head(self, now):
        return Head(np.array([0.15, 0]), 0, 1, (-2, 2))

    def report(self, time, scanned):
        """Send every input, with a scan that has this range all round, if there is one."""
        now, zero = Clocks(time, time), SimpleNamespace(x=0, y=0, z=0, w=1)
        stamp = SimpleNamespace(sec=int(time), nanosec=round(time % 1 * 1e9))
        message = SimpleNamespace(
            header=SimpleNamespace(stamp=stamp, frame_id="base"),
            child_frame_id="base",
            pose=SimpleNamespace(pose=SimpleNamespace(position=zero, orientation=zero)),
            twist=SimpleNamespace(twist=SimpleNamespace(linear=zero, angular=zero)),
            name=["pan"],
            position=[0.0],
            **{"ranges": [scanned] * 360, "range_min": 0.1, "range_max": 8},
            **{"angle_min": -math.pi, "angle_increment": math.tau / 360},
        )
        for add in (self.add_odometry, self.add_joints, self.add_image):
            add(message, now)
        if scanned is not None:
            self.add_scan(message, now)
        return now

    def run(self, capture, start, end, scanned):
        times = np.arange(start, end, 0.1)
        return [capture.step(self.report(time, scanned)) for time in times][-1]


HAZARDS = [
    (None, False, "scan has arrived|scan is stale"),
    (math.nan, False, "does not show the space to turn in"),
    (0.3, False, "blocked"),
    (0.3, True, "blocked"),
    (0.05, True, "blocked"),
]


@pytest.mark.parametrize(("scanned", "blind", "reason"), HAZARDS)
def test_a_turn_neither_starts_nor_goes_on_without_a_clear_scan(scanned, blind, reason):
    robot = StandingRobot(allow_blind=blind)
    with pytest.raises(MotionError, match=reason):
        Capture(robot, None, robot.report(1, scanned))
    capture = Capture(robot, None, robot.report(2, 2.0))
    assert robot.run(capture, 2.1, 2.8, 2.0).turn == pytest.approx(-0.4)
    with pytest.raises(MotionError, match=reason):
        robot.run(capture, 2.8, 3.6, scanned)


@pytest.mark.parametrize("scanned", [None, math.nan])
def test_allow_blind_excuses_what_is_unseen(scanned):
    robot = StandingRobot(allow_blind=True)
    capture = Capture(robot, None, robot.report(1, scanned))
    assert robot.run(capture, 1.1, 2, scanned).turn == pytest.approx(-0.4)


def test_a_stall_is_not_an_input_error():
    robot = StandingRobot()
    capture = Capture(robot, None, robot.report(1, 2.0))
    with pytest.raises(MotionError, match="the base has stalled") as raised:
        robot.run(capture, 1.1, 4, 2.0)
    assert not isinstance(raised.value, InputError)


def test_a_capture_does_not_resume_after_its_process_was_frozen():
    robot = StandingRobot()
    capture = Capture(robot, None, robot.report(1, 2.0))
    robot.run(capture, 1.1, 1.45, 2.0)
    with pytest.raises(MotionError, match=r"did not run for 1\.0 s"):
        capture.step(robot.report(2.4, 2.0))
