"""The monitor's error rates, against exact calculation and simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import multifair as mf
from multifair.evaluation.changes import two_sample_p_value

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")


@given(
    fit=st.sampled_from([1, 5, 30, 400]),
    new=st.sampled_from([1, 3, 40, 1000]),
    rate=st.sampled_from([0.002, 0.02, 0.2, 0.5, 0.97]),
)
def test_tiny_cells_keep_the_level_far_into_the_tail(fit, new, rate):
    hits, new_hits = np.meshgrid(np.arange(fit + 1), np.arange(new + 1))
    chance = stats.binom.pmf(hits, fit, rate) * stats.binom.pmf(new_hits, new, rate)
    likely = chance > 1e-14
    p_values = two_sample_p_value(hits[likely] / fit, fit, new_hits[likely] / new, new)
    for level in [0.05, 1e-3, 1e-6]:
        assert chance[likely][p_values <= level].sum() <= level


@pytest.mark.parametrize(("hits", "new_hits"), [(30, 200), (5, 80), (50, 900), (0, 40), (97, 800)])
def test_the_p_value_is_near_fishers(hits, new_hits):
    table = [[hits, 100 - hits], [new_hits, 1000 - new_hits]]
    exact = 2 * min(stats.fisher_exact(table, side).pvalue for side in ("less", "greater"))
    ours = two_sample_p_value(np.array(hits / 100), 100, np.array(new_hits / 1000), 1000)
    assert ours == pytest.approx(exact, rel=0.3, abs=0)


def draw(rng, n_rows, drop=0.0, weighted=False):
    group, y = rng.choice(3, n_rows, p=[0.5, 0.3, 0.2]), rng.integers(3, size=n_rows)
    right = rng.random(n_rows) < np.where(group == 2, 0.8 - drop, 0.85)
    return {
        "predictions": np.where(right, y, (y + rng.integers(1, 3, n_rows)) % 3),
        "y_true": y,
        "sensitive_features": group,
        "sample_weight": rng.exponential(np.where(right, 1, 5)) if weighted else None,
    }


def fit(rng, n_rows, **how):
    rows = draw(rng, n_rows, **how)
    return mf.LabelAdjuster(tolerance=0.02).fit(rows.pop("predictions"), rows.pop("y_true"), **rows)


def test_few_false_alarms_and_a_ten_point_drop_found():
    rng, alarms, found = np.random.default_rng(0), [], []
    for _ in range(80):
        adjuster = fit(rng, 5000)
        alarms.append(mf.monitor(adjuster, **draw(rng, 20_000)).drifted)
        found.append(mf.monitor(adjuster, **draw(rng, 20_000, drop=0.1)).drifted)
    assert np.mean(alarms) <= 0.05 and np.mean(found) >= 0.95


def test_few_false_alarms_with_weights_tiny_cells_and_many_periods():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(60):
        dates = np.datetime64("2025-01-01") + rng.integers(60, size=3000).astype("m8[D]")
        new = draw(rng, 3000, weighted=True) | {"dates": dates, "period": "day"}
        alarms.append(mf.monitor(fit(rng, 300, weighted=True), **new).drifted)
    assert np.mean(alarms) <= 0.05
