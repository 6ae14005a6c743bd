"""Small tables whose right result can be worked out by hand."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import multifair as mf


@pytest.mark.parametrize(("tolerance", "accuracy"), [(0, 0.6), (0.1, 0.65), (0.2, 0.7)])
def test_accuracy_rises_with_the_tolerance(table, fit, audited, tolerance, accuracy):
    after = audited(table, fit(table, tolerance=tolerance))
    assert after.accuracy == approx(accuracy)
    assert after.gap() == approx(tolerance, abs=1e-9)


@pytest.mark.parametrize("form", ["array", "frame", "by group"])
def test_lopsided_costs_ignore_the_model_and_say_so(table, fit, form):
    names = ["low", "mid", "high"]
    costs = pd.DataFrame((1 - np.eye(3)) * [[1], [1], [10]], names, names)
    loss = {
        "array": costs.loc[sorted(names), sorted(names)].to_numpy(),
        "frame": costs,
        "by group": pd.concat({"B": costs, "A": costs}),
    }[form]
    with pytest.warns(mf.CollapseWarning, match="ignores the model"):
        adjuster = fit(table, loss=loss)
    assert set(adjuster.predict(table.y_pred, sensitive_features=table.group)) == {"high"}


@pytest.mark.parametrize("constraint", ["term_by_term", "classwise", "opportunity", "parity", None])
def test_a_fair_model_is_left_alone(table, fit, constraint):
    one = table[table.group == "A"]
    fair = pd.concat([one, one.assign(group="B")])
    adjuster = fit(fair, constraint=constraint)
    assert list(adjuster.predict(fair.y_pred, sensitive_features=fair.group)) == list(fair.y_pred)
    assert adjuster.policy_.share_changed == adjuster.policy_.share_by_chance == 0


@pytest.mark.parametrize("loss", ["micro", "macro"])
@pytest.mark.parametrize("scale", [1, 1e-12, 1e12])
def test_a_weight_counts_as_copies(table, fit, loss, scale):
    copies = np.random.default_rng(1).integers(4, size=len(table))
    weighted = fit(table, copies * scale, loss=loss)
    repeated = fit(table.loc[table.index.repeat(copies)], loss=loss)
    assert weighted.policy_.rule.table == approx(repeated.policy_.rule.table, abs=1e-7)


def test_a_row_of_weight_zero_leaves_no_trace(table, fit):
    extra = pd.concat([table, pd.DataFrame([["odd", "odder", "C"]], columns=table.columns)])
    adjuster = fit(extra, [1] * len(table) + [0])
    assert list(adjuster.groups_) == ["A", "B"]
    assert adjuster.policy_.rule.table == approx(fit(table).policy_.rule.table)


def test_a_ratio_holds_between_the_groups(from_confusions, fit, audited):
    frame = from_confusions({"a": [[65, 5], [5, 25]], "b": [[35, 5], [5, 55]]})
    assert audited(frame).impact_ratio[1] == approx(0.5)
    after = audited(frame, fit(frame, constraint="parity", min_ratio=0.8))
    assert after.impact_ratio.min() == approx(0.8)


@pytest.mark.parametrize("names", ["abcd", "cadb", "bdac", "acbd"])
def test_the_gap_covers_every_pair_of_groups(from_confusions, fit, audited, names):
    right = dict(zip(names, [19, 16, 15, 12], strict=True))
    frame = from_confusions({name: [[n, 20 - n], [20 - n, n]] for name, n in right.items()})
    assert audited(frame).gap() == approx(0.35)
    assert audited(frame, fit(frame, tolerance=0.1)).gap() == approx(0.1)


def test_only_combinations_that_occur_are_groups_and_none_are_merged(table):
    pairs = [("a_b", "c"), ("a", "b_c"), ("a", "c")]
    groups = pd.DataFrame(pairs * 60, columns=["one", "two"])
    rows = table.loc[table.index.repeat(3)].reset_index(drop=True)
    adjuster = mf.LabelAdjuster().fit(rows.y_pred, rows.y, sensitive_features=groups)
    assert list(adjuster.groups_) == sorted(pairs)
    with pytest.raises(mf.InputError, match=r"\('a_b', 'b_c'\), not among"):
        adjuster.predict(["low"], sensitive_features=[("a_b", "b_c")])


def test_a_class_that_is_never_predicted_keeps_its_column(table, fit, audited):
    table["y_pred"] = table.y_pred.replace("mid", "low")
    adjuster = fit(table)
    assert list(adjuster.classes_) == ["high", "low", "mid"]
    assert adjuster.predict_proba(["mid"], sensitive_features=["A"]).tolist() == [[0, 0, 1]]
    assert audited(table).confusion["mid"].tolist() == [0] * 6


def test_a_rate_with_no_rows_is_undefined_and_reported(table, fit, audited):
    perfect = table.assign(y_pred=table.y).query("not (group == 'B' and y == 'mid')")
    result = audited(perfect)
    assert [result.gap(c) for c in ("term_by_term", "classwise", "opportunity")] == [0, 0, 0]
    assert np.isnan(result.by_group.detection_rate["B", "mid"])
    assert "no rows of group 'B' with true class 'mid'" in " ".join(str(result).split())
    with pytest.warns(mf.ThinDataWarning, match="group 'B' with true class 'mid'"):
        assert fit(perfect).policy_.share_changed == 0


@pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")
@pytest.mark.parametrize(
    "confusion",
    [
        [[80, 10, 30], [10, 80, 30], [0, 0, 0]],
        [[80, 10, 3, 3, 3], [10, 80, 3, 3, 3]],
        [[80, 10, 0, 30], [10, 80, 0, 20], [9, 9, 0, 2]],
    ],
    ids=["one", "more than the true classes", "and a class never predicted"],
)
def test_a_model_may_have_extra_classes(from_confusions, fit, audited, confusion):
    frame = from_confusions({"a": confusion, "b": confusion})
    adjuster = fit(frame)
    assert len(adjuster.classes_) == len(confusion[0])
    assert audited(frame, adjuster).accuracy > audited(frame).accuracy
