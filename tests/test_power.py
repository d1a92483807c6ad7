"""The sample size for a test, for models with a fixed class count, and under a pilot's uncertainty."""

import pytest
from scipy.special import ndtri
from support import CONFIGS

import lcasim
from lcasim.simulation import aims
from lcasim.streams import digest
from lcasim.study.document import dump

# The classes are as good as known, so the outcome's test is the two-sample z test.
POPULATION = {
    "covariates": {"x": {}},
    "classes": {"shares": [1, 1]},
    "indicators": {"y": {"means": [0, 12], "sds": 1}},
    "outcomes": {"z": {"means": [0.4, 0], "sds": 1}},
}
MODELS = {"with": {"outcomes": ["z"], "method": "naive"}, "without": {}}


def two_sample_n(difference):
    return 4 * ((ndtri(0.975) + ndtri(0.8)) / difference) ** 2


@pytest.fixture
def study(write):
    def written(**keys):
        return write("s.yaml", dump({"population": POPULATION | {"n": 100}, "models": MODELS} | keys))

    return written


def test_the_n_for_an_outcome_is_that_of_the_two_sample_test(study, inline, caplog):
    (answer,) = lcasim.power(study(), test="Z", replications=800).power.to_pylist()
    assert (answer["model"], answer["criterion"], answer["pilot_draws"]) == ("with", "outcome:z", None)
    assert answer["n"] == pytest.approx(two_sample_n(0.4), rel=0.12)
    assert "without has no test of Z" in caplog.text


def test_the_n_for_a_hooks_estimate_is_that_of_the_one_sample_test(cli, study, write, inline):
    source = "def f(data, levels, rng):\n    z = data['z'].to_numpy()\n"
    hooks = write("h.py", source + "    return {'rows': len(z), 'far': (9, 1), 'mean': (-z.mean(), len(z) ** -0.5)}\n")
    population = POPULATION | {"n": 100, "outcomes": {"z": {"means": [0.2, 0.2], "sds": 1}}}
    path = study(population=population, models={"mine": {"analyse": "f"}}, enumeration={"alpha": 0.01})
    (answer,) = lcasim.power(path, test="mean", hooks=hooks, replications=800).power.to_pylist()
    assert (answer["model"], answer["criterion"]) == ("mine", "custom:mean")
    assert answer["n"] == pytest.approx(((ndtri(0.995) + ndtri(0.8)) / 0.2) ** 2, rel=0.12)
    assert "Choose from custom:far, custom:mean" in cli("power", path, "--hooks", hooks, "--test=rows", status=2).stderr
    assert "Use --test" in cli("power", path, "--hooks", hooks, status=2).stderr


def test_a_pilots_draws_give_the_range_of_n(cli, study, inline, caplog, tmp_path):
    draws = [{"outcomes": {"z": {"means": [difference, 0]}}} for difference in (0.8, 0.4, 0.25)]
    path = study(pilot={"digest": digest(POPULATION), "populations": draws})
    (answer,) = lcasim.power(path, test="z", replications=100, out=tmp_path).power.to_pylist()
    assert answer["pilot_draws"] == 3
    assert [answer["pilot_low"], answer["pilot_high"]] == pytest.approx(
        [two_sample_n(0.8), two_sample_n(0.25)], rel=0.35
    )
    options = ["power", path, "--test=z", "--replications=100", "--out", tmp_path]
    assert "a tenth need less than pilot_low" in " ".join(cli(*options).stdout.split())
    edited = cli(*options, "--set=population.outcomes.z.sds=0.5")
    assert "has been edited" in edited.stderr
    assert "pilot_low" not in edited.stdout
    assert lcasim.load_study(path).fingerprint == lcasim.load_study(study()).fingerprint


def test_a_test_is_named_by_any_of_its_parts(study):
    full = {"class_on": ["x"], "outcomes": ["z"], "slopes": {"x": ["y", "z"]}}
    path = study(models={"small": full | {"class_on": []}, "full": full}, compare=[["small", "full"]])
    (condition,) = lcasim.load_study(path).conditions
    small, full = condition.models

    def meant(text, model=full):
        return aims.TestAim(text).trial(condition, model).aim.name

    assert list(map(meant, ["z", "x", "y", "slope:z", "small"])) == [
        *("outcome:z", "class_on:x", "slope:y:x", "slope:z:x", "nested:small")
    ]
    with pytest.raises(lcasim.InputError, match="Give one of slope:y:x, slope:z:x"):
        meant("x", small)


def test_the_n_for_nested_models(inline):
    found = lcasim.power(CONFIGS / "confirmatory.yaml", test="parallel", only=["fourth_item=harder"], replications=100)
    (answer,) = found.power.to_pylist()
    assert (answer["model"], answer["criterion"]) == ("free", "nested:parallel")
    assert 200 < answer["n"] < 1500


def test_a_fixed_class_count_is_named(cli):
    path = CONFIGS / "diagnostic.yaml"
    assert "dina has its class count fixed at 8" in cli("power", path, status=2).stderr
    assert "Give one" in cli("power", path, "--test=x", "--criterion=bic", status=2).stderr
    text = cli("check", path, "--only=noise=0.1", "--only=sample_size=250", "--replications=1").stdout
    assert "The attributes of dina fix its class count at 8" in text
