"""A node's diagnostics and its log."""

import inspect
import re
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from face_detection_situated.base.errors import InputError
from face_detection_situated.ros.messages.headers import Message
from face_detection_situated.ros.nodes.endpoints import publisher

DIAGNOSTICS, DIAGNOSTICS_TOPIC = "diagnostic_msgs/msg/DiagnosticArray", "/diagnostics"
HARDWARE_ID = "face_detection_situated"  # by which the doctor knows a renamed node

# In seconds.
MEMORY = 2.0  # for which a problem stays in the report
SETTLING = 5.0  # that a condition must last to be logged: while a system starts, all is missing
LOG_INTERVAL = 30.0  # before the same event is logged again

MAX_KINDS = 5  # of problem with one input at a time

Key = tuple[str, str]


def _key(name: str, problem: str) -> Key:
    """Return what tells problems apart: the input, and the text without its changing figures."""
    return name, re.sub(r"-?\d+(\.\d+)?", "", problem)


@dataclass
class _Problem:
    text: str
    first: float
    last: float
    logged: bool = False


class Health:
    """Collects a node's problems by input, and publishes them on `/diagnostics`.

    A condition, such as a silent topic, is logged once it has lasted and again when it ends. An
    event, such as a bad message, is logged at once.
    """

    def __init__(self, node: Node) -> None:
        self.node = node
        # rclpy's logger does this too. The first time it takes 40 ms, which would hold up a frame.
        inspect.stack(0)
        self._publisher = publisher(node, DIAGNOSTICS, DIAGNOSTICS_TOPIC, 10)
        self._conditions: dict[Key, _Problem] = {}
        self._events: dict[Key, _Problem] = {}

    def note(self, name: str, problem: str | None) -> None:
        """Record a condition of one input, as long as it holds."""
        if problem:
            _record(self._conditions, name, problem)

    def event(self, name: str, problem: str, details: str = "") -> None:
        """Record something that went wrong once."""
        recorded = _record(self._events, name, problem)
        if recorded and not recorded.logged:
            recorded.logged = True
            self.node.get_logger().warning(f"{problem}\n{details}" if details else problem)

    def survive(self, name: str, error: Exception) -> None:
        """Record a failure in handling a message. A bug is logged with its traceback."""
        if isinstance(error, InputError):
            self.event(name, f"bad {name} message: {error}")
        else:
            details = "".join(traceback.format_exception(error))
            self.event(name, f"failed on a {name} message: {error!r}", details)

    @contextmanager
    def surviving(self, name: str) -> Iterator[None]:
        """Turn any failure into an event, so that the node carries on."""
        try:
            yield
        except Exception as error:
            self.survive(name, error)

    def publish(
        self, figures: Mapping[str, object], *, working: bool, stamp: Message | None = None
    ) -> None:
        """Report the recent problems: as warnings if the node is `working`, or else as errors.

        Under simulated time, `stamp` stands in for the clock of a node that does not follow it.
        """
        now = time.monotonic()
        self._log_conditions(now)
        problems: dict[str, str] = {}
        for (name, _), each in (self._conditions | self._events).items():
            if now - each.last < MEMORY:
                problems[name] = f"{problems[name]}; {each.text}" if name in problems else each.text
        self._events = {k: e for k, e in self._events.items() if now - e.first < LOG_INTERVAL}
        trouble = DiagnosticStatus.WARN if working else DiagnosticStatus.ERROR
        status = DiagnosticStatus(
            level=trouble if problems else DiagnosticStatus.OK,
            name=self.node.get_fully_qualified_name(),
            hardware_id=HARDWARE_ID,
            message="; ".join(problems.values()) or "ok",
            values=[KeyValue(key=k, value=str(v)) for k, v in {**figures, **problems}.items()],
        )
        report = DiagnosticArray(status=[status])
        if stamp is None or not self.node.get_parameter("use_sim_time").value:
            stamp = self.node.get_clock().now().to_msg()
        report.header.stamp.sec, report.header.stamp.nanosec = stamp.sec, stamp.nanosec
        self._publisher.publish(report)

    def _log_conditions(self, now: float) -> None:
        for key, each in list(self._conditions.items()):
            if now - each.last >= MEMORY:
                del self._conditions[key]
                if each.logged:
                    self.node.get_logger().info(f"resolved: {each.text}")
            elif not each.logged and each.last - each.first >= SETTLING:
                each.logged = True
                self.node.get_logger().warning(each.text)


def _record(problems: dict[Key, _Problem], name: str, text: str) -> _Problem | None:
    key, now = _key(name, text), time.monotonic()
    if key in problems:
        problems[key].text, problems[key].last = text, now
    elif sum(other == name for other, _ in problems) < MAX_KINDS:
        problems[key] = _Problem(text, now, now)
    return problems.get(key)
