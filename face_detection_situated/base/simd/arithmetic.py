"""Lane-by-lane arithmetic on the vectors of `floats`, for the window classifiers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from face_detection_situated.base.compiled import intrinsic
from face_detection_situated.base.simd.floats import LANES
from face_detection_situated.base.simd.ir_helpers import broadcast

_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)

# Lambert's continued fraction for tanh, in powers of x squared. It reaches 1 at the limit.
_NUMERATOR, _DENOMINATOR = (1.0, 378.0, 17325.0, 135135.0), (28.0, 3150.0, 62370.0, 135135.0)
_LIMIT = 4.97


@intrinsic
def add(_: Any, first: Any, second: Any) -> Any:
    """Return `first + second`."""
    return first(first, second), lambda _, builder, __, args: builder.fadd(*args)


@intrinsic
def subtract(_: Any, first: Any, second: Any) -> Any:
    """Return `first - second`."""
    return first(first, second), lambda _, builder, __, args: builder.fsub(*args)


@intrinsic
def multiply(_: Any, first: Any, second: Any) -> Any:
    """Return `first * second`."""
    return first(first, second), lambda _, builder, __, args: builder.fmul(*args)


@intrinsic
def times(_: Any, vector: Any, factor: Any) -> Any:
    """Return a vector times a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fmul(args[0], broadcast(builder, args[1], _FLOATS))

    return vector(vector, types.float32), emit


@intrinsic
def inverse_root(_: Any, vector: Any) -> Any:
    """Return `1 / sqrt(vector)`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        root = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.sqrt.v{LANES}f32"
        )
        return builder.fdiv(_FLOATS([1.0] * LANES), builder.call(root, args))

    return vector(vector), emit


@intrinsic
def byte_of(_: Any, words: Any, index: Any) -> Any:
    """Return, as floats, one byte of each lane's 32-bit word. Byte 0 is the least significant."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.shl(broadcast(builder, args[1], _INTS), _INTS([3] * LANES))
        shifted = builder.lshr(builder.bitcast(args[0], _INTS), bits)
        return builder.sitofp(builder.and_(shifted, _INTS([255] * LANES)), _FLOATS)

    return words(words, types.int32), emit


@intrinsic
def tanh(_: Any, vector: Any) -> Any:
    """Return the hyperbolic tangent, to within 0.0001."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x = args[0]
        for test, bound in (("<", _LIMIT), (">", -_LIMIT)):
            limit = _FLOATS([bound] * LANES)
            x = builder.select(builder.fcmp_ordered(test, x, limit), x, limit)
        square, polynomials = builder.fmul(x, x), []
        for first, *rest in (_NUMERATOR, _DENOMINATOR):
            total = _FLOATS([first] * LANES)
            for term in rest:
                total = builder.fmul(total, square, flags=("contract",))
                total = builder.fadd(total, _FLOATS([term] * LANES), flags=("contract",))
            polynomials.append(total)
        return builder.fdiv(builder.fmul(x, polynomials[0]), polynomials[1])

    return vector(vector), emit
