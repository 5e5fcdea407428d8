"""The checks of how a live topic is delivered, for the doctor and the node alike."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.utilities import get_rmw_implementation_identifier

from face_detection_situated.ros.nodes.endpoints import profile_variable
from face_detection_situated.ros.stream.checks import Finding

MAX_DELAY = 0.01  # seconds that delivering a large message may take
LARGE = 500_000  # bytes; best effort loses such messages
REMEMBERED = 100  # delays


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


class Delivery:
    """How one topic's recent messages came.

    Attributes:
        size: Of the last one, in bytes.
    """

    def __init__(self, topic: str) -> None:
        self._topic, self.size = topic, 0
        self._delays = deque[int](maxlen=REMEMBERED)  # nanoseconds

    def hear(self, data: bytes, details: Mapping[str, Any]) -> None:
        """Take note of a message."""
        self.size = len(data)
        sent, received = details.get("source_timestamp"), details.get("received_timestamp")
        if sent and received:
            self._delays.append(received - sent)

    def _delay(self) -> float:
        return float(np.median(self._delays)) / 1e9 if self._delays else 0.0

    def findings(self, offers: Sequence[QoSProfile], info: "Delivery | None") -> Iterator[Finding]:
        """Check the publishers' QoS, and the delay.

        That is held against the delay of the topic's CameraInfo, which cancels a clock's offset.
        """
        topic, large = self._topic, self.size > LARGE
        if self.size and any(qos.reliability != ReliabilityPolicy.RELIABLE for qos in offers):
            yield Finding(
                "QoS", f"{topic} is best effort", "have the driver publish reliably" * large
            )
        if large and self._delays:
            delay = self._delay() - (info._delay() if info else 0.0)
            yield delivery_finding(topic, self.size, delay, get_rmw_implementation_identifier())
        volatile = any(qos.durability != DurabilityPolicy.TRANSIENT_LOCAL for qos in offers)
        if topic.endswith("tf_static") and volatile:
            yield Finding("QoS", f"{topic} is not latched", "publish it transient local")
