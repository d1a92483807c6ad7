"""The chosen model as plain JSON in a fit's folder, and the classes that it gives to new cases."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter
from threadpoolctl import threadpool_limits

from lcasim.analysis.assemble import Assembled
from lcasim.analysis.cases import exclusions
from lcasim.analysis.long_form import LongForm, widened_like
from lcasim.analysis.memberships import added_columns, save_classes
from lcasim.analysis.results import FitResults
from lcasim.analysis.roles import Roles
from lcasim.analysis.waves import with_stand_ins
from lcasim.data.file import DataFile, open_data
from lcasim.data.options import ReadingOptions, Rules, column_rules
from lcasim.data.saving import check_target
from lcasim.errors import InputError
from lcasim.estimation.likelihood import Likelihood
from lcasim.files import read_text
from lcasim.inference.solution import Solution
from lcasim.mixture.mixture import Mixture
from lcasim.mixture.structure import structure_of
from lcasim.model.dataset import Dataset
from lcasim.model.scales import Scales
from lcasim.model.specification import Specification
from lcasim.versions import ENGINE

MODEL_FILE = "fitted-model.json"
_LARGEST_FILE = 64 * 2**20


@dataclass(frozen=True)
class StoredModel:
    estimator: int  # the version, which decides what the point's coordinates mean

    # How to read new cases as the fitted ones were read
    roles: Roles
    rules: dict[str, Rules]
    levels: dict[str, tuple[str, ...]]
    references: dict[str, str]
    long_form: LongForm | None

    specification: Specification  # of the first step
    point: list[float]
    centres: list[float]
    spreads: list[float]
    order: list[list[int]]
    refinement: int

    def solution(self, data: Dataset) -> Solution:
        scales = Scales(self.specification.variables, np.array(self.centres), np.array(self.spreads))
        mixture = Mixture(structure_of(self.specification, len(self.order[0])), np.array(self.point), scales)
        found = Solution.of(mixture, Likelihood(self.specification, data, scales), self.refinement)
        return replace(found, order=np.array(self.order))

    @property
    def is_whole(self) -> bool:
        classes = len(self.order[0]) if self.order else 0
        waves = max(self.specification.wave_of.values()) + 1
        return (
            [sorted(own) for own in self.order] == [list(range(classes))] * waves
            and len(self.centres) == len(self.spreads) == len(self.specification.variables.position)
            and len(self.point) == len(structure_of(self.specification, classes).table.free)
        )


def stored_model(results: FitResults) -> bytes | None:
    """None if no model was chosen."""
    if results.chosen is None or (solution := results.chosen.solution) is None:
        return None
    source, mixture = results.source, solution.mixture
    roles = _roles_for(mixture.specification, source)
    names = roles.readings()
    modelled = {name for name, one in source.rows.columns.items() if one.reading.is_modelled}
    rules = column_rules(source.file.options, source.file.header, modelled)
    stored = StoredModel(
        ENGINE.estimator,
        roles,
        {name: rules[name] for name in names},
        {name: levels for name, levels in source.rows.levels.items() if name in names},
        source.references,
        LongForm.of(source.wide, roles) if source.wide else None,
        mixture.specification,
        mixture.point.tolist(),
        mixture.scales.centres.tolist(),
        mixture.scales.spreads.tolist(),
        solution.order.tolist(),
        solution.refinement,
    )
    return TypeAdapter(StoredModel).dump_json(stored, indent=1)


def predict(folder: str | Path, data: Any, save: str | Path | None = None, **reading: Any) -> pa.Table:
    """The class and posteriors of new cases, with a row for each row of `data`, by the model that a fit chose.

    Args:
        folder: Where `lcasim fit --out` or `write_fit` wrote.
        data: A path, an Arrow table, a data frame or a mapping, with the indicators and any covariates of step 1.
        save: A file in which to write `data` with these columns added, as `lcasim fit --save` does.
        **reading: The options that `ReadingOptions` describes. They add to the codes that the fit was given.
    """
    stored = _load(Path(folder))
    if save:
        check_target(Path(save), [Path(data)] if isinstance(data, str | Path) else [])
    source = _new_cases(stored, data, ReadingOptions(**reading))
    left_out = exclusions(source, [stored.specification])
    if not left_out.used.any():
        reasons = " or ".join(left_out.counts())
        raise InputError(f"{source.rows.where}: no row can be given a class, as {reasons}. Check the file.")
    with threadpool_limits(1):
        solution = stored.solution(source.data.columns(stored.specification.variables).cases(left_out.used))
    if save:
        save_classes(source, solution, left_out, Path(save))
    return pa.table({name: values for name, (_, values) in added_columns(source, solution, left_out).items()})


def _new_cases(stored: StoredModel, data: Any, options: ReadingOptions) -> Assembled:
    readings = stored.roles.readings()
    file = open_data(data, [list(readings)], options)
    file.options = _with_rules(file, stored.rules, {name for name, reading in readings.items() if reading.is_modelled})
    rows = file.read(readings, stored.levels)
    wide = widened_like(stored.long_form, rows, stored.roles) if stored.long_form else None
    source = Assembled.of(file, rows, stored.roles, stored.references, wide)
    return replace(source, data=with_stand_ins(source.data, [stored.specification]))


def _roles_for(specification: Specification, source: Assembled) -> Roles:
    """Those that the model needs, in the file's own form."""
    roles, variables = source.roles, specification.variables
    needed = {*variables.named, *(covariate.name for covariate in variables.predictors)}
    covariates = [source.name_in_file(name) for name in roles.covariates if name in needed]
    single = {option: roles.single[option] for option in ("id", "time")} if source.wide else {}
    return Roles(
        families={source.name_in_file(name): family for name, family in roles.families.items() if name in needed},
        covariates=list(dict.fromkeys(covariates)),
        outcomes=[name for name in roles.outcomes if name in needed],
        categorical=[name for name in roles.categorical if name in (*needed, *covariates, *single.values())],
        times={} if source.wide else {name: waves for name, waves in roles.times.items() if name in needed},
        single=single,
    )


def _load(folder: Path) -> StoredModel:
    path, remedy = folder / MODEL_FILE, "Fit the model again with --out."
    if not path.is_file():
        raise InputError(f"{folder} holds no fitted model. Give the folder that `lcasim fit --out` wrote.")
    try:
        stored = TypeAdapter(StoredModel).validate_json(read_text(path, _LARGEST_FILE))
        if stored.estimator != ENGINE.estimator:
            raise InputError(f"{path} was written by a release of lcasim with another estimator. {remedy}")
        if stored.is_whole:
            return stored
    except (LookupError, ValueError):
        pass
    raise InputError(f"{path} is damaged, or was written by another release of lcasim. {remedy}")


def _with_rules(file: DataFile, stored: Mapping[str, Rules], modelled: set[str]) -> ReadingOptions:
    """What was real in the fitted file, or meant a missing value there, does so here."""
    given = column_rules(file.options, file.header, set(map(file.column, modelled)))
    pairs = {file.column(name): (own, given[file.column(name)]) for name, own in stored.items()}
    return replace(
        file.options,
        missing={name: own.missing + new.missing for name, (own, new) in pairs.items() if own.missing or new.missing},
        keep=[name for name, (own, new) in pairs.items() if own.keep or new.keep],
        blank={name: [new.blank or own.blank] for name, (own, new) in pairs.items() if own.blank or new.blank},
        order={name: own.order for name, (own, _) in pairs.items() if own.order},
    )
