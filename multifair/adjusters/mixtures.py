"""Adjust scores of more than two classes: offer the program plain rules to mix."""

from typing import Any

import numpy as np

from multifair.adjusters.calibration import recalibrations
from multifair.adjusters.mixture_search import Panel, offer, search
from multifair.adjusters.samples import group_samples
from multifair.core.arrays import Floats, divide
from multifair.core.generation import as_columns
from multifair.core.menu import Menu
from multifair.core.mixture_rule import Mixture, MixtureRule
from multifair.core.posterior import Bins
from multifair.core.rows import Rows
from multifair.core.rules import Outcome
from multifair.core.settings import Settings


def mixture_menu(rows: Rows, settings: Settings, solver: Any) -> Menu:
    """Recalibrate the scores, and find the rules that these settings call for."""
    return MixtureMenu(rows, settings, solver)


class MixtureMenu(Menu):
    def __init__(self, rows: Rows, settings: Settings, solver: Any) -> None:
        self._counts = rows.counts
        samples = group_samples(rows)
        self._panels = [Panel(*each) for each in zip(samples, recalibrations(samples), strict=True)]
        self._rules = search(self._panels, rows.counts, settings, solver)
        self.columns = as_columns(
            [offer(self._panels, g, r, Panel.observed) for g, r in self._rules]
        )

    def rule(self, shares: Floats) -> MixtureRule:
        mixtures, parts = [], []
        for group, panel in enumerate(self._panels):
            used = np.flatnonzero((self.columns.block == group) & (shares > 0))
            mixture = Mixture(
                panel.coefficients, tuple(self._rules[i][1] for i in used), shares[used]
            )
            chances, sample = mixture.chances(panel.belief, panel.predicted), panel.sample
            member = np.eye(chances.shape[1])[sample.true].T
            free = divide(
                np.maximum(chances - mixture.regardless, 0),
                np.array(1 - mixture.regardless.sum() - 1e-12),
                1 / len(member),
            )
            free /= free.sum(axis=1, keepdims=True)
            parts.append(
                (
                    member * sample.weight @ chances,
                    sample.weight @ (1 - chances[np.arange(len(sample)), panel.predicted]),
                    sample.weight @ (chances.max(axis=1) < 1),
                    member * sample.weight @ free,
                    member * sample.squares @ free,
                )
            )
            mixtures.append(mixture)
        adjusted, changed, by_chance, weight, squares = map(np.array, zip(*parts))
        return MixtureRule(
            tuple(mixtures),
            Outcome(adjusted, changed, by_chance),
            Bins(weight, squares, False),
            self._counts.classes,
        )

    def noise(self) -> tuple[Bins, Any]:
        raise NotImplementedError
