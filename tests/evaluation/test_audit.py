from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import binomtest
from sklearn.metrics import confusion_matrix

import multifair as mf


def test_the_small_table(table, audited):
    result = audited(table)
    assert (result.n_rows, result.accuracy) == (60, approx(0.7))
    assert result.gaps.gap.to_dict() == approx(
        {"term_by_term": 0.2, "classwise": 0.2, "opportunity": 0.2, "parity": 0}
    )
    assert result.confusion.loc[("B", "low")].to_dict() == {"high": 2, "low": 6, "mid": 2}
    assert str(result.worst()) == (
        "Pr(decide 'high' | true 'high') is 0.800 for 'A' and 0.600 for 'B'"
    )


def test_more_rows_keep_the_gap_and_narrow_its_interval(table, audited):
    few, many = audited(table), audited(pd.concat([table] * 100))
    assert many.gap() == approx(few.gap())
    low, high = many.gap_interval()
    assert low < 0.2 < high and high - low < np.ptp(few.gap_interval()) / 5
    assert many.p_value() < 0.01 and few.p_value() > 0.3


def test_the_scale_of_the_weights_does_not_matter(table, audited):
    assert audited(table, sample_weight=[100] * 60).gaps.values == approx(
        audited(table).gaps.values
    )


def rate(rows, decided, among):
    weight = sum(w for true, _, w in rows if true in among)
    hits = sum(w for true, predicted, w in rows if true in among and predicted == decided)
    return hits / weight if weight else None


@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(2, 4), st.integers(12, 60))
def test_against_loops_over_the_rows(seed, n_classes, n_groups, n_rows):
    rng = np.random.default_rng(seed)
    y, predicted = rng.permutation(n_rows) % n_classes, rng.integers(n_classes, size=n_rows)
    group, weight = np.arange(n_rows) % n_groups, rng.uniform(0.1, 3, n_rows)
    result = mf.audit(y_true=y, y_pred=predicted, sensitive_features=group, sample_weight=weight)
    rows = [
        [*zip(y[m], predicted[m], weight[m], strict=True)] for m in np.eye(n_groups)[group].T > 0
    ]
    classes = set(range(n_classes))
    compared = {
        "term_by_term": [(i, {j}) for i in classes for j in classes],
        "classwise": [(i, among) for i in classes for among in ({i}, classes - {i})],
        "opportunity": [(i, {i}) for i in (classes if n_classes > 2 else {1})],
        "parity": [(i, classes) for i in classes],
    }
    for constraint, terms in compared.items():
        pairs = [pair for t in terms for pair in combinations([rate(r, *t) for r in rows], 2)]
        differences = [abs(a - b) for a, b in pairs if None not in (a, b)] or [np.nan]
        assert result.gap(constraint) == approx(max(differences), nan_ok=True)
        assert result.mean_gap(constraint) == approx(np.mean(differences), nan_ok=True)
    assert result.accuracy == approx(np.average(y == predicted, weights=weight))
    by_group = [
        [rate(each, i, among) for among in ({i}, classes - {i}, classes)]
        for each in rows
        for i in classes
    ]
    assert result.by_group.to_numpy()[:, 1:] == approx(np.array(by_group, float), nan_ok=True)
    for i in set(predicted):
        selected = [rate(each, i, classes) for each in rows]
        assert result.impact_ratio[i] == approx(min(selected) / max(selected))
    first = group == 0
    expected = confusion_matrix(
        y[first], predicted[first], labels=sorted(classes), sample_weight=weight[first]
    )
    assert result.confusion.loc[0].to_numpy() == approx(expected)


def test_probabilities_are_audited_as_weighted_copies_of_each_decision(table):
    chances = np.random.default_rng(0).dirichlet([1, 1, 1], 60)
    expected = mf.audit(y_true=table.y, y_pred=chances, sensitive_features=table.group)
    copies = mf.audit(
        y_true=np.repeat(table.y, 3),
        y_pred=["high", "low", "mid"] * 60,
        sensitive_features=np.repeat(table.group, 3),
        sample_weight=chances.ravel(),
    )
    pd.testing.assert_frame_equal(expected.confusion, copies.confusion)
    assert expected.n_rows == 60


@pytest.mark.parametrize("level", [0.8, 0.95])
def test_intervals_are_wilsons(table, audited, level):
    result = audited(table)
    row = result.intervals(level).loc[("A", "low")]
    for name, hits, rows in [
        ("detection", 8, 10),
        ("false_detection", 2, 20),
        ("selection", 10, 30),
    ]:
        interval = binomtest(hits, rows).proportion_ci(level, "wilson")
        assert (row[f"{name}_rate_low"], row[f"{name}_rate_high"]) == approx(tuple(interval))
    interval = binomtest(42, 60).proportion_ci(level, "wilson")
    assert result.accuracy_interval(level) == approx(tuple(interval))
    with pytest.raises(mf.InputError, match="level must be"):
        result.intervals(95)


def test_groups_that_share_no_class_have_no_gap_rather_than_a_pass():
    result = mf.audit(y_true=[0, 0, 1, 1], y_pred=[0, 1, 1, 0], sensitive_features=list("aabb"))
    assert np.isnan([result.gap(), result.mean_gap(), result.p_value()]).all()
    assert result.worst() is None
    assert "undefined" in str(result)


def test_editing_a_table_does_not_change_the_result(table, audited):
    result = audited(table)
    for frame in (result.confusion, result.sizes, result.by_group):
        frame.iloc[0] = 0
    assert result.accuracy == approx(0.7)


def test_the_accuracy_interval_covers_when_errors_weigh_more():
    rng, covered = np.random.default_rng(0), []
    truth = 0.97 / (0.97 + 0.03 * 10)
    for _ in range(300):
        y, group = rng.integers(2, size=(2, 2000))
        wrong = rng.random(2000) < 0.03
        low, high = mf.audit(
            y_true=y, y_pred=y ^ wrong, sensitive_features=group, sample_weight=1 + 9 * wrong
        ).accuracy_interval()
        covered.append(low <= truth <= high)
    assert 0.92 <= np.mean(covered) <= 0.98
