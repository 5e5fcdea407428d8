"""Subscriptions that adapt to whoever publishes."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from face_detection_situated.ros.messages.camera_info import CAMERA_INFO, info_topic
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.messages.images import COMPRESSED, IMAGE
from face_detection_situated.ros.nodes.ros_messages import message_type
from face_detection_situated.ros.stream.transforms import TF_MESSAGE

SILENCE = 2.0  # seconds
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def is_remapped(node: Node, name: str) -> bool:
    """Return whether the user gave a topic another name."""
    return bool(node.resolve_topic_name(name) != node.resolve_topic_name(name, only_expand=True))


def matching_terms(offers: list[QoSProfile]) -> dict[str, Any]:
    """Return the best reliability and durability that every one of a topic's publishers offers."""
    reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
    latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
    return {
        "reliability": ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        "durability": DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    }


class Input:
    """One topic, subscribed with its publishers' type and QoS, even if they start later.

    Attributes:
        topic: After remapping.
        lost: Messages that were published but never taken.
    """

    def __init__(
        self,
        node: Node,
        name: str,
        kinds: Sequence[str],
        callback: Callable[[Message], None],
        queue: int = 2,
    ) -> None:
        self._node, self._name, self._kinds = node, name, kinds
        self._callback, self._queue = callback, queue
        self.topic: str = node.resolve_topic_name(name)
        self.lost = 0
        self._heard, self._sequence = -math.inf, 0
        self._publishers: list[Any] = []
        self._subscription: Any = None
        self._terms = kinds[0], ReliabilityPolicy.RELIABLE, DurabilityPolicy.VOLATILE
        self.follow()

    @classmethod
    def of_images(cls, node: Node, name: str, callback: Callable[[Message], None]) -> "Input":
        """Subscribe to raw or compressed images."""
        compressed = node.resolve_topic_name(name).endswith(("/compressed", "/compressedDepth"))
        return cls(node, name, (COMPRESSED, IMAGE) if compressed else (IMAGE, COMPRESSED), callback)

    def follow(self) -> None:
        """Look at the publishers, and subscribe afresh if they need other terms."""
        self._publishers = self._node.get_publishers_info_by_topic(self.topic)
        terms = self._terms
        if usable := [p for p in self._publishers if p.topic_type in self._kinds]:
            wanted = matching_terms([publisher.qos_profile for publisher in usable])
            # A latched message, such as a calibration sent once, is worth a new subscription only
            # while nothing has been heard.
            if self._heard > -math.inf and terms[2] == DurabilityPolicy.VOLATILE:
                wanted["durability"] = DurabilityPolicy.VOLATILE
            terms = usable[0].topic_type, wanted["reliability"], wanted["durability"]
        if self._subscription is None or terms != self._terms:
            self.close()
            kind, reliability, durability = self._terms = terms
            qos = QoSProfile(depth=self._queue, reliability=reliability, durability=durability)
            self._subscription = self._node.create_subscription(
                message_type(kind), self._name, self._receive, qos
            )

    def _receive(self, message: Message, details: dict[str, Any]) -> None:
        sequence = details.get("publication_sequence_number") or 0
        if self._sequence and len(self._publishers) <= 1:
            self.lost += max(0, sequence - self._sequence - 1)
        self._heard, self._sequence = time.monotonic(), sequence
        self._callback(message)

    @property
    def expected(self) -> bool:
        """Whether the user remapped this topic, or it has ever been published."""
        heard = self._heard > -math.inf
        return is_remapped(self._node, self._name) or bool(self._publishers) or heard

    def silence(self) -> str | None:
        """Return why nothing is arriving, if nothing is."""
        if time.monotonic() - self._heard < SILENCE:
            return None
        if not self._publishers:
            return f"{self.topic} is silent: nobody publishes it"
        kinds = {publisher.topic_type for publisher in self._publishers}
        if kinds.isdisjoint(self._kinds):
            return f"{self.topic} is silent: it carries {min(kinds)}, not {self._kinds[0]}"
        return f"{self.topic} is silent, although {self._publishers[0].node_name} advertises it"

    def close(self) -> None:
        """Stop receiving."""
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription, self._sequence = None, 0


def camera_inputs(
    node: Node, callback: Callable[[str, Message], None], *, with_depth: bool = False
) -> dict[str, Input]:
    """Subscribe to a camera, by role. A calibration is beside its images unless it is remapped."""
    inputs: dict[str, Input] = {}
    kinds = [("image", "info", "camera_info"), ("depth", "depth_info", "depth/camera_info")]
    for role, info, name in kinds[: 1 + with_depth]:
        inputs[role] = Input.of_images(node, role, partial(callback, role))
        topic = name if is_remapped(node, name) else info_topic(inputs[role].topic)
        if role == "image" or topic != info_topic(inputs["image"].topic):
            inputs[info] = Input(node, topic, [CAMERA_INFO], partial(callback, info))
    return inputs


def subscribe_to_tf(node: Node, callback: Callable[[str, Message], None]) -> list[Any]:
    """Pass "tf" and "tf_static" messages to `callback`; return the subscriptions."""
    kind = message_type(TF_MESSAGE)
    static = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return [
        node.create_subscription(kind, "/tf", lambda m: callback("tf", m), 100),
        node.create_subscription(kind, "/tf_static", lambda m: callback("tf_static", m), static),
    ]
