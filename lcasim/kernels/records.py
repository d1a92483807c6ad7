"""Named tuples laid out in memory as numba has them, so that a kernel takes any number of arrays as one address."""

from array import array
from ctypes import addressof, c_char
from math import prod
from typing import Any, Generic, NamedTuple, TypeVar

import numba
import numpy as np
from numba import types

from lcasim.kernels.lanes import LanesType

Fields = TypeVar("Fields", bound=tuple[Any, ...])

_ALIGNMENT = 128


class LaneBuffer(np.ndarray[Any, Any]):
    """Python's view of an array of Lanes, which are its last axis."""


class Precision(NamedTuple):
    scalar: type
    width: int

    def zeros(self, *shape: int) -> Any:
        """An array of Lanes."""
        return _aligned((*shape, self.width), self.scalar)

    def sums(self, *shape: int) -> Any:
        """An array with these lanes in double precision."""
        return _aligned((*shape, self.width), np.float64)


SINGLE, DOUBLE = Precision(np.float32, 16), Precision(np.float64, 8)


class Record(Generic[Fields]):
    """It keeps its arrays alive. Their contents can change, but not their places."""

    __slots__ = ("_words", "address", "fields")

    def __init__(self, fields: Fields) -> None:
        self.fields = fields
        self._words = array("q", _words(fields))
        self.address = self._words.buffer_info()[0]

    @property
    def pointer_type(self) -> Any:
        return types.CPointer(_type_of(self.fields))


def _aligned(shape: tuple[int, ...], scalar: type) -> Any:
    size = prod(shape) * np.dtype(scalar).itemsize
    memory = np.zeros(size + _ALIGNMENT, np.uint8)
    return LaneBuffer(shape, scalar, memory, -_address(memory) % _ALIGNMENT)


def _words(fields: tuple[Any, ...]) -> list[int]:
    """An array is two unused pointers, its size, its item size, its address, its shape and its strides."""
    words: list[int] = []
    for field in fields:
        if isinstance(field, np.ndarray):
            assert field.flags.c_contiguous
            shape, strides, lanes = field.shape, field.strides, 1
            if type(field) is LaneBuffer:
                shape, strides, lanes = shape[:-1], strides[:-1], shape[-1]
            words += (0, 0, field.size // lanes, field.itemsize * lanes, _address(field), *shape, *strides)
        elif isinstance(field, tuple):
            words += _words(field)
        else:
            words.append(field)
    return words


def _address(memory: Any) -> int:
    """Several times quicker than numpy's own way."""
    return addressof(c_char.from_buffer(memory)) if memory.size and memory.flags.writeable else memory.ctypes.data


def _type_of(field: Any) -> Any:
    if isinstance(field, LaneBuffer):
        return types.Array(LanesType(8 * field.itemsize, field.shape[-1]), field.ndim - 1, "C")
    if isinstance(field, np.ndarray):
        return types.Array(numba.from_dtype(field.dtype), field.ndim, "C")
    if isinstance(field, tuple):
        return types.BaseTuple.from_types([_type_of(entry) for entry in field], type(field))
    return types.int64
