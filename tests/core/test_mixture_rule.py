"""The files in examples/ pin the format of a score mixture. Never regenerate them."""

import json
import math
import subprocess
import sys
from functools import reduce
from itertools import accumulate
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import multifair as mf
from multifair.core.draws import draw_one
from multifair.core.errors import PolicyFileError

EXAMPLE = Path(__file__).parent / "examples" / "mixture_policy.json"
COLUMNS = ["p_high", "p_low", "p_mid"]


@pytest.fixture
def policy():
    return mf.load(EXAMPLE)


@pytest.fixture
def expected():
    return pd.read_csv(EXAMPLE.with_name("mixture_decisions.csv"), dtype={"id": str})


def test_the_example_gives_its_recorded_decisions(policy, expected):
    batch = policy.predict(expected[COLUMNS], sensitive_features=expected.area, ids=expected.id)
    assert list(batch) == list(expected.adjusted)
    for _, row in expected[::3].iterrows():
        backwards = row[COLUMNS[::-1]].astype(float)
        for scores in list(row[COLUMNS]), backwards, backwards.to_dict():
            assert policy.decide(scores, row.area, row.id) == row.adjusted


def test_the_file_alone_is_enough_to_decide(expected):
    """Follows docs/multiclass-scores.md, in plain Python."""
    document = json.loads(EXAMPLE.read_text())
    for row in expected.to_dict("records"):
        mixture = document["rule"]["mixtures"][document["groups"].index(row["area"])]
        draw = draw_one(document["salt"], row["id"])
        rule = mixture["rules"][sum(total <= draw for total in accumulate(mixture["shares"]))]
        p = [row[name] / sum(row[each] for each in COLUMNS) for name in COLUMNS]
        if "relabel" in rule:
            decided = rule["relabel"][p.index(max(p))]
        else:
            features = [math.log(each + 0.001) for each in p] + p + [1]
            odds = [math.exp(logit) for logit in times(features, mixture["recalibration"])]
            costs = times([each / sum(odds) for each in odds], rule["costs"])
            decided = costs.index(min(costs))
        assert document["classes"][decided] == row["adjusted"]


def times(vector, matrix):
    columns = zip(*matrix, strict=True)
    return [sum(a * b for a, b in zip(vector, column, strict=True)) for column in columns]


@pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")
def test_tied_scores_are_decided_alike_in_any_batch():
    """Optimal rules pass right through tied scores, where a rounding error would show."""
    rng = np.random.default_rng(0)
    y, group = rng.integers(3, size=40_000), rng.integers(2, size=40_000)
    scores = rng.multinomial(4, 0.2 + 0.4 * np.eye(3)[np.where(group * (y == 1), 0, y)]) / 4
    policy = mf.ScoreAdjuster(random_state=0).fit(scores, y, sensitive_features=group).policy_
    ids = np.arange(len(y))
    whole = policy.predict(scores, sensitive_features=group, ids=ids)
    chances = policy.predict_proba(scores, sensitive_features=group)
    assert (chances[ids, whole] > 0).all()
    for part in slice(0, 1), slice(3, 20), slice(None, None, -7):
        given = {"predictions": scores[part], "sensitive_features": group[part]}
        assert (policy.predict(**given, ids=ids[part]) == whole[part]).all()
        assert (policy.predict_proba(**given) == chances[part]).all()
    assert [policy.decide(scores[i], group[i], i) for i in range(1000)] == list(whole[:1000])


def test_decisions_come_as_often_as_predict_proba_says(policy):
    scores, group = np.tile([0.5, 0.3, 0.2], (20_000, 1)), ["city"] * 20_000
    chances = policy.predict_proba(scores[:1], sensitive_features=group[:1])[0]
    decisions = policy.predict(scores, sensitive_features=group, ids=range(20_000))
    assert chances.max() < 1
    assert (decisions[:, None] == policy.classes_).mean(axis=0) == pytest.approx(chances, abs=0.012)


def test_saving_loses_nothing(policy, tmp_path):
    policy.save(tmp_path / "again.json")
    again = json.loads((tmp_path / "again.json").read_text())
    assert again["rule"] == json.loads(EXAMPLE.read_text())["rule"]


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([0.5, 0.5], "2 columns"),
        (0.7, "1 column"),
        ("high", "1 column"),
        ([2.0, -1.5, 0.5], "softmax"),
        ([0.5, np.nan, 0.5], "missing"),
        ([[0.2, 0.3, 0.5]] * 2, "2 rows"),
        ({"p_high": 0.5, "p_low": 0.5, "p_other": 0.0}, "do not name the classes"),
    ],
)
def test_decide_refuses_what_predict_would(policy, scores, message):
    with pytest.raises(mf.InputError, match=message):
        policy.decide(scores, "city")


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("mixtures", 0, "shares", 0), 2.0, "sum to 1"),
        (("mixtures", 0, "rules"), [], "empty"),
        (("mixtures", 0, "rules", 0), {"relabel": [0, 1, 3]}, "positions of classes"),
        (("mixtures", 0, "rules", 0), {"costs": [[0, 1]]}, "shape"),
        (("mixtures", 0, "rules", 0), {}, "missing"),
        (("mixtures", 1, "recalibration", 2, 0), "x", "must be numbers"),
        (("mixtures", slice(1, 2)), [], "each of the 2 groups"),
        (("outcome", "adjusted", 0, 0, 0), 1e6, "does not match"),
        (("evidence", "squares", 0, 0, 0), -1, "negative"),
    ],
)
def test_a_damaged_rule_is_refused(tmp_path, place, value, message):
    document = json.loads(EXAMPLE.read_text())
    reduce(getitem, place[:-1], document["rule"])[place[-1]] = value
    (tmp_path / "policy.json").write_text(json.dumps(document))
    with pytest.raises(PolicyFileError, match=message):
        mf.load(tmp_path / "policy.json")


def test_deciding_needs_no_solver():
    script = (
        f"import sys, multifair; multifair.load({str(EXAMPLE)!r}).decide([.2, .3, .5], 'city', 1);"
        "print({'scipy', 'sklearn', 'pulp', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
