"""The bootstrap test's size and power, with its draws on binned covariates and on exact ones.

Exits 1 if the size is outside 3 to 7%, or if binning moves a rate by more than three standard errors.
"""

import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed

import lcasim
from lcasim.estimation.estimator import Estimator
from lcasim.simulation.replication import replicate


def rejections(condition, model, exact, replications):
    condition = replace(condition, models=(model,), wants_estimates=False)
    with patch.object(Estimator, "for_draws", property(lambda self: self.exact) if exact else Estimator.for_draws):
        return [replicate(condition, int(number))[-1].figures["blrt_p"] < 0.05 for number in replications]


def main():
    study, failed = lcasim.load_study(Path(__file__).with_suffix(".yaml")), False
    print("| Third class | Model | Draws on | Replications | Rejected, % | Monte Carlo SE |\n|---|---|---|--:|--:|--:|")
    for condition in study.conditions:
        is_null = condition.true_classes == 2
        parts = np.array_split(np.arange(1, study.replications + 1), 50)
        for model in condition.models:
            found = {}
            for exact in (False, True) if model.first.class_on else (False,):
                found[exact] = np.concatenate(
                    Parallel(-1)(delayed(rejections)(condition, model, exact, part) for part in parts)
                )
                rate, count = found[exact].mean(), len(found[exact])
                surface = "no covariate" if not model.first.class_on else "exact x" if exact else "binned x"
                error = np.sqrt(rate * (1 - rate) / count)
                cells = condition.levels["third_class"], model.name, surface, count
                print("|", *(f"{cell} |" for cell in cells), f"{100 * rate:.1f} | {100 * error:.1f} |")
                failed |= is_null and not 0.03 <= rate <= 0.07
            if len(found) == 2:
                gaps = 1.0 * found[True] - found[False]
                failed |= abs(gaps.mean()) > 3 * gaps.std() / np.sqrt(len(gaps))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
