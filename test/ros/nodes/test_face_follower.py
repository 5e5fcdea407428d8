"""`face_follower` as a process, turning the head of a kinematic robot over real DDS."""

import math
import os
import signal
import subprocess
import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")
pytest.importorskip("control_msgs", reason="control_msgs is not installed; .ci/install builds it")

from control_msgs.action import FollowJointTrajectory
from geometry_msgs.msg import Point, PointStamped
from kinematic_robot import JOINTS, TILT_LIMIT, FollowingRobot, StretchLikeRobot
from rclpy.action import ActionClient
from rclpy.duration import Duration
from scenes import person
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String
from std_srvs.srv import Trigger
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.simulation.rendering.robot_topics import IMAGE_TOPIC

pytestmark = pytest.mark.slow

LIMIT = 1.7
LONGEST_STEP = 0.1  # seconds that one command may stand for


def begin(robot, mode):
    robot.until(lambda: robot.ask(mode).success)
    robot.until(lambda: not robot.state.startswith("off"))


def at(bearing, height=1.4, distance=2.5):
    return 0.15 + distance * math.cos(bearing), distance * math.sin(bearing), height


def look_at(robot, place, frame="odom"):
    point = Point(**dict(zip("xyz", map(float, place), strict=True)))
    message = [("/face_follower/point", PointStamped(header=Header(frame_id=frame), point=point))]
    robot.advertise(message)
    robot.until(robot.publishers["/face_follower/point"].get_subscription_count)
    robot.publish(message)


def swinging(robot):
    """Have the head set off after somebody who circles it, and wait until it is on its way."""
    robot.walkers = {"a": lambda _: at(robot.joints[1] + 0.2)}
    begin(robot, "follow")
    robot.until(lambda: robot.joints[1] > 0.15)


def ending(robot):
    return robot.until(lambda: robot.state.startswith("off") and robot.state)


def assert_comes_to_rest(robot):
    """With all its inputs back and somebody to follow, the head is sent nothing."""
    robot.repair()

    def quiet_for(seconds):
        before = len(robot.head_commands), *robot.joints
        robot.wait(seconds)
        return before == (len(robot.head_commands), *robot.joints)

    assert any(quiet_for(0.3) for _ in range(6)) and quiet_for(0.3)
    assert robot.state.startswith("off") and not robot.commands


def refusal(robot, mode):
    robot.head_commands.clear()
    answer = robot.ask(mode)
    assert not answer.success and not robot.head_commands and robot.state.startswith("off")
    return answer.message


def trajectory_to(positions):
    point = JointTrajectoryPoint(
        positions=positions, time_from_start=Duration(seconds=0.3).to_msg()
    )
    return JointTrajectory(joint_names=JOINTS, points=[point])


@pytest.fixture(scope="class")
def shared_robot():
    with FollowingRobot() as robot:
        robot.walkers = {"a": lambda _: at(0.2)}
        robot.advertise([(robot.trajectory_topic, JointTrajectory())])
        robot.process = robot.start_follower()
        yield robot


class TestOneNode:
    @pytest.fixture
    def robot(self, shared_robot):
        robot = shared_robot
        yield robot
        robot.repair()
        if not robot.state.startswith("off"):
            robot.ask("stop")
            robot.wait(0.6)
        robot.describe(LIMIT)
        robot.walkers, robot.frame = {}, "odom"
        robot.joints, robot._target = np.zeros(2), np.zeros(2)
        robot.odometry[:] = robot.truth[:] = 0
        robot.head_commands.clear()
        robot.path.clear()

    def test_it_starts_off_whatever_it_hears_and_has_no_way_to_the_base(self, robot):
        robot.listen("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        look_at(robot, at(1))
        robot.wait(1)
        assert robot.state == "off" and not robot.head_commands
        status = robot.until(lambda: robot.heard["/diagnostics"])[-1].status[0]
        assert {value.key: value.value for value in status.values}["mode"] == "off"
        topics = dict(robot.node.get_publisher_names_and_types_by_node("face_follower", "/"))
        assert topics.keys() - {"/rosout", "/parameter_events"} == {
            "/diagnostics",
            "/face_follower/state",
            robot.trajectory_topic,
        }

    def test_it_searches_then_follows_and_rests_on_somebody_who_stands(self, robot):
        robot.walkers = {"b": lambda _: at(-1.2, 1.65)}
        begin(robot, "search")
        for state in ("searching", "following: b"):
            robot.until(lambda state=state: robot.state == state)
        robot.until(lambda: robot.off_centre(at(-1.2, 1.65)) < 1)
        robot.wait(1.2)
        robot.path.clear()
        robot.wait(1)
        assert np.degrees(np.ptp(robot.path, axis=0)[1:]).max() < 0.5
        robot.walkers = {}
        for state in ("lost: b", "searching"):
            robot.until(lambda state=state: robot.state == state)

    def test_it_keeps_a_chosen_walker_centred_while_the_base_turns(self, robot):
        start = robot.time

        def walker(time):
            return 3.0, 0.5 * math.sin(time - start), 1.5

        robot.walkers = {"a": lambda _: at(-0.15), "b": walker}
        assert "'c' has not been seen" in robot.configure(person="c")
        robot.until(lambda: not robot.configure(person="bb"))
        begin(robot, "follow")
        robot.until(lambda: robot.off_centre(walker(robot.time)) < 2)
        errors, end = [], robot.time + 4
        while robot.time < end:
            robot.pushed = 0.3 * math.sin(end - robot.time - 4)
            robot.wait(0.05)
            errors.append(robot.off_centre(walker(robot.time)))
        assert robot.state == "following: b" and not robot.configure(person="")
        assert np.mean(np.less(errors, 5)) >= 0.9

    def test_it_keeps_to_the_joint_speed_and_acceleration_limits(self, robot):
        speed, push = 0.5, 0.6
        assert not robot.configure(max_turn_speed=speed, max_turn_acceleration=push)
        robot.describe(0.9)
        begin(robot, "look")
        assert "stop the follower" in robot.configure(max_turn_speed=2.0)
        asked = robot.time
        look_at(robot, at(2.0, 6.0), "base_footprint")
        robot.until(lambda: robot.joints[1] > 0.869)
        robot.ask("stop")
        assert_comes_to_rest(robot)
        assert not robot.configure(max_turn_speed=1.0, max_turn_acceleration=4.0)
        commands = np.abs([(0, 0), *robot.head_commands])
        assert commands.max(axis=0) == pytest.approx((TILT_LIMIT - 0.03, 0.87), abs=1e-3)
        steps, left = np.diff(commands, axis=0), commands[-1] - commands[1:]
        assert steps.max() <= speed * LONGEST_STEP + 1e-9
        assert (steps <= (np.sqrt(2 * push * left) + push * LONGEST_STEP) * LONGEST_STEP).all()
        time, _, pan = np.transpose(robot.path)
        time = np.maximum(time - asked + LONGEST_STEP, 0)
        speeding_up = np.minimum(time, speed / push)
        assert (pan <= push * speeding_up**2 / 2 + speed * (time - speeding_up) + 1e-9).all()

    @pytest.mark.parametrize(
        ("fault", "reason"),
        [
            (lambda r: r.ask("stop"), "stopped"),
            (lambda r: r.silent.add("/joint_states"), "is stale"),
            (lambda r: r.silent.add("/faces/attended"), "message of people is stale"),
            (lambda r: r.silent.add("/tf"), "is late"),
            (lambda r: r.silent.add("/clock"), "is stale"),
            (lambda r: setattr(r, "frame", "map"), "the people are in 'map'"),
        ],
        ids=["stop", "joints", "people", "tf", "clock", "frame"],
    )
    def test_stale_input_holds_the_head_until_it_is_asked_again(self, robot, fault, reason):
        swinging(robot)
        fault(robot)
        assert reason in ending(robot)
        robot.frame = "odom"
        assert_comes_to_rest(robot)

    def test_a_stuck_head_is_not_pushed_and_does_not_leap_when_it_is_freed(self, robot):
        swinging(robot)
        robot.stuck.add("head")
        where = robot.joints.copy()
        assert "pan has stalled" in ending(robot)
        robot.until(lambda: np.allclose(robot._target, where))
        assert_comes_to_rest(robot)
        assert robot.joints == pytest.approx(where)

    @pytest.mark.parametrize("way", ["topic", "action", "unheard"])
    def test_it_yields_to_any_other_command_and_lets_it_finish(self, robot, way):
        client = ActionClient(robot.node, FollowJointTrajectory, robot.action)
        robot.until(client.server_is_ready)
        begin(robot, "look")
        look_at(robot, at(0.2))
        robot.until(lambda: robot.off_centre(at(0.2)) < 0.5)
        robot.wait(0.8)
        theirs = trajectory_to([0.3, -0.4])
        if way == "topic":
            robot.publish([(robot.trajectory_topic, theirs)])
        elif way == "action":
            client.send_goal_async(FollowJointTrajectory.Goal(trajectory=theirs))
        else:
            robot._trajectory(theirs)
        assert ending(robot).startswith("off: something else")
        assert ("commands the head" in robot.state) == (way != "unheard")
        assert_comes_to_rest(robot)
        assert robot.joints == pytest.approx((0.3, -0.4))
        client.destroy()

    def test_it_yields_in_full_swing_and_does_not_start_against_a_stream(self, robot):
        swinging(robot)
        theirs = [(robot.trajectory_topic, trajectory_to([0.0, -0.2]))]
        timer = robot.node.create_timer(0.2, lambda: robot.publish(theirs))
        assert ending(robot) == "off: something else commands the head"
        assert robot.ask("follow").message == "something else commands the head"
        robot.node.destroy_timer(timer)
        assert_comes_to_rest(robot)
        assert robot.joints == pytest.approx((0, -0.2))

    def test_it_resumes_after_a_fault_only_if_that_is_set(self, robot):
        assert not robot.configure(resume_after=0.1)
        swinging(robot)
        robot.silent.add("/faces/attended")
        robot.until(lambda: robot.state.startswith("paused: the message of people is stale"))
        robot.repair()
        robot.until(lambda: robot.state == "following: a")
        assert not robot.configure(resume_after=0.0)

    @pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGTTOU, signal.SIGSTOP])
    def test_the_head_rests_while_it_is_suspended_and_afterwards(self, robot, number):
        swinging(robot)
        # Between two steps: SIGSTOP within one would only delay that step's command.
        sent, end = len(robot.head_commands), time.monotonic() + 1
        while len(robot.head_commands) == sent and time.monotonic() < end:
            robot.spin(0.001)
        robot.process.send_signal(number)
        try:
            options = os.WSTOPPED | os.WNOHANG
            stopped = robot.until(lambda: os.waitid(os.P_PID, robot.process.pid, options))
            assert stopped.si_status == number
            robot.spin(1.3 if number == signal.SIGSTOP else 0.2)
            commands = len(robot.head_commands)
        finally:
            robot.process.send_signal(signal.SIGCONT)
        assert ("did not run" if number == signal.SIGSTOP else "was suspended") in ending(robot)
        assert_comes_to_rest(robot)
        assert commands == len(robot.head_commands)

    def test_bad_messages_and_points_move_nothing(self, robot):
        begin(robot, "look")
        robot.publish([("/joint_states", JointState(name=JOINTS, position=[math.nan]))])
        for place, frame, cause in (
            ((math.nan, 0, 0), "odom", "not a finite place"),
            (at(1), "nowhere", "no transform from 'nowhere'"),
        ):
            look_at(robot, place, frame)
            robot.until(lambda cause=cause: cause in robot.state)
        assert robot.state.startswith("waiting") and not robot.head_commands

    def test_bad_settings_are_refused_before_any_motion(self, robot):
        assert "not another one of head_joints" in robot.configure(tilt_joint="nod")
        assert "restart" in robot.configure(head_topic="/elsewhere")
        assert not robot.configure(min_face_height=9.0, max_face_height=10.0, max_range=1.0)
        assert "nothing to search" in refusal(robot, "search")
        assert not robot.configure(min_face_height=0.7, max_face_height=2.1, max_range=6.0)
        robot.publish([("/robot_description", String(data="<robot/>"))])
        assert "no valid turning joint 'pan'" in refusal(robot, "follow")


def test_it_gives_the_head_to_depth_capture_which_takes_images_only_then():
    with FollowingRobot() as robot:
        robot.filming = True
        robot.listen("/depth_capture/state", "std_msgs/msg/String", LATCHED)
        states = robot.heard["/depth_capture/state"]
        robot.start_follower()
        robot.start_capture_node(head_topic=robot.trajectory_topic, views=2)
        robot.until(lambda: states)
        images = robot.until(lambda: robot.publishers.get(IMAGE_TOPIC))
        robot.until(lambda: not images.get_subscription_count())
        robot.walkers = {"a": lambda time: at(0.2 * math.sin(2 * time))}
        begin(robot, "follow")
        robot.until(lambda: robot.head_commands[10:])
        answer = robot.call(Trigger, "/depth_capture/capture")
        assert answer.success, answer.message
        assert ending(robot) == "off: depth_capture has claimed the head"
        assert robot.ask("follow").message == "depth_capture has claimed the head"
        robot.until(lambda: states[-1].data.startswith(("done", "aborted")))
        assert states[-1].data.startswith("done") and robot.state.startswith("off")
        robot.until(lambda: not images.get_subscription_count())


def test_beside_the_detector_it_takes_no_second_copy_of_anything_and_stops_on_a_signal():
    with FollowingRobot() as robot:
        robot.filming, robot.people = True, [person(1.3, 1.0, 1.4)]
        robot.silent = {"/faces/people", "/faces/attended"}
        settings = {f"face_follower:{k}": v for k, v in robot.head_settings("trajectory").items()}
        process = robot.start_node("faces_with_follower", settings)
        begin(robot, "search")
        robot.until(lambda: robot.off_centre((1.3, 1.0, 1.4)) < 2 and "following" in robot.state)
        topics = dict(robot.node.get_subscriber_names_and_types_by_node("face_follower", "/"))
        assert not [topic for topic in topics if topic.startswith(("/tf", "/faces", "/camera"))]
        begin(robot, "survey")
        robot.head_commands.clear()
        robot.until(lambda: robot.head_commands[5:])
        process.send_signal(signal.SIGTSTP)
        robot.until(lambda: os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WNOHANG))
        process.send_signal(signal.SIGCONT)
        assert ending(robot) == "off: the node was suspended"
        assert_comes_to_rest(robot)


class FollowingStretch(StretchLikeRobot, FollowingRobot):
    pass


@pytest.mark.parametrize(
    ("kind", "interface", "number"),
    [(FollowingRobot, "positions", signal.SIGINT), (FollowingStretch, "action", signal.SIGTERM)],
)
def test_each_other_interface_starts_by_itself_if_told_to_and_a_signal_brakes_it(
    kind, interface, number
):
    with kind() as robot:
        robot.refusals, robot.walkers = 2, {"a": lambda _: at(0.25, 1.6)}
        process = robot.start_follower(interface, autostart="follow")
        robot.until(lambda: robot.off_centre(at(0.25, 1.6)) < 1)
        robot.walkers = {"a": lambda _: at(robot.joints[1] + 0.25)}
        robot.until(lambda: robot.joints[1] > 0.5)
        process.send_signal(number)
        robot.release(process)
        assert process.wait() == 0 and ending(robot) == "off: the node is shutting down"
        assert_comes_to_rest(robot)


def test_an_exception_holds_the_head(tmp_path, monkeypatch):
    (tmp_path / "faulty").mkdir()
    (tmp_path / "faulty/node.py").write_text(
        "from face_detection_situated.motion.following.aiming import DeadBand\n"
        "from face_detection_situated.ros.nodes.face_follower import node\n"
        "DeadBand.filter = lambda self, goals, *_: goals if goals[0].position < 0.6 else 1 / 0\n"
        "node.main()\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with FollowingRobot() as robot:
        robot.start_follower(module="faulty.node", resume_after=0.1)
        swinging(robot)
        assert "ZeroDivisionError" in ending(robot)
        assert_comes_to_rest(robot)


def test_its_own_watch_on_the_heads_topic_is_not_taken_for_a_controller():
    with FollowingRobot() as robot:
        robot.start_follower(head_topic="/nobody")
        assert refusal(robot, "follow") == "nothing takes /nobody as trajectory"
        wrong = ["-p", "head_interface:=trajectory"]
        process = robot.start("face_follower", wrong, stderr=subprocess.PIPE)
        assert b"needs head_topic and head_joints" in process.communicate(timeout=60)[1]
