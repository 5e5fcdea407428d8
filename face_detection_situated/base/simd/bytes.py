"""Arithmetic on 64 bytes at once, for kernels. LLVM splits it to suit the processor.

Left to itself the compiler widens bytes and loses the saturating instructions. Nothing here checks
an index.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from face_detection_situated.base.compiled import intrinsic
from face_detection_situated.base.simd.ir_helpers import address, broadcast, vector_type

LANES = 64

_BYTES, _WORDS = (ir.VectorType(ir.IntType(bits), LANES) for bits in (8, 16))


_LANES = vector_type("uint8", LANES)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return address(context, builder, signature.args[0], arguments[:2], _BYTES)


def _spread(builder: Any, number: Any, vector: Any) -> Any:
    return broadcast(builder, builder.trunc(number, vector.element), vector)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the bytes of a contiguous array from a flat index on."""
    return _LANES(array, types.int64), lambda *call: call[1].load(_address(*call), align=1)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Undo `load`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, types.int64, _LANES), build


@intrinsic
def filled(_: Any, number: Any) -> Any:
    """Return one number in every lane."""
    return _LANES(types.int64), lambda _, builder, __, given: _spread(builder, given[0], _BYTES)


@intrinsic
def scaled(_: Any, value: Any, factor: Any) -> Any:
    """Multiply by a whole number of 64ths, up to 256, rounding and saturating."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        product = builder.mul(builder.zext(given[0], _WORDS), _spread(builder, given[1], _WORDS))
        wide = builder.lshr(builder.add(product, _WORDS([32] * LANES)), _WORDS([6] * LANES))
        top = _WORDS([255] * LANES)
        return builder.trunc(
            builder.select(builder.icmp_unsigned("<", wide, top), wide, top), _BYTES
        )

    return _LANES(_LANES, types.int64), build


@intrinsic
def if_less(_: Any, first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    """Choose lane by lane."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        return builder.select(builder.icmp_unsigned("<", *given[:2]), *given[2:])

    return _LANES(_LANES, _LANES, _LANES, _LANES), build


def _binary(build: Callable[[Any, Any, Any], Any]) -> Any:
    def operation(_: Any, first: Any, second: Any) -> Any:
        return _LANES(_LANES, _LANES), lambda _, builder, __, given: build(builder, *given)

    return intrinsic(operation)


def _llvm(name: str) -> Any:
    def build(builder: Any, first: Any, second: Any) -> Any:
        kind = ir.FunctionType(_BYTES, [_BYTES, _BYTES])
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}i8")
        return builder.call(function, [first, second])

    return _binary(build)


def _mean(builder: Any, first: Any, second: Any) -> Any:
    ones = _WORDS([1] * LANES)
    total = builder.add(builder.zext(first, _WORDS), builder.zext(second, _WORDS))
    return builder.trunc(builder.lshr(builder.add(total, ones), ones), _BYTES)


# Sums and differences saturate, and the mean rounds up.
plus, minus, least, mean = _llvm("uadd.sat"), _llvm("usub.sat"), _llvm("umin"), _binary(_mean)
