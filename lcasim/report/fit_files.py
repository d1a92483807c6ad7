"""What `lcasim fit --out` writes."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow.parquet as pq

from lcasim.analysis.results import FitResults, ModelFit
from lcasim.errors import InputError
from lcasim.ownership import Outputs

_PLOTTED_CRITERIA = ("aic", "bic", "sabic", "icl")
_TABLES = ("fits", "estimates", "tests", "differences", "covariance", "residuals")
_PLOTS = ("criteria.png", "profile.png")


def check_fit_folder(folder: Path, plots: bool = False, inputs: Iterable[Path] = ()) -> Outputs:
    """Refuses if a table, or with `plots` a plot, would replace a file that is not an earlier fit's, or is an input."""
    outputs, tables = Outputs(folder, inputs), [f"{name}.parquet" for name in (*_TABLES, "posteriors")]
    if (folder / "run.json").exists():
        raise InputError(f"{folder} holds a study's results, which this would overwrite. Choose another --out.")
    outputs.adopt_beside("fits.parquet", [*tables, *_PLOTS])
    outputs.check([*tables, *_PLOTS * plots])
    return outputs


def write_fit(results: FitResults, folder: str | Path, plots: bool = True) -> None:
    """Write the tables of `lcasim.fit`, the chosen model as a study file, and the plots.

    Args:
        results: What `lcasim.fit` returned.
        folder: Where to write. Whatever an earlier fit wrote there is replaced or deleted.
        plots: Whether to draw the plots.
    """
    outputs = check_fit_folder(Path(folder), plots, [Path(results.source.read.where)])
    for name in _PLOTS:
        outputs.remove(name)
    for name in _TABLES:
        outputs.write(f"{name}.parquet", getattr(results, name))
    parts = results.posterior_parts()
    first = next(parts)
    with outputs.writing("posteriors.parquet") as path, pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for part in parts:
            writer.write_table(part)
    study = None
    if (chosen := results.chosen) and chosen.estimates:
        for name, png in _plots(results, chosen) if plots else ():
            outputs.write(f"{name}.png", png)
    _write_study(outputs, study)


def _write_study(outputs: Outputs, text: str | None) -> None:
    """The study file is there to be edited, so an edited one is kept, and the new one takes another name."""
    stem = "study"
    while not outputs.may_replace(f"{stem}.yaml"):
        stem += "-new"
    if text is None:
        outputs.remove(f"{stem}.yaml")
        return
    if stem != "study":
        message = "%s is yours or has been edited, so it is kept, and the new one is %s.yaml."
        logging.getLogger("lcasim").warning(message, outputs.folder / "study.yaml", stem)
    outputs.write(f"{stem}.yaml", text)


def _plots(results: FitResults, chosen: ModelFit) -> Iterator[tuple[str, bytes]]:
    from lcasim.report.plots import Point, line_plot

    several = results.has_several_models
    criteria = [
        Point(name.upper(), entry.model.name, entry.classes, entry.row.get(name))
        if several
        else Point("criterion (lower is better)", name.upper(), entry.classes, entry.row.get(name))
        for name in (_PLOTTED_CRITERIA[:2] if several else _PLOTTED_CRITERIA)
        for entry in results.entries
    ]
    yield "criteria", line_plot(criteria, "classes")

    assert chosen.estimates is not None
    levels = {item.name: item.levels for item in chosen.model.first.variables.items}
    profile = []
    for label, value, error in chosen.estimates.rows():
        own = levels.get(str(label.variable), ())
        if label.kind == "mean" or (label.kind == "probability" and (len(own) > 2 or label.level == own[-1])):
            share = chosen.estimates.values[(label.class_number or 1) - 1]
            name = f"{label.variable} = {label.level}" if own else str(label.variable)
            profile.append(Point(label.kind, f"class {label.class_number} ({share:.0%})", name, value, error))
    yield "profile", line_plot(profile, "")
