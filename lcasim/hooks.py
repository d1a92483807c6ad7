"""A user's own functions. Their file is read once, and travels to every worker as text."""

import linecache
import random
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from lcasim.errors import InputError, suggestion
from lcasim.startup import allow_pandas
from lcasim.streams import digest

_LOADING = threading.RLock()  # a Dask worker has several threads


class HookError(Exception):
    """A hook raised, or returned something that cannot be used. It fails one replication, and never the run."""


class Analysis(NamedTuple):
    """A model that is a hook."""

    name: str
    function: str
    truth: dict[str, float]


@dataclass(frozen=True)
class Hooks:
    path: str
    source: str

    @classmethod
    def read(cls, path: str | Path) -> "Hooks":
        if not isinstance(path, str | Path) or not Path(path).is_file():
            raise InputError(f"--hooks {path}: there is no such file. Give the path of a Python file.")
        try:
            return cls(str(path), decode_source(Path(path).read_bytes()))
        except (SyntaxError, UnicodeDecodeError) as error:
            raise InputError(f"--hooks {path}: this is not Python source ({error}). Save it as UTF-8.") from None

    @property
    def checksum(self) -> str:
        return digest(self.source)

    def load(self) -> ModuleType:
        """Runs the file, once in each process."""
        with _LOADING:
            return _module(self)

    def function(self, name: str) -> Callable[..., Any]:
        module = self.load()
        if not callable(found := getattr(module, name, None)):
            own = [key for key, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__]
            raise InputError(f"{self.path} has no function {name}, which the study names. {suggestion(name, own)}")
        return found

    def call(self, name: str, data: Any, levels: Mapping[str, Any], rng: np.random.Generator) -> Any:
        function = self.function(name)
        try:
            with _global_generators_seeded(rng.spawn(1)[0]):
                return function(data, deepcopy(levels), rng)
        except MemoryError:  # the machine's fault, and so never a result
            raise
        except (Exception, SystemExit) as error:
            raise HookError(f"{name} raised {_described(error, self.path)}") from error


@cache
def _module(hooks: Hooks) -> ModuleType:
    allow_pandas()
    module = ModuleType(f"lcasim_hooks_{hooks.checksum}")
    module.__file__ = hooks.path
    sys.modules[module.__name__] = module
    # So that a traceback shows the lines that ran, on a worker that lacks the file too.
    linecache.cache[hooks.path] = len(hooks.source), None, hooks.source.splitlines(keepends=True), hooks.path
    try:
        exec(compile(hooks.source, hooks.path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{hooks.path} could not be loaded: {_described(error, hooks.path)}. "
            "Mend the file, or install what it imports wherever the study runs."
        ) from None
    return module


def _described(error: BaseException, path: str) -> str:
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == path]
    place = f" at line {lines[-1]}" if lines else ""
    return f"{type(error).__name__}{place}: {' '.join(str(error).split())}"


@contextmanager
def _global_generators_seeded(rng: np.random.Generator) -> Iterator[None]:
    """Libraries draw from these when given no generator, which would tie a result to the worker that made it."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    seed = int(rng.integers(2**32))
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
