import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import multifair as mf
from multifair.training import QuantileRepair, repair

A, B, C = [1, 2, 3, 4], [3, 6, 9, 12], [2, 3, 10, 20]


def repaired(*samples, **parameters):
    X = np.concatenate(samples)[:, None]
    group = np.repeat(np.arange(len(samples)), [len(sample) for sample in samples])
    values = QuantileRepair(**parameters).fit_transform(X, sensitive_features=group)
    return [values[group == g, 0].tolist() for g in range(len(samples))]


def test_the_worked_examples_come_out_exactly():
    assert repaired(A, B) == [[2, 4, 6, 8]] * 2
    assert repaired(A, B, amount=0.5) == [[1.5, 3, 4.5, 6], [2.5, 5, 7.5, 10]]
    assert repaired(A, B, C) == [[2, 3, 9, 12]] * 3
    assert repaired(A, B, amount=0) == [A, B]


samples = st.lists(st.lists(st.integers(-5, 5), min_size=2, max_size=12), min_size=2, max_size=4)


@given(samples, st.floats(0, 1))
def test_order_and_ties_within_a_group_are_kept(samples, amount):
    for before, after in zip(samples, repaired(*samples, amount=amount), strict=True):
        order = np.argsort(before)
        steps = np.diff(np.array(after)[order])
        assert (steps >= -1e-12).all() and not steps[np.diff(np.sort(before)) == 0].any()


@given(st.lists(st.sets(st.integers(-50, 50), min_size=2).map(list), min_size=2, max_size=4))
def test_without_ties_it_is_the_median_of_numpys_quantiles(samples):
    for before, after in zip(samples, repaired(*samples), strict=True):
        ranks = (stats.rankdata(before) - 0.5) / len(before)
        quantiles = [np.quantile(sample, ranks, method="hazen") for sample in samples]
        assert after == pytest.approx(np.median(quantiles, axis=0))


def test_groups_that_are_alike_are_left_alone():
    assert repaired([0, 0, 1, 5, 5], [5, 0, 5, 1, 0]) == [[0, 0, 1, 5, 5], [5, 0, 5, 1, 0]]


def test_a_tie_takes_the_other_groups_values_with_it():
    assert repaired([1, 1, 2, 2], [3, 3, 6, 6]) == [[2, 2, 4, 4]] * 2
    assert repaired([0, 0, 0, 8], [1, 2, 3, 4]) == [[1, 1, 1, 6]] * 2


@given(st.integers(1, 19), st.integers(1, 19))
def test_a_binary_feature_never_tells_more_of_the_group_than_it_did(ones, other_ones):
    a, b = repaired(1 * (np.arange(20) < ones), 1 * (np.arange(20) < other_ones))
    differing = sum(abs(a.count(value) - b.count(value)) for value in {*a, *b}) / 2
    assert differing <= abs(ones - other_ones)


def test_new_rows_are_interpolated_and_held_to_the_ends():
    fitted = QuantileRepair().fit(np.c_[A + B], sensitive_features=list("aaaabbbb"))
    new = fitted.transform([[2.5], [-50], [50], [7.5]], sensitive_features=list("aaab"))
    assert new.ravel().tolist() == [5, 2, 8, 5]
    assert fitted.transform([[2.5]], sensitive_features=["a"]).item() == 5


@pytest.mark.parametrize("most_points", [repair._MOST_POINTS, 100])
def test_new_rows_get_one_distribution(monkeypatch, most_points):
    monkeypatch.setattr(repair, "_MOST_POINTS", most_points)
    rng = np.random.default_rng(0)
    group = rng.choice(2, 16_000, p=[0.7, 0.3])
    X = np.where(group, rng.exponential(3, 16_000), rng.normal(size=16_000))[:, None]
    fitted = QuantileRepair().fit(X[:8000], sensitive_features=group[:8000])
    new, group = fitted.transform(X[8000:], sensitive_features=group[8000:]), group[8000:]
    assert stats.ks_2samp(new[group == 0, 0], new[group == 1, 0]).statistic < 0.05
    assert np.median(new) == pytest.approx(3 * np.log(2) / 2, abs=0.1)


def test_a_frame_keeps_its_names_and_index_and_is_not_changed():
    X = pd.DataFrame({"pay": A + B, "age": B + A}, index=list("stuvwxyz"), dtype=float)
    before, repairer = X.copy(), QuantileRepair()
    result = repairer.fit_transform(X, sensitive_features=list("aaaabbbb"))
    assert result.loc["t"].to_dict() == {"pay": 4, "age": 4} and X.equals(before)
    assert repairer.get_feature_names_out().tolist() == ["pay", "age"]
    with pytest.raises(mf.InputError, match="same order"):
        repairer.transform(X[["age", "pay"]], sensitive_features=list("aaaabbbb"))
    with pytest.raises(mf.InputError, match="'c', not among"):
        repairer.transform(X, sensitive_features=list("aaaabbbc"))


@pytest.mark.parametrize(
    ("parameters", "X", "group", "message"),
    [
        ({"amount": 2}, np.c_[A], "aabb", "amount"),
        ({}, np.c_[A], "aaaa", "one group"),
        ({}, np.c_[A], "aaab", "'b' has 1"),
        ({}, np.c_[A], "aab", "differ in length"),
        ({}, np.c_[[1, 2, np.nan, 4]], "aabb", "NaN"),
        ({}, np.c_[list("wxyz")], "aabb", "numbers"),
    ],
)
def test_bad_input(parameters, X, group, message):
    with pytest.raises(mf.InputError, match=message):
        QuantileRepair(**parameters).fit(X, sensitive_features=list(group))
