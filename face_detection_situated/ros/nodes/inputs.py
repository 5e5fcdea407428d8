"""Subscriptions that adapt to whoever publishes."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.periodic import Periodic
from face_detection_situated.ros.bags.topic_names import nearest
from face_detection_situated.ros.messages.camera_info import CAMERA_INFO, info_topic
from face_detection_situated.ros.messages.camera_types import COMPRESSED_VIDEO, FFMPEG_PACKET, RGBD
from face_detection_situated.ros.messages.cdr import HEADER_STAMP_END, deserialise
from face_detection_situated.ros.messages.headers import Message, Undecodable
from face_detection_situated.ros.messages.images import COMPRESSED, IMAGE
from face_detection_situated.ros.messages.room_cloud import POINT_CLOUD
from face_detection_situated.ros.messages.unpacking import CARRIERS, Unpacker
from face_detection_situated.ros.nodes.delivery import Delivery
from face_detection_situated.ros.nodes.endpoints import polled_subscription
from face_detection_situated.ros.nodes.health import Health
from face_detection_situated.ros.nodes.losses import Losses
from face_detection_situated.ros.nodes.rclpy_internals import take
from face_detection_situated.ros.nodes.ros_messages import message_type
from face_detection_situated.ros.stream.checks import Finding
from face_detection_situated.ros.stream.transforms import TF_MESSAGE

# In seconds.
SILENCE = 2.0
SUGGESTION_PERIOD = 0.9  # between looks through all topics for the one that was meant
FLOWING, RECHECK = (
    0.5,
    3.0,
)  # while messages are this fresh, the publishers are looked up this seldom

VIDEO_QUEUE = 60  # messages: video cannot do without any, so they must outlast a slow frame
TF_QUEUE = 400  # messages: the most that Fast DDS keeps by default
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

Taken = list[tuple[bytes, dict[str, Any]]]  # messages with their details
Terms = tuple[str, ReliabilityPolicy, DurabilityPolicy]  # a message type and its QoS

# The type to expect before a publisher is seen, by the last part of a topic's name.
_USUAL_KINDS = {
    "compressed": COMPRESSED,
    "compressedDepth": COMPRESSED,
    "zstd": COMPRESSED,
    "ffmpeg": FFMPEG_PACKET,
    "foxglove": COMPRESSED_VIDEO,
    "rgbd": RGBD,
    "points": POINT_CLOUD,
}


def is_installed(kind: str) -> bool:
    """Return whether a message type's package is there. Even raw subscriptions need it."""
    try:
        message_type(kind)
    except (ImportError, AttributeError):
        return False
    return True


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

    Its messages wait in the middleware until `poll` is called.

    Args:
        health: Told of a message that the callback fails on, under the name `role`.
        raw: Pass the callback bytes.
        latched: Whether to expect a transient-local publisher before one is seen.

    Attributes:
        topic: After remapping.
        subscription: For waiting on.
        lost: Messages that were published but never taken.
        delivery: How the recent ones came.
    """

    def __init__(
        self,
        health: Health,
        role: str,
        name: str,
        kinds: Sequence[str],
        callback: Callable[[Message], None],
        queue: int = 2,
        *,
        raw: bool = False,
        latched: bool = False,
    ) -> None:
        self._health, self._node, self._role = health, health.node, role
        self._name, self._kinds = name, kinds
        self._callback, self._queue, self._raw = callback, queue, raw
        self.topic: str = self._node.resolve_topic_name(name)
        self.subscription: Any = None
        self.lost, self.delivery = 0, Delivery(self.topic)
        self._suggestion, self._suggesting = "", Periodic(SUGGESTION_PERIOD)
        self._heard, self._followed, self._losses = -math.inf, -math.inf, Losses(queue)
        self._publishers: list[Any] = []
        self._calibration = b""
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        self._terms = kinds[0], ReliabilityPolicy.RELIABLE, durability
        self.follow()

    @classmethod
    def of_images(
        cls, health: Health, name: str, callback: Callable[[Message], None], queue: int = 2
    ) -> "Input":
        """Subscribe to a camera's images, in whatever form they come."""
        return _CameraInput(health, name, ["image"], lambda _, image: callback(image), queue)

    def follow(self) -> None:
        """Look at the publishers, and subscribe afresh if they need other terms."""
        terms = self._terms_offered()
        if self.subscription is None or terms != self._terms:
            self.close()
            kind, reliability, durability = self._terms = terms
            self._losses = Losses(self._depth())
            qos = QoSProfile(depth=self._depth(), reliability=reliability, durability=durability)
            self.subscription = polled_subscription(self._node, kind, self._name, qos)

    def _depth(self) -> int:
        """Return how many messages the middleware keeps."""
        return self._queue

    def _terms_offered(self) -> Terms:
        now = time.monotonic()
        if now - self._heard < FLOWING and now - self._followed < RECHECK:
            return self._terms
        self._publishers, self._followed = self._node.get_publishers_info_by_topic(self.topic), now
        usable = [each for each in self._publishers if each.topic_type in self._kinds]
        usable = [each for each in usable if is_installed(each.topic_type)]
        if not usable:
            return self._terms
        wanted = matching_terms([each.qos_profile for each in usable])
        # A latched message, such as a calibration sent once, is worth a new subscription only
        # while nothing has been heard.
        if self._heard > -math.inf and self._terms[2] == DurabilityPolicy.VOLATILE:
            wanted["durability"] = DurabilityPolicy.VOLATILE
        return usable[0].topic_type, wanted["reliability"], wanted["durability"]

    def poll(self) -> None:
        """Pass each message that has arrived to the callback."""
        taken = take(self.subscription, self._depth())
        if not taken:
            return
        self._heard, lost = time.monotonic(), self._losses.before(taken)
        if len(self._publishers) <= 1:
            self.lost += lost
        self.delivery.hear(*taken[-1])
        self._deliver(taken)

    def _deliver(self, taken: Taken) -> None:
        for data, _ in taken:
            try:
                if not self._repeats_calibration(data):
                    self._callback(data if self._raw else deserialise(data, self._terms[0]))
            except Exception as error:
                self._health.survive(self._role, error)

    def _repeats_calibration(self, data: bytes) -> bool:
        """Return whether this is a `CameraInfo` in which only the stamp has changed."""
        if self._terms[0] != CAMERA_INFO:
            return False
        last, self._calibration = self._calibration, data[HEADER_STAMP_END:]
        return last == self._calibration

    @property
    def expected(self) -> bool:
        """Whether the user remapped this topic, or it has ever been published."""
        heard = self._heard > -math.inf
        return is_remapped(self._node, self._name) or bool(self._publishers) or heard

    def is_alive(self, within: float = SILENCE) -> bool:
        """Return whether a message has been taken in the last so many seconds."""
        return time.monotonic() - self._heard < within

    def silence(self) -> str | None:
        """Return why nothing is arriving, if nothing is."""
        if self.is_alive():
            return None
        if not self._publishers:
            return f"{self.topic} is silent: nobody publishes it{self._suggested()}"
        kinds = {publisher.topic_type for publisher in self._publishers}
        if kinds.isdisjoint(self._kinds):
            carried = f"it carries {min(kinds)}, not {self._kinds[0]}"
            return f"{self.topic} is silent: {carried}{self._suggested()}"
        if not any(map(is_installed, kinds)):
            return f"{self.topic} is silent: install {min(kinds).partition('/')[0]} to read it"
        return f"{self.topic} is silent, although {self._publishers[0].node_name} advertises it"

    def _suggested(self) -> str:
        """Return a question that names the nearest published topic of the right type, if any."""
        if self._suggesting.due(time.monotonic()):
            others = [
                topic
                for topic, kinds in self._node.get_topic_names_and_types()
                if topic != self.topic
                and not set(kinds).isdisjoint(self._kinds)
                and self._node.count_publishers(topic)
            ]
            meant = nearest(self.topic, others, depth=self._role.startswith("depth"))
            self._suggestion = f"; did you mean {meant}?" if meant else ""
        return self._suggestion

    def findings(self, info: "Input | None") -> Iterator[Finding]:
        """Check how the topic is delivered. `info` is its CameraInfo."""
        offers = [publisher.qos_profile for publisher in self._publishers]
        return self.delivery.findings(offers, info.delivery if info else None)

    def close(self) -> None:
        """Stop receiving."""
        if self.subscription is not None:
            self._node.destroy_subscription(self.subscription)
        self.subscription = None


class _CameraInput(Input):
    """Images or depth. The callback gets plain messages, each with its role.

    Args:
        roles: The first is the topic's own. The others are taken if it carries them too.
    """

    def __init__(
        self,
        health: Health,
        name: str,
        roles: Sequence[str],
        callback: Callable[[str, Message], None],
        queue: int = 2,
    ) -> None:
        self._unpacker, self._on_message = Unpacker(roles), callback
        kinds = CARRIERS[roles[0]]
        usual = _USUAL_KINDS.get(health.node.resolve_topic_name(name).rpartition("/")[2], IMAGE)
        first = usual if usual in kinds and is_installed(usual) else IMAGE
        super().__init__(health, roles[0], name, [first, *kinds], lambda _: None, queue)

    def _depth(self) -> int:
        may_be_video = self._terms[0] in {COMPRESSED, FFMPEG_PACKET, COMPRESSED_VIDEO}
        may_be_video &= self._role == "image" and not self.topic.endswith("/zstd")
        return max(self._queue, VIDEO_QUEUE) if may_be_video else self._queue

    def _deliver(self, taken: Taken) -> None:
        """Unpack every message, as video needs, but pass on only the newest few of a backlog."""
        backlog = max(len(taken) - self._queue, 0)
        self.lost += backlog
        to_steady = time.monotonic() - time.time()
        for index, (data, details) in enumerate(taken):
            with self._health.surviving(self._role):
                unpacked = self._unpacker.unpack(deserialise(data, self._terms[0]))
                for role, message in unpacked if index >= backlog else ():
                    if isinstance(message, Undecodable):
                        self._health.survive(role, InputError(message.cause))
                        continue
                    if received := details.get("received_timestamp"):
                        message.arrival = received / 1e9 + to_steady
                    self._on_message(role, message)


def camera_inputs(
    health: Health, callback: Callable[[str, Message], None], *, with_depth: bool = False
) -> dict[str, Input]:
    """Subscribe to a camera and TF, by role. A calibration is beside its images unless remapped."""
    inputs: dict[str, Input] = {}
    kinds = [("image", "info", "camera_info"), ("depth", "depth_info", "depth/camera_info")]
    for role, info, name in kinds if with_depth else kinds[:1]:
        # An RGBD topic, as the images, brings all the rest with it.
        roles = [role, info, *(kinds[1][:2] if with_depth and role == "image" else ())]
        inputs[role] = _CameraInput(health, role, roles, callback)
        topic = name if is_remapped(health.node, name) else info_topic(inputs[role].topic)
        if role == "image" or topic != info_topic(inputs["image"].topic):
            inputs[info] = Input(health, info, topic, [CAMERA_INFO], partial(callback, info))
    return inputs | tf_inputs(health, callback)


def tf_inputs(health: Health, callback: Callable[[str, Message], None]) -> dict[str, Input]:
    """Pass serialised "tf" and "tf_static" messages to `callback`."""
    return {
        role: _TfInput(
            health,
            role,
            f"/{role}",
            [TF_MESSAGE],
            partial(callback, role),
            TF_QUEUE,
            raw=True,
            latched=latched,
        )
        for role, latched in (("tf_static", True), ("tf", False))
    }


class _TfInput(Input):
    """TF has many publishers that come and go, so it keeps the QoS that tf2 prescribes."""

    def _terms_offered(self) -> Terms:
        if self._role == "tf_static" and time.monotonic() - self._followed >= RECHECK:
            self._publishers = self._node.get_publishers_info_by_topic(self.topic)  # for `findings`
            self._followed = time.monotonic()
        return self._terms
