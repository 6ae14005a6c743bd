"""What has moved since a policy was fitted."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from multifair.core.errors import InputError
from multifair.evaluation.drift import ALL, Drift
from multifair.reporting.plots import style
from multifair.reporting.wording import name

_MOST_SHOWN = 15
_LOOKS: dict[bool, dict[str, Any]] = {
    True: {"color": style.ORANGE, "marker": "D", "linestyle": ""},
    False: {"color": style.MUTED, "marker": "o", "linestyle": "", "markerfacecolor": "white"},
}


def plot_drift(drift: Any, ax: Any = None) -> Axes:
    """Draw the changes that drifted, and then the surest of the others, with 95% intervals.

    Parameters
    ----------
    drift : Drift
    ax : Axes or Figure, optional

    Examples
    --------
    >>> import multifair as mf
    >>> rows = mf.datasets.make_scenario(random_state=0).rows
    >>> adjuster = mf.LabelAdjuster().fit(rows.y_pred, rows.y, sensitive_features=rows.group)
    >>> ax = mf.monitor(adjuster, rows.y_pred, sensitive_features=rows.group).plot()
    """
    if not isinstance(drift, Drift):
        raise InputError(f"Pass the result of multifair.monitor, not {type(drift).__name__}.")
    table = drift.table[drift.table["drifted"] | (drift.table["period"] == ALL)]
    table = table.assign(
        whole=table["period"] == ALL, sure=np.maximum(table["low"], -table["high"]).fillna(np.inf)
    )
    table = table.sort_values(["drifted", "whole", "sure"], ascending=False)
    shown = table.drop_duplicates(["check", "group", "rate"]).head(_MOST_SHOWN)
    y, drifted = np.arange(len(shown)), shown["drifted"].to_numpy()
    with style.canvas(ax, style.WIDTH - 1.5, max(0.32 * len(shown), 1)) as ax:
        ax.axvline(0, color=style.INK, linewidth=0.8)
        ax.hlines(y, shown["low"], shown["high"], color=style.MUTED, linewidth=1.2)
        for moved, look in _LOOKS.items():
            ax.plot(shown["change"][drifted == moved], y[drifted == moved], **look)
        ax.set_ylim(len(shown) - 0.5, -0.5)
        ax.grid(True, axis="x", color=style.GRID, linewidth=0.6)
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:.3g}"))
        size = style.font_for(style.inches(ax)[1] / len(shown) / 2)
        labels = style.fitted([_label(row) for row in shown.itertuples()], 44, 2)
        ax.set_yticks(y, labels, fontsize=size, **style.TEXT)
        style.name_axes(ax, "Change since the fit, in percentage points")
        keys = [Line2D([], [], **look) for look in _LOOKS.values()]
        style.legend(ax, keys, ["Drifted", "May be noise"], clear=0.06)
    return ax


def _label(row: Any) -> str:
    whose = "" if row.group is None else f"group {name(row.group)}: "
    when = "" if row.period == ALL else f"{row.period}, "
    return f"{when}{whose}{row.rate}"
