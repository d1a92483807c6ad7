"""The version numbers that keep results of different code apart. A run is added to only under the same ones."""

from typing import NamedTuple


class Engine(NamedTuple):
    generator: int  # raise it when a seed would give another data set
    estimator: int  # raise it when a data set would give other fits, estimates or tests


ENGINE = Engine(generator=1, estimator=2)
