"""Video, RGBD messages and point clouds, over DDS."""

import itertools
import subprocess
import sys

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")
pytest.importorskip("foxglove_msgs", reason="foxglove_msgs is not installed; .ci/install builds it")

import forms

from benchmarks import transports
from benchmarks.live_robot import LiveRobot
from face_detection_situated.ros.messages.camera_types import COMPRESSED_VIDEO, FFMPEG_PACKET
from face_detection_situated.ros.messages.detections import DETECTIONS_2D, faces_from_messages
from face_detection_situated.ros.messages.headers import seconds
from face_detection_situated.ros.messages.images import COMPRESSED
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.simulation.rendering.robot_topics import IMAGE_TOPIC

FACES = "/faces/detections"


def detect(robot, **topics):
    robot.launch("detect", **topics)
    robot.listen(FACES, DETECTIONS_2D)


def assert_found_with_depth(robot, play, answers=6):
    last = robot.until(lambda: robot.heard[FACES][answers:], play)[-1]
    faces = faces_from_messages(last)
    forms.assert_the_scene({}, [face.centre for face in faces], [face.position for face in faces])
    assert all(face.covariance[2, 2] < 0.01 for face in faces)


@pytest.mark.parametrize(
    ("kind", "codec"), [(FFMPEG_PACKET, "h265"), (COMPRESSED_VIDEO, "h264"), (COMPRESSED, "h264")]
)
def test_video_is_joined_late_and_outlasts_bursts(kind, codec):
    packets = transports.encoded(itertools.repeat(forms.scene().image), codec, key_every=25)

    def play():
        for number, packet in itertools.islice(packets, 5):
            *others, (_, image) = forms.messages(make, 1000 + number / 30)
            video = transports.video_message(make, kind, image.header, codec, packet)
            robot.publish([*others, ("/camera/color/video", video)])
        robot.spin(0.1)

    with LiveRobot() as robot:
        detect(robot, image="/camera/color/video", depth=forms.DEPTH_TOPIC)
        assert_found_with_depth(robot, play, 20)
        numbers = [round(30 * (seconds(answer) - 1000)) for answer in robot.heard[FACES]]
        assert any(number % 25 > 10 for number in numbers)  # long after a key frame


@pytest.mark.parametrize(
    ("name", "topics"),
    [
        ("rgbd", {"image": forms.RGBD_TOPIC}),
        ("zstd", {"image": f"{IMAGE_TOPIC}/zstd", "depth": f"{forms.DEPTH_TOPIC}/zstd"}),
        ("cloud", {"image": IMAGE_TOPIC, "depth": forms.CLOUD_TOPIC}),
    ],
)
def test_other_carriers_give_the_same_faces_and_positions(name, topics):
    stamps = (1000 + step / 10 for step in itertools.count())
    with LiveRobot() as robot:
        detect(robot, **topics)
        form = forms.CARRIED[name]
        assert_found_with_depth(
            robot, lambda: robot.publish(forms.messages(make, next(stamps), **form))
        )


def test_zero_stamps_still_give_depth_and_are_reported():
    with LiveRobot() as robot:
        detect(robot, image=IMAGE_TOPIC, depth=forms.DEPTH_TOPIC)
        robot.listen("/diagnostics", "diagnostic_msgs/msg/DiagnosticArray")

        def play():
            robot.publish(forms.messages(make, 0))

        assert_found_with_depth(robot, play)
        reports = robot.heard["/diagnostics"]
        assert robot.until(lambda: any("are zero" in m.status[0].message for m in reports), play)


def test_the_nodes_start_without_the_video_library():
    script = "import sys, face_detection_situated.ros.nodes.faces; sys.exit('av' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
