"""Lists of variable names in a study file or a model block."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from lcasim.errors import InputError, suggestion
from lcasim.model.variables import Variables
from lcasim.names import expand_names, folded
from lcasim.study.document import Place, StudyError, located


def expanded(texts: Iterable[str], place: Place, literal: Collection[str] = ()) -> list[str]:
    with located(place):
        return expand_names(texts, literal)


def known_names(
    texts: Iterable[str],
    known: Collection[str],
    role: str,
    place: Place,
    lookup: Callable[[str], list[str]] | None = None,
) -> list[str]:
    """In any letter case, and with wildcards. `lookup` has the last word on a name that is not known."""
    by_folded, found = {folded(name): name for name in known}, []
    for name in expanded(texts, place, known):
        matches = [name] if name in known else [by_folded[folded(name)]] if folded(name) in by_folded else []
        if not matches and "*" in name:
            matches = [own for key, own in by_folded.items() if fnmatchcase(key, folded(name).replace("[", "[[]"))]
        if not matches and lookup:
            try:
                matches = lookup(name)
            except InputError:
                matches = []
        for unknown in [own for own in matches or [name] if own not in known][:1]:
            raise StudyError(place, f"there is no {role} {unknown}. {suggestion(unknown, known)}")
        found += matches
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Catalogue:
    """The variables that a model can use: a population's, or the columns that were read from a file."""

    variables: Variables
    outcomes: tuple[str, ...]  # the responses that are not indicators
    lookup: Callable[[str], list[str]] | None = field(default=None, compare=False)  # for runs of a file's columns
    folder: Path = Path()  # from which a Q-matrix file is found

    def names(self, texts: Iterable[str], known: Collection[str], role: str, place: Place) -> list[str]:
        return known_names(texts, known, role, place, self.lookup)

    def covariates(self, texts: Iterable[str], place: Place) -> tuple[str, ...]:
        """Their columns, in the order given. A categorical covariate stands for all its dummies."""
        groups = {column: (column,) for column in self.variables.covariates} | dict(self.variables.predictors)
        return tuple(
            dict.fromkeys(column for name in self.names(texts, groups, "covariate", place) for column in groups[name])
        )
