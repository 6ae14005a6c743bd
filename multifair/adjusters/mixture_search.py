"""Plan a mixture on the counts that the recalibrated scores expect.

There the best rule at any prices is known, so column generation reaches the optimum.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from multifair.adjusters.mixture_program import MixtureProgram
from multifair.adjusters.panels import Panel
from multifair.core.arrays import Codes, Floats
from multifair.core.counts import Counts
from multifair.core.generation import Offer, as_columns, generate
from multifair.core.losses import cost_table
from multifair.core.mixture_rule import PlainRule
from multifair.core.settings import Settings

Candidate = tuple[int, PlainRule]
"""A group, and a rule for it."""

SMOOTHING = 0.6  # of the prices; less than a learner needs, since these rules answer them exactly
_FULL_EFFORT = 1000  # rates
_ROUNDS, _RESUMED_ROUNDS = 80, 16
_PRECISION, _PLAN_PRECISION = 4e-4, 3e-3  # of the stakes


@dataclass(frozen=True, eq=False)
class Found:
    """The rules in use when a search ended, their shares, and the prices that they answer."""

    candidates: list[Candidate]
    shares: Floats
    prices: Floats


def offer(
    panels: list[Panel],
    candidate: Candidate,
    table: Callable[[Panel, Codes], Floats] = Panel.observed,
    decided: Codes | None = None,
) -> Offer:
    """A candidate as a column, from its decisions if they are at hand."""
    group, rule = candidate
    panel = panels[group]
    decided = panel.decide(rule) if decided is None else decided
    changes = panel.sample.weight @ (decided != panel.predicted)
    return Offer(rule, group, table(panel, decided)[None], changes, first_group=group)


def basics(n_groups: int, n_classes: int) -> list[Candidate]:
    """For each group, the black box and the constant decisions, which meet any constraint."""
    rules = [np.arange(n_classes), *(np.full(n_classes, i) for i in range(n_classes))]
    return [(group, rule) for group in range(n_groups) for rule in rules]


def program_size(counts: Counts, settings: Settings) -> int:
    """The number of (group, rate) pairs that the constraint holds together."""
    return len(counts.groups) * len(settings.rates(counts.classes)) * bool(settings.constraint)


class Search:
    """A search for one data set and one choice of settings. It needs HiGHS's quick restarts."""

    def __init__(self, panels: list[Panel], counts: Counts, settings: Settings) -> None:
        # The program reads only the cells' sizes, which must be the panels' to the last bit.
        weight = np.array([np.diag(panel.sample.sizes) for panel in panels])
        counts = replace(counts, weight=weight)
        self.panels, self.counts, self.settings = panels, counts, settings
        self.rates = settings.rates(counts.classes)
        self.costs = cost_table(settings.loss, counts.sizes) / counts.weight.sum()
        regret = self.costs - self.costs.min(axis=-1, keepdims=True)
        constants = np.einsum("gj,gji->i", counts.sizes, regret)
        # What a perfect model would gain over the best constant decision.
        self.stakes = float(constants.min() or constants.max() or 1)
        self.enough = _PRECISION * self.stakes
        self._effort = min(1.0, _FULL_EFFORT / max(program_size(counts, settings), 1)) ** 2
        self.basics = basics(*counts.sizes.shape)

    def rounds(self, usual: int) -> int:
        """Fewer for a large program, each of whose rounds is slow."""
        return math.ceil(usual * self._effort)

    def program(self, offers: list[Offer], stray_prices: Floats) -> MixtureProgram:
        columns = as_columns(offers, len(self.panels) * len(offers[0].effect))
        return MixtureProgram(self.counts, self.settings, columns, self.stakes, stray_prices)

    def plan(self, earlier: Found | None = None) -> Found:
        """The optimum, if the beliefs were the truth; or near it, from a nearby tolerance's."""
        thin = [panel.thin for panel in self.panels]

        def respond(prices: Floats) -> list[Offer]:
            rules = map(Panel.cheapest, thin, prices)
            return [offer(thin, each, Panel.expected) for each in enumerate(rules)]

        start = self.basics + (earlier.candidates if earlier else [])
        offers = [offer(thin, each, Panel.expected) for each in start] + respond(self.costs)
        rounds = self.rounds(_RESUMED_ROUNDS if earlier else _ROUNDS)
        program = self.program(offers, np.zeros((len(thin), len(self.rates))))
        enough = _PLAN_PRECISION * self.stakes
        added, solution = generate(program, respond, rounds, enough, SMOOTHING)
        return in_use(offers + added, solution.shares, solution.prices)


def in_use(offers: list[Offer], shares: Floats, prices: Floats) -> Found:
    used = np.flatnonzero(shares)
    return Found([(offers[i].block, offers[i].rule) for i in used], shares[used], prices)
