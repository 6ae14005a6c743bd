"""The rule for labels: a table of Pr(decided | predicted, group)."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from multifair.core.arrays import Codes, Floats
from multifair.core.counts import Counts
from multifair.core.display import Section
from multifair.core.draws import pick, thresholds
from multifair.core.posterior import Bins
from multifair.core.rules import Outcome, Rule
from multifair.core.stored import stored_shares


@dataclass(frozen=True, eq=False)
class LabelTable(Rule):
    """``table[group, predicted, decided]``, each row a distribution."""

    kind = "labels"
    uses_scores = False
    table: Floats

    def probabilities(self, inputs: Codes, group: Codes) -> Floats:
        return self._by_case.take(self._case(inputs, group), axis=0)

    def choose(self, inputs: Codes, group: Codes, draws: Floats) -> Codes:
        return pick(self._by_case, self._case(inputs, group), draws)

    def choose_one(self, value: int, group: int, draw: float) -> int:
        return bisect_right(self._thresholds[group][value], draw)

    def _case(self, predicted: Codes, group: Codes) -> Codes:
        case = group * self.table.shape[1]
        case += predicted
        return case

    @property
    def _by_case(self) -> Floats:
        return self.table.reshape(-1, self.table.shape[-1])

    @cached_property
    def _thresholds(self) -> list[list[list[float]]]:
        return thresholds(self.table).tolist()

    def count(self, data: Any) -> Counts:
        """The expected decisions on `Rows`, or on their `Counts` alone."""
        counts: Counts = data.counts
        tables = {
            name: getattr(counts, name) @ self.table for name in ("weight", "squares", "rows")
        }
        return replace(counts, **tables)

    def outcome(self, counts: Counts) -> Outcome:
        predicted = counts.weight.sum(axis=1)
        changed = predicted * (1 - np.einsum("gkk->gk", self.table))
        by_chance = predicted * (self.table.max(axis=-1) < 1)
        return Outcome(counts.weight @ self.table, changed.sum(axis=1), by_chance.sum(axis=1))

    def evidence(self, counts: Counts) -> tuple[Bins, Floats]:
        return label_bins(counts), self.table

    def sections(self, counts: Counts) -> list[Section]:
        return [
            "The chance of each decision, given the group and the prediction:",
            counts.frame(self.table, "predicted", "decided"),
        ]

    def to_json(self) -> dict[str, Any]:
        return {"table": self.table.tolist()}

    @classmethod
    def from_json(cls, data: dict[str, Any], counts: Counts) -> Self:
        return cls(stored_shares(data, "table", counts.weight.shape))


def label_bins(counts: Counts) -> Bins:
    return Bins(counts.weight, counts.squares, shared=True)
