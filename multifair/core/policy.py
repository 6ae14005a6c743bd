"""A fitted policy: plain data that decides. Using one needs no solver and no scikit-learn."""

from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from multifair.core.arrays import Codes, Floats, divide
from multifair.core.columns import (
    headings,
    is_lazy,
    named_values,
    require_same_index,
    require_same_length,
)
from multifair.core.concerns import concerns_about
from multifair.core.counts import Counts
from multifair.core.display import Readable, Section, plots
from multifair.core.draws import draw_one, row_draws
from multifair.core.encoding import (
    encode_classes,
    encode_groups,
    group_from_names,
    refuse_missing,
)
from multifair.core.errors import FairnessWarning, InputError
from multifair.core.labels import (
    SCORE_ADVICE,
    Label,
    as_label,
    group_index,
    is_blank,
    label_array,
    positions,
)
from multifair.core.losses import accuracy
from multifair.core.outlook import Outlook, look_ahead
from multifair.core.partitions import lazy_decisions, lazy_probabilities
from multifair.core.probabilities import out_of_order, refuse_unnamed
from multifair.core.rows import Rows, encode_rows, encode_scores
from multifair.core.rules import Outcome, Rule
from multifair.core.settings import Settings

# The usual arguments of `decide`, which are spared the search for names.
_UNNAMED = frozenset([str, int, float, tuple, list, np.ndarray, np.str_, np.int64, np.float64])


@dataclass(frozen=True, eq=False)
class Guarantee:
    """What ``confidence`` cost.

    Attributes
    ----------
    plain_accuracy, plain_loss : float
        On the fit rows, at the same tolerance without ``confidence``.
    rows_needed : ndarray
        By ``[group, true]``, about how many more rows would spare the model; all 0 unless the
        guarantee guts it.
    """

    plain_accuracy: float
    plain_loss: float
    rows_needed: Floats


@dataclass(frozen=True, eq=False, repr=False)
class Policy(Readable):
    """Turns a black box's outputs and each person's group into fair decisions.

    Get one from a fitted adjuster's ``policy_``, or from `multifair.load`.

    Attributes
    ----------
    rule : Rule
        How it decides; for labels, ``rule.table[group, predicted, decided]``.
    counts : Counts
        The black box's decisions on the fit rows.
    settings : Settings
        What was asked for.
    salt : str
        Hashed with an id to give that person's draw.
    guarantee : Guarantee or None
        What ``confidence`` cost, if it was asked for.
    """

    rule: Rule
    counts: Counts
    settings: Settings
    salt: str
    guarantee: Guarantee | None = None

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.counts.classes

    @property
    def groups(self) -> tuple[Label, ...]:
        return self.counts.groups

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, in the order of `predict_proba`'s columns."""
        return label_array(self.classes)

    @property
    def groups_(self) -> NDArray[Any]:
        return label_array(self.groups)

    def predict(
        self,
        predictions: Any,
        *,
        sensitive_features: Any,
        ids: Any = None,
        random_state: Any = None,
    ) -> Any:
        """Decide for each row.

        Parameters
        ----------
        predictions : array-like
            The black box's labels or scores, as at fit time.
        sensitive_features : array-like
            One column or several, as at fit time.
        ids : array-like, optional
            With ids, a person gets the same decision in any batch, process or release.
        random_state : int or Generator, optional
            Without ids, makes this one call repeatable. Never pass the same number to a series
            of small calls: all would get the same draws. With neither, draws are fresh.

        Returns
        -------
        ndarray
            Values from `classes_`; a lazy series for Dask columns.
        """
        if is_lazy(predictions, sensitive_features, ids):
            return lazy_decisions(self, predictions, sensitive_features, ids, random_state)
        inputs, group = self.read(predictions, sensitive_features, ids=ids)
        draws = row_draws(len(group), "predictions", self.salt, ids, random_state)
        return self.classes_.take(self.rule.choose(inputs, group, draws))

    def predict_proba(self, predictions: Any, *, sensitive_features: Any) -> Any:
        """The chance of each decision, ``[row, class]``, in the order of `classes_`."""
        if is_lazy(predictions, sensitive_features):
            return lazy_probabilities(self, predictions, sensitive_features)
        return self.rule.probabilities(*self.read(predictions, sensitive_features))

    def decide(self, prediction: Any, group: Any, id: Any = None) -> Label:
        """Decide for one person, as `predict` would. An intersection is a tuple or a dict."""
        if not self.rule.uses_scores:
            prediction = _position(prediction, self._class_at, "prediction", "classes")
        elif type(prediction) not in _UNNAMED and (named := named_values(prediction)):
            self.check_headings(tuple(map(str, named)))
            prediction = named
        elif self._other_order and np.ndim(prediction):
            self._check_names(prediction if np.ndim(prediction) > 1 else np.array([prediction]))
        if type(group) not in _UNNAMED and (named := named_values(group)):
            group = group_from_names(named, self.counts.names.groups or ())
        position = _position(group, self._group_at, "group", "groups")
        return self.classes[self.rule.choose_one(prediction, position, draw_one(self.salt, id))]

    @cached_property
    def _class_at(self) -> dict[Label, int]:
        return {label: position for position, label in enumerate(self.classes)}

    @cached_property
    def _group_at(self) -> dict[Label, int]:
        return {label: position for position, label in enumerate(self.groups)}

    def read(self, predictions: Any, sensitive_features: Any, **others: Any) -> tuple[Any, Codes]:
        """Check unlabelled rows, and encode them as the rule's inputs and groups."""
        require_same_index(
            {"predictions": predictions, "sensitive_features": sensitive_features, **others}
        )
        inputs: Any
        if self.rule.uses_scores:
            inputs = self.read_scores(predictions)
        else:
            coded = encode_classes(predictions, "predictions", SCORE_ADVICE)
            inputs = coded.recoded(self.classes, "predictions", "classes")
        group = encode_groups(
            sensitive_features, order=self.counts.names.groups, n_rows=len(inputs)
        )
        require_same_length({"predictions": inputs, "sensitive_features": group.codes})
        return inputs, group.recoded(self.groups, "sensitive_features", "groups")

    def read_scores(self, predictions: Any) -> Floats:
        """Check scores, and that their columns' names do not contradict how they will be read."""
        scores = encode_scores(predictions, self.classes, "predictions")
        self._check_names(predictions)
        return scores

    def _check_names(self, predictions: Any) -> None:
        self.check_headings(headings(predictions, "predictions"))
        if self._other_order:
            refuse_unnamed(predictions, self._other_order, self.classes)

    @cached_property
    def _other_order(self) -> tuple[str, ...] | None:
        """The fit scores' headings, if they were not in the order of the classes."""
        fitted = self.counts.names.predictions
        return fitted if self.rule.uses_scores and out_of_order(fitted, self.classes) else None

    def check_headings(self, given: tuple[str, ...] | None) -> None:
        fitted = self.counts.names.predictions
        # pandas heads an unnamed column "0" when it saves one, which says nothing of class 0.
        if given != ("0",) or "0" in (fitted or ()):
            self.rule.check_headings(given, fitted)

    def read_labelled(
        self, predictions: Any, y: Any, sensitive_features: Any, sample_weight: Any = None
    ) -> Rows:
        """Check labelled rows, and encode them on this policy's classes and groups."""
        scores = self.rule.uses_scores
        rows = encode_rows(
            predictions, y, sensitive_features, sample_weight, scores=scores, like=self.counts
        )
        self._check_names(predictions)
        return replace(rows, predicted=self.rule.black_box(rows.scores)) if scores else rows

    @cached_property
    def outcome(self) -> Outcome:
        """What the policy does to the fit rows, in expectation."""
        return self.rule.outcome(self.counts)

    @property
    def share_changed(self) -> float:
        """The share of the black box's decisions that it overrules, on the fit rows."""
        return float(self.outcome.changed.sum() / self.counts.weight.sum())

    @property
    def share_by_chance(self) -> float:
        """The share of the fit rows whose decision depends on the draw."""
        return float(self.outcome.by_chance.sum() / self.counts.weight.sum())

    @property
    def changes(self) -> pd.DataFrame:
        """Both shares, by group."""
        sizes = self.counts.sizes.sum(axis=1)
        columns = {
            "rows": self.counts.rows.sum(axis=(1, 2)).round().astype(int),
            "changed": divide(self.outcome.changed, sizes),
            "by_chance": divide(self.outcome.by_chance, sizes),
        }
        return pd.DataFrame(columns, index=group_index(self.groups))

    def concerns(self) -> list[FairnessWarning]:
        """The warnings that fitting this policy gives."""
        return concerns_about(self)

    def outlook(self) -> Outlook:
        """The accuracy and the gap to expect on new people. The salt seeds the simulation."""
        return self._outlook

    @cached_property
    def _outlook(self) -> Outlook:
        return look_ahead(self.rule, self.counts, self.settings, int(self.salt, 16))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the policy as JSON. The file appears whole or not at all."""
        from multifair.core.policy_file import save

        save(self, path)

    def plot(self, ax: Any = None) -> Any:
        """Draw the rule."""
        return plots().plot_policy(self, ax=ax)

    def sections(self) -> list[Section]:
        rates = self.settings.rates(self.classes)
        before, after = self.counts.weight, self.outcome.adjusted
        summary = (
            f"Policy: {self.settings.describe()}. On the {self.counts.n_rows:,} rows that it was "
            f"fitted on, it changes {self.share_changed:.1%} of decisions, and takes accuracy from "
            f"{accuracy(before):.3f} to {accuracy(after):.3f} and the gap from "
            f"{rates.gap(before):.3f} to {rates.gap(after):.3f}. New people will differ: see the "
            "outlook."
        )
        return [summary, *self.rule.sections(self.counts), self.changes]


def policy_of(fitted: Any) -> Policy:
    """The policy itself, or that of a fitted adjuster."""
    found = getattr(fitted, "policy_", fitted)
    if isinstance(found, Policy):
        return found
    kind = type(fitted).__name__
    if hasattr(type(fitted), "outlook"):
        raise InputError(f"This {kind} has no policy yet. Fit it first.")
    raise InputError(
        f"Pass a policy or a fitted adjuster, not {kind}. multifair.load reads a saved policy."
    )


def _position(value: Any, index: dict[Label, int], name: str, kind: str) -> int:
    try:
        return index[value]
    except (KeyError, TypeError):
        label = as_label(value)
    refuse_missing(is_blank(label), name)
    return int(positions([label], list(index), name, kind)[0])
