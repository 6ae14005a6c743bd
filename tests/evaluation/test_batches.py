import datetime
from functools import cache, partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import multifair as mf
from multifair.evaluation.monitor import count_batch, monitor_counts
from multifair.evaluation.periods import encode_periods, period_names

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")


@cache
def fitted(kind):
    rng = np.random.default_rng(0)
    scores, group = rng.dirichlet([1, 1, 1], 300), rng.integers(2, size=300)
    y = (rng.random(300)[:, None] > scores.cumsum(axis=1)).sum(axis=1)
    outputs = scores if kind is mf.ScoreAdjuster else scores.argmax(axis=1)
    return kind(tolerance=0.05).fit(outputs, y, sensitive_features=group).policy_, outputs


@pytest.mark.parametrize("kind", [mf.LabelAdjuster, mf.ScoreAdjuster])
@settings(max_examples=12)
@given(seed=st.integers(0, 1000), cuts=st.sets(st.integers(1, 59), min_size=1, max_size=3))
def test_chunks_add_up_to_the_whole(kind, seed, cuts):
    (policy, outputs), rng = fitted(kind), np.random.default_rng(seed)
    columns = {
        "predictions": outputs[:60],
        "sensitive_features": rng.choice([0, 1, 9], 60, p=[0.5, 0.4, 0.1]),
        "y_true": rng.choice([0, 1, 2, 8, np.nan], 60),
        "sample_weight": rng.integers(3, size=60),
        "dates": np.datetime64("1969-11-01") + rng.integers(120, size=60).astype("m8[D]"),
    }
    first, *rest = [
        count_batch(policy, **{name: column[rows] for name, column in columns.items()})
        for rows in reversed(np.split(np.arange(60), sorted(cuts)))
    ]
    streamed, whole = monitor_counts(policy, sum(rest, first)), mf.monitor(policy, **columns)
    pd.testing.assert_frame_equal(streamed.table, whole.table)
    pd.testing.assert_frame_equal(streamed.periods, whole.periods)
    assert whole.n_rows == np.count_nonzero(columns["sample_weight"])
    assert whole.table.p_value.between(0, 1).all()


def test_counts_of_another_policy_or_period_are_refused(tmp_path):
    policy, other = fitted(mf.LabelAdjuster)[0], fitted(mf.ScoreAdjuster)[0]
    counts = count_batch(policy, [0], sensitive_features=[0])
    with pytest.raises(mf.InputError, match="another policy"):
        monitor_counts(other, counts)
    with pytest.raises(mf.InputError, match="cannot be added"):
        counts + count_batch(policy, [0], sensitive_features=[0], dates=["2025-01-01"])
    policy.save(tmp_path / "policy.json")
    assert monitor_counts(mf.load(tmp_path / "policy.json"), counts).n_rows == 1


def test_dask_columns_give_the_same_result():
    policy, outputs = fitted(mf.LabelAdjuster)
    rows = pd.DataFrame({"predictions": outputs, "sensitive_features": np.arange(300) % 3})
    rows["y_true"] = rows.predictions.where(rows.index > 150)
    lazy = dd.from_pandas(rows, npartitions=3)
    result = mf.monitor(policy, **{name: lazy[name] for name in rows})
    pd.testing.assert_frame_equal(result.table, mf.monitor(policy, **rows).table)


LATE = ["2025-03-31 23:30", "2025-04-01 00:30"]


@pytest.mark.parametrize(
    "dates",
    [
        LATE,
        ["2025-03-31T23:30:00-05:00", "2025-04-01T00:30:00+02:00"],
        ["2025/03/31", " 2025/4/1 "],
        [20250331, 20250401],
        [datetime.date(2025, 3, 31), datetime.date(2025, 4, 1)],
        pd.to_datetime(LATE),
        pd.Series(pd.to_datetime(LATE).tz_localize("Asia/Tokyo")),
        pd.Categorical(LATE),
        np.array(LATE, dtype="datetime64[s]"),
        pl.Series(LATE),
        pl.Series(LATE).str.to_datetime(),
        pl.Series(LATE).str.to_datetime().dt.date(),
    ],
)
def test_a_time_counts_on_the_date_that_it_shows(dates):
    assert period_names(encode_periods(dates, "quarter"), "quarter") == ["2025Q1", "2025Q2"]
    assert set(period_names(encode_periods(dates, "week"), "week")) == {"2025-03-31/2025-04-06"}


def test_a_column_named_for_the_other_class_is_refused_wherever_a_policy_reads_it():
    approved = np.tile([0.9, 0.6, 0.3, 0.2], 10)
    scores = pd.DataFrame({"p_approved": approved, "p_denied": 1 - approved})
    y, groups = np.where(approved > 0.5, "approved", "denied"), {"sensitive_features": [0, 1] * 20}
    policy = mf.ScoreAdjuster().fit(scores, y, **groups).policy_
    assert policy.predict(scores.p_denied, **groups).tolist() == y.tolist()
    for use in policy.predict, partial(mf.monitor, policy), partial(mf.report, policy, y=y):
        with pytest.raises(mf.InputError, match="'p_approved' is named as a score for 'approved'"):
            use(scores.p_approved, **groups)
