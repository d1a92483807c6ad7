"""Puts each Q-matrix file's content in the place of its name, so that a run never needs the file again."""

from collections.abc import Iterator, Sequence
from typing import Any

from lcasim.study.condition import Condition
from lcasim.study.document import Place, StudyError
from lcasim.study.factors import read_factors

Matrix = dict[str, list[str]]


def with_q_matrices(root: dict[str, Any], conditions: Sequence[Condition]) -> dict[str, Any] | None:
    """`conditions` are those of the study `root`. None if it names no file."""
    matrices: dict[str, Matrix] = {}
    for place, file, matrix in (found for condition in conditions for found in _files(condition)):
        if matrices.setdefault(file, matrix) != matrix:
            raise StudyError(place, f"{file} is read for two different sets of items. Give each set its own file.")

    def replaced(value: Any, is_q_matrix: bool) -> Any:
        if isinstance(value, dict):
            return {key: replaced(entry, is_q_matrix or key.lower() == "attributes") for key, entry in value.items()}
        if isinstance(value, list):
            return [replaced(entry, is_q_matrix) for entry in value]
        return matrices.get(value, value) if is_q_matrix and isinstance(value, str) else value

    if not matrices:
        return None
    factors = {
        factor.name: {str(level.name): replaced(level.value, True) for level in factor.levels}
        for factor in read_factors(root["factors"])
        if any(replaced(level.value, True) != level.value for level in factor.levels)
    }
    return replaced(root, False) | {"factors": root["factors"] | factors}


def _files(condition: Condition) -> Iterator[tuple[Place, str, Matrix]]:
    settings = condition.settings
    blocks: list[tuple[Place, Any, Any]] = [
        (("population",), settings["population"], condition.population.specification)
    ]
    blocks += [(("models", model.name), settings["models"][model.name], model.whole) for model in condition.models]
    for place, block, specification in blocks:
        if specification.attributes and isinstance(block["attributes"], str):
            matrix = {name: list(items) for name, items in specification.attributes.items}
            yield (*place, "attributes"), block["attributes"], matrix
