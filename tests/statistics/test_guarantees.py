"""Claims about new people, tried on many samples from a known population."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import multifair as mf
from multifair import datasets

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")


def samples(count, rows, confusion=(0.85, 0.65)):
    for seed in range(count):
        yield datasets.make_predictions(
            rows,
            group_shares=[0.75, 0.25],
            class_shares=[0.5, 0.3, 0.2],
            confusion=confusion,
            random_state=seed,
        )


def test_the_outlook_holds_under_uneven_weights(fit, audited):
    held = []
    for seed, made in enumerate(samples(150, 2000)):
        weight = np.random.default_rng(seed).lognormal(0, 1, 2000)
        adjuster = fit(made.rows, weight, random_state=seed)
        true = audited(made.population, adjuster, made.population.weight)
        held.append(true.gap() <= adjuster.outlook().gap_upper)
    assert binom.ppf(0.01, 150, 0.95) <= sum(held) < 150


def test_the_outlook_ignores_the_weights_scale_and_survives_saving(table, fit, tmp_path):
    fit(table, np.full(len(table), 1000.0), random_state=0).policy_.save(tmp_path / "policy.json")
    loaded, plain = (
        mf.load(tmp_path / "policy.json").outlook(),
        fit(table, random_state=0).outlook(),
    )
    assert (loaded.gap, loaded.gap_upper) == pytest.approx((plain.gap, plain.gap_upper), rel=0.03)


def test_the_thinnest_cell_leads_the_outlook(fit):
    assert fit(next(samples(1, 5000)).rows).outlook().cells.index[0] == ("B", 2)


def test_a_guaranteed_ratio_holds(fit, audited):
    held = 0
    for seed, made in enumerate(samples(60, 3000, (0.9, 0.5))):
        settings = {"constraint": "parity", "min_ratio": 0.8, "confidence": 0.9}
        adjuster = fit(made.rows, random_state=seed, **settings)
        true = audited(made.population, adjuster, made.population.weight)
        held += true.impact_ratio.min() >= 0.8
    assert binom.ppf(0.01, 60, 0.9) <= held < 60


@pytest.mark.parametrize(
    ("name", "copies", "accuracy"),
    [("parkinsons", 1, 0.912), ("obesity", 10, 0.744), ("obesity", 1, 0.468)],
)
def test_a_guarantee_costs_no_more_than_it_must(name, copies, accuracy, predictions, fit, audited):
    rows = pd.concat([predictions(name)] * copies)
    adjuster = fit(rows, tolerance=0.05, confidence=0.95, random_state=0)
    assert audited(rows, adjuster).accuracy >= accuracy - 0.01
    assert adjuster.outlook().chance_within >= 0.94


def test_the_rows_that_a_guarantee_asks_for_are_enough(fit):
    settings = {"tolerance": 0.05, "confidence": 0.95, "random_state": 0}
    rows = next(samples(1, 1000)).rows
    with pytest.warns(mf.ThinDataWarning, match=r"more rows are needed.*group 'B'"):
        needed = fit(rows, **settings).policy_.guarantee.rows_needed
    cells = rows.groupby(["group", "y"])
    more = [
        cell.sample(int(count), replace=True, random_state=0)
        for (_, cell), count in zip(cells, needed.ravel(), strict=True)
    ]
    assert fit(pd.concat([rows, *more]), **settings).policy_.concerns() == []


def test_a_guarantee_keeps_the_floors_or_says_that_it_cannot(table, fit, audited):
    settings = {"tolerance": 0.1, "confidence": 0.95, "min_rate": 0.55, "random_state": 0}
    rows = pd.concat([table] * 100)
    assert audited(rows, fit(rows, **settings)).by_group.detection_rate.min() >= 0.55 - 1e-6
    with pytest.raises(mf.InfeasibleError, match=r"min_rate.*confidence"):
        fit(table, **settings)


def test_a_guarantee_needs_a_tolerance(table, fit):
    with pytest.raises(mf.InputError, match="never exact"):
        fit(table, confidence=0.95)


def test_shrinking_spares_a_fair_model_and_still_corrects_an_unfair_one(fit, audited):
    def true_gap(rows, confusion, shrink):
        made = list(samples(20, rows, confusion))
        fits = [(m.population, fit(m.rows, shrink=shrink)) for m in made]
        return np.mean([audited(all_, each, all_.weight).gap() for all_, each in fits])

    assert true_gap(1500, (0.8, 0.8), True) < true_gap(1500, (0.8, 0.8), False) / 4
    assert true_gap(20_000, (0.85, 0.65), True) < 1.2 * true_gap(20_000, (0.85, 0.65), False)


@pytest.mark.parametrize("confusion", [(0.8, 0.8), (0.85, 0.65)])
def test_the_audits_intervals_cover_the_truth(confusion, audited):
    gaps, rates = [], []
    for made in samples(100, 1000, confusion):
        seen, true = audited(made.rows), audited(made.population, None, made.population.weight)
        low, high = seen.gap_interval()
        gaps.append(low - 1e-9 <= true.gap() <= high)
        table, rate = seen.intervals(), true.by_group.detection_rate
        rates += rate.between(table.detection_rate_low, table.detection_rate_high).tolist()
    assert np.mean(gaps) >= 0.93
    assert 0.93 <= np.mean(rates) <= 0.98
