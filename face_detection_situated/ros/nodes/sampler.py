"""Recording a few seconds of a live system's cameras and TF, for `fds doctor`."""

import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from face_detection_situated.ros.bags.checkup import Finding
from face_detection_situated.ros.bags.writer import BagWriter, writing_bag
from face_detection_situated.ros.messages.camera_info import CAMERA_INFO, base_topic
from face_detection_situated.ros.messages.images import COMPRESSED, IMAGE
from face_detection_situated.ros.nodes.inputs import matching_terms
from face_detection_situated.ros.nodes.ros_messages import message_type
from face_detection_situated.ros.stream.transforms import TF_MESSAGE

DISCOVERY = 2.0  # seconds
MAX_BYTES = 1 << 30
LARGE = 500_000  # bytes; best effort loses such messages
_OWN_OUTPUTS = ("faces/image", "/cropped", "/aligned", "/guidance", "depth_capture/depth")


class _Sampler:
    def __init__(self, node: Node, bag: BagWriter, asked: list[str]) -> None:
        self._bag, self.sizes, self.total = bag, Counter[str](), 0
        self.offers: dict[str, list[Any]] = {}
        kinds = {IMAGE, COMPRESSED, CAMERA_INFO, TF_MESSAGE}
        topics = {
            name: found[0] for name, found in node.get_topic_names_and_types() if found[0] in kinds
        }
        for topic, kind in topics.items():
            # Subscribing to a compressed twin would only make the driver work.
            twin = base_topic(topic) != topic and base_topic(topic) in topics
            ours = topic.removesuffix("_picture").endswith(_OWN_OUTPUTS)
            offers = [each.qos_profile for each in node.get_publishers_info_by_topic(topic)]
            if offers and (topic.strip("/") in asked or not (twin or ours)):
                self.offers[topic] = offers
                qos = QoSProfile(depth=50, **matching_terms(offers))
                keep = partial(self._keep, topic, kind)
                node.create_subscription(message_type(kind), topic, keep, qos, raw=True)

    def _keep(self, topic: str, kind: str, data: bytes) -> None:
        self.sizes[topic], self.total = len(data), self.total + len(data)
        self._bag.write_serialised(topic, time.time(), kind, data)

    def findings(self) -> Iterator[Finding]:
        for topic, offers in self.offers.items():
            terms = matching_terms(offers)
            if not self.sizes[topic]:
                yield Finding("topics", f"{topic} is advertised but silent", "check its driver")
            elif terms["reliability"] != ReliabilityPolicy.RELIABLE:
                remedy = "have the driver publish reliably" * (self.sizes[topic] > LARGE)
                yield Finding("QoS", f"{topic} is best effort", remedy)
            if topic.endswith("tf_static") and terms["durability"] == DurabilityPolicy.VOLATILE:
                yield Finding("QoS", f"{topic} is not latched", "publish it transient local")


def sample(path: Path, seconds: float, asked: list[str]) -> list[Finding]:
    """Write a bag of what is being published, and return what only a live system shows."""
    context = rclpy.Context()
    context.init()
    try:
        node, executor = (
            Node("fds_doctor", context=context),
            SingleThreadedExecutor(context=context),
        )
        executor.add_node(node)
        time.sleep(DISCOVERY)
        with writing_bag(path) as bag:
            sampler, end = _Sampler(node, bag, asked), time.monotonic() + seconds
            while time.monotonic() < end and sampler.total < MAX_BYTES:
                executor.spin_once(0.05)
        return list(sampler.findings())
    finally:
        context.try_shutdown()
