import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import multifair as mf
from multifair.core.draws import draw_one

EXAMPLE = Path(__file__).parent / "examples" / "threshold_policy.json"


@pytest.fixture
def policy():
    return mf.load(EXAMPLE)


@pytest.fixture
def document():
    return json.loads(EXAMPLE.read_text())


@pytest.fixture
def expected():
    path = EXAMPLE.with_name("threshold_decisions.csv")
    return pd.read_csv(path, dtype={"id": str}, converters={"score": float})


def test_the_example_gives_its_recorded_decisions(policy, expected):
    batch = policy.predict(expected.score, sensitive_features=expected.region, ids=expected.id)
    single = [policy.decide(row.score, row.region, row.id) for row in expected.itertuples()]
    assert list(batch) == single == list(expected.adjusted)


def test_the_file_alone_is_enough_to_decide(document, expected):
    for row in expected.itertuples():
        bands = document["rule"]["bands"][document["groups"].index(row.region)]
        chance = bands["chances"][sum(row.score > cut for cut in bands["cuts"])]
        assert document["classes"][draw_one(document["salt"], row.id) >= 1 - chance] == row.adjusted


@pytest.mark.parametrize(
    "form",
    [
        np.float32,
        lambda s: [s],
        lambda s: (1 - s, s),
        lambda s: np.array([1 - s, s]) * 1.001,
        lambda s: np.array([[1 - s, s]]),
        lambda s: {"repaid": s, "default": 1 - s},
        lambda s: pd.Series({"p_repaid": s, "p_default": 1 - s}),
    ],
)
def test_one_persons_score_in_any_form(policy, expected, form):
    rows = expected[expected.score.round(3) == expected.score]
    found = [policy.decide(form(row.score), row.region, row.id) for row in rows.itertuples()]
    assert found == list(rows.adjusted)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (np.nan, "missing"),
        (None, "missing"),
        (np.inf, "infinite"),
        ("repaid", "numbers"),
        (73, "from 0 to 1"),
        ([-2.0, 3.0], "logits"),
        ([0.2, 0.3, 0.5], "3 columns"),
        ({"yes": 0.2, "no": 0.8}, "do not name the classes"),
    ],
)
def test_one_bad_score(policy, value, message):
    with pytest.raises(mf.InputError, match=message):
        policy.decide(value, "north")


def test_decisions_come_as_often_as_their_chances(policy):
    scores = np.repeat([0.05, 0.5, 0.95], 30_000)
    rows = {"sensitive_features": ["north"] * len(scores)}
    chances = policy.predict_proba(scores, **rows)[::30_000, 1]
    decided = policy.predict(scores, **rows, random_state=0) == "repaid"
    assert chances[0] == 0 < chances[1] < chances[2] == 1
    assert decided.reshape(3, -1).mean(axis=1) == pytest.approx(chances, abs=0.01)


@pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")
@pytest.mark.parametrize("settings", [{}, {"shrink": True}, {"loss": [[0, 1], [1e4, 0]]}])
def test_a_saved_policy_reports_what_it_does_to_the_fit_rows(tmp_path, settings):
    rng = np.random.default_rng(0)
    group, y, weight = rng.integers(3, size=600), rng.integers(2, size=600), rng.random(600)
    score = rng.normal(y * (1 + group))
    fitted = mf.ScoreAdjuster(**settings).fit(
        score, y, sensitive_features=group, sample_weight=weight
    )
    fitted.policy_.save(tmp_path / "policy.json")
    policy = mf.load(tmp_path / "policy.json")
    chances = policy.predict_proba(score, sensitive_features=group)
    audit = mf.audit(y_true=y, y_pred=chances, sensitive_features=group, sample_weight=weight)
    np.testing.assert_allclose(policy.outcome.adjusted, audit.counts.weight)
    assert policy.share_by_chance == pytest.approx(
        np.average(chances[:, 1] % 1 > 0, weights=weight)
    )
    assert (repr(policy), policy.outlook().gap) == (repr(fitted.policy_), fitted.outlook().gap)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rule: rule["bands"].pop(), "one entry for each group"),
        (lambda rule: rule.update(is_probability="yes"), "true or false"),
        (lambda rule: rule.pop("black_box_cut"), "'black_box_cut' is missing"),
        (lambda rule: rule["bands"][0]["cuts"].reverse(), "'cuts' must rise"),
        (lambda rule: rule["bands"][0]["chances"].pop(), "'chances' must be numbers"),
        (lambda rule: rule["bands"][0].update(chances=[0, 0, 0, 2]), "from 0 to 1"),
        (lambda rule: rule["bands"].reverse(), "do not add up"),
    ],
)
def test_an_edited_rule_is_refused(tmp_path, document, edit, message):
    edit(document["rule"])
    (tmp_path / "policy.json").write_text(json.dumps(document))
    with pytest.raises(mf.PolicyFileError, match=message):
        mf.load(tmp_path / "policy.json")


def test_deciding_imports_no_solver():
    code = (
        "import sys, multifair; multifair.load(sys.argv[1]).decide(0.5, 'north');"
        "print(sorted({'scipy', 'sklearn', 'pulp', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, EXAMPLE], text=True).strip() == "[]"
