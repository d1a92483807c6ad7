"""The keys of a population that hold a fit's estimates, which are read where the covariates are 0."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from lcasim.analysis.pilot.names import PlainNames
from lcasim.families import FAMILIES
from lcasim.formulas.functions import logistic, logit
from lcasim.formulas.graph import Formula
from lcasim.labels import Label
from lcasim.latent.trait_covariances import covariance_label
from lcasim.mixture.structure import Structure, correlated_groups
from lcasim.model.specification import Specification
from lcasim.model.variables import Variable

_LEAST_CHANCE = 1e-7
_AWAY_FROM_SINGULAR = 0.999  # a fit can end where traits correlate perfectly, and a population cannot


class EstimatedKeys:
    def __init__(
        self, whole: Specification, first: Structure, values: Mapping[Label, float], names: PlainNames
    ) -> None:
        self._whole, self._names, self._classes = whole, names, range(1, first.classes + 1)
        anchored = {
            label: row.value for label, row in first.table.reported.items() if not isinstance(row.value, Formula)
        }
        self._values = anchored | dict(values)
        for item in whole.variables.items:
            if len(item.levels) == 2:
                self._complete_binary(item)

    def population(self) -> dict[str, Any]:
        whole, names = self._whole, self._names
        responses = {variable.name: self._response(variable) for variable in whole.variables.responses}
        growth, shape = whole.traits.growth, {}
        if growth and growth.shape == "free":
            shape["times"] = rounded([self._values[Label("loading", 1, wave, "linear")] for wave in growth.waves])
        return filled(
            {
                "classes": self._membership() | self._transitions(),
                "growth": shape,
                "traits": {names[name]: self._trait(name) for name in sorted(whole.traits.indicators, key=self._place)},
                "indicators": {names[name]: keys for name, keys in responses.items() if name not in whole.outcomes},
                "correlations": dict(self._correlations()),
                "outcomes": {names[name]: responses[name] for name in whole.outcomes},
            }
        )

    def _place(self, trait: str) -> int:
        """Growth terms come first, from the intercept up."""
        terms = self._whole.traits.growth.terms if self._whole.traits.growth else ()
        return terms.index(trait) if trait in terms else len(terms)

    def _by_class(self, label: Label) -> list[float]:
        """What the model does not have is 0."""
        return [self._values.get(label._replace(class_number=c), 0.0) for c in self._classes]

    def _complete_binary(self, item: Variable) -> None:
        """Its probabilities are reported at the class's trait means, and some items report no threshold."""
        for c in self._classes:
            threshold, chance = Label("threshold", c, item.name), Label("probability", c, item.name, item.levels[1])
            chance = Label("outcome_mean", c, item.name) if item.name in self._whole.outcomes else chance
            if threshold not in self._values:
                self._values[threshold] = -logit(np.clip(self._values[chance], _LEAST_CHANCE, 1 - _LEAST_CHANCE))
            elif self._whole.traits_of[item.name]:
                self._values[chance] = logistic(-self._values[threshold])

    def _membership(self) -> dict[str, Any]:
        if not self._whole.class_on:
            return {"shares": rounded(np.maximum(self._by_class(Label("share")), _LEAST_CHANCE))}
        slopes = {name: self._by_class(Label("class_slope", covariate=name)) for name in self._whole.class_on}
        return {
            "intercepts": rounded(self._by_class(Label("class_intercept"))),
            "slopes": {self._names[name]: rounded(own) for name, own in slopes.items()},
        }

    def _transitions(self) -> dict[str, Any]:
        if (waves := self._whole.waves) is None:
            return {}
        steps = [2] if waves.transitions == "equal" else range(2, len(waves.indicators) + 1)
        tables = [[self._by_class(Label("transition", level=str(c), wave=at)) for c in self._classes] for at in steps]
        slopes = {}
        for name in waves.transitions_on:
            by_step = [self._by_class(Label("transition_slope", covariate=name, wave=at)) for at in steps]
            slopes[self._names[name]] = rounded(by_step)
        return filled({"transitions": rounded(tables if len(steps) > 1 else tables[0]), "transition_slopes": slopes})

    def _response(self, variable: Variable) -> dict[str, Any]:
        def estimates(kind: str, level: str | None = None) -> list[float]:
            return self._by_class(Label(kind, None, variable.name, level))

        family = FAMILIES[variable.family]
        keys = family.write(variable, estimates, variable.name in self._whole.outcomes)
        own = {key: _once(values) for key, values in keys.items()}
        return own | self._effects(variable.name, family.contrasts(variable))

    def _trait(self, trait: str) -> dict[str, Any]:
        loadings = {
            self._names[name]: _once(self._by_class(Label("loading", None, name, trait)))
            for name in dict(self._whole.traits.factors).get(trait, ())
        }
        keys = {f"{kind}s": _once(self._by_class(Label(f"trait_{kind}", None, trait))) for kind in ("mean", "variance")}
        return keys | filled({"loadings": loadings}) | self._effects(trait, (None,))

    def _effects(self, target: str, contrasts: tuple[str | None, ...]) -> dict[str, Any]:
        found: dict[str, dict[str, Any]] = {"direct": {}, "slopes": {}}
        for covariate in self._whole.covariates_of(target):
            labels = [Label("slope", None, target, level, covariate) for level in contrasts]
            if (covariate, target) in self._whole.slopes:
                key, values = "slopes", np.transpose([self._by_class(label) for label in labels])
            else:
                key, values = "direct", np.array([self._values[label._replace(kind="direct")] for label in labels])
            found[key][self._names[covariate]] = rounded(values if len(contrasts) > 1 else values[..., 0])
        return filled(found)

    def _correlations(self) -> Iterator[tuple[str, Any]]:
        whole = self._whole
        labels = []
        for group in correlated_groups(whole):
            labels += [Label("covariance", 1, *pair) for pair in combinations(group, 2)]
        if whole.traits.covariances != "zero":
            labels += [covariance_label(whole, *pair, 1) for pair in combinations(whole.traits.random, 2)]
        for label in labels:
            pair = str(label.variable), str(label.level)
            kind = label.kind.replace("covariance", "variance")
            products = np.prod([self._by_class(Label(kind, None, name)) for name in pair], axis=0)
            correlations = np.array(self._by_class(label)) / np.sqrt(np.maximum(products, 1e-300))
            margin = _AWAY_FROM_SINGULAR if kind == "trait_variance" else 1
            yield ", ".join(self._names.of(pair)), _once(margin * correlations)


def rounded(values: Any) -> Any:
    return [rounded(value) for value in values] if np.ndim(values) else float(f"{values:z.6g}")


def filled(entries: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in entries.items() if value}


def _once(by_class: Any) -> Any:
    """One number, if it holds for all classes."""
    values = rounded(by_class)
    return values[0] if np.ndim(values) == 1 and len(set(values)) == 1 else values
