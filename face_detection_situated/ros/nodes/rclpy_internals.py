"""Every use of rclpy below its public surface. Each is the same on Humble, Jazzy and Kilted."""

import time
from collections.abc import Sequence
from typing import Any

from rclpy.context import Context
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node

MAX_AWAITED = 16  # subscriptions


def take(subscription: Any, most: int) -> list[tuple[Any, dict[str, Any]]]:
    """Return the messages that have arrived, each with its details, without waiting."""
    handle, kind, raw = subscription.handle, subscription.msg_type, subscription.raw
    taken: list[tuple[Any, dict[str, Any]]] = []
    with handle:
        while len(taken) < most and (one := handle.take_message(kind, raw)) is not None:
            taken.append(one)
    return taken


def given_parameters(node: Node) -> list[str]:
    """Return the names of the parameters that a node was started with, declared or not."""
    return list(node._parameter_overrides)


class Waiter:
    """Waits for a few subscriptions. An executor builds a wait set of everything each time."""

    def __init__(self, context: Context) -> None:
        with context.handle:
            self._set = rclpy_implementation.WaitSet(MAX_AWAITED, 0, 0, 0, 0, 0, context.handle)

    def wait(self, subscriptions: Sequence[Any], seconds: float) -> None:
        """Return when one of them has a message, or the time is up."""
        if not subscriptions:
            time.sleep(seconds)
            return
        self._set.clear_entities()
        for subscription in subscriptions:
            self._set.add_subscription(subscription.handle)
        self._set.wait(int(seconds * 1e9))
