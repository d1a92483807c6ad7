"""Models and populations that make no sense, or are past a limit, are refused with the reason."""

import pytest
from support import condition

from lcasim.study.document import StudyError, parse

POPULATION = """\
population:
  n: 100
  covariates: {x: {}, t1-t3: {}}
  classes: {shares: [1, 1]}
  indicators:
    u1-u12: {probabilities: [0.8, 0.2]}
    y1-y4: {means: [0, 2], sds: 1}
    c1-c2: {probabilities: [[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]]}
  outcomes: {z: {means: [0, 1], sds: 1}}
"""
WAVES = "indicators: u1-u4, waves: [u1-u2, u3-u4]"
Q_MATRIX = "indicators: u1-u6, attributes: {a: u1-u3, b: u4-u6}"
ELEVEN_ATTRIBUTES = "attributes: {" + ", ".join(f"a{j}: u{j}" for j in range(1, 12)) + "}"
CURVE = "growth: {of: y1-y4}"
MOVES = "classes: {shares: [1, 1], transitions: [[0.8, 0.2], [0.3, 0.7]]}"


def keys(text):
    return parse(f"{{{text}}}", "test").root


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        ("loadings: varying", "goes with traits or growth"),
        ("transitions_on: x", "goes with waves"),
        ("intercepts: equal", "goes with traits"),
        ("residuals: constant", "goes with growth"),
        ("rule: dina", "goes with attributes"),
        (f"{WAVES}, growth: {{of: u1-u4}}", "stays in one class"),
        (f"{Q_MATRIX}, waves: [u1-u3, u4-u6]", "not supported"),
        (f"{Q_MATRIX}, growth: {{of: u1-u6}}", "already decide"),
        (f"{Q_MATRIX}, traits: {{f: u1-u6}}", "already decide"),
        (f"{Q_MATRIX}, slopes: {{x: u1}}", "its own slope"),
        ("indicators: u13", "no indicator u13"),
        ("outcomes: y1", "no outcome y1"),
        ("class_on: w", "no covariate w"),
        ("indicators: u1-u4, direct: {x: y1}", "no indicator y1"),
        ("direct: {x: u1}, slopes: {x: u1}", "also under direct"),
        ("counts: negative_binomial", "poisson"),
        ("starts: {two: 5}", "class counts"),
        ("method: bch", "no later step"),
        (f"{WAVES}, class_on: x, method: ml", "one class for each case"),
        ("class_on: x, direct: {x: u1}, method: ml", "bias its direct effects"),
        ("growth: {of: [y1, u1]}", "must be alike"),
        ("growth: {of: y1-y3, times: [0, t2, t3]}", "mix numbers and columns"),
        ("growth: {of: y1-y4, times: t1-t3}", "3 times for 4 waves"),
        ("growth: {of: y1-y3, times: [0, 2, 1]}", "must rise"),
        ("growth: {of: y1-y3, times: t1-t3, shape: free}", "cannot have their own"),
        ("growth: {of: y1-y3, shape: cubic}", "4 or more waves"),
        ("growth: {of: y1-y4, random: quadratic}", "no quadratic term"),
        ("traits: {f: []}", "no indicators"),
        ("traits: {x: y1-y4}", "cannot be called x"),
        (f"{CURVE}, traits: {{linear: u1-u4}}", "cannot be called linear"),
        ("traits: {f: c1-c2}", "no order"),
        ("traits: {f: y1-y4}, covariances: equal", "already make the indicators covary"),
        ("traits: {f: u1-u4}, improper: true", "can be negative only"),
        ("traits: {f: u1-u3, g: u4-u6, h: u7-u9, i: u10-u12}", "limit of 3"),
        ("traits: {f: u1-u3, g: u4-u6, h: u7-u9}", "limit of 4,096"),
        (f"{WAVES}, traits: {{f: u1-u4}}, loadings: varying", "same in every class"),
        ("indicators: u1-u4, waves: [u1-u4]", "from 2 to 100 waves"),
        ("indicators: u1-u3, waves: [u1-u2, u2-u3]", "more than one wave"),
        ("waves: [u1-u2, u3-u4]", "in no wave"),
        ("indicators: u1-u3, waves: [u1-u2, u3]", "measurement: varying"),
        ("indicators: [u1, y1], waves: [u1, y1]", "must be alike"),
        ("indicators: y1-y4, attributes: {a: y1-y4}", "right or wrong"),
        ("indicators: u1-u4, attributes: {a: u1-u3}", "u4 needs no attribute"),
        (ELEVEN_ATTRIBUTES, "limit of 10 attributes"),
    ],
)
def test_a_model_is_refused(block, reason):
    with pytest.raises(StudyError, match=reason) as caught:
        condition(POPULATION, models={"m": keys(block)}, enumeration={"classes": [1, 2, 9]})
    assert caught.value.place[:2] == ("models", "m")


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("direct: {x: u1}", "direct: {x: u2}", "special case"),
        ("indicators: u1-u4", "indicators: u1-u5", "special case"),
        ("", "", "special case"),
        ("outcomes: z", "outcomes: z, method: bch", "in one step"),
    ],
)
def test_a_comparison_is_refused(first, second, reason):
    with pytest.raises(StudyError, match=reason):
        condition(POPULATION, models={"a": keys(first), "b": keys(second)}, compare=[["a", "b"]])


@pytest.mark.parametrize(
    ("indicator", "reason"),
    [
        ("", "exactly one of"),
        ("rates: 1, means: 0, sds: 1", "exactly one of"),
        ("probabilities: 0.5, thresholds: 1", "either thresholds or probabilities"),
        ("probabilities: 0.5, zero_inflation: 0.1", "cannot go with"),
        ("probabilities: [0.5, 1.2]", "at most 1"),
        ("probabilities: [[0.5, 0.2], [0.5, 0.5]]", "sum to 0.7"),
        ("probabilities: [[1], [1]]", "two or more categories"),
        ("thresholds: [-1, 0, 1]", r"3 values for 2 classes.*\[\["),
        ("thresholds: [[0, 1], [0]]", "same length"),
        ("thresholds: [[1, 0], [0, 1]]", "must rise"),
        ("rates: -1", "at least 0"),
        ("rates: [[1, 2]]", "inner brackets"),
        ("rates: 1, skewness: 1", "only a continuous variable"),
        ("means: 0", "either sds or variances"),
        ("means: 0, sds: 0", "more than 0"),
        ("sds: 1, cuts: [1, 0]", "cuts that rise"),
        ("sds: 1, skewness: 3, kurtosis: 1", "nearest|least"),
        ("sds: 1, direct: {x: [1, 2]}", "use slopes"),
        ("sds: 1, direct: {w: 1}", "no covariate w"),
        ("sds: 1, direct: {x: 1}, slopes: {x: [1, 2]}", "out of direct"),
        ("sds: 1, direct: {x: 1}, slopes: {'x, t1': [1, 2]}", "out of direct"),
        ("sds: 1, missing: 1", "less than 1"),
        ("sds: 1, missing: {rate: 0.1, slopes: {w: 1}}", "no variable w"),
        ("guess: 0.2, slip: 0.1", "go with attributes"),
    ],
)
def test_an_indicator_is_refused(indicator, reason):
    with pytest.raises(StudyError, match=reason) as caught:
        condition(
            "", population=parse(POPULATION, "test").root["population"] | keys(f"indicators: {{v: {{{indicator}}}}}")
        )
    assert caught.value.place[:3] == ("population", "indicators", "v")


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ("classes: null", "classes is missing"),
        ("classes: {shares: [1, 1], intercepts: [0, 0]}", "either shares or intercepts"),
        ("classes: {shares: [1, 0]}", "Remove that class"),
        (f"classes: {{shares: {[1] * 50}}}", "limit is 49 classes"),
        ("n: 10000000", "limit is 200,000,000 cells"),
        ("indicators: {y1-y301: {sds: 1}}", "limit is 300"),
        ("indicators: {u1-u99999999: {probabilities: 0.5}}", "limit|up to|from 1 to"),
        ("outcomes: {x: {sds: 1}}", "already in use"),
        ("covariates: {x: {p: 0.3}}", "takes only"),
        ("covariates: {x: {distribution: uniform, low: 2}}", "above low"),
        ("covariates: {x: {distribution: choice, values: [a, a]}}", "different values"),
        ("covariates: {x: {distribution: choice, values: [a, 1]}}", "mix numbers and text"),
        ("covariates: {x: {distribution: choice, values: [a, b], probabilities: [1]}}", "1 for 2 values"),
        ("correlations: {y1: 0.3}", "two or more"),
        ("correlations: {'y1, x': 0.3}", "join indicators, or traits"),
        ("correlations: {t1-t3: [0.3, 0.1]}", "one number"),
        ("correlations: {y1-y4: -0.5}", "nearest possible are 0.66 times"),
        ("covariates: {x: {}, d: {distribution: bernoulli, p: 0.1}}, correlations: {'x, d': 0.9}", "0.58"),
        ("traits: {f: {}}", "needs loadings"),
        ("traits: {f: {sds: 1, variances: 1, loadings: {y1: 1}}}", "either sds or variances"),
        (f"{CURVE}, traits: {{linear: {{loadings: {{y1: 1}}}}}}", "Remove them"),
        (f"{CURVE}, traits: {{cubic: {{means: 1}}}}", "has it as a term"),
        ("growth: {of: y1-y4, random: intercept}", "if it has a variance"),
        ("growth: {of: y1-y4, shape: free}", "loadings from times"),
        (MOVES, "go together"),
        ("indicators: {y1-y2: {sds: 1}}, waves: [y1, y2]", "go together"),
        (f"indicators: {{y1-y2: {{sds: 1}}}}, waves: [y1, y2], {MOVES.replace('0.7', '0.2')}", "sum to 0.5"),
        (f"indicators: {{y1-y2: {{sds: 1}}}}, waves: [y1, y2], {MOVES.replace(', 0.7', '')}", "2 by 2"),
        (f"indicators: {{y1-y2: {{sds: 1}}}}, waves: [y1, y2], {MOVES}, correlations: {{y1-y2: 0.3}}", "by a trait"),
        (f"indicators: {{y1-y4: {{sds: 1}}}}, waves: [y1-y2, y3-y4], {MOVES}, {CURVE}", "cannot go with growth"),
        ("dropout: 0.1", "two or more waves"),
        (f"{CURVE}, dropout: [0.1, 0.2]", "one for each wave after the first"),
        ("indicators: {u1-u3: {guess: 0.2}}, attributes: {a: u1-u3}", "either slip or effects"),
        ("indicators: {u1-u3: {guess: 0.6, slip: 0.6}}, attributes: {a: u1-u3}", "would harm"),
        ("indicators: {u1-u3: {guess: 0.2, effects: {b: 1}}}, attributes: {a: u1-u3}", "no attribute of u1 called b"),
        ("indicators: {u1-u3: {sds: 1}}, attributes: {a: u1-u3}", "right or wrong"),
        ("indicators: {u1-u2: {guess: 0.2, slip: 0.1}}, attributes: {a: u1, b: u2}", "2 values for 4 attribute"),
        (ELEVEN_ATTRIBUTES, "limit of 10 attributes"),
    ],
)
def test_a_population_is_refused(changes, reason):
    with pytest.raises(StudyError, match=reason) as caught:
        condition("", population=parse(POPULATION, "test").root["population"] | keys(changes))
    assert caught.value.place[0] == "population"
