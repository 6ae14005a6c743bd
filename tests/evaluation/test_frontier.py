import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import multifair as mf
from multifair import datasets

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")


def trace(rows, options=None, **parameters):
    adjuster = mf.LabelAdjuster(random_state=0, **parameters)
    return mf.frontier(
        adjuster, rows.y_pred, rows.y, sensitive_features=rows.group, **(options or {})
    )


def random_rows(seed, n_groups=3, n_classes=3):
    rng = np.random.default_rng(seed)
    confusion = rng.random((n_groups, n_classes, n_classes)) + 2 * np.eye(n_classes)
    return datasets.make_predictions(
        2000,
        group_shares=np.full(n_groups, 1 / n_groups),
        class_shares=rng.dirichlet(np.full(n_classes, 8), n_groups),
        confusion=confusion / confusion.sum(axis=2, keepdims=True),
        random_state=rng,
    ).rows


@pytest.mark.parametrize("constraint", ["term_by_term", "classwise", "opportunity", "parity"])
@settings(max_examples=5)
@given(
    seed=st.integers(0, 10**6),
    n_groups=st.integers(2, 4),
    n_classes=st.integers(2, 5),
    loss=st.sampled_from(["micro", "macro"]),
)
def test_the_curve_matches_direct_solves(constraint, seed, n_groups, n_classes, loss):
    rows = random_rows(seed, n_groups, n_classes)
    curve = trace(rows, constraint=constraint, loss=loss)
    assert curve.exact
    for tolerance in np.random.default_rng(seed).random(4) * 1.1 * curve.table.tolerance.max():
        adjuster = mf.LabelAdjuster(constraint, tolerance, loss=loss)
        adjuster.fit(rows.y_pred, rows.y, sensitive_features=rows.group)
        decided = adjuster.predict_proba(rows.y_pred, sensitive_features=rows.group)
        after = mf.audit(y_true=rows.y, y_pred=decided, sensitive_features=rows.group)
        right = after.accuracy if loss == "micro" else after.by_group.detection_rate.mean()
        expected = np.interp(tolerance, curve.table.tolerance, curve.table.loss)
        assert 1 - right == pytest.approx(expected, abs=1e-6)


def test_a_straight_line_has_two_corners(table):
    found = trace(table).table[["tolerance", "gap", "accuracy"]]
    np.testing.assert_allclose(found, [[0, 0, 0.6], [0.2, 0.2, 0.7]], atol=1e-9)


def test_picking(table, audited):
    curve = trace(table)
    assert audited(table, curve.pick(tolerance=0.1)).accuracy == pytest.approx(0.65)
    assert audited(table, curve.pick(accuracy_budget=0.025)).gap() == pytest.approx(0.15)
    # The slope is one half, so the choice flips at a weight of two thirds.
    assert curve.pick(weight=0.6).tolerance == 0
    assert curve.pick(weight=0.7).tolerance == pytest.approx(0.2)
    with pytest.raises(mf.InputError, match="exactly one"):
        curve.pick(tolerance=0.1, weight=0.5)


def test_held_out_figures_are_those_of_the_picked_policy(audited):
    rows = random_rows(0)
    first, second = rows[:1000], rows[1000:]
    curve = trace(first, {"held_out": (second.y_pred, second.y, second.group)})
    after = audited(second, curve.pick(tolerance=0))
    assert curve.table.held_out_gap[0] == pytest.approx(after.gap())
    assert curve.table.held_out_accuracy[0] == pytest.approx(after.accuracy)
    assert curve.table.outlook_gap[0] > 0.05


def test_the_curve_starts_where_min_rate_can_be_met(fit):
    rows = datasets.make_predictions(
        2000,
        group_shares=[0.5, 0.5],
        class_shares=[[0.8, 0.2], [0.2, 0.8]],
        confusion=[0.9, 0.9],
        random_state=0,
    ).rows
    start = trace(rows, constraint="parity", min_rate=0.8).table.tolerance[0]
    fit(rows, constraint="parity", min_rate=0.8, tolerance=start)
    with pytest.raises(mf.InfeasibleError):
        fit(rows, constraint="parity", min_rate=0.8, tolerance=start - 1e-4)


def test_a_guarantee_gives_a_grid():
    curve = trace(random_rows(0), {"tolerances": [0.2, 0.1]}, confidence=0.95)
    assert not curve.exact
    assert curve.table.tolerance.tolist() == [0.1, 0.2]
    chosen = curve.pick(weight=0)
    assert (chosen.tolerance, chosen.policy_.settings.tolerance) == (0.1, 0.1)
    assert (curve.table.outlook_gap_upper < 1.05 * curve.table.tolerance).all()


@pytest.mark.parametrize("parameters", [{"constraint": None}, {"min_ratio": 0.8}])
def test_there_must_be_a_tolerance_to_vary(parameters, table):
    with pytest.raises(mf.InputError, match="varies the tolerance"):
        trace(table, **parameters)


@pytest.mark.parametrize(("limit", "value"), [("_MOST_SOLVES", 12), ("_LARGEST", 100)])
def test_a_program_with_too_many_corners_gives_a_grid(limit, value, monkeypatch):
    rows = random_rows(0, 4, 5)
    whole = trace(rows).table
    monkeypatch.setattr(f"multifair.evaluation.tracing.{limit}", value)
    curve = trace(rows)
    assert not curve.exact
    assert 4 < len(curve.table) <= 12 < len(whole)
    on_the_curve = np.interp(curve.table.tolerance, whole.tolerance, whole.loss)
    assert curve.table.loss.to_numpy() == pytest.approx(on_the_curve, abs=1e-6)


@pytest.mark.parametrize("budget", [0.01, 0.02, 0.03])
def test_the_accuracy_budget_holds_with_shrink(budget, audited):
    rows = datasets.make_scenario(1000, random_state=3).rows
    chosen = trace(rows, constraint="opportunity", shrink=True).pick(accuracy_budget=budget)
    assert budget - 0.001 < audited(rows).accuracy - audited(rows, chosen).accuracy <= budget + 1e-7


def test_a_weight_trades_the_loss_against_the_gap_not_the_tolerance():
    curve = trace(random_rows(0), {"tolerances": [0, 1]})
    assert curve.pick(weight=0.9).tolerance == 1


def test_a_held_out_score_for_the_other_class_is_refused():
    rng = np.random.default_rng(0)
    denied, group = rng.integers(2, size=(2, 400))
    y, chance = np.where(denied, "denied", "approved"), 0.3 * denied + 0.7 * rng.random(400)
    scores = pd.DataFrame({"p_approved": 1 - chance, "p_denied": chance})

    def traced(column):
        options = {"sensitive_features": group, "held_out": (scores[column], y, group)}
        return mf.frontier(mf.ScoreAdjuster(), scores, y, **options).table

    table = traced("p_denied")
    assert table.held_out_accuracy[0] == pytest.approx(table.accuracy[0])
    with pytest.raises(mf.InputError, match="named as a score for 'approved'"):
        traced("p_approved")
