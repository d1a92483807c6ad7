"""Small made-up surveys for the tests of `lcasim fit`."""

import numpy as np
import pandas as pd

QUICK = {"items": "u1-u6", "classes": 2, "starts": 8}


def survey(n=600, seed=0, classes=2):
    """Six items, with x and region predicting class, and z as an outcome."""
    rng = np.random.default_rng(seed)
    x, region = rng.normal(size=n), rng.choice(["east", "north", "west"], n)
    logits = np.column_stack([0.8 + 0 * x, 0.8 * x + 0.5 * (region == "north"), -0.5 - 0.5 * x])[:, :classes]
    truth = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    chances = np.array([[0.88] * 6, [0.12] * 6, [0.9, 0.9, 0.9, 0.1, 0.1, 0.1]])[truth]
    items = pd.DataFrame(1 * (rng.random((n, 6)) < chances), columns=[f"u{j}" for j in range(1, 7)])
    return items.assign(x=x, region=region, z=0.5 * truth + rng.normal(size=n), truth=truth)


def picked(table, kind=None, **wanted):
    frame = table.to_pandas()
    for column, value in (wanted | ({"kind": kind} if kind else {})).items():
        frame = frame[frame[column] == value]
    return frame.reset_index(drop=True)


def said(result):
    return " ".join(result.output.split())
