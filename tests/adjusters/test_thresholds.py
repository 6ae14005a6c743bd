"""The optimum for a binary score, against programs and searches that share no code with it."""

from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import multifair as mf

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")
ERRORS = np.array([[0.0, 1], [1, 0]])


def sample(seed, n=90, groups=3, decimals=2):
    rng = np.random.default_rng(seed)
    group, y = np.arange(n) % groups, rng.integers(2, size=n)
    y[: 2 * groups] = np.repeat([0, 1], groups)
    logit = rng.normal(size=n) + (y - 0.5) * (2.5 - 0.7 * group) + 0.4 * group
    return (1 / (1 + np.exp(-logit))).round(decimals), y, group


def chance(score, y, group, weight=None, **settings):
    adjuster = mf.ScoreAdjuster(**settings)
    adjuster.fit(score, y, sensitive_features=group, sample_weight=weight)
    return adjuster.predict_proba(score, sensitive_features=group)[:, 1]


def rate_rows(y, group, weight, constraint):
    """``[rate, group, row]``: each rate as weights on the rows' chances."""
    conditions = {"opportunity": [y == 1], "parity": [y >= 0]}.get(constraint, [y == 0, y == 1])
    rows = np.array([[weight * c * (group == g) for g in np.unique(group)] for c in conditions])
    return rows / rows.sum(axis=-1, keepdims=True)


def least_loss(score, y, group, weight, costs, constraint, tolerance=0.0, ratio=None, floor=0.0):
    """A chance for each row, which never falls as the score rises, save by the flipped label."""
    n, groups = len(y), np.unique(group)
    rules = [(group == g) & (score >= t) for g in groups for t in [*np.unique(score), 2]]
    rules = np.array(rules + [(group == g) & (score <= 0.5) for g in groups], dtype=float).T
    owner = np.append(np.repeat(groups, len(np.unique(score)) + 1), groups)
    rates, bounds, limits = rate_rows(y, group, weight, constraint), [], []
    for rate in rates:
        for a, b in permutations(rate, 2):
            bounds.append((ratio or 1) * a - b)
            limits.append(tolerance)
    negatives, positives = rate_rows(y, group, weight, "term_by_term")
    bounds += [*negatives, *-positives]
    limits += [1 - floor] * len(groups) + [-floor] * len(groups)
    cost = costs[group, y] * weight[:, None] / weight.sum()
    result = linprog(
        (cost[:, 1] - cost[:, 0]) @ rules,
        np.reshape(bounds, (-1, n)) @ rules,
        limits,
        owner == groups[:, None],
        np.ones(len(groups)),
    )
    return result.fun + cost[:, 0].sum() if result.success else None


def loss_of(chances, y, group, weight, costs):
    cost = costs[group, y]
    return np.average(cost[:, 0] * (1 - chances) + cost[:, 1] * chances, weights=weight)


@given(
    seed=st.integers(0, 10**6),
    constraint=st.sampled_from(["term_by_term", "classwise", "opportunity", "parity"]),
    tolerance=st.sampled_from([0, 0.03, 0.2]),
    decimals=st.sampled_from([1, 6]),
    weighted=st.booleans(),
    any_costs=st.booleans(),
)
def test_the_decisions_reach_the_optimum(
    seed, constraint, tolerance, decimals, weighted, any_costs
):
    score, y, group = sample(seed, decimals=decimals)
    rng = np.random.default_rng(seed)
    weight = rng.lognormal(size=len(y)) if weighted else np.ones(len(y))
    costs = rng.random((3, 2, 2)) if any_costs else np.array([ERRORS] * 3)
    found = chance(score, y, group, weight, constraint=constraint, tolerance=tolerance, loss=costs)
    best = least_loss(score, y, group, weight, costs, constraint, tolerance)
    assert loss_of(found, y, group, weight, costs) == pytest.approx(best, abs=1e-6)
    assert np.ptp(rate_rows(y, group, weight, constraint) @ found, axis=1).max() < tolerance + 1e-7


@pytest.mark.parametrize("seed", range(4))
def test_a_ratio_with_floors(seed):
    score, y, group = sample(seed, groups=2)
    ones, costs = np.ones(len(y)), np.array([ERRORS] * 2)
    found = chance(score, y, group, constraint="opportunity", min_ratio=0.99, min_rate=0.7)
    best = least_loss(score, y, group, ones, costs, "opportunity", ratio=0.99, floor=0.7)
    assert loss_of(found, y, group, ones, costs) == pytest.approx(best, abs=1e-6)
    with pytest.raises(mf.InfeasibleError):
        chance(score, y, group, min_rate=0.999)


@given(seed=st.integers(0, 10**6), loss=st.sampled_from(["micro", "macro"]), turn=st.booleans())
def test_never_worse_than_adjusting_the_labels(seed, loss, turn):
    score, y, group = sample(seed, n=150)
    score = np.where(turn & (group == 2), 1 - score, score)
    weight = np.ones(150) if loss == "micro" else 1 / np.bincount(2 * group + y)[2 * group + y]
    labels = mf.LabelAdjuster(loss=loss).fit(score > 0.5, y == 1, sensitive_features=group)
    theirs = labels.predict_proba(score > 0.5, sensitive_features=group)[:, 1]
    errors = [abs(each - y) @ weight for each in (chance(score, y, group, loss=loss), theirs)]
    assert errors[0] <= errors[1] + 1e-6


def test_a_group_whose_decisions_are_turned_round_is_named():
    score, y, group = sample(0, n=900)
    score = np.where(group == 2, 1 - score, score)
    for scores, label in (score, 1), (1 - score, 0):
        with pytest.warns(mf.FairnessWarning, match=f"For 2 a higher .* the chance of {label}"):
            mf.ScoreAdjuster(score_for=label).fit(scores, y, sensitive_features=group)


@given(seed=st.integers(0, 10**6), constraint=st.sampled_from(["term_by_term", "parity"]))
def test_no_narrower_band_of_chance_gives_the_same_rates(seed, constraint):
    score, y, group = sample(seed, n=80, groups=2, decimals=6)
    found = chance(score, y, group, constraint=constraint)
    for g in range(2):
        order = np.argsort(score[group == g])
        chances, true = found[group == g][order], y[group == g][order]
        assert (np.diff(chances) >= 0).all()
        width = np.count_nonzero(chances % 1)
        points = np.array([np.arange(41), np.append(0, true.cumsum())]).T
        target = np.array([(1 - chances).sum(), (1 - chances) @ true])
        for start in range(42 - width) if width else ():
            assert not encloses(points[start : start + width] - target)


def encloses(points):
    """Whether the origin is in the points' hull: no half turn about it is empty."""
    angles = np.sort(np.arctan2(*points.T))
    return np.diff(angles, append=angles[0] + 2 * np.pi).max() < np.pi - 1e-7


def test_the_better_group_is_not_left_to_a_coin():
    score, y, group = sample(0, n=60_000, groups=2, decimals=9)
    found = chance(score, y, group)
    assert np.ptp(rate_rows(y, group, np.ones(len(y)), "term_by_term") @ found, axis=1).max() < 1e-9
    assert (found[group == 0] % 1 > 0).mean() < 0.5
    assert (found[group == 1] % 1 > 0).mean() < 0.1


@pytest.mark.parametrize("n", [60, 120_000])
@pytest.mark.parametrize(
    "scale", [lambda s: s, lambda s: np.exp(20 * s), lambda s: (9 * s).round()]
)
def test_one_threshold_for_all_is_the_best_one(n, scale):
    score, y, group = sample(1, n=n, decimals=3)
    score, costs = scale(score), np.array([[[0, 1 + g], [2, 0]] for g in range(3)])
    found = chance(score, y, group, constraint=None, loss=costs, single_threshold=True)
    values, at = np.unique(score, return_inverse=True)
    extra = np.bincount(at, costs[group, y, 0] - costs[group, y, 1]).cumsum()
    best = (costs[group, y, 1].sum() + min(0, extra.min())) / n
    assert loss_of(found, y, group, np.ones(n), costs) == pytest.approx(best)
    assert set(found) == {0, 1}
    assert score[found == 0].max() < score[found == 1].min() <= values[-1]


def test_unprocessing_undoes_a_shift_of_each_groups_scores():
    score, y, group = sample(2, n=600)
    decisions = [
        mf.unprocess(s, y, sensitive_features=group).predict(s, sensitive_features=group)
        for s in (score, score + 3 * group)
    ]
    best = sum(max(((score > t) == y)[group == g].sum() for t in [-1, *score]) for g in range(3))
    assert [(each == y).sum() for each in decisions] == [best, best]


def test_the_frontier_is_exact_between_its_corners():
    score, y, group = sample(3, n=300)
    curve = mf.frontier(mf.ScoreAdjuster(), score, y, sensitive_features=group)
    assert curve.exact
    ones, costs = np.ones(300), np.array([ERRORS] * 3)
    for ends in combinations(curve.table.tolerance[:4], 2):
        best = least_loss(score, y, group, ones, costs, "term_by_term", np.mean(ends))
        on_curve = np.interp(np.mean(ends), curve.table.tolerance, curve.table.loss)
        assert on_curve == pytest.approx(best, abs=1e-6)
