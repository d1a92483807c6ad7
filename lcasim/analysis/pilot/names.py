"""Names that a study file cannot mistake for a number, a list, a range or a reference."""

import re

from lcasim.analysis.assemble import Assembled
from lcasim.model.specification import Specification
from lcasim.names import dummy_name


class PlainNames(dict[str, str]):
    """For each variable, dummy, trait and attribute of a model, by its own name."""

    def __init__(self, specification: Specification, source: Assembled) -> None:
        variables, attributes = specification.variables, specification.attributes
        covariates = [covariate.name for covariate in variables.predictors]
        for name in (*specification.traits.indicators, *variables.named, *covariates):
            self[name] = _plain(name, {"true_class", *self.values()})
        for name, _ in attributes.items if attributes else ():
            self.setdefault(name, _plain(name, set(self.values())))
        self.levels: dict[str, dict[str, str]] = {}  # of each categorical covariate, with the reference first
        for name in covariates:
            if name not in source.references:
                continue
            column = source.read.columns[name]
            plain = self.levels.setdefault(name, {})
            for level in dict.fromkeys([source.references[name], *column.levels]):
                plain[level] = _plain(column.value_labels.get(level, level), set(plain.values()))
                self[dummy_name(name, level)] = dummy_name(self[name], plain[level])

    def of(self, names: tuple[str, ...]) -> list[str]:
        return [self[name] for name in names]


def _plain(name: str, taken: set[str]) -> str:
    plain = re.sub(r"\W+", "_", name).strip("_")
    plain = plain if plain[:1].isalpha() else f"v{plain}"
    while plain.casefold() in map(str.casefold, taken):
        plain += "_"
    return plain
