"""The columns of the tables that lcasim writes."""

from collections.abc import Collection, Sequence

import pyarrow as pa

from lcasim.selection.criteria import CRITERIA


def _typed(kind: pa.DataType, *names: str) -> list[pa.Field]:
    return [pa.field(name, kind) for name in names]


def _with_errors(*names: str) -> list[pa.Field]:
    return _typed(pa.float64(), *(f"{name}{suffix}" for name in names for suffix in ("", "_mcse")))


_MODEL = pa.field("model", pa.string())
_FIT = [
    _MODEL,
    *_typed(pa.int64(), "classes", "n"),
    *_typed(pa.float64(), "loglik"),
    *_typed(pa.int64(), "parameters"),
    *_typed(pa.bool_(), "converged"),
    *_typed(pa.int64(), "starts", "starts_at_best"),
    *_typed(pa.float64(), *CRITERIA, "entropy", "smallest_class"),
    *_typed(pa.float64(), "lmr_p", "vlmr_p", "lmr_mean", "lmr_sd", "blrt_p"),
    *_typed(pa.int64(), "blrt_draws", "blrt_exceeded"),
    *_typed(pa.string(), "problem"),
]
LABEL = [
    *_typed(pa.string(), "kind"),
    *_typed(pa.int64(), "class"),
    *_typed(pa.string(), "variable", "level", "covariate"),
]
PARAMETER = [*LABEL, *_typed(pa.int64(), "wave")]  # a column for each field of a Label

# A study's tables. Its factors go in front of these columns.
STUDY_FITS = pa.schema(
    [
        *_typed(pa.int64(), "replication"),
        *_FIT,
        *_typed(pa.bool_(), "well_classified"),
        *_typed(pa.float64(), "wc_subjects", "accuracy"),
        *_typed(pa.list_(pa.list_(pa.int64())), "confusion"),
    ]
)
ENUMERATION = pa.schema(
    [
        _MODEL,
        *_typed(pa.string(), "criterion"),
        *_typed(pa.int64(), "classes", "count", "replications"),
        *_with_errors("percent"),
        *_typed(pa.int64(), "unavailable"),
    ]
)
CLASSIFICATION = pa.schema(
    [
        _MODEL,
        *_typed(pa.string(), "part"),
        *_typed(pa.int64(), "replications"),
        *_with_errors("wc_replications", "wc_subjects", "accuracy"),
        *_typed(pa.int64(), "failed"),
    ]
)
RECOVERY = pa.schema(
    [
        _MODEL,
        *PARAMETER,
        *_typed(pa.float64(), "true_value"),
        *_with_errors("mean", "bias", "empirical_se", "model_se", "rmse", "coverage", "power"),
        *_typed(pa.int64(), "replications", "failed", "boundary", "without_se", "fixed"),
    ]
)
CONVERGENCE = pa.schema(
    [
        _MODEL,
        *_typed(pa.int64(), "classes", "replications", "failed", "flagged"),
        *_with_errors("converged", "replicated", "starts"),
        *_typed(pa.int64(), "improper"),
    ]
)
STUDY_TESTS = pa.schema(
    [
        _MODEL,
        *_typed(pa.string(), "test", "variable", "covariate"),
        *_typed(pa.int64(), "replications"),
        *_with_errors("percent"),
    ]
)
STUDY_ESTIMATES = pa.schema(
    [*_typed(pa.int64(), "replication"), _MODEL, *PARAMETER, *_typed(pa.float64(), "estimate", "se", "true_value")]
)
EFFECTS = pa.schema(
    [*_typed(pa.string(), "measure", "subject", "term"), *_typed(pa.float64(), "eta_squared", "range", "noise")]
)
POPULATION = pa.schema([*_with_errors("entropy", "best_accuracy"), *_typed(pa.float64(), "cohens_w", "kl")])
_POWER_KEYS = [_MODEL, *_typed(pa.string(), "criterion")]
POWER = pa.schema(
    [
        *_POWER_KEYS,
        *_typed(pa.float64(), "target"),
        *_typed(pa.int64(), "n", "n_low", "n_high", "pilot_draws", "pilot_low", "pilot_high"),
    ]
)
POWER_CURVE = pa.schema([*_POWER_KEYS, *_typed(pa.int64(), "n", "count", "replications"), *_with_errors("percent")])

# The tables of `lcasim fit`.
DATA_FITS = pa.schema(
    [*_FIT, *_typed(pa.float64(), "g2", "x2"), *_typed(pa.int64(), "df"), *_typed(pa.float64(), "g2_p", "x2_p")]
)
ESTIMATES = pa.schema([_MODEL, *_typed(pa.int64(), "classes"), *PARAMETER, *_typed(pa.float64(), "estimate", "se")])
DATA_TESTS = pa.schema(
    [
        _MODEL,
        *_typed(pa.int64(), "classes"),
        *_typed(pa.string(), "test", "variable", "covariate", "against"),
        *_typed(pa.float64(), "statistic"),
        *_typed(pa.int64(), "df"),
        *_typed(pa.float64(), "p"),
        *_typed(pa.string(), "note"),
    ]
)
DIFFERENCES = pa.schema([*ESTIMATES, *_typed(pa.float64(), "p", "holm_p")])

# No factor may have one of these names. The list never grows, so that every study file keeps working:
# any other column gives way to a factor of its name.
_RESERVED_MEASURES = (
    "percent wc_replications wc_subjects accuracy mean bias empirical_se model_se rmse coverage power converged "
    "replicated starts entropy best_accuracy"
)
_RESERVED_OTHERS = (
    "replication model classes n loglik parameters starts_at_best aic aic3 kic bic sabic caic clc icl awe "
    "smallest_class lmr_p vlmr_p lmr_mean lmr_sd blrt_p blrt_draws blrt_exceeded problem well_classified confusion "
    "estimates errors at_bound criterion count replications unavailable failed kind class variable level covariate "
    "true_value boundary without_se flagged cohens_w kl target n_low n_high"
)
RESERVED_NAMES = frozenset(
    [*(field.name for field in _with_errors(*_RESERVED_MEASURES.split())), *_RESERVED_OTHERS.split()]
)


def own_name(column: str, factors: Collection[str]) -> str:
    """What a table calls one of its own columns: `wave_` for `wave`, if a factor has that name."""
    while column in factors:
        column += "_"
    return column


def with_factors(factors: Sequence[pa.Field], columns: pa.Schema) -> pa.Schema:
    names = [factor.name for factor in factors]
    return pa.schema([*factors, *(column.with_name(own_name(column.name, names)) for column in columns)])
