"""Ask a learner for classifiers until their best fair mixture stops improving."""

from collections.abc import Callable

import numpy as np

from multifair.core.arrays import Floats
from multifair.core.counts import Counts
from multifair.core.generation import Offer, SearchProgram, as_columns, gain, generate
from multifair.core.losses import cost_table
from multifair.core.settings import Settings
from multifair.training.pricing import Pricing

Respond = Callable[[Floats], Offer]
"""The cheapest classifier that a learner can find for ``costs[group, true, decided]``."""

_STEADY_ROUNDS = 30  # past this, steadied prices cost more to compute and find no more
_NEGLIGIBLE = 0.2  # of the standard error of the plain classifier's loss
_EXACT = 2e-7  # of the dearest error: just above what the program adds to break ties
_SHORTFALL = 1e3  # the price of missing min_rate, in dearest errors


class Search:
    """Grows ``offers``, at first the constant classifiers and then the plain one, by ``most``."""

    def __init__(
        self, counts: Counts, settings: Settings, respond: Respond, offers: list[Offer], most: int
    ) -> None:
        self.offers, self.left = list(offers), most
        self._respond = respond
        costs = cost_table(settings.loss, counts.sizes) / counts.weight.sum()
        least = costs.min(axis=-1)
        regret = costs - least[..., None]
        dearest = float(regret.max() * counts.weight.sum()) or 1.0
        self._unavoidable = float((least * counts.sizes).sum())
        self._exact = _EXACT * dearest
        self._negligible = max(_NEGLIGIBLE * _standard_error(regret, counts), self._exact)
        self._pricing = Pricing(counts, settings, regret)
        self._program = SearchProgram(counts, settings, as_columns(offers), _SHORTFALL * dearest)
        self._ever_beaten = False

    def run(self, *, thorough: bool, small: bool) -> None:
        """Search. ``thorough`` suits a learner whose answers cost next to nothing."""
        if not self._approach() or thorough:
            generate(self._program, self._cheapest, self.left, self._negligible)
        if small:  # otherwise it would creep for many dear fits, to gain next to nothing
            self._finish_exactly()

    def _approach(self) -> bool:
        """Ask at steadied prices; say whether that left nothing worth gaining."""
        for _ in range(min(_STEADY_ROUNDS, self.left)):
            self._pricing.learn(self.offers[-1].effect)
            room = self._program.solve().loss - self._unavoidable - self._pricing.bound
            if room <= self._negligible:
                return True
            self._program.add(as_columns([self._ask(self._pricing.prices())]))
        return False

    def _cheapest(self, prices: Floats) -> list[Offer]:
        self._ask(prices)
        return [self.offers[self._charges(prices).argmin()]]

    def _finish_exactly(self) -> None:
        """A learner whose every answer was the best known may be exact: take it to the optimum."""
        while self.left and not self._ever_beaten:
            solution = self._program.solve()
            offer = self._ask(solution.prices)
            if gain(offer, solution) <= self._exact:
                return
            self._program.add(as_columns([offer]))

    def _ask(self, prices: Floats) -> Offer:
        self.left -= 1
        self.offers.append(self._respond(prices))
        charges = self._charges(prices)
        self._ever_beaten |= charges[-1] > charges.min() + self._exact
        return self.offers[-1]

    def _charges(self, prices: Floats) -> Floats:
        return np.tensordot([offer.effect for offer in self.offers], prices, 3)


def _standard_error(regret: Floats, counts: Counts) -> float:
    mean = (regret * counts.weight).sum() / counts.weight.sum()
    return float(np.sqrt(((regret - mean) ** 2 * counts.squares).sum()))
