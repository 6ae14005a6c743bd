"""The rule for a binary score: in each group, cuts, and a chance for each band between them."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from multifair.core.arrays import Codes, Floats, divide
from multifair.core.bands import Bands, spread, stored_bands
from multifair.core.counts import Counts
from multifair.core.display import Section
from multifair.core.errors import FairnessWarning, InputError
from multifair.core.labels import Label, as_label, group_index, listed, positions, spelling
from multifair.core.posterior import Bins
from multifair.core.rows import encode_scores
from multifair.core.rules import Headings, Outcome, Rule
from multifair.core.stored import stored_array

# A rescaled score may stray a little past 0 or 1 on new people. Logits and percentages go further.
_LOWEST, _HIGHEST = -1.0, 2.0
_CHUNK = 32_768
_TELLING_ROWS = 30


@dataclass(frozen=True, eq=False)
class ThresholdRule(Rule):
    """Thresholds on one score, which rises with one of two classes.

    Attributes
    ----------
    bands : tuple of Bands
        In the order of the groups.
    is_probability : bool
        Whether every fit score was from 0 to 1.
    black_box_cut : float
        The black box is taken to decide the score's class above this score.
    for_first : bool
        Whether the score is for the first class. Chances are of the second all the same.
    """

    kind = "thresholds"
    uses_scores = True
    classes: tuple[Label, ...]
    bands: tuple[Bands, ...]
    is_probability: bool
    black_box_cut: float
    for_first: bool

    @property
    def score_for(self) -> Label:
        """The class that the score rises with."""
        return self.classes[not self.for_first]

    def score(self, inputs: Floats) -> Floats:
        """The one score of each row, unless it is plainly on another scale than the fit scores."""
        if inputs.ndim == 2:
            if not self.is_probability:
                raise InputError(
                    "predictions has two columns of probabilities, but the policy was fitted on "
                    "one score that is not a probability. Pass that score."
                )
            return inputs[:, 0 if self.for_first else 1]
        if self.is_probability and (inputs.min() < _LOWEST or inputs.max() > _HIGHEST):
            raise InputError(
                f"predictions has a score of {inputs[abs(inputs - 0.5).argmax()]:g}, but the "
                "policy was fitted on scores from 0 to 1. Convert logits or percentages to that "
                "scale; if these are on it, clip them to it."
            )
        if len(inputs) >= _TELLING_ROWS and (doubt := self._doubt(inputs)):
            warnings.warn(
                f"{doubt}, the decisions are not fair: give the score that it was fitted on.",
                FairnessWarning,
                stacklevel=2,
            )
        return inputs

    def _doubt(self, score: Floats) -> str:
        """Why a batch is unlike the fit scores, in a way that is rare but not impossible."""
        cut = self.black_box_cut
        if not _LOWEST <= cut <= _HIGHEST and 0 <= score.min() < score.max() <= 1:
            return (
                "The scores all lie from 0 to 1, but the policy was fitted on a scale whose "
                f"cut-off is {cut:.6g}. If these are probabilities"
            )
        only_labels = all(((s == 0) | (s == 1)).all() for s in (score[:_TELLING_ROWS], score))
        # A policy that was itself fitted on 0 and 1 can cut only at one half.
        if only_labels and np.ptp(score) and not np.isin(self._cuts, [0.5, np.inf]).all():
            return (
                "The scores are all 0 or 1, but the policy was fitted on finer ones. If these are "
                "the model's labels"
            )
        return ""

    def check_headings(self, given: Headings, fitted: Headings) -> None:
        if not given or len(given) > 1 or given == fitted:
            return
        other = self.classes[self.for_first]
        if _naming(given[0], other) > _naming(given[0], self.score_for):
            raise InputError(
                f"{given[0]!r} is named as a score for {other!r}, but this policy reads one score "
                f"as that for {self.score_for!r}. Give that score, or both classes' probabilities."
            )

    def black_box(self, inputs: Floats) -> Codes:
        """The decisions that the policy is compared with."""
        return ((self.score(inputs) > self.black_box_cut) != self.for_first).astype(np.intp)

    def probabilities(self, inputs: Floats, group: Codes) -> Floats:
        return self._decides.take(self._case(self.score(inputs), group), axis=0)

    def choose(self, inputs: Floats, group: Codes, draws: Floats) -> Codes:
        score, first = self.score(inputs), self._decides[:, 0].copy()
        decisions = np.empty(len(group), dtype=np.intp)
        for start in range(0, len(group), _CHUNK):
            rows = slice(start, start + _CHUNK)
            decisions[rows] = draws[rows] >= first.take(self._case(score[rows], group[rows]))
        return decisions

    def choose_one(self, value: Any, group: int, draw: float) -> int:
        cuts, chances = self._lists[group]
        return int(draw >= 1 - chances[bisect_left(cuts, self._one_score(value))])

    def _one_score(self, value: Any) -> float:
        """Plainly valid values take a short cut; the rest go through the checks for a batch."""
        if isinstance(value, float | int | np.floating | np.integer):
            low, high = (_LOWEST, _HIGHEST) if self.is_probability else (-1e308, 1e308)
            if low <= float(value) <= high:
                return float(value)
        elif isinstance(value, dict) and value.keys() == set(self.classes):
            return self._one_score([value[label] for label in self.classes])
        elif isinstance(value, Mapping | pd.Series):
            return self._checked_score({name: [part] for name, part in value.items()})
        elif self.is_probability and _is_pair(value):
            first, second = float(value[0]), float(value[1])
            if first >= 0 and second >= 0 and abs(first + second - 1) < 0.01:
                return (first if self.for_first else second) / (first + second)
        return self._checked_score(np.array(value, dtype=object).reshape(1, -1))

    def _checked_score(self, row: Any) -> float:
        return float(self.score(encode_scores(row, self.classes, "prediction"))[0])

    def _case(self, score: Floats, group: Codes) -> Codes:
        """Each row's flat position in ``[group, band]``."""
        case = np.multiply(group, len(self._cuts) + 1, dtype=np.intp)
        for cut in self._cuts:
            case += score > cut.take(group)
        return case

    @cached_property
    def _cuts(self) -> Floats:
        """``[cut, group]``, infinite where a group has fewer."""
        cuts = np.full((max(len(each.cuts) for each in self.bands), len(self.bands)), np.inf)
        for group, each in enumerate(self.bands):
            cuts[: len(each.cuts), group] = each.cuts
        return cuts

    @cached_property
    def _decides(self) -> Floats:
        """``[(group, band), decided]``."""
        decides = np.zeros((len(self.bands), len(self._cuts) + 1, 2))
        for group, each in enumerate(self.bands):
            decides[group, : len(each.chances)] = each.decides
        return decides.reshape(-1, 2)

    @cached_property
    def _lists(self) -> list[tuple[list[float], list[float]]]:
        return [(each.cuts.tolist(), each.chances.tolist()) for each in self.bands]

    def outcome(self, counts: Counts) -> Outcome:
        return Outcome(
            np.array([each.weight @ each.decides for each in self.bands]),
            np.array([each.changed for each in self.bands]),
            np.array([each.weight[:, each.chances % 1 > 0].sum() for each in self.bands]),
        )

    def evidence(self, counts: Counts) -> tuple[Bins, Floats]:
        width = len(self._cuts) + 1
        parts = [spread(each, width) for each in self.bands]
        weight, squares, decides = (np.array(part) for part in zip(*parts, strict=True))
        return Bins(weight, squares, shared=False), decides

    def table(self, counts: Counts) -> pd.DataFrame:
        """Each group's bands: their scores, chance of the second class, and share of its rows."""
        frames = [
            pd.DataFrame(
                {
                    "above": np.append(-np.inf, each.cuts),
                    "up_to": np.append(each.cuts, np.inf),
                    "chance": each.chances,
                    "share": divide(each.weight.sum(axis=0), each.weight.sum()),
                }
            )
            for each in self.bands
        ]
        index = group_index(counts.groups).repeat([len(frame) for frame in frames])
        return pd.concat(frames).set_axis(index)

    def turned_round(self, counts: Counts) -> list[Label]:
        """The groups in which a higher score can lower the chance of the score's class."""
        rising = -1 if self.for_first else 1
        pairs = zip(counts.groups, self.bands, strict=True)
        return [group for group, each in pairs if (rising * np.diff(each.chances) < 0).any()]

    def sections(self, counts: Counts) -> list[Section]:
        table = self.table(counts)
        for name in "above", "up_to":  # scores may be too small for three decimals
            table[name] = [f"{cut:.6g}" for cut in table[name]]
        if self.for_first:
            table["chance"] = 1 - table["chance"]
        heading = f"The chance of deciding {self.score_for!r}, given the group and the score:"
        sections: list[Section] = [heading, table]
        if not self.is_probability:
            sections.append(
                "The score is not a probability, so the black box is taken to be the best single "
                f"threshold for all groups, {self.black_box_cut:.6g}."
            )
        return sections

    def to_json(self) -> dict[str, Any]:
        return {
            "score_for": self.score_for,
            "is_probability": self.is_probability,
            "black_box_cut": self.black_box_cut,
            "bands": [
                {f.name: np.asarray(getattr(each, f.name)).tolist() for f in fields(Bands)}
                for each in self.bands
            ],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any], counts: Counts) -> Self:
        if len(counts.classes) != 2:
            raise ValueError("a rule of thresholds needs exactly two classes")
        if not isinstance(data["bands"], list) or len(data["bands"]) != len(counts.groups):
            raise ValueError("'bands' must have one entry for each group")
        if not isinstance(data["is_probability"], bool):
            raise ValueError("'is_probability' must be true or false")
        bands = tuple(map(stored_bands, data["bands"], counts.sizes))
        cut = float(stored_array(data, "black_box_cut", ()))
        if as_label(data["score_for"]) not in counts.classes:
            raise ValueError("'score_for' must be one of the classes")
        for_first = is_for_first(data["score_for"], counts.classes)
        return cls(counts.classes, bands, data["is_probability"], cut, for_first)


def is_for_first(score_for: Any, classes: tuple[Label, ...]) -> bool:
    """Whether ``score_for`` names the first class. A score is otherwise for the second."""
    if score_for is None:
        return False
    if len(classes) != 2:
        raise InputError(f"score_for needs two classes, not {len(classes)}: {listed(classes)}.")
    return not positions([as_label(score_for)], classes, "score_for", "classes")[0]


def _naming(heading: str, label: Label) -> int:
    """How much of a heading is the name of a class: "p_not_paid" names "not paid" before "paid"."""
    text, name = (" ".join(re.findall(r"-?[^\W_]+", spelling(each))) for each in (heading, label))
    return len(name) * (f" {name} " in f" {text} ")


def _is_pair(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.shape == (2,) and value.dtype.kind == "f"
    sequence = isinstance(value, list | tuple) and len(value) == 2
    return sequence and all(isinstance(part, float | int | np.floating) for part in value)
