"""Unordered categories: P(r) is proportional to exp(logit[r] + shift[r]), with both 0 for the first."""

from typing import Any, NamedTuple

import numpy as np

from lcasim.families import items
from lcasim.families.family import ByClass, Described, Family, Location, Shifts
from lcasim.families.given import Given, GivenError, summing_to_one
from lcasim.formulas.functions import log, log_sum_exp, logistic, softmax
from lcasim.formulas.graph import Value, is_zero, total
from lcasim.model.columns import Answer
from lcasim.model.parameters import Start
from lcasim.model.site import Site
from lcasim.model.variables import Variable


class Categories(NamedTuple):
    probabilities: list[Value]
    logits: list[Value]  # of the later categories against the first


class Nominal(Family):
    name, option, reading = "nominal", "items", "categories"
    summary = "Categorical indicators."
    population_keys = ("probabilities", "thresholds")
    titles = {"probability": "Item probabilities"}
    location = Location("threshold", sign=-1)
    profile_kind, ratio = "probability", "odds ratio"
    tilts = True

    def contrasts(self, variable: Variable) -> tuple[str | None, ...]:
        return (None,) if len(variable.levels) == 2 else variable.levels[1:]

    def noun(self, variable: Variable) -> str:
        return "binary" if len(variable.levels) == 2 else "categorical"

    def declare(self, site: Site) -> Categories:
        table = site.table
        levels = site.variable.levels
        threshold = site.label("threshold")
        restricted = any(map(table.is_restricted, items.probability_labels(site)))
        shares_slopes = site.has_covariates and (restricted or site.specification.waves)
        if table.known is not None or not (site.has_traits or shares_slopes or table.is_restricted(threshold)):
            own = self.with_probabilities(items.free_probabilities(site))
            if len(levels) == 2:
                table.report(threshold, items.within_bounds(-own.logits[0]) - site.shifts_at_zero[0])
        else:
            centre, logits = items.observed_logit(site) if len(levels) == 2 else 0.0, []
            for contrast, level in enumerate(self.contrasts(site.variable)):
                label = threshold if level is None else site.label("contrast_threshold", level)
                start = Start(centre + site.lean, centre, items.LOGIT_SPREAD)
                logits.append(site.location(label, start, unit=-1.0, contrast=contrast).standard)
                table.report(label, table.reported[label].value, shown=level is None)
            own = Categories(softmax([0.0, *logits]), logits)
        if site.is_outcome and len(levels) == 2:
            table.report(threshold, table.reported[threshold].value, shown=False)
        return own

    def with_probabilities(self, probabilities: list[Value]) -> Categories:
        return Categories(probabilities, [log(p) - log(probabilities[0]) for p in probabilities[1:]])

    def report(self, site: Site, own: Categories, typical: Shifts) -> None:
        items.report_probabilities(site, self.probabilities(own, typical))

    def probabilities(self, own: Categories, shifts: Shifts) -> list[Value]:
        if all(map(is_zero, shifts)):
            return own.probabilities
        return softmax([0.0, *(logit + shift for logit, shift in zip(own.logits, shifts, strict=True))])

    def log_density(self, own: Categories, shifts: Shifts, answer: Answer) -> Value:
        logits = [logit + shift for logit, shift in zip(own.logits, shifts, strict=True)]
        chosen = total(answer.equals(level) * logit for level, logit in enumerate(logits, 1))
        return chosen - answer.answered * log_sum_exp([0.0, *logits])

    def claims(self, given: Given) -> bool:
        return "probabilities" in given or ("thresholds" in given and not given.is_nested("thresholds"))

    def read(self, given: Given) -> Described:
        """The levels are 0 and 1 for a binary item, and count from 1 where the categories are listed."""
        if len(given) > 1:
            raise GivenError((), "give either thresholds or probabilities.")
        for key in (key for key in given if not given.is_nested(key) and np.size(given[key]) not in (1, given.classes)):
            counts = f"there are {len(given[key])} values for {given.classes} classes"
            raise GivenError((key,), f"{counts}. Give one for each class or, for more categories, a list: [[...]].")
        if given.is_nested("probabilities"):
            rows = enumerate(given.rows("probabilities", 0, 1))
            table = np.array([summing_to_one(row, ("probabilities", c)) for c, row in rows])
            first = 1
        else:
            binary = "thresholds" in given
            ones = logistic(-given.by_class("thresholds")) if binary else given.by_class("probabilities", 0, 1)
            table, first = np.column_stack([1 - ones, ones]), 0
        return items.described(table, first, given.is_outcome)

    def write(self, variable: Variable, estimates: ByClass, is_outcome: bool) -> dict[str, Any]:
        kind = "outcome_mean" if is_outcome else "probability"
        if len(variable.levels) > 2:
            return {"probabilities": np.transpose([estimates(kind, level) for level in variable.levels])}
        ones = estimates(kind, None if is_outcome and len(variable.levels) == 2 else variable.levels[-1])
        # A probability that rounds to 0 or 1 would lose the effect of any covariate.
        extreme = len(variable.levels) == 2 and not 1e-4 < min(ones) <= max(ones) < 1 - 1e-4
        return {"thresholds": estimates("threshold")} if extreme else {"probabilities": ones}
