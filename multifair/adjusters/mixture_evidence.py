"""What the fit rows say about a mixture's decisions on new people, though they chose its rules.

Counting alone would mislead in two ways. A search bends boundaries round particular rows, which
hides a real gap. And where a group is like the others, its counts are noisier than what the
recalibration, fitted on everybody, expects. The constants were set by simulation.
"""

from dataclasses import replace

import numpy as np

from multifair.adjusters.panels import Panel
from multifair.adjusters.samples import Sample
from multifair.core.arrays import Codes, Flags, Floats, divide
from multifair.core.mixture_rule import Mixture, PlainRule

_BLUR = 0.2  # of the mean regret: too wide for single rows to matter
_LUCK = 1.5  # blurring removes about two thirds of the luck
_TRUST, _QUIET = 0.6, 0.35  # at full trust in the beliefs: their share, and the variance removed
_SPARE = 1.15  # in variance: the corrections have noise of their own
_USUAL_MISFIT = 0.64  # in variances of the counts
_BINS_A_CLASS, _MOST_BINS = 12, 96


def evidence(panel: Panel, mixture: Mixture, chances: Floats) -> tuple[Floats, Floats]:
    """Weights and squares by ``[true, decided]``, for the rules that read the scores.

    ``chances[row, decided]`` are the whole mixture's.
    """
    sample, sizes = panel.sample, panel.sample.sizes[:, None]
    chances = _without(mixture.regardless, chances)
    rates = divide(panel.by_class(chances), sizes, 0)
    row = divide(panel.by_class(np.ones((len(sample), 1)), sample.squares), sizes, 0)
    squares = panel.by_class(chances, sample.squares)
    # A row that is decided by chance adds less noise than one that is decided outright.
    cross = row * sizes * rates**2 - 2 * rates * squares + row**2 / 4
    variance = np.maximum(panel.by_class(chances**2, sample.squares) + cross, row**2 / 4)
    steadiness = divide(variance, squares + cross, 1)

    excess = _excess(panel, chances)
    misfit = divide(excess**2, variance, 0).mean()
    trust = (1 - panel.calibration.own) * _USUAL_MISFIT / max(misfit, _USUAL_MISFIT)
    weight = rates * sizes - _TRUST * trust * excess
    if panel.is_small:  # larger groups' rules were not fitted to their labels
        blurred = sum(
            share * panel.blurred(rule, _BLUR).T
            for rule, share in zip(mixture.rules, mixture.shares, strict=True)
        )
        luck = excess - _excess(panel, _without(mixture.regardless, np.asarray(blurred)))
        weight -= _LUCK * (1 - _TRUST * trust) * luck
    weight = np.maximum(weight, 0)
    weight *= divide(sizes, weight.sum(axis=1, keepdims=True), 0)
    # The weight of a typical row with this decision, or failing that of its class.
    row = divide(squares + row**2, rates * sizes + row, 0)
    return weight, weight * row * steadiness * _SPARE * (1 - _QUIET * trust)


def _without(regardless: Floats, chances: Floats) -> Floats:
    """Each row's chances, given that its draw picks a rule that reads the scores."""
    rest = np.maximum(chances - regardless, 0) + 1e-15
    return rest / (rest @ np.ones((len(regardless), 1)))


def _excess(panel: Panel, chances: Floats) -> Floats:
    """By ``[true, decided]``, what the labels show beyond what the beliefs expect."""
    return panel.by_class(chances) - panel.believed @ chances


def _bin_count(n_classes: int) -> int:
    return n_classes + min(_BINS_A_CLASS * n_classes, _MOST_BINS)


def binned(panel: Panel, rules: list[PlainRule]) -> tuple[Floats, Floats, Floats]:
    """Sort rows that the rules treat alike into bins, for `Menu.noise`.

    Returns weights and squares by ``[true, bin]``, and ``decides[bin, decided, rule]``.
    """
    thin, size = panel.thin, len(panel.belief)
    each, sizes = np.eye(size), panel.sample.sizes
    decided = np.array([thin.decide(rule) for rule in rules]).T
    outcomes = (decided[:, None] == np.arange(size)[:, None]).reshape(
        len(decided), size * len(rules)
    )
    importance = thin.sample.weight / sizes[thin.sample.true]
    members = _clusters(outcomes, importance, _bin_count(size) - size)
    weight, squares = np.zeros((2, size, _bin_count(size)))
    # Bins with no rows stand for the people not seen: one who is surely of each class.
    surest = replace(panel, sample=Sample(each, np.arange(size), sizes, sizes))
    unseen = np.stack([each[surest.decide(rule)] for rule in rules], axis=-1)
    decides = np.resize(unseen, (_bin_count(size), size, len(rules)))
    for position, rows in enumerate(members):
        for table, values in (weight, thin.sample.weight), (squares, thin.sample.squares):
            table[:, position] = np.bincount(thin.sample.true[rows], values[rows], size)
        decides[position].flat = importance[rows] @ outcomes[rows] / importance[rows].sum()

    # Binning blurs each class's rates: restore them with the least change to the bins.
    wanted = np.stack([_table(panel, rule) for rule in rules], axis=-1).reshape(size, -1)
    flat, totals = decides.reshape(len(decides), -1), weight.sum(axis=0)
    root = np.sqrt(divide(np.ones(len(totals)), totals, 0))
    flat += root[:, None] * np.linalg.pinv(weight * root, 1e-3) @ (wanted - weight @ flat)
    return weight, squares, decides


def _table(panel: Panel, rule: PlainRule) -> Floats:
    """What one rule should do to new people, by ``[true, decided]``."""
    decided = panel.decide(rule)
    if not panel.is_small or rule.ndim == 1:
        return panel.observed(decided)
    alone = Mixture(panel.calibration.coefficients, (rule,), np.ones(1))
    return evidence(panel, alone, np.eye(len(rule))[decided])[0]


def _clusters(outcomes: Flags, importance: Floats, most: int) -> list[Codes]:
    """Split the rows, again and again, on the yes-or-no outcome that varies most in a cluster."""

    def assess(rows: Codes) -> tuple[float, int, Codes]:
        yes = importance[rows] @ outcomes[rows]
        spread = yes * (1 - yes / importance[rows].sum())
        return float(spread.sum()), int(spread.argmax()), rows

    clusters = [assess(np.arange(len(outcomes)))] if len(outcomes) else []
    while clusters and len(clusters) < most and clusters[-1][0] > 1e-9:
        _, outcome, rows = clusters.pop()
        yes = outcomes[rows, outcome]
        clusters += [assess(part) for part in (rows[yes], rows[~yes]) if len(part)]
        clusters.sort(key=lambda cluster: cluster[0])
    return [rows for _, _, rows in clusters]
