"""SIMD vectors for numba kernels: 32 integers, or 16 float32 values.

Numba widens every scalar to 64 bits and leaves vectorising to chance. `Lanes` values stay in
vector registers at their own width. LLVM splits them to suit any processor. They take ``+ - *``,
and integers ``& ^ << >>`` too, with another vector or with a scalar on the right. Integers wrap,
and the products and sums of floats may fuse.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 32
FLOAT_WIDTH = 16
"""These fill two AVX registers, whose work hides each other's latency."""


class Lanes(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


def _vector(element: Any) -> ir.VectorType:
    if element == types.float32:
        return ir.VectorType(ir.FloatType(), FLOAT_WIDTH)
    return ir.VectorType(ir.IntType(element.bitwidth), WIDTH)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _vector(lanes.element))


def _coerce(context: Any, builder: Any, value: Any, source: Any, element: Any) -> Any:
    """A scalar or a vector as a vector of ``element``."""
    vector = _vector(element)
    if not isinstance(source, Lanes):
        scalar = context.cast(builder, value, source, element)
        first = builder.insert_element(vector(ir.Undefined), scalar, ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), vector.count)(None)
        return builder.shuffle_vector(first, first, zeros)
    if source.element == element:
        return value
    if source.element.bitwidth > element.bitwidth:
        return builder.trunc(value, vector)
    return (builder.sext if source.element.signed else builder.zext)(value, vector)


def _accessors(by_row: bool) -> tuple[Any, Any]:
    """To read and write a vector of a C-contiguous array. Nothing checks the bounds."""

    def pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
        if kind.layout != "C" or (by_row and kind.dtype != types.float32):
            raise TypeError(f"Cannot take vectors from {kind}.")
        data = context.make_array(kind)(context, builder, array).data
        start = builder.mul(index, index.type(FLOAT_WIDTH)) if by_row else index
        return builder.bitcast(builder.gep(data, [start]), _vector(kind.dtype).as_pointer())

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(pointer(context, builder, array, *args), align=1)

        return Lanes(array.dtype)(array, types.intp), emit

    @intrinsic
    def store(_: Any, array: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = _coerce(context, builder, args[2], value, array.dtype)
            builder.store(vector, pointer(context, builder, array, *args[:2]), align=1)

        return types.void(array, types.intp, value), emit

    return load, store


load, store = _accessors(by_row=False)
"""From a flat index on. `store` converts to the array's type, and repeats a scalar."""
load_row, store_row = _accessors(by_row=True)
"""A row of a float32 table of 16 columns."""


def _conversion(element: Any) -> Any:
    @intrinsic
    def convert(_: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _coerce(context, builder, args[0], value, element)

        return Lanes(element)(value), emit

    return convert


int16_lanes = _conversion(types.int16)
int32_lanes = _conversion(types.int32)
uint32_lanes = _conversion(types.uint32)


def _above(builder: Any, element: Any, left: Any, right: Any) -> Any:
    if element == types.float32:
        return builder.fcmp_ordered(">", left, right)
    return (builder.icmp_signed if element.signed else builder.icmp_unsigned)(">", left, right)


def _operands(context: Any, builder: Any, signature: Any, args: Any) -> tuple[Any, list[Any]]:
    """The element of the first vector among ``args``, and all of them as vectors of it."""
    element = next(kind.element for kind in signature.args if isinstance(kind, Lanes))
    pairs = zip(args, signature.args, strict=True)
    return element, [_coerce(context, builder, value, kind, element) for value, kind in pairs]


@intrinsic
def where_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """``then if left > right else otherwise``, lane by lane. All but ``left`` may be scalars."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element, (a, b, yes, no) = _operands(context, builder, signature, args)
        return builder.select(_above(builder, element, a, b), yes, no)

    return left(left, right, then, otherwise), emit


@intrinsic
def bits_above(_: Any, left: Any, right: Any) -> Any:
    """An integer whose bit ``i`` says whether ``left > right`` in lane ``i``. A NaN is not."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        element, (a, b) = _operands(context, builder, signature, args)
        mask = builder.bitcast(_above(builder, element, a, b), ir.IntType(a.type.count))
        return builder.zext(mask, ir.IntType(64))

    return types.int64(left, right), emit


@intrinsic
def sum_lanes(_: Any, value: Any) -> Any:
    """The total of integer lanes, which must lie from 0 to twice the largest that a lane holds."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = args[0].type.element
        name = f"llvm.vector.reduce.add.v{WIDTH}i{lane.width}"
        add = get_or_insert_function(builder.module, ir.FunctionType(lane, [args[0].type]), name)
        return builder.zext(builder.call(add, args), ir.IntType(64))

    return types.int64(value), emit


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The index of the lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(1))

    return types.int64(types.int64), emit


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ctpop(args[0])

    return types.int64(types.int64), emit


def _define(operation: Callable[[Any, Any], Any], signed: str, unsigned: str | None = None) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            element, operands = _operands(context, builder, signature, args)
            if element == types.float32:
                return getattr(builder, f"f{signed}")(*operands, flags=["contract"])
            return getattr(builder, signed if element.signed else unsigned or signed)(*operands)

        return left(left, right), emit

    @overload(operation)
    def resolve(left, right):  # type: ignore[no-untyped-def]
        return (lambda left, right: apply(left, right)) if isinstance(left, Lanes) else None


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.and_, "and_")
_define(operator.xor, "xor")
_define(operator.lshift, "shl")
_define(operator.rshift, "ashr", "lshr")
