import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from multifair.core.errors import InputError
from multifair.datasets import make_loans, make_wick


@pytest.mark.parametrize("features", ["X", "X_with_group"])
def test_a_model_of_loans_is_unfair_but_useful_in_every_group(features):
    train, test = make_loans(5000, random_state=0), make_loans(random_state=1)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    predicted = model.fit(getattr(train, features), train.y).predict(getattr(test, features))
    rates = np.array(
        [
            confusion_matrix(test.y[rows], predicted[rows], normalize="true")
            for rows in (test.group == name for name in ("city", "town", "rural"))
        ]
    )
    assert np.ptp(rates, axis=0).max() > (0.2 if features == "X" else 0.1)
    assert np.einsum("gii->g", rates).min() / 3 > 0.65


@pytest.mark.parametrize("n_classes", [2, 3, 4, 12])
def test_loans_have_every_class_in_every_group_in_order_of_risk(n_classes):
    loans = make_loans(n_classes=n_classes, random_state=0)
    cells = pd.crosstab(loans.group, loans.y)
    assert cells.shape == (3, n_classes)
    assert cells.min(axis=None) > 50
    safest_first = list(loans.X.debt_ratio.groupby(loans.y).mean().sort_values().index)
    words = {2: ["low", "high"], 3: ["low", "medium", "high"]}
    assert safest_first == words.get(n_classes, sorted(cells))


@pytest.mark.parametrize("seed", range(5))
def test_wicks_labels_are_linear_in_the_features_and_blind_to_the_group(seed):
    world = make_wick(random_state=seed)
    np.testing.assert_allclose(world.X.mean(), 1 / np.sqrt(np.arange(1, 20)), atol=0.02)
    assert world.group.mean() == pytest.approx(0.5, abs=0.02)
    assert 0.17 < world.y.mean() < 0.83
    assert abs(world.y.corr(world.group)) < 0.04
    model = LogisticRegression(max_iter=500).fit(100 * world.X, world.y)  # next to no penalty
    assert model.score(world.X, world.y) > 0.995


@pytest.mark.parametrize("make", [make_loans, make_wick])
def test_a_seed_repeats_the_rows(make):
    first, again, other = (make(50, random_state=seed).frame for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)
    assert len(make(1)) == 1


def test_take_keeps_the_parts_together():
    loans = make_loans(50, random_state=0)
    rural = loans.group == "rural"
    assert loans.take(rural).frame.equals(loans.frame[rural])
    assert loans.take([7, 2]).frame.equals(loans.frame.iloc[[7, 2]])


def test_a_part_that_lacks_a_group_keeps_the_same_features():
    loans = make_loans(50, random_state=0)
    rows = loans.group != "city"
    assert loans.take(rows).X_with_group.equals(loans.X_with_group[rows])


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (make_loans, "n_classes", 1),
        (make_loans, "n_rows", 2.5),
        (make_wick, "n_features", 1),
        (make_wick, "decay", -1),
        (make_wick, "decay", 50),
    ],
)
def test_bad_sizes_are_refused(make, name, value):
    with pytest.raises(InputError, match=name):
        make(**{name: value})


def test_importing_is_light():
    code = "import sys, multifair.datasets; print({'pooch', 'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
