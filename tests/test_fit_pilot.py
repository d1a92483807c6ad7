"""Every kind of model, from a fit to its report, its predictions and a study that gives the fit back."""

import numpy as np
import pandas as pd
import pytest
from fits import QUICK, picked, said, survey

import lcasim
from lcasim.study.document import parse

TWO = "classes: {shares: [2, 1]}"
X = "covariates: {x: {mean: 2}}"
WAVES = "waves: [a1-a3, b1-b3]"
Q_MATRIX = "attributes: {add: 'u1-u3,u7', carry: u4-u7}"

# A population, the options and the block that fit it, and what the report must say
KINDS = {
    "mixed": (
        """covariates: {x: {mean: 2}, g: {distribution: choice, values: [a, b, c]}},
        classes: {shares: [2, 1], slopes: {x: [0.3, 0]}}, correlations: {y1-y2: 0.4},
        indicators: {u1: {thresholds: [-1, 1.5], direct: {x: 0.3}, missing: 0.1},
          c: {probabilities: [[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]]},
          o: {thresholds: [[-1, 0], [1, 2]], slopes: {x: [0, 0.4]}},
          k: {rates: [2, 5], zero_inflation: 0.2}, y1-y2: {means: [0, 3], sds: 1}}""",
        "--items u1,c --ordinal o --counts k --continuous y1,y2 --reference g=b",
        "{class_on: [x, g], direct: {x: [u1, c]}, slopes: {x: [o, k]}, counts: zero_inflated, covariances: equal}",
        ["rate ratio", "structural zero", "x has one slope on o in all classes", "Thresholds"],
    ),
    "stepwise": (
        f"""{X}, {TWO}, indicators: {{u1-u6: {{probabilities: [0.85, 0.15]}}}},
        outcomes: {{z: {{means: [0, 1], sds: 1, direct: {{x: 1}}}}, d: {{probabilities: [0.3, 0.6]}}}}""",
        "--items u1-u6",
        "{class_on: x, outcomes: [z, d], direct: {x: [z, d]}}",
        ["(bch)", "class 1 against 2", "Holm's p"],
    ),
    "constraints": (
        f"{TWO}, indicators: {{u1-u5: {{probabilities: [[0.8, 0.2], [0.1, 0.9]]}}}}",
        "--items u1-u5",
        "{fix: {kind: probability, class: 1, variable: u1, level: 2, value: 0.9}, "
        "equal: {kind: probability, class: 2}}",
        ["0.900 (fixed)", "Equal: {kind: probability"],
    ),
    "growth": (
        f"""{X}, {TWO}, growth: {{of: y1-y4}}, indicators: {{y1-y4: {{means: 0, variances: 0.5}}}},
        traits: {{intercept: {{means: [0, 4], variances: 1}},
          linear: {{means: [0.5, 1], variances: 0.2, direct: {{x: 0.2}}}}}},
        correlations: {{'intercept, linear': 0.4}}""",
        "--continuous y1-y4",
        "{growth: {of: y1-y4, shape: free}, direct: {x: linear}}",
        ["To identify the curve", "Trait covariances", "Loadings"],
    ),
    "binary growth": (
        f"""{TWO}, growth: {{of: u1-u5}}, indicators: {{u1-u5: {{thresholds: 1}}}},
        traits: {{intercept: {{means: [3, 0]}}, linear: {{means: [0, -0.3]}}}}""",
        "--items u1-u5",
        "{growth: {of: u1-u5}}",
        ["share their thresholds", "0.000 (fixed)"],
    ),
    "count growth": (
        f"""{TWO}, growth: {{of: k1-k4}}, indicators: {{k1-k4: {{rates: 1}}}},
        traits: {{intercept: {{means: [0.5, 1.5]}}, linear: {{means: [0, 0.2]}}}}""",
        "--counts k1-k4",
        "{growth: {of: k1-k4}}",
        ["Trait means"],
    ),
    "factor": (
        f"""{TWO}, indicators: {{y1-y4: {{means: 1, variances: 0.4}}}},
        traits: {{f: {{means: [0, 4], variances: [1, 0.5], loadings: {{y1-y4: 0.8}}}}}}""",
        "--continuous y1-y4",
        "{traits: {f: y1-y4}, intercepts: equal, trait_variances: varying}",
        ["the loading of y1 is 1", "y1 f 1.000 (fixed)"],
    ),
    "rasch": (
        f"""{TWO}, indicators: {{u1-u4: {{thresholds: [-2, 2]}}, u5-u8: {{thresholds: [2, -2]}}}},
        traits: {{f: {{loadings: {{u1-u8: 1}}}}}}""",
        "--items u1-u8",
        "{traits: {f: u1-u8}, loadings: unit}",
        ["its loadings are 1", "at its class's trait means"],
    ),
    "transitions": (
        f"""{X}, {WAVES}, indicators: {{'a1-a3, b1-b3': {{probabilities: [0.9, 0.1]}}}},
        classes: {{shares: [2, 1], transitions: [[0.7, 0.3], [0.2, 0.8]], transition_slopes: {{x: [0.5, 0]}}}}""",
        "--items a1-a3,b1-b3",
        f"{{{WAVES}, transitions_on: x}}",
        ["wave 1 to 2 class 1", "class 1 against 2, at wave 2", "The same at every wave"],
    ),
    "diagnostic": (
        f"{Q_MATRIX}, classes: {{shares: [3, 1, 2, 4]}}, indicators: {{u1-u7: {{guess: 0.2, slip: 0.1}}}}",
        "--items u1-u7",
        f"{{{Q_MATRIX}, rule: dina}}",
        ["2 carry 0.", "4 add, carry 0.", "classed as masters", "Guessing and slipping"],
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_is_reported_predicts_and_comes_back_from_its_study(cli, tmp_path, write, kind):
    population, options, block, phrases = KINDS[kind]
    options = [*options.split(), "--model", block, "--classes=2", "--starts=8", "--keep=*"]
    cli(
        "generate",
        write("s.yaml", f"population: {{n: 1000, {population}}}"),
        "--replication=1",
        "--out",
        tmp_path / "d.csv",
    )
    text = said(cli("fit", tmp_path / "d.csv", *options, "--out", tmp_path / "a", "--save", tmp_path / "saved.parquet"))
    assert [phrase for phrase in phrases if phrase not in text] == []
    predicted = lcasim.predict(tmp_path / "a", tmp_path / "d.csv").to_pandas()
    pd.testing.assert_frame_equal(predicted, pd.read_parquet(tmp_path / "saved.parquet")[predicted.columns])

    study = tmp_path / "a" / "study.yaml"
    assert len(parse(study.read_text(), "").root["pilot"]["populations"]) == 20
    large = lcasim.load_study(study, ["population.n=20000", "enumeration.classes=[2]"], replications=1)
    again = lcasim.run(large, tmp_path / "b", jobs=1, html=False).estimates.to_pandas()
    before = pd.read_parquet(tmp_path / "a" / "estimates.parquet")
    keys = ["kind", "class", "variable", "covariate", "wave"]
    # A study gives probabilities where the covariates are 0, and names levels in its own way.
    shifted = (
        ("probability", "transition", "outcome_mean", "outcome_difference") if "x" in block.replace("fix", "") else ()
    )
    before, again = (
        own[~own["kind"].isin(shifted)].assign(rank=lambda one: one.groupby(keys, dropna=False).cumcount())
        for own in (before, again)
    )
    both = before.merge(again, on=[*keys, "rank"], suffixes=("", "_again")).dropna(subset="se")
    assert len(both) >= 5
    np.testing.assert_allclose(both["true_value"], both["estimate"], rtol=2e-3, atol=2e-3)
    assert ((both["estimate"] - both["estimate_again"]).abs() / both["se"]).max() < 1


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    data, folder = survey(), tmp_path_factory.mktemp("pilot")
    data = data.assign(**{"age, years": 40 + 8 * data["x"] + 6 * data["z"], "old": 1 * (data["x"] > 0.5)})
    results = lcasim.fit(data, **QUICK, class_on=["x", "age, years", "old"])
    lcasim.write_fit(results, folder, plots=False)
    return data, results, folder / "study.yaml"


def test_the_study_keeps_the_correlations_of_the_covariates(pilot):
    data, _, path = pilot
    generated = lcasim.generate(lcasim.load_study(path, ["population.n=40000"]), 1).to_pandas()
    np.testing.assert_allclose(
        generated[["x", "age_years", "old"]].corr(), data[["x", "age, years", "old"]].corr(), atol=0.06
    )


def test_the_drawn_populations_spread_as_the_standard_errors_say(pilot):
    _, results, path = pilot
    drawn = parse(path.read_text(), "").root["pilot"]["populations"]
    chances = np.array([[own["probabilities"] for own in one["indicators"].values()] for one in drawn])
    fitted = picked(results.estimates, "probability", level="1")
    scores = (chances.transpose(0, 2, 1).reshape(20, -1) - fitted["estimate"].to_numpy()) / fitted["se"].to_numpy()
    assert (scores.mean(), scores.std()) == pytest.approx((0, 1), abs=0.2)


def test_an_edited_pilot_study_is_never_replaced(tmp_path):
    results = lcasim.fit(survey(), **QUICK)
    lcasim.write_fit(results, tmp_path, plots=False)
    edited = (tmp_path / "study.yaml").read_text() + "seed: 4\n"
    (tmp_path / "study.yaml").write_text(edited)
    lcasim.write_fit(results, tmp_path, plots=False)
    assert (tmp_path / "study.yaml").read_text() == edited
    assert lcasim.load_study(tmp_path / "study-new.yaml").seed == 0


def test_correlations_that_a_study_cannot_reach_are_said_to_shrink(pilot, tmp_path, caplog):
    data = survey(200)
    data = data.assign(age=data["x"].rank() / 200, old=1 * (data["x"] > 0))  # closer than a normal age could be
    lcasim.write_fit(lcasim.fit(data, **QUICK, class_on="age,old"), tmp_path, plots=False)
    assert "correlations are 0.9 times the pilot's" in caplog.text
    assert "correlations are 0.9 times the pilot's" in (tmp_path / "study.yaml").read_text()
