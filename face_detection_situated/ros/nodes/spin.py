"""Running nodes until they are told to stop."""

import gc
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Protocol

import cv2
import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from face_detection_situated.base.compiled import announce_compiling
from face_detection_situated.base.errors import InputError
from face_detection_situated.base.periodic import Periodic
from face_detection_situated.base.processes import keep_freed_memory
from face_detection_situated.base.startup import exit_on_interrupt
from face_detection_situated.ros.nodes.inputs import Input
from face_detection_situated.ros.nodes.rclpy_internals import Waiter

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
SUSPENDING = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
SIGNAL_DELAY = 0.1  # seconds for which an idle node may leave a signal unanswered
SERVE_PERIOD = 0.2  # seconds for which a timer or a service waits beside the frames
MAX_SLEEP = 0.05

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


@contextmanager
def _ros() -> Iterator[SingleThreadedExecutor]:
    """Start ROS. A bad setting ends the process with one line."""
    exit_on_interrupt()
    announce_compiling()
    cv2.setNumThreads(1)
    keep_freed_memory()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield SingleThreadedExecutor()
    except InputError as error:
        sys.exit(f"error: {error}")
    finally:
        rclpy.try_shutdown()


def spin(
    make_node: Callable[[], Node],
    before_exit: Hook | None = None,
    before_suspend: Hook | None = None,
) -> None:
    """Run a node that its timers and services drive.

    The hooks get the node between callbacks, while it can still publish: `before_exit` however the
    run ends, and `before_suspend` on Ctrl-Z and the other signals of job control.
    """
    with _ros() as executor:
        executor.add_node(node := make_node())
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


class FrameDriven(Protocol):
    """A node that works when a frame comes, and reads its other inputs then."""

    def awaited(self) -> list[Input]:
        """Return the inputs on which a message means work now."""

    def step(self) -> None:
        """Do that work."""

    def finish(self) -> None:
        """Save what must outlast the process."""


def spin_on_frames(
    make_nodes: Callable[[], Sequence[FrameDriven]], before_suspend: Hook | None = None
) -> None:
    """Run nodes in one thread that wakes for frames alone, and serves the rest now and then.

    The last node is the first to finish, and is the one that `before_suspend` gets.
    """
    with _ros() as executor:
        nodes = make_nodes()
        for node in nodes:
            executor.add_node(node)
        signals = _Signals(defer_suspending=before_suspend is not None)
        waiter, serving = Waiter(executor.context), Periodic(SERVE_PERIOD)
        gc.freeze()  # what start-up has made stays, and need not be searched for garbage
        try:
            while not signals.ending:
                awaited = [each.subscription for node in nodes for each in node.awaited()]
                waiter.wait(awaited, MAX_SLEEP)
                for node in nodes:
                    node.step()
                if serving.due(time.monotonic()):
                    serve(executor)
                if before_suspend and signals.suspending:
                    before_suspend(nodes[-1])
                    signals.suspend()
        finally:
            for node in reversed(nodes):
                node.finish()


def serve(executor: SingleThreadedExecutor) -> None:
    """Run the timers and the services that are ready."""
    with suppress(TimeoutException):
        while True:
            handler, _, _ = executor.wait_for_ready_callbacks(timeout_sec=0)
            handler()
            if error := handler.exception():
                raise error
