"""A black box with known confusion matrices: rows drawn from it, and its exact population."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from multifair.core.errors import InputError
from multifair.datasets.arguments import MAX_ROWS, check_count, own_stream

# The factors of Putzel and Lee's synthetic study. Each one's first level is the reference level.
# GROUP_SHARES and BIAS are keyed first by the number of groups.
GROUP_SHARES: dict[int, dict[str, tuple[float, ...]]] = {
    2: {
        "no_minority": (0.5, 0.5),
        "one_slight_minority": (0.7, 0.3),
        "one_strong_minority": (0.9, 0.1),
    },
    3: {
        "no_minority": (0.33, 0.33, 0.34),
        "one_slight_minority": (0.4, 0.4, 0.2),
        "one_strong_minority": (0.45, 0.45, 0.1),
        "two_slight_minorities": (0.6, 0.2, 0.2),
        "two_strong_minorities": (0.8, 0.1, 0.1),
    },
}
CLASS_SHARES: dict[str, tuple[float, ...]] = {
    "balanced": (1 / 3, 1 / 3, 1 / 3),
    "one_rare": (0.1, 0.5, 0.4),
    "two_rare": (0.1, 0.8, 0.1),
}
# How often the black box is right in each group.
BIAS: dict[int, dict[str, tuple[float, ...]]] = {
    2: {"low_one": (0.9, 0.8), "medium_one": (0.9, 0.7), "high_one": (0.9, 0.5)},
    3: {
        "low_one": (0.9, 0.9, 0.8),
        "low_two": (0.9, 0.8, 0.8),
        "medium_one": (0.9, 0.9, 0.7),
        "medium_two": (0.9, 0.7, 0.7),
        "high_one": (0.9, 0.9, 0.5),
        "high_two": (0.9, 0.5, 0.5),
    },
}

MAX_CELLS = 10_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Rows drawn from a known population, and that population.

    Attributes
    ----------
    rows : DataFrame
        Independent draws, with the columns ``y``, ``y_pred`` and ``group``.
    population : DataFrame
        Each combination that can occur, with its probability as ``weight``. Audit it with
        ``sample_weight=population.weight`` for true rates, free of sampling noise.
    probabilities : ndarray
        The same as ``probabilities[group, true, predicted]``, which sums to 1.
    groups, classes : list
        The labels along the axes of ``probabilities``.

    Examples
    --------
    >>> population = make_scenario(bias="high_one").population
    >>> round(float(population.weight[population.y == population.y_pred].sum()), 3)
    0.764
    """

    rows: pd.DataFrame
    population: pd.DataFrame
    probabilities: np.ndarray
    groups: list[Any]
    classes: list[Any]

    def __repr__(self) -> str:
        return f"Simulation: {len(self.rows):,} rows, groups {self.groups}, classes {self.classes}"


def make_predictions(
    n_rows: int = 1000,
    *,
    group_shares: ArrayLike,
    class_shares: ArrayLike,
    confusion: ArrayLike,
    groups: Sequence[Hashable] | None = None,
    classes: Sequence[Hashable] | None = None,
    random_state: int | np.random.Generator | None = None,
) -> Simulation:
    """Draw (true, predicted, group) rows from a black box that you describe.

    Parameters
    ----------
    n_rows : int
        How many rows to draw.
    group_shares : array [group]
        Each group's share of the population.
    class_shares : array [true] or [group, true]
        Each true class's share, in all groups or in each.
    confusion : array [group, true, predicted] or [group]
        Pr(predicted | group, true); or each group's accuracy, with its errors spread evenly.
    groups, classes : sequence, optional
        Labels in the order of the arrays. By default "A", "B", ... and 0, 1, ...
    random_state : int or Generator, optional
        Makes the draw repeatable.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> make_predictions(
    ...     500, group_shares=[0.7, 0.3], class_shares=[0.2, 0.5, 0.3], confusion=[0.9, 0.6]
    ... )
    Simulation: 500 rows, groups ['A', 'B'], classes [0, 1, 2]
    """
    check_count("n_rows", n_rows, 1, MAX_ROWS)
    probabilities = _joint_probabilities(group_shares, class_shares, confusion)
    n_groups, n_classes, _ = probabilities.shape
    group_labels = _labels("groups", groups, _default_groups(n_groups))
    class_labels = _labels("classes", classes, range(n_classes))

    cells = np.nonzero(probabilities)
    group, true, predicted = cells
    table = pd.DataFrame(
        {"y": class_labels[true], "y_pred": class_labels[predicted], "group": group_labels[group]}
    )
    rng = own_stream(random_state, "predictions")
    drawn = rng.choice(len(table), n_rows, p=probabilities[cells])
    return Simulation(
        rows=table.take(drawn).reset_index(drop=True),
        population=table.assign(weight=probabilities[cells]),
        probabilities=probabilities,
        groups=group_labels.tolist(),
        classes=class_labels.tolist(),
    )


def make_scenario(
    n_rows: int = 1000,
    *,
    n_groups: int = 3,
    group_shares: str | ArrayLike = "no_minority",
    class_shares: str | ArrayLike = "balanced",
    bias: str | ArrayLike = "low_one",
    random_state: int | np.random.Generator | None = None,
) -> Simulation:
    """Draw one scenario of the synthetic study in Putzel and Lee (2022).

    Parameters
    ----------
    n_rows : int
        How many rows to draw.
    n_groups : {2, 3}
        Which half of the study.
    group_shares, class_shares, bias : str or array
        A level of ``GROUP_SHARES[n_groups]``, ``CLASS_SHARES`` and ``BIAS[n_groups]``; or your
        own numbers, as :func:`make_predictions` takes them (``bias`` is its ``confusion``).
    random_state : int or Generator, optional
        Makes the draw repeatable.

    Returns
    -------
    Simulation

    Examples
    --------
    >>> make_scenario(group_shares="two_strong_minorities", class_shares="two_rare")
    Simulation: 1,000 rows, groups ['A', 'B', 'C'], classes [0, 1, 2]
    """
    if n_groups not in GROUP_SHARES:
        raise InputError(
            f"n_groups must be one of {list(GROUP_SHARES)}, not {n_groups!r}. "
            "For any other number, use make_predictions."
        )
    return make_predictions(
        n_rows,
        group_shares=_level("group_shares", group_shares, GROUP_SHARES[n_groups]),
        class_shares=_level("class_shares", class_shares, CLASS_SHARES),
        confusion=_level("bias", bias, BIAS[n_groups]),
        random_state=random_state,
    )


def _level(factor: str, level: str | ArrayLike, levels: Mapping[str, ArrayLike]) -> ArrayLike:
    if not isinstance(level, str):
        return level
    if level not in levels:
        raise InputError(f"{factor} has no level {level!r} here. Choose from {list(levels)}.")
    return levels[level]


def _joint_probabilities(
    group_shares: ArrayLike, class_shares: ArrayLike, confusion: ArrayLike
) -> np.ndarray:
    """Return Pr(group, true, predicted)."""
    of_group = _probabilities("group_shares", group_shares)
    of_true = _probabilities("class_shares", class_shares)
    of_predicted = _probabilities("confusion", confusion)
    n_groups, n_classes = len(of_group), of_true.shape[-1]
    check_count("The number of classes in class_shares", n_classes, 2, MAX_CELLS)
    check_count("groups × classes × classes", n_groups * n_classes**2, 1, MAX_CELLS)
    for name, array, shapes in [
        ("group_shares", of_group, [(n_groups,)]),
        ("class_shares", of_true, [(n_classes,), (n_groups, n_classes)]),
        ("confusion", of_predicted, [(n_groups,), (n_groups, n_classes, n_classes)]),
    ]:
        if array.shape not in shapes:
            raise InputError(
                f"{name} has shape {array.shape}, but {n_groups} groups and {n_classes} classes "
                f"need {' or '.join(map(str, shapes))}."
            )
    if of_predicted.ndim == 1:
        right = of_predicted[:, None, None]
        of_predicted = np.where(np.eye(n_classes, dtype=bool), right, (1 - right) / (n_classes - 1))
    return (
        _distributions("group_shares", of_group)[:, None, None]
        * _distributions("class_shares", of_true)[..., None]
        * _distributions("confusion", of_predicted)
    )


def _probabilities(name: str, values: ArrayLike) -> np.ndarray:
    if isinstance(values, pd.Series | pd.DataFrame):
        # Its labels would be ignored, and value_counts() orders them by size.
        raise InputError(
            f"{name} is read by position, not by label. "
            "Pass a list or an array, in the order of groups and classes."
        )
    try:
        array = np.atleast_1d(np.asarray(values, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a list or an array of numbers: {error}") from None
    outside = array[~((array >= 0) & (array <= 1))]
    if outside.size:
        raise InputError(f"{name} must hold probabilities from 0 to 1, but has {outside[0]:g}.")
    return array


def _distributions(name: str, array: np.ndarray) -> np.ndarray:
    """Make the last axis sum to exactly 1, forgiving only rounding."""
    totals = array.sum(axis=-1, keepdims=True)
    wrong = totals[np.abs(totals - 1) > 2e-3]
    if wrong.size:
        raise InputError(f"{name} must sum to 1 along its last axis, but sums to {wrong[0]:g}.")
    return array / totals


def _default_groups(count: int) -> Sequence[str]:
    if count <= len(ascii_uppercase):
        return list(ascii_uppercase[:count])
    return [f"G{number:0{len(str(count))}}" for number in range(1, count + 1)]


def _labels(name: str, given: Sequence[Hashable] | None, default: Sequence[Hashable]) -> pd.Index:
    labels = pd.Index(list(default if given is None else given), tupleize_cols=False)
    if len(labels) != len(default) or not labels.is_unique or labels.hasnans:
        raise InputError(f"{name} must be {len(default)} different labels, not {given!r}.")
    return labels
