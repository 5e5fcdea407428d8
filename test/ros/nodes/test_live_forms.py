"""The forms of `forms.py`, over DDS."""

import itertools
import threading

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")
pytest.importorskip("vision_msgs", reason="vision_msgs is not installed; .ci/install builds it")

import forms
from rclpy.qos import ReliabilityPolicy

from benchmarks.live_robot import LiveRobot
from face_detection_situated.ros.messages.detections import DETECTIONS_2D, faces_from_messages
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.nodes.delivery import delivery_finding
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.simulation.rendering.robot_topics import IMAGE_TOPIC

STAMPS = (1000 + step / 10 for step in itertools.count())
RAW, PACKED = "/raw/faces/detections", "/packed/faces/detections"


@pytest.fixture(scope="module")
def robot():
    """Two cameras' detectors, in two namespaces."""
    with LiveRobot() as robot:
        for name, image, depth in (("raw", "", ""), ("packed", "/compressed", "/compressedDepth")):
            topics = {"image": IMAGE_TOPIC + image, "depth": forms.DEPTH_TOPIC + depth}
            robot.launch("detect", namespace=name, **topics)
            robot.listen(f"/{name}/faces/detections", DETECTIONS_2D)
        robot.listen("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")
        answer(robot, RAW, {})
        answer(robot, PACKED, forms.PACKED["jpeg and 16UC1 png"])
        yield robot


def answer(robot, topic, form, stamps=STAMPS, arrange=list):
    """Send a form until several frames of it have been answered; return the last one's faces."""
    sent = []

    def play():
        sent.append(next(stamps))
        robot.publish(arrange(forms.messages(make, sent[-1], **form)))

    def answers():
        return [m for m in robot.heard[topic] if sent and seconds(m) > sent[0] - 1e-3][3:]

    robot.heard[topic].clear()
    return faces_from_messages(robot.until(answers, play)[-1])


def check(faces, form):
    forms.assert_the_scene(form, [face.centre for face in faces], [face.position for face in faces])


@pytest.mark.parametrize("name", forms.RAW | forms.PACKED)
def test_every_form_gives_the_same_faces_and_positions(robot, name):
    form = (forms.RAW | forms.PACKED)[name]
    check(answer(robot, RAW if name in forms.RAW else PACKED, form), form)


def test_two_cameras_give_different_ids(robot):
    first, second = answer(robot, RAW, {}), answer(robot, PACKED, forms.PACKED["png and 16UC1 rvl"])
    assert len({face.id for face in first + second}) == 4


def test_a_sideways_camera_is_righted_by_tf_that_comes_late_and_after_a_loop(robot):
    def tf_last(messages):
        tf, *others = messages
        robot.publish(others)
        robot.spin(0.06)
        return [tf]

    form = forms.RAW["rolled 90"]
    check(answer(robot, RAW, form, arrange=tf_last), form)
    check(answer(robot, RAW, form, (5 + step / 10 for step in itertools.count())), form)


def test_a_camera_that_dies_and_returns_with_another_qos(robot):
    robot.node.destroy_publisher(robot.publishers.pop(IMAGE_TOPIC))
    reports = robot.heard["/diagnostics"]
    reports.clear()
    robot.until(lambda: any("image_raw is silent: nobody" in m.status[0].message for m in reports))
    robot.reliability = ReliabilityPolicy.BEST_EFFORT
    check(answer(robot, RAW, {}), {})


def test_the_doctor_examines_a_live_system(fds):
    with LiveRobot() as robot:
        assert "no image arrived" in fds("doctor", "--seconds", 0.2)[1]
        robot.reliability, done = ReliabilityPolicy.BEST_EFFORT, threading.Event()

        def play():
            while not done.wait(0.1):
                robot.publish(forms.messages(make, next(STAMPS), padding=600))

        (camera := threading.Thread(target=play)).start()
        printed = fds("doctor", "--seconds", 2)[1]
        done.set()
        camera.join()
    assert f"{IMAGE_TOPIC} is best effort" in printed and "image at 10.0 Hz" in printed
    assert "1.25 m up" in printed and f"0.5 MB on {IMAGE_TOPIC} take" in printed


def test_the_doctor_names_the_profile_only_for_late_images_under_fast_dds():
    cases = (0.002, "rmw_fastrtps_cpp"), (0.08, "rmw_fastrtps_cpp"), (0.08, "rmw_cyclonedds_cpp")
    prompt, late, other = (delivery_finding("/image", 10**6, *case).remedy for case in cases)
    assert not prompt and "fastdds_large_images.xml" in late and other and "fastdds" not in other
