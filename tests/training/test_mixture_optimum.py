"""Both mixtures against a program with a variable for each feature value and decision."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog, minimize
from sklearn.tree import DecisionTreeClassifier

import multifair as mf
from multifair.training import GroupBlindClassifier, ReductionClassifier
from multifair.training.pricing import nearest_band

pytestmark = pytest.mark.filterwarnings(
    "ignore::multifair.CollapseWarning", "error::sklearn.exceptions.ConvergenceWarning"
)
BOTH = pytest.mark.parametrize("kind", [ReductionClassifier, GroupBlindClassifier])
CONSTRAINTS = ["term_by_term", "classwise", "opportunity", "parity"]
VALUES = 8


def problem(seed, n_classes=3, n_groups=2, rows=1500):
    """One feature with so few values that a full tree finds the cheapest classifier exactly."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(VALUES, 0.6), (n_groups, n_classes))
    group, y = rng.integers(n_groups, size=rows), rng.integers(n_classes, size=rows)
    x = (rng.random((rows, 1)) > shares[group, y].cumsum(axis=1)[:, :-1]).sum(axis=1)
    return x[:, None], y, group


def optimum(X, y, group, constraint, tolerance=0, ratio=1, floor=0, costs=None):
    classes = range(y.max() + 1)

    def rate(rows, decided):
        row = np.zeros((VALUES, len(classes)))
        row[:, decided] = np.bincount(X[rows, 0], minlength=VALUES) / rows.sum()
        return row.ravel()

    detections = [(y == i, i) for i in classes]
    wanted = {
        "parity": [(y >= 0, i) for i in classes],
        "opportunity": detections[1:] if len(classes) == 2 else detections,
        "classwise": detections + [(y != i, i) for i in classes],
        "term_by_term": [(y == j, i) for j in classes for i in classes],
    }[constraint]
    bounds = [
        (ratio * rate(rows & (group == a), i) - rate(rows & (group == b), i), tolerance)
        for rows, i in wanted
        for a, b in permutations(set(group), 2)
    ]
    bounds += [
        (-rate(rows & (group == a), i), -floor) for rows, i in detections for a in set(group)
    ]
    cost = np.zeros((VALUES, len(classes)))
    np.add.at(cost, X[:, 0], (1 - np.eye(len(classes)) if costs is None else costs)[y] / len(y))
    sums = np.kron(np.eye(VALUES), np.ones(len(classes)))
    return linprog(cost.ravel(), *zip(*bounds, strict=True), sums, np.ones(VALUES)).fun


def decisions(kind, data, *settings, **more):
    X, y, group = data
    cv = "auto" if kind is ReductionClassifier else None
    model = kind(DecisionTreeClassifier(), *settings, cv=cv, random_state=0, **more)
    chances = model.fit(X, y, sensitive_features=group).predict_proba(X)
    return model, chances, mf.audit(y_true=y, y_pred=chances, sensitive_features=group)


@BOTH
@pytest.mark.parametrize("constraint", CONSTRAINTS)
@settings(max_examples=5, phases=[Phase.generate])
@given(
    seed=st.integers(0, 999),
    n_classes=st.integers(2, 4),
    n_groups=st.integers(2, 3),
    tolerance=st.sampled_from([0.05, 0, 0.2]),
)
def test_an_exact_learner_reaches_the_optimum(
    kind, constraint, seed, n_classes, n_groups, tolerance
):
    data = problem(seed, n_classes, n_groups)
    model, _, found = decisions(kind, data, constraint, tolerance)
    assert 1 - found.accuracy == pytest.approx(optimum(*data, constraint, tolerance), abs=1e-6)
    assert found.gap(constraint) <= tolerance + 1e-6
    assert (model.accuracy_, model.gap_) == pytest.approx((found.accuracy, found.gap(constraint)))
    assert len(model.weights_) <= (n_groups - 1) * n_classes**2 + 1


def test_many_rows_of_few_values_reach_the_optimum():
    data = problem(170, 4, 3, rows=8000)
    found = decisions(ReductionClassifier, data, "parity")[2]
    assert 1 - found.accuracy == pytest.approx(optimum(*data, "parity"), abs=1e-6)


@BOTH
def test_a_ratio(kind):
    data = problem(1)
    found = decisions(kind, data, "parity", min_ratio=0.9)[2]
    assert 1 - found.accuracy == pytest.approx(optimum(*data, "parity", ratio=0.9), abs=1e-6)


@BOTH
def test_a_floor(kind):
    data = problem(1)
    least = optimum(*data, "parity", 0.1, floor=0.45)
    assert least > optimum(*data, "parity", 0.1) + 1e-3
    found = decisions(kind, data, "parity", 0.1, min_rate=0.45)[2]
    assert 1 - found.accuracy == pytest.approx(least, abs=1e-6)
    with pytest.raises(mf.InfeasibleError, match="min_rate"):
        decisions(kind, data, "parity", 0.1, min_rate=0.99)


@BOTH
@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_costs_of_any_scale(kind, scale):
    data, costs = problem(2), np.array([[-1, 1, 3], [1, 0, 1], [4, 2, 0.0]])
    chances = decisions(kind, data, "opportunity", 0.05, loss=costs * scale)[1]
    least = optimum(*data, "opportunity", 0.05, costs=costs)
    assert (costs[data[1]] * chances).sum(axis=1).mean() == pytest.approx(least, abs=1e-5)


@BOTH
def test_weights_are_copies(kind):
    X, y, group = problem(3, rows=600)
    weight = np.random.default_rng(0).integers(4, size=len(y))
    model = kind(DecisionTreeClassifier(), tolerance=0.05, cv=None)
    model.fit(X, y, sensitive_features=group, sample_weight=weight)
    copies = (np.repeat(column, weight, axis=0) for column in (X, y, group))
    least = optimum(*copies, "term_by_term", 0.05)
    assert 1 - model.score(X, y, weight) == pytest.approx(least, abs=1e-6)


@settings(max_examples=20)
@given(st.integers(0, 999), st.sampled_from([(1, 0), (1, 0.2), (0.8, 0)]))
def test_the_nearest_band_is_nearest(seed, band):
    rng, (ratio, tolerance) = np.random.default_rng(seed), band
    rates, mass = rng.uniform(-0.2, 1, 4), rng.random(4) * [1, 1, 1, seed % 2]
    allowed = {"type": "ineq", "fun": lambda r: (tolerance + r - ratio * r[:, None]).ravel()}
    least = minimize(lambda r: mass @ (r - rates) ** 2, np.ones(4), constraints=allowed, tol=1e-12)
    moved = nearest_band(rates[:, None], mass[:, None], ratio, tolerance).ravel()
    assert mass @ (moved - rates) ** 2 == pytest.approx(least.fun, abs=1e-7)
    assert allowed["fun"](moved).min() > -1e-12
