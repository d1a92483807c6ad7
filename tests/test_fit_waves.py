"""Repeated measures in a user's file: wide and long, with shared times and each case's own."""

import numpy as np
import pandas as pd
import pytest
from fits import picked, said

import lcasim

GROWTH = {"classes": 2, "starts": 8}


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    times = np.arange(4) + rng.uniform(0, 0.8, (200, 4)) * [0, 1, 1, 1]
    rising = np.arange(200)[:, None] % 3 == 0
    values = rng.normal(size=(200, 1)) + times * (2 * rising + rng.normal(0, 0.3, (200, 1))) + rng.normal(size=(200, 4))
    lost = (rng.random((200, 4)) < 0.3) & (np.arange(4) == 3)
    parts = {"y": np.where(lost, np.nan, values), "t": np.where(lost, np.nan, times)}
    return pd.DataFrame({f"{name}{k}": own[:, k] for name, own in parts.items() for k in range(4)}).assign(
        id=range(200)
    )


def long_form(wide):
    return pd.wide_to_long(wide, ["y", "t"], "id", "wave").dropna().reset_index().sample(frac=1, random_state=0)


def loglik(results):
    return results.fits["loglik"][0].as_py()


@pytest.mark.parametrize(("time", "times"), [("wave", [0, 1, 2, 3]), ("t", "t0-t3")])
def test_long_form_gives_the_fit_of_wide_form_and_saves_a_class_in_every_row(wide, tmp_path, time, times):
    long = long_form(wide)
    across = lcasim.fit(wide, continuous="y0-y3", model={"growth": {"of": "y0-y3", "times": times}}, **GROWTH)
    down = lcasim.fit(long, continuous="y", id="id", time=time, **GROWTH)
    assert loglik(down) == pytest.approx(loglik(across), abs=1e-4)
    assert down.fits["n"][0].as_py() == 200
    down.save(tmp_path / "saved.parquet")
    saved = pd.read_parquet(tmp_path / "saved.parquet")
    np.testing.assert_allclose(saved["p1"], across.posteriors["p1"].to_numpy()[long["id"]], atol=1e-3)

    lcasim.write_fit(down, tmp_path)
    assert (tmp_path / "trajectories.png").exists()
    dropout = (saved["id"] == wide["y3"].isna().idxmax()).to_numpy()  # alone, this case has only three waves
    np.testing.assert_allclose(lcasim.predict(tmp_path, long[dropout])["p1"], saved["p1"][dropout], rtol=1e-6)


def test_a_new_case_at_a_time_that_the_fit_lacked_is_refused(wide, tmp_path):
    lcasim.write_fit(lcasim.fit(long_form(wide), continuous="y", id="id", time="wave", **GROWTH), tmp_path, plots=False)
    with pytest.raises(lcasim.InputError, match="row 2: the fit had no wave at this wave"):
        lcasim.predict(tmp_path, {"id": [1, 1], "wave": [0, 1.5], "y": [0.1, 0.2]})


def test_only_the_times_of_observed_waves_matter(wide):
    options = {"continuous": "y0-y3", "model": {"growth": {"of": "y0-y3", "times": "t0-t3"}}, **GROWTH}
    assert loglik(lcasim.fit(wide.fillna({"t3": 4.5}), **options)) == loglik(lcasim.fit(wide, **options))
    with pytest.raises(lcasim.InputError, match="row 8: y1 has a value but t1 has no time"):
        lcasim.fit(wide.assign(t1=wide["t1"].mask(wide.index == 7)), **options)


@pytest.fixture(scope="module")
def panel():
    rng = np.random.default_rng(0)
    first = rng.random(400) < 0.4
    states = {"a": first, "b": first ^ (rng.random(400) < 0.2)}
    return pd.DataFrame(
        {f"{wave}{j}": rng.binomial(2, 0.15 + 0.7 * own) for wave, own in states.items() for j in (1, 2, 3)}
    )


def test_waves_share_the_categories_that_only_some_of_them_have(panel):
    words = panel.assign(a1=panel["a1"].clip(1), b1=panel["b1"].replace(1, 0)).replace(
        {0: "never", 1: "sometimes", 2: "often"}
    )
    results = lcasim.fit(words, ordinal="a1-a3,b1-b3", model={"waves": ["a1-a3", "b1-b3"]}, **GROWTH)
    for name in ("a1", "b1"):
        levels = picked(results.estimates, "probability", variable=name)["level"]
        assert levels.tolist() == ["never", "sometimes", "often"] * 2
    numbers = panel.assign(a1=panel["a1"].clip(1), b1=panel["b1"].replace(1, 0))
    same = lcasim.fit(numbers, ordinal="a1-a3,b1-b3", model={"waves": ["a1-a3", "b1-b3"]}, **GROWTH)
    assert loglik(results) == pytest.approx(loglik(same))


def test_waves_that_are_coded_differently_are_refused(panel):
    data = panel.assign(b1=panel["b1"].map({0: "red", 1: "green", 2: "blue"}))
    with pytest.raises(lcasim.InputError, match="a1, b1 are waves of one measure, but are coded differently"):
        lcasim.fit(data, items="a1-a3,b1-b3", model={"waves": ["a1-a3", "b1-b3"]}, **GROWTH)


def test_transitions_give_each_wave_its_posteriors_from_either_form(panel):
    across = lcasim.fit(panel, items="a1-a3,b1-b3", model={"waves": ["a1-a3", "b1-b3"]}, **GROWTH)
    shares = across.posteriors.to_pandas().groupby("wave")[["p1", "p2"]].mean().to_numpy()
    table = picked(across.estimates, "transition")["estimate"].to_numpy().reshape(2, 2)
    np.testing.assert_allclose(shares[0] @ table, shares[1], atol=1e-4)
    waves = (
        panel.filter(like=wave).set_axis(["u1", "u2", "u3"], axis=1).assign(year=at) for at, wave in enumerate("ab")
    )
    down = lcasim.fit(pd.concat(waves).reset_index(), items="u1-u3", id="index", time="year", **GROWTH)
    assert loglik(down) == pytest.approx(loglik(across), abs=1e-4)


def test_one_measure_in_long_form_makes_transitions_if_the_block_speaks_of_them(wide):
    options = {"model": {"transitions": "equal"}, **GROWTH}
    down = lcasim.fit(long_form(wide), continuous="y", id="id", time="wave", **options)
    options["model"]["waves"] = ["y0", "y1", "y2", "y3"]
    assert loglik(down) == pytest.approx(loglik(lcasim.fit(wide, continuous="y0-y3", **options)), abs=1e-4)


def test_in_long_form_an_indicator_stands_for_all_its_waves_and_covariates_hold_still(wide):
    long = long_form(wide).assign(odd=lambda own: own["id"] % 2)
    options = {"continuous": "y", "id": "id", "time": "wave", **GROWTH}
    effects = picked(lcasim.fit(long, **options, direct="odd:y").estimates, "direct")
    assert effects["variable"].tolist() == ["y_0", "y_1", "y_2", "y_3"]
    with pytest.raises(lcasim.InputError, match=r"t changes within id .* needs one value for each case"):
        lcasim.fit(long, **options, class_on="t")
    with pytest.raises(lcasim.InputError, match="--direct: t changes over time, so it can affect only the indicators"):
        lcasim.fit(long, **options, direct="t:linear")


def with_stress(wide):
    """Those who miss the last wave have no stress there either."""
    stress = np.random.default_rng(1).normal(size=(200, 4)) + 0 * wide.filter(like="y").to_numpy()
    return wide.assign(
        **{f"s{k}": stress[:, k] for k in range(4)}, **{f"y{k}": wide[f"y{k}"] + stress[:, k] for k in range(4)}
    )


@pytest.mark.parametrize(("time", "times"), [("wave", [0, 1, 2, 3]), ("t", "t0-t3")])
def test_a_covariate_that_changes_acts_on_its_own_wave_and_loses_no_dropout(wide, tmp_path, time, times):
    wide = with_stress(wide)
    model = {"growth": {"of": "y0-y3", "times": times}, "direct": {f"s{k}": f"y{k}" for k in range(4)}}
    across = lcasim.fit(wide, continuous="y0-y3", model=model, **GROWTH)
    filled = lcasim.fit(wide.fillna({"s3": 1.5}), continuous="y0-y3", model=model, **GROWTH)
    long = pd.wide_to_long(wide, ["y", "t", "s"], "id", "wave").dropna().reset_index()
    down = lcasim.fit(long, continuous="y", id="id", time=time, direct="s:y", **GROWTH)
    assert [loglik(down), loglik(across)] == pytest.approx([loglik(filled)] * 2, abs=1e-4)
    np.testing.assert_allclose(picked(down.estimates, "direct")["estimate"], [1] * 4, atol=0.35)

    lcasim.write_fit(down, tmp_path, plots=False)
    assert lcasim.load_study(tmp_path / "study.yaml")
    dropout = wide["y3"].isna().idxmax()
    predicted = lcasim.predict(tmp_path, long[long["id"] == dropout])["p1"]
    np.testing.assert_allclose(predicted, [down.posteriors["p1"][dropout].as_py()] * 3, rtol=1e-6)


def test_a_wave_that_has_a_value_still_needs_its_covariate(wide):
    data = with_stress(wide)
    data.loc[5, "s0"] = np.nan
    results = lcasim.fit(data, continuous="y0-y3", model={"growth": {"of": "y0-y3"}}, direct="s0:y0", classes=1)
    assert results.left_out.counts() == {"s0 is missing": 1}


def test_a_changing_covariate_of_words_has_one_reference_at_every_wave(wide, tmp_path):
    long = long_form(wide).assign(
        odd=lambda own: own["id"] % 2, job=lambda own: np.where(own["t"] % 0.2 < 0.1, "in", "out")
    )
    long.loc[(long["wave"] == 0) & (long["id"] % 5 == 0), "job"] = "out"
    results = lcasim.fit(long, continuous="y", id="id", time="wave", direct="job,odd:y", reference="job=out", **GROWTH)
    effects = picked(results.estimates, "direct", variable="y_2")
    assert set(effects["covariate"]) == {"job_2=in", "odd"}
    lcasim.write_fit(results, tmp_path, plots=False)
    first_rows = ~long["id"].duplicated().to_numpy()
    np.testing.assert_allclose(lcasim.predict(tmp_path, long)["p1"].to_numpy()[first_rows], results.posteriors["p1"])


def test_long_form_says_what_to_do_about_words_years_and_a_forgotten_time(cli, wide, tmp_path, caplog):
    long = long_form(wide).assign(year=lambda own: 2010 + own["wave"], visit=lambda own: "v" + own["wave"].astype(str))
    long.to_csv(tmp_path / "d.csv")
    command = "fit", tmp_path / "d.csv", "--continuous=y", "--id=id", "--classes=1"
    assert "list the waves as in --order visit:" in said(cli(*command, "--time=visit", status=2))
    assert "subtract 2010 from the times" in said(cli(*command, "--time=year"))
    assert "subtract" not in said(cli(*command, "--time=wave"))
    assert "rows share 200 values of id" in said(cli(*command)) + caplog.text
    assert "or YAML such as" in said(cli(*command, "--model=growth", status=2))


def test_one_dummy_of_a_changing_covariate_can_be_named(wide):
    long = long_form(wide)
    long["job"] = np.random.default_rng(0).choice(["full", "none", "part"], len(long))
    results = lcasim.fit(long, continuous="y", id="id", time="wave", direct="job=none:y", classes=1)
    assert picked(results.estimates, "direct")["covariate"].tolist() == [f"job_{wave}=none" for wave in range(4)]
