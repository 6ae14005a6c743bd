"""What every kind of decision rule can do: for labels, thresholds and score mixtures alike."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from multifair.core.arrays import Codes, Floats
from multifair.core.counts import Counts
from multifair.core.display import Section
from multifair.core.posterior import Bins
from multifair.core.rows import Rows

Headings = tuple[str, ...] | None


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a rule does, in expectation, to the rows that it was fitted on.

    Attributes
    ----------
    adjusted : ndarray
        Weight by ``[group, true, decided]``.
    changed, by_chance : ndarray
        Weight by group: of decisions that overrule the black box, and of rows whose decision
        depends on the draw.
    """

    adjusted: Floats
    changed: Floats
    by_chance: Floats


class Rule(ABC):
    """Decides from positions in the classes and groups.

    ``inputs`` are each row's predicted class, or its scores if the rule `uses_scores`.
    ``counts`` are always those that the rule was fitted on.
    """

    kind: ClassVar[str]
    uses_scores: ClassVar[bool]

    @abstractmethod
    def probabilities(self, inputs: Any, group: Codes) -> Floats:
        """``[row, decided]``."""

    @abstractmethod
    def choose(self, inputs: Any, group: Codes, draws: Floats) -> Codes:
        """Each row's decision, given its uniform draw."""

    @abstractmethod
    def choose_one(self, value: Any, group: int, draw: float) -> int:
        """What `choose` gives for one row, without the cost of arrays."""

    def black_box(self, inputs: Any) -> Codes:
        """What the model itself decides for each row."""
        return inputs.argmax(axis=1) if self.uses_scores else inputs

    def check_headings(self, given: Headings, fitted: Headings) -> None:  # noqa: B027 (optional)
        """Refuse columns of inputs whose names say that they would be misread."""

    def count(self, data: Any) -> Counts:
        """The expected decisions on labelled `Rows`."""
        rows: Rows = data
        return rows.count(self.probabilities(rows.scores, rows.group))

    @abstractmethod
    def outcome(self, counts: Counts) -> Outcome:
        """What the rule does on the fit rows."""

    @abstractmethod
    def evidence(self, counts: Counts) -> tuple[Bins, Floats]:
        """What is known of new people: bins, and ``decides[group, bin, decided]``."""

    @abstractmethod
    def sections(self, counts: Counts) -> list[Section]:
        """The rule, for a person to read."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """Plain lists and numbers."""

    @classmethod
    @abstractmethod
    def from_json(cls, data: dict[str, Any], counts: Counts) -> Self:
        """The rule that `to_json` wrote; a ValueError or KeyError for anything else."""
