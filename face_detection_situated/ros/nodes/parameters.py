"""ROS parameters derived from the settings classes."""

import dataclasses
import difflib
from collections.abc import Callable, Collection, Sequence
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options
from face_detection_situated.detection.models import ModelChoice
from face_detection_situated.ros.nodes.face_publisher.settings import PublisherSettings
from face_detection_situated.ros.nodes.rclpy_internals import given_parameters
from face_detection_situated.ros.stream.settings import StreamSettings
from face_detection_situated.search.settings import Settings

Values = dict[str, Any]


def bind_parameters(
    node: Node,
    groups: Sequence[type[Options]],
    apply: Callable[[Values], None],
    unused: Collection[str] = (),
) -> None:
    """Declare each setting but the `unused`, and call `apply` with them, now and on every change.

    If `apply` raises an `InputError`, having changed nothing, the change is refused with its text.
    """
    values: Values = {}
    for field in (f for group in groups for f in dataclasses.fields(group) if f.name not in unused):
        descriptor = ParameterDescriptor(description=field.metadata["description"])
        if isinstance(field.default, float):
            low, high = map(float, field.metadata["bounds"])
            descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
            descriptor.dynamic_typing = True  # so that `max_range: 4` is as good as 4.0
        try:
            values[field.name] = node.declare_parameter(field.name, field.default, descriptor).value
        except ParameterException as error:
            raise InputError(f"the parameter {field.name} is wrong: {error}") from error
    apply(values)
    _warn_of_unknown(node, list(values))

    def change(parameters: list[Parameter]) -> SetParametersResult:
        changed = values | {p.name: p.value for p in parameters if p.name in values}
        try:
            apply(changed)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        values.update(changed)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(change)


def _warn_of_unknown(node: Node, own: list[str]) -> None:
    """Name each parameter that the node was given and that nothing will read."""
    # A launch file or a `/**` section gives these to all of its nodes.
    shared = {
        "autostart",
        *ModelChoice.names(),
        *Settings.names(),
        *StreamSettings.names(),
        *PublisherSettings.names(),
    }
    for name in given_parameters(node):
        if not (name in shared or node.has_parameter(name) or name.startswith("qos_overrides.")):
            nearest = difflib.get_close_matches(name, own, 1) or difflib.get_close_matches(
                name, shared, 1
            )
            hint = f"; did you mean {nearest[0]}?" if nearest else ""
            node.get_logger().warning(f"there is no parameter {name!r}, so it is ignored{hint}")
