"""The monitor's error rates, against exact calculation and simulation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import multifair as mf
from multifair.evaluation import changes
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
    fell = new_hits[likely] / new < hits[likely] / fit
    for level in [0.05, 1e-3, 1e-6]:
        for side in fell, ~fell:  # accuracy's two sides get unequal shares
            assert chance[likely][side & (p_values <= level)].sum() <= level / 2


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
    for trial in range(300):  # fewer could not tell 3% from 5%
        adjuster = fit(rng, 5000)
        alarms.append(mf.monitor(adjuster, **draw(rng, 20_000)).drifted)
        if trial < 80:
            found.append(mf.monitor(adjuster, **draw(rng, 20_000, drop=0.1)).drifted)
    assert np.mean(alarms) <= 0.05 and np.mean(found) >= 0.95


def test_few_false_alarms_with_weights_tiny_cells_and_many_periods():
    rng, alarms = np.random.default_rng(0), []
    for _ in range(60):
        dates = np.datetime64("2025-01-01") + rng.integers(60, size=3000).astype("m8[D]")
        new = draw(rng, 3000, weighted=True) | {"dates": dates, "period": "day"}
        alarms.append(mf.monitor(fit(rng, 300, weighted=True), **new).drifted)
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize("kind", [mf.LabelAdjuster, mf.ScoreAdjuster])
def test_the_tests_levels_add_up_to_alpha(kind, monkeypatch):
    """Each test's level is read off its corrected p-value, for a fall and for a rise."""
    monkeypatch.setattr(changes, "two_sample_p_value", lambda rate, *_: np.full(len(rate), 1e-9))
    rng, levels = np.random.default_rng(0), []

    def rows(drop):
        drawn = draw(rng, 4000)
        wrong = rng.random(4000) < drop
        labels = np.where(wrong, rng.integers(3, size=4000), drawn["predictions"])
        return drawn | {"predictions": np.eye(3)[labels] if kind.uses_scores else labels}

    old = rows(0.3)
    adjuster = kind(None).fit(old.pop("predictions"), old.pop("y_true"), **old)
    for drop in [0, 0.6]:
        levels.append((1e-9 / mf.monitor(adjuster, **rows(drop)).table.p_value).sum())
    assert levels[0] < levels[1] and np.mean(levels) == pytest.approx(1)


def test_a_tiny_group_does_not_take_the_others_power():
    rng = np.random.default_rng(0)
    old, new = draw(rng, 5000), draw(rng, 20_000, drop=0.1)

    def p_value():
        rest = {"sensitive_features": old["sensitive_features"]}
        adjuster = mf.LabelAdjuster(None).fit(old["predictions"], old["y_true"], **rest)
        table = mf.monitor(adjuster, **new).table
        return table.query("check == 'model accuracy' and group == 2").p_value.item()

    alone = p_value()
    for rows in old, new:
        rows["sensitive_features"][np.flatnonzero(rows["sensitive_features"] == 0)[:3]] = 3
    assert p_value() < 3 * alone


@pytest.mark.parametrize("labelled", [[0.9, 0.02, 0.02], [0.005, 0.9, 0.9], [1, 1, 0.02]])
def test_few_false_alarms_where_some_predictions_rarely_get_a_label(labelled):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(40):
        new = draw(rng, 10_000)
        known = rng.random(10_000) < np.take(labelled, new["predictions"])
        new["y_true"] = np.where(known, new["y_true"], np.nan)
        alarms.append(mf.monitor(fit(rng, 5000), **new).drifted)
    assert np.mean(alarms) <= 0.05


@pytest.mark.parametrize("thinned", ["fit", "new"])
def test_few_false_alarms_where_a_few_heavy_rows_stand_for_the_errors(thinned):
    rng, alarms = np.random.default_rng(0), []
    for _ in range(40):
        rows = {"fit": draw(rng, 5000), "new": draw(rng, 5000)}
        some = rows[thinned]
        chance = np.where(some["predictions"] == some["y_true"], 1, 0.03)
        some["sample_weight"] = (rng.random(5000) < chance) / chance
        old = rows["fit"]
        adjuster = mf.LabelAdjuster(tolerance=0.1)
        adjuster.fit(old.pop("predictions"), old.pop("y_true"), **old)
        alarms.append(mf.monitor(adjuster, **rows["new"]).drifted)
    assert np.mean(alarms) <= 0.05
