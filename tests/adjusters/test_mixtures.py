"""ScoreAdjuster with more than two classes, on the rows that it was fitted on."""

import numpy as np
import pandas as pd
import pulp
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special

import multifair as mf
from multifair.adjusters.mixtures import MixtureMenu
from multifair.core.errors import InfeasibleError
from multifair.core.losses import mean_loss
from multifair.core.program import Program

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")
CONSTRAINTS = ["term_by_term", "classwise", "opportunity", "parity"]


def people(rows=600, classes=3, groups=2, seed=0, shifts=(2.2, 1.2)):
    """Ordered classes, with scores that are right for the first group and too sure for the rest."""
    rng = np.random.default_rng(seed)
    y, group = rng.integers(classes, size=rows), rng.integers(groups, size=rows)
    reading = y * np.linspace(*shifts, groups)[group] + rng.normal(size=rows)
    distance = reading[:, None] - np.arange(classes) * shifts[0]
    noise = rng.normal(size=distance.shape) / 3
    return special.softmax(noise - distance**2 / 2, axis=1), y, group


def fitted(scores, y, group, weight=None, kind=mf.ScoreAdjuster, **options):
    adjuster = kind(random_state=0, **options)
    return adjuster.fit(scores, y, sensitive_features=group, sample_weight=weight)


def decided(adjuster, scores, y, group, weight=None):
    """``[group, true, decided]``, counted afresh from the probabilities that a user gets."""
    chances = adjuster.predict_proba(scores, sensitive_features=group)
    table = np.zeros((len(adjuster.groups_), *[len(adjuster.classes_)] * 2))
    np.add.at(table, (group, y), chances if weight is None else chances * weight[:, None])
    return table


def breach(adjuster, table):
    asked = adjuster.policy_.settings
    return np.nanmax(asked.excess(asked.rates(adjuster.policy_.classes).of(table)))


DISTORTIONS = {
    "none": lambda p: p,
    "overconfident": lambda p: special.softmax(12 * np.log(p), axis=1),
    "timid": lambda p: special.softmax(np.log(p) / 100, axis=1),
    "columns swapped": lambda p: np.roll(p, 1, axis=1),
    "one hot": lambda p: np.eye(p.shape[1])[p.argmax(axis=1)],
    "zeros and ties": lambda p: np.floor(4 * p + 0.7) / np.floor(4 * p + 0.7).sum(1, keepdims=True),
    "all alike": lambda p: np.full(p.shape, 1 / p.shape[1]),
}


@settings(max_examples=25)
@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([25, 80, 400]),
    classes=st.integers(3, 4),
    groups=st.integers(2, 3),
    distortion=st.sampled_from(list(DISTORTIONS)),
    constraint=st.sampled_from(CONSTRAINTS),
    limit=st.sampled_from([{}, {"tolerance": 0.05}, {"min_ratio": 0.8}, {"only_classes": [1]}]),
    loss=st.sampled_from(["micro", "macro", "costs"]),
    weighted=st.booleans(),
)
def test_the_constraint_holds_and_labels_never_do_better(
    seed, rows, classes, groups, distortion, constraint, limit, loss, weighted
):
    scores, y, group = people(rows, classes, groups, seed)
    y[:classes], group[:groups] = range(classes), range(groups)
    scores, rng = DISTORTIONS[distortion](scores), np.random.default_rng(seed)
    weight = rng.lognormal(size=rows) if weighted else None
    loss = rng.exponential(100, (groups, classes, classes)) - 50 if loss == "costs" else loss
    options = {"constraint": constraint, "loss": loss, **limit}

    adjuster = mf.ScoreAdjuster(**options)
    data = adjuster.encode(scores, y, group, weight)
    adjuster.policy_ = adjuster.solve(data, "0" * 32)
    labels = mf.LabelAdjuster(**options).solve(data.counts, "0" * 32)
    table = decided(adjuster, scores, y, group, weight)
    assert breach(adjuster, table) < 1e-6
    assert mean_loss(loss, table) <= mean_loss(loss, labels.outcome.adjusted) + 1e-6
    np.testing.assert_allclose(adjuster.policy_.outcome.adjusted, table, atol=1e-9)
    assert 0 <= adjuster.outlook().accuracy <= 1


def best_by_score(scores, y, group, tolerance):
    """The best term-by-term accuracy of any policy, with unknowns for each distinct score."""
    _, atom = np.unique(np.column_stack([group, scores]), axis=0, return_inverse=True)
    weight = np.zeros((2, 3, atom.max() + 1))
    np.add.at(weight, (group, y, atom), 1)
    share = weight / weight.sum(axis=-1, keepdims=True)
    difference = np.kron(share[0] - share[1], np.eye(3))
    answer = optimize.linprog(
        -weight.sum(axis=0).T.ravel() / len(y),
        A_ub=np.vstack([difference, -difference]),
        b_ub=np.full(18, tolerance),
        A_eq=np.kron(np.eye(atom.max() + 1), np.ones((1, 3))),
        b_eq=np.ones(atom.max() + 1),
    )
    return -answer.fun


@pytest.mark.parametrize("tolerance", [0, 0.05])
def test_it_nears_the_best_possible_policy_where_that_cannot_overfit(tolerance):
    scores, y, group = people(60_000)
    scores = np.ceil(scores * 8) / np.ceil(scores * 8).sum(axis=1, keepdims=True)
    table = decided(fitted(scores, y, group, tolerance=tolerance), scores, y, group)
    labels = fitted(scores.argmax(axis=1), y, group, kind=mf.LabelAdjuster, tolerance=tolerance)
    best = best_by_score(scores, y, group, tolerance)
    assert best - 0.004 < 1 - mean_loss("micro", table) <= best + 1e-7
    assert 1 - mean_loss("micro", labels.policy_.outcome.adjusted) < best - 0.03


def test_one_hot_scores_give_the_label_optimum(table):
    scores = pd.get_dummies(table.y_pred, dtype=float)
    for tolerance, accuracy in (0, 0.6), (0.1, 0.65), (0.2, 0.7):
        policy = fitted(scores, table.y, table.group, tolerance=tolerance).policy_
        assert 1 - mean_loss("micro", policy.outcome.adjusted) == pytest.approx(accuracy)
    assert policy.share_changed == policy.share_by_chance == 0


def test_with_no_constraint_nothing_is_left_to_chance():
    scores, y, group = people(3000)
    policy = mf.unprocess(scores, y, sensitive_features=group).policy_
    assert policy.share_by_chance == 0
    assert mean_loss("micro", policy.outcome.adjusted) < (scores.argmax(axis=1) != y).mean() - 0.05


def test_by_chance_counts_only_rows_on_which_the_rules_disagree():
    scores, y, group = people(3000)
    adjuster = fitted(scores, y, group, constraint="parity")
    chances = adjuster.predict_proba(scores, sensitive_features=group)
    assert adjuster.policy_.share_by_chance == pytest.approx((chances.max(axis=1) < 1).mean())
    assert 0 < adjuster.policy_.share_by_chance < 0.1


def test_a_weight_is_copies_at_any_scale_and_in_any_order():
    scores, y, group = people()
    weight = np.random.default_rng(1).integers(0, 4, len(y))
    copies = np.random.default_rng(2).permutation(np.repeat(np.arange(len(y)), weight))
    wanted = fitted(scores[copies], y[copies], group[copies])
    for scale in 1, 1e-7 / 3, 7e8:
        np.testing.assert_allclose(
            fitted(scores, y, group, weight * scale).predict_proba(
                scores, sensitive_features=group
            ),
            wanted.predict_proba(scores, sensitive_features=group),
            atol=1e-6,
        )


def test_floors_that_labels_cannot_meet():
    scores, y, group = people(3000)
    options = {"min_rate": 0.5, "tolerance": 0.02}
    with pytest.raises(InfeasibleError):
        fitted(scores.argmax(axis=1), y, group, kind=mf.LabelAdjuster, **options)
    adjuster = fitted(scores, y, group, **options)
    table = decided(adjuster, scores, y, group)
    assert (np.einsum("gjj->gj", table) / table.sum(axis=-1)).min() > 0.5 - 1e-6
    assert breach(adjuster, table) < 1e-6


def test_impossible_floors_name_the_group():
    with pytest.raises(InfeasibleError, match="for group 1, even with no constraint"):
        fitted(*people(), min_rate=0.75)


def test_a_group_may_lack_a_class_and_still_be_given_it():
    y, group = np.repeat([0, 1, 2, 0, 1], 20), np.repeat([0, 1], [60, 40])
    scores = 0.85 * np.eye(3) + 0.05
    with pytest.warns(mf.FairnessWarning, match="no rows of group 1 with true class 2"):
        adjuster = fitted(scores[y], y, group)
    assert list(adjuster.predict(scores, sensitive_features=[1] * 3)) == [0, 1, 2]


def test_a_fold_may_lack_a_group():
    scores, y, group = people(groups=3)
    adjuster = mf.ScoreAdjuster()
    policy = adjuster.solve(adjuster.encode(scores, y, group).take(group != 1), "0" * 32)
    assert (policy.predict(scores, sensitive_features=[1] * len(y)) == scores.argmax(axis=1)).all()


def test_shrink_spares_a_fair_model_and_still_corrects_an_unfair_one():
    fair = people(900, groups=3, shifts=(1.6, 1.6))
    plain, shrunk = (fitted(*fair, shrink=shrink).policy_ for shrink in (False, True))
    assert shrunk.share_by_chance < plain.share_by_chance / 2
    unfair = people(4000)
    adjuster = fitted(*unfair, shrink=True)
    assert breach(adjuster, decided(adjuster, *unfair)) < 0.03


def test_another_solver_may_choose_the_shares():
    data = people()
    adjuster = fitted(*data, solver=pulp.HiGHS(msg=False, solver="ipm"))
    assert breach(adjuster, decided(adjuster, *data)) < 1e-6


def test_retuning_keeps_up_with_fresh_fits():
    data = people(3000)
    rows = mf.ScoreAdjuster().encode(*data)
    menu, losses = MixtureMenu(rows, mf.ScoreAdjuster().settings(rows.counts), None), []
    for tolerance in 0.01, 0.03, 0.06, 0.1:
        asked = mf.ScoreAdjuster(tolerance=tolerance).settings(rows.counts)
        menu.retune(asked)
        losses.append(Program(rows.counts, asked, menu.columns).solve().loss)
    assert losses == sorted(losses, reverse=True)
    fresh = fitted(*data, tolerance=0.1).policy_.outcome.adjusted
    assert losses[-1] == pytest.approx(mean_loss("micro", fresh), abs=0.01)


def test_the_bins_for_confidence_keep_each_rules_rates():
    rows = mf.ScoreAdjuster().encode(*people(14_000))
    asked = mf.ScoreAdjuster(tolerance=0.05, confidence=0.9).settings(rows.counts)
    menu = MixtureMenu(rows, asked, None)
    bins, decides = menu.noise()
    shares = np.random.default_rng(0).random(len(menu.columns.block))
    table = bins.weight @ (decides @ shares).reshape(2, -1, 3)
    np.testing.assert_allclose(table.ravel(), menu.columns.effect @ shares)


def test_validate_and_frontier_work():
    scores, y, group = people(900)
    adjuster = mf.ScoreAdjuster(tolerance=0.02, random_state=0)
    checked = mf.validate(adjuster, scores, y, sensitive_features=group, cv=3).table
    assert checked.accuracy_after.max() - checked.accuracy_after.min() < 0.05
    curve = mf.frontier(adjuster, scores, y, sensitive_features=group, tolerances=[0, 0.1, 0.5])
    assert (curve.table.gap <= curve.table.tolerance + 1e-6).all()
    assert curve.table.loss.is_monotonic_decreasing


def test_too_many_rates_are_refused():
    with pytest.raises(mf.InputError, match="6,000 rates to hold; the limit for scores is 2,500"):
        fitted(*people(3000, classes=10, groups=60))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_shrinking_many_rows_where_a_group_lacks_a_class():
    scores, y, group = people(8000)
    group[y == 0] = 0
    shrunk, plain = (
        decided(fitted(scores, y, group, tolerance=0.1, shrink=shrink), scores, y, group)
        for shrink in (True, False)
    )
    assert np.einsum("gii", shrunk - plain).sum() / len(y) == pytest.approx(0, abs=0.01)
