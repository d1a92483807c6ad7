"""What an `analyse` hook returns, as a record."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from lcasim.hooks import Analysis, HookError
from lcasim.labels import Label
from lcasim.store.records import NamedEstimates, Record

_MOST_NAMES = 10_000


def custom_record(analysis: Analysis, returned: Any) -> Record:
    """Raises HookError."""
    if not (isinstance(returned, Mapping) or hasattr(returned, "to_dict")):  # as a pandas Series has
        raise HookError(f"{analysis.function} returned a {type(returned).__name__}, and not a dict of estimates")
    entries = list(returned.items())
    if not 1 <= len(entries) <= _MOST_NAMES:
        raise HookError(f"{analysis.function} must return from 1 to {_MOST_NAMES:,} estimates")
    pairs = {str(name): _pair(value, f"{analysis.function}'s {name}") for name, value in entries}
    values, errors = np.array(list(pairs.values())).T
    labels = tuple(Label("custom", variable=name) for name in pairs)
    absent = [f"{analysis.function} returned no {name}" for name in analysis.truth if name not in pairs]
    figures = {"converged": True, "problem": "; ".join(absent) or None}
    return Record(analysis.name, figures, NamedEstimates(labels, values, errors, np.zeros(len(labels), bool)))


def _pair(value: Any, name: str) -> tuple[float, float]:
    """An estimate and its standard error. One that is not finite is missing."""
    parts = list(value) if isinstance(value, tuple | list) or np.ndim(value) == 1 else [value]
    try:
        numbers = np.array([part.as_py() if isinstance(part, pa.Scalar) else part for part in parts], float)
    except (TypeError, ValueError, OverflowError):
        numbers = np.zeros(0)
    if numbers.shape not in ((1,), (2,)):
        raise HookError(f"{name} is neither a number nor an (estimate, se) pair")
    numbers[~np.isfinite(numbers)] = np.nan
    estimate = numbers[0]
    error = numbers[1] if len(numbers) == 2 else np.nan
    if error < 0:
        raise HookError(f"{name} has a negative standard error")
    return estimate, (np.nan if np.isnan(estimate) else error)
