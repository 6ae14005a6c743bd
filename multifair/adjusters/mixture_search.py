"""Find the plain rules worth mixing, by column generation."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from multifair.adjusters.labels import LabelMenu
from multifair.adjusters.samples import Sample
from multifair.core.arrays import Codes, Floats
from multifair.core.counts import Counts
from multifair.core.errors import InfeasibleError
from multifair.core.generation import Offer, as_columns, generate
from multifair.core.mixture_rule import PlainRule, apply_rule
from multifair.core.program import Program
from multifair.core.recalibration import beliefs
from multifair.core.settings import Settings


@dataclass(frozen=True, eq=False)
class Panel:
    """A group's rows, ready to try rules on."""

    sample: Sample
    coefficients: Floats

    @cached_property
    def belief(self) -> Floats:
        return beliefs(self.sample.scores, self.coefficients)

    @cached_property
    def predicted(self) -> Codes:
        return self.sample.scores.argmax(axis=1)

    @cached_property
    def believed(self) -> Floats:
        """``[true, row]``: each row's weight, spread over the classes that it may have."""
        spread = self.belief.T * self.sample.weight + 1e-300
        return spread * (self.sample.sizes / np.maximum(spread.sum(axis=1), 1e-300))[:, None]

    def decide(self, rule: PlainRule) -> Codes:
        return apply_rule(rule, self.belief, self.predicted)

    def observed(self, decided: Codes) -> Floats:
        size = self.belief.shape[1]
        return np.bincount(self.sample.true * size + decided, self.sample.weight, size**2).reshape(
            size, size
        )

    def expected(self, decided: Codes) -> Floats:
        return self.believed @ np.eye(self.belief.shape[1]).take(decided, axis=0)


def cost_rule(prices: Floats) -> PlainRule:
    regret = prices - prices.min(axis=1, keepdims=True)
    costs = (regret / (regret.max() or 1)).round(6)
    return (costs + 1e-9 * np.arange(len(costs))).round(9)


def offer(panels: list[Panel], group: int, rule: PlainRule, table: Callable[..., Floats]) -> Offer:
    panel = panels[group]
    decided = panel.decide(rule)
    effect = np.zeros((len(panels), len(rule), len(rule)))
    effect[group] = table(panel, decided)
    return Offer(rule, group, effect, panel.sample.weight @ (decided != panel.predicted))


def label_rules(counts: Counts, settings: Settings, solver: Any) -> list[tuple[int, PlainRule]]:
    menu = LabelMenu(counts, settings)
    with suppress(InfeasibleError):
        table = menu.rule(Program(counts, settings, menu.columns, solver).solve().shares).table
        rules = []
        for group, limits in enumerate(table.cumsum(axis=-1)):
            edges = np.unique(np.append(limits.round(12), 0))
            rules += [(group, (limits > d).argmax(axis=1)) for d in (edges[1:] + edges[:-1]) / 2]
        return rules
    return []


def search(
    panels: list[Panel], counts: Counts, settings: Settings, solver: Any
) -> list[tuple[int, PlainRule]]:
    size = len(counts.classes)
    basic = [
        (g, r)
        for g in range(len(panels))
        for r in [np.arange(size), *np.repeat(np.arange(size), size).reshape(size, size)]
    ]
    rules = basic
    thin = [replace(p, sample=p.sample.thinned(3000)) for p in panels]
    for some, table, rounds in (thin, Panel.expected, 100), (panels, Panel.observed, 50):
        offers = [offer(some, g, rule, table) for g, rule in rules]
        program = Program(counts, settings, as_columns(offers), solver)
        program.allow_shortfall(100)
        added, solution = generate(
            program,
            lambda prices: [offer(some, g, cost_rule(p), table) for g, p in enumerate(prices)],
            rounds,
            1e-5,
        )
        rules = basic + [
            (o.block, o.rule) for o, s in zip(offers + added, solution.shares) if s > 0
        ]
    return rules + label_rules(counts, settings, solver)
