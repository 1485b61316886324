"""Short vectors of float32 for kernels, which stay in the processor's vector registers.

Numba vectorises only long, plain loops. These serve where that is not enough: they are LLVM's own
vectors, so they compile to whatever registers a processor has. They add, subtract and multiply,
with each other and with numbers. They exist only inside kernels, and no index is checked.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped, unused-ignore]
from numba import extending, types
from numba.core import cgutils

from retivas.arrays import Floats

type Lanes = Any

HALF = 8
WIDE = 2 * HALF
"""The two lengths. A wide vector is a cache line."""
_RELAXED = ("contract", "nsz")


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, because a vector that straddles two loads twice."""
    size = int(np.prod(shape))
    memory = np.zeros(size + WIDE, np.float32)
    start = -memory.ctypes.data % (4 * WIDE) // 4
    return memory[start : start + size].reshape(shape)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        self.count, self.llvm = count, ir.VectorType(ir.FloatType(), count)
        super().__init__(f"Lanes({count})")


@extending.register_model(_Vector)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, kind.llvm)


def _intrinsic(typing: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], extending.intrinsic(prefer_literal=True)(typing))


def _address(context: Any, builder: Any, kinds: Any, values: Any, vector: _Vector) -> Any:
    """Of a vector, from a call's first two arguments: an array and an index into all of it."""
    if kinds[0].dtype != types.float32 or kinds[0].layout != "C":
        raise TypeError("lanes are kept in contiguous arrays of float32")
    data = context.make_array(kinds[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], kinds[1], types.intp)
    return builder.bitcast(builder.gep(data, [index]), vector.llvm.as_pointer())


def _picked(builder: Any, first: Any, second: Any, indices: Iterable[int]) -> Any:
    """Lanes of two vectors that are numbered on from the first into the second."""
    numbers = list(indices)
    return builder.shuffle_vector(
        first, second, ir.VectorType(ir.IntType(32), len(numbers))(numbers)
    )


def _as_vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """A call's arguments, with each number repeated in every lane."""
    vector, vectors = signature.return_type, []
    for kind, value in zip(signature.args, values, strict=True):
        if kind == vector:
            vectors.append(value)
        else:
            number = context.cast(builder, value, kind, types.float32)
            one = builder.insert_element(vector.llvm(ir.Undefined), number, ir.IntType(32)(0))
            vectors.append(_picked(builder, one, one, [0] * vector.count))
    return vectors


@_intrinsic
def load(_: Any, array: Any, start: Any, count: Any) -> Any:
    """`array.ravel()[start : start + count]`, where `count` is a constant."""
    vector = _Vector(count.literal_value)

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values, vector), align=4)

    return vector(array, start, count), build


@_intrinsic
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """Write a vector to `array.ravel()[start:]`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature.args, values, vector), 4)

    return types.void(array, start, vector), build


@_intrinsic
def halves(_: Any, vector: Any) -> Any:
    """The first and the second half of a wide vector."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        parts = [_picked(builder, values[0], values[0], range(n, n + HALF)) for n in (0, HALF)]
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(_Vector(HALF), 2)(vector), build


@_intrinsic
def joined(_: Any, first: Any, second: Any) -> Any:
    """The wide vector that has these halves."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _picked(builder, values[0], values[1], range(WIDE))

    return _Vector(WIDE)(first, second), build


@_intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Of a vector and another, or a number. Neither may hold NaN."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, name = ir.FunctionType(a.llvm, [a.llvm] * 2), f"llvm.maxnum.v{a.count}f32"
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        vectors = _as_vectors(context, builder, signature, values)
        return builder.call(function, vectors, fastmath=("nnan", "nsz"))

    return a(a, b), build


@_intrinsic
def if_greater(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(a > b, then, otherwise)`. All but `a` may be numbers."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right, *choices = _as_vectors(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", left, right), *choices)

    return a(a, b, then, otherwise), build


@_intrinsic
def transpose(_: Any, array: Any, start: Any) -> Any:
    """Transpose a square of `HALF` by `HALF` in place, whose rows are `WIDE` apart."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        first = _address(context, builder, signature.args, values, _Vector(HALF))
        places = [builder.gep(first, [ir.IntType(32)(2 * row)]) for row in range(HALF)]
        rows = [builder.load(place, align=4) for place in places]
        # Each round is a single instruction for each row, in AVX.
        for apart, pattern, shift in (
            (1, (0, 8, 1, 9, 4, 12, 5, 13), 2),
            (2, (0, 1, 8, 9, 4, 5, 12, 13), 2),
            (4, (0, 1, 2, 3, 8, 9, 10, 11), 4),
        ):
            for n in (n for n in range(HALF) if not n & apart):
                pair = rows[n], rows[n + apart]
                rows[n] = _picked(builder, *pair, pattern)
                rows[n + apart] = _picked(builder, *pair, (lane + shift for lane in pattern))
        for place, row in zip(places, (0, 2, 1, 3, 4, 6, 5, 7), strict=True):
            builder.store(rows[row], place, 4)

    return types.void(array, start), build


def _define(operation: Callable[..., Any], instruction: str) -> None:
    def typing(_: Any) -> Callable[..., Any]:
        return lambda a, b: a if isinstance(a, _Vector) else b if isinstance(b, _Vector) else None

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vectors = _as_vectors(context, builder, signature, values)
        return getattr(builder, instruction)(*vectors, flags=_RELAXED)

    extending.type_callable(operation)(typing)
    for kinds in ((_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)):
        extending.lower_builtin(operation, *kinds)(build)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
