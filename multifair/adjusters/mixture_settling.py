"""From a plan to a mixture that meets the constraint on the true labels.

Meeting it there copies the labels' noise into the true rates. So the loss stays the one that the
beliefs expect, and a small group pays where its expected rates stray outside the bounds.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from multifair.adjusters.mixture_search import SMOOTHING, Candidate, Found, Search, in_use, offer
from multifair.core.arrays import Codes, Floats, divide
from multifair.core.generation import Offer, as_columns, gain
from multifair.core.mixture_rule import PlainRule

_SPELLS, _RESUMED_SPELLS, _SPELL = 8, 2, 6  # a spell is the rounds between looks at the progress
_CALMING_SPELLS, _CALMING_SPELL = 4, 4
_RATES_A_NUDGE, _MOST_NUDGES = 40, 5
_CHANCE_PRICE, _CALMING_COST = 3.0, 5e-3  # of the stakes
_MOST_STRAY_PRICE = 3  # of the stakes, over all rates
_CALM_ENOUGH, _HOPELESS = 0.2, 0.8  # of the rows, decided by chance
_STEEPNESS = 6
_ALWAYS_WATCHED = 50  # rates


@dataclass(frozen=True, eq=False)
class _Tried:
    """A column of observed and expected counts, and its decisions on the thinned rows.

    ``sampled`` has them as flat positions in ``[decided, row]``.
    """

    offer: Offer
    sampled: Codes


def settle(search: Search, plan: Found) -> Found:
    """Meet the constraint at a low loss; then leave less to chance, if that costs little."""
    settling = _Settling(search, plan, [])
    settling.economise(_SPELLS)
    found, loss, by_chance = settling.found(), settling.loss(), settling.by_chance()
    if by_chance <= _CALM_ENOUGH:
        return found
    settling.protect_the_sure()
    for _ in range(search.rounds(_CALMING_SPELLS)):
        settling.improve(settling.calmer, _CALMING_SPELL)
        if settling.by_chance() > _HOPELESS:
            break
    cheap = settling.loss() < loss + _CALMING_COST * search.stakes
    return settling.found() if cheap and settling.by_chance() < by_chance else found


def resume(search: Search, plan: Found, earlier: Found) -> Found:
    """Settle in a few rounds, from the rules found for a nearby tolerance."""
    settling = _Settling(search, plan, earlier.candidates)
    settling.economise(_RESUMED_SPELLS)
    return settling.found()


def _stray_prices(search: Search) -> Floats:
    """By ``[group, rate]``: in proportion to the rate's variance, and to the trust in the beliefs.

    Where there are many rates the steadier ones go free, since each price slows the program.
    """
    rates = search.rates
    if search.settings.shrink:  # the groups then share most of their noise, which makes no gap
        return np.zeros((len(search.panels), len(rates)))
    behind = (search.counts.sizes @ rates.conditions.T)[:, rates.given]
    variance = divide(np.ones(behind.shape), behind, 0)
    least = min(variance.mean(), np.sort(variance, axis=None)[-_ALWAYS_WATCHED:][0])
    variance *= (variance >= least) / (variance.sum() or 1)
    trust = np.array([[panel.is_small * (1 - panel.calibration.own)] for panel in search.panels])
    return min(len(trust), _MOST_STRAY_PRICE) * search.stakes * trust * variance


class _Settling:
    """Column generation on the true labels."""

    def __init__(self, search: Search, plan: Found, earlier: list[Candidate]) -> None:
        self.search, self.panels, self.prices = search, search.panels, plan.prices
        self.tried = [self._try(each) for each in plan.candidates + earlier + search.basics]
        offers = [each.offer for each in self.tried]
        self.stray_prices = _stray_prices(search)
        self.program = search.program(offers, self.stray_prices)
        losses = [np.vdot(search.costs[each.block], each.effect[1]) for each in offers]
        self.planned = plan.shares @ losses[: len(plan.shares)]
        # To beat the plan by more than a standard error is to profit from the labels' noise.
        rows = sum(len(panel.sample) for panel in self.panels if panel.is_small)
        self.too_good = self.planned - search.stakes / 2 / np.sqrt(rows) if rows else -np.inf
        # Where the program is slow, a round is worth more rules.
        self.nudges = min(1 + len(search.rates) // _RATES_A_NUDGE, _MOST_NUDGES)
        self.unease = [np.zeros(panel.thin.belief.shape) for panel in self.panels]
        self.surcharges = [0.0] * len(offers)
        self.centres: list[Floats] = []
        self.rng = np.random.default_rng(0)  # the same rows must give the same policy
        self._solve()

    def economise(self, spells: int) -> None:
        """Lower the loss, until it stalls or is too good to be true."""
        before = np.inf
        for _ in range(self.search.rounds(spells)):
            if before - self.solution.loss < self.search.enough or self.loss() < self.too_good:
                break
            before = self.solution.loss
            self.improve(self.cheaper, _SPELL)

    def improve(self, propose: Callable[[int], list[PlainRule]], rounds: int) -> None:
        groups = [group for group, panel in enumerate(self.panels) if len(panel.sample)]
        for _ in range(rounds):
            latest = self.on_labels + self.on_beliefs
            self.prices = SMOOTHING * self.prices + (1 - SMOOTHING) * latest
            known = len(self.tried)
            for tried in [self._try((group, rule)) for group in groups for rule in propose(group)]:
                surcharge = self._surcharge(tried)
                if gain(tried.offer, self.solution) > surcharge:
                    self.tried.append(tried)
                    self.surcharges.append(surcharge)
            if len(self.tried) > known:
                offers = [each.offer for each in self.tried[known:]]
                self.program.add(as_columns(offers, 2 * len(self.panels)))
                self._solve()

    def cheaper(self, group: int) -> list[PlainRule]:
        """The rule that the beliefs favour, and some of those in use, nudged."""
        favoured = self.panels[group].cheapest(self.prices[group])
        return [favoured, *self._nudged(group, favoured, self.nudges)]

    def calmer(self, group: int) -> list[PlainRule]:
        """A step from the mixture's mean rule, the way that prices point; and a nudged rule."""
        panel, step = self.panels[group], np.exp(self.rng.uniform(-1, 1.5))
        wish = _direction(self.on_labels[group] + self.on_beliefs[group])
        rule = panel.cheapest(self.centres[group] / panel.emphasis + step * wish)
        return [rule, *self._nudged(group, rule, 1)]

    def _nudged(self, group: int, otherwise: PlainRule, count: int) -> list[PlainRule]:
        """Rules in use, the larger shares more often; ``otherwise`` stands in for a relabelling."""
        panel, on_labels = self.panels[group], self.on_labels[group].T
        # Unless straying has a price, fitting labels may only win back what their noise costs.
        if panel.is_small and (self.stray_prices[group].any() or self.loss() > self.planned):
            row_costs = self.on_beliefs[group].T @ panel.believed + on_labels @ panel.labelled
        else:
            row_costs = (self.on_beliefs[group].T + on_labels) @ panel.thin.believed
        row_costs += self.unease[group]
        shares, used = zip(*self.used[group], strict=True)
        limits = (np.array(shares[:-1]) + 1 / len(shares)).cumsum() / 2
        rules = [used[i].offer.rule for i in np.unique(limits.searchsorted(self.rng.random(count)))]
        rules = [rule for rule in rules if rule.ndim == 2] or [otherwise]
        return [panel.thin.nudged(rule, row_costs) for rule in rules if rule.ndim == 2]

    def protect_the_sure(self) -> None:
        """Charge for overruling a row's likeliest decision, steeply where that is the surest."""
        for group, panel in enumerate(self.panels):
            thin, chances = panel.thin, self._chances(group)
            mean_rule = sum(share * _as_costs(each.offer.rule) for share, each in self.used[group])
            self.centres.append(_direction(np.asarray(mean_rule)))
            best, second = np.sort(self.centres[-1].T @ thin.belief, axis=0)[:2]
            order = np.lexsort([second - best, chances.max(axis=0).round(2)])
            weight = thin.sample.weight
            rank = np.empty(len(order))
            rank[order] = weight[order].cumsum() / weight.sum()
            price = _CHANCE_PRICE * self.search.stakes * rank**_STEEPNESS * weight
            self.unease[group] = price * (np.indices(chances.shape)[0] != chances.argmax(axis=0))
        self.surcharges = [self._surcharge(each) for each in self.tried]
        self._solve()

    def found(self) -> Found:
        return in_use([each.offer for each in self.tried], self.solution.shares, self.prices)

    def loss(self) -> float:
        """The expected loss; infinite while a floor is missed."""
        if self.program.misses_floors:
            return np.inf
        return float(np.vdot(self.search.costs, self.solution.adjusted[1::2]))

    def by_chance(self) -> float:
        return sum(
            panel.thin.sample.weight @ (np.count_nonzero(self._chances(group), axis=0) > 1)
            for group, panel in enumerate(self.panels)
        )

    def _chances(self, group: int) -> Floats:
        chances = np.zeros(self.unease[group].shape)
        for share, tried in self.used[group]:
            chances.ravel()[tried.sampled] += share
        return chances

    def _solve(self) -> None:
        if self.centres:
            self.program.set_surcharges(np.array(self.surcharges))
        self.solution = self.program.solve()
        self.on_labels, self.on_beliefs = self.solution.prices[::2], self.solution.prices[1::2]
        self.used: list[list[tuple[float, _Tried]]] = [[] for _ in self.panels]
        for column in np.flatnonzero(self.solution.shares):
            tried = self.tried[column]
            self.used[tried.offer.block].append((self.solution.shares[column], tried))

    def _try(self, candidate: Candidate) -> _Tried:
        group, rule = candidate
        panel = self.panels[group]
        decided = panel.decide(rule)
        column = offer(self.panels, candidate, decided=decided)
        both = np.array([column.effect[0], panel.expected(decided)])
        decided = decided if panel.is_small else panel.thin.decide(rule)
        sampled = decided * len(decided) + np.arange(len(decided))
        return _Tried(replace(column, effect=both, first_group=2 * group), sampled)

    def _surcharge(self, tried: _Tried) -> float:
        return self.unease[tried.offer.block].take(tried.sampled).sum() if self.centres else 0.0


def _as_costs(rule: PlainRule) -> Floats:
    return _direction(rule if rule.ndim == 2 else 1 - np.eye(len(rule))[rule])


def _direction(costs: Floats) -> Floats:
    """Costs without what does not affect a decision: each row's level, and their scale."""
    centred = costs - costs.mean(axis=1, keepdims=True)
    return centred / (centred.std() or 1)
