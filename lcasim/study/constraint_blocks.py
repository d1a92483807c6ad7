"""From a model block's `fix` and `equal` to constraints."""

from collections.abc import Iterator, Sequence

from lcasim.model.constraints import Constraint
from lcasim.model.specification import Specification
from lcasim.study.document import Place, StudyError, dump
from lcasim.study.model_block import FixSection, ModelSection, Selector
from lcasim.study.naming import Catalogue, expanded


def read_constraints(
    section: ModelSection, specification: Specification, catalogue: Catalogue, place: Place
) -> Iterator[Constraint]:
    for key in ("fix", "equal"):
        for at, selector in enumerate(getattr(section, key)):
            yield _constraint(selector, specification, catalogue, (*place, key, at))


def _constraint(selector: Selector, specification: Specification, catalogue: Catalogue, place: Place) -> Constraint:
    written = selector.model_dump(by_alias=True, exclude_defaults=True)
    text = dump({key: _short(value) for key, value in written.items()}, inline=True)
    attributes = dict(specification.attributes.items) if specification.attributes else {}
    known = [*specification.variables.named, *specification.traits.indicators, *attributes]
    try:
        variables = tuple(catalogue.names(selector.variable, known, "variable", place))
        covariates = catalogue.covariates(selector.covariate, place)
    except StudyError as error:
        raise StudyError(place, f"the constraint {text} matches nothing, as {error}") from None
    values = tuple(selector.value) if isinstance(selector, FixSection) else ()
    if len(values) not in (0, 1, len(variables)):
        mismatch = f"has {len(values)} values for {len(variables)} variables"
        raise StudyError(place, f"the constraint {text} {mismatch}. Give one, or one for each.")
    levels = expanded(selector.level, place, [level for item in specification.variables.items for level in item.levels])
    named_as = _in_all_waves(specification, variables)
    if len(values) > 1:
        values = tuple(values[variables.index(name)] for name in named_as.values())
    variables = tuple(named_as)
    all_levels = tuple(_in_all_waves(specification, levels))
    classes, waves = tuple(selector.classes), tuple(selector.wave)
    return Constraint(text, selector.kind, classes, variables, all_levels, covariates, waves, values)


def _in_all_waves(specification: Specification, names: Sequence[str]) -> dict[str, str]:
    """The names and, under equal measurement, their other waves, each with the name that stands for it."""
    same = specification.measured_as
    others = {other: name for name in names for other in same if other not in names and same[other] == same.get(name)}
    return {name: name for name in names} | others


def _short(value: object) -> object:
    return value[0] if isinstance(value, list) and len(value) == 1 else value
