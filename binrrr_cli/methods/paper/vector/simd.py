"""A SIMD vector type for numba, so that a kernel says what goes in a register.

Each primitive is a NumPy function, which defines it and runs under NUMBA_DISABLE_JIT=1, and a few
LLVM instructions. A vector is 64 bytes on every CPU: LLVM splits it where registers are narrower.
Arrays are 2-D with rows of whole vectors (see `padded`), and nothing checks their bounds.
"""

import hashlib
import math
import operator
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

import binrrr_cli.core.compiled

type Array = NDArray[Any]
type Vector = Any

VECTOR_BYTES = 64
TILE_ROWS = 4  # a matrix product fills this many rows at a time

# numba's cache notices edits to a kernel's own file alone, so its name carries the others' digest.
_CALLEES = [Path(__file__).with_name(name) for name in ("simd.py", "simd_math.py", "kernels.py")]
_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _CALLEES)).hexdigest()[:8]
# Kernels allocate nothing, so they need no reference counts.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def compiled[F: Callable[..., Any]](function: F) -> F:
    """A kernel that Python calls. It is cached on disk wherever numba can write."""
    function.__qualname__ += f"_{_DIGEST}"
    return binrrr_cli.core.compiled.compiled(function, **_OPTIONS)


def inner[F: Callable[..., Any]](function: F) -> F:
    """A function that only kernels call. It is inlined: a call would copy every array's header."""
    options = {
        **_OPTIONS,
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
        "forceinline": True,
    }
    return cast(F, numba.njit(function, **options))


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Zeros that start on a cache line."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + VECTOR_BYTES, np.uint8)
    start = -raw.ctypes.data % VECTOR_BYTES
    return raw[start : start + size].view(dtype).reshape(shape)


def padded(rows: int, columns: int, dtype: DTypeLike) -> Array:
    """Aligned zeros, enlarged to whole tiles of rows and whole vectors of columns."""
    width = VECTOR_BYTES // np.dtype(dtype).itemsize
    return aligned((round_up(rows, TILE_ROWS), round_up(columns, width)), dtype)


class _VectorType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lanes = dtype, 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


class _Emitter:
    """The instructions of one call to a primitive."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.kinds, self.result = signature.args, signature.return_type

    def operand(self, index: int) -> Any:
        """An argument as a vector of the result's type. A scalar fills every lane."""
        kind, value = self.kinds[index], self.values[index]
        if isinstance(kind, _VectorType):
            return value
        value = self.context.cast(self.builder, value, kind, self.result.dtype)
        empty = self.context.get_value_type(self.result)(ir.Undefined)
        first = self.builder.insert_element(empty, value, ir.IntType(32)(0))
        zeros = ir.VectorType(ir.IntType(32), self.result.lanes)(None)
        return self.builder.shuffle_vector(first, empty, zeros)

    def address(self, lanes: int | None) -> Any:
        """Where the first three arguments (array, row, column) point."""
        context, builder, kind = self.context, self.builder, self.kinds[0]
        array = context.make_array(kind)(context, builder, self.values[0])
        place = [context.cast(builder, self.values[i], self.kinds[i], types.intp) for i in (1, 2)]
        pointer = cgutils.get_item_pointer(context, builder, kind, array, place)
        element = context.get_data_type(kind.dtype)
        pointee = ir.VectorType(element, lanes) if lanes else element
        return builder.bitcast(pointer, pointee.as_pointer())

    def convert(self, value: Any, source: Any, target: Any) -> Any:
        wanted = ir.VectorType(self.context.get_value_type(target), value.type.count)
        if source == target:
            return value
        if isinstance(source, types.Integer):
            signed = source in types.signed_domain
            return (self.builder.sitofp if signed else self.builder.uitofp)(value, wanted)
        widen = source.bitwidth < target.bitwidth
        return (self.builder.fpext if widen else self.builder.fptrunc)(value, wanted)

    def call(self, name: str, vector: Any) -> Any:
        suffix = f"v{self.result.lanes}f{self.result.dtype.bitwidth}"
        signature = ir.FunctionType(vector.type, [vector.type])
        module = self.builder.module
        function = cgutils.get_or_insert_function(module, signature, f"llvm.{name}.{suffix}")
        return self.builder.call(function, [vector])

    def integers(self, value: int) -> Any:
        """A constant vector of integers as wide as the result's elements."""
        return ir.VectorType(ir.IntType(self.result.dtype.bitwidth), self.result.lanes)(value)


def _primitive[F: Callable[..., Any]](
    typer: Callable[..., Any], emit: Callable[[_Emitter], Any]
) -> Callable[[F], F]:
    """Compile calls of a function by `emit`; `typer` maps its argument types to the result's."""

    def register(function: F) -> F:
        type_callable(function)(lambda context: typer)
        lower = lower_builtin(function, types.VarArg(types.Any))
        lower(lambda *call: emit(_Emitter(*call)))
        return function

    return register


def _vector_among(*kinds: Any) -> _VectorType | None:
    return next((kind for kind in kinds if isinstance(kind, _VectorType)), None)


def _arithmetic(operation: Any, on_floats: str | None, on_integers: str | None) -> None:
    def lower(*call: Any) -> Any:
        e = _Emitter(*call)
        if isinstance(e.result.dtype, types.Integer):
            return getattr(e.builder, str(on_integers))(e.operand(0), e.operand(1))
        return getattr(e.builder, str(on_floats))(e.operand(0), e.operand(1), flags=["contract"])

    type_callable(operation)(lambda context: lambda a, b: _vector_among(a, b))
    for pair in (
        (_VectorType, _VectorType),
        (_VectorType, types.Number),
        (types.Number, _VectorType),
    ):
        lower_builtin(operation, *pair)(lower)


_arithmetic(operator.add, "fadd", "add")
_arithmetic(operator.iadd, "fadd", "add")
_arithmetic(operator.sub, "fsub", "sub")
_arithmetic(operator.mul, "fmul", "mul")
_arithmetic(operator.truediv, "fdiv", None)
_arithmetic(operator.xor, None, "xor")
_arithmetic(operator.lshift, None, "shl")
_arithmetic(operator.rshift, None, "lshr")


@_primitive(lambda a: types.intp, lambda e: ir.IntType(64)(_VectorType(e.kinds[0].dtype).lanes))
def lanes(like: Array) -> int:
    """How many elements of this array's or vector's type make a vector."""
    return len(like) if like.ndim == 1 else VECTOR_BYTES // like.itemsize


def _emit_load(e: _Emitter) -> Any:
    value = e.builder.load(e.address(e.result.lanes), align=1)
    return e.convert(value, e.kinds[0].dtype, e.result.dtype)


@_primitive(lambda a, i, j: _VectorType(a.dtype), _emit_load)
def load(array: Array, row: int, column: int) -> Vector:
    return array[row, column : column + lanes(array)].copy()


@_primitive(lambda a, i, j, like: _VectorType(like.dtype), _emit_load)
def load_as(array: Array, row: int, column: int, like: Array) -> Vector:
    return array[row, column : column + lanes(like)].astype(like.dtype)


@_primitive(lambda a, i, j: a.dtype, lambda e: e.builder.load(e.address(None)))
def item(array: Array, row: int, column: int) -> Any:
    """array[row, column], without the test for a negative index."""
    return array[row, column]


def _emit_store(e: _Emitter) -> Any:
    e.builder.store(e.values[3], e.address(e.kinds[3].lanes), align=1)
    return e.context.get_dummy_value()


@_primitive(lambda a, i, j, v: types.none if a.dtype == v.dtype else None, _emit_store)
def store(array: Array, row: int, column: int, vector: Vector) -> None:
    array[row, column : column + lanes(array)] = vector


@_primitive(lambda value, like: _VectorType(like.dtype), lambda e: e.operand(0))
def full(value: float, like: Array) -> Vector:
    return np.full(lanes(like), value, like.dtype)


@_primitive(
    lambda v: _VectorType(types.float32),
    lambda e: e.convert(e.values[0], types.uint32, types.float32),
)
def as_float(integers: Vector) -> Vector:
    return integers.astype(np.float32)


def _emit_total(e: _Emitter) -> Any:
    vector = e.convert(e.values[0], e.kinds[0].dtype, types.float64)
    while (half := vector.type.count // 2) > 0:
        picks = ir.VectorType(ir.IntType(32), half)
        halves = [picks(list(range(start, start + half))) for start in (0, half)]
        vector = e.builder.fadd(*(e.builder.shuffle_vector(vector, vector, h) for h in halves))
    return e.builder.extract_element(vector, ir.IntType(32)(0))


@_primitive(lambda v: types.float64, _emit_total)
def total(vector: Vector) -> float:
    return float(vector.sum(dtype=np.float64))


def _emit_if_less(e: _Emitter) -> Any:
    less = e.builder.fcmp_ordered("<", e.operand(0), e.operand(1))
    return e.builder.select(less, e.operand(2), e.operand(3))


@_primitive(lambda a, b, then, otherwise: _vector_among(a, b), _emit_if_less)
def if_less(a: Vector, b: Vector, then: Vector, otherwise: Vector) -> Vector:
    return np.asarray(np.where(a < b, then, otherwise), np.result_type(a, b))


def _emit_nonzero_lanes(e: _Emitter) -> Any:
    flags = e.builder.fcmp_unordered("!=", e.values[0], e.values[0].type(None))
    return e.builder.zext(e.builder.bitcast(flags, ir.IntType(e.kinds[0].lanes)), ir.IntType(64))


@_primitive(lambda v: types.int64, _emit_nonzero_lanes)
def nonzero_lanes(vector: Vector) -> int:
    """Bit k is set where lane k is not zero."""
    return sum(1 << int(lane) for lane in np.flatnonzero(vector))


@_primitive(lambda bits: types.int64, lambda e: e.builder.cttz(e.values[0], ir.IntType(1)(1)))
def lowest_bit(bits: int) -> int:
    return (bits & -bits).bit_length() - 1


@_primitive(lambda v: v, lambda e: e.call("fabs", e.values[0]))
def absolute(vector: Vector) -> Vector:
    return np.abs(vector)


@_primitive(lambda v: v, lambda e: e.call("sqrt", e.values[0]))
def sqrt(vector: Vector) -> Vector:
    return np.sqrt(vector)


@_primitive(lambda v: v, lambda e: e.call("rint", e.values[0]))
def rint(vector: Vector) -> Vector:
    return np.rint(vector)


def _emit_power_of_two(e: _Emitter) -> Any:
    # Adding 2^mantissa leaves the biased exponent in the low bits; a shift puts it in its place.
    form, vector = np.finfo(str(e.result.dtype)), e.values[0]
    biased = e.builder.fadd(vector, vector.type(float(2**form.nmant + form.maxexp - 1)))
    shift = e.integers(form.nmant)
    return e.builder.bitcast(
        e.builder.shl(e.builder.bitcast(biased, shift.type), shift), vector.type
    )


@_primitive(lambda v: v, _emit_power_of_two)
def power_of_two(exponent: Vector) -> Vector:
    """For whole exponents whose result is a normal number."""
    return np.exp2(exponent)


def _emit_exponent(e: _Emitter) -> Any:
    form, vector = np.finfo(str(e.result.dtype)), e.values[0]
    shift = e.integers(form.nmant)
    biased = e.builder.lshr(e.builder.bitcast(vector, shift.type), shift)
    return e.builder.sitofp(e.builder.sub(biased, e.integers(form.maxexp - 1)), vector.type)


@_primitive(lambda v: v, _emit_exponent)
def exponent(vector: Vector) -> Vector:
    """floor(log2(vector)), for positive normal numbers."""
    return np.floor(np.log2(vector))
