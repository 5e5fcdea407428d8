"""ROS parameters derived from the settings classes."""

import dataclasses
from collections.abc import Callable, Collection, Sequence
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.options import Options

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

    def change(parameters: list[Parameter]) -> SetParametersResult:
        changed = values | {p.name: p.value for p in parameters if p.name in values}
        try:
            apply(changed)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        values.update(changed)
        return SetParametersResult(successful=True)

    node.add_on_set_parameters_callback(change)
