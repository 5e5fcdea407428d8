"""The calibration node as a process, over real DDS, and its descriptions against the code."""

import dataclasses
import itertools
import re
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")

from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo
from sensor_msgs.srv import SetCameraInfo
from std_srvs.srv import Trigger

from benchmarks.calibration_scenes import CAMERA, FLOOR_BOARD, LOOKS, Robot, head_messages
from benchmarks.live_robot import LiveRobot
from face_detection_situated import read_camera
from face_detection_situated.base.files import parse_yaml
from face_detection_situated.calibration import Board
from face_detection_situated.ros.messages.camera_info import camera_from_info
from face_detection_situated.ros.messages.images import IMAGE, decode_colour
from face_detection_situated.ros.messages.sensors import header_message, image_message
from face_detection_situated.ros.nodes.camera_calibration.driver import Driver
from face_detection_situated.ros.nodes.camera_calibration.node import GROUPS, UNUSED
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.simulation.rendering.boards import held_views
from face_detection_situated.simulation.rendering.robot_topics import IMAGE_TOPIC

ROOT = Path(__file__).parents[3]
LAUNCH = (ROOT / "launch/calibrate.launch.xml").read_text()
DEFAULTS = {field.name: field.default for group in GROUPS for field in dataclasses.fields(group)}
STATUS, GUIDANCE = "/camera_calibration/status", "/camera_calibration/guidance"
STAMPS = itertools.count(1000, 0.25)  # a link that is a second behind is not waited for


def launch(robot, **given):
    """Start the node as calibrate.launch.xml describes it."""
    robot.launch("calibrate", **{name: str(value) for name, value in given.items()})
    robot.listen(STATUS, "std_msgs/msg/String", LATCHED)
    robot.listen(GUIDANCE, IMAGE)
    robot.listen("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")


def show(robot, image, awaited, stop=LOOKS[0]):
    """Publish an image until the node's status says something."""
    robot.until(
        lambda: any(awaited in status.data for status in robot.heard[STATUS][-1:]),
        lambda: robot.publish(head_messages(make, stop, image, next(STAMPS))),
    )


def trigger(robot, action):
    return robot.call(Trigger, f"/camera_calibration/{action}")


def set_parameters(robot, **values):
    parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
    return robot.call(SetParameters, "/camera_calibration/set_parameters", parameters=parameters)


def test_the_driver_is_found_under_its_own_name_too():
    with LiveRobot() as robot:
        robot.advertise(head_messages(make, LOOKS[0], np.zeros((480, 640), np.uint8), 1.0))
        robot.node.create_service(
            SetCameraInfo, "~/set_camera_info", lambda _, r: type(r)(success=True)
        )
        robot.spin(0.2)
        driver = Driver(robot.node, IMAGE_TOPIC)
        task = robot.node.executor.create_task(driver.set_camera_info, CameraInfo())
        robot.until(task.done)
        assert task.exception() is None and driver.service == "/robot/set_camera_info"


def test_the_node_calibrates_a_lens_gives_it_to_the_driver_and_then_finds_the_mount(tmp_path):
    path, received = tmp_path / "camera.yaml", []
    path.write_text("the old file")

    def driver(request, response):
        received.append(request.camera_info)
        response.success, response.status_message = len(received) > 1, "the disk is full"
        return response

    with LiveRobot() as robot:
        launch(robot, image=IMAGE_TOPIC, output=path, size="8x6")
        views = held_views(Board(), CAMERA, 6, seed=1003)
        show(robot, views[0], "set size to 9x6")
        assert "two counts" in set_parameters(robot, size="nine").results[0].reason
        assert set_parameters(robot, size="9x6").results[0].successful

        bad = image_message(make, header_message(make, 1, ""), views[0], "no such encoding")
        robot.until(
            lambda: any("no such" in r.status[0].message for r in robot.heard["/diagnostics"]),
            lambda: robot.publish([(IMAGE_TOPIC, bad)]),
        )
        for count, view in enumerate(views, 1):
            show(robot, view, f"{count} views")
            if count == 2:
                assert "too few views" in trigger(robot, "save").message
        show(robot, np.zeros_like(view), "no board")
        picture = decode_colour(robot.until(lambda: robot.heard[GUIDANCE])[-1])
        assert (picture[..., 2] > picture[..., 0] + 40).any()  # red, where views are missing
        assert path.read_text() == "the old file"

        assert trigger(robot, "save").success
        assert read_camera(path).fx == pytest.approx(CAMERA.fx, rel=0.003)
        assert (tmp_path / "camera.yaml.1.bak").read_text() == "the old file"
        assert (tmp_path / "camera_residuals.png").exists()
        assert "nobody serves" in trigger(robot, "commit").message
        robot.node.create_service(SetCameraInfo, "/camera/color/set_camera_info", driver)
        robot.until(lambda: "refused it: the disk is full" in trigger(robot, "commit").message)
        assert trigger(robot, "commit").success
        assert camera_from_info(received[-1]) == read_camera(path)
        assert read_camera(tmp_path / "camera_before.yaml") == CAMERA

        set_parameters(robot, method="mount", size=FLOOR_BOARD.size, square=FLOOR_BOARD.square)
        random, stops = np.random.default_rng(1004), [*LOOKS[:3], *LOOKS[6:]]
        built = Robot.built_badly(random)
        for index, image in enumerate(built.photographs(stops, random)):
            show(robot, image, f"{index + 1} views", stops[index])
        report = trigger(robot, "save").message
        xyz = re.search(r'<origin xyz="(.*?)"', report)[1].split()
        assert list(map(float, xyz)) == pytest.approx(built.xyz, abs=0.005)
        assert "pan_zero    not determined: drive straight" in report
        assert report.startswith((tmp_path / "camera_mount.txt").read_text())

        assert trigger(robot, "reset").success
        assert not trigger(robot, "save").success
        topics = robot.node.get_publisher_names_and_types_by_node("camera_calibration", "/")
        quiet = {"/diagnostics", "/parameter_events", "/rosout"}
        assert {topic for topic, _ in topics} - quiet == {STATUS, GUIDANCE}  # it moves nothing


def test_the_docs_give_every_parameter_with_its_default():
    text = (ROOT / "docs/guide/calibration.md").read_text().partition("### Parameters")[2]
    rows = re.findall(r"^\| `(\w+)` \| (\S*) ?\|", text.partition("\n## ")[0], re.M)
    assert rows == [
        (name, str(default).lower()) for name, default in DEFAULTS.items() if name not in UNUSED
    ]


def test_the_config_and_the_launch_file_hold_real_parameters_at_their_defaults():
    path, root = ROOT / "config/camera_calibration.yaml", ET.fromstring(LAUNCH)
    values = parse_yaml(path.read_text(), path)["/**/camera_calibration"]["ros__parameters"]
    assert values.items() <= DEFAULTS.items()
    declared = {arg.get("name"): arg.get("default") for arg in root.iter("arg")}
    assert set(re.findall(r"\$\(var (\w+)\)", LAUNCH)) == declared.keys()
    assert declared.keys() <= set(
        re.findall(r"`(\w+)`", (ROOT / "docs/guide/calibration.md").read_text())
    )
    for name in {param.get("name") for param in root.iter("param")} - {None, "use_sim_time"}:
        assert declared[name] == str(DEFAULTS[name])
