"""Compare every rate of a new batch with its value at fit time, allowing for noise in both."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, kl_div

from multifair.core.arrays import Flags, Floats, divide
from multifair.core.labels import label_array
from multifair.core.policy import Policy
from multifair.evaluation.uncertainty import wilson
from multifair.evaluation.windows import Windows

# Shares of the false-alarm budget; any other check has one. Accuracy gathers a broad decline into
# one figure. A policy for labels turns the model's rates into its own, so those add little.
_ACCURACY = "model accuracy"
_BUDGET_FOR_SCORES = {_ACCURACY: 4.0}
_BUDGET_FOR_LABELS = {
    _ACCURACY: 6.25,
    "decisions": 0.25,
    "policy accuracy": 0.25,
    "policy confusion": 0.25,
}
_FOR_A_FALL = 0.8  # of an accuracy test's share; the rest is for a rise
_FEW_ROWS = 300  # a smaller group would take the others' shares, and still show little


@dataclass(frozen=True, eq=False)
class Check:
    """A family of rates: ``hits`` out of ``totals``, both ``[3, window, group, rate]``."""

    name: str
    rates: list[str]
    hits: Floats
    totals: Floats
    mirrored: bool = False  # with two outcomes, each test appears twice


def compare(policy: Policy, old: Windows, new: Windows) -> pd.DataFrame:
    """One row for each window and rate that has rows behind it in both samples.

    ``p_value`` allows for all the tests in its window, by a weighted Bonferroni correction.
    """
    pairs = zip(_checks(policy, old), _checks(policy, new), strict=True)
    groups, frames = label_array(policy.groups).astype(object), []
    budget = np.zeros(new.predicted.shape[1])
    shares = _BUDGET_FOR_SCORES if policy.rule.uses_scores else _BUDGET_FOR_LABELS
    for before, after in pairs:
        defined = (before.totals[0] > 0) & (after.totals[0] > 0)
        window, group, rate = np.nonzero(defined)
        share = shares.get(after.name, 1.0)
        budget[np.unique(window)] += share
        figures = _changes(
            (before.hits[:, 0, group, rate], before.totals[:, 0, group, rate]),
            (after.hits[:, defined], after.totals[:, defined]),
        )
        part = _part_of_check(before, after, defined, figures["change"])
        figures["p_value"] /= share * part
        names = np.array(after.rates, dtype=object)[rate]
        about = {"window": window, "check": after.name, "group": groups[group], "rate": names}
        frames.append(about | {"check": np.full(len(window), after.name, dtype=object)} | figures)
    table = {name: np.concatenate([frame[name] for frame in frames]) for name in frames[0]}
    table["p_value"] = np.minimum(table["p_value"] * budget[table["window"]], 1)
    return pd.DataFrame(table)


def _part_of_check(before: Check, after: Check, defined: Flags, change: Floats) -> Floats:
    """Each test's part of its check's budget. Over a window they add up to 1."""
    window, group, rate = np.nonzero(defined)
    if after.name != _ACCURACY:
        return (1 + after.mirrored) / np.bincount(window)[window]
    # A large group shows any change that matters at almost any level, so the small ones get more.
    variance = 1 / before.totals[2, 0, group, rate] + 1 / after.totals[2][defined]
    need = np.minimum(variance, 1 / _FEW_ROWS)
    side = np.where(change < 0, _FOR_A_FALL, 1 - _FOR_A_FALL)
    return 2 * side * need / np.bincount(window, need)[window]  # 2, as the p-value has two sides


def _checks(policy: Policy, windows: Windows) -> Iterator[Check]:
    classes = [repr(label) for label in policy.classes]

    def shares(name: str, rates: list[str], table: Floats) -> Check:
        totals = np.broadcast_to(table.sum(axis=-1, keepdims=True), table.shape)
        shape = (*table.shape[:3], -1)
        return Check(name, rates, table.reshape(shape), totals.reshape(shape), len(classes) == 2)

    sizes = windows.predicted.sum(axis=-1, keepdims=True)
    everyone = np.broadcast_to(sizes.sum(axis=2, keepdims=True), sizes.shape)
    yield Check("group mix", ["Pr(group)"], sizes, everyone, len(policy.groups) == 2)
    yield shares("predictions", [f"Pr(predict {k})" for k in classes], windows.predicted)
    yield shares("decisions", [f"Pr(decide {i})" for i in classes], windows.decided)
    yield shares("true classes", [f"Pr(true {j})" for j in classes], windows.model.sum(axis=-1))
    for name, verb, table in [
        ("model", "predict", windows.model),
        ("policy", "decide", windows.adjusted),
    ]:
        right, total = np.einsum("...jj->...", table), table.sum(axis=(-2, -1))
        yield Check(f"{name} accuracy", [f"{name} accuracy"], right[..., None], total[..., None])
        rates = [f"Pr({verb} {i} | true {j})" for j in classes for i in classes]
        yield shares(f"{name} confusion", rates, table)


def _changes(fit: tuple[Floats, Floats], new: tuple[Floats, Floats]) -> dict[str, Floats]:
    """From each sample's (hits, totals): the change, Newcombe's interval, and the p-value."""
    before, after = (np.clip(hits[0] / totals[0], 0, 1) for hits, totals in (fit, new))
    fit_spread, fit_excess = _design_effects(*fit, before, after)
    new_spread, new_excess = _design_effects(*new, after, before)
    # A sample that happens to lack the heavy rows cannot show their noise; the other one can.
    excess, spread = np.maximum(fit_excess, new_excess), np.maximum(fit_spread, new_spread)
    fit_rows, new_rows = (
        totals[2] / excess / np.where(own > 1 + 1e-9, spread, 1)
        for totals, own in [(fit[1], fit_spread), (new[1], new_spread)]
    )
    fit_low, fit_high = wilson(before, fit_rows, 0.025)
    new_low, new_high = wilson(after, new_rows, 0.025)
    change = after - before
    return {
        "at_fit": before,
        "now": after,
        "change": change,
        "low": change - np.hypot(after - new_low, fit_high - before),
        "high": change + np.hypot(new_high - after, before - fit_low),
        "rows": new[1][2].round().astype(int),
        "p_value": two_sample_p_value(before, fit_rows, after, new_rows),
    }


def _design_effects(
    hits: Floats, totals: Floats, rate: Floats, other_rate: Floats
) -> tuple[Floats, Floats]:
    """What a rate's variance is multiplied by: for unequal weights (Kish's formula), and again
    for weights that follow the outcome."""
    noise = hits[1] * (1 - rate) ** 2 + (totals[1] - hits[1]) * rate**2
    own, other = (np.where(r * (1 - r) > 1e-9, r * (1 - r), 0) for r in (rate, other_rate))
    mixed = np.where(own > 0, own, other)  # with few heavy rows, a noisy rate is often 0 or 1
    spread = totals[1] / totals[0] * totals[2] / totals[0]
    return spread, np.maximum(divide(noise, mixed * totals[1], 1), 1)


def two_sample_p_value(rate: Floats, rows: Floats, other: Floats, other_rows: Floats) -> Floats:
    """Two-sided, from the likelihood ratio with a continuity correction.

    It follows Fisher's exact test far into the tails of tiny cells, where a z-test raises false
    alarms, and it takes the fractional counts that weights and random decisions give.
    """
    pooled = np.clip((rate * rows + other * other_rows) / (rows + other_rows), 0, 1)
    surplus = np.maximum(abs(rate - pooled) * rows - 0.5, 0) * np.sign(rate - pooled)
    statistic = np.zeros_like(pooled)
    for size, sign in [(rows, 1), (other_rows, -1)]:
        for expected, extra in [(size * pooled, surplus), (size * (1 - pooled), -surplus)]:
            statistic += 2 * kl_div(np.maximum(expected + sign * extra, 0), expected)
    return chdtrc(1, np.maximum(statistic, 0))
