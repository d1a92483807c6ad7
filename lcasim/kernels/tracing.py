"""Straight-line arithmetic on Lanes, traced into LLVM instructions. It is always inlined, and compiles in no time."""

import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from lcasim.kernels.lanes import LanesType, MaskType, arithmetic, lanes_among


def _binary(instruction: str, swapped: bool = False) -> Callable[..., "Traced"]:
    def method(self: "Traced", other: Any) -> "Traced":
        operands = self.value, self.like(other).value
        return self._new(arithmetic(instruction)(self.builder, *(operands[::-1] if swapped else operands)))

    return method


class Traced:
    """Lanes while they are being compiled. Each operation emits its instruction."""

    def __init__(self, builder: Any, kind: LanesType, value: Any) -> None:
        self.builder, self.kind, self.value = builder, kind, value
        self.is_single = kind.bits == 32
        self.fraction_bits, self.bias = (23, 127) if self.is_single else (52, 1023)

    __add__, __radd__ = _binary("fadd"), _binary("fadd", swapped=True)
    __sub__, __rsub__ = _binary("fsub"), _binary("fsub", swapped=True)
    __mul__, __rmul__ = _binary("fmul"), _binary("fmul", swapped=True)
    __truediv__, __rtruediv__ = _binary("fdiv"), _binary("fdiv", swapped=True)

    def __lt__(self, other: Any) -> "Traced":
        return self._new(self.builder.fcmp_ordered("<", self.value, self.like(other).value))

    def __gt__(self, other: Any) -> "Traced":
        return self._new(self.builder.fcmp_ordered(">", self.value, self.like(other).value))

    def __abs__(self) -> "Traced":
        return self.bitwise("and_", (1 << (self.kind.bits - 1)) - 1)

    def choose(self, chosen: Any, otherwise: Any) -> "Traced":
        """For the result of a comparison."""
        return self._new(self.builder.select(self.value, self.like(chosen).value, self.like(otherwise).value))

    def bitwise(self, instruction: str, operand: int) -> "Traced":
        integers = ir.VectorType(ir.IntType(self.kind.bits), self.kind.width)
        bits = self.builder.bitcast(self.value, integers)
        result = getattr(self.builder, instruction)(bits, integers([operand] * self.kind.width))
        return self._new(self.builder.bitcast(result, self.kind.vector))

    def like(self, other: Any) -> "Traced":
        return other if isinstance(other, Traced) else self._new(self.kind.vector([float(other)] * self.kind.width))

    def _new(self, value: Any) -> "Traced":
        return Traced(self.builder, self.kind, value)


def traced(function: Callable[..., Any], results: int = 1) -> Any:
    """Lets kernels call a function of Lanes, and lets other traced functions call it as `.plain`."""

    def typer(_: Any, *given: Any, **named: Any) -> Any:
        given = (*given, *named.values())
        kind = lanes_among(given)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            found = function(*(Traced(builder, kind, value) for value in values))
            if results == 1:
                return found.value
            return context.make_tuple(builder, signature.return_type, [found[0].like(one).value for one in found])

        returned = kind if results == 1 else types.UniTuple(kind, results)
        return returned(*(one if isinstance(one, MaskType) else kind for one in given)), emit

    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [one.replace(annotation=one.empty) for one in inspect.signature(function).parameters.values()]
    typer.__signature__ = inspect.Signature([context, *parameters])  # type: ignore[attr-defined]
    typer.__name__ = function.__name__
    compiled = intrinsic(typer)
    compiled.plain = function
    return compiled
