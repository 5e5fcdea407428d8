"""A plain camera's first minute with the nodes, and what they and the doctor say of a bad one."""

import itertools
import math
import threading
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")
pytest.importorskip("vision_msgs", reason="vision_msgs is not installed; .ci/install builds it")

from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import ReliabilityPolicy
from scenes import CAMERA, assert_near, changed, person, shot

from benchmarks.live_robot import TOPICS, LiveRobot
from face_detection_situated import Frame
from face_detection_situated.formats.camera_file import write_camera
from face_detection_situated.ros.messages.detections import DETECTIONS_3D
from face_detection_situated.ros.nodes.health import DIAGNOSTICS
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.simulation.rendering.robot_topics import (
    DEPTH_TOPIC,
    IMAGE_TOPIC,
    robot_messages,
    static_tf,
)

PLACE = 2, 0.3, 1.55
FRAME = shot([person(*PLACE), person(3, -0.8)], tilt=0.15).frame
SMALL = CAMERA.resized(320, 240)
PLAIN = changed(shot([person(*PLACE)], SMALL, tilt=0.15).frame, camera=None, depth=None, pose=None)
STAMPS = (1000 + step / 20 for step in itertools.count())
IMAGE_ONLY = ["-r", f"image:={IMAGE_TOPIC}"]
PLACED = ["fov:=67.4", "camera_height:=1.25", f"camera_tilt:={math.degrees(0.15)}"]


@pytest.fixture
def robot():
    with LiveRobot(own_camera=False) as robot:
        robot.listen("/diagnostics", DIAGNOSTICS)
        robot.listen("/faces/fixed", DETECTIONS_3D)
        robot.listen("/faces/people", DETECTIONS_3D)
        yield robot


def given(*settings):
    return [word for setting in settings for word in ("-p", setting)]


def player(robot, frame):
    return lambda: robot.publish(robot_messages(make, changed(frame, stamp=next(STAMPS))))


@contextmanager
def playing(play):
    done = threading.Event()

    def repeat():
        while not done.wait(0.05):
            play()

    (camera := threading.Thread(target=repeat)).start()
    try:
        yield
    finally:
        done.set()
        camera.join()


def said(robot, node, holds, play):
    """Return a node's next status whose message passes a test."""
    (heard := robot.heard["/diagnostics"]).clear()
    statuses = lambda: (m.status[0] for m in heard if m.status[0].name == node)  # noqa: E731
    return robot.until(lambda: [s for s in statuses() if holds(s.message)], play)[0]


def next_face(robot, topic, play):
    (heard := robot.heard[topic]).clear()
    message = robot.until(lambda: [m for m in heard if m.detections][5:], play)[-1]
    pose = message.detections[0].results[0].pose
    point = pose.pose.position
    return message.header.frame_id, (point.x, point.y, point.z), pose.covariance


@pytest.mark.parametrize("programs", [["faces"], ["face_detector", "face_publisher"]])
def test_a_plain_camera_needs_only_its_fov_and_its_height(robot, fds, programs):
    for program in programs:
        robot.start(program, IMAGE_ONLY + given(*PLACED) * (program != "face_publisher"))
    frame, position, _ = next_face(robot, "/faces/fixed", play := player(robot, PLAIN))
    assert frame == "camera_optical_frame_floor"
    assert_near(position, PLACE, 0.3)
    for node in ("/face_detector", "/face_publisher"):
        said(robot, node, "ok".__eq__, play)
    with playing(play):
        printed = fds("doctor", "--seconds", 1)[1]
    assert "taken to be 67 degrees" in printed and "1.25 m up" in printed
    assert "CameraInfo" not in printed and "no transform" not in printed


def test_a_calibration_file_is_loaded_and_an_empty_fixed_frame_is_none(robot, tmp_path):
    write_camera(tmp_path / "camera.yaml", CAMERA)
    settings = f"camera_file:={tmp_path}/camera.yaml", "fixed_frame:=''", "floor_frame:=''"
    robot.start("faces", IMAGE_ONLY + given(*settings))
    frame, position, _ = next_face(robot, "/faces/people", play := player(robot, PLAIN))
    assert frame == "camera_optical_frame" and not robot.heard["/faces/fixed"]
    assert_near(position, (-0.3, -0.6, 1.93), 0.3)
    assert said(robot, "/face_publisher", bool, play).message == "ok"
    assert said(robot, "/face_detector", lambda text: "scaled to 320x240" in text, play)

    def change(file):
        parameters = [Parameter("camera_file", value=file).to_parameter_msg()]
        answer = robot.call(SetParameters, "/face_detector/set_parameters", parameters=parameters)
        return answer.results[0]

    assert "cannot read" in change("missing.yaml").reason
    assert change("").successful
    assert np.isnan(next_face(robot, "/faces/people", play)[1]).all()


def test_the_doctor_repeats_a_nodes_error_which_names_the_topic_that_was_meant(robot, fds):
    robot.publish([("/tf_static", static_tf(make))])
    robot.start("face_detector", ["-r", "depth:=/camera/depth", "-r", "__node:=renamed"])
    hints = (
        f"/image is silent: nobody publishes it; did you mean {IMAGE_TOPIC}?",
        f"/camera/depth is silent: nobody publishes it; did you mean {DEPTH_TOPIC}?",
    )
    said(
        robot, "/renamed", lambda text: all(h in text for h in hints), play := player(robot, FRAME)
    )
    with playing(play):
        status, printed, _ = fds("doctor", "--seconds", 1)
    assert status == 1 and f"FIX node         /renamed is in error: {hints[0]}" in printed


def test_the_node_objects_to_what_the_doctor_objects_to(robot, fds):
    robot.reliability = ReliabilityPolicy.BEST_EFFORT
    robot.publishers["/tf_static"] = robot.node.create_publisher(
        type(static_tf(make)), "/tf_static", 1
    )
    bad = changed(FRAME, depth=np.roll(FRAME.depth, 18, axis=1), camera=replace(CAMERA, fy=560))
    robot.start("face_detector", TOPICS)

    def play():
        stamp = next(STAMPS)
        robot.publish(robot_messages(make, changed(bad, stamp=stamp, pose=None)))
        late = dict(robot_messages(make, Frame(FRAME.image, stamp=stamp - 0.6, pose=FRAME.pose)))
        link = static_tf(make).transforms[0]
        link.header.stamp = late["/tf"].transforms[0].header.stamp
        late["/tf"].transforms.append(link)
        robot.publish([("/tf", late["/tf"])])

    remedies = "aligned depth", "unusual", "publish reliably", "transient local", "raise max_wait"
    said(robot, "/face_detector", lambda text: all(each in text for each in remedies), play)
    with playing(play):
        printed = fds("doctor", "--seconds", 2)[1]
    own = [line for line in printed.splitlines() if not line.startswith("FIX node")]
    assert [each for each in remedies if each not in "".join(own)] == []
