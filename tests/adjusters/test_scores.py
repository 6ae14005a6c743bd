"""ScoreAdjuster with two classes, as a user meets it."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone

import multifair as mf

rng = np.random.default_rng(0)
group, y = rng.choice(["a", "b", "c"], 1500), rng.integers(2, size=1500)
logit = rng.normal(size=1500) + (y - 0.5) * np.where(group == "a", 2.5, 1.5) + 0.5 * (group == "b")
score = expit(logit)


def fit(scores=score, labels=y, groups=group, weight=None, **settings):
    adjuster = mf.ScoreAdjuster(random_state=0, **settings)
    return adjuster.fit(scores, labels, sensitive_features=groups, sample_weight=weight)


def chances(adjuster, scores=score):
    return adjuster.predict_proba(scores, sensitive_features=group)


@pytest.mark.parametrize(
    "scores",
    [
        score.tolist(),
        score.astype(np.float32),
        pd.DataFrame({"risk": score}),
        np.column_stack([1 - score, score]),
        np.column_stack([1 - score, score]) * rng.uniform(0.999, 1.001, (1500, 1)),
        pd.DataFrame({"p_1": score, "p_0": 1 - score}),
        logit,
        600 + 50 * logit,
        -np.exp(-logit),
        logit * 1e-30,
        logit * 1e300,
    ],
)
def test_only_the_order_of_the_scores_matters(scores):
    np.testing.assert_allclose(chances(fit(scores), scores), chances(fit()), atol=1e-8)


@pytest.mark.parametrize("scores", [score, score.round(2), 600 + 50 * logit])
def test_rounding_on_the_way_changes_no_decision(scores):
    adjuster = fit(scores)
    text = pd.Series(scores).to_csv(index=False, float_format="%.8g")
    for copy in scores.astype(np.float32), pd.read_csv(io.StringIO(text)):
        np.testing.assert_array_equal(chances(adjuster, copy), chances(adjuster, scores))


def test_a_cut_avoids_the_round_number_between_two_scores():
    adjuster = fit([0.2, 0.4] * 2, [0, 1] * 2, list("aabb"))
    decided = [adjuster.policy_.decide(s, "a") for s in (0.3, np.float32(0.3), 0.1 + 0.2)]
    assert decided == [0, 0, 0]


def test_neighbouring_floats_are_parted():
    close = [1.0, np.nextafter(1.0, 2)] * 2
    adjuster = fit(close, [0, 1] * 2, list("aabb"))
    assert adjuster.predict(close, sensitive_features=list("aabb")).tolist() == [0, 1, 0, 1]


def test_a_weight_is_a_number_of_copies():
    copies = np.arange(1500) % 4
    repeated = fit(*(np.repeat(column, copies) for column in (score, y, group)))
    np.testing.assert_allclose(chances(fit(weight=copies)), chances(repeated), atol=1e-8)
    np.testing.assert_allclose(chances(fit(weight=copies * 1e-9)), chances(repeated), atol=1e-8)


def test_a_fair_and_optimal_black_box_is_left_alone():
    scores = [0.0] * 10 + [0.4] * 2 + [0.7] * 2 + [1.0] * 10
    labels = [0] * 9 + [1] + [0, 1] * 2 + [0] + [1] * 9
    policy = fit(scores * 2, labels * 2, np.repeat(["a", "b"], 24)).policy_
    assert policy.share_changed == policy.share_by_chance == 0
    assert [policy.decide(s, "a") for s in (0.49, 0.51)] == [0, 1]


def test_a_group_with_one_class_is_reported_and_new_scores_keep_their_label():
    with pytest.warns(mf.ThinDataWarning, match="group 'd' with true class 1"):
        adjuster = fit([*score, 0.1, 0.2], [*y, 0, 0], [*group, "d", "d"], tolerance=0.5)
    assert [adjuster.policy_.decide(s, "d") for s in (0.3, 0.9)] == [0, 1]
    assert np.isfinite(adjuster.outlook().gap)


@pytest.mark.parametrize("constant", [0.3, 700])
def test_a_score_that_tells_nothing_gives_a_warning(constant):
    with pytest.warns(mf.CollapseWarning, match="ignores the model"):
        fit(np.full(1500, constant))


@pytest.mark.filterwarnings("error")
def test_a_score_on_its_own_scale_is_compared_with_the_best_single_threshold():
    points = 600 + 50 * logit
    policy = fit(points, tolerance=0.05).policy_
    baseline = fit(points, constraint=None, single_threshold=True)
    before = baseline.predict(points, sensitive_features=group)
    assert baseline.policy_.share_changed == 0
    assert policy.share_changed == pytest.approx(abs(chances(policy, points)[:, 1] - before).mean())
    np.testing.assert_array_equal(policy.read_labelled(points, y, group).predicted, before)
    table = mf.validate(mf.ScoreAdjuster(), points, y, sensitive_features=group, cv=2).table
    assert table.accuracy_before.to_numpy() == pytest.approx((before == y).mean())
    assert "best single threshold" in " ".join(repr(policy).split())


def test_words_come_back_and_the_favourable_one_can_be_named():
    words = np.array(["repaid", "unpaid"])[y]
    adjuster = fit(labels=words, constraint="opportunity", only_classes="repaid")
    assert set(adjuster.predict(score, sensitive_features=group)) == {"repaid", "unpaid"}
    after = mf.audit(y_true=words, y_pred=chances(adjuster), sensitive_features=group)
    assert after.gap("opportunity", "repaid") < 1e-9 < after.gap("opportunity", "unpaid")


def test_shrink_leaves_like_groups_alike_and_still_corrects_unlike_ones():
    fair = expit(rng.normal(size=1500) + 1.5 * (y - 0.5))
    grid = np.linspace(0.01, 0.99, 99)

    def unlikeness(adjuster):
        each = [adjuster.predict_proba(grid, sensitive_features=[g] * 99)[:, 1] for g in "abc"]
        return np.ptp(each, axis=0).mean()

    assert unlikeness(fit(fair, shrink=True)) < unlikeness(fit(fair)) / 2
    before, after = (
        mf.audit(y_true=y, y_pred=decided, sensitive_features=group).gap()
        for decided in ((score > 0.5) * 1, chances(fit(shrink=True)))
    )
    assert after < before / 2


def test_the_program_can_be_written(tmp_path):
    adjuster = fit()
    adjuster.write_lp(tmp_path / "a.lp", adjuster.encode(score, y, group))
    assert "above_2_0" in (tmp_path / "a.lp").read_text()
    with pytest.raises(mf.InputError, match="keeps none"):
        adjuster.write_lp(tmp_path / "a.lp")


def test_every_parameter_survives_a_clone():
    settings = mf.LabelAdjuster().get_params()
    assert mf.ScoreAdjuster().get_params() == settings | {
        "single_threshold": False,
        "score_for": None,
    }
    marked = {name: f"my {name}" for name in mf.ScoreAdjuster().get_params()}
    assert clone(mf.ScoreAdjuster(**marked)).get_params() == marked


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scores": 1 - score}, "wrong way round"),
        ({"scores": -logit}, "taken to rise with class 1.*score_for=0"),
        ({"scores": np.column_stack([score, 1 - score])}, "wrong way round"),
        ({"scores": np.column_stack([-logit, logit])}, "logits"),
        ({"scores": np.append(np.nan, score[1:])}, "1 missing"),
        ({"scores": np.append(np.inf, score[1:])}, "1 infinite"),
        ({"scores": group}, "numbers"),
        ({"scores": score[1:]}, "length"),
        ({"labels": np.ones(1500, dtype=int)}, "one class"),
        ({"labels": np.zeros(1500, dtype=int), "scores": logit}, "one class"),
        ({"labels": np.arange(1500) % 3}, "3 classes"),
        ({"weight": np.zeros(1500)}, "no rows"),
        ({"single_threshold": True}, "constraint=None"),
        ({"single_threshold": "no", "constraint": None}, "True or False"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(mf.InputError, match=message):
        fit(**arguments)


def test_scores_on_another_scale_than_at_fit_time_are_refused():
    for wrong in logit, 100 * score:
        with pytest.raises(mf.InputError, match="fitted on scores from 0 to 1"):
            chances(fit(), wrong)
    with pytest.raises(mf.InputError, match="not a probability"):
        chances(fit(logit), np.column_stack([1 - score, score]))
