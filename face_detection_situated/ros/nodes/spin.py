"""Running one node until it is told to stop."""

import signal
import sys
from collections.abc import Callable
from typing import Any

import cv2
import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.startup import exit_on_interrupt

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
SUSPENDING = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
SIGNAL_DELAY = 0.1  # seconds for which an idle node may leave a signal unanswered

Hook = Callable[[Any], None]


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """Return a timer that runs even while simulated time stands still."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class _Signals:
    """Notes signals, so that they are acted on between callbacks.

    Attributes:
        ending: Whether the process has been told to end.
        suspending: The signal that asks it to suspend, until it has, or has been told to continue.
    """

    def __init__(self, *, defer_suspending: bool) -> None:
        self.ending = False
        self.suspending: int | None = None
        job_control = (*SUSPENDING, signal.SIGCONT) if defer_suspending else ()
        for number in (*ENDING, *job_control):
            signal.signal(number, self._note)

    def _note(self, number: int, _: object) -> None:
        if number in ENDING:
            self.ending = True
        else:
            self.suspending = number if number in SUSPENDING else None

    def suspend(self) -> None:
        """Let the noted signal take its usual effect, and return when the process continues."""
        number, self.suspending = self.suspending, None
        if number is not None:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
            signal.signal(number, self._note)


def spin(
    make_node: Callable[[], Node],
    before_exit: Hook | None = None,
    before_suspend: Hook | None = None,
) -> None:
    """Run a node. A bad setting ends the process with one line.

    The hooks get the node between callbacks, while it can still publish: `before_exit` however the
    run ends, and `before_suspend` on Ctrl-Z and the other signals of job control.
    """
    exit_on_interrupt()
    cv2.setNumThreads(1)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        node, executor = make_node(), SingleThreadedExecutor()
        executor.add_node(node)
        signals = _Signals(defer_suspending=before_suspend is not None)
        try:
            while not signals.ending:
                executor.spin_once(SIGNAL_DELAY)
                if before_suspend and signals.suspending:
                    before_suspend(node)
                    signals.suspend()
        finally:
            if before_exit:
                before_exit(node)
    except InputError as error:
        sys.exit(f"error: {error}")
    finally:
        rclpy.try_shutdown()
