"""Count a batch of new rows against a policy. The counts of chunks add up."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from multifair.core.arrays import Codes, Floats
from multifair.core.columns import is_lazy, require_same_index, require_same_length, vector
from multifair.core.encoding import (
    Coded,
    encode_classes,
    encode_groups,
    encode_weights,
)
from multifair.core.errors import InputError
from multifair.core.labels import (
    MAX_GROUPS,
    SCORE_ADVICE,
    Label,
    fractions,
    label_parts,
    listed,
    refuse_lookalikes,
)
from multifair.core.partitions import Partitions
from multifair.core.policy import Policy, policy_of
from multifair.evaluation.periods import PERIODS, encode_periods


@dataclass(frozen=True, eq=False)
class BatchCounts:
    """All that `monitor_counts` needs of some rows. Counts of separate rows add up with ``+``.

    Attributes
    ----------
    period : str or None
        The length of a period, if the rows had dates.
    cells : ndarray
        The flat positions in ``[period, group, true, predicted]`` that have rows. After the
        policy's classes, ``true`` has a place for any other class, then one for no label.
    totals : ndarray
        For each cell: rows, weight and squared weight, then the weight and the squared weight
        that the policy is expected to send to each class.
    unseen : dict
        Rows and weight by (period, check, label), for labels that the policy does not know.
    sizes : dict
        Rows and weight by period, including those that the policy cannot decide.
    """

    policy: Policy
    period: str | None
    cells: Codes
    totals: Floats
    unseen: dict[tuple[int, str, Label], Floats]
    sizes: dict[int, Floats]

    def __add__(self, other: "BatchCounts") -> "BatchCounts":
        other.require_policy(self.policy)
        if self.period != other.period:
            raise InputError(
                f"Counts by period {self.period!r} and by period {other.period!r} cannot be added. "
                "Give every chunk dates and the same period, or none."
            )
        codes, cells = pd.factorize(np.concatenate([self.cells, other.cells]))
        totals = _sums(codes, len(cells), np.concatenate([self.totals, other.totals]).T)
        unseen, sizes = _merged(self.unseen, other.unseen), _merged(self.sizes, other.sizes)
        if len({key[1:] for key in unseen}) > 2 * MAX_GROUPS:
            raise InputError(
                f"The rows hold over {2 * MAX_GROUPS:,} groups and classes that the policy does "
                "not know. Check that no column is an id."
            )
        return replace(self, cells=cells, totals=totals, unseen=unseen, sizes=sizes)

    def require_policy(self, policy: Policy) -> None:
        mine = self.policy
        if mine is not policy and (
            (mine.classes, mine.groups, mine.rule.to_json())
            != (policy.classes, policy.groups, policy.rule.to_json())
        ):
            raise InputError("These counts were made for another policy. Count the rows again.")

    def places(self) -> tuple[Codes, ...]:
        """Each cell's period, group, true class and predicted class."""
        return _places(self.cells, self.policy)


def count_batch(
    policy: Any,
    predictions: Any,
    *,
    sensitive_features: Any,
    y_true: Any = None,
    sample_weight: Any = None,
    dates: Any = None,
    period: str = "month",
) -> BatchCounts:
    """Count one chunk of rows for `monitor_counts`. The arguments are those of `monitor`."""
    policy = policy_of(policy)
    if not isinstance(period, str) or period not in PERIODS:
        raise InputError(f"period must be one of {listed(list(PERIODS))}, not {period!r}.")
    names = ("predictions", "sensitive_features", "y_true", "sample_weight", "dates")
    given = (predictions, sensitive_features, y_true, sample_weight, dates)
    arguments = dict(zip(names, given, strict=True))
    if is_lazy(*given):
        work = partial(_count_partition, policy, period, names)
        return Partitions(arguments).total(work, partial(reduce, add))
    require_same_index(arguments)
    scores, predicted = _read_predictions(policy, predictions)
    group = _read_groups(policy, sensitive_features, len(predicted.codes))
    true = None if y_true is None else _read_true(y_true)
    weight = encode_weights(sample_weight)
    when = None if dates is None else encode_periods(dates, period)
    read = (predicted.codes, group.codes, true and true.codes, weight, when)
    require_same_length(dict(zip(names, read, strict=True)))

    n_rows, n_classes, n_groups = len(group.codes), len(policy.classes), len(policy.groups)
    when = np.zeros(n_rows, dtype=np.int64) if when is None else when
    weight = np.ones(n_rows) if weight is None else weight
    true = true or Coded(np.full(n_rows, -1), ())
    checks = {"unseen group": group, "unseen prediction": predicted, "unseen true class": true}
    at, unseen = [], {}
    for check, column in checks.items():
        known = policy.groups if column is group else policy.classes
        at.append(_positions(column, known, "groups" if column is group else "classes"))
        strange = np.flatnonzero((at[-1] == len(known)) & (weight > 0))
        width = len(column.labels)
        for key, size in _sizes(when[strange] * width + column.codes[strange], weight[strange]):
            unseen[key // width, check, column.labels[key % width]] = size
    group_at, predicted_at, true_at = at
    decidable = (group_at < n_groups) & (predicted_at < n_classes) & (weight > 0)
    kept = slice(None) if decidable.all() else np.flatnonzero(decidable)
    flat = ((when * n_groups + group_at) * (n_classes + 2) + true_at) * n_classes + predicted_at
    cells, totals = _count(
        policy, flat[kept], weight[kept], None if scores is None else scores[kept]
    )
    sizes = {key: size for key, size in _sizes(when, weight) if size[0]}
    return BatchCounts(policy, None if dates is None else period, cells, totals, unseen, sizes)


def _count_partition(
    policy: Policy, period: str, names: tuple[str, ...], _: int, *columns: Any
) -> BatchCounts:
    return count_batch(policy, period=period, **dict(zip(names, columns, strict=True)))


def _count(
    policy: Policy, flat: Codes, weight: Floats, scores: Floats | None
) -> tuple[Codes, Floats]:
    codes, cells = pd.factorize(flat)
    if not len(cells):
        return cells, np.zeros((0, 3 + 2 * len(policy.classes)))
    _, group, _, predicted = _places(cells, policy)
    squares = weight**2
    totals = _sums(codes, len(cells), [None, weight, squares])
    decided: list[Floats]
    if scores is None:
        chances = policy.rule.probabilities(predicted, group)
        decided = [chances * totals[:, [1]], chances * totals[:, [2]]]
    else:
        chances = policy.rule.probabilities(scores, group.take(codes))
        decided = [_sums(codes, len(cells), (c * w for c in chances.T)) for w in (weight, squares)]
    return cells, np.hstack([totals, *decided])


def _places(cells: Codes, policy: Policy) -> tuple[Codes, ...]:
    shape = (len(policy.groups), len(policy.classes) + 2, len(policy.classes))
    when, within = np.divmod(cells, np.prod(shape))
    return when, *np.unravel_index(within, shape)


def _read_predictions(policy: Policy, predictions: Any) -> tuple[Floats | None, Coded]:
    if policy.rule.uses_scores:
        scores = policy.read_scores(predictions)
        return scores, Coded(policy.rule.black_box(scores), policy.classes)
    predicted = encode_classes(predictions, "predictions", SCORE_ADVICE)
    strange = [label for label in predicted.labels if label not in policy.classes]
    if fractions(strange):
        raise InputError(
            f"predictions has {listed(strange)}, which look like scores, but this policy was "
            f"fitted on the labels {listed(policy.classes)}. Pass the black box's labels."
        )
    return None, predicted


def _read_groups(policy: Policy, sensitive_features: Any, n_rows: int) -> Coded:
    group = encode_groups(sensitive_features, order=policy.counts.names.groups, n_rows=n_rows)
    given, fitted = len(label_parts(group.labels[0])), len(label_parts(policy.groups[0]))
    if given != fitted:
        raise InputError(
            f"sensitive_features has {given} column{'s' * (given > 1)}, but the policy was fitted "
            f"on {fitted}: its groups are {listed(policy.groups)}. Pass the same columns."
        )
    return group


def _read_true(y_true: Any) -> Coded:
    """The true classes, with a code of -1 where one is not known."""
    column = vector(y_true, "y_true")
    try:
        codes, distinct = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise InputError("y_true must hold one plain value in each row.") from error
    filled = [bool(v.strip() if isinstance(v, str) else v == v) for v in distinct]
    lookup = np.full(len(distinct) + 1, -1)
    if not any(filled):
        return Coded(lookup.take(codes), ())
    coded = encode_classes(distinct[np.array(filled)], "y_true")
    lookup[np.flatnonzero(filled)] = coded.codes
    return Coded(lookup.take(codes), coded.labels)


def _positions(column: Coded, known: tuple[Label, ...], kind: str) -> Codes:
    """Each row's place in ``known``; one past the end if it is new, and two if it is missing."""
    for label in column.labels:
        if label not in known:
            refuse_lookalikes([*known, label], kind)
    index = {label: position for position, label in enumerate(known)}
    lookup = [index.get(label, len(known)) for label in column.labels]
    return np.array([*lookup, len(known) + 1]).take(column.codes)


def _sizes(keys: Codes, weight: Floats) -> list[tuple[int, Floats]]:
    codes, distinct = pd.factorize(keys)
    sums = _sums(codes, len(distinct), [weight > 0, weight])
    return list(zip(distinct.tolist(), sums, strict=True))


def _sums(codes: Codes, count: int, columns: Any) -> Floats:
    return np.stack([np.bincount(codes, c, count) for c in columns], axis=-1, dtype=float)


def _merged(left: dict[Any, Floats], right: dict[Any, Floats]) -> dict[Any, Floats]:
    return left | {key: left.get(key, 0) + size for key, size in right.items()}
