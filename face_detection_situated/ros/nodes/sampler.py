"""Recording a few seconds of a live system's cameras and TF, for `fds doctor`."""

import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from face_detection_situated.ros.bags.checkup import Finding
from face_detection_situated.ros.bags.topic_names import says_depth
from face_detection_situated.ros.bags.writer import BagWriter, writing_bag
from face_detection_situated.ros.messages.camera_info import CAMERA_INFO, base_topic, info_topic
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD
from face_detection_situated.ros.messages.unpacking import CARRIERS
from face_detection_situated.ros.nodes.endpoints import polled_subscription, profile_variable
from face_detection_situated.ros.nodes.inputs import is_installed, matching_terms
from face_detection_situated.ros.nodes.rclpy_internals import take
from face_detection_situated.ros.stream.transforms import TF_MESSAGE

DISCOVERY, POLL_PERIOD = 2.0, 0.002  # seconds
DISCOVERY_ROUNDS = 4  # the first announcements can be missed, and the next are seconds later
QUEUE = 50
MAX_DELAY = 0.01  # seconds that delivering a large message may take
MAX_BYTES = 1 << 30
LARGE = 500_000  # bytes; best effort loses such messages
_OWN_OUTPUTS = ("faces/image", "/cropped", "/aligned", "/guidance", "depth_capture/depth")


def delivery_finding(topic: str, size: int, delay: float, middleware: str) -> Finding:
    """Say how long a large message takes to arrive, and what to do if that is long."""
    remedy = ""
    if delay > MAX_DELAY:
        remedy = "use compressed images, or raise net.core.rmem_max"
        if "fastrtps" in middleware:
            remedy = (
                f"start the camera's driver with {profile_variable()} set to our "
                f"config/fastdds_large_images.xml; between hosts, {remedy}"
            )
    text = f"{size / 1e6:.1f} MB on {topic} take {1e3 * max(delay, 0):.0f} ms to arrive"
    return Finding("delivery", text, remedy)


class _Sampler:
    def __init__(self, node: Node, bag: BagWriter, asked: list[str]) -> None:
        self._bag, self.sizes, self.total = bag, Counter[str](), 0
        self.offers: dict[str, list[Any]] = {}
        self._subscriptions: dict[tuple[str, str], Any] = {}
        self._delays = defaultdict[str, list[float]](list)
        kinds = set(
            filter(is_installed, (*CARRIERS["image"], POINT_CLOUD, CAMERA_INFO, TF_MESSAGE))
        )
        topics = {
            name: found[0] for name, found in node.get_topic_names_and_types() if found[0] in kinds
        }
        has_depth = any(says_depth(t) for t, kind in topics.items() if kind in CARRIERS["image"])
        for topic, kind in topics.items():
            # Subscribing to a compressed twin would only make the driver work.
            twin = base_topic(topic) != topic and base_topic(topic) in topics
            ours = topic.removesuffix("_picture").endswith(_OWN_OUTPUTS)
            # A cloud is costly too, and is only wanted in place of a depth image.
            twin |= kind == POINT_CLOUD and has_depth
            offers = [each.qos_profile for each in node.get_publishers_info_by_topic(topic)]
            if offers and (topic.strip("/") in asked or not (twin or ours)):
                self.offers[topic] = offers
                qos = QoSProfile(depth=QUEUE, **matching_terms(offers))
                self._subscriptions[topic, kind] = polled_subscription(node, kind, topic, qos)

    def poll(self) -> None:
        for (topic, kind), subscription in self._subscriptions.items():
            for data, details in take(subscription, QUEUE):
                self.sizes[topic], self.total = len(data), self.total + len(data)
                self._bag.write_serialised(topic, time.time(), kind, data)
                if details["received_timestamp"] and details["source_timestamp"]:
                    delay = details["received_timestamp"] - details["source_timestamp"]
                    self._delays[topic].append(delay / 1e9)

    def _delivery(self, topic: str) -> Finding:
        """Hold a large topic's delay against its CameraInfo's, which cancels a clock's offset."""
        typical = {name: statistics.median(delays) for name, delays in self._delays.items()}
        beside = typical.get(info_topic(topic), 0.0)
        return delivery_finding(
            topic, self.sizes[topic], typical[topic] - beside, get_rmw_implementation_identifier()
        )

    def findings(self) -> Iterator[Finding]:
        for topic, offers in self.offers.items():
            terms = matching_terms(offers)
            if not self.sizes[topic]:
                yield Finding("topics", f"{topic} is advertised but silent", "check its driver")
            elif terms["reliability"] != ReliabilityPolicy.RELIABLE:
                remedy = "have the driver publish reliably" * (self.sizes[topic] > LARGE)
                yield Finding("QoS", f"{topic} is best effort", remedy)
            if self.sizes[topic] > LARGE and topic in self._delays:
                yield self._delivery(topic)
            if topic.endswith("tf_static") and terms["durability"] == DurabilityPolicy.VOLATILE:
                yield Finding("QoS", f"{topic} is not latched", "publish it transient local")


def _discover(node: Node) -> None:
    """Wait for the topics, and for longer while no camera is among them."""
    for _ in range(DISCOVERY_ROUNDS):
        time.sleep(DISCOVERY)
        if any(kinds[0] in CARRIERS["image"] for _, kinds in node.get_topic_names_and_types()):
            return


def sample(path: Path, seconds: float, asked: list[str]) -> list[Finding]:
    """Write a bag of what is being published, and return what only a live system shows."""
    context = rclpy.Context()
    context.init()
    try:
        node = Node("fds_doctor", context=context)
        _discover(node)
        with writing_bag(path) as bag:
            sampler, end = _Sampler(node, bag, asked), time.monotonic() + seconds
            while time.monotonic() < end and sampler.total < MAX_BYTES:
                sampler.poll()
                time.sleep(POLL_PERIOD)
        return list(sampler.findings())
    finally:
        context.try_shutdown()
