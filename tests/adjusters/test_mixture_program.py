"""The search's program, against the same one written out in full for SciPy."""

import numpy as np
import pytest
from scipy import optimize

from multifair.adjusters.mixture_program import MixtureProgram
from multifair.core.counts import Counts
from multifair.core.generation import Offer, as_columns, gain
from multifair.core.settings import checked_settings

SIZES = np.array([[30.0, 20, 10], [5, 0, 15]])
COUNTS = Counts((0, 1, 2), ("a", "b"), *[SIZES[..., None] * np.eye(3)] * 3)


def offered(rng):
    """The constant decisions, then rules whose two tables differ by noise."""
    rates = [np.tile(np.eye(3)[i], (2, 3, 1)) for i in range(3) for _ in SIZES]
    for _ in range(40):
        centre = 40 * rng.dirichlet(np.ones(3)) + 60 * rng.random() * np.eye(3) + 1
        drawn = rng.gamma(centre, size=(2, 3, 3))
        rates.append(drawn / drawn.sum(axis=-1, keepdims=True))
    return [
        Offer(None, i % 2, each * SIZES[i % 2, :, None], first_group=i % 2 * 2)
        for i, each in enumerate(rates)
    ]


def least_loss(offers, asked, stray_prices, surcharges):
    """The unknowns are the shares, each rate's top, and each stray."""
    groups, tables = np.array([o.block for o in offers]), np.array([o.effect for o in offers])
    rates = np.nan_to_num(asked.rates(COUNTS.classes).of(tables))
    unknown = np.eye(len(offers) + 3 * rates.shape[-1])
    shares, rest = np.split(unknown, [len(offers)])
    top, *strays = np.split(rest, 3)
    rows, limits = [], []
    for g, r in np.argwhere(~np.isnan(asked.rates(COUNTS.classes).of(COUNTS.weight))):
        for table, stray in enumerate([0, strays[g][r]]):
            rate = (rates[:, table, r] * (groups == g)) @ shares
            rows += [rate - top[r] - stray, (asked.min_ratio or 1) * top[r] - rate - stray]
            limits += [0, asked.tolerance]
    for g in range(2) if asked.min_rate is not None else []:
        rows.append(-(tables[:, 0, 0, 0] / SIZES[g, 0] * (groups == g)) @ shares)
        limits.append(-asked.min_rate[0])
    errors = (tables[:, 1] * (1 - np.eye(3))).sum(axis=(1, 2)) / SIZES.sum()
    cost = (errors + surcharges) @ shares + stray_prices.ravel() @ np.vstack(strays)
    return optimize.linprog(cost, rows, limits, np.eye(2)[groups].T @ shares, [1, 1]).fun


@pytest.mark.parametrize("constraint", ["term_by_term", "classwise", "opportunity"])
@pytest.mark.parametrize(
    "limit", [{}, {"tolerance": 0.05}, {"min_ratio": 0.8}, {"min_rate": [0.9, 0, 0]}]
)
def test_it_finds_the_optimum_and_prices_that_prove_it(constraint, limit):
    rng = np.random.default_rng(0)
    offers, asked = offered(rng), checked_settings(COUNTS, constraint=constraint, **limit)
    shape = 2, len(asked.rates(COUNTS.classes))
    stray_prices = rng.random(shape) * (rng.random(shape) < 0.7)
    program = MixtureProgram(COUNTS, asked, as_columns(offers[:20], 4), 0.5, stray_prices)
    program.solve()
    program.add(as_columns(offers[20:], 4))
    for surcharges in np.zeros(len(offers)), rng.random(len(offers)) / 20:
        program.set_surcharges(surcharges)
        solution = program.solve()
        assert solution.loss == pytest.approx(least_loss(offers, asked, stray_prices, surcharges))
        gains = np.array([gain(offer, solution) for offer in offers]) - surcharges
        assert gains.max() < 1e-8
        assert gains @ solution.shares == pytest.approx(0, abs=1e-8)
        assert np.nanmax(asked.excess(program.rates.of(solution.adjusted[::2]))) < 1e-7
        assert not program.misses_floors


def test_a_floor_may_be_missed_until_a_column_meets_it():
    offers = offered(np.random.default_rng(0))
    asked = checked_settings(COUNTS, min_rate=[0.5, 0, 0])
    program = MixtureProgram(COUNTS, asked, as_columns(offers[2:6], 4), 0.5, np.zeros((2, 9)))
    assert program.solve().loss > 1
    assert program.misses_floors
    program.add(as_columns(offers[:2], 4))
    assert program.solve().loss < 1
    assert not program.misses_floors
