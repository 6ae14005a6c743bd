"""Find plain rules whose mixture meets the constraint on the true labels, at a low loss.

First plan on the counts that the recalibrated scores expect, where the best rule at any prices is
known. Then settle on the true labels. The loss stays the expected one, which has far less noise
for a search to chase.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from multifair.adjusters.panels import Panel
from multifair.core.arrays import Codes, Floats
from multifair.core.counts import Counts
from multifair.core.generation import SMOOTHING, Offer, SearchProgram, as_columns, gain, generate
from multifair.core.losses import cost_table
from multifair.core.mixture_rule import PlainRule
from multifair.core.program import Solution
from multifair.core.settings import Settings

Candidate = tuple[int, PlainRule]
"""A group, and a rule for it."""

_PLAN_ROUNDS, _SETTLE_ROUNDS = 120, 60
_PATIENCE = 8
_PRECISION = 4e-4  # of the stakes, as are the next two
_SHORTFALL_PRICE = 100.0
_CHANCE_PRICE = 0.1
_UNSURE = 0.05
_KEEP = 1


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
    effect = np.zeros((len(panels), len(rule), len(rule)))
    effect[group] = table(panel, decided)
    return Offer(rule, group, effect, panel.sample.weight @ (decided != panel.predicted))


def basics(n_groups: int, n_classes: int) -> list[Candidate]:
    """For each group, the black box and the constant decisions, which meet any constraint."""
    rules = [np.arange(n_classes), *(np.full(n_classes, i) for i in range(n_classes))]
    return [(group, rule) for group in range(n_groups) for rule in rules]


class Search:
    """A search for one data set and one choice of settings. It needs HiGHS's quick restarts."""

    def __init__(self, panels: list[Panel], counts: Counts, settings: Settings) -> None:
        # The program reads only the cells' sizes, which must be the panels' to the last bit.
        weight = np.array([np.diag(panel.sample.sizes) for panel in panels])
        counts = replace(counts, weight=weight)
        self.panels, self.counts, self.settings = panels, counts, settings
        self.costs = cost_table(settings.loss, counts.sizes) / counts.weight.sum()
        regret = self.costs - self.costs.min(axis=-1, keepdims=True)
        constants = np.einsum("gj,gji->i", counts.sizes, regret)
        self.stakes = float(constants.min() or constants.max() or 1)
        self.basics = basics(*counts.sizes.shape)

    def program(self, offers: list[Offer]) -> SearchProgram:
        price = _SHORTFALL_PRICE * self.stakes
        return SearchProgram(self.counts, self.settings, as_columns(offers), price)

    def plan(self) -> Found:
        """The optimum, if the beliefs were the truth."""
        thin = [panel.thin for panel in self.panels]

        def respond(prices: Floats) -> list[Offer]:
            rules = map(Panel.cheapest, thin, prices)
            return [offer(thin, each, Panel.expected) for each in enumerate(rules)]

        offers = [offer(thin, each, Panel.expected) for each in self.basics] + respond(self.costs)
        enough = _PRECISION * self.stakes
        added, solution = generate(self.program(offers), respond, _PLAN_ROUNDS, enough)
        return _in_use(offers + added, solution.shares, solution.prices)

    def run(self) -> Found:
        return _Settling(self, self.plan()).run()


class _Settling:
    """Column generation on the true labels, from a plan."""

    def __init__(self, search: Search, plan: Found) -> None:
        self.search, self.panels, self.prices = search, search.panels, plan.prices
        self.row_costs = [c.T @ p.believed for c, p in zip(search.costs, self.panels, strict=True)]
        self.unease = [np.zeros(panel.thin.belief.shape) for panel in self.panels]
        self.tried = [self._try(each) for each in plan.candidates + search.basics]
        self.target = plan.shares @ [each.loss for each in self.tried[: len(plan.shares)]]
        self.program = search.program([each.offer for each in self.tried])
        self.surcharges = [self._surcharge(each) for each in self.tried]
        self.rng = np.random.default_rng(0)

    def run(self) -> Found:
        enough = _PRECISION * self.search.stakes
        solution, before = self._solve(), np.inf
        for done in range(_SETTLE_ROUNDS):
            if not done % _PATIENCE:
                if before - solution.loss < enough:
                    break
                if done:
                    self._discourage_chance(solution.shares)
                    solution = self._solve()
                before = solution.loss
            self.prices = SMOOTHING * self.prices + (1 - SMOOTHING) * solution.prices
            new = [self._try(each) for each in self._proposals(solution)]
            new = [e for e in new if gain(e.offer, solution) - self._surcharge(e) > -_KEEP*enough*10]
            if new:
                self.program.add(as_columns([each.offer for each in new]))
                self.tried += new
                self.surcharges += map(self._surcharge, new)
                solution = self._solve()
        self.rounds=done
        return _in_use([each.offer for each in self.tried], solution.shares, self.prices)

    def _solve(self) -> Solution:
        self.program.set_surcharges(np.array(self.surcharges))
        return self.program.solve()

    def _try(self, candidate: Candidate) -> "_Tried":
        group, rule = candidate
        panel = self.panels[group]
        decided = panel.decide(rule)
        loss = _total(self.row_costs[group], decided)
        sampled = decided if panel.thin is panel else panel.thin.decide(rule)
        return _Tried(offer(self.panels, candidate, decided=decided), loss, sampled)

    def _surcharge(self, tried: "_Tried") -> float:
        group = tried.offer.block
        observed = (self.search.costs[group] * tried.offer.effect[group]).sum()
        return tried.loss - observed + _total(self.unease[group], tried.sampled)

    def _proposals(self, solution: Solution) -> list[Candidate]:
        """For each group, the rule that the beliefs favour, and one in use that is nudged."""
        proposals = list(enumerate(map(Panel.cheapest, self.panels, self.prices)))
        used = [self.tried[column] for column in np.flatnonzero(solution.shares)]
        loss = solution.shares[solution.shares > 0] @ [each.loss for each in used]
        # Fitting rules to the labels may win back what their noise costs, and no more.
        behind = loss > self.target or self.program.shortfall(solution) > 0
        for group, panel in enumerate(self.panels):
            thin, costs = panel.thin, self.search.costs[group]
            duals = solution.prices[group] - costs
            row_costs = self.unease[group] + costs.T @ thin.believed
            if behind and thin is panel:
                row_costs += duals.T[:, thin.sample.true] * thin.sample.weight
            else:
                row_costs += duals.T @ thin.believed
            own = [each.offer.rule for each in used if each.offer.block == group]
            rule = own[self.rng.integers(len(own))]
            if rule.ndim == 1:
                rule = proposals[group][1]
            if rule.ndim == 2 and len(thin.sample):
                proposals.append((group, thin.nudged(rule, row_costs)))
        return proposals

    def _discourage_chance(self, shares: Floats) -> None:
        """Charge for overruling a row's likeliest decision, the more so the surer it is."""
        chances = [np.zeros(unease.shape) for unease in self.unease]
        for column in np.flatnonzero(shares):
            tried = self.tried[column]
            chances[tried.offer.block][tried.sampled, np.arange(len(tried.sampled))] += shares[column]
        price = _CHANCE_PRICE * self.search.stakes / self.search.counts.weight.sum()
        for group, chance in enumerate(chances):
            sure = _UNSURE / (_UNSURE + 1 - chance.max(axis=0))
            other = np.arange(len(chance))[:, None] != chance.argmax(axis=0)
            self.unease[group] = other * (price * sure * self.panels[group].thin.sample.weight)
        self.surcharges = [self._surcharge(each) for each in self.tried]


@dataclass(frozen=True, eq=False)
class _Tried:
    """A column, its expected loss, and its decisions on the thinned rows."""

    offer: Offer
    loss: float
    sampled: Codes


def _total(costs: Floats, decided: Codes) -> float:
    """The sum of ``costs[decided, row]`` over the rows."""
    return float(costs.take(decided * len(decided) + np.arange(len(decided))).sum())


def _in_use(offers: list[Offer], shares: Floats, prices: Floats) -> Found:
    used = np.flatnonzero(shares)
    return Found([(offers[i].block, offers[i].rule) for i in used], shares[used], prices)
