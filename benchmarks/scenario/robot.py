"""The simulation as `simulation.launch.xml` starts it, with someone at the controls."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.srv import SetParameters
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from benchmarks.live_robot import LiveRobot
from face_detection_situated.geometry.poses import Pose, from_quaternion
from face_detection_situated.ros.messages.camera_info import CAMERA_INFO
from face_detection_situated.ros.messages.headers import Message, seconds
from face_detection_situated.ros.nodes.inputs import LATCHED
from face_detection_situated.ros.stream.transforms import TF_MESSAGE, TransformBuffer

IMAGES, INFO = "/camera/image_raw", "/camera/camera_info"
DEPTH = "/camera/depth_registered/image_raw"
ODOMETRY = "nav_msgs/msg/Odometry"


class SimulatedRobot(LiveRobot):
    """Every wait is in simulated time, so that a slow machine gives the same run."""

    patience = 600.0

    def __init__(self, **arguments: str) -> None:
        """Take arguments of the launch file. By default the camera is a plain one."""
        super().__init__(own_camera=False)
        os.environ["GZ_IP"], os.environ["GZ_PARTITION"] = "127.0.0.1", f"scenario{os.getpid()}"
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        try:
            self._start_up({"live_depth": "false"} | arguments)
        except BaseException:
            self.__exit__()
            raise

    def _start_up(self, arguments: dict[str, str]) -> None:
        self.launch("simulation", headless="true", rviz="false", **arguments)
        self.listen("/tf_static", TF_MESSAGE, LATCHED)
        self.listen(INFO, CAMERA_INFO)
        self.listen("/truth/robot", ODOMETRY)
        self.listen("/truth/walker", ODOMETRY)
        self.listen("/depth_capture/state", "std_msgs/msg/String", LATCHED)
        self.listen("/tf", TF_MESSAGE)
        self.until(
            lambda: all(self.heard[t] for t in (INFO, "/truth/walker", "/depth_capture/state"))
        )
        self.advertise([self._head(0, 0), self._velocity(0, 0)])
        self.until(lambda: all(p.get_subscription_count() for p in self.publishers.values()))

    @property
    def now(self) -> float:
        """Simulated seconds."""
        return seconds(self.heard["/truth/robot"][-1])

    def _head(self, pan: float, tilt: float) -> tuple[str, Message]:
        soon = Duration(seconds=0.05).to_msg()
        point = JointTrajectoryPoint(positions=[float(pan), float(tilt)], time_from_start=soon)
        trajectory = JointTrajectory(joint_names=["pan", "tilt"], points=[point])
        return "/simulation/head/joint_trajectory", trajectory

    def _velocity(self, speed: float, turn: float) -> tuple[str, Message]:
        message = TwistStamped()
        message.twist.linear.x, message.twist.angular.z = float(speed), float(turn)
        return "/simulation/cmd_vel", message

    def perform(self, duration: float, script: Callable[[float], tuple[float, ...]]) -> None:
        """Follow a script that gives pan, tilt, speed and turning speed for each moment.

        A script that gives only the two speeds leaves the head alone.
        """
        start = self.now
        while (moment := self.now - start) < duration:
            *head, speed, turn = script(moment)
            self.publish([self._head(*head)] if head else [])
            self.publish([self._velocity(speed, turn)])
            self.until(lambda at=self.now: self.now > at)
        self.publish([self._velocity(0, 0)])

    def look(self, pan: float, tilt: float, duration: float = 1.0) -> None:
        """Stand, and turn the head."""
        self.perform(duration, lambda _: (pan, tilt, 0, 0))

    def configure(self, node: str, **values: Any) -> None:
        """Set parameters of a node."""
        chosen = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        answer = self.call(SetParameters, f"/{node}/set_parameters", parameters=chosen)
        assert all(result.successful for result in answer.results), answer.results

    def next(self, topic: str, kind: str) -> Message:
        """Return one message from now."""
        subscription, since = self.listen(topic, kind), self.now
        found = self.until(lambda: [m for m in self.heard[topic] if seconds(m) >= since])
        self.node.destroy_subscription(subscription)
        del self.heard[topic]
        return found[0]

    def truth(self, name: str, stamp: float) -> Pose:
        """Return where the robot or the walker really was."""
        rows = [
            (seconds(m), m.pose.pose.position, m.pose.pose.orientation)
            for m in self.heard[f"/truth/{name}"]
        ]
        times, *columns = np.array([(t, p.x, p.y, p.z, q.x, q.y, q.z, q.w) for t, p, q in rows]).T
        values = [np.interp(stamp, times, column) for column in columns]
        return from_quaternion(values[:3], values[3:])

    def on_base(self, frame: str, stamp: float) -> Pose:
        """Return a frame's pose on the base by TF, which in Gazebo is the truth."""
        buffer = TransformBuffer()
        buffer.add(self.heard["/tf_static"][0], static=True)
        for message in self.tf_between(stamp - 0.3, stamp + 0.3):
            buffer.add(message)
        return buffer.lookup("base_footprint", frame, stamp)

    def tf_between(self, start: float, end: float) -> list[Any]:
        """Return the robot's own TF messages of a time."""
        own = (
            m
            for m in self.heard["/tf"]
            if m.transforms[0].child_frame_id.endswith(("link", "footprint"))
        )
        return [message for message in own if start <= seconds(message.transforms[0]) <= end]

    def camera_pose(self, stamp: float) -> Pose:
        """Return the optical frame's true pose in the world."""
        return np.asarray(self.truth("robot", stamp) @ self.on_base("camera_optical_frame", stamp))
