"""A SIMD vector of 32 integers for numba kernels.

Numba widens every scalar to 64 bits and leaves vectorising to chance. `Lanes` values stay in
vector registers at their own width, and wrap at it. LLVM splits them to suit any processor.
They take ``+ - * & ^ << >>``, with another vector or with a scalar on the right.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 32


class Lanes(types.Type):
    def __init__(self, element: types.Integer) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


def _vector(element: Any) -> ir.VectorType:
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
        return builder.shuffle_vector(first, first, _vector(types.int32)(None))
    if source.element.bitwidth > element.bitwidth:
        return builder.trunc(value, vector)
    return (builder.sext if source.element.signed else builder.zext)(value, vector)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _vector(array_type.dtype).as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """32 elements of a C-contiguous array, from flat ``index`` on. Nothing checks the bounds."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *args), align=1)

    return Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector, or a scalar 32 times, converted to the array's type."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _coerce(context, builder, args[2], value, array.dtype)
        builder.store(vector, _pointer(context, builder, array, *args[:2]), align=1)

    return types.void(array, types.intp, value), emit


def _conversion(element: Any) -> Any:
    @intrinsic
    def convert(_: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _coerce(context, builder, args[0], value, element)

        return Lanes(element)(value), emit

    return convert


int32_lanes = _conversion(types.int32)
uint32_lanes = _conversion(types.uint32)


def _comparison(builder: Any, element: Any, left: Any, right: Any) -> Any:
    return (builder.icmp_signed if element.signed else builder.icmp_unsigned)(">", left, right)


@intrinsic
def where_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """``then if left > right else otherwise``, lane by lane. All but ``left`` may be scalars."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, yes, no = (
            _coerce(context, builder, value, source, left.element)
            for value, source in zip(args, signature.args, strict=True)
        )
        return builder.select(_comparison(builder, left.element, a, b), yes, no)

    return left(left, right, then, otherwise), emit


@intrinsic
def bits_above(_: Any, left: Any, right: Any) -> Any:
    """An integer whose bit ``i`` says whether ``left > right`` in lane ``i``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        other = _coerce(context, builder, args[1], right, left.element)
        mask = _comparison(builder, left.element, args[0], other)
        return builder.zext(builder.bitcast(mask, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(left, right), emit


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
            instruction = signed if left.element.signed else unsigned or signed
            other = _coerce(context, builder, args[1], right, left.element)
            return getattr(builder, instruction)(args[0], other)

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
