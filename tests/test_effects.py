"""The share of variation that each factor explains, against plain analyses of variance."""

from itertools import combinations, product

import numpy as np
import pyarrow as pa
import pytest

from lcasim.summary.effects import SCHEMA, effect_sizes

LEVELS = {"n": [300, 500, 1000], "quality": ["high", "low"], "model": ["a", "b", "c", "d"]}
FACTORS = list(LEVELS)


def crossed(values):
    rows = [dict(zip(LEVELS, levels, strict=True)) for levels in product(*LEVELS.values())]
    return pa.Table.from_pylist(rows).append_column("y", pa.array(np.ravel(values), pa.float64()))


def shares(table, factors=FACTORS):
    return {row["term"]: row["eta_squared"] for row in effect_sizes(table, factors, "y").to_pylist()}


def noise():
    return np.random.default_rng(1).normal(size=(3, 2, 4)) + np.arange(4)


def test_a_balanced_design_gives_the_textbook_sums_of_squares():
    y = noise() - noise().mean()

    def means(*kept):
        return y.mean(axis=tuple({0, 1, 2} - set(kept)), keepdims=True)

    effects = {FACTORS[a]: means(a) for a in range(3)}
    for a, b in combinations(range(3), 2):
        effects[f"{FACTORS[a]}:{FACTORS[b]}"] = means(a, b) - means(a) - means(b)
    expected = {term: np.mean(effect**2) / y.var() for term, effect in effects.items()}
    assert shares(crossed(noise())) == pytest.approx(expected, abs=1e-8)
    assert list(shares(crossed(noise()))) == list(expected)
    assert shares(crossed(1e6 + 1e-3 * noise())) == pytest.approx(expected, abs=1e-5)


def test_missing_cells_give_type_two_sums_of_squares():
    table = crossed(noise()).take([row for row in range(24) if row not in (0, 1, 2, 3, 9, 22)])
    rows, y = table.to_pylist(), table["y"].to_numpy()

    def unexplained(terms):
        columns = [np.ones(len(y))]
        for term in terms:
            cells = [tuple(row[name] for name in term) for row in rows]
            columns += [[cell == one for cell in cells] for one in set(cells)]
        design = np.array(columns, float).T
        return np.mean((y - design @ np.linalg.lstsq(design, y)[0]) ** 2) / y.var()

    terms, expected = [*combinations(FACTORS, 1), *combinations(FACTORS, 2)], {}
    for term in terms:
        others = [other for other in terms if any(name not in other for name in term)]
        expected[":".join(term)] = unexplained(others) - unexplained([*others, term])
    assert shares(table) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("unknown", [None, np.nan, np.inf])
def test_rows_without_a_value_are_left_out(unknown):
    values = [unknown, *noise().ravel()[1:]]
    assert shares(crossed(values)) == shares(crossed(noise()).slice(1))


def test_a_factor_left_with_one_level_has_no_rows():
    y = noise()
    y[:, 1] = np.nan
    found = shares(crossed(y))
    assert list(found) == ["n", "model", "n:model"]
    assert sum(found.values()) == pytest.approx(1)
    assert shares(crossed(y), ["quality"]) == {}


def test_one_factor_with_repeated_rows():
    table = pa.table({"model": ["a", "a", None, None], "y": [0, 2, 4, 6]})
    assert shares(table, ["model"]) == pytest.approx({"model": 16 / 20})


@pytest.mark.parametrize("values", [[0] * 24, [0.3, 0.1 + 0.2] * 12, [None] * 24])
def test_no_variation_gives_no_rows(values):
    assert effect_sizes(crossed(values), FACTORS, "y") == SCHEMA.empty_table()
