"""The studies that the benchmarks time. Those that peers fit have one condition."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml


class Design(NamedTuple):
    name: str
    study: dict[str, Any]
    peers: tuple[str, ...]
    shared: int  # replications that the peers fit too
    starts: int | str = 20

    def write(self, folder: Path) -> Path:
        path = folder / "study.yaml"
        path.write_text(yaml.safe_dump(self.study | {"estimation": {"starts": self.starts}}, sort_keys=False))
        return path


def _study(n, shares, indicators, classes, models=None, **population):
    return {
        "seed": 7,
        "population": {"n": n, "classes": shares, "indicators": indicators, **population},
        "models": models or {"model": {}},
        "enumeration": {"classes": classes},
    }


def _names(prefix, count):
    return [f"{prefix}{number + 1}" for number in range(count)]


def paper(n, threshold, models=("plain", "covariate")):
    """`threshold` is a number, or a reference to a factor."""
    low = f"-{threshold}" if isinstance(threshold, str) else -threshold
    indicators = {"u1-u5": {"thresholds": [low, low, threshold]}, "u6-u10": {"thresholds": [low, threshold, threshold]}}
    blocks = {
        "plain": {},
        "covariate": {"class_on": ["x"]},
        "saturated": {"class_on": ["x"], "direct": {"x": ["u1-u10"]}},
    }
    models = {name: blocks[name] for name in models}
    shares = {"shares": [1, 1, 1], "slopes": {"x": [0.92, 0.92, 0]}}
    return _study(n, shares, indicators, [2, 3, 4], models, covariates={"x": {}})


def paper_with_tests():
    """Study 2 at N 500 and effect 0.92."""
    study = paper(500, "$quality", ("plain", "covariate", "saturated"))
    study["enumeration"] |= {"tests": ["lmr", "blrt"], "rule": "last_significant"}
    return {"factors": {"quality": [2.2, 1.39, 0.85]}, **study}


def categorical(n, items, levels, classes, fitted, missing=0.0, covariates=0):
    """Item probabilities, shares and slopes are drawn at random, once."""
    rng = np.random.default_rng([n, items, levels, classes])
    indicators = {
        f"u{j + 1}": {"probabilities": rng.dirichlet([1.5] * levels, classes).tolist(), "missing": missing}
        for j in range(items)
    }
    names = _names("x", covariates)
    shares = {
        "shares": rng.uniform(1, 3, classes).tolist(),
        "slopes": {name: rng.normal(0, 0.5, classes).tolist() for name in names},
    }
    return _study(n, shares, indicators, fitted, {"model": {"class_on": names}}, covariates={x: {} for x in names})


def profiles(n, variables, classes, covariances, fitted=None):
    rng = np.random.default_rng([n, variables, classes])
    spread = 2.5 / np.sqrt(variables)
    indicators = {
        f"y{j + 1}": {"means": rng.normal(0, spread, classes).tolist(), "sds": rng.uniform(0.8, 1.2, classes).tolist()}
        for j in range(variables)
    }
    correlations = {} if covariances == "zero" else {f"y1-y{variables}": 0.3}
    models = {"model": {"variances": "varying", "covariances": covariances}}
    shares = {"shares": rng.uniform(1, 3, classes).tolist()}
    return _study(n, shares, indicators, fitted or [classes], models, correlations=correlations)


def count_growth(n):
    growth = {"of": _names("y", 5)}
    traits = {
        "intercept": {"means": [0, 0.5, 1.6], "variances": 0},
        "linear": {"means": [0, 0.3, -0.2], "variances": 0},
    }
    models = {"model": {"growth": growth}}
    return _study(n, {"shares": [4, 3, 3]}, {"y1-y5": {"rates": 1}}, [3], models, growth=growth, traits=traits)


def regression(n):
    indicators = {"y": {"means": [0, 2], "variances": [1, 0.5], "slopes": {"x": [0.2, 1.2]}}}
    models = {"model": {"slopes": {"x": ["y"]}, "variances": "varying"}}
    return _study(n, {"shares": [1, 1]}, indicators, [2], models, covariates={"x": {}})


def growth_mixture(n):
    growth = {"of": _names("y", 5)}
    traits = {"intercept": {"means": [0, 3], "variances": 1}, "linear": {"means": [0, 0.5], "variances": 0.2}}
    population = {"growth": growth, "traits": traits, "correlations": {"intercept, linear": 0.3}}
    indicators = {"y1-y5": {"means": 0, "variances": 0.5}}
    return _study(n, {"shares": [1, 1]}, indicators, [2], {"model": {"growth": growth}}, **population)


def factor_mixture(n):
    traits = {"f": {"means": [3, 0], "variances": [0.5, 1], "loadings": {"y1": 1, "y2-y6": 0.8}}}
    models = {"model": {"traits": {"f": _names("y", 6)}, "intercepts": "equal", "trait_variances": "varying"}}
    return _study(n, {"shares": [2, 3]}, {"y1-y6": {"means": 0, "variances": 0.5}}, [2], models, traits=traits)


def transitions(n):
    waves = [_names(wave, 3) for wave in "abcd"]
    classes = {"shares": [3, 2], "transitions": [[0.8, 0.2], [0.25, 0.75]]}
    indicators = {"a1-a3, b1-b3, c1-c3, d1-d3": {"probabilities": [0.2, 0.8]}}
    return _study(n, classes, indicators, [2], {"model": {"waves": waves, "transitions": "equal"}}, waves=waves)


def mixture_rasch(n):
    """What is easy in one class is hard in the other."""
    items = _names("u", 12)
    thresholds = np.linspace(-2, 2, len(items)).tolist()
    indicators = {item: {"thresholds": [value, -value]} for item, value in zip(items, thresholds, strict=True)}
    traits = {"f": {"means": 0, "variances": [1, 0.5], "loadings": {"u1-u12": 1}}}
    models = {"model": {"traits": {"f": items}, "loadings": "unit", "trait_variances": "varying"}}
    return _study(n, {"shares": [3, 2]}, indicators, [2], models, traits=traits)


def diagnostic(n, rule):
    """Each attribute has three items of its own, and each pair shares one."""
    attributes = {
        "a1": ["u1", "u2", "u3", "u10", "u11"],
        "a2": ["u4", "u5", "u6", "u10", "u12"],
        "a3": ["u7", "u8", "u9", "u11", "u12"],
    }
    classes, indicators = {"shares": [3, 1, 1, 1, 1, 1, 1, 3]}, {"u1-u12": {"guess": 0.2, "slip": 0.15}}
    models = {"model": {"attributes": attributes, "rule": rule}}
    return _study(n, classes, indicators, [8], models, attributes=attributes)


_BOTH, _POLCA, _PROFILE = ("poLCA", "StepMix"), ("poLCA",), ("mclust", "scikit-learn")
DESIGNS = [
    *(Design(f"paper, N {n}, threshold {t}", paper(n, t), _BOTH, 3) for n in (300, 1000) for t in (2.2, 0.85)),
    Design("5 binary, N 200, 2 classes", categorical(200, 5, 2, 2, [2]), _BOTH, 10),
    Design("12 of 4 levels, 10% missing, N 1,000, 3-5 classes", categorical(1000, 12, 4, 4, [3, 4, 5], 0.1), _BOTH, 2),
    Design("8 of 3 levels, 3 covariates, N 2,000, 2-4 classes", categorical(2000, 8, 3, 3, [2, 3, 4], 0, 3), _POLCA, 1),
    Design("60 binary, N 2,000, 8 classes", categorical(2000, 60, 2, 8, [8]), _BOTH, 1),
    Design("15 binary, N 100,000, 2 classes", categorical(100_000, 15, 2, 2, [2]), _BOTH, 1),
    Design("paper with 10 direct effects, N 1,000", paper(1000, 0.85, ["saturated"]), (), 3),
    Design("paper with both tests, N 500", paper_with_tests(), (), 30, starts="auto"),
    Design("5 diagonal, N 200, 2 profiles", profiles(200, 5, 2, "zero"), _PROFILE, 10),
    Design("6 diagonal, N 1,000, 4 profiles", profiles(1000, 6, 4, "zero"), _PROFILE, 5),
    Design("6 full, N 1,000, 4 profiles", profiles(1000, 6, 4, "varying"), _PROFILE, 3),
    Design("8 diagonal, N 500, 2-5 profiles", profiles(500, 8, 3, "zero", [2, 3, 4, 5]), _PROFILE, 5),
    Design("30 diagonal, N 20,000, 6 profiles", profiles(20_000, 30, 6, "zero"), _PROFILE, 1),
    Design("15 full, N 5,000, 3 profiles", profiles(5000, 15, 3, "varying"), _PROFILE, 1),
    Design("Poisson growth, 5 waves, N 600, 3 classes", count_growth(600), ("flexmix",), 2),
    Design("regression, N 200, 2 classes", regression(200), ("flexmix",), 2),
    Design("growth mixture, 5 waves, N 500, 2 classes", growth_mixture(500), ("OpenMx",), 2, starts=10),
    Design("factor mixture, 6 indicators, N 800, 2 classes", factor_mixture(800), ("OpenMx",), 2, starts=10),
    Design("transitions, 4 waves of 3 items, N 500, 2 classes", transitions(500), ("depmixS4",), 2),
    Design("mixture Rasch, 12 items, N 1,500, 2 classes", mixture_rasch(1500), ("mirt",), 2, starts=6),
    Design("LCDM, 3 attributes, 12 items, N 10,000", diagnostic(10_000, "lcdm"), ("CDM",), 2, starts=1),
    Design("DINA, 3 attributes, 12 items, N 10,000", diagnostic(10_000, "dina"), ("CDM",), 2, starts=1),
]


def picked(designs, texts):
    """Those whose names contain any of the texts, or all if there is no text."""
    return [design for design in designs if not texts or any(text in design.name for text in texts)]
