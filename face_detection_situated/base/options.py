"""Dataclass fields that describe themselves, so that YAML, options and ROS parameters derive."""

import dataclasses
import difflib
import math
import reprlib
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, TypeVar

from face_detection_situated.base.errors import InputError

Value = TypeVar("Value", bool, int, float, str)
Group = TypeVar("Group", bound="Options")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def option(
    default: Value,
    description: str,
    bounds: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Value:
    """Declare a setting. Its type is that of its default."""
    metadata = {"description": description, "bounds": bounds, "choices": choices}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """A group of settings, each checked against its type and its bounds."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, kind = getattr(self, field.name), type(field.default)
            if kind is float and isinstance(value, str):
                with suppress(ValueError):
                    value = float(value)
            if kind in {int, float} and isinstance(value, Real) and not isinstance(value, bool):
                value = kind(value) if kind is float or float(value).is_integer() else value
            if type(value) is not kind:
                raise InputError(f"{field.name} must be {_KINDS[kind]}, not {reprlib.repr(value)}")
            low, high = field.metadata["bounds"] or (-math.inf, math.inf)
            if isinstance(value, int | float) and not low <= value <= high:
                raise InputError(f"{field.name} must be from {low:g} to {high:g}, not {value:g}")
            if (choices := field.metadata["choices"]) and value not in choices:
                raise InputError(f"{field.name} must be one of {', '.join(choices)}, not {value!r}")
            object.__setattr__(self, field.name, value)

    @classmethod
    def names(cls) -> list[str]:
        """Return the names of the group's settings."""
        return [field.name for field in dataclasses.fields(cls)]

    @classmethod
    def pick(cls: type[Group], values: Mapping[str, Any]) -> Group:
        """Build the group from those of `values` that belong to it."""
        return cls(**{name: values[name] for name in cls.names() if name in values})


def refuse_unknown(names: list[str], known: list[str], where: str) -> None:
    """Name the first setting that does not exist, with the one that was probably meant."""
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"; did you mean {close[0]}?" if close else ""
            raise InputError(f"{where}: there is no setting {name!r}{hint}")
