"""Counts: Poisson with a log link, and perhaps with a probability of a structural zero."""

from typing import Any, NamedTuple

import numpy as np

from lcasim.arrays import Floats
from lcasim.families.family import ByClass, Described, Family, Location, Shifts
from lcasim.families.given import Given
from lcasim.formulas.functions import exp, log, log_gamma
from lcasim.formulas.graph import Value, is_zero
from lcasim.model.columns import Answer
from lcasim.model.parameters import Link, Start
from lcasim.model.site import Site
from lcasim.model.variables import Variable

_LARGEST_RATE = 1e15


class Rates(NamedTuple):
    log_rate: Value
    zero_inflation: Value


class Count(Family):
    name, option, reading = "count", "counts", "counts"
    summary = "Indicators that are counts."
    population_keys = ("rates", "zero_inflation")
    model_keys = {"counts": ("poisson", "zero_inflated")}
    titles = {"rate": "Rates", "zero_inflation": "Probabilities of a structural zero"}
    location = Location("rate", logged=True)
    profile_kind, ratio = "rate", "rate ratio"

    def standard_scale(self, centre: Value, spread: Value) -> tuple[Value, Value]:
        return log(centre + 0.1), 1.0

    def declare(self, site: Site) -> Rates:
        origin, _ = self.standard_scale(site.centre, site.spread)
        rate = site.location(site.label("rate"), Start(0.5 * site.lean, -0.2, 1.2), origin=origin, logged=True)
        inflation = 0.0
        if site.option("counts") == "zero_inflated" or site.table.known is not None:
            label, start = site.label("zero_inflation"), Start(-1.5, -1.5, 0.7)
            inflation = site.table.parameter(label, start, Link.ANGLE, shared=site.key(label.kind)).user
        return Rates(origin + rate.standard, inflation)

    def log_density(self, own: Rates, shifts: Shifts, answer: Answer) -> Value:
        log_rate, y, inflation = own.log_rate + shifts[0], answer.value, own.zero_inflation
        rate, kernel = exp(log_rate), y * log_rate - log_gamma(y + 1)
        if is_zero(inflation):
            return kernel - answer.answered * rate
        at_zero = log(inflation + (1 - inflation) * exp(-rate))
        return kernel + answer.equals(0) * at_zero + (answer.answered - answer.equals(0)) * (log(1 - inflation) - rate)

    def moments(self, own: Rates, shifts: Shifts) -> tuple[Value, Value]:
        rate = exp(own.log_rate + shifts[0])
        mean = (1 - own.zero_inflation) * rate
        return mean, mean * (1 + own.zero_inflation * rate)

    def draw(self, own: Rates, shifts: Shifts, cases: int, rng: np.random.Generator) -> Floats:
        rate = np.minimum(exp(own.log_rate + shifts[0]), _LARGEST_RATE)
        return rng.poisson(rate, cases) * (rng.random(cases) >= own.zero_inflation)

    def read(self, given: Given) -> Described:
        values: dict[tuple[str, str | None], Floats] = {("rate", None): given.by_class("rates", least=0)}
        if "zero_inflation" in given:
            values["zero_inflation", None] = given.by_class("zero_inflation", 0, 1)
        return Described(values)

    def write(self, variable: Variable, estimates: ByClass, is_outcome: bool) -> dict[str, Any]:
        return {"rates": estimates("rate"), "zero_inflation": estimates("zero_inflation")}
