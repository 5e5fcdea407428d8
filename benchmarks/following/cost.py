"""The CPU time that the follower adds to a launch, over every thread of every process."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from benchmarks.launch_files import ROOT, Launched, read_launch
from benchmarks.live_robot import LiveRobot
from benchmarks.nodes import cpu_seconds, real_frames
from benchmarks.traffic import JOINTS, Traffic
from face_detection_situated.base import processes
from face_detection_situated.ros.messages.cdr import deserialise
from face_detection_situated.ros.messages.detections import DETECTIONS_3D
from face_detection_situated.ros.messages.sensors import header_message
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.ros.nodes.ros_messages import make
from face_detection_situated.simulation.gazebo.world import ROBOT
from face_detection_situated.simulation.rendering.robot_topics import DEPTH_TOPIC

JOINT_RATE = 60  # messages a second, as in the traffic's TF
HEAD, TRAJECTORY = "/simulation/head/joint_trajectory", "trajectory_msgs/msg/JointTrajectory"
STATE = "/face_follower/state"
MODES = {"follow": "following", "survey": "searching", "none": "off"}
# Each case's mode, and whether the follower has a process of its own.
CASES = {
    "following": ("follow", False),
    "searching": ("survey", False),
    "off": ("none", False),
    "following, in a process of its own": ("follow", True),
}
# With no dead band it commands the head at every step, which is the most work.
PARAMETERS = {"dead_band": "0.0", "lost_timeout": "30.0", "input_timeout": "3.0"}


class _ObedientRobot(LiveRobot):
    """Adds joint states to the traffic. They say that the head is wherever it was last sent."""

    def __init__(self) -> None:
        super().__init__()
        names = ["pan", "tilt", *(f"arm_{index}" for index in range(JOINTS - 2))]
        self._joints, self._next = JointState(name=names, position=[0.0] * JOINTS), 0.0
        self._joints.velocity = self._joints.effort = [0.0] * JOINTS
        self.advertise([("/joint_states", self._joints)])
        self.publish([("/robot_description", String(data=ROBOT.read_text()))])
        self.commands = self.tap(HEAD, TRAJECTORY)
        self.listen(STATE, "std_msgs/msg/String", LATCHED)

    def take_until(self, end: float) -> None:
        self._next = max(self._next, time.monotonic() - 1 / JOINT_RATE)
        while self._next < end:
            super().take_until(self._next)
            self._next += 1 / JOINT_RATE
            for _, data in self.commands[-1:]:
                angles = deserialise(data, TRAJECTORY).points[0].positions
                self._joints.position[0], self._joints.position[1] = angles.tolist()
            self._joints.header = header_message(make, time.time(), "")
            self.publishers["/joint_states"].publish(serialize_message(self._joints))
        super().take_until(end)

    def state(self) -> str:
        self.spin(0.01)
        return "".join(message.data for message in self.heard[STATE][-1:])


class Cost(NamedTuple):
    """Milliseconds a frame without the follower and with it, and its commands in each second."""

    without: float
    added: float
    commands: float


def _nodes(mode: str, alone: bool, image: str) -> list[Launched]:
    """Return the face nodes with a follower in a mode, or with no mode without one."""
    config = str(ROOT / "config/simulation.yaml")
    arguments = {"image": image, "depth": DEPTH_TOPIC, "config": config, "autostart": mode}
    plain, joined = (read_launch("robot", follow=f, **arguments)[0] for f in ("false", "true"))
    joined.parameters.update({f"face_follower:{name}": v for name, v in PARAMETERS.items()})
    if not mode:
        return [plain]
    return [plain, replace(joined, executable="face_follower")] if alone else [joined]


def _turn(traffic: Traffic, mode: str, alone: bool, seconds: int) -> tuple[float, float]:
    """Return the milliseconds a frame, and the commands a second."""
    with _ObedientRobot() as robot:
        nodes = _nodes(mode, alone, traffic.image_topic)
        pids = [robot.adopt(processes.start(n.command(), env=n.environment)).pid for n in nodes]
        answers = robot.tap("/faces/fixed", DETECTIONS_3D)
        robot.until(
            lambda: answers and robot.state().startswith(MODES.get(mode, "")),
            lambda: traffic.play(robot, 0.5),
        )
        traffic.play(robot, 1)
        before = sum(map(cpu_seconds, pids)), len(answers), len(robot.commands)
        traffic.play(robot, seconds)
        after = sum(map(cpu_seconds, pids)), len(answers), len(robot.commands)
        assert robot.state().startswith((MODES.get(mode, ""), "lost")), robot.state()
    used, frames, commands = np.subtract(after, before)
    return 1e3 * used / frames, commands / seconds


def measure(cases: Sequence[tuple[str, bool]], rounds: int = 3, seconds: int = 5) -> list[Cost]:
    """Run the face nodes on real frames, in turn without a follower and with each (mode, alone)."""
    traffic, every = Traffic(real_frames()), [("", False), *cases]
    turns = [[_turn(traffic, *case, seconds) for case in every] for _ in range(rounds)]
    (without, _), *medians = np.median(turns, axis=0).tolist()
    return [Cost(without, used - without, commands) for used, commands in medians]
