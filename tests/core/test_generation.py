"""Column generation, against the same program with every column present from the start."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from multifair.core.counts import Counts
from multifair.core.generation import Offer, SearchProgram, as_columns, generate
from multifair.core.program import Program
from multifair.core.settings import checked_settings

CONSTANTS = list(product(range(2), [(i,) * 3 for i in range(3)]))


def counted(seed):
    weight = np.random.default_rng(seed).integers(1, 9, (2, 3, 3)) + 12.0 * np.eye(3)
    return Counts((0, 1, 2), ("a", "b"), weight, weight, weight)


def relabelling(counts, group, labels):
    effect = counts.weight[group] @ np.eye(3)[list(labels)]
    return Offer(labels, group, effect[None], first_group=group)


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([{}, {"tolerance": 0.05}, {"min_ratio": 0.8}]))
def test_it_reaches_the_optimum_over_all_columns(seed, options):
    counts = counted(seed)
    asked = checked_settings(counts, **options)
    every = [relabelling(counts, g, labels) for g in (0, 1) for labels in np.ndindex(3, 3, 3)]

    def respond(prices):
        best = (counts.weight.swapaxes(1, 2) @ prices).argmin(axis=-1)
        return [relabelling(counts, group, labels) for group, labels in enumerate(best)]

    start = as_columns([relabelling(counts, *each) for each in CONSTANTS], 2)
    added, solution = generate(Program(counts, asked, start), respond, 500, 1e-7)
    optimum = Program(counts, asked, as_columns(every, 2)).solve()
    assert solution.loss == pytest.approx(optimum.loss, abs=1e-6)
    assert len(solution.shares) == len(CONSTANTS) + len(added) < len(every)


def test_an_effect_may_cover_one_group_or_all():
    one = relabelling(counted(0), 1, (0, 0, 2))
    both = Offer(None, 1, np.concatenate([np.zeros((1, 3, 3)), one.effect]))
    for columns in as_columns([one], 2), as_columns([both]):
        assert (columns.effect.toarray().ravel() == both.effect.ravel()).all()


def test_missed_floors_count_in_the_loss():
    counts = counted(0)
    asked = checked_settings(counts, constraint=None, min_rate=[0.5, 0, 0])
    columns = as_columns([relabelling(counts, g, (i,) * 3) for g in (0, 1) for i in (1, 2)], 2)
    program = SearchProgram(counts, asked, columns, shortfall_price=10)
    solution = program.solve()
    assert solution.loss == pytest.approx(program.loss(solution.shares) + 10)
