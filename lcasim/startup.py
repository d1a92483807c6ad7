"""Makes a process that lcasim owns start quickly. Never called for a program that imports lcasim."""

import atexit
import gc
import sys
from contextlib import suppress


class _WithoutPandas:
    """pyarrow imports pandas if it can, only to ask whether its arguments are data frames."""

    @staticmethod
    def find_spec(name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def start_lean() -> None:
    gc.set_threshold(100_000)  # importing numba makes many objects and little garbage
    atexit.register(gc.freeze)
    sys.meta_path.insert(0, _WithoutPandas)


def allow_pandas() -> None:
    """For users' own code."""
    if _WithoutPandas in sys.meta_path:
        import pyarrow as pa

        sys.meta_path.remove(_WithoutPandas)
        with suppress(ImportError):
            pa.table({}).to_pandas()  # or pyarrow would go on believing that there is no pandas
