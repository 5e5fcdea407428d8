"""Publishers and subscriptions that cost the executor nothing."""

import importlib.metadata
import importlib.util
from typing import Any

from rclpy.callback_groups import CallbackGroup
from rclpy.node import Node

from face_detection_situated.ros.nodes.rclpy_internals import take
from face_detection_situated.ros.nodes.ros_messages import message_type

# Humble has these under another name.
_EVENTS = importlib.import_module(
    "rclpy.event_handler" if importlib.util.find_spec("rclpy.event_handler") else "rclpy.qos_event"
)
KILTED = 9  # rclpy's major version


def profile_variable() -> str:
    """Return the environment variable that names Fast DDS's profile on this release."""
    renamed = int(importlib.metadata.version("rclpy").partition(".")[0]) >= KILTED
    return f"{'FASTDDS' if renamed else 'FASTRTPS'}_DEFAULT_PROFILES_FILE"


class _Polled(CallbackGroup):  # type: ignore[misc]
    """The executor leaves this group's subscriptions alone. Their owner takes the messages."""

    def can_execute(self, entity: Any) -> bool:
        return False

    def beginning_execution(self, entity: Any) -> bool:
        return False

    def ending_execution(self, entity: Any) -> None:
        pass


def polled_subscription(node: Node, kind: str, topic: str, qos: Any) -> Any:
    """Return a subscription to serialised messages, which wait until they are taken."""
    events = _EVENTS.SubscriptionEventCallbacks(use_default_callbacks=False)
    return node.create_subscription(
        message_type(kind),
        topic,
        lambda _: None,
        qos,
        callback_group=_Polled(),
        event_callbacks=events,
        raw=True,
    )


def publisher(node: Node, kind: str, topic: str, qos: Any) -> Any:
    """Return a publisher without rclpy's event handlers, which lengthen every wait."""
    events = _EVENTS.PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_type(kind), topic, qos, event_callbacks=events)


def _clock_subscriptions(node: Node) -> list[Any]:
    return [each for each in node.subscriptions if each.msg_type.__name__ == "Clock"]


def read_clock(node: Node) -> None:
    """Under simulated time, take the newest `/clock` now, and keep it from waking the executor."""
    for subscription in _clock_subscriptions(node):
        if not isinstance(subscription.callback_group, _Polled):
            subscription.callback_group = _Polled()
        for message, _ in take(subscription, 1):
            subscription.callback(message)


def ignore_clock(node: Node) -> None:
    """Unsubscribe a node that goes by its messages' stamps from `/clock`."""
    for subscription in _clock_subscriptions(node):
        node.destroy_subscription(subscription)
