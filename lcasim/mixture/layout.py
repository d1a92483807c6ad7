"""Which kernel factor carries each response of a specification."""

from dataclasses import dataclass
from functools import lru_cache

from lcasim.families import FAMILIES
from lcasim.mixture.structure import correlated_groups
from lcasim.model.specification import Specification


@dataclass(frozen=True)
class Layout:
    tabled: tuple[str, ...]  # items with an entry for each response pattern
    tilted: tuple[str, ...]  # those of them that have direct effects
    normal_groups: tuple[tuple[str, ...], ...]  # independent of each other; only the first can have several variables
    normal_predictors: tuple[str, ...]
    casewise: tuple[str, ...]  # all the other responses
    dimensions: int  # of the traits that are integrated numerically; with 0, any are integrated in closed form

    @property
    def normal(self) -> tuple[str, ...]:
        return tuple(name for group in self.normal_groups for name in group)


@lru_cache(maxsize=128)
def layout_of(specification: Specification) -> Layout:
    traits, traits_of = specification.traits, specification.traits_of
    families = {name: FAMILIES[variable.family] for name, variable in specification.variables.named.items()}
    random = [name for name in families if set(traits_of[name]) & set(traits.random)]
    in_closed_form = not specification.waves and all(families[name].linear for name in random)
    own_times = traits.growth.waves if traits.growth and traits.growth.has_own_times else ()
    if own_times and in_closed_form:
        own_times += tuple(random)

    def predictors(name: str) -> set[str]:
        sources = [name, *(traits.indicators if traits_of[name] else ())]  # one growth term can carry another's effects
        return {covariate for target in sources for covariate in specification.covariates_of(target)}

    tabled, tilted, normal = [], [], []
    for name, family in families.items():
        if specification.waves or name in own_times:
            continue
        variable = specification.variables.named[name]
        direct = family.tilts and not traits_of[name] and all(target != name for _, target in specification.slopes)
        if family.linear:
            normal.append(name)
        elif variable.levels and (direct or not predictors(name)):
            tabled.append(name)
            tilted += [name] if predictors(name) and len(variable.levels) > 1 else []
    joined = {
        *(random if in_closed_form else ()),
        *(name for group in correlated_groups(specification) for name in group),
    }
    groups = [tuple(name for name in normal if name in joined), *((name,) for name in normal if name not in joined)]
    used = set().union(*map(predictors, normal))
    return Layout(
        tuple(tabled),
        tuple(tilted),
        tuple(filter(None, groups)),
        tuple(name for name in specification.variables.covariates if name in used),
        tuple(name for name in families if name not in {*tabled, *normal}),
        0 if in_closed_form else len(traits.random),
    )
