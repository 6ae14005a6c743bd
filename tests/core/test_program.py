"""The program against the paper's own formulation, written out pair by pair for SciPy."""

from itertools import permutations, product

import numpy as np
import pulp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import multifair as mf
from multifair.core.solver import solver_named

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")
CONSTRAINTS = ["term_by_term", "classwise", "opportunity", "parity"]


def compared(constraint, n_classes, only):
    """Each rate, as (true classes, decision)."""
    everyone = list(range(n_classes))
    for i in only:
        if constraint == "term_by_term":
            yield from (([j], i) for j in everyone)
        elif constraint == "parity":
            yield everyone, i
        else:
            yield [i], i
            if constraint == "classwise":
                yield [j for j in everyone if j != i], i


def formulate(counts, constraint, only, tolerance, ratio, floor):
    """Rows and limits over the flat table P[group, predicted, decided]."""
    n_groups, n_classes, _ = counts.shape

    def rate(group, true, decided):
        row = np.zeros(counts.shape)
        row[group, :, decided] = counts[group, true].sum(axis=0)
        return row.ravel() / row.sum() if row.any() else None

    rows = [(np.zeros(counts.size), 0)]
    for true, decided in compared(constraint, n_classes, only):
        defined = [r for g in range(n_groups) if (r := rate(g, true, decided)) is not None]
        rows += [(ratio * high - low, tolerance) for high, low in permutations(defined, 2)]
    for group, j in product(range(n_groups), range(n_classes)):
        if counts[group, j].any():
            rows.append((-rate(group, [j], j), -floor))
    return np.array([row for row, _ in rows]), np.array([limit for _, limit in rows])


def least(objective, rows, limits, n_classes):
    sums = np.kron(np.eye(len(objective) // n_classes), np.ones(n_classes))
    return linprog(objective, rows, limits, sums, np.ones(len(sums)), method="highs-ds")


def fitted(counts, **settings):
    group, true, predicted = np.indices(counts.shape).reshape(3, -1)
    return mf.LabelAdjuster(**settings).fit(
        predicted, true, sensitive_features=group, sample_weight=counts.ravel()
    )


def random_counts(rng, n_groups, n_classes, holes=False):
    counts = rng.integers(1, 30, (n_groups, n_classes, n_classes)) + 40.0 * np.eye(n_classes)
    if holes:
        counts[1:] *= rng.random(counts[1:].shape) > 0.3
        counts[-1, -1] = 0
        counts[:, 0, 0] += 1
    return counts


@pytest.mark.parametrize("constraint", CONSTRAINTS)
@given(
    seed=st.integers(0, 10**6),
    n_groups=st.integers(2, 5),
    n_classes=st.integers(2, 4),
    band=st.sampled_from([(0, 1), (0.03, 1), (0.2, 1), (0, 0.8)]),
    floor=st.sampled_from([0, 0, 0.3, 0.55]),
    loss=st.sampled_from(["micro", "macro", "costs", "by group"]),
    some=st.booleans(),
    holes=st.booleans(),
)
def test_the_optimum_is_the_independent_one(
    constraint, seed, n_groups, n_classes, band, floor, loss, some, holes
):
    rng = np.random.default_rng(seed)
    counts = random_counts(rng, n_groups, n_classes, holes)
    sizes, errors = counts.sum(axis=2, keepdims=True), 1 - np.eye(n_classes)
    costs = {
        "micro": errors,
        "macro": errors * counts.sum() / np.maximum(sizes, 1) / np.count_nonzero(sizes),
        "costs": rng.uniform(-1, 5, errors.shape),
        "by group": rng.uniform(0, 5, counts.shape) * errors,
    }[loss]
    objective = (counts.transpose(0, 2, 1) @ costs).ravel() / counts.sum()
    hardt = constraint == "opportunity" and n_classes == 2
    only = [1] if some or hardt else range(n_classes)
    rows, limits = formulate(counts, constraint, only, *band, floor)
    expected = least(objective, rows, limits, n_classes)
    settings = {
        "constraint": constraint,
        "tolerance": band[0],
        "min_ratio": None if band[1] == 1 else band[1],
        "min_rate": floor or None,
        "only_classes": [1] if some else None,
        "loss": loss if loss in ("micro", "macro") else costs,
    }
    if not expected.success:
        with pytest.raises(mf.InfeasibleError, match="min_rate"):
            fitted(counts, **settings)
        return
    table = fitted(counts, **settings).policy_.rule.table
    assert objective @ table.ravel() == pytest.approx(expected.fun, abs=1e-6)
    assert (rows @ table.ravel() <= limits + 1e-6).all()
    assert table.min() >= 0
    np.testing.assert_allclose(table.sum(axis=2), 1)


@given(seed=st.integers(0, 10**6))
def test_ties_go_to_the_fewest_changes(seed):
    counts = np.random.default_rng(seed).integers(1, 4, (2, 3, 3)) * 10.0
    errors = 1 - np.eye(3)
    objective = (counts.transpose(0, 2, 1) @ errors).ravel() / counts.sum()
    changes = (counts.sum(axis=1)[..., None] * errors).ravel() / counts.sum()
    rows, limits = formulate(counts, "parity", range(3), 0.05, 1, 0)
    best = least(objective, rows, limits, 3).fun
    fewest = least(changes, np.vstack([rows, objective]), np.append(limits, best + 1e-10), 3).fun
    policy = fitted(counts, constraint="parity", tolerance=0.05).policy_
    assert policy.share_changed == pytest.approx(fewest, abs=1e-5)


@pytest.mark.parametrize(("weight", "cost"), [(1e-12, 1), (1e12, 1), (1, 1e-12), (1, 1e12)])
def test_the_scale_of_weights_and_costs_does_not_matter(weight, cost):
    rng = np.random.default_rng(0)
    counts, costs = random_counts(rng, 3, 3), rng.uniform(1, 2, (3, 3)) * (1 - np.eye(3))
    scaled, plain = fitted(counts * weight, loss=costs * cost), fitted(counts, loss=costs)
    np.testing.assert_allclose(scaled.policy_.rule.table, plain.policy_.rule.table, atol=1e-8)


def test_a_large_program_reaches_the_same_optimum():
    counts = random_counts(np.random.default_rng(0), 3, 16)
    objective = (counts.transpose(0, 2, 1) @ (1 - np.eye(16))).ravel() / counts.sum()
    expected = least(objective, *formulate(counts, "term_by_term", range(16), 0.01, 1, 0), 16)
    table = fitted(counts, tolerance=0.01).policy_.rule.table
    assert objective @ table.ravel() == pytest.approx(expected.fun, abs=1e-6)


def test_too_large_a_program_is_refused():
    with pytest.raises(mf.InputError, match="coefficients; the limit is"):
        fitted(np.ones((50, 100, 100)))


def test_an_unreachable_floor_names_its_cause(table, fit):
    with pytest.raises(mf.InfeasibleError, match="group 'B', even with no constraint"):
        fit(table, min_rate=0.7)
    lopsided = np.array([[[81.0, 9], [1, 9]], [[9, 1], [9, 81]]])
    with pytest.raises(mf.InfeasibleError, match=r"on its own.*loosen the constraint"):
        fitted(lopsided, constraint="parity", min_rate=0.8)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", pulp.listSolvers(onlyAvailable=True))
def test_every_installed_solver_agrees(name, table, fit, audited):
    adjuster = fit(table, tolerance=0.1, solver=solver_named(name.lower()))
    assert audited(table, adjuster).accuracy == pytest.approx(0.65)


def test_a_solver_that_stops_early_is_not_believed():
    solver = pulp.HiGHS(msg=False, presolve="off", simplex_iteration_limit=1)
    with pytest.raises(mf.SolverError, match="without an optimum"):
        fitted(random_counts(np.random.default_rng(0), 3, 4), solver=solver)


def test_what_is_not_a_solver_is_refused(table, fit):
    with pytest.raises(mf.InputError, match="must be a PuLP solver"):
        fit(table, solver="cbc")
    with pytest.raises(mf.InputError, match=r"Installed: .*HiGHS"):
        solver_named("abacus")
