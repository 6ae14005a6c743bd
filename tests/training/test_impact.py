import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import KFold
from sklearn.svm import LinearSVC

import multifair as mf
from multifair.training import QuantileRepair, predictability
from multifair.training.impact import Predictability


def draw(shifts, n_rows=4000, shares=None):
    rng = np.random.default_rng(0)
    group = rng.choice(len(shifts), n_rows, p=shares)
    return rng.normal(np.array(shifts)[group])[:, None], group


def linear(X, group, **options):
    return predictability(X, sensitive_features=group, estimator=LogisticRegression(), **options)


def with_error(error, selection_rate, min_ratio=0.8):
    pairs = pd.DataFrame({"balanced_error": [error], "at_least": [error]})
    return Predictability(pairs, selection_rate, min_ratio)


def test_the_worked_threshold():
    assert with_error(0.45, 0.4).threshold == pytest.approx(0.45)
    assert with_error(0.45, 0.4).ratio_bound == pytest.approx(0.8)


@given(st.integers(1, 50), st.integers(0, 50), st.sampled_from([0.53, 0.8, 0.97]))
def test_a_rule_passes_exactly_when_it_keeps_the_ratio(selected, more, min_ratio):
    decided = np.r_[np.arange(100) < selected, np.arange(100) < selected + more]
    error = 1 - balanced_accuracy_score(np.arange(200) >= 100, decided)
    result, ratio = with_error(error, selected / 100, min_ratio), selected / (selected + more)
    assert result.ratio_bound == pytest.approx(ratio)
    assert result.passed == (ratio >= min_ratio) or ratio == pytest.approx(min_ratio)


@pytest.mark.parametrize("estimator", [LogisticRegression(), LinearSVC()])
def test_the_error_is_bayes_however_unequal_the_groups(estimator):
    X, group = draw([0, 1], shares=[0.85, 0.15])
    result = predictability(X, sensitive_features=group, estimator=estimator)
    assert result.balanced_error == pytest.approx(stats.norm.cdf(-0.5), abs=0.025)
    assert not result.passed and "audit its decisions" in " ".join(repr(result).split())


def test_the_easiest_pair_of_many_groups_counts():
    result = linear(*draw([0, 0, 2]))
    errors = result.pairs.set_index(["group", "other"]).balanced_error
    assert errors[0, 1] > 0.47 and errors[0, 2] == pytest.approx(stats.norm.cdf(-1), abs=0.02)
    assert result.balanced_error == errors.min()


def test_repair_earns_a_pass_that_claims_no_proof():
    X, group = draw([0, 1], 1500)
    repaired = QuantileRepair().fit_transform(X, sensitive_features=group)
    result = predictability(repaired, sensitive_features=group, cv=2)
    assert result.passed is True and "evidence, not proof" in " ".join(repr(result).split())


def test_a_few_rows_earn_no_pass():
    result = linear(np.zeros((40, 1)), [0, 1] * 20)
    assert result.balanced_error == 0.5 and not result.passed and "too few" in repr(result)


@pytest.mark.parametrize("clue", ["interaction", "text", "missing"])
def test_the_default_models_find_what_a_line_would_miss(clue):
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, size=(2, 300))
    group = a ^ b
    X = {
        "interaction": sparse.csr_array(np.c_[a, b]),
        "text": pl.DataFrame({"street": np.array(["Elm", "Oak"])[group], "a": a}),
        "missing": pd.DataFrame({"income": np.where(group, np.nan, 1.5), 0: pd.Categorical(a)}),
    }[clue]
    assert predictability(X, sensitive_features=group, cv=2).balanced_error < 0.05


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": 11}, "smallest group"),
        ({"cv": KFold(2)}, "out of a training set"),
        ({"selection_rate": 0}, "selection_rate"),
        ({"min_ratio": 80}, "min_ratio"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(mf.InputError, match=message):
        linear(np.zeros((20, 1)), [0] * 10 + [1] * 10, **options)
