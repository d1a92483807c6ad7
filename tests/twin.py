"""The likelihood's plain twin. It reads a model's reported estimates by name, and shares no formula with the product.

A new family needs one entry in PLAIN_FAMILIES, and the contract test then takes it through every latent structure.
"""

from collections.abc import Callable
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logit, logsumexp, softmax

from lcasim.labels import Label

TERMS = ("intercept", "linear", "quadratic", "cubic")


class Site(NamedTuple):
    """One variable in one class. `y` has its numbers, or its level numbers from 0."""

    figure: Callable  # from a kind, and perhaps a level and a default, to its reported value
    shift: Callable  # from a level, or none, to what the covariates and traits add
    levels: tuple
    y: np.ndarray


def chosen(probabilities, y):
    return np.log(sum((y == rank) * p for rank, p in enumerate(probabilities)) + 1e-300)


def nominal(site):
    if len(site.levels) == 2:
        threshold = site.figure("threshold")
        ones = expit(site.shift() + (logit(site.figure("outcome_mean")) if threshold is None else -threshold))
        return chosen([1 - ones, ones], site.y)
    at_zero = [site.figure("probability", level, site.figure("outcome_mean", level)) for level in site.levels]
    odds = [p * np.exp(site.shift(level)) for p, level in zip(at_zero, site.levels, strict=True)]
    return chosen([one / sum(odds) for one in odds], site.y)


def ordinal(site):
    below = [0, *(expit(site.figure("threshold", level) - site.shift()) for level in site.levels[:-1]), 1]
    return chosen([below[rank + 1] - below[rank] for rank in range(len(site.levels))], site.y)


def count(site):
    rate, zeros = site.figure("rate", None, 1) * np.exp(site.shift()), site.figure("zero_inflation", None, 0)
    poisson = np.exp(site.y * np.log(rate) - rate - gammaln(site.y + 1))
    return np.log(zeros * (site.y == 0) + (1 - zeros) * poisson + 1e-300)


def normal_moments(site):
    mean = site.figure("mean", None, site.figure("outcome_mean", None, 0))
    return mean + site.shift(), site.figure("variance", None, site.figure("outcome_variance"))


def normal(site):
    mean, variance = normal_moments(site)
    return -0.5 * (np.log(2 * np.pi * variance) + (site.y - mean) ** 2 / variance)


class PlainFamily(NamedTuple):
    log_density: Callable
    keys: Callable  # of a population's variable, from its linear predictor in each class


PLAIN_FAMILIES = {
    "nominal": PlainFamily(nominal, lambda at: {"thresholds": [-one for one in at]}),
    "ordinal": PlainFamily(ordinal, lambda at: {"thresholds": [[-0.8 - one, 0.9 - one] for one in at]}),
    "count": PlainFamily(count, lambda at: {"rates": np.exp(at).tolist()}),
    "normal": PlainFamily(normal, lambda at: {"means": at, "variances": 0.7}),
}


class Twin:
    """Arrays are (cases, quadrature points), or broadcast to that. Classes count from 1."""

    def __init__(self, specification, classes, values, data):
        self.model, self.values, self.data = specification, values, data
        self.classes = range(1, classes + 1)
        self.x = {name: data.values(name)[:, None] for name in specification.variables.covariates}
        self.variables, self.random = specification.variables.named, specification.traits.random
        loaded = [name for name in self.variables if set(specification.traits_of[name]) & set(self.random)]
        self.closed_form = not specification.waves and all(self.variables[name].family == "normal" for name in loaded)
        dimensions = 0 if self.closed_form else len(self.random)
        points = np.linspace(-6.5, 6.5, 131 if dimensions == 1 else 27)
        weights = np.exp(-0.5 * points**2)
        self.points = np.array(list(product(points, repeat=dimensions)))
        self.weights = np.prod(list(product(weights / weights.sum(), repeat=dimensions)), axis=1)

    def logliks(self):
        return logsumexp(list(self.log_joint().values()), axis=0)

    def log_joint(self):
        """Of each case's answers and each path of classes. Without transitions, a path has one class."""
        waves = [list(names) for names in self.model.waves.indicators] if self.model.waves else [[]]
        waves[-1] += [name for name in self.variables if not any(name in names for names in waves)]
        answers = [{c: self.log_density(names, c) for c in self.classes} for names in waves]
        found = {}
        for path in product(self.classes, repeat=len(waves)):
            logs = np.log(self.first_wave()[path[0] - 1] + 1e-300) + sum(
                own[c] for own, c in zip(answers, path, strict=True)
            )
            for wave in range(1, len(path)):
                logs = logs + np.log(self.transition(path[wave - 1], wave + 1)[path[wave] - 1])
            peak = logs.max(axis=1)
            found[path] = peak + np.log(np.exp(logs - peak[:, None]) @ self.weights)
        return found

    def first_wave(self):
        if self.model.class_on:
            return self.logit_model("class", None, None)
        return [self.values[Label("share", c)] for c in self.classes]

    def transition(self, origin, wave):
        if self.model.waves.transitions_on:
            return self.logit_model("transition", str(origin), wave)
        return [self.values[Label("transition", c, None, str(origin), None, wave)] for c in self.classes]

    def logit_model(self, prefix, origin, wave):
        get = self.values.get
        logits = [
            get(Label(f"{prefix}_intercept", c, None, origin, None, wave), 0)
            + sum(get(Label(f"{prefix}_slope", c, None, None, name, wave), 0) * x for name, x in self.x.items())
            for c in self.classes
        ]
        return softmax(logits, axis=0)

    def log_density(self, names, c):
        logs = np.zeros((len(self.data), len(self.weights)))
        are_joint = self.closed_form and (self.random or self.model.covariances != "zero")
        joint = [name for name in names if are_joint and self.variables[name].family == "normal"]
        for name in (name for name in names if name not in joint):
            own = PLAIN_FAMILIES[self.variables[name].family].log_density(self.site(name, c))
            logs += np.where(np.isnan(self.data.values(name))[:, None], 0, own)
        return logs + self.joint_normal(joint, c)[:, None] if joint else logs

    def site(self, name, c):
        loaded = sum(self.loading(name, trait, c) * self.trait(trait, c) for trait in self.model.traits_of[name])

        def figure(kind, level=None, default=None):
            if kind == "threshold" and self.model.attributes and name in self.model.indicators:
                return -self.diagnostic_logit(name, c)
            return self.values.get(Label(kind, c, name, level), default)

        y = np.nan_to_num(self.data.values(name))[:, None]
        return Site(figure, lambda level=None: self.effects(name, c, level) + loaded, self.variables[name].levels, y)

    def effects(self, target, c, level=None):
        get = self.values.get
        return sum(
            get(Label("slope", c, target, level, name), get(Label("direct", None, target, level, name), 0)) * x
            for name, x in self.x.items()
        )

    def loading(self, name, trait, c):
        growth = self.model.traits.growth
        if not growth or trait not in TERMS or (growth.shape, trait) == ("free", "linear"):
            return self.values[Label("loading", c, name, trait)]
        time = growth.times[growth.waves.index(name)]
        return self.x.get(time, time) ** TERMS.index(trait)

    def trait(self, name, c):
        mean = self.values.get(Label("trait_mean", c, name), 0) + self.effects(name, c)
        if self.closed_form or name not in self.random:
            return mean
        values, vectors = np.linalg.eigh(self.covariance("trait_", self.random, c))
        return mean + self.points @ (vectors * np.sqrt(values.clip(0)))[self.random.index(name)]

    def covariance(self, prefix, names, c):
        matrix = np.diag([self.values.get(Label(f"{prefix}variance", c, name), 0.0) for name in names])
        for (i, one), (j, other) in product(enumerate(names), repeat=2):
            if (value := self.values.get(Label(f"{prefix}covariance", c, one, other))) is not None:
                matrix[i, j] = matrix[j, i] = value
        return matrix

    def joint_normal(self, names, c):
        """A missing value gets a residual of 0 and a variance of 1, apart from all the others."""
        cases, residual = len(self.data), self.covariance("", names, c)
        loadings, gaps = np.zeros((cases, len(names), len(self.random))), np.zeros((cases, len(names)))
        for j, name in enumerate(names):
            mean, residual[j, j] = normal_moments(self.site(name, c))
            gaps[:, j] = self.data.values(name) - np.ravel(mean)
            for trait in set(self.random) & set(self.model.traits_of[name]):
                loadings[:, j, self.random.index(trait)] = np.ravel(self.loading(name, trait, c))
        covariances = loadings @ self.covariance("trait_", self.random, c) @ loadings.transpose(0, 2, 1) + residual
        seen, gaps = ~np.isnan(gaps), np.nan_to_num(gaps)
        covariances = np.where(seen[:, None] & seen[:, :, None], covariances, np.eye(len(names)))
        distances = (gaps * np.linalg.solve(covariances, gaps[:, :, None])[:, :, 0]).sum(axis=1)
        return -0.5 * (seen.sum(axis=1) * np.log(2 * np.pi) + np.linalg.slogdet(covariances)[1] + distances)

    def diagnostic_logit(self, item, c):
        """Profiles count in binary, with the first attribute as the highest digit."""
        matrix, rule = self.model.attributes
        needed = [name for name, items in matrix if item in items]
        digits = format(c - 1, f"0{len(matrix)}b")
        mastered = [name for (name, _), digit in zip(matrix, digits, strict=True) if digit == "1" and name in needed]
        guess, slip = (self.values[Label(kind, None, item)] for kind in ("guess", "slip"))
        if mastered == needed or (rule == "dino" and mastered):
            return logit(1 - slip)
        terms = ["*".join(some) for size in range(1, len(needed)) for some in combinations(mastered, size)]
        return logit(guess) + sum(self.values.get(Label("attribute_effect", None, item, term), 0) for term in terms)
