"""The numbers of a case that formulas can read. Each is 0 where its variable is missing."""

from typing import NamedTuple

import numpy as np

from lcasim.arrays import Floats
from lcasim.formulas.graph import Graph, Value
from lcasim.model.dataset import Dataset
from lcasim.model.scales import Scales, scale_position


class Column(NamedTuple):
    reading: str
    name: str = ""
    number: int = 0

    def read(self, data: Dataset, scales: Scales) -> Floats:
        if self.reading == "evidence":
            assert data.evidence is not None
            return data.evidence[:, self.number]
        values = data.values(self.name)
        if self.reading == "equals":
            return (values == self.number).astype(float)
        if self.reading == "answered":
            return 1.0 - np.isnan(values)
        if self.reading == "standard":
            place = scale_position(scales.variables, self.name)
            values = (values - scales.centres[place]) / scales.spreads[place]
        return np.where(np.isnan(values), 0.0, values)


class Answer(NamedTuple):
    """A case's value of one variable, as formulas."""

    graph: Graph
    name: str

    @property
    def value(self) -> Value:
        return self.graph.column(Column("value", self.name))

    @property
    def standard(self) -> Value:
        """Less its centre, over its spread."""
        return self.graph.column(Column("standard", self.name))

    @property
    def answered(self) -> Value:
        return self.graph.column(Column("answered", self.name))

    def equals(self, number: int) -> Value:
        """1 where it has this value or, for an item, this level number."""
        return self.graph.column(Column("equals", self.name, number))
