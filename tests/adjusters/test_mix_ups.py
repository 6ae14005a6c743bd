"""Slips that leave a model's outputs valid, and would give figures that mean nothing."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import multifair as mf

pytestmark = pytest.mark.filterwarnings("ignore::multifair.CollapseWarning")


def draw(n_rows=900, n_classes=3, skill=1.5, seed=0):
    rng = np.random.default_rng(seed)
    y, group = rng.integers(n_classes, size=n_rows), rng.integers(2, size=n_rows)
    logits = rng.normal(size=(n_rows, n_classes)) + skill * np.eye(n_classes)[y]
    return softmax(logits, axis=1), y, {"sensitive_features": group}


@pytest.mark.parametrize("order", [[0, 2, 1], [1, 2, 0]])
def test_columns_of_scores_in_the_wrong_order_are_swapped_back_with_a_warning(order):
    scores, y, groups = draw()
    with pytest.warns(mf.FairnessWarning, match=f"1 goes with true {order[1]}.*Name each column"):
        mixed = mf.ScoreAdjuster().fit(scores[:, order], y, **groups)
    right = mf.ScoreAdjuster().fit(scores, y, **groups)
    assert mixed.outlook().accuracy == pytest.approx(right.outlook().accuracy, abs=0.02)
    assert "coded differently" in repr(mf.verdict(mixed))
    named = mf.ScoreAdjuster(None).fit(pd.DataFrame(scores[:, order], columns=order), y, **groups)
    assert named.counts_.weight.trace(axis1=1, axis2=2).sum() == (scores.argmax(axis=1) == y).sum()


@pytest.mark.parametrize("codes", [[1, 0], [1, 2, 0]])
def test_labels_that_are_coded_differently_bring_a_warning(codes):
    scores, y, groups = draw(n_classes=len(codes))
    with pytest.warns(mf.FairnessWarning, match=f"coded differently.*{codes[0]} goes with true 0"):
        mf.LabelAdjuster().fit(np.take(codes, scores.argmax(axis=1)), y, **groups)


@pytest.mark.parametrize("n_classes", [3, 8])
def test_a_useless_model_is_not_taken_for_a_mix_up(n_classes):
    for seed in range(50):
        scores, y, groups = draw(60 + 20 * seed, n_classes, skill=0, seed=seed)
        weight = np.random.default_rng(seed).lognormal(size=len(y))
        rows = mf.ScoreAdjuster().encode(scores, y, groups["sensitive_features"], weight)
        assert not rows.counts.mixed_up()


def test_errors_that_were_oversampled_and_weighted_down_are_no_mix_up():
    scores, y, groups = draw(skill=-1)
    weight = np.where(scores.argmax(axis=1) == y, 50, 1)
    rows = mf.ScoreAdjuster().encode(scores, y, groups["sensitive_features"], weight)
    assert not rows.counts.mixed_up()


def test_labels_given_to_a_policy_for_scores_bring_a_warning():
    scores, y, groups = draw(n_classes=2)
    labels = scores.argmax(axis=1)
    on_scores, on_labels = (mf.ScoreAdjuster().fit(x, y, **groups) for x in (scores, labels))
    with pytest.warns(mf.FairnessWarning, match="all 0 or 1"):
        on_scores.predict(labels, **groups)
    with warnings.catch_warnings(action="error"):
        on_labels.predict(labels, **groups)
        on_scores.predict(np.append(labels[1:], 0.3), **groups)


def test_a_few_scored_rows_are_not_taken_for_labels():
    scores = pd.DataFrame(np.eye(6)[[2, 3, 4, 5]], columns=[f"p_{k}" for k in range(6)])
    with pytest.warns(mf.ThinDataWarning, match="no row has as its true class"):
        adjuster = mf.ScoreAdjuster().fit(scores, [0, 1, 0, 1], sensitive_features=list("aabb"))
    assert adjuster.classes_.tolist() == list(range(6))


def test_scores_say_what_is_wrong_with_one_class_or_one_column():
    scores, y, groups = draw()
    with pytest.raises(mf.InputError, match="only one class, 0"):
        mf.ScoreAdjuster().fit(scores, y * 0, **groups)
    with pytest.raises(mf.InputError, match="LabelAdjuster"):
        mf.ScoreAdjuster().fit(scores.argmax(axis=1), y, **groups)


@pytest.mark.parametrize("twin", ["\ufeffa", "a\u200b"])
def test_invisible_characters_do_not_split_a_group(twin):
    with pytest.raises(mf.InputError, match="differ only in"):
        mf.LabelAdjuster().fit([0, 1, 0], [0, 1, 1], sensitive_features=["a", "b", twin])
