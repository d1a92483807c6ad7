"""Monte Carlo studies and model fitting for mixture models."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lcasim.errors import InputError, LcasimError

if TYPE_CHECKING:
    from lcasim.analysis.fitting import fit
    from lcasim.analysis.prediction import predict
    from lcasim.api import generate, power, run
    from lcasim.report.fit_files import write_fit
    from lcasim.report.run_files import reduce
    from lcasim.simulation.preview import check
    from lcasim.study.study import load_study

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "LcasimError",
    "check",
    "fit",
    "generate",
    "load_study",
    "power",
    "predict",
    "reduce",
    "run",
    "write_fit",
]

# Imported on first use, so that `lcasim --help` needs no numerical library.
_HOMES = {
    "check": "simulation.preview",
    "fit": "analysis.fitting",
    "load_study": "study.study",
    "predict": "analysis.prediction",
    "reduce": "report.run_files",
    "write_fit": "report.fit_files",
    **dict.fromkeys(("generate", "power", "run"), "api"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lcasim' has no attribute {name!r}")
    return getattr(import_module(f"lcasim.{_HOMES[name]}"), name)
