"""Camera and detector on two hosts: our own network namespaces, joined only to each other."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="ROS 2 is not installed; .ci/install gets it for the tests")

from face_detection_situated.ros.nodes.endpoints import profile_variable
from face_detection_situated.simulation.rendering.robot_topics import IMAGE_TOPIC

ROOT = Path(__file__).parents[3]
# Shared memory would cross the namespaces, so the two may use the wire alone.
WIRE = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "FASTDDS_BUILTIN_TRANSPORTS": "UDPv4"}
CAMERA = """
import itertools, forms, benchmarks.live_robot as live
from face_detection_situated.ros.messages.detections import DETECTIONS_2D, faces_from_messages
stamps, form = itertools.count(100, 0.1), forms.PACKED["jpeg and 16UC1 png"]
with live.LiveRobot(loopback=False) as robot:
    robot.listen("/faces/detections", DETECTIONS_2D)
    play = lambda: robot.publish(forms.messages(live.make, next(stamps), **form))
    answers = robot.until(lambda: robot.heard["/faces/detections"][30:], play)
faces = faces_from_messages(answers[-1])
forms.assert_the_scene(form, [face.centre for face in faces], [face.position for face in faces])
"""


def ip(command):
    return subprocess.run(
        ["ip", *command.split()], check=True, capture_output=True, text=True
    ).stdout


@pytest.fixture
def hosts():
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("network namespaces need root and iproute2")
    names = [f"fds{os.getpid()}{side}" for side in "ab"]
    try:
        for name in names:
            ip(f"netns add {name}")
        ip(f"link add wire netns {names[0]} type veth peer name wire netns {names[1]}")
        for number, name in enumerate(names, 1):
            for command in (
                f"addr add 10.77.0.{number}/24 dev wire",
                "link set wire up",
                "link set lo up",
            ):
                ip(f"-n {name} {command}")
        # A link may take a second to come up, and Fast DDS ignores one that has not.
        for _ in range(100):
            if all("state UP" in ip(f"-n {name} link show wire") for name in names):
                break
            time.sleep(0.05)
        yield names
    finally:
        for name in names:
            subprocess.run(["ip", "netns", "del", name], check=False)


@pytest.mark.slow
def test_the_detector_runs_on_another_host_from_compressed_images(hosts):
    environment = os.environ | WIRE | {"PYTHONPATH": f"{ROOT}:{ROOT / 'test'}"}
    for name in (profile_variable(), "ROS_LOCALHOST_ONLY"):
        environment.pop(name, None)
    robot, computer = (["ip", "netns", "exec", name, sys.executable] for name in hosts)
    topics = f"-r image:={IMAGE_TOPIC}/compressed -r depth:=/camera/depth/image_raw/compressedDepth"
    node = ["-m", "face_detection_situated.ros.nodes.face_detector", "--ros-args", *topics.split()]
    with subprocess.Popen([*computer, *node], env=environment) as detector:
        try:
            subprocess.run([*robot, "-c", CAMERA], env=environment, check=True, timeout=150)
        finally:
            detector.terminate()
    assert int(ip(f"netns exec {hosts[1]} cat /sys/class/net/wire/statistics/rx_bytes")) > 500_000
