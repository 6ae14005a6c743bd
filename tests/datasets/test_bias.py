import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from multifair.core.errors import InputError
from multifair.datasets import label_bias, make_loans, make_wick, selection_bias

WORLD = make_wick(40_000, random_state=0)


@pytest.mark.parametrize("rate", [0, 0.3, 1])
def test_labels_flip_at_the_rate_only_where_they_equal_the_group(rate):
    biased = label_bias(WORLD.y, sensitive_features=WORLD.group, rate=rate, random_state=1)
    flipped = (biased != WORLD.y).groupby([WORLD.group, WORLD.y]).mean()
    assert flipped[0, 1] == flipped[1, 0] == 0
    assert [flipped[0, 0], flipped[1, 1]] == pytest.approx([rate, rate], abs=0.02)


def test_label_bias_on_words_keeps_other_classes_the_index_and_the_type():
    loans = make_loans(500, random_state=0).take(slice(None, None, -2))
    y = loans.y.astype("category")
    biased = label_bias(
        y,
        sensitive_features=loans.group,
        rate=1,
        protected="rural",
        favourable="low",
        unfavourable="high",
    )
    rural = loans.group == "rural"
    expected = y.mask(rural & (y == "low"), "high").mask(~rural & (y == "high"), "low")
    pd.testing.assert_series_equal(biased, expected)
    assert y.tolist() == loans.y.tolist()


@given(st.floats(1, 100), st.integers(0, 1000))
def test_selection_thins_only_protected_favourable_rows(factor, seed):
    keep = selection_bias(WORLD.y, sensitive_features=WORLD.group, factor=factor, random_state=seed)
    thinned = ((WORLD.y == 1) & (WORLD.group == 1)).to_numpy()
    assert keep[~thinned].all()
    assert abs(keep[thinned].sum() - thinned.sum() / factor) <= 0.5


@pytest.mark.parametrize(
    ("bias", "strength"), [(label_bias, {"rate": 0.5}), (selection_bias, {"factor": 2})]
)
def test_a_seed_repeats_the_bias(bias, strength):
    first, again, other = (
        bias(WORLD.y, sensitive_features=WORLD.group, random_state=seed, **strength)
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rate": 1.5}, "rate"),
        ({"protected": "1"}, "protected='1' is not in"),
        ({"favourable": 7}, "favourable=7 is not in"),
        ({"unfavourable": 1}, "both 1"),
        ({"y": [0, 1, 2, 1]}, "unfavourable="),
        ({"y": [0, 1, None, 1]}, "missing"),
        ({"y": [0, 1, 1]}, "3"),
        ({"y": pd.Series([0, 1, 0, 1], index=[3, 2, 1, 0])}, "index"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    good = {"y": [0, 1, 0, 1], "sensitive_features": pd.Series([0, 0, 1, 1]), "rate": 0.5}
    with pytest.raises(InputError, match=message):
        label_bias(**good | change)


def test_a_factor_below_one_is_refused():
    with pytest.raises(InputError, match="factor"):
        selection_bias(WORLD.y, sensitive_features=WORLD.group, factor=0.5)


def test_one_seed_for_rows_and_bias_does_not_tie_them_together():
    loans = make_loans(n_classes=2, random_state=0)
    biased = label_bias(
        loans.y,
        sensitive_features=loans.group,
        rate=0.3,
        protected="rural",
        favourable="low",
        random_state=0,
    )
    exposed = (loans.group == "rural") & (loans.y == "low")
    assert (biased != loans.y)[exposed].mean() == pytest.approx(0.3, abs=0.04)


def test_an_intersection_can_be_protected():
    columns = pd.DataFrame({"sex": ["f", "f", "m"], "age": ["old", "young", "old"]})
    biased = label_bias(
        [True, True, False], sensitive_features=columns, protected=("f", "old"), rate=1
    )
    assert biased.dtype == bool
    assert biased.tolist() == [False, True, True]
