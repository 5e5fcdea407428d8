"""`depth_capture` as a process, driving a kinematic robot over real DDS."""

import os
import signal
import subprocess

import numpy as np
import pytest

from face_detection_situated.motion.settings import CaptureSettings

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")
pytest.importorskip("control_msgs", reason="control_msgs is not installed; .ci/install builds it")

from kinematic_robot import WALL, KinematicRobot, StretchLikeRobot
from nav_msgs.msg import Odometry
from scenes import person

from face_detection_situated import RoomMap
from face_detection_situated.ros.messages.detections import DETECTIONS_2D
from face_detection_situated.ros.messages.images import IMAGE, decode_depth
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD, room_from_cloud
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.simulation.rendering.robot_topics import IMAGE_TOPIC


def searched(robot):
    """Return the share of the windows that the detector next says it searches."""
    viewer = robot.listen("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
    robot.heard["/diagnostics"].clear()

    def shares():
        values = (value for m in robot.heard["/diagnostics"] for value in m.status[0].values)
        return [float(value.value) for value in values if value.key == "searched_percent"]

    share = robot.until(shares)[-1]
    robot.node.destroy_subscription(viewer)
    return share


def driving(robot):
    robot.commands.clear()
    robot.until(lambda: any(abs(speed) > 0.01 for _, speed, _ in robot.commands))


def turning(robot):
    robot.commands.clear()
    robot.until(lambda: any(abs(turn) > 0.3 for _, _, turn in robot.commands))


def assert_stopped_and_silent(robot):
    robot.repair()
    robot.wait(0.6)
    assert robot.commands[-1][1:] == robot.commands[-2][1:] == (0, 0)
    before = len(robot.commands), len(robot.head_commands), *robot.truth, *robot.joints
    robot.wait(0.4)
    assert before == (len(robot.commands), len(robot.head_commands), *robot.truth, *robot.joints)


def refusal(robot, text):
    robot.commands.clear()
    robot.head_commands.clear()
    robot.until(lambda: (answer := robot.ask("capture")).success or text in answer.message)
    assert not robot.commands and not robot.head_commands and robot.state != "moving"


def assert_measured_and_returned(robot, pan_limit, turn=0.0):
    assert robot.ending().startswith("done")
    robot.listen("/depth_capture/depth", IMAGE, LATCHED)
    depth = decode_depth(robot.until(lambda: robot.heard["/depth_capture/depth"])[-1]).metres()
    wall = depth[40:200, 170:300]
    assert np.isfinite(wall).mean() > 0.9
    assert np.nanmedian(wall) == pytest.approx(WALL - 0.15 * np.cos(turn), rel=0.1)
    assert np.abs(robot.truth).max() < 0.02 and np.abs(robot.joints).max() < 0.02
    assert np.abs(robot.head_commands).max() < pan_limit
    _, speeds, turns = np.array(robot.commands).T
    assert np.abs(speeds).max() <= 0.1 and np.abs(turns).max() <= 1
    assert np.abs(np.diff(speeds)).max() <= 0.0201 and np.abs(np.diff(turns)).max() <= 0.301
    assert_stopped_and_silent(robot)


def test_a_rotation_makes_a_map_that_narrows_the_detectors_search_and_loses_no_face(tmp_path):
    with KinematicRobot() as robot:
        robot.people = [person(1.5, 0.25, 1.4)]
        robot.start("face_detector", ["-r", f"image:={IMAGE_TOPIC}"])
        robot.start_capture_node(fixed_frame="map", map_file=tmp_path / "room.ply")
        robot.listen("/depth_capture/depth_picture", IMAGE, LATCHED)
        robot.wait(1.4)
        assert robot.state == "idle" and not robot.commands and not robot.head_commands
        without = searched(robot)
        assert robot.capture().startswith("rotate")
        robot.until(lambda: robot.heard["/depth_capture/depth_picture"])
        assert robot.state in {"moving", "settling"}, "a rough map comes before the end"
        assert_measured_and_returned(robot, 1.7)

        robot.people.append(person(WALL - 0.15, -0.3, 1.4))
        robot.listen("/room_map", POINT_CLOUD, LATCHED)
        robot.listen("/faces/detections", DETECTIONS_2D)
        robot.until(lambda: robot.heard["/faces/detections"][20:])
        assert searched(robot) < 0.9 * without
        assert [len(m.detections) for m in robot.heard["/faces/detections"][-10:]] == [2] * 10
        room = room_from_cloud(robot.heard["/room_map"][-1])
        assert room.frame == "map"
        assert np.array_equal(RoomMap.load(tmp_path / "room.ply").points, room.points)


@pytest.mark.parametrize(("interface", "limit"), [("action", 1.7), ("positions", 0.8)])
def test_a_translation_with_each_other_interface_even_when_the_head_cannot_pan_far(
    interface, limit
):
    with KinematicRobot(stamped=interface == "action", pan_limit=limit) as robot:
        robot.start_capture_node(interface, motion="translate", views=4)
        assert robot.capture() == "translate, over 15.0 cm"
        assert_measured_and_returned(robot, limit, min(limit, np.pi / 2))
        robot.capture()
        turning(robot)
        assert robot.ask("cancel").success
        assert_stopped_and_silent(robot)
        assert 0 < abs(robot.joints[1]) < 0.97 * limit - 0.03


def test_stretchs_head_is_tried_first_kept_slow_and_held_where_it_is():
    with StretchLikeRobot() as robot:
        robot.start_capture_node("action", head_topic=robot.action, max_turn_speed=0.4, views=2)
        robot.obeys = False
        robot.until(lambda: robot.ask("capture").success)
        assert robot.ending() == "aborted: the head's controller gave up: wrong mode"
        assert_stopped_and_silent(robot)
        assert not np.array(robot.commands)[:, 1:].any()

        robot.obeys = True
        robot.capture()
        robot.until(lambda: robot.joints[1] > 0.5)  # past the early success
        robot.until(lambda: robot.joints[1] < 0.3)
        robot.refusals = 2
        assert robot.ask("cancel").message == "stopped"
        robot.until(lambda: not robot.refusals)
        assert_stopped_and_silent(robot)
        assert -0.4 < robot.joints[1] < 0.3 and robot.fastest == 0.4


@pytest.fixture(scope="class")
def shared_robot():
    with KinematicRobot() as robot:
        robot.process = robot.start_capture_node()
        yield robot


class TestSafety:
    @pytest.fixture
    def robot(self, shared_robot):
        robot = shared_robot
        robot.repair()
        robot.ask("cancel")
        assert not robot.configure(motion="rotate", allow_blind=False, capture_timeout=90)
        yield robot
        robot.describe(1.7)
        robot._aim([0, 0], 0.1)
        robot.until(lambda: np.allclose(robot.joints, 0))

    @pytest.mark.parametrize(
        ("fault", "reason"),
        [
            (lambda r: r.ask("cancel"), "cancelled"),
            (lambda r: r.silent.add("/odom"), "odometry is stale"),
            (lambda r: r.silent.add(IMAGE_TOPIC), "image is stale"),
            (lambda r: r.silent.add("/joint_states"), "tilt is stale"),
            (lambda r: setattr(r, "obstacle", 0.3), "the space to turn in is blocked"),
            (lambda r: r.stuck.add("base"), "base has stalled"),
            (lambda r: r.stuck.add("head"), "head has stalled"),
            (lambda r: setattr(r, "pushed", 1.5), "something else is moving the base"),
            (lambda r: r._aim([0.4, r.joints[1]], 0.3), "something else is moving tilt"),
            (lambda r: setattr(r, "shaking", 0.02), "no still image"),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_a_fault_stops_the_robot_until_it_is_asked_again(self, robot, fault, reason):
        robot.capture()
        turning(robot)
        fault(robot)
        assert reason in robot.ending()
        assert_stopped_and_silent(robot)

    @pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU])
    def test_it_stops_before_it_is_suspended_and_does_not_resume(self, robot, number):
        robot.capture()
        turning(robot)
        robot.process.send_signal(number)
        try:
            options = os.WSTOPPED | os.WNOHANG
            stopped = robot.until(lambda: os.waitid(os.P_PID, robot.process.pid, options))
            assert stopped.si_status == number
            assert robot.ending() == "aborted: the node was suspended"
            assert_stopped_and_silent(robot)
            commands = len(robot.commands), len(robot.head_commands)
        finally:
            robot.process.send_signal(signal.SIGCONT)
        assert robot.ask("cancel").message == "nothing was running"
        assert commands == (len(robot.commands), len(robot.head_commands))

    def test_a_timeout_stops_it(self, robot):
        robot.configure(capture_timeout=1)
        robot.capture()
        assert "running" in robot.ask("capture").message + robot.configure(max_speed=0.3)
        assert "capture_timeout" in robot.ending()
        assert_stopped_and_silent(robot)

    @pytest.mark.parametrize("reason", ["blocked", "scan is stale"])
    def test_it_drives_only_while_a_fresh_scan_shows_the_path_clear(self, robot, reason):
        def spoil():
            robot.obstacle, robot.silent = (
                (0.35, set()) if reason == "blocked" else (None, {"/scan"})
            )

        robot.describe(0.5)
        robot.configure(motion="translate")
        spoil()
        robot.wait(1.4)
        refusal(robot, reason)
        robot.repair()
        robot.capture()
        driving(robot)
        spoil()
        assert reason in robot.ending()
        assert_stopped_and_silent(robot)

    def test_it_drives_blind_when_that_is_allowed(self, robot):
        robot.describe(0.5)
        robot.silent.add("/scan")
        robot.configure(motion="translate", allow_blind=True)
        robot.wait(1.4)
        robot.capture()
        driving(robot)
        assert robot.ask("cancel").message == "stopped"
        assert_stopped_and_silent(robot)

    def test_a_plan_that_the_head_cannot_reach_is_refused_before_any_motion(self, robot):
        robot.describe(0.1)
        robot.wait(0.5)
        refusal(robot, "baseline is too short")

    def test_a_moving_base_and_bad_odometry_are_refused(self, robot):
        robot.pushed = 0.2
        robot.wait(0.5)
        refusal(robot, "the base is moving")
        robot.repair()
        robot.silent.add("/odom")
        bad = Odometry()
        bad.pose.pose.position.x = float("nan")
        robot.publish([("/odom", bad)])
        robot.wait(1.4)
        refusal(robot, "odometry is stale")
        assert "restart" in robot.configure(velocity_topic="/elsewhere")

    def test_a_map_in_odom_is_dropped_when_odometry_restarts(self, robot):
        robot.listen("/room_map", POINT_CLOUD, LATCHED)
        robot.spin(0.5)
        robot.heard["/room_map"].clear()
        robot.odometry += (5, 0, 0)
        assert robot.until(lambda: robot.heard["/room_map"])[-1].width == 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_robot(number):
    with KinematicRobot() as robot:
        process = robot.start_capture_node("action")
        robot.capture()
        turning(robot)
        process.send_signal(number)
        robot.release(process)
        assert_stopped_and_silent(robot)
        assert process.wait(20) == 0


def test_an_exception_stops_the_robot(tmp_path, monkeypatch):
    (tmp_path / "faulty").mkdir()
    (tmp_path / "faulty/node.py").write_text(
        "from face_detection_situated.ros.nodes.depth_capture import node\n"
        "node.RoomMapper.work_on = lambda self, views, _: views.frames and 1 / 0\n"
        "node.main()\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with KinematicRobot() as robot:
        robot.start_capture_node(module="faulty.node")
        robot.capture()
        assert "ZeroDivisionError" in robot.ending()
        assert_stopped_and_silent(robot)


def test_refused_rough_depth_lets_the_capture_finish_and_the_last_refusal_is_the_reason(
    tmp_path, monkeypatch
):
    (tmp_path / "faulty").mkdir()
    (tmp_path / "faulty/node.py").write_text(
        "from face_detection_situated import InputError\n"
        "from face_detection_situated.ros.nodes.depth_capture import node\n"
        "def refuse(self, views): raise InputError(f'{len(views.frames)} spoiled views')\n"
        "node.RoomMapper._estimate = refuse\n"
        "node.main()\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    with KinematicRobot() as robot:
        robot.start_capture_node(module="faulty.node")
        robot.capture()
        assert f"{CaptureSettings().views} spoiled views" in robot.ending()
        assert_stopped_and_silent(robot)


def test_by_default_it_has_no_velocity_topic_and_keeps_no_map_made_in_odom():
    with KinematicRobot() as robot:
        robot.start("depth_capture", ["-r", f"image:={IMAGE_TOPIC}"])
        refusal(robot, "velocity_topic is not set")
        topics = dict(robot.node.get_publisher_names_and_types_by_node("depth_capture", "/"))
        assert "Twist" not in str(topics.values())
        process = robot.start("depth_capture", ["-p", "map_file:=a.ply"], stderr=subprocess.PIPE)
        assert b"outlasts a restart" in process.communicate(timeout=60)[1]
