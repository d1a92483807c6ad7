"""One response in one class: what a family needs to know in order to ask for its parameters."""

from collections.abc import Hashable
from dataclasses import dataclass

from lcasim.formulas.functions import exp
from lcasim.formulas.graph import Value, is_zero
from lcasim.labels import Label
from lcasim.model.parameters import Link, Parameter, ParameterTable, Start
from lcasim.model.specification import Specification
from lcasim.model.variables import Variable


@dataclass
class Site:
    """A *shift* is what covariates and traits add to a response's linear predictor, in standard units."""

    table: ParameterTable
    specification: Specification
    variable: Variable
    class_number: int
    lean: float  # from 1 in the first class to -1 in the last, to set the first start's classes apart
    shifts_at_zero: list[Value]  # where the covariates and traits are 0, for each of the family's contrasts
    rebasing: Value = 0.0  # what is added to a reported location when another class is numbered last

    @property
    def is_outcome(self) -> bool:
        return self.variable.name in self.specification.outcomes

    @property
    def is_growth_wave(self) -> bool:
        growth = self.specification.traits.growth
        return growth is not None and self.variable.name in growth.waves

    @property
    def has_traits(self) -> bool:
        return bool(self.specification.traits_of[self.variable.name])

    @property
    def has_covariates(self) -> bool:
        return bool(self.specification.covariates_of(self.variable.name))

    @property
    def centre(self) -> Value:
        """The variable's mean in the data."""
        return self.table.centre(self.variable.name)

    @property
    def spread(self) -> Value:
        return self.table.spread(self.variable.name)

    def option(self, key: str) -> str | None:
        return dict(self.specification.options).get(key)

    def label(self, kind: str, level: str | None = None) -> Label:
        return Label(kind, self.class_number, self.variable.name, level)

    def key(self, kind: str, rank: int = 0, across_classes: bool = False, across_waves: bool = False) -> Hashable:
        """What a parameter is shared by: with its other waves under equal measurement, and perhaps more widely."""
        name = None if across_waves else self.specification.measured_as[self.variable.name]
        return kind, rank, name, None if across_classes else self.class_number

    def location(
        self,
        label: Label,
        start: Start,
        link: Link = Link.BOUNDED,
        *,
        origin: Value = 0.0,
        unit: Value = 1.0,
        contrast: int = 0,
        above: Value | None = None,
        below: Value | None = None,
        logged: bool = False,
    ) -> Parameter:
        """An intercept, which users read as origin + unit * (standard + the shift at zero).

        Growth and `intercepts: equal` share or fix it. If it lies `above` or `below` another, its standard value is
        the gap, and between two it is the share of the way.
        """
        common = self.is_growth_wave or (self.has_traits and self.specification.traits.intercepts == "equal")
        anchored = self.is_growth_wave and not self.variable.levels
        if common:  # the traits' means set the classes apart
            start = Start(start.centre, start.centre)
        shift, scale = origin + unit * self.shifts_at_zero[contrast], unit
        if above is not None and below is not None:
            link, shift, scale, start = Link.ANGLE, above, below - above, Start(spread=0.5)
        elif above is not None:
            link, shift, scale = Link.SQUARE, above, 1.0
        elif below is not None:
            link, shift, scale, start = Link.SQUARE, below, -1.0, Start(1.0, 1.0, 0.3)
        found = self.table.parameter(
            label,
            start,
            link,
            shift=shift,
            scale=scale,
            shared=self.key("location", self._rank(label), common, self.is_growth_wave),
            fixed=float(logged) if anchored else None,
            logged=logged,
        )
        added = unit * self.rebasing * (contrast + 1)
        reported = found.user if is_zero(added) else found.user * exp(added) if logged else found.user + added
        self.table.report(label, reported, shown=not anchored)
        return found

    def _rank(self, label: Label) -> int:
        return self.variable.levels.index(label.level) if label.level else 0
