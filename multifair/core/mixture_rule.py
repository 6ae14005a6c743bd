"""The rule for scores of many classes: a draw picks one of a group's few plain rules."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from multifair.core.arrays import Codes, Floats, divide
from multifair.core.counts import Counts
from multifair.core.display import Section
from multifair.core.draws import thresholds
from multifair.core.errors import InputError
from multifair.core.labels import Label, group_index
from multifair.core.posterior import Bins
from multifair.core.probabilities import encode_probabilities
from multifair.core.recalibration import beliefs
from multifair.core.rules import Outcome, Rule
from multifair.core.stored import stored_array, stored_shares

PlainRule = NDArray[Any]
"""``costs[true, decided]``, to decide at the least expected cost; or ``decided[predicted]``."""

_FEW = 3000
_CHUNK = 16_384  # rows whose temporaries stay in cache


def apply_rule(rule: PlainRule, belief: Floats, predicted: Codes) -> Codes:
    """Each row's decision under one plain rule, from ``belief[true, row]``."""
    if rule.ndim == 1:
        return rule.take(predicted)
    costs = rule.T @ belief
    if costs.size < _FEW:
        return costs.argmin(axis=0)
    least, decided = costs[0], np.zeros(costs.shape[1], dtype=np.uint16)
    for option in range(1, len(rule)):  # the same as argmin, and several times as fast
        np.maximum(decided, (costs[option] < least) * np.uint16(option), out=decided)
        np.minimum(least, costs[option], out=least)
    return decided.astype(np.intp)


@dataclass(frozen=True, eq=False)
class Mixture:
    """One group's recalibration, its plain rules, and the chance of each."""

    coefficients: Floats
    rules: tuple[PlainRule, ...]
    shares: Floats

    def probabilities(self, scores: Floats) -> Floats:
        return self.chances(beliefs(scores, self.coefficients), scores.argmax(axis=1))

    def chances(self, belief: Floats, predicted: Codes) -> Floats:
        """``[row, decided]``; exactly 1 where all the rules agree."""
        chances = np.zeros(belief.T.shape)
        first = np.arange(len(predicted)) * len(belief)
        for rule, share in zip(self.rules, self.shares, strict=True):
            chances.ravel()[first + apply_rule(rule, belief, predicted)] += share
        return chances / chances.sum(axis=1, keepdims=True)

    def choose(self, scores: Floats, draws: Floats) -> Codes:
        belief, decisions = beliefs(scores, self.coefficients), scores.argmax(axis=1)
        for rule, rows in _split(np.searchsorted(self.limits, draws, side="right")):
            decisions[rows] = apply_rule(self.rules[rule], belief[:, rows], decisions[rows])
        return decisions

    @cached_property
    def limits(self) -> list[float]:
        return thresholds(self.shares).tolist()

    @property
    def regardless(self) -> Floats:
        """By class, the chance of being given it by a rule that ignores the scores."""
        chances = np.zeros(self.coefficients.shape[1])
        for rule, share in zip(self.rules, self.shares, strict=True):
            if rule.ndim == 1 and (rule == rule[0]).all():
                chances[rule[0]] += share
        return chances

    def to_json(self) -> dict[str, Any]:
        return {
            "recalibration": self.coefficients.tolist(),
            "shares": self.shares.tolist(),
            "rules": [{"relabel" if r.ndim == 1 else "costs": r.tolist()} for r in self.rules],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], n_classes: int) -> Self:
        rules = tuple(_stored_rule(rule, n_classes) for rule in data["rules"])
        if not rules:
            raise ValueError("'rules' is empty")
        coefficients = stored_array(data, "recalibration", (2 * n_classes + 1, n_classes))
        return cls(coefficients, rules, stored_shares(data, "shares", (len(rules),)))


@dataclass(frozen=True, eq=False)
class MixtureRule(Rule):
    """A `Mixture` for each group, and a summary of the fit rows, which are not kept.

    Attributes
    ----------
    fitted : Outcome
        What the mixtures do to the fit rows.
    bins : Bins
        By ``[group, true, decided]``, what the rules that read the scores should do to new rows.
    """

    kind = "score_mixture"
    uses_scores = True
    mixtures: tuple[Mixture, ...]
    fitted: Outcome
    bins: Bins
    classes: tuple[Label, ...]

    def probabilities(self, inputs: Floats, group: Codes) -> Floats:
        chances = np.empty(inputs.shape)
        for position, rows in _split(group):
            chances[rows] = self.mixtures[position].probabilities(inputs[rows])
        return chances

    def choose(self, inputs: Floats, group: Codes, draws: Floats) -> Codes:
        decisions = np.empty(len(group), dtype=np.intp)
        for position, rows in _split(group):
            decisions[rows] = self.mixtures[position].choose(inputs[rows], draws[rows])
        return decisions

    def choose_one(self, value: Any, group: int, draw: float) -> int:
        scores, mixture = self._one_row(value), self.mixtures[group]
        rule = mixture.rules[bisect_right(mixture.limits, draw)]
        if rule.ndim == 1:
            return int(rule[scores.argmax()])
        return int((beliefs(scores, mixture.coefficients) @ rule).argmin())

    def _one_row(self, value: Any) -> Floats:
        """One person's scores, as a batch would read them; a dict or a Series goes by name."""
        if isinstance(value, Mapping | pd.Series):
            value = pd.DataFrame([dict(value)])
        elif not isinstance(value, pd.DataFrame):
            row = np.asarray(value)
            if row.dtype.kind == "f" and row.shape == (len(self.classes),):
                total = row.cumsum(dtype=float)[-1]
                if abs(total - 1) < 1e-3 and row.min() >= 0:  # plainly fine: spare the full checks
                    return row.astype(float) / total
            value = np.atleast_2d(row)
        scores = encode_probabilities(value, self.classes, "prediction")
        if len(scores) > 1:
            raise InputError(f"prediction has {len(scores)} rows. Use predict for more than one.")
        return scores[0]

    def outcome(self, counts: Counts) -> Outcome:
        return self.fitted

    def evidence(self, counts: Counts) -> tuple[Bins, Floats]:
        regardless = np.array([mixture.regardless for mixture in self.mixtures])[:, None]
        rest = np.maximum(1 - regardless.sum(axis=-1, keepdims=True), 0)
        return self.bins, regardless + rest * np.eye(len(self.classes))

    def sections(self, counts: Counts) -> list[Section]:
        summary = {
            "rules": [len(mixture.rules) for mixture in self.mixtures],
            "largest_share": [mixture.shares.max() for mixture in self.mixtures],
            "ignores_scores": [mixture.regardless.sum() for mixture in self.mixtures],
        }
        rates = divide(self.fitted.adjusted, counts.sizes[..., None])
        return [
            "A person's draw picks one of their group's rules, which decides from their scores:",
            pd.DataFrame(summary, index=group_index(counts.groups)),
            "The chance of each decision on the fit rows, given the group and the true class:",
            counts.frame(rates, "true", "decided"),
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "mixtures": [mixture.to_json() for mixture in self.mixtures],
            "outcome": {name: table.tolist() for name, table in vars(self.fitted).items()},
            "evidence": {
                "weight": self.bins.weight.tolist(),
                "squares": self.bins.squares.tolist(),
            },
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], counts: Counts) -> Self:
        shape, outcome = counts.weight.shape, data["outcome"]
        mixtures = tuple(Mixture.from_json(each, shape[1]) for each in data["mixtures"])
        if len(mixtures) != shape[0]:
            raise ValueError(f"'mixtures' must have one entry for each of the {shape[0]} groups")
        fitted = Outcome(
            stored_array(outcome, "adjusted", shape, lowest=0),
            stored_array(outcome, "changed", shape[:1], lowest=0),
            stored_array(outcome, "by_chance", shape[:1], lowest=0),
        )
        weight, squares = (
            stored_array(data["evidence"], key, shape, lowest=0) for key in ("weight", "squares")
        )
        for table in fitted.adjusted, weight:
            if not np.allclose(table.sum(axis=-1), counts.sizes, rtol=1e-6, atol=0):
                raise ValueError("the rule's 'outcome' or 'evidence' does not match 'counts'")
        return cls(mixtures, fitted, Bins(weight, squares, shared=False), counts.classes)


def _stored_rule(data: dict[str, Any], n_classes: int) -> PlainRule:
    if "relabel" not in data:
        return stored_array(data, "costs", (n_classes, n_classes))
    decided = stored_array(data, "relabel", (n_classes,))
    if not np.isin(decided, np.arange(n_classes)).all():
        raise ValueError(f"'relabel' must be positions of classes, from 0 to {n_classes - 1}")
    return decided.astype(np.intp)


def _split(codes: Codes) -> Iterator[tuple[int, Codes]]:
    """Each code that occurs, with the positions that hold it, a chunk at a time."""
    order = np.argsort(codes.astype(np.min_scalar_type(codes.max())), kind="stable")
    for code, rows in enumerate(np.split(order, np.bincount(codes).cumsum()[:-1])):
        for start in range(0, len(rows), _CHUNK):
            yield code, rows[start : start + _CHUNK]
