"""The hooks of hooks.yaml. Each is given an Arrow table, the factors' values and a numpy generator."""

import numpy as np

ITEMS = [f"u{number}" for number in range(1, 7)]


def add_careless_answers(data, levels, rng):
    columns = {name: data[name].to_numpy() for name in data.column_names}
    careless = rng.random(len(data)) < levels["careless"]
    for item in ITEMS:
        columns[item] = np.where(careless, rng.integers(0, 2, len(data)), columns[item])
    return columns


def split_at_half(data, levels, rng):
    is_high = sum(data[item].to_numpy() for item in ITEMS) > len(ITEMS) / 2
    high, low = data["z"].to_numpy()[is_high], data["z"].to_numpy()[~is_high]
    se = np.sqrt(high.var(ddof=1) / len(high) + low.var(ddof=1) / len(low))
    return {"difference": (high.mean() - low.mean(), se)}
