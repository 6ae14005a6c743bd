"""Each group's rates with their intervals, before and after."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from multifair.core.arrays import Flags, Floats
from multifair.core.counts import Counts
from multifair.core.errors import InputError
from multifair.core.labels import listed
from multifair.evaluation.audit import Audit
from multifair.reporting.plots import style
from multifair.reporting.plots.stages import stages

_RATES = {
    "detection_rate": "People of each true class who get the right decision",
    "false_detection_rate": "People of other classes who are wrongly given each class",
    "selection_rate": "People who get each decision",
}
_STEP = 1.2  # from the start of one panel to the next, in panels
_MOST_MARKS, _MOST_GROUPS = 600, 56


def plot_rates(
    audit: Any,
    after: Any = None,
    *,
    ax: Any = None,
    rate: str = "detection_rate",
    level: float = 0.95,
) -> Axes:
    """Draw one rate for each class and group, with intervals. Fair rates line up.

    Parameters
    ----------
    audit : Audit, Policy or fitted adjuster
        A policy is shown before and after, on the rows that it was fitted on.
    after : Audit, optional
        Drawn beside the first.
    ax : Axes or Figure, optional
    rate : {"detection_rate", "false_detection_rate", "selection_rate"}
    level : float, default 0.95
        Of the intervals.

    Examples
    --------
    >>> import multifair as mf
    >>> rows = mf.datasets.make_scenario(random_state=0).rows
    >>> adjuster = mf.LabelAdjuster().fit(rows.y_pred, rows.y, sensitive_features=rows.group)
    >>> ax = mf.plots.plot_rates(adjuster)
    """
    if rate not in _RATES:
        raise InputError(f"rate must be one of {listed(_RATES)}, not {rate!r}.")
    compared = stages(audit, after)
    counts = next(iter(compared.values()))
    n_groups, n_classes = counts.sizes.shape
    style.refuse_crowding(n_groups, _MOST_GROUPS, "groups")
    style.refuse_crowding(counts.sizes.size, _MOST_MARKS, "pairs of a group and a class")
    panels = [_intervals(each, rate, level) for each in compared.values()]
    withheld = counts.rows.any(axis=-1) & (counts.sizes == 0)
    band = (n_groups + 1) * (0.15 if counts.sizes.size <= 24 else 0.085)
    with style.canvas(ax, style.WIDTH, max(band * n_classes, 1.6)) as ax:
        width, height = style.inches(ax)
        pitch = 72 * height / n_classes / (n_groups + 1)
        ticks = _ticks(np.array(panels), width / len(panels))
        span = np.ptp(ticks)
        shifts = span * _STEP * np.arange(len(panels))
        ax.set_xlim(ticks[0] - 0.04 * span, ticks[-1] + shifts[-1] + 0.04 * span)
        ax.set_ylim(n_classes - 0.5, -0.5)
        for title, shift, intervals in zip(compared, shifts, panels, strict=True):
            _backdrop(ax, ticks + shift, intervals[0] + shift)
            _marks(ax, intervals + shift, withheld, pitch, ticks.mean() + shift)
            style.heading(ax, ticks[0] + shift, -0.5, title, style.FONT + 1)
        shown = [f"{tick:.0%}" for tick in ticks] * len(panels)
        ax.set_xticks(np.add.outer(shifts, ticks).ravel(), shown, usetex=False)
        style.label_rows(ax, range(n_classes), counts.classes, height / n_classes)
        style.name_axes(ax, f"{_RATES[rate]}, with {100 * level:g}% intervals")
        style.group_legend(ax, counts.groups, clear=0.28 * (len(panels) > 1))
    return ax


def _intervals(counts: Counts, rate: str, level: float) -> Any:
    """``[value or low or high, group, class]``."""
    table = Audit(counts).intervals(level)[[rate, f"{rate}_low", f"{rate}_high"]]
    return table.to_numpy().T.reshape(3, *counts.sizes.shape)


def _ticks(intervals: Floats, width: float) -> Floats:
    """Round shares that take in every interval, few enough for a panel this many inches wide."""
    low, high = np.nanmin(intervals, initial=1), np.nanmax(intervals, initial=0)
    for step in 0.05, 0.1, 0.2, 0.25, 0.5:
        ticks = step * np.arange(np.floor(low / step), np.ceil(high / step - 1e-9) + 1)
        if 2 <= len(ticks) <= max(width / 0.45, 3):
            return ticks
    return np.linspace(0, 1, 3)


def _backdrop(ax: Axes, ticks: Floats, values: Floats) -> None:
    """A band for each class, darker from its lowest group to its highest."""
    rows, lowest, highest = range(values.shape[1]), np.fmin.reduce(values), np.fmax.reduce(values)
    ax.barh(rows, np.ptp(ticks), 0.92, ticks[0], color=style.BAND, linewidth=0, zorder=0)
    gaps, starts = np.nan_to_num(highest - lowest), np.nan_to_num(lowest)
    ax.barh(rows, gaps, 0.92, starts, color="#dde5ec", linewidth=0, zorder=0)
    ax.vlines(ticks, -0.5, len(rows) - 0.5, color=style.GRID, linewidth=0.6, zorder=1)


def _marks(ax: Axes, intervals: Floats, withheld: Flags, pitch: float, middle: float) -> None:
    """``pitch`` is the points from one group's line to the next."""
    values, low, high = intervals
    n_groups, n_classes = values.shape
    for group in range(n_groups):
        y = np.arange(n_classes) + (group + 1) / (n_groups + 1) - 0.5
        mark = style.mark(group)
        ax.hlines(y, low[group], high[group], color=mark["color"], linewidth=1.3, alpha=0.75)
        ax.plot(values[group], y, linestyle="", markersize=min(5.5, 0.7 * pitch), **mark)
        for j in np.flatnonzero(np.isnan(values[group])):
            look: dict[str, Any] = style.TEXT | {
                "color": mark["color"],
                "fontsize": min(7, 0.88 * pitch),
            }
            text = "too few rows" if withheld[group, j] else "no rows"
            ax.text(middle, y[j], text, ha="center", va="center", **look)
