"""Building a study's tables, whose rows begin with the factors' levels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from lcasim.columns import with_factors


def table_of(
    factors: Sequence[pa.Field], levels: Mapping[str, Any], schema: pa.Schema, columns: Mapping[str, Any]
) -> pa.Table:
    """One condition's rows. Some of the columns may be constants. NaN becomes null."""
    rows = max(len(values) for values in columns.values() if not np.isscalar(values))

    def array(values: Any, kind: pa.DataType) -> Any:
        if np.isscalar(values):
            return pa.repeat(pa.scalar(values, kind), rows)
        return values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, kind, from_pandas=True)

    arrays = [array(levels[factor.name], factor.type) for factor in factors]
    arrays += [array(columns[field.name], field.type) for field in schema]
    return pa.Table.from_arrays(arrays, schema=with_factors(factors, schema))
