"""Dask columns give what pandas gives. Only the last test pays for a cluster."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, wait
from pytest import approx

import multifair as mf
from multifair.core import partitions

CLASSES = ["high", "low", "mid"]


@pytest.fixture(scope="module")
def frame():
    """Sorted, so that most partitions lack a class and a group."""
    rng = np.random.default_rng(0)
    y, group = np.sort(rng.integers(3, size=3000)), rng.integers(2, size=3000)
    scores = np.exp(rng.normal(size=(3000, 3)) + np.eye(3)[y] * (2.5 - group[:, None]))
    frame = pd.DataFrame(scores / scores.sum(axis=1, keepdims=True), columns=CLASSES)
    frame["y"], frame["y_pred"] = np.take(CLASSES, y), np.take(CLASSES, scores.argmax(axis=1))
    frame["group"], frame["old"] = np.take(["A", "B"], group), rng.random(3000) < 0.5
    frame["weight"], frame["id"] = rng.integers(4, size=3000), np.arange(3000)
    return frame.sort_values(["y", "group"], ignore_index=True)


@pytest.fixture
def lazy(frame):
    return dd.from_pandas(frame, npartitions=11)


def decide(policy, rows, **draws):
    return policy.predict(rows.y_pred, sensitive_features=rows.group, **draws)


@pytest.mark.parametrize(
    "groups",
    [
        lambda f: f[["group", "old"]],
        lambda f: [f.group, f.old],
        lambda f: {"a": f.group, "b": f.old},
    ],
    ids=["frame", "list", "dict"],
)
def test_a_fit_equals_the_one_from_pandas(frame, lazy, groups):
    one, other = (
        mf.LabelAdjuster().fit(f.y_pred, f.y, sensitive_features=groups(f), sample_weight=f.weight)
        for f in (frame, lazy)
    )
    assert (one.policy_.groups, one.counts_.names) == (other.policy_.groups, other.counts_.names)
    assert other.counts_.squares == approx(one.counts_.squares)
    assert other.policy_.rule.table == approx(one.policy_.rule.table)


def test_empty_partitions_and_rows_of_no_weight_are_passed_over(frame, lazy, fit, audited):
    one, other = (f[(f.index > 700) & (f.id % 2 == 0)] for f in (frame, lazy))
    results = [audited(f, sample_weight=(f.y != "high").astype(float)) for f in (one, other)]
    pd.testing.assert_frame_equal(*(result.confusion for result in results))
    policy = fit(frame).policy_
    assert list(decide(policy, other, ids=other.id)) == list(decide(policy, one, ids=one.id))


def test_probabilities_stay_lazy_and_can_be_audited(frame, lazy, fit, audited):
    adjuster = fit(frame, tolerance=0.05)
    chances = adjuster.predict_proba(lazy.y_pred, sensitive_features=lazy.group)
    assert isinstance(chances, dd.DataFrame) and list(chances.columns) == CLASSES
    expected = audited(frame, adjuster).confusion
    for y_pred in (chances, chances[CLASSES[::-1]], chances.values):
        result = mf.audit(y_true=lazy.y, y_pred=y_pred, sensitive_features=lazy.group)
        pd.testing.assert_frame_equal(result.confusion, expected)


def test_dask_arrays_are_columns(frame):
    columns = [pd.factorize(frame[name])[0] for name in ("y", "group")]
    y, group = (da.from_array(column, chunks=700) for column in columns)
    adjuster = mf.LabelAdjuster().fit(y, y, sensitive_features=group)
    assert adjuster.predict(y, sensitive_features=group).compute().tolist() == columns[0].tolist()


def test_decisions_from_files_can_be_assigned_and_written(frame, lazy, fit, tmp_path):
    policy = fit(frame).policy_
    lazy.to_parquet(tmp_path / "in", write_index=False)
    stored = dd.read_parquet(tmp_path / "in")  # every partition's index starts at 0
    assert fit(stored).policy_.rule.table == approx(policy.rule.table)
    stored.assign(adjusted=decide(policy, stored, ids=stored.id)).to_parquet(tmp_path / "out")
    written = pd.read_parquet(tmp_path / "out")
    assert len(written) == len(frame)
    assert list(written.adjusted) == list(decide(policy, written, ids=written.id))


def test_partitions_draw_apart_and_repeat_when_computed_again(frame, fit):
    policy, rows = fit(frame).policy_, frame[frame.group == "A"]
    copies = dd.concat([dd.from_pandas(rows, npartitions=1)] * 3)
    decisions = decide(policy, copies)
    whole = decisions.compute().to_numpy().reshape(3, -1)
    assert len({tuple(partition) for partition in whole}) == 3
    assert list(decisions.compute()) == list(whole.ravel())
    assert list(decide(policy, copies).compute()) != list(whole.ravel())
    one, same = (list(decide(policy, copies, random_state=1).compute()) for _ in range(2))
    assert one == same


def test_partitions_computed_one_at_a_time_draw_apart(frame, fit):
    alike = dd.from_pandas(frame.assign(y_pred="low", group="A"), npartitions=3)
    decisions = decide(fit(frame), alike)
    assert len({tuple(partition.compute()) for partition in decisions.partitions}) == 3


def test_predict_computes_nothing_and_a_bad_row_is_named_later(frame, lazy, fit):
    decisions = decide(
        fit(frame), lazy.assign(group=lazy.group.where(lazy.id != frame.id.iloc[-1], "C"))
    )
    with pytest.raises(mf.InputError, match="In partition 10: sensitive_features has 'C'"):
        decisions.compute()


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        (lambda f: f.group.compute(), "not a Dask column"),
        (lambda f: f.group.repartition(npartitions=2), "differ in their partitions"),
        (lambda f: f.group[f.id > 5], "differ in length"),
        (lambda f: f.group.map_partitions(lambda part: part[::-1]), "index of sensitive_features"),
        (lambda f: f.group.where(f.id > 0), "1 missing value"),
        (lambda f: f.group.where(f.y != "mid", "a"), "differ only in"),
        (lambda f: f.id, "limits are"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_columns_are_refused(lazy, groups, cause):
    with pytest.raises(mf.InputError, match=cause):
        mf.audit(y_true=lazy.y, y_pred=lazy.y_pred, sensitive_features=groups(lazy))


def test_no_rows_are_refused(lazy, fit):
    with pytest.raises(mf.InputError, match="no rows"):
        fit(lazy[lazy.id < 0])


@pytest.mark.parametrize("name", ["validate", "frontier"])
def test_other_functions_say_that_they_need_columns_in_memory(lazy, name):
    with pytest.raises(mf.InputError, match=r"Dask collection.*in memory"):
        getattr(mf, name)(mf.LabelAdjuster(), lazy.y_pred, lazy.y, sensitive_features=lazy.group)


def test_the_monitor_gives_what_pandas_gives(frame, lazy, fit):
    policy = fit(frame[::2]).policy_
    one, other = (
        mf.monitor(policy, f.y_pred, sensitive_features=f.group, y_true=f.y) for f in (frame, lazy)
    )
    pd.testing.assert_frame_equal(one.table, other.table)


@pytest.mark.parametrize("columns", [CLASSES, "mid"], ids=["matrix", "binary"])
def test_scores_fit_and_decide_as_in_pandas(frame, lazy, columns):
    policies = [
        mf.ScoreAdjuster("parity", 0.02, random_state=0)
        .fit(f[columns], f.y == "mid" if columns == "mid" else f.y, sensitive_features=f.group)
        .policy_
        for f in (frame, lazy)
    ]
    one, other = (
        list(policy.predict(f[columns], sensitive_features=f.group, ids=f.id))
        for policy, f in zip(policies, (frame, lazy), strict=True)
    )
    assert one == other


def test_a_score_that_is_no_probability_gets_the_same_black_box(frame, lazy):
    one, other = (
        mf.ScoreAdjuster().fit(f.mid * 900, f.y == "mid", sensitive_features=f.group).policy_
        for f in (frame, lazy)
    )
    again = other.read_labelled(frame.mid * 900, frame.y == "mid", frame.group)
    assert (one.counts.rows == other.counts.rows).all()
    assert (one.counts.rows == again.counts.rows).all()


def test_many_scores_are_sampled_from_the_large_cells_alone(frame, lazy, monkeypatch):
    monkeypatch.setattr(partitions, "SAMPLE_ROWS", 1000)
    one, other = (f[(f.y != "mid") | (f.id % 10 == 0)] for f in (frame, lazy))
    adjuster = mf.ScoreAdjuster(random_state=0)
    whole, sample = (adjuster.gather(f[CLASSES], f.y, f.group, f.weight + 1) for f in (one, other))
    assert len(sample) == approx(1000, abs=80)
    assert (sample.counts.rows[:, 2] == whole.counts.rows[:, 2]).all()
    assert sample.counts.sizes == approx(whole.counts.sizes)
    assert sample.counts.weight == approx(whole.counts.weight, abs=0.1 * whole.counts.sizes.max())


@pytest.fixture
def client(tmp_path):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_a_cluster_gives_the_same_results_before_and_after_losing_a_worker(
    frame, lazy, fit, audited, client
):
    expected = fit(frame).policy_
    by_id = list(decide(expected, frame, ids=frame.id))
    spread = lazy.persist()
    by_chance = decide(expected, spread).persist()
    wait([spread, by_chance])
    drawn = list(by_chance.compute())

    def check():
        policy = fit(spread).policy_
        assert policy.rule.table == approx(expected.rule.table)
        assert audited(spread).confusion.equals(audited(frame).confusion)
        for rows in (spread, spread.repartition(npartitions=3)):
            assert list(decide(policy, rows, ids=rows.id).compute()) == by_id
        assert list(by_chance.compute()) == drawn

    check()
    held = client.has_what()
    assert len(held) == 2 and all(held.values())
    # Removed without the handover of a graceful retirement, so its partitions are lost.
    lost = next(iter(held))
    client.sync(client.cluster.scheduler.remove_worker, lost, stimulus_id="lost", close=True)
    assert lost not in client.has_what()
    check()
