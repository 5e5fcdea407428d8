"""A node's diagnostics."""

import re
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from face_detection_situated.base.errors import InputError

MEMORY = 2.0  # seconds for which a problem stays in the report
LOG_INTERVAL = 30.0  # seconds before the same problem is logged again
MAX_KINDS = 5  # of problem with one input at a time


def _kind(problem: str) -> str:
    """Return a problem's text without its figures, which may change with every message."""
    return re.sub(r"-?\d+(\.\d+)?", "", problem)


class Health:
    """Collects problems by name, publishes them on `/diagnostics`, and logs those that last."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # By input and kind of problem: the text, and when it was last noted.
        self._problems: dict[tuple[str, str], tuple[str, float]] = {}
        self._logged: dict[tuple[str, str], float] = {}

    def note(self, name: str, problem: str | None) -> None:
        """Record a problem with one input."""
        if problem:
            key = name, _kind(problem)
            if key in self._problems or sum(n == name for n, _ in self._problems) < MAX_KINDS:
                self._problems[key] = problem, time.monotonic()

    @contextmanager
    def surviving(self, name: str) -> Iterator[None]:
        """Turn any failure in handling a message into a problem, so that the node carries on."""
        try:
            yield
        except InputError as error:
            self.note(name, f"bad {name} message: {error}")
        except Exception as error:
            problem = f"failed on a {name} message: {error!r}"
            self.note(name, problem)
            if self._is_news((name, _kind(problem))):
                self._node.get_logger().error(f"{problem}\n{traceback.format_exc()}")

    def _is_news(self, key: tuple[str, str]) -> bool:
        """Return whether to log a problem: if it is recorded, and has not been logged lately."""
        if key not in self._problems or key in self._logged:
            return False
        self._logged[key] = time.monotonic()
        return True

    def publish(self, figures: Mapping[str, object], *, working: bool) -> None:
        """Report the recent problems: as warnings if the node is `working`, or else as errors."""
        now = time.monotonic()
        self._problems = {
            key: each for key, each in self._problems.items() if now - each[1] < MEMORY
        }
        self._logged = {key: at for key, at in self._logged.items() if now - at < LOG_INTERVAL}
        problems: dict[str, str] = {}
        for (name, kind), (text, _) in self._problems.items():
            problems[name] = f"{problems[name]}; {text}" if name in problems else text
            if self._is_news((name, kind)):
                self._node.get_logger().warning(text)
        trouble = DiagnosticStatus.WARN if working else DiagnosticStatus.ERROR
        status = DiagnosticStatus(
            level=trouble if problems else DiagnosticStatus.OK,
            name=self._node.get_fully_qualified_name(),
            message="; ".join(problems.values()) or "ok",
            values=[KeyValue(key=k, value=str(v)) for k, v in {**figures, **problems}.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)
