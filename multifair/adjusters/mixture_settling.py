"""From a plan to a mixture that meets the constraint on the true labels.

The loss stays the one that the beliefs expect, which has far less noise for a search to chase.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from multifair.adjusters.mixture_search import Candidate, Found, Search, in_use, offer
from multifair.core.arrays import Codes, Floats
from multifair.core.generation import SMOOTHING, Offer, as_columns, gain
from multifair.core.mixture_rule import PlainRule

_ROUNDS, _RESUMED_ROUNDS, _CALMING_ROUNDS, _PATIENCE = 48, 12, 16, 8
_NEAR_MISS = 4e-3  # of the stakes: a rule that would not help yet soon may
_CHANCE_PRICE, _CALMING_COST = 3.0, 5e-3  # of the stakes
_CALM_ENOUGH = 0.2  # of the rows, decided by chance
_STEEPNESS = 6


@dataclass(frozen=True, eq=False)
class _Tried:
    """A column, its expected loss, and its decisions on the thinned rows."""

    offer: Offer
    loss: float
    sampled: Codes


def settle(search: Search, plan: Found) -> Found:
    """Meet the constraint at a low loss; then leave less to chance, if that costs little."""
    settling = _Settling(search, plan, [])
    settling.improve(settling.cheaper, _ROUNDS)
    found, loss, by_chance = settling.found(), settling.loss(), settling.by_chance()
    if by_chance <= _CALM_ENOUGH:
        return found
    settling.protect_the_sure()
    settling.improve(settling.calmer, _CALMING_ROUNDS)
    cheap = settling.loss() < loss + _CALMING_COST * search.stakes
    return settling.found() if cheap and settling.by_chance() < by_chance else found


def resume(search: Search, plan: Found, earlier: Found) -> Found:
    """Settle in a few rounds, from the rules found for a nearby tolerance."""
    settling = _Settling(search, plan, earlier.candidates)
    settling.improve(settling.cheaper, _RESUMED_ROUNDS)
    return settling.found()


class _Settling:
    """Column generation on the true labels."""

    def __init__(self, search: Search, plan: Found, earlier: list[Candidate]) -> None:
        self.search, self.panels, self.prices = search, search.panels, plan.prices
        self.row_costs = [c.T @ p.believed for c, p in zip(search.costs, self.panels, strict=True)]
        self.unease = [np.zeros(panel.thin.belief.shape) for panel in self.panels]
        self.tried = [self._try(each) for each in plan.candidates + earlier + search.basics]
        self.target = plan.shares @ [each.loss for each in self.tried[: len(plan.shares)]]
        self.program = search.program([each.offer for each in self.tried])
        self.surcharges = [self._surcharge(each) for each in self.tried]
        self.centres: list[Floats] = []
        self.rng = np.random.default_rng(0)  # the same rows must give the same policy
        self._solve()

    def improve(self, propose: Callable[[int], list[PlainRule]], rounds: int) -> None:
        before = np.inf
        for done in range(self.search.rounds(rounds)):
            if not done % _PATIENCE:
                if before - self.solution.loss < self.search.enough:
                    break
                before = self.solution.loss
            self.prices = SMOOTHING * self.prices + (1 - SMOOTHING) * self.solution.prices
            groups = [group for group, panel in enumerate(self.panels) if len(panel.sample)]
            known = len(self.tried)
            for tried in [self._try((group, rule)) for group in groups for rule in propose(group)]:
                surcharge = self._surcharge(tried)
                if gain(tried.offer, self.solution) - surcharge > -_NEAR_MISS * self.search.stakes:
                    self.tried.append(tried)
                    self.surcharges.append(surcharge)
            if len(self.tried) > known:
                offers = [each.offer for each in self.tried[known:]]
                self.program.add(as_columns(offers, len(self.panels)))
                self._solve()

    def cheaper(self, group: int) -> list[PlainRule]:
        """The rule that the beliefs favour, and one of those in use, nudged."""
        favoured = self.panels[group].cheapest(self.prices[group])
        return [favoured, *self._nudged(group, favoured)]

    def calmer(self, group: int) -> list[PlainRule]:
        """A step from the mixture's mean rule, the way that prices point; and a nudged rule."""
        panel, step = self.panels[group], np.exp(self.rng.uniform(-1, 1.5))
        wish = _direction(self.solution.prices[group])
        rule = panel.cheapest(self.centres[group] / panel.emphasis + step * wish)
        return [rule, *self._nudged(group, rule)]

    def _nudged(self, group: int, otherwise: PlainRule) -> list[PlainRule]:
        used = [each.offer.rule for _, each in self.used[group]]
        rule = used[self.rng.integers(len(used))]
        rule = rule if rule.ndim == 2 else otherwise
        if rule.ndim == 1:
            return []
        thin, costs = self.panels[group].thin, self.search.costs[group]
        duals = self.solution.prices[group] - costs
        row_costs = self.unease[group] + costs.T @ thin.believed
        # Fitting rules to the labels may win back what their noise costs, and no more.
        if self.behind and thin is self.panels[group]:
            row_costs += duals.T.take(thin.sample.true, axis=1) * thin.sample.weight
        else:
            row_costs += duals.T @ thin.believed
        return [thin.nudged(rule, row_costs)]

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
        if self.program.shortfall(self.solution):
            return np.inf
        return sum(share * each.loss for used in self.used for share, each in used)

    def by_chance(self) -> float:
        return sum(
            panel.thin.sample.weight @ (np.count_nonzero(self._chances(group), axis=0) > 1)
            for group, panel in enumerate(self.panels)
        )

    def _chances(self, group: int) -> Floats:
        chances = np.zeros(self.unease[group].shape)
        for share, tried in self.used[group]:
            chances[tried.sampled, np.arange(len(tried.sampled))] += share
        return chances

    def _solve(self) -> None:
        self.program.set_surcharges(np.array(self.surcharges))
        self.solution = self.program.solve()
        self.used: list[list[tuple[float, _Tried]]] = [[] for _ in self.panels]
        for column in np.flatnonzero(self.solution.shares):
            tried = self.tried[column]
            self.used[tried.offer.block].append((self.solution.shares[column], tried))
        self.behind = self.loss() > self.target

    def _try(self, candidate: Candidate) -> _Tried:
        group, rule = candidate
        panel = self.panels[group]
        decided = panel.decide(rule)
        sampled = decided if panel.thin is panel else panel.thin.decide(rule)
        column = offer(self.panels, candidate, decided=decided)
        return _Tried(column, _total(self.row_costs[group], decided), sampled)

    def _surcharge(self, tried: _Tried) -> float:
        group = tried.offer.block
        observed = tried.offer.cost(self.search.costs)
        return tried.loss - observed + _total(self.unease[group], tried.sampled)


def _as_costs(rule: PlainRule) -> Floats:
    return _direction(rule if rule.ndim == 2 else 1 - np.eye(len(rule))[rule])


def _direction(costs: Floats) -> Floats:
    """Costs without what does not affect a decision: each row's level, and their scale."""
    centred = costs - costs.mean(axis=1, keepdims=True)
    return centred / (centred.std() or 1)


def _total(costs: Floats, decided: Codes) -> float:
    """The sum of ``costs[decided, row]`` over the rows."""
    return float(costs.take(decided * len(decided) + np.arange(len(decided))).sum())
