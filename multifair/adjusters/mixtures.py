"""Adjust scores of more than two classes: offer the program a few plain rules to mix."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from multifair.adjusters.calibration import calibrations
from multifair.adjusters.labels import LabelMenu
from multifair.adjusters.mixture_evidence import binned, evidence
from multifair.adjusters.mixture_search import Candidate, Found, Search, basics, offer, program_size
from multifair.adjusters.mixture_settling import resume, settle
from multifair.adjusters.panels import Panel
from multifair.adjusters.samples import group_samples, shrunk_samples
from multifair.core.arrays import Floats
from multifair.core.counts import Counts
from multifair.core.errors import InfeasibleError, InputError, SolverError
from multifair.core.generation import as_columns
from multifair.core.guarantee import guarantee
from multifair.core.menu import Menu
from multifair.core.mixture_rule import Mixture, MixtureRule
from multifair.core.posterior import Bins
from multifair.core.program import Program
from multifair.core.rows import Rows
from multifair.core.rules import Outcome
from multifair.core.settings import Settings

MAX_RATES = 2500


def mixture_menu(rows: Rows, settings: Settings, solver: Any) -> Menu:
    """Recalibrate the scores, and find the rules that these settings call for."""
    size = program_size(rows.counts, settings)
    if size > MAX_RATES:
        raise InputError(
            f"With {len(rows.classes)} classes and {len(rows.groups)} groups there are {size:,} "
            f"rates to hold; the limit for scores is {MAX_RATES:,}. Merge rare classes or groups, "
            "name a few only_classes, choose a constraint other than term_by_term, or use "
            "LabelAdjuster."
        )
    with threadpool_limits(1, "blas"):  # the search's products are too small to gain from threads
        return MixtureMenu(rows, settings, solver)


class MixtureMenu(Menu):
    """One column for each plain rule. The rules suit one tolerance; see `retune`."""

    def __init__(self, rows: Rows, settings: Settings, solver: Any) -> None:
        self._counts, self._solver = rows.counts, solver
        own = group_samples(rows)
        seen = shrunk_samples(own) if settings.shrink else own
        total = rows.counts.weight.sum()
        standard = [sample.standardised(total) for sample in seen]
        fits = calibrations([s.standardised(total) for s in own] if settings.shrink else standard)
        self._own = list(map(Panel, own, fits))
        self._seen = list(map(Panel, seen, fits)) if settings.shrink else self._own
        self._standard = list(map(Panel, standard, fits))
        self._earlier: dict[str, tuple[Found, Found]] = {}
        self._in_use: list[Candidate] = []
        self.retune(settings)

    def retune(self, settings: Settings) -> None:
        """Find rules for another tolerance, starting from those last found.

        That is far quicker than a new menu, and on a rising grid the loss cannot rise.
        """
        found = self._in_use + self._search("asked", settings)
        label_loss, labels = _label_optimum(self._counts, settings, self._solver)
        fallback = labels + basics(*self._counts.sizes.shape)
        if settings.confidence is not None:
            # The margins leave less than the tolerance, and for some rates nothing at all.
            exact = replace(settings, tolerance=0.0, min_ratio=settings.min_ratio and 1.0)
            self._offer(found + self._search("exact", exact) + fallback)
            return
        # The true loss would draw in any other rule on offer, however much it left to chance.
        if self._try(found, settings) < label_loss - 1e-9 * abs(label_loss):
            return
        if self._try(found + fallback, settings) == np.inf:  # so that the error names the cause
            alone = replace(settings, constraint=None, min_ratio=None)
            self._offer(found + fallback + self._search("alone", alone))

    def _search(self, purpose: str, settings: Settings) -> list[Candidate]:
        search = Search(self._standard, self._counts, settings)
        if purpose in self._earlier:
            plan = search.plan(self._earlier[purpose][0])
            found = resume(search, plan, self._earlier[purpose][1])
        else:
            plan = search.plan()
            found = settle(search, plan)
        self._earlier[purpose] = plan, found
        as_given = np.arange(len(self._counts.classes))
        return [(g, rule if len(self._own[g].sample) else as_given) for g, rule in found.candidates]

    def _offer(self, candidates: list[Candidate]) -> None:
        distinct = {(group, rule.tobytes()): (group, rule) for group, rule in candidates}
        self._candidates = list(distinct.values())
        offers = [offer(self._seen, each) for each in self._candidates]
        self.columns = as_columns(offers, len(self._seen))

    def _try(self, candidates: list[Candidate], settings: Settings) -> float:
        """Offer these, and return the least loss; infinite if they cannot meet the settings."""
        self._offer(candidates)
        with suppress(InfeasibleError, SolverError):
            solution = Program(self._counts, settings, self.columns, self._solver).solve()
            self._in_use = [self._candidates[i] for i in np.flatnonzero(solution.shares)]
            return solution.loss
        return np.inf

    def rule(self, shares: Floats) -> MixtureRule:
        mixtures, parts = [], []
        for group, panel in enumerate(self._own):
            used = np.flatnonzero((self.columns.block == group) & (shares > 0))
            used = used[np.argsort(-shares[used].round(9), kind="stable")]
            rules = tuple(self._candidates[column][1] for column in used)
            mixture = Mixture(panel.calibration.coefficients, rules, shares[used])
            chances, weight = mixture.chances(panel.belief, panel.predicted), panel.sample.weight
            kept = chances[np.arange(len(weight)), panel.predicted]
            outcome = panel.by_class(chances), weight @ (1 - kept)
            by_chance = weight @ ((chances > 0) @ np.ones(chances.shape[1]) > 1)
            parts.append((*outcome, by_chance, *evidence(panel, mixture, chances)))
            mixtures.append(mixture)
        tables = [np.array(part) for part in zip(*parts, strict=True)]
        bins = Bins(tables[3], tables[4], shared=False)
        return MixtureRule(tuple(mixtures), Outcome(*tables[:3]), bins, self._counts.classes)

    def noise(self) -> tuple[Bins, Any]:
        blocks = [np.flatnonzero(self.columns.block == g) for g in range(len(self._own))]
        parts = [
            binned(panel, [self._candidates[column][1] for column in block])
            for panel, block in zip(self._own, blocks, strict=True)
        ]
        weight, squares, decides = zip(*parts, strict=True)
        tables = [sparse.csc_array(each.reshape(-1, each.shape[-1])) for each in decides]
        by_group = sparse.block_diag(tables, format="csc")
        bins = Bins(np.array(weight), np.array(squares), shared=False)
        return bins, by_group[:, np.argsort(np.concatenate(blocks))]


def _label_optimum(
    counts: Counts, settings: Settings, solver: Any
) -> tuple[float, list[Candidate]]:
    """`LabelAdjuster`'s loss, and relabellings that its policy is a mixture of."""
    menu = LabelMenu(counts, settings)
    program = Program(counts, settings, menu.columns, solver)
    try:
        solution = program.solve()
    except InfeasibleError:
        return np.finfo(float).max, []
    rules: list[Any] = [menu.rule(solution.shares)]
    if settings.confidence is not None:
        with suppress(InfeasibleError, SolverError):
            rules.append(guarantee(program, menu, np.random.default_rng(0))[0])
    candidates = []
    for group, limits in (each for rule in rules for each in enumerate(rule.table.cumsum(-1))):
        edges = np.unique(np.append(limits.round(11), 0))
        candidates += [(group, (limits > d).argmax(axis=1)) for d in (edges[1:] + edges[:-1]) / 2]
    return solution.loss, candidates
