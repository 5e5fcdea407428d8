"""Running one node until it is told to stop."""

import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import cv2
import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from face_detection_situated.errors import InputError


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """Return a timer that runs even while simulated time stands still."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def spin(make_node: Callable[[], Node], farewell: Callable[[Any], None] | None = None) -> None:
    """Run a node. A bad setting ends the process with one line.

    `farewell` gets the node however the run ends, between callbacks and while it can still publish.
    """
    cv2.setNumThreads(1)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO if farewell else None)
    try:
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            node, executor = make_node(), SingleThreadedExecutor()
            if farewell is None:
                rclpy.spin(node, executor)
                return
            signals = []
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
                signal.signal(number, lambda number, _: signals.append(number))
            executor.add_node(node)
            try:
                while not signals:
                    executor.spin_once(0.1)
            finally:
                farewell(node)
    except InputError as error:
        sys.exit(f"error: {error}")
    except Exception:
        if rclpy.ok():  # otherwise a signal closed the context under a callback
            raise
    finally:
        rclpy.try_shutdown()
