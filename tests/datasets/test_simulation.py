import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from multifair.core.errors import InputError
from multifair.datasets import BIAS, CLASS_SHARES, GROUP_SHARES, make_predictions, make_scenario

PLAIN = {"group_shares": [0.5, 0.5], "class_shares": [0.5, 0.5], "confusion": [0.9, 0.6]}


@given(st.integers(1, 30), st.integers(2, 5), st.integers(0, 1000))
def test_the_population_has_the_shares_and_confusion_asked_for(n_groups, n_classes, seed):
    rng = np.random.default_rng(seed)
    group_shares = rng.dirichlet(np.ones(n_groups))
    class_shares = rng.dirichlet(np.ones(n_classes), n_groups)
    confusion = rng.dirichlet(np.ones(n_classes), (n_groups, n_classes))
    made = make_predictions(
        5, group_shares=group_shares, class_shares=class_shares, confusion=confusion
    )
    weight = made.population.groupby(["group", "y", "y_pred"]).weight.sum()
    joint = weight.to_numpy().reshape(confusion.shape)
    np.testing.assert_allclose(joint, made.probabilities)
    np.testing.assert_allclose(joint.sum((1, 2)), group_shares)
    np.testing.assert_allclose(joint.sum(2) / group_shares[:, None], class_shares)
    np.testing.assert_allclose(joint / joint.sum(2, keepdims=True), confusion)


def test_rows_follow_the_population_under_the_labels_given():
    made = make_predictions(
        100_000,
        group_shares=[0.8, 0.2],
        class_shares=[[0.3, 0.7], [0.6, 0.4]],
        confusion=[[[1, 0], [0.3, 0.7]], [[0.6, 0.4], [0.1, 0.9]]],
        groups=["west", "east"],
        classes=["yes", "no"],
        random_state=0,
    )
    weight = made.population.set_index(["y", "y_pred", "group"]).weight
    assert weight["no", "yes", "west"] == pytest.approx(0.8 * 0.7 * 0.3)
    assert ("yes", "no", "west") not in weight.index
    assert chisquare(made.rows.value_counts()[weight.index], weight * 100_000).pvalue > 0.001


def test_every_scenario_of_the_paper_can_be_drawn():
    scenarios = [
        (n, *levels)
        for n in (2, 3)
        for levels in itertools.product(GROUP_SHARES[n], CLASS_SHARES, BIAS[n])
    ]
    assert len(scenarios) == 27 + 90
    for n, groups, classes, bias in scenarios:
        made = make_scenario(n_groups=n, group_shares=groups, class_shares=classes, bias=bias)
        assert made.probabilities.shape == (n, 3, 3)
        assert len(made.rows) == 1000


def test_a_scenario_spreads_errors_evenly_in_the_last_groups():
    made = make_scenario(
        group_shares="two_strong_minorities", class_shares="two_rare", bias="high_one"
    )
    np.testing.assert_allclose(made.probabilities[2, 1], [0.02, 0.04, 0.02])
    np.testing.assert_allclose(made.probabilities[0, 0], [0.072, 0.004, 0.004])


def test_a_factor_can_be_numbers_and_a_seed_repeats():
    named = make_scenario(bias="medium_one", random_state=1).rows
    assert named.equals(make_scenario(bias=[0.9, 0.9, 0.7], random_state=1).rows)
    assert not named.equals(make_scenario(bias="medium_one", random_state=2).rows)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"n_rows": 0}, "n_rows"),
        ({"n_rows": 10**12}, "n_rows"),
        ({"group_shares": [0.5, 0.4]}, "group_shares.*sums to 0.9"),
        ({"group_shares": [1.5, -0.5]}, "group_shares.*1.5"),
        ({"group_shares": {"a": 1}}, "group_shares must be a list"),
        ({"group_shares": pd.Series({"B": 0.7, "A": 0.3})}, "by position"),
        ({"class_shares": [np.nan, 1]}, "class_shares.*nan"),
        ({"class_shares": [1]}, "number of classes"),
        ({"confusion": np.eye(2)}, r"confusion has shape \(2, 2\)"),
        ({"confusion": [[[0.9, 0.3], [0.1, 0.7]]] * 2}, "confusion.*sums to 1.2"),
        ({"groups": ["a", "a"]}, "groups must be 2 different"),
        ({"classes": [1, 2, 3]}, "classes must be 2 different"),
    ],
)
def test_bad_descriptions_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        make_predictions(**PLAIN | change)


def test_an_unknown_scenario_lists_the_known_ones():
    with pytest.raises(InputError, match=r"'high_two'.*high_one"):
        make_scenario(n_groups=2, bias="high_two")
    with pytest.raises(InputError, match="make_predictions"):
        make_scenario(n_groups=4)
