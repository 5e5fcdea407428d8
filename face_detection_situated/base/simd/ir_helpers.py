"""What the vector types share: registering one with Numba, and a few LLVM idioms."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import models, register_model


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, element: str, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(name)


_ELEMENTS = {"float32": ir.FloatType(), "uint8": ir.IntType(8)}


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(_ELEMENTS[kind.element], kind.lanes))


def vector_type(element: str, lanes: int) -> Any:
    """Return the Numba type of a vector of "float32" or "uint8" that lives in registers."""
    return _Vector(f"{element}x{lanes}", element, lanes)


def address(context: Any, builder: Any, kind: Any, place: Any, element: Any) -> Any:
    """Return a pointer to an `element` at `place`: an array of this `kind`, and a flat index."""
    array, index = place
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), element.as_pointer())


def broadcast(builder: Any, value: Any, vector: Any) -> Any:
    """Return a vector of this LLVM type with `value` in every lane."""
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    zeros = ir.VectorType(ir.IntType(32), vector.count)([0] * vector.count)
    return builder.shuffle_vector(first, first, zeros)
