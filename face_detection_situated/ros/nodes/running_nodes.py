"""What this package's running nodes say of themselves, for `fds doctor`."""

import time
from collections.abc import Iterator
from typing import Any

from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from face_detection_situated.base.startup import NODES
from face_detection_situated.ros.messages.cdr import deserialise
from face_detection_situated.ros.nodes.endpoints import polled_subscription
from face_detection_situated.ros.nodes.health import DIAGNOSTICS, DIAGNOSTICS_TOPIC, HARDWARE_ID
from face_detection_situated.ros.nodes.rclpy_internals import take
from face_detection_situated.ros.stream.checks import Finding
from face_detection_situated.ros.stream.settings import StreamSettings

PATIENCE = 4.0  # seconds that a node has to answer
POLL_PERIOD = 0.05
QUEUE = 400
_LEVELS = {0: "", 1: "warns", 2: "is in error", 3: "is stale"}
_UNCHECKED = {"map_file", "place_file"}  # the node's own files, which it reports on itself


def _has_our_name(name: str) -> bool:
    return name.rpartition("/")[2] in NODES


def _plain(value: Any) -> Any:
    """Return a parameter's value. Humble's rclpy has no function for this."""
    fields = {
        ParameterType.PARAMETER_BOOL: value.bool_value,
        ParameterType.PARAMETER_INTEGER: value.integer_value,
        ParameterType.PARAMETER_DOUBLE: value.double_value,
    }
    return fields.get(value.type, value.string_value)


class RunningNodes:
    """Listens to `/diagnostics`, and keeps each of our nodes' last word."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._subscription = polled_subscription(node, DIAGNOSTICS, DIAGNOSTICS_TOPIC, QUEUE)
        self._statuses: dict[str, Any] = {}

    def poll(self) -> None:
        """Read the reports that have come."""
        for data, _ in take(self._subscription, QUEUE):
            for status in deserialise(data, DIAGNOSTICS).status:
                if status.hardware_id == HARDWARE_ID or _has_our_name(status.name):
                    self._statuses[status.name] = status

    def _mute(self) -> set[str]:
        publishers = self._node.get_publishers_info_by_topic(DIAGNOSTICS_TOPIC)
        names = {f"{each.node_namespace.rstrip('/')}/{each.node_name}" for each in publishers}
        return set(filter(_has_our_name, names)) - self._statuses.keys()

    def findings(self) -> Iterator[Finding]:
        """Yield each node's state, having waited a moment for those that have not reported."""
        deadline = time.monotonic() + PATIENCE
        self.poll()
        while (mute := self._mute()) and time.monotonic() < deadline:
            time.sleep(POLL_PERIOD)
            self.poll()
        for name in sorted(mute):
            remedy = "activate it if it is inactive, or else read its log"
            yield Finding("node", f"{name} sends no diagnostics", remedy)
        for name, status in sorted(self._statuses.items()):
            if state := _LEVELS.get(status.level, _LEVELS[2]):
                remedy = "see docs/guide/troubleshooting.md for that message"
                yield Finding("node", f"{name} {state}: {status.message}", remedy)
            else:
                yield Finding("node", f"{name} reports no problem")

    def detector_settings(self, namespace: str | None) -> dict[str, Any]:
        """Return how the detector reads its camera, if there is only one, or one in `namespace`."""
        within = "" if namespace is None else f"/{namespace.strip('/')}".rstrip("/")
        detectors = [
            name
            for name, status in self._statuses.items()
            if any(value.key == "rejected_faces" for value in status.values)
            and (namespace is None or name.rpartition("/")[0] == within)
        ]
        if len(detectors) != 1:
            return {}
        client = self._node.create_client(GetParameters, f"{detectors[0]}/get_parameters")
        if not client.wait_for_service(PATIENCE):
            return {}
        names = [name for name in StreamSettings.names() if name not in _UNCHECKED]
        answer = client.call_async(GetParameters.Request(names=names))
        executor = SingleThreadedExecutor(context=self._node.context)
        executor.add_node(self._node)
        executor.spin_until_future_complete(answer, PATIENCE)
        executor.shutdown()
        values = answer.result().values if answer.done() else []
        return dict(zip(names, map(_plain, values), strict=False))
