from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import multifair as mf
from multifair.training import ParityLogisticRegression


def draw(seed=0, n_rows=300, n_classes=2, n_groups=2):
    rng = np.random.default_rng(seed)
    group = np.arange(n_rows) % n_groups
    X = rng.normal(size=(n_rows, 2)) + np.c_[group, 0 * group]
    score = X.sum(axis=1) + rng.logistic(size=n_rows)
    return X, score.argsort().argsort() * n_classes // n_rows, group


@pytest.mark.parametrize("n_classes", [2, 3])
def test_without_the_penalty_it_is_scikit_learns(n_classes):
    X, y, group = draw(n_classes=n_classes)
    weight = np.arange(len(y)) % 4
    ours = ParityLogisticRegression(0, C=0.3)
    ours.fit(X, y, sensitive_features=group, sample_weight=weight)
    theirs = LogisticRegression(tol=1e-10).fit(X, y, sample_weight=0.3 * weight)  # C is 0.3
    assert ours.coef_ == pytest.approx(theirs.coef_, abs=1e-5)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-5)


@settings(max_examples=10)
@given(st.integers(0, 99), st.integers(2, 3), st.integers(2, 3), st.booleans())
def test_it_minimises_the_stated_objective(seed, n_classes, n_groups, semi_supervised):
    X, y, group = draw(seed, 90, n_classes, n_groups)
    y[60:] = -1 if semi_supervised else y[60:]
    labelled = y >= 0
    penalised = ~labelled if semi_supervised else labelled

    def objective(point):
        point = point.reshape(-1, 3)
        scores = X @ point[:, :2].T + point[:, 2]
        chances = softmax(np.c_[0 * scores, scores] if n_classes == 2 else scores, axis=1)
        means = [chances[penalised & (group == g)].mean(axis=0) for g in range(n_groups)]
        penalty = np.mean([((a - b) ** 2).sum() / 2 for a, b in combinations(means, 2)])
        loss = -np.log(chances[labelled, y[labelled]]).mean()
        return loss + (point[:, :2] ** 2).sum() / (2 * 3 * labelled.sum()) + 5 * penalty

    model = ParityLogisticRegression(5, C=3).fit(X, y, sensitive_features=group)
    ours = np.c_[model.coef_, model.intercept_].ravel()
    assert objective(ours) == pytest.approx(minimize(objective, 0 * ours).fun, abs=1e-6)
    assert model.classes_.tolist() == list(range(n_classes))


def test_a_heavier_penalty_narrows_the_gap_in_decisions():
    X, y, group = draw(n_rows=3000)
    gaps = []
    for eta in [0, 3, 300]:
        model = ParityLogisticRegression(eta).fit(X, y, sensitive_features=group)
        gaps.append(np.ptp([model.predict(X[group == g]).mean() for g in (0, 1)]))
    assert gaps[0] > 0.2 > gaps[1] > gaps[2] and gaps[2] < 0.04


def test_minus_one_beside_one_class_is_a_class():
    X, y, group = draw()
    signed = ParityLogisticRegression().fit(X, 2 * y - 1, sensitive_features=group)
    plain = ParityLogisticRegression().fit(X, y, sensitive_features=group)
    assert (signed.predict(X) == 2 * plain.predict(X) - 1).all()


@pytest.mark.parametrize("kind", [object, str])
def test_words_may_be_unlabelled_too(kind):
    X, y, group = draw()
    y[200:] = -1
    words = np.array(["no", "yes", -1], dtype=kind)
    coded = ParityLogisticRegression().fit(X, y, sensitive_features=group)
    model = ParityLogisticRegression().fit(X, words[y], sensitive_features=group)
    assert (model.predict(X) == words[coded.predict(X)]).all()


def test_units_and_sparseness_do_not_matter():
    X, y, group = draw()
    model = ParityLogisticRegression(C=np.inf)
    expected = model.fit(X, y, sensitive_features=group).predict_proba(X)
    for other in [X * [1e6, 1e-4] + [3e7, 0], sparse.csr_array(X), np.c_[X, 0 * y + 7]]:
        model.fit(other, y, sensitive_features=group)
        assert model.predict_proba(other) == pytest.approx(expected, abs=1e-5)


def test_stopping_short_is_reported():
    X, y, group = draw()
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        ParityLogisticRegression(max_iter=1).fit(X, y, sensitive_features=group)


@pytest.mark.parametrize(
    ("parameters", "y", "message"),
    [
        ({"eta": -1}, [0, 1, 0, 1], "eta"),
        ({"C": 0}, [0, 1, 0, 1], "C must"),
        ({"max_iter": 0.5}, [0, 1, 0, 1], "max_iter"),
        ({}, [1, 1, 1, 1], "only one class"),
        ({}, [0, 1, 0, -1], "the groups 'a' have none"),
        ({}, [0, 1, np.nan, 1], "y has 1 missing"),
    ],
)
def test_bad_input(parameters, y, message):
    with pytest.raises(mf.InputError, match=message):
        ParityLogisticRegression(**parameters).fit(np.eye(4), y, sensitive_features=list("aabb"))


def test_classes_of_another_type_do_not_score_as_errors():
    model = ParityLogisticRegression().fit(
        [[0], [1]] * 2, [0, 1] * 2, sensitive_features=list("aabb")
    )
    with pytest.raises(ValueError, match="'0'"):
        model.score([[0], [1]], ["0", "1"])
