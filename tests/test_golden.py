"""Figures that must not move unnoticed: the released version's, and this one's for every kind of model.

When a change moves them on purpose, raise the number in lcasim/versions.py and run this file as a script.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from designs import DESIGNS, study_text
from support import condition

from lcasim.simulation.replication import replicate
from lcasim.study.document import parse
from lcasim.versions import ENGINE

GOLDEN = Path(__file__).parent / "golden"
RELEASED_STUDIES = parse((GOLDEN / "released.yaml").read_text(), "released").root
RELEASED, CURRENT = (json.loads((GOLDEN / f"{name}.json").read_text()) for name in ("released", "current"))


def data_figures(design):
    """A weighted sum of each column, which moves if any cell does."""
    data, classes = design.generate(1)
    columns = np.nan_to_num(np.column_stack([data.answers, data.measures, data.covariates, classes.T]))
    return (np.cos(np.arange(len(columns))) @ columns).tolist()


def named_figures(design):
    found = {"data": data_figures(design)}
    for record in replicate(design, 1, forgiving=False):
        fit = f"{record.model} {record.figures['classes']}"
        found |= {f"{fit} {name}": [record.figures.get(name)] for name in ("loglik", "lmr_p")}
        for label, value, error in zip(*(record.estimates or ())[:3], strict=True):
            found[" ".join([fit, *(str(part) for part in label if part is not None)])] = [value, error]
    return found


def current_figures(name):
    design = condition(study_text(name, 800))
    design = condition(study_text(name, 800), enumeration={"classes": design.true_classes})
    (record,) = replicate(design, 1, forgiving=False)
    errors = np.exp(np.nanmean(np.log(record.estimates.errors)))
    return {"data": np.mean(data_figures(design)), "loglik": record.figures["loglik"], "errors": errors}


@pytest.mark.parametrize("name", RELEASED)
def test_the_released_figures_hold(name):
    found = named_figures(condition("", **RELEASED_STUDIES[name]))
    for key, expected in RELEASED[name].items():
        tolerance = {"abs": 1e-5} if key.endswith(("data", "loglik")) else {"rel": 5e-4, "abs": 1e-4}
        assert found[key] == pytest.approx(expected, **tolerance), key


def test_the_pinned_figures_are_this_engines():
    assert CURRENT["engine"] == ENGINE._asdict()


@pytest.mark.parametrize("name", [name for name in DESIGNS if name in CURRENT])
def test_the_pinned_figures_hold(name):
    found, pinned = current_figures(name), CURRENT[name]
    assert found["data"] == pytest.approx(pinned["data"], abs=1e-5), "raise ENGINE.generator"
    assert found["loglik"] == pytest.approx(pinned["loglik"], abs=0.02), "raise ENGINE.estimator"
    assert found["errors"] == pytest.approx(pinned["errors"], rel=5e-3), "raise ENGINE.estimator"


if __name__ == "__main__":
    pinned = {name: {key: round(value, 6) for key, value in current_figures(name).items()} for name in DESIGNS}
    rows = (f' "{name}": {json.dumps(row)}' for name, row in ({"engine": ENGINE._asdict()} | pinned).items())
    (GOLDEN / "current.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
