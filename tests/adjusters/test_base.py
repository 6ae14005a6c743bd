"""An adjuster's state: refits, chunks, failures, and life as a scikit-learn estimator."""

import pickle

import numpy as np
import pytest
from pytest import approx
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import multifair as mf


def add(adjuster, chunk, weight=None):
    return adjuster.partial_fit(
        chunk.y_pred, chunk.y, sensitive_features=chunk.group, sample_weight=weight
    )


def assert_same(one, other):
    assert (one.policy_.classes, one.policy_.groups) == (
        other.policy_.classes,
        other.policy_.groups,
    )
    assert one.counts_.weight == approx(other.counts_.weight)
    assert one.policy_.rule.table == approx(other.policy_.rule.table)
    assert one.policy_.salt == other.policy_.salt


@pytest.mark.parametrize("by", ["y", "y_pred", "group", ["y", "y_pred", "group"]], ids=str)
def test_chunks_that_lack_classes_or_groups_give_the_policy_of_the_whole(table, fit, by):
    adjuster = mf.LabelAdjuster(random_state=0)
    for _, chunk in table.groupby(by, sort=False):
        add(adjuster, chunk)
    assert_same(adjuster, fit(table))


def test_chunks_may_differ_in_weights(table, fit):
    adjuster = add(mf.LabelAdjuster(random_state=0), table[:5], [0] * 5)
    add(add(adjuster, table[5:20], [2] * 15), table[20:])
    assert_same(adjuster, fit(table, [0] * 5 + [2] * 15 + [1] * 40))


def test_a_chunk_after_a_fit_updates_the_policy_and_keeps_the_salt(table, fit):
    adjuster = fit(table, random_state=None)
    before, more = adjuster.policy_, table[table.y == table.y_pred]
    add(adjuster, more)
    assert adjuster.policy_.salt == before.salt
    assert adjuster.policy_.counts.n_rows == len(table) + len(more)
    assert before.counts.n_rows == len(table)


def test_chunks_match_sensitive_columns_by_name(table):
    table["other"] = ["A", "B"] * 30
    adjuster = mf.LabelAdjuster()
    for columns in (["group", "other"], ["other", "group"]):
        adjuster.partial_fit(
            table.y_pred[:30], table.y[:30], sensitive_features=table[columns][:30]
        )
    assert adjuster.counts_.groups == (("A", "A"), ("A", "B"))


@pytest.mark.parametrize("earlier_rows", [0, 60])
@pytest.mark.parametrize(
    "damage",
    [{"group": ["A", "a"] * 30}, {"y": "LOW"}, {"y_pred": None}, {"y_pred": np.arange(60) / 60}],
    ids=["group", "class", "missing", "scores"],
)
def test_a_refused_chunk_leaves_no_trace(table, fit, damage, earlier_rows):
    adjuster = mf.LabelAdjuster(random_state=0)
    if earlier_rows:
        add(adjuster, table)
    with pytest.raises(mf.InputError):
        add(adjuster, table.assign(**damage))
    assert_same(adjuster if earlier_rows else add(adjuster, table), fit(table))


def test_too_few_chunks_are_an_error_that_more_chunks_mend(table, fit):
    adjuster = add(mf.LabelAdjuster(random_state=0), table[:30])
    assert "LabelAdjuster" in adjuster._repr_html_()
    with pytest.raises(mf.InputError, match="only one group"):
        adjuster.predict(["low"], sensitive_features=["A"])
    assert_same(add(adjuster, table[30:]), fit(table))


@pytest.mark.parametrize("start", ["fit", "partial_fit"])
def test_a_second_fit_forgets_the_first(table, fit, from_confusions, start):
    other = from_confusions({1: [[9, 1], [2, 8]], 2: [[7, 3], [3, 7]], 3: [[8, 2], [1, 9]]})
    adjuster = fit(table) if start == "fit" else add(mf.LabelAdjuster(random_state=0), table)
    adjuster.outlook()
    adjuster.fit(other.y_pred, other.y, sensitive_features=other.group)
    assert_same(adjuster, fit(other))
    assert adjuster.outlook().gap == fit(other).outlook().gap


@pytest.mark.parametrize(
    "parameters", [{"min_rate": 0.99}, {"tolerance": 7}, {"random_state": "x"}]
)
def test_a_failed_refit_changes_nothing(table, fit, parameters):
    adjuster, other = fit(table), table.replace({"A": "C"})
    with pytest.raises(mf.InputError):
        adjuster.set_params(**parameters).fit(other.y_pred, other.y, sensitive_features=other.group)
    assert_same(adjuster, fit(table))


def test_an_adjuster_that_is_not_fitted_says_so(table, fit):
    for adjuster in (mf.LabelAdjuster(), clone(fit(table))):
        with pytest.raises(NotFittedError):
            adjuster.predict(["low"], sensitive_features=["A"])
        assert not hasattr(adjuster, "policy_")
        assert not hasattr(adjuster, "classes_")


def test_a_pipeline_routes_groups_and_ids_unasked(table, fit):
    given = {"sensitive_features": table.group, "ids": table.index}
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(mf.LabelAdjuster(random_state=0))
        pipeline.fit(table.y_pred, table.y, sensitive_features=table.group)
        decisions = pipeline.predict(table.y_pred, **given)
    assert list(decisions) == list(fit(table).predict(table.y_pred, **given))


def test_a_fitted_adjuster_can_be_pickled(table, fit):
    assert_same(pickle.loads(pickle.dumps(fit(table))), fit(table))


def test_arguments_are_not_changed_or_kept():
    y, predicted, group = np.random.default_rng(0).integers(2, size=(3, 200))
    predicted |= y
    weight = np.ones(200)
    for column in (y, predicted, group, weight):
        column.flags.writeable = False
    adjuster = mf.LabelAdjuster().fit(predicted, y, sensitive_features=group, sample_weight=weight)
    assert not np.shares_memory(adjuster.predict(predicted, sensitive_features=group), predicted)
    assert len(pickle.dumps(adjuster)) < 200 * 8 * 2
