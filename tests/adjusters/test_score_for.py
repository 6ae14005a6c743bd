"""A score for the first class does what the same score does when that class is the second."""

import json

import numpy as np
import pytest
from scipy.special import expit

import multifair as mf

rng = np.random.default_rng(0)
group, good = rng.choice(["a", "b"], 1500), rng.random(1500) < 0.6
logit = rng.normal(size=1500) + (good - 0.5) * np.where(group == "a", 2.5, 1.5) + (group == "b") / 2
chance, points = expit(logit).round(2), (600 + 50 * logit).round()
y, rows = np.where(good, "approved", "denied"), {"sensitive_features": group}
costs = np.array([[0.0, 1.0], [3.0, 0.0]])


def fit(score, **settings):
    return mf.ScoreAdjuster(score_for="approved", random_state=0, **settings).fit(score, y, **rows)


@pytest.mark.parametrize("score", [chance, points, np.column_stack([chance, 1 - chance])])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": costs, "constraint": "parity", "shrink": True},
        {"loss": costs, "constraint": None, "single_threshold": True},
        {"tolerance": 0.15, "confidence": 0.9},
    ],
)
def test_it_mirrors_a_score_for_the_second_class(score, settings):
    first = fit(score, **settings)
    mirrored = settings | {"loss": costs[::-1, ::-1]} if "loss" in settings else settings
    same = score if score.ndim == 1 else score[:, ::-1]
    second = mf.ScoreAdjuster(random_state=0, **mirrored).fit(same, good, **rows)
    np.testing.assert_array_equal(first.counts_.weight, second.counts_.weight[:, ::-1, ::-1])
    ours, theirs = first.predict_proba(score, **rows), second.predict_proba(same, **rows)
    assert abs(ours - theirs[:, ::-1]).mean() < (0.02 if "confidence" in settings else 1e-9)
    assert first.outlook().accuracy == pytest.approx(second.outlook().accuracy, abs=0.005)
    assert first.policy_.share_changed == pytest.approx(second.policy_.share_changed, abs=0.01)
    assert not first.policy_.concerns()


@pytest.mark.parametrize("score", [chance, points])
def test_a_loaded_policy_reads_the_score_the_same_way(score, tmp_path):
    adjuster = fit(score)
    adjuster.policy_.save(tmp_path / "p.json")
    policy, ids = mf.load(tmp_path / "p.json"), range(1500)
    decided = adjuster.predict(score, **rows, ids=ids).tolist()
    assert policy.predict(score, **rows, ids=ids).tolist() == decided
    assert list(map(policy.decide, score, group, ids)) == decided
    assert (decided == y).mean() > 0.7
    again = policy.read_labelled(score, y, group).counts
    np.testing.assert_array_equal(again.weight, policy.counts.weight)
    assert not mf.monitor(policy, score, **rows, y_true=y).drifted
    heading, table = policy.sections()[1:3]
    assert "deciding 'approved'" in heading and table.chance.iloc[[0, -1]].tolist() == [0, 1]


def test_two_probabilities_are_read_as_the_one_was():
    policy, pairs = fit(chance).policy_, np.column_stack([chance, 1 - chance])
    decided = policy.predict(chance, **rows, ids=range(1500)).tolist()
    assert policy.predict(pairs, **rows, ids=range(1500)).tolist() == decided
    assert list(map(policy.decide, pairs, group, range(1500))) == decided


def test_unprocess_validate_and_frontier_take_it():
    assert (
        mf.unprocess(points, y, **rows, score_for="approved").predict(points, **rows) == y
    ).mean() > 0.8
    adjuster = mf.ScoreAdjuster(score_for="approved")
    table = mf.validate(adjuster, points, y, **rows).table
    assert table.accuracy_before.min() > 0.75 and table.accuracy_after.min() > 0.7
    curve = mf.frontier(adjuster, points, y, **rows, held_out=(points, y, group)).table
    np.testing.assert_allclose(curve.held_out_accuracy, curve.accuracy, atol=1e-6)


@pytest.mark.parametrize(
    ("score", "labels", "score_for", "message"),
    [
        (chance, y, None, "score_for='approved'"),
        (-points, y, "approved", "score_for='denied'"),
        (chance, y, "Approved", "score_for has 'Approved', not among"),
        (np.full((1500, 3), 1 / 3), np.arange(1500) % 3, 0, "needs two classes, not 3"),
    ],
)
def test_refusals_name_the_way_out(score, labels, score_for, message):
    with pytest.raises(mf.InputError, match=message):
        mf.ScoreAdjuster(score_for=score_for).fit(score, labels, **rows)


@pytest.mark.parametrize("value", [None, "other"])
def test_a_file_must_name_one_of_its_classes(value, tmp_path):
    path = tmp_path / "p.json"
    fit(chance).policy_.save(path)
    document = json.loads(path.read_text())
    document["rule"]["score_for"] = value
    path.write_text(json.dumps(document))
    with pytest.raises(mf.InputError, match="'score_for' must be one of the classes"):
        mf.load(path)
