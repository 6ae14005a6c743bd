"""What a decision costs: costs[group, true, decided], so that the loss is the mean cost."""

from typing import Any

import numpy as np
import pandas as pd

from multifair.core.arrays import Floats, divide
from multifair.core.counts import Counts
from multifair.core.encoding import name_order
from multifair.core.errors import InputError
from multifair.core.labels import Label, as_label, label_parts, listed, positions, spelling

Loss = str | Floats
LOSSES = ("micro", "macro")


def checked_loss(loss: Any, counts: Counts) -> Loss:
    """A loss's name, or its costs as an array in the order of the groups and classes."""
    if isinstance(loss, str):
        if loss not in LOSSES:
            raise InputError(f"loss must be {listed(LOSSES)} or a table of costs, not {loss!r}.")
        return loss
    try:
        costs = np.array(loss, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"loss must be {listed(LOSSES)} or a table of numbers.") from error
    if isinstance(loss, pd.DataFrame):
        costs = _by_label(loss, costs, counts)
    elif hasattr(loss, "columns"):  # its names would be ignored
        raise InputError("loss is a frame with no row labels. Pass a pandas frame or an array.")
    shape = counts.weight.shape
    if costs.shape not in (shape, shape[1:]):
        raise InputError(
            f"loss has shape {costs.shape}, but costs are [true, decided], {shape[1:]}, or "
            f"[group, true, decided], {shape}, for the classes {listed(counts.classes)}."
        )
    if not np.isfinite(costs).all():
        raise InputError(f"loss has {(~np.isfinite(costs)).sum()} missing or infinite costs.")
    return costs


def _by_label(frame: pd.DataFrame, values: Floats, counts: Counts) -> Floats:
    keys: list[Label] = list(counts.classes)
    *sensitive, _ = frame.index.names
    if "true" in [spelling(str(name)) for name in (*sensitive, frame.columns.name)]:
        raise InputError(
            "loss must have the true class as the last level of its rows, and the decision as "
            "its columns. Transpose it, or reorder its levels."
        )
    if len(sensitive) > 1 and counts.names.groups:
        order = name_order(sensitive, counts.names.groups, "loss")
        frame = frame.reorder_levels([*order, len(sensitive)])
    if sensitive:
        keys = [(*label_parts(group), label) for group in counts.groups for label in counts.classes]
    if frame.index.has_duplicates or frame.columns.has_duplicates:
        raise InputError("loss names a row or a column twice.")
    rows = positions(keys, [as_label(k) for k in frame.index], "The data", "rows of loss")
    decided = [as_label(k) for k in frame.columns]
    costs = values[np.ix_(rows, positions(counts.classes, decided, "The data", "columns of loss"))]
    return costs.reshape(counts.weight.shape) if frame.index.nlevels > 1 else costs


def cost_table(loss: Loss, sizes: Floats) -> Floats:
    """``costs[..., group, true, decided]`` for rows whose weight is ``sizes[..., group, true]``."""
    errors = 1 - np.eye(sizes.shape[-1])
    if isinstance(loss, str) and loss == "macro":
        cells = (sizes > 0).sum(axis=(-2, -1), keepdims=True)
        return divide(sizes.sum(axis=(-2, -1), keepdims=True), sizes * cells, 0)[..., None] * errors
    return np.broadcast_to(errors if isinstance(loss, str) else loss, (*sizes.shape, len(errors)))


def mean_loss(loss: Loss, table: Floats) -> Floats:
    """The loss of ``table[..., group, true, decided]``."""
    cells = (-3, -2, -1)
    return (table * cost_table(loss, table.sum(axis=-1))).sum(axis=cells) / table.sum(axis=cells)


def accuracy(table: Floats) -> Floats:
    return np.einsum("...gjj->...", table) / table.sum(axis=(-3, -2, -1))
