"""Continuous traits within a class: their means, the effects of covariates on them, and their indicators' loadings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from lcasim.families import FAMILIES
from lcasim.formulas.functions import dot, sqrt
from lcasim.formulas.graph import Value, is_zero, total
from lcasim.labels import Label
from lcasim.latent.classes import of_reference
from lcasim.latent.effects import declare_effect
from lcasim.latent.trait_covariances import CovarianceBuilder, TraitCovariance
from lcasim.latent.trait_scales import anchors, link_scale, time_powers, trait_scales, trait_signs
from lcasim.model.parameters import Link, Parameter, ParameterTable, Start
from lcasim.model.specification import Specification

_MEAN_SPREADS = {"linear": 0.8, "quadratic": 0.4, "cubic": 0.3}  # and 1.5 for any other trait


class TraitDistribution(NamedTuple):
    """In one class, in standard units."""

    means: dict[str, Value]
    slopes: dict[str, dict[str, Value]]  # by trait, then covariate
    covariance: TraitCovariance

    def values(self, covariates: Mapping[str, Value], normals: Sequence[Value] = ()) -> dict[str, Value]:
        """At these independent standard normals; with none, the traits' means."""
        return {
            name: mean
            + total(slope * covariates[covariate] for covariate, slope in self.slopes[name].items())
            + dot(self.covariance.root[name][: len(normals)], normals)
            for name, mean in self.means.items()
        }


class TraitBuilder:
    """Where only the last class anchors a trait, reported figures are re-based on the class that is numbered last."""

    def __init__(self, table: ParameterTable, specification: Specification, leans: Sequence[float]) -> None:
        self._table, self._specification = table, specification
        self._scales = trait_scales(table, specification)
        self._anchors = {name: anchors(specification, name) for name in self._scales}
        self._zeros: dict[tuple[str, int], Value] = {}
        covariances = CovarianceBuilder(table, specification, self._scales)
        classes = len(leans)
        self.distributions = [
            TraitDistribution(*self._regression(c, lean, c == classes), covariances.declare(c, c == classes))
            for c, lean in enumerate(leans, 1)
        ]

        def in_reference(kind: str, name: str) -> Value:
            return of_reference(table, [table.reported[Label(kind, c, name)].value for c in range(1, classes + 1)])

        own = self._anchors.items() if table.known is None and not specification.constraints else ()
        self._origins = {name: in_reference("trait_mean", name) for name, one in own if one.zero_mean == "last"}
        self._units = {
            name: sqrt(in_reference("trait_variance", name)) for name, one in own if one.unit_variance == "last"
        }

    @property
    def is_anchored_by_last_class(self) -> bool:
        return any("last" in (one.zero_mean, one.unit_variance) for one in self._anchors.values())

    @property
    def _can_rebase(self) -> bool:
        """Whether moving a trait's origin leaves the model as it was."""
        model = self._specification
        return self._table.known is None and not model.constraints and model.traits.loadings != "varying"

    def zeros(self, c: int) -> dict[str, Value]:
        """Where the traits' 0 lies in a class, in standard units."""
        return {name: self._zeros.get((name, c), -scale.origin / scale.unit) for name, scale in self._scales.items()}

    @property
    def rebasing(self) -> dict[str, Value]:
        """How far the reference class's means lie from 0, in standard units."""
        return {name: self._origins.get(name, 0.0) / scale.unit for name, scale in self._scales.items()}

    def loadings(self, name: str, c: int, typical: bool = False) -> dict[str, Value]:
        """A response's loadings in standard units. Where each case has its own times, `typical` takes their mean."""
        table, traits = self._table, self._specification.traits
        unit, found = link_scale(table, name)[1], {}
        if (growth := traits.growth) and name in growth.waves:
            wave, time = growth.waves.index(name), None
            if growth.shape == "free":
                start = Start(float(growth.times[wave]), float(growth.times[wave]))
                time = self._loading(name, "linear", c, start, 1.0, start.first if wave < 2 else None).user
            elif typical and growth.has_own_times:
                time = table.centre(str(growth.times[wave]))
            scale = self._scales["intercept"].unit / unit
            found = {term: scale * power for term, power in time_powers(table, growth, wave, time).items()}
        for trait, indicators in traits.factors:
            if name in indicators:
                same = self._specification.measured_as
                is_marker = same.get(self._anchors[trait].marker or "") == same[name]
                fixed = 1.0 if is_marker or traits.loadings == "unit" else None
                found[trait] = self._loading(
                    name, trait, c, Start(1.0, 1.0, 0.3), unit / self._scales[trait].unit, fixed
                ).standard
        return found

    def rebase_reports(self) -> None:
        """To be called once all loadings are in the table."""
        signs = trait_signs(self._table, self._specification, len(self.distributions))
        for label, (value, shown) in list(self._table.reported.items()):
            trait, other, c = str(label.variable), str(label.level), label.class_number or 1
            unit, other_unit = (self._units.get(name, 1.0) * signs.get((name, c), 1.0) for name in (trait, other))
            if label.kind == "trait_mean":
                value = (value - self._origins.get(trait, 0.0)) / unit
            elif label.kind == "trait_variance":
                value = value / self._units.get(trait, 1.0) / self._units.get(trait, 1.0)
            elif label.kind == "trait_covariance":
                value = value / unit / other_unit
            elif label.kind in ("direct", "slope"):
                value = value / unit
            elif label.kind == "loading":
                value = value * other_unit
            self._table.report(label, value, shown)

    def _loading(self, name: str, trait: str, c: int, start: Start, scale: Value, fixed: float | None) -> Parameter:
        specification = self._specification
        shared = "loading", specification.measured_as[name], trait, c * (specification.traits.loadings == "varying")
        link = (
            Link.IDENTITY
            if FAMILIES[specification.variables.named[name].family].linear or trait == "linear"
            else Link.BOUNDED
        )
        return self._table.parameter(
            Label("loading", c, name, trait), start, link, scale=scale, shared=shared, fixed=fixed
        )

    def _regression(self, c: int, lean: float, is_last: bool) -> tuple[dict[str, Value], dict[str, dict[str, Value]]]:
        table, specification = self._table, self._specification
        covariates = dict.fromkeys(name for trait in self._scales for name in specification.covariates_of(trait))
        means: dict[str, Parameter] = {}
        effects: dict[tuple[str, str], Parameter] = {}
        for trait, (origin, unit, carry) in self._scales.items():
            first = specification.variables.named[specification.traits.indicators[trait][0]]
            link = Link.IDENTITY if FAMILIES[first.family].linear else Link.BOUNDED
            for name in covariates:
                carried = total(weight * effects[other, name].user for other, weight in carry.items())
                label = Label("slope", c, trait, None, name)
                effects[trait, name] = declare_effect(table, specification, label, unit, link, lean, carried)
            at_zero = total(effects[trait, name].standard * table.standard_zero(name) for name in covariates)
            where, label = self._anchors[trait].zero_mean, Label("trait_mean", c, trait)
            shift = origin + unit * at_zero + total(weight * means[other].user for other, weight in carry.items())
            # A mean is anchored amid the data, since times and covariates of 0 can lie beyond the logit bound.
            if where == "every" and table.known is None:
                means[trait], self._zeros[trait, c] = Parameter(0.0, 0.0), at_zero
            elif where == "last" and is_last and self._can_rebase:
                means[trait] = Parameter(0.0, shift)
            else:
                first_start = 0.0 if trait in _MEAN_SPREADS else lean + (where == "last")
                start = Start(first_start, 0.0, _MEAN_SPREADS.get(trait, 1.5))
                fixed = 0.0 if where == "last" and is_last and table.known is None else None
                means[trait] = table.parameter(label, start, link, shift=shift, scale=unit, fixed=fixed)
            table.report(label, means[trait].user, shown=where != "every")
        slopes = {
            trait: {name: slope for name in covariates if not is_zero(slope := effects[trait, name].standard)}
            for trait in self._scales
        }
        return {trait: mean.standard for trait, mean in means.items()}, slopes
