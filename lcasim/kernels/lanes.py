"""Teaches numba a vector of floats that behaves like one float. LLVM maps it to the CPU at hand."""

import operator
import platform
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_cast
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

REGISTERS = 8

# These exist only inside compiled code, where mypy cannot follow.
Lanes: TypeAlias = Any  # one float for each lane
Mask: TypeAlias = Any  # one bool for each lane
LaneArray: TypeAlias = Any  # an array whose elements are Lanes

_NUMBERS = (types.Float, types.Integer)
_FLUSH_TINY_NUMBERS = 0x8040  # in x86's MXCSR register


class LanesType(types.Type):
    def __init__(self, bits: int, width: int) -> None:
        self.bits, self.width = bits, width
        super().__init__(f"Lanes{bits}x{width}")

    @property
    def scalar(self) -> Any:
        return types.float32 if self.bits == 32 else types.float64

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.FloatType() if self.bits == 32 else ir.DoubleType(), self.width)

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, _NUMBERS) else None

    def unify(self, context: Any, other: Any) -> Any:
        return self if isinstance(other, _NUMBERS) else None


class MaskType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Mask{width}")

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.IntType(1), self.width)


for _kind in (LanesType, MaskType):
    register_model(_kind)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def lanes_among(kinds: tuple[Any, ...]) -> LanesType:
    """The type to which the numbers among some operands are spread."""
    for kind in kinds:
        if isinstance(kind, LanesType):
            return kind
    width = next(kind.width for kind in kinds if isinstance(kind, MaskType))
    return LanesType(512 // width, width)


@lower_cast(types.Number, LanesType)
def _broadcast(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    number = context.cast(builder, value, source, target.scalar)
    first = builder.insert_element(target.vector(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), target.width)(None))


def _operator(symbols: list[Any], operand: Any, emit: Callable[..., Any], compares: bool = False) -> None:
    """Give a binary operator a meaning when one side is an `operand`; a number on the other side is spread."""

    def typer(left: Any, right: Any) -> Any:
        kind = left if isinstance(left, operand) else right
        return (MaskType(kind.width) if compares else kind)(kind, kind) if isinstance(kind, operand) else None

    for symbol in symbols:
        type_callable(symbol)(lambda context: typer)
        lower_builtin(symbol, operand, operand)(lambda context, builder, _, values: emit(builder, *values))


def arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, x, y: getattr(builder, instruction)(x, y, flags=("contract",))


_operator([operator.add, operator.iadd], LanesType, arithmetic("fadd"))
_operator([operator.sub, operator.isub], LanesType, arithmetic("fsub"))
_operator([operator.mul, operator.imul], LanesType, arithmetic("fmul"))
_operator([operator.truediv, operator.itruediv], LanesType, arithmetic("fdiv"))
_operator([operator.lt], LanesType, lambda builder, x, y: builder.fcmp_ordered("<", x, y), compares=True)
_operator([operator.gt], LanesType, lambda builder, x, y: builder.fcmp_ordered(">", x, y), compares=True)
_operator([operator.and_], MaskType, lambda builder, x, y: builder.and_(x, y))
_operator([operator.or_], MaskType, lambda builder, x, y: builder.or_(x, y))


def _primitive(signature: Any, emit: Callable[..., Any]) -> tuple[Any, Callable[..., Any]]:
    return signature, lambda context, builder, _, values: emit(builder, *values)


@intrinsic
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    kind = lanes_among((chosen, otherwise, mask))
    return _primitive(kind(mask, kind, kind), lambda builder, *values: builder.select(*values))


@intrinsic
def zero(_: Any, array: Any) -> Any:
    """0 in every lane, in the precision of an array."""
    return _primitive(array.dtype(array), lambda builder, _: array.dtype.vector(None))


@intrinsic
def width(_: Any, array: Any) -> Any:
    return _primitive(types.intp(array), lambda builder, _: cgutils.intp_t(array.dtype.width))


@intrinsic
def double(_: Any, values: Any) -> Any:
    """The same lanes in double precision, for sums over cases."""
    kind = LanesType(64, values.width)
    return _primitive(kind(values), lambda builder, x: builder.fpext(x, kind.vector) if values.bits < 64 else x)


@intrinsic
def narrowed(_: Any, values: Any) -> Any:
    """Undoes `double`."""
    kind = LanesType(512 // values.width, values.width)
    return _primitive(kind(values), lambda builder, x: builder.fptrunc(x, kind.vector) if kind.bits < 64 else x)


@intrinsic
def lane(_: Any, values: Any, index: Any) -> Any:
    """One lane's number."""
    return _primitive(values.scalar(values, types.intp), lambda builder, *v: builder.extract_element(*v))


@intrinsic
def only_lane(_: Any, array: Any, index: Any) -> Any:
    """The mask of one lane."""
    kind = array.dtype

    def emit(builder: Any, _: Any, index: Any) -> Any:
        return builder.fcmp_ordered("==", kind.vector([float(i) for i in range(kind.width)]), index)

    return _primitive(MaskType(kind.width)(array, kind), emit)


@intrinsic
def registers(_: Any, array: Any) -> Any:
    """REGISTERS Lanes on the stack, in an array's precision. In a loop of constant length they stay in the CPU."""
    kind = types.Array(array.dtype, 1, "C")

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        made = context.make_array(kind)(context, builder)
        data = cgutils.alloca_once(builder, array.dtype.vector, REGISTERS)
        populate_array(made, data, [cgutils.intp_t(REGISTERS)], [cgutils.intp_t(64)], 64, None)
        return made._getvalue()

    return kind(array), emit


@intrinsic
def flush_tiny_numbers(_: Any, wanted: Any) -> Any:
    """Round subnormal numbers to 0, since Intel's CPUs take a hundred times longer on them. Returns the old setting."""

    def emit(builder: Any, wanted: Any) -> Any:
        if platform.machine().lower() not in ("x86_64", "amd64"):
            return wanted
        word = ir.IntType(32)
        place = cgutils.alloca_once(builder, word)
        address = builder.bitcast(place, cgutils.voidptr_t)
        access = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        builder.call(cgutils.get_or_insert_function(builder.module, access, "llvm.x86.sse.stmxcsr"), [address])
        before = builder.load(place)
        others = builder.and_(before, word(~_FLUSH_TINY_NUMBERS))
        builder.store(builder.or_(others, builder.select(wanted, word(_FLUSH_TINY_NUMBERS), word(0))), place)
        builder.call(cgutils.get_or_insert_function(builder.module, access, "llvm.x86.sse.ldmxcsr"), [address])
        return builder.icmp_unsigned("!=", before, others)

    return _primitive(types.boolean(types.boolean), emit)
