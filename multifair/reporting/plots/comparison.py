"""Several models' accuracy against their gaps."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from multifair.core.errors import InputError
from multifair.evaluation.comparison import Comparison
from multifair.reporting.plots import style
from multifair.reporting.wording import CONSTRAINT_NAMES

_MOST_MODELS = 20


def plot_comparison(comparison: Any, ax: Any = None) -> Axes:
    """Draw each model from its tightest tolerance to unprocessed; a hollow mark is as trained.

    Parameters
    ----------
    comparison : Comparison
    ax : Axes or Figure, optional

    Examples
    --------
    >>> import multifair as mf
    >>> loans = mf.datasets.make_loans(500, n_classes=2, random_state=0)
    >>> scores = {"an oracle": loans.y == max(loans.y)}
    >>> ax = mf.compare(scores, loans.y, sensitive_features=loans.group, tolerances=0).plot()
    """
    if not isinstance(comparison, Comparison):
        raise InputError(f"Pass the result of multifair.compare, not {type(comparison).__name__}.")
    models = comparison.table.groupby("model", sort=False)
    style.refuse_crowding(len(models), _MOST_MODELS, "models")
    with style.canvas(ax, style.WIDTH + 0.6, 3.0) as ax:
        handles = []
        for position, (_, rows) in enumerate(models):
            look, trained, curve = style.mark(position), rows.iloc[0], rows.iloc[1:]
            handles += ax.plot(curve.gap, curve.accuracy, markersize=4, linewidth=1.2, **look)
            span = curve.gap, curve.accuracy_low, curve.accuracy_high
            ax.vlines(*span, color=look["color"], alpha=0.35, linewidth=1)
            ax.plot(trained.gap, trained.accuracy, markersize=8, markerfacecolor="none", **look)
        handles.append(Line2D([], [], color=style.MUTED, marker="o", fillstyle="none", ls=""))
        ax.grid(True, color=style.GRID, linewidth=0.6)
        ax.set_xlim(left=0)
        for axis in ax.xaxis, ax.yaxis:
            axis.set_major_formatter(PercentFormatter(1))
        constraint = CONSTRAINT_NAMES[comparison.settings.constraint].lower()
        style.name_axes(ax, f"Largest gap ({constraint})", "Accuracy, with its 95% interval")
        names = style.fitted(list(comparison.table.model.unique()), 30)
        style.legend(ax, handles, [*names, "as trained"], clear=0.06)
    return ax
