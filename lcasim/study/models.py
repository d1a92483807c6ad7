"""From a model block to a model. Studies and `lcasim fit` both come through here."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from lcasim.families import FAMILIES, family_for
from lcasim.latent.quadrature import MAX_DIMENSIONS, MAX_STATES, quadrature
from lcasim.mixture.layout import layout_of
from lcasim.mixture.model import Method, Model
from lcasim.model.constraints import ConstraintError
from lcasim.model.specification import Effects, Specification, Traits
from lcasim.model.variables import Variable, Variables
from lcasim.selection.plan import EVERY_COUNT
from lcasim.study import latent_blocks
from lcasim.study.constraint_blocks import read_constraints
from lcasim.study.document import Place, StudyError
from lcasim.study.model_block import FAMILY_KEYS, ModelSection
from lcasim.study.naming import Catalogue
from lcasim.study.sections import StartCounts
from lcasim.study.steps import in_steps

# Keys that mean something only beside one of some others.
_NEEDS = {
    **dict.fromkeys(("loadings", "trait_variances", "trait_covariances", "improper"), ("traits", "growth")),
    **dict.fromkeys(("measurement", "transitions", "transitions_on"), ("waves",)),
    "intercepts": ("traits",),
    "residuals": ("growth",),
    "rule": ("attributes",),
    "truth": ("analyse",),
}
_CLASHES = {
    ("waves", "growth"): "a growth curve stays in one class, and transitions change it",
    ("attributes", "waves"): "transitions between attribute profiles are not supported",
    ("attributes", "growth"): "the attributes already decide each item's probabilities",
    ("attributes", "traits"): "the attributes already decide each item's probabilities",
    ("attributes", "slopes"): "each profile would need its own slope; `direct` gives one for all",
}


def resolve_model(
    name: str, section: ModelSection, catalogue: Catalogue, place: Place, outcome_method: Method = "one_step"
) -> Model:
    """`outcome_method` is the default where there are outcomes. Raises StudyError."""
    _check_keys(section, place)
    _check_family_keys(section, catalogue, place)
    whole = _Resolver(section, catalogue, place).specification()
    method = section.method or (outcome_method if whole.outcomes else "one_step")
    starts = None if section.starts is None else tuple(fixed_starts(section.starts, (*place, "starts")).items())
    return replace(in_steps(name, whole, method, section, (*place, "method")), starts=starts)


def check_class_counts(model: Model, wanted: tuple[int, ...], place: Place) -> None:
    """Refuse a model that has none of these counts, is past a limit, or has a constraint that cannot be met."""
    counts = model.class_counts(wanted)
    if not counts:
        culprit = max(model.whole.constraints, key=lambda one: max(one.named_classes, default=0))
        raise StudyError(place, f"the constraint {culprit.text} names a class beyond {max(wanted)}. Fit more classes.")
    states = counts[-1] * len(quadrature(layout_of(model.first).dimensions, 1)[1])
    if states > MAX_STATES:
        raise StudyError(
            place, f"{states:,} latent states are past the limit of {MAX_STATES:,}. Use fewer classes or traits."
        )
    if model.whole.constraints:
        try:
            for classes in counts:
                model.labels(classes)
        except ConstraintError as error:
            raise StudyError((*place, "fix" if error.constraint.values else "equal"), str(error)) from None


def fixed_starts(starts: StartCounts, place: Place) -> dict[int, int]:
    """By class count. The others are automatic."""
    by_count = starts if isinstance(starts, dict) else {str(EVERY_COUNT): starts}
    for key in (key for key in by_count if not key.isdecimal()):
        raise StudyError((*place, key), "these keys are class counts. Write such as {4: 1}.")
    return {int(count): number for count, number in by_count.items() if isinstance(number, int)}


def _check_keys(section: ModelSection, place: Place) -> None:
    defaults = type(section).model_fields
    if section.analyse:
        raise StudyError((*place, "analyse"), "a hook takes the place of a fit in a study only. Remove this.")
    for key, others in _NEEDS.items():
        if getattr(section, key) != defaults[key].default and not any(getattr(section, other) for other in others):
            raise StudyError((*place, key), f"this goes with {' or '.join(others)}. Add that, or remove this.")
    for (first, second), reason in _CLASHES.items():
        if getattr(section, first) and getattr(section, second):
            raise StudyError((*place, second), f"this cannot go with {first}, as {reason}. Remove one.")
    if section.loadings == "unit" and not section.traits:
        raise StudyError((*place, "loadings"), "a curve's loadings follow from its times and shape. Remove this.")


def _check_family_keys(section: ModelSection, catalogue: Catalogue, place: Place) -> None:
    declared = {variable.family for variable in catalogue.variables.responses}
    for key, (family, choices) in FAMILY_KEYS.items():
        if getattr(section, key) != choices[0] and family.name not in declared:
            raise StudyError((*place, key), f"no variable is declared as {family.name}. Declare one, or remove this.")


class _Resolver:
    def __init__(self, section: ModelSection, catalogue: Catalogue, place: Place) -> None:
        self._section, self._catalogue, self._place = section, catalogue, place
        named = catalogue.variables.named
        available = [
            variable.name for variable in catalogue.variables.responses if variable.name not in catalogue.outcomes
        ]
        used = set(self._names("indicators", available, "indicator") or available)
        self._outcomes = tuple(self._names("outcomes", catalogue.outcomes, "outcome"))
        recast = set(self._names("as_continuous", [*used, *self._outcomes], "indicator"))
        for name in (
            name
            for name in recast
            if len(FAMILIES[named[name].family].contrasts(named[name])) > 1 and not named[name].levels[0].isdecimal()
        ):
            raise StudyError((*place, "as_continuous"), f"the categories of {name} have no order. Declare it ordinal.")
        self._responses = {
            one.name: Variable(one.name, family_for("numbers").name) if one.name in recast else one
            for one in catalogue.variables.responses
            if one.name in used or one.name in self._outcomes
        }
        self._indicators = {name: variable for name, variable in self._responses.items() if name in used}

    def specification(self) -> Specification:
        section, catalogue, place = self._section, self._catalogue, self._place
        traits, waves, attributes = self._traits(), None, None
        if section.waves:
            waves = latent_blocks.read_waves(section.waves, self._indicators, catalogue, (*place, "waves"))
            covariates = catalogue.covariates(section.transitions_on, (*place, "transitions_on"))
            waves = waves._replace(
                measurement=section.measurement, transitions=section.transitions, transitions_on=covariates
            )
            if waves.measurement == "equal":
                latent_blocks.check_equal_measurement(waves, self._indicators, (*place, "waves"))
        if section.attributes:
            attributes = latent_blocks.read_attributes(
                section.attributes, section.rule, self._indicators, catalogue, (*place, "attributes")
            )
        class_on = catalogue.covariates(section.class_on, (*place, "class_on"))
        direct, slopes = (self._effects(key, getattr(section, key), traits) for key in ("direct", "slopes"))
        for covariate, target in sorted({*direct} & {*slopes})[:1]:
            raise StudyError(
                (*place, "slopes"), f"the effect of {covariate} on {target} is also under direct. Keep one."
            )
        times = traits.growth.times if traits.growth else ()
        used = {*class_on, *(name for name, _ in direct + slopes), *(waves.transitions_on if waves else ()), *times}
        variables = Variables(
            tuple(self._responses.values()), catalogue.variables.only([str(name) for name in used]).predictors
        )
        # Keys that change nothing take their defaults, so that models that differ only there share their fits.
        linear = [name for name, variable in self._responses.items() if FAMILIES[variable.family].linear]
        indicators = sum(name not in self._outcomes for name in linear)
        families = {FAMILIES[variable.family] for variable in self._responses.values()}
        specification = Specification(
            variables,
            tuple(name for name in variables.covariates if name in class_on),
            direct,
            slopes,
            section.variances if indicators else "equal",
            section.covariances if indicators > 1 else "zero",
            tuple(name for name in self._responses if name in self._outcomes),
            (section.outcome_variances or section.variances) if indicators < len(linear) else "equal",
            tuple((key, getattr(section, key)) for key, (family, _) in FAMILY_KEYS.items() if family in families),
            traits,
            waves,
            attributes,
        )
        for refusal in _trait_refusals(specification):
            raise StudyError((*place, "traits" if traits.factors else "growth"), refusal)
        return replace(specification, constraints=tuple(read_constraints(section, specification, catalogue, place)))

    def _names(self, key: str, known: list[str] | tuple[str, ...], role: str) -> list[str]:
        return self._catalogue.names(getattr(self._section, key), known, role, (*self._place, key))

    def _traits(self) -> Traits:
        section, catalogue, place, growth = self._section, self._catalogue, self._place, None
        if section.growth:
            growth = latent_blocks.read_growth(section.growth, self._indicators, catalogue, (*place, "growth"))
            growth = growth._replace(constant_residuals=section.residuals == "constant")
        factors = tuple(
            (name, tuple(catalogue.names(texts, self._indicators, "indicator", (*place, "traits", name))))
            for name, texts in section.traits.items()
        )
        for name in (name for name, indicators in factors if not indicators):
            raise StudyError((*place, "traits", name), "this trait has no indicators. List them.")
        latent_blocks.check_trait_names(
            [*(growth.terms if growth else ()), *section.traits], catalogue, (*place, "traits")
        )
        keys = section.loadings, section.intercepts or "varying", section.trait_variances, section.trait_covariances
        return Traits(factors, growth, *keys, section.improper)

    def _effects(self, key: str, given: Mapping[str, list[str]], traits: Traits) -> Effects:
        targets, catalogue = [*self._responses, *traits.indicators], self._catalogue
        pairs = {
            (column, target)
            for text, texts in given.items()
            for column in catalogue.covariates([text], (*self._place, key, text))
            for target in catalogue.names(
                texts, targets, "indicator or trait" if traits.indicators else "indicator", (*self._place, key, text)
            )
        }
        return tuple(sorted(pairs))


def _trait_refusals(specification: Specification) -> Iterator[str]:
    traits, dimensions = specification.traits, layout_of(specification).dimensions
    for name, variable in specification.variables.named.items():
        if specification.traits_of[name] and len(FAMILIES[variable.family].contrasts(variable)) > 1:
            yield f"{name} has categories with no order for a trait to follow. Declare it ordinal."
    if traits.random and specification.covariances != "zero":
        yield "the traits already make the indicators covary. Remove `covariances`."
    if dimensions > MAX_DIMENSIONS:
        yield f"{dimensions} traits would be integrated numerically, past the limit of {MAX_DIMENSIONS}. Use fewer."
    if dimensions and traits.improper:
        yield "a variance can be negative only where all the traits' indicators are continuous. Remove `improper`."
    by_class = traits.intercepts == "equal" or "varying" in (traits.loadings, traits.variances, traits.covariances)
    if specification.waves and (by_class or any(target in traits.indicators for _, target in specification.slopes)):
        yield "a trait over waves is a random intercept, the same in every class. Remove the keys that vary it."
