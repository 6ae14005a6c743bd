import numpy as np
import pandas as pd
import pytest

import multifair as mf

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")


@pytest.fixture
def rows(table):
    return pd.concat([table] * 20, ignore_index=True)


@pytest.fixture
def policy(rows):
    adjuster = mf.LabelAdjuster(tolerance=0.1, random_state=0)
    return adjuster.fit(rows.y_pred, rows.y, sensitive_features=rows.group).policy_


def watch(policy, rows, **options):
    options.setdefault("y_true", rows.y)
    return mf.monitor(policy, rows.y_pred, sensitive_features=rows.group, **options)


def test_the_fit_rows_show_no_change_and_the_fitted_gap(policy, rows):
    result = watch(policy, rows)
    assert result.drifted is False and result.moved.empty
    assert result.table.change.abs().max() < 1e-12
    assert (result.gap, result.accuracy) == pytest.approx((0.1, 0.65))
    assert result.gap_interval[0] < 0.1 < result.gap_interval[1]
    assert "No drift" in repr(result) and "<p>" in result._repr_html_()


def test_a_drop_in_accuracy_needs_labels_and_is_named_and_sized(policy, rows):
    worse = rows.assign(y_pred=rows.y_pred.mask(rows.group == "A", np.roll(rows.y_pred, 30)))
    assert not watch(policy, worse, y_true=None).drifted
    result = watch(policy, worse)
    assert set(result.moved.group) == {"A"}
    drop = result.moved.set_index("check").loc["model accuracy"]
    assert (drop.at_fit, drop.now, drop.rows) == pytest.approx((0.8, 0.6, 600))
    assert drop.low < -0.2 < drop.high < 0
    assert "model accuracy" in repr(result) and "-0.200" in repr(result)


def test_the_gap_is_that_of_an_audit_of_the_decisions(policy, rows):
    new = rows.sample(500, random_state=0)
    weight = np.random.default_rng(0).random(500)
    chances = policy.predict_proba(new.y_pred, sensitive_features=new.group)
    audit = mf.audit(
        y_true=new.y, y_pred=chances, sensitive_features=new.group, sample_weight=weight
    )
    result = watch(policy, new, sample_weight=weight)
    assert (result.gap, result.accuracy) == pytest.approx((audit.gap(), audit.accuracy))
    assert result.gap_interval == pytest.approx(audit.gap_interval())


def test_the_parity_gap_needs_no_labels(rows):
    adjuster = mf.LabelAdjuster("parity").fit(rows.y_pred, rows.y, sensitive_features=rows.group)
    new = rows.assign(y_pred=rows.y_pred.mask(rows.group == "A", "low"))
    result = watch(adjuster, new, y_true=None)
    assert result.gap == pytest.approx(2 / 3) and np.isnan(result.accuracy)
    assert set(result.moved.check) == {"predictions", "decisions"}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_shift_in_scores_that_keeps_the_top_class_shows_in_the_decisions(n_classes):
    rng = np.random.default_rng(0)
    scores, group = rng.dirichlet(np.ones(n_classes), 3000), rng.integers(2, size=3000)
    y = (rng.random(3000)[:, None] > scores.cumsum(axis=1)).sum(axis=1)
    costs = (1 - np.eye(n_classes)) * np.arange(n_classes, 0, -1)[:, None] ** 1.5
    adjuster = mf.ScoreAdjuster(tolerance=0.05, loss=costs).fit(scores, y, sensitive_features=group)
    assert not mf.monitor(adjuster, scores, sensitive_features=group, y_true=y).drifted
    sharper = scores**4 / (scores**4).sum(axis=1, keepdims=True)
    assert set(mf.monitor(adjuster, sharper, sensitive_features=group).moved.check) == {"decisions"}


def test_a_score_that_is_no_probability_is_cut_where_the_policy_cuts_it():
    rng = np.random.default_rng(0)
    y, group = rng.integers(2, size=(2, 2000))
    score = rng.normal(600 + 80 * y, 50)
    adjuster = mf.ScoreAdjuster().fit(score, y, sensitive_features=group)
    same = mf.monitor(adjuster, score, sensitive_features=group, y_true=y)
    assert same.table.query("check == 'predictions'").change.abs().max() < 1e-12
    assert mf.monitor(adjuster, score - 30, sensitive_features=group).drifted


def test_one_row_is_no_drift_and_no_clean_bill_of_health(policy, rows):
    result = watch(policy, rows.head(1))
    assert not result.drifted and np.isnan(result.gap)
    assert "say nothing of the groups that they lack: 'B'" in " ".join(repr(result).split())


def test_a_group_or_class_that_vanishes_is_drift(policy, rows):
    assert set(watch(policy, rows[rows.group == "A"]).moved.check) == {"group mix"}
    result = watch(policy, rows[rows.y != "low"])
    assert "true classes" in set(result.moved.check) and "no labelled rows" in repr(result)
    assert not result.table.rate.str.contains("| true 'low'", regex=False).any()


@pytest.mark.parametrize(
    ("column", "check"),
    [("group", "unseen group"), ("y_pred", "unseen prediction"), ("y", "unseen true class")],
)
def test_one_unseen_label_is_drift(policy, rows, column, check):
    rows.loc[0, column] = "<new>"
    result = watch(policy, rows)
    assert result.moved[["check", "rows"]].to_numpy().tolist() == [[check, 1]]
    assert result.n_rows == 1200 and result.moved.now.item() == pytest.approx(1 / 1200)
    assert "<new>" in repr(result) and "<new>" not in result._repr_html_()
    weight = (rows.index > 0).astype(float)
    assert not watch(policy, rows, sample_weight=weight).drifted


def test_a_batch_of_nothing_but_strangers(policy):
    result = mf.monitor(policy, ["low"], sensitive_features=["C"], y_true=["low"])
    assert result.drifted and result.moved.group.tolist() == ["C"]
    assert "cannot decide" in " ".join(repr(result).split())


def test_intersections_are_matched_by_column_name(rows):
    rows["age"] = np.arange(len(rows)) // 60 % 2
    adjuster = mf.LabelAdjuster().fit(
        rows.y_pred, rows.y, sensitive_features=rows[["group", "age"]]
    )
    rows.loc[0, "age"] = 7
    result = mf.monitor(adjuster, rows.y_pred, sensitive_features=rows[["age", "group"]])
    assert result.moved.group.tolist() == [("A", 7)] and "('A', 7)" in repr(result)


@pytest.mark.parametrize("blank", [None, np.nan, "", pd.NA])
def test_labels_that_depend_on_the_prediction_do_not_bend_the_result(policy, rows, blank):
    known = (rows.y_pred == "high") | (rows.index < 300)
    result = watch(policy, rows, y_true=np.where(known, rows.y.to_numpy(object), blank))
    assert not result.drifted and result.n_labelled == 600
    assert (result.gap, result.accuracy) == pytest.approx((0.1, 0.65))


def test_labels_for_only_one_prediction_give_no_gap(policy, rows):
    result = watch(policy, rows, y_true=rows.y.where(rows.y_pred == "high"))
    assert not result.drifted and np.isnan(result.gap) and np.isnan(result.accuracy)
    assert "Label a sample of every prediction" in " ".join(repr(result).split())


def test_no_known_label_is_as_no_labels(policy, rows):
    blank = watch(policy, rows, y_true=[None] * len(rows))
    pd.testing.assert_frame_equal(blank.table, watch(policy, rows, y_true=None).table)


def test_weights_move_the_rates_and_their_scale_does_not_matter(policy, rows):
    weight = np.where(rows.group == "A", 3.0, 1.0)
    result = watch(policy, rows, sample_weight=weight)
    assert result.moved.set_index("group").now.to_dict() == {"A": 0.75, "B": 0.25}
    pd.testing.assert_frame_equal(
        result.table, watch(policy, rows, sample_weight=weight * 1e6).table
    )


def test_a_weighted_fit_is_compared_as_weighted(rows, tmp_path):
    weight = np.where(rows.y == rows.y_pred, 1.0, 3.0)
    adjuster = mf.LabelAdjuster(tolerance=0.1)
    adjuster.fit(rows.y_pred, rows.y, sensitive_features=rows.group, sample_weight=weight)
    adjuster.policy_.save(tmp_path / "policy.json")
    policy = mf.load(tmp_path / "policy.json")
    assert not watch(policy, rows, sample_weight=weight).drifted
    assert not watch(policy, rows.loc[rows.index.repeat(weight)]).drifted
    assert watch(policy, rows).drifted and "fitted with weights" in repr(watch(policy, rows))


def test_the_period_that_moved_is_named(policy, rows):
    rows["date"] = "2025-01-31"
    broken = rows.head(120).assign(y_pred="low", date="2025-03-01")
    both = pd.concat([broken, rows], ignore_index=True)
    result = watch(policy, both, dates=both.date)
    assert result.periods.rows.to_dict() == {"all": 1320, "2025-01": 1200, "2025-03": 120}
    assert result.periods.drifted.tolist()[1:] == [False, True]
    assert result.periods.gap["2025-01"] == pytest.approx(0.1) and "2025-03" in repr(result)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"policy": "policy.json"}, "multifair.load"),
        ({"policy": mf.LabelAdjuster()}, "Fit it first"),
        ({"predictions": [0.2, 0.7]}, "look like scores"),
        ({"predictions": ["Low", "low"]}, "'low' and 'Low'"),
        ({"predictions": ["low", None]}, "predictions has 1 missing"),
        ({"predictions": []}, "no rows"),
        ({"sensitive_features": [["A", 1], ["B", 1]]}, "2 columns"),
        ({"y_true": ["low"]}, "differ in length"),
        ({"y_true": [{}, {}]}, "one plain value"),
        ({"y_true": pd.Series(["low", "mid"], [1, 0])}, "index"),
        ({"sample_weight": [0, 0]}, "weight above 0"),
        ({"alpha": 5}, "alpha"),
        ({"period": "M"}, "'month'"),
        ({"dates": ["03/04/2025", "2025-01-01"]}, "'03/04/2025'.*year first"),
        ({"dates": ["", None]}, "dates has 2 missing"),
        ({"dates": [45000, 45001]}, "year first"),
    ],
)
def test_bad_input(policy, change, message):
    good = {
        "policy": policy,
        "predictions": pd.Series(["low", "mid"]),
        "sensitive_features": ["A", "B"],
    }
    with pytest.raises(mf.InputError, match=message):
        mf.monitor(**good | change)


def test_too_many_periods_are_refused(policy):
    dates = pd.date_range("2000-01-01", periods=4001)
    with pytest.raises(mf.InputError, match="4,001 periods"):
        mf.monitor(
            policy, ["low"] * 4001, sensitive_features=["A"] * 4001, dates=dates, period="day"
        )
