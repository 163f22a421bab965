"""Short vectors of floats for kernels, which Numba does not offer by itself.

They are LLVM's portable vectors: it lowers them to AVX, NEON or plain scalar code,
whichever the machine has. Arithmetic and comparisons work lane by lane, between two
vectors or a vector and a number. All of it works only inside a kernel.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

if TYPE_CHECKING:
    from numba.core.base import BaseContext as Context
    from numba.core.datamodel import DataModelManager
    from numba.core.types import Array, Type
    from numba.core.typing import Context as TypingContext
    from numba.core.typing import Signature

    # An intrinsic is given its arguments' types. It returns its signature, and the
    # function that writes its instructions.
    Definition: TypeAlias = tuple[Signature, Callable]

WIDTH = 16
_POINTER = ir.IntType(8).as_pointer()

# An intrinsic is called without its first argument, which type checkers cannot know.
intrinsic: Callable[[Callable], Any] = extending.intrinsic


class Vector(types.Type):
    """`WIDTH` floats or booleans held in registers."""

    def __init__(self, dtype: Type) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: DataModelManager, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, WIDTH))


def _address(
    context: Context, builder: IRBuilder, kind: Array, array: Value, at: Value
) -> Value:
    data = context.make_array(kind)(context, builder, array).data
    vector = context.get_value_type(Vector(kind.dtype))
    return builder.bitcast(builder.gep(data, [at]), vector.as_pointer())


def _broadcast(
    context: Context, builder: IRBuilder, value: Value, given: Type, vector: Vector
) -> Value:
    """Return `value` as a vector: repeated if it is a number, widened if narrower."""
    if isinstance(given, Vector):
        return builder.fpext(value, context.get_value_type(vector))
    value = context.cast(builder, value, given, vector.dtype)
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(empty, value, ir.IntType(32)(0))
    zeros = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
    return builder.shuffle_vector(first, empty, zeros)


@intrinsic
def load(_: object, array: Array, at: Type) -> Definition:
    """Read ``array[at:at + WIDTH]`` from a contiguous array."""

    def emit(context: Context, builder: IRBuilder, _: Signature, args: tuple) -> Value:
        return builder.load(_address(context, builder, array, *args), align=1)

    return Vector(array.dtype)(array, types.uint64), emit


@intrinsic
def store(_: object, array: Array, at: Type, value: Type) -> Definition:
    """Write a vector or a number to ``array[at:at + WIDTH]``."""

    def emit(context: Context, builder: IRBuilder, _: Signature, args: tuple) -> None:
        vector = _broadcast(context, builder, args[2], value, Vector(array.dtype))
        builder.store(vector, _address(context, builder, array, *args[:2]), align=1)

    return types.none(array, types.uint64, value), emit


def _define(symbol: Callable, emit: Callable, result: Vector | None = None) -> None:
    """Give vectors a binary operator."""

    # Unlike an overload, this compiles no function for each pair of types.
    @type_callable(symbol)
    def _(_: TypingContext) -> Callable:
        def result_type(left: Type, right: Type) -> Vector | None:
            vector = left if isinstance(left, Vector) else right
            return (result or vector) if isinstance(vector, Vector) else None

        return result_type

    @lower_builtin(symbol, Vector, Vector)
    @lower_builtin(symbol, Vector, types.Number)
    @lower_builtin(symbol, types.Number, Vector)
    def _(context: Context, builder: IRBuilder, call: Signature, args: tuple) -> Value:
        left, right = call.args
        vector = left if isinstance(left, Vector) else right
        x = _broadcast(context, builder, args[0], left, vector)
        return emit(builder, x, _broadcast(context, builder, args[1], right, vector))


_MASK = Vector(types.boolean)
_define(operator.add, IRBuilder.fadd)
_define(operator.sub, IRBuilder.fsub)
_define(operator.mul, IRBuilder.fmul)
_define(operator.truediv, IRBuilder.fdiv)
_define(operator.gt, lambda builder, x, y: builder.fcmp_ordered(">", x, y), _MASK)
_define(operator.ge, lambda builder, x, y: builder.fcmp_ordered(">=", x, y), _MASK)


@intrinsic
def where(_: object, mask: Vector, left: Type, right: Type) -> Definition:
    """Take `left` in the lanes where the mask holds, and `right` in the others."""
    vector = left if isinstance(left, Vector) else right
    assert isinstance(vector, Vector)

    def emit(context: Context, builder: IRBuilder, _: Signature, args: tuple) -> Value:
        x = _broadcast(context, builder, args[1], left, vector)
        y = _broadcast(context, builder, args[2], right, vector)
        return builder.select(args[0], x, y)

    return vector(mask, left, right), emit


@intrinsic
def full_like(_: object, vector: Vector, value: Type) -> Definition:
    """Return a vector of the same type with `value` in every lane."""

    def emit(context: Context, builder: IRBuilder, _: Signature, args: tuple) -> Value:
        return _broadcast(context, builder, args[1], value, vector)

    return vector(vector, value), emit


@intrinsic
def smallest(_: object, vector: Vector) -> Definition:
    """Return the least of the lanes, none of which may be NaN."""

    def emit(context: Context, builder: IRBuilder, _: Signature, args: tuple) -> Value:
        (lanes,) = args
        kind = ir.FunctionType(lanes.type.element, [lanes.type])
        name = f"llvm.vector.reduce.fmin.v{WIDTH}{lanes.type.element.intrinsic_name}"
        reduce = builder.module.declare_intrinsic(name, (), kind)
        return builder.call(reduce, [lanes], fastmath=["nnan"])

    return vector.dtype(vector), emit


@intrinsic
def clip(_: object, value: Type, low: Type, high: Type) -> Definition:
    """Bound a float or a vector. This compiles far faster than ``min`` and ``max``."""

    def emit(context: Context, builder: IRBuilder, _: Signature, args: tuple) -> Value:
        x, *ends = args
        for end, given, beyond in zip(ends, (low, high), "<>", strict=True):
            if isinstance(value, Vector):
                end = _broadcast(context, builder, end, given, value)
            else:
                end = context.cast(builder, end, given, value)
            # NaN gives `low`.
            compare = builder.fcmp_unordered if beyond == "<" else builder.fcmp_ordered
            x = builder.select(compare(beyond, x, end), end, x)
        return x

    return value(value, low, high), emit


@intrinsic
def bits(_: object, mask: Vector) -> Definition:
    """Pack a mask into an integer, lane i at bit i."""

    def emit(context: Context, builder: IRBuilder, _: Signature, args: tuple) -> Value:
        return builder.zext(builder.bitcast(*args, ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def count_bits(_: object, word: Type) -> Definition:
    """Count the set bits of an integer."""
    return word(word), lambda context, builder, signature, args: builder.ctpop(*args)


@intrinsic
def prefetch(_: object, array: Array, at: Type) -> Definition:
    """Start to fetch ``array[at]`` into the cache. Any position is harmless."""

    def emit(context: Context, builder: IRBuilder, _: Signature, args: tuple) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), _POINTER)
        flags = [ir.IntType(32)(flag) for flag in (0, 3, 1)]  # read, keep, data
        kind = ir.FunctionType(ir.VoidType(), [x.type for x in (address, *flags)])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(fetch, [address, *flags])

    return types.none(array, types.uint64), emit
