"""A robot's topics over real DDS, and nodes as processes, for the tests and the benchmarks."""

import itertools
import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from benchmarks.launch_files import read_launch
from face_detection_situated import Face
from face_detection_situated.base import processes
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.outputs import OUTPUTS
from face_detection_situated.ros.nodes.endpoints import polled_subscription, profile_variable
from face_detection_situated.ros.nodes.rclpy_internals import Waiter, take
from face_detection_situated.ros.nodes.ros_messages import make, message_type
from face_detection_situated.simulation.rendering.robot_topics import (
    DEPTH_TOPIC,
    IMAGE_TOPIC,
    static_tf,
)

_DOMAINS = itertools.cycle([20 + (os.getpid() + step) % 80 for step in range(8)])
PROFILE = Path(__file__).resolve().parents[1] / "config" / "fastdds_large_images.xml"
GRACE = 10.0  # seconds for the processes to end
TOPICS = ["-r", f"image:={IMAGE_TOPIC}", "-r", f"depth:={DEPTH_TOPIC}"]


class LiveRobot:
    """Publishes and listens on loopback, in a domain of its own."""

    patience = 90.0  # seconds

    def __init__(self, *, own_camera: bool = True, loopback: bool = True) -> None:
        """Turn `loopback` off only inside a network namespace of your own."""
        if loopback:
            os.environ.pop("ROS_STATIC_PEERS", None)
            os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
            if os.environ.get("ROS_DISTRO") == "humble":
                os.environ["ROS_LOCALHOST_ONLY"] = "1"
            os.environ[profile_variable()] = str(PROFILE)
            os.environ["ROS_DOMAIN_ID"] = str(next(_DOMAINS))
        self._context = rclpy.Context()
        self._context.init()
        self.node = rclpy.create_node("robot", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.reliability = ReliabilityPolicy.RELIABLE
        self.publishers: dict[str, Any] = {}
        self.heard: dict[str, list[Message]] = defaultdict(list)
        self.heard_at: dict[str, list[float]] = defaultdict(list)
        self._processes: list[subprocess.Popen[bytes]] = []
        self.tapped: dict[str, list[tuple[float, bytes]]] = {}
        self._taps: dict[str, Any] = {}
        self._waiter = Waiter(self._context)
        if own_camera:
            self.publish([("/tf_static", static_tf(make))])

    def __enter__(self) -> "LiveRobot":
        return self

    def __exit__(self, *_: object) -> None:
        processes.stop(self._processes, GRACE)
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def start(
        self, module: str, arguments: Sequence[str] = (), **options: Any
    ) -> subprocess.Popen[bytes]:
        """Run a node, by its name in the package or by a full module name."""
        module = module if "." in module else f"face_detection_situated.ros.nodes.{module}"
        command = [sys.executable, "-m", module, "--ros-args", *arguments]
        return self._run(command, **options)

    def launch(self, name: str, **arguments: str) -> list[subprocess.Popen[bytes]]:
        """Start what one of our launch files describes."""
        return [
            self._run(each.command(), env=each.environment)
            for each in read_launch(name, **arguments)
        ]

    def _run(self, command: Sequence[str], **options: Any) -> subprocess.Popen[bytes]:
        self._processes.append(processes.start(command, signal.SIGTERM, **options))
        return self._processes[-1]

    def release(self, process: subprocess.Popen[bytes]) -> None:
        """Listen until a process, which has been told to, has ended."""
        while process.poll() is None:
            self.spin(0.05)
        self._processes.remove(process)

    def advertise(self, messages: Iterable[tuple[str, Message]]) -> None:
        """Create a publisher for each (topic, message)."""
        for topic, message in messages:
            if topic not in self.publishers:
                qos = QoSProfile(depth=10, reliability=self.reliability)
                if topic == "/tf":
                    qos = QoSProfile(depth=100)
                elif topic in {"/tf_static", "/robot_description"}:
                    qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
                self.publishers[topic] = self.node.create_publisher(type(message), topic, qos)

    def publish(self, messages: Iterable[tuple[str, Message]]) -> None:
        """Send each (topic, message)."""
        for topic, message in messages:
            self.advertise([(topic, message)])
            self.publishers[topic].publish(message)

    def publish_faces(self, header: Message, faces: Sequence[Face]) -> None:
        """Send what a detector would say of these faces."""
        self.publish(
            (f"/{topic}", deserialize_message(build(header, faces), message_type(kind)))
            for topic, (kind, build) in OUTPUTS.items()
        )

    def listen(self, topic: str, kind: str, qos: Any = 100) -> Any:
        """Collect a topic's messages in `heard`; return the subscription."""

        def keep(message: Message) -> None:
            self.heard[topic].append(message)
            self.heard_at[topic].append(time.monotonic())

        return self.node.create_subscription(message_type(kind), topic, keep, qos)

    def tap(self, topic: str, kind: str) -> list[tuple[float, bytes]]:
        """Collect a topic's serialised messages, with their times, during `take_until`."""
        if topic not in self._taps:
            self._taps[topic] = polled_subscription(self.node, kind, topic, 100)
        return self.tapped.setdefault(topic, [])

    def take_until(self, end: float) -> None:
        """Listen to the taps, at little cost, until a time on the monotonic clock."""
        while True:
            for topic, subscription in self._taps.items():
                self.tapped[topic] += [
                    (time.monotonic(), data) for data, _ in take(subscription, 100)
                ]
            if (left := end - time.monotonic()) <= 0:
                return
            self._waiter.wait(
                [each for t, each in self._taps.items() if t.startswith("/faces/")], left
            )

    def adopt(self, process: subprocess.Popen[bytes]) -> subprocess.Popen[bytes]:
        """Watch a process, and end it with this robot."""
        self._processes.append(process)
        return process

    def spin(self, seconds: float) -> None:
        """Listen for a while."""
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self._executor.spin_once(0.005)  # another timeout would restart its round of callbacks

    def until(self, condition: Callable[[], Any], meanwhile: Callable[[], Any] = list) -> Any:
        """Listen, calling `meanwhile` now and then, until `condition` returns something."""
        end = time.monotonic() + self.patience
        while not (result := condition()):
            if time.monotonic() > end or any(p.poll() is not None for p in self._processes):
                raise TimeoutError("a node died, or the awaited thing did not happen")
            meanwhile()
            self.spin(0.05)
        return result

    def call(self, kind: Any, service: str, **fields: Any) -> Message:
        """Call a service and return its response."""
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready)
        self.spin(0.2)
        return self.until(client.call_async(kind.Request(**fields)).result)
