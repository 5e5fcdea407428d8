"""Vectors of 32-bit lanes, for the convolutions.

Numba's loop vectoriser will not hold a block of sums in registers, which is what makes a small
convolution fast. These primitives take flat, contiguous arrays and check no bounds.

Matrix products run on 16-bit integers, which x86 multiplies twice as fast as floats. A 32-bit
lane then holds a pair of them, or their integer sum, whatever the array's declared type.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numpy.typing import NDArray

from face_detection_situated.base.arrays import Floats
from face_detection_situated.base.compiled import intrinsic
from face_detection_situated.base.simd.ir_helpers import address, broadcast, vector_type

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
_X86 = "+sse" in _FEATURES or "+avx" in _FEATURES

# A vector is two registers of AVX-512, AVX2 or NEON. Six vectors of sums and one of weights must
# fit the register file, and on Arm, whose arithmetic cannot read memory, a 3 x 3 filter must too.
LANES = 32 if "+avx512f" in _FEATURES else 16 if _X86 else 8
BYTE_LANES = 16
HALVED = 16
DARK_OFFSET = 12
ONE = 256  # features are kept in units of 1 / ONE, so that they round to integers

_FLOAT = ir.FloatType()
_INT, _SHORT, _BYTE = ir.IntType(32), ir.IntType(16), ir.IntType(8)
_VECTOR, _INTS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INT, LANES)


_lanes = vector_type("float32", LANES)


def aligned(count: int) -> Floats:
    """Return `count` zeros that start on a cache line."""
    memory = np.zeros(count + 16, np.float32)
    skip = -memory.ctypes.data % 64 // 4
    return memory[skip : skip + count]


def _constant(element: Any, value: float, count: int) -> Any:
    return ir.Constant(ir.VectorType(element, count), [value] * count)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the vector that starts at `array[index]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, array, args, _VECTOR), align=4)

    return _lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, array, args[:2], _VECTOR), align=4)

    return types.void(array, types.intp, _lanes), emit


@intrinsic
def spread(_: Any, array: Any, index: Any) -> Any:
    """Return `array[index]` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(address(context, builder, array, args, _FLOAT))
        return broadcast(builder, value, _VECTOR)

    return _lanes(array, types.intp), emit


@intrinsic
def zeros(_: Any) -> Any:
    """Return a vector of zeros."""
    return _lanes(), lambda *_: _constant(_FLOAT, 0.0, LANES)


@intrinsic
def multiply_add(_: Any, first: Any, second: Any, addend: Any) -> Any:
    """Return `first * second + addend`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        product = builder.fmul(args[0], args[1], flags=("contract",))
        return builder.fadd(product, args[2], flags=("contract",))

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def store_shorts(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector as 16-bit integers, saturating, into half as many elements of `array`."""
    shorts = ir.VectorType(_SHORT, LANES)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        values = builder.fptosi(args[2], _INTS)
        for test, bound in (("<", 2**15 - 1), (">", -(2**15))):
            limit = _constant(_INT, bound, LANES)
            values = builder.select(builder.icmp_signed(test, values, limit), values, limit)
        target = address(context, builder, array, args[:2], shorts)
        builder.store(builder.trunc(values, shorts), target, align=4)

    return types.void(array, types.intp, _lanes), emit


def paired(matrix: NDArray[np.int16]) -> NDArray[np.int32]:
    """Return each two rows of a matrix as one row of vectors for `add_pair_products`.

    x86 wants a column's two weights in one lane. Arm wants a vector's weights from the first row,
    and then those from the second.
    """
    blocks = matrix.reshape(len(matrix) // 2, 2, -1, LANES)
    ordered = blocks.transpose(0, 2, 3, 1) if _X86 else blocks.transpose(0, 2, 1, 3)
    return np.ascontiguousarray(ordered).reshape(len(blocks), -1).view(np.int32)


@intrinsic
def add_pair_products(_: Any, pair: Any, weights: Any, sums: Any) -> Any:
    """Return integer `sums` plus, in each lane, the dot product of two pairs of 16-bit integers.

    `pair` comes from `spread`, and `weights` from `paired`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def pick(vector: Any, places: Iterable[int]) -> Any:
            return builder.shuffle_vector(vector, vector, _INTS(list(places)))

        a, b = (builder.bitcast(arg, ir.VectorType(_SHORT, 2 * LANES)) for arg in args[:2])
        if _X86:  # LLVM makes this pmaddwd or vpdpwssd
            wide = ir.VectorType(_INT, 2 * LANES)
            products = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
            terms = [pick(products, range(row, 2 * LANES, 2)) for row in range(2)]
        else:  # and this smlal and smlal2, by element
            terms = [
                builder.mul(
                    builder.sext(pick(a, [row] * LANES), _INTS),
                    builder.sext(pick(b, range(row * LANES, (row + 1) * LANES)), _INTS),
                )
                for row in range(2)
            ]
        added = builder.add(builder.add(*terms), builder.bitcast(args[2], _INTS))
        return builder.bitcast(added, _VECTOR)

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def scaled(_: Any, sums: Any, scale: Any) -> Any:
    """Return integer `sums` as floats, times `scale`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fmul(builder.sitofp(builder.bitcast(args[0], _INTS), _VECTOR), args[1])

    return _lanes(_lanes, _lanes), emit


@intrinsic
def larger(_: Any, first: Any, second: Any) -> Any:
    """Return the larger value in each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return _lanes(_lanes, _lanes), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        reduce = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(_FLOAT, [_FLOAT, _VECTOR]),
            f"llvm.vector.reduce.fadd.v{LANES}f32",
        )
        return builder.call(reduce, [_FLOAT(0.0), args[0]], fastmath=("reassoc",))

    return types.float32(_lanes), emit


@intrinsic
def store_logs(_: Any, array: Any, index: Any, pixels: Any, start: Any) -> Any:
    """Write about `log2(pixel + DARK_OFFSET) - 6.5` for `BYTE_LANES` bytes, as 16-bit integers.

    A float's bits, read as an integer, are a piecewise-linear logarithm. On logarithms a change of
    exposure is only an offset.
    """
    floats, ints = ir.VectorType(_FLOAT, BYTE_LANES), ir.VectorType(_INT, BYTE_LANES)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source = address(context, builder, pixels, args[2:], ir.VectorType(_BYTE, BYTE_LANES))
        values = builder.zext(builder.load(source, align=1), ints)
        values = builder.add(values, _constant(_INT, DARK_OFFSET, BYTE_LANES))
        bits = builder.bitcast(builder.sitofp(values, floats), ints)
        bits = builder.sub(bits, _constant(_INT, int(133.5 * 2**23), BYTE_LANES))
        shorts = ir.VectorType(_SHORT, BYTE_LANES)
        shift = _constant(_INT, 24 - ONE.bit_length(), BYTE_LANES)
        logs = builder.trunc(builder.ashr(bits, shift), shorts)
        builder.store(logs, address(context, builder, array, args[:2], shorts), align=4)

    return types.void(array, types.intp, pixels, types.intp), emit


@intrinsic
def blend_pixels(_: Any, target: Any, index: Any, pixels: Any, offsets: Any, shares: Any) -> Any:
    """Write the sum of the three-byte pixels at `offsets` times their `shares`.

    It reads four bytes at each offset.
    """
    quad, sums_type = ir.VectorType(_BYTE, 4), ir.VectorType(_FLOAT, 4)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        sums = _constant(_FLOAT, 0.5, 4)
        for offset, share in zip(
            *(cgutils.unpack_tuple(builder, a) for a in args[3:]), strict=True
        ):
            pixel = builder.load(
                address(context, builder, pixels, (args[2], offset), quad), align=1
            )
            everywhere = broadcast(builder, share, sums_type)
            term = builder.fmul(builder.uitofp(pixel, sums_type), everywhere, flags=("contract",))
            sums = builder.fadd(sums, term, flags=("contract",))
        blended = builder.trunc(builder.fptosi(sums, ir.VectorType(_INT, 4)), quad)
        start = address(context, builder, target, args[:2], _BYTE)
        for channel in range(3):
            value = builder.extract_element(blended, _INT(channel))
            builder.store(value, builder.gep(start, [_INT(channel)]))

    places, weights = types.UniTuple(types.intp, 4), types.UniTuple(types.float32, 4)
    return types.void(target, types.intp, pixels, places, weights), emit


@intrinsic
def halve_pixels(_: Any, target: Any, index: Any, pixels: Any, upper: Any, lower: Any) -> Any:
    """Write `HALVED` three-byte pixels, each the mean of two at `upper` and two at `lower`."""
    count = 3 * HALVED
    row, wide_row = ir.VectorType(_BYTE, 2 * count), ir.VectorType(_SHORT, 2 * count)
    lefts = [at // 3 * 6 + at % 3 for at in range(count)]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        places = (address(context, builder, pixels, (args[2], at), row) for at in args[3:])
        both = builder.add(*(builder.zext(builder.load(at, align=1), wide_row) for at in places))
        sums = _constant(_SHORT, 2, count)
        for shift in (0, 3):
            order = ir.VectorType(_INT, count)([at + shift for at in lefts])
            sums = builder.add(sums, builder.shuffle_vector(both, both, order))
        result = ir.VectorType(_BYTE, count)
        means = builder.trunc(builder.lshr(sums, _constant(_SHORT, 2, count)), result)
        builder.store(means, address(context, builder, target, args[:2], result), align=1)

    return types.void(target, types.intp, pixels, types.intp, types.intp), emit
