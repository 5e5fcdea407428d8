"""Recording a few seconds of a live system's cameras and TF, for `fds doctor`."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node
from rclpy.qos import QoSProfile

from face_detection_situated.ros.bags.topic_names import says_depth
from face_detection_situated.ros.bags.writer import BagWriter, writing_bag
from face_detection_situated.ros.messages.camera_info import CAMERA_INFO, base_topic, info_topic
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD
from face_detection_situated.ros.messages.unpacking import CARRIERS
from face_detection_situated.ros.nodes.delivery import Delivery
from face_detection_situated.ros.nodes.endpoints import polled_subscription
from face_detection_situated.ros.nodes.inputs import is_installed, matching_terms
from face_detection_situated.ros.nodes.rclpy_internals import take
from face_detection_situated.ros.nodes.running_nodes import RunningNodes
from face_detection_situated.ros.stream.checks import Finding
from face_detection_situated.ros.stream.transforms import TF_MESSAGE

DISCOVERY, POLL_PERIOD = 2.0, 0.002  # seconds
DISCOVERY_ROUNDS = 4  # the first announcements can be missed, and the next are seconds later
QUEUE = 50
MAX_BYTES = 1 << 30
_OWN_OUTPUTS = ("faces/image", "/cropped", "/aligned", "/guidance", "depth_capture/depth")


def _is_ours(topic: str) -> bool:
    return topic.removesuffix("_picture").endswith(_OWN_OUTPUTS)


class _Sampler:
    def __init__(self, node: Node, bag: BagWriter, asked: list[str]) -> None:
        self._bag, self.total = bag, 0
        self.offers: dict[str, list[Any]] = {}
        self._subscriptions: dict[tuple[str, str], Any] = {}
        self._deliveries: dict[str, Delivery] = {}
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
            # A cloud is costly too, and is only wanted in place of a depth image.
            twin |= kind == POINT_CLOUD and has_depth
            offers = [each.qos_profile for each in node.get_publishers_info_by_topic(topic)]
            if offers and (topic.strip("/") in asked or not (twin or _is_ours(topic))):
                self.offers[topic], self._deliveries[topic] = offers, Delivery(topic)
                qos = QoSProfile(depth=QUEUE, **matching_terms(offers))
                self._subscriptions[topic, kind] = polled_subscription(node, kind, topic, qos)

    def poll(self) -> None:
        for (topic, kind), subscription in self._subscriptions.items():
            for data, details in take(subscription, QUEUE):
                self.total += len(data)
                self._bag.write_serialised(topic, time.time(), kind, data)
                self._deliveries[topic].hear(data, details)

    def findings(self) -> Iterator[Finding]:
        for topic, kind in self._subscriptions:
            delivery = self._deliveries[topic]
            # A broadcaster may have nothing to say. A link that is missing shows in the pose.
            if not delivery.size and kind != TF_MESSAGE:
                yield Finding("topics", f"{topic} is advertised but silent", "check its driver")
            yield from delivery.findings(
                self.offers[topic], self._deliveries.get(info_topic(topic))
            )


def _discover(node: Node) -> None:
    """Wait for the topics, and for longer while no camera is among them."""
    for _ in range(DISCOVERY_ROUNDS):
        time.sleep(DISCOVERY)
        # A running detector alone puts image topics on the list.
        for topic, kinds in node.get_topic_names_and_types():
            if (
                kinds[0] in CARRIERS["image"]
                and node.count_publishers(topic)
                and not _is_ours(topic)
            ):
                return


def sample(
    path: Path, seconds: float, asked: list[str], namespace: str | None
) -> tuple[list[Finding], dict[str, Any]]:
    """Write a bag of what is being published.

    Return what only a live system shows, and the settings of the detector if one is running.
    """
    context = rclpy.Context()
    context.init()
    try:
        node = Node("fds_doctor", context=context)
        running = RunningNodes(node)
        _discover(node)
        with writing_bag(path) as bag:
            sampler, end = _Sampler(node, bag, asked), time.monotonic() + seconds
            while time.monotonic() < end and sampler.total < MAX_BYTES:
                sampler.poll()
                running.poll()
                time.sleep(POLL_PERIOD)
        return [*sampler.findings(), *running.findings()], running.detector_settings(namespace)
    finally:
        context.try_shutdown()
