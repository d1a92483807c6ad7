"""How kernels are compiled and cached. Each *piece* is compiled alone, and others call it by its address."""

import ctypes
import hashlib
import logging
import os
import secrets
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from lcasim.kernels.records import Record

Function = TypeVar("Function", bound=Callable[..., Any])
Pointer = Any  # to a record; [0] reads it

_OPTIONS = {"error_model": "numpy", "_nrt": False}  # kernels cannot allocate, so they count no references
_INTERNAL = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_CHECKSUM = "checksum"
_compiling = threading.Lock()


def kernel(function: Function) -> Function:
    """A function that only other kernels call."""
    return cast(Function, numba.njit(function, **_INTERNAL))


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers."""
    return cast(Function, numba.njit(function, forceinline=True, **_INTERNAL))


@intrinsic
def call(_: Any, address: Any, own: Any, data: Any, shared: Any, phase: Any, page: Any) -> Any:
    """Call a piece from a kernel, with the addresses of its three records."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        word = ir.IntType(64)
        return builder.call(builder.inttoptr(values[0], ir.FunctionType(word, [word] * 5).as_pointer()), values[1:])

    return types.int64(*[types.int64] * 6), emit


class Piece:
    """A function of three records, a phase and a page, which returns an integer."""

    def __init__(self, function: Callable[..., int]) -> None:
        self._function = function
        self._variants: dict[Hashable, tuple[Any, Any]] = {}

    def address(self, variant: Hashable, *records: Record[Any]) -> int:
        """`variant` stands for the records' types, such as their precision."""
        return self._compiled(variant, records)[0].address

    def run(self, variant: Hashable, own: Record[Any], data: Record[Any], shared: Record[Any], phase: int = 0) -> int:
        return self._compiled(variant, (own, data, shared))[1](own.address, data.address, shared.address, phase, 0)

    def _compiled(self, variant: Hashable, records: tuple[Record[Any], ...]) -> tuple[Any, Any]:
        if variant not in self._variants:
            with _compiling:
                signature = types.int64(*(record.pointer_type for record in records), types.int64, types.int64)
                code = _load(self._function, signature)
                from_python = ctypes.CFUNCTYPE(*[ctypes.c_int64] * 6)(code.address)
                self._variants.setdefault(variant, (code, from_python))
        return self._variants[variant]


def _load(function: Callable[..., int], signature: Any) -> Any:
    """From a cache folder that holds this piece alone. The folder appears whole, and is replaced if it is damaged."""
    folder = _cache_folder() / f"{function.__name__}-{hashlib.sha256(str(signature).encode()).hexdigest()[:12]}"
    with suppress(OSError):
        if (folder / _CHECKSUM).read_bytes() == _checksum(folder):
            return _compile(function, signature, folder)
    _announce()
    unfinished = folder.with_name(f".{secrets.token_hex(8)}")
    try:
        code = _compile(function, signature, unfinished)
    except OSError:  # the disk is full
        code = numba.cfunc(signature, **_OPTIONS)(function)
    with suppress(OSError):  # another process may have been quicker
        (unfinished / _CHECKSUM).write_bytes(_checksum(unfinished))
        shutil.rmtree(folder, ignore_errors=True)
        unfinished.rename(folder)
    shutil.rmtree(unfinished, ignore_errors=True)
    return code


def _compile(function: Callable[..., int], signature: Any, folder: Path) -> Any:
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return numba.cfunc(signature, cache=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = users_folder


def _checksum(folder: Path) -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*/*.nb?")))).digest()


@cache
def _announce() -> None:
    logging.getLogger("lcasim").warning("Compiling for this CPU; later runs skip this step.")


@cache
def _cache_folder() -> Path:
    """A writable folder for these sources, this compiler and this CPU."""
    cpu = numba.config.CPU_NAME, numba.config.CPU_FEATURES, binding.get_host_cpu_name()
    key = hashlib.sha256(repr((cpu, binding.get_host_cpu_features().flatten())).encode())
    key.update(repr((numba.__version__, sys.version, numba.config.BOUNDSCHECK, __file__)).encode())
    for module in sorted(Path(__file__).parent.glob("*.py")) + sorted(Path(__file__).parents[1].glob("formulas/*.py")):
        key.update(module.read_bytes() + str(module.stat().st_mtime).encode())
    with suppress(OSError, RuntimeError):
        shared = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "lcasim"
        folder = Path(os.environ.get("LCASIM_CACHE") or shared) / key.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return folder
    return Path(_private_folder().name)


@cache
def _private_folder() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="lcasim-")
