"""Accuracy against the gap: along the frontier, and in sample beside out of sample."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from multifair.core.errors import InputError
from multifair.core.metrics import measure
from multifair.core.policy import policy_of
from multifair.reporting.plots import style
from multifair.reporting.wording import CONSTRAINT_NAMES, points

_CURVES = {
    "": ("Fit rows", style.MUTED, "--"),
    "outlook_": ("New people", style.BLUE, "-"),
    "held_out_": ("Held-out rows", style.GREEN, ":"),
}
_PROTOCOLS = {"in_sample": "In sample", "out_of_sample": "Out of sample", "outlook": "Outlook"}
_STEP = 1.15


def plot_frontier(frontier: Any, ax: Any = None, chosen: Any = None) -> Axes:
    """Draw accuracy against the gap: on the fit rows, on new people, and on any held-out rows.

    Parameters
    ----------
    frontier : Frontier
    ax : Axes or Figure, optional
    chosen : Policy or fitted adjuster, optional
        Marked twice: as it does on its fit rows, and as it should do on new people.

    Examples
    --------
    >>> import multifair as mf
    >>> rows = mf.datasets.make_scenario(bias="high_one", random_state=0).rows
    >>> curve = mf.frontier(mf.LabelAdjuster(), rows.y_pred, rows.y, sensitive_features=rows.group)
    >>> ax = mf.plots.plot_frontier(curve, chosen=curve.pick(tolerance=0.1))
    """
    _require(frontier, "black_box", "frontier")
    table, black_box = frontier.table, frontier.black_box
    marks = [("Unadjusted model", black_box["gap"], black_box["accuracy"], "s", style.INK)]
    if chosen is not None:
        marks += _chosen(policy_of(chosen), frontier.settings)
    with style.canvas(ax, style.WIDTH + 0.6, 3.0) as ax:
        drawn = []
        for prefix, (label, colour, dashes) in _CURVES.items():
            if f"{prefix}gap" in table:
                dots = "" if frontier.exact and len(table) > 1 else "."
                curve = table[f"{prefix}gap"], table[f"{prefix}accuracy"]
                drawn += ax.plot(*curve, color=colour, linestyle=dashes, marker=dots, label=label)
        for label, gap, accuracy, marker, fill in marks:
            edge = style.INK if marker == "s" else style.ORANGE
            look = {"marker": marker, "color": edge, "markerfacecolor": fill, "label": label}
            drawn += ax.plot(gap, accuracy, linestyle="", markersize=7, clip_on=False, **look)
        ax.grid(True, color=style.GRID, linewidth=0.6)
        ax.set_xlim(0, max(ax.get_xlim()[1], 0.01))
        low, high = ax.get_ylim()
        spare = max(0.01 - (high - low), 0) / 2  # so that a trifling change looks trifling
        ax.set_ylim(low - spare, high + spare)
        ax.tick_params(pad=6)
        for axis, unit in (ax.xaxis, ""), (ax.yaxis, "%"):
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
            axis.set_major_formatter(FuncFormatter(lambda v, _, unit=unit: f"{100 * v:g}{unit}"))
        constraint = CONSTRAINT_NAMES[frontier.settings.constraint].lower()
        style.name_axes(ax, f"Largest gap, in percentage points ({constraint})", "Accuracy")
        style.legend(ax, drawn, [str(line.get_label()) for line in drawn], clear=0.06)
    return ax


def _chosen(policy: Any, settings: Any) -> list[tuple[str, float, float, str, str]]:
    rates, own = settings.rates(policy.classes), policy.settings.rates(policy.classes)
    fitted = measure(policy.outcome.adjusted, rates, "micro")
    marks = [("Chosen, fit rows", fitted["gap"], fitted["accuracy"], "D", "white")]
    # An outlook is of the policy's own constraint, which may not be the one on this axis.
    if [*map(rates.describe, range(len(rates)))] == [*map(own.describe, range(len(own)))]:
        ahead = policy.outlook()
        marks.append(("Chosen, new people", ahead.gap, ahead.accuracy, "D", style.ORANGE))
    return marks  # type: ignore[return-value]


def plot_validation(validation: Any, ax: Any = None) -> Axes:
    """Draw accuracy and the gap, before and after: in sample, out of sample and in the outlook.

    Parameters
    ----------
    validation : Validation
    ax : Axes or Figure, optional

    Examples
    --------
    >>> import multifair as mf
    >>> rows = mf.datasets.make_scenario(random_state=0).rows
    >>> result = mf.validate(mf.LabelAdjuster(), rows.y_pred, rows.y, sensitive_features=rows.group)
    >>> ax = mf.plots.plot_validation(result)
    """
    _require(validation, "folds", "validate")
    table, names = validation.table, list(validation.policies)
    several = len(names) > 1
    block = len(_PROTOCOLS) + 0.7 * several
    y = (np.arange(len(names))[:, None] * block + np.arange(len(_PROTOCOLS))).ravel()
    top = -0.65 - 0.5 * several
    with style.canvas(ax, style.WIDTH, 0.48 * (y[-1] - top + 0.5)) as ax:
        width, height = style.inches(ax)
        pitch = height / (y[-1] - top + 0.5)
        ax.set(xlim=(-0.03, _STEP + 1.03), ylim=(y[-1] + 0.4, top))
        ticks: dict[float, str] = {}
        for left, figure, title in (0, "accuracy", "Accuracy (%)"), (_STEP, "gap", "Gap (points)"):
            pairs = table[[f"{figure}_before", f"{figure}_after"]].to_numpy()
            ticks |= _dumbbells(ax, left, y, pairs, figure == "gap", style.font_for(pitch / 2.5))
            style.heading(ax, left, top, title, style.FONT + 1)
        for place, name in enumerate(style.fitted(names, style.letters(1.0 * width)) * several):
            size = style.font_for(pitch / 2)
            ax.text(0, place * block - 0.72, name, fontsize=size, style="italic", **style.TEXT)
        ax.set_xticks(list(ticks), list(ticks.values()))
        ax.set_yticks(
            y, [*_PROTOCOLS.values()] * len(names), fontsize=style.font_for(pitch), **style.TEXT
        )
        style.name_axes(ax, "The outlook is the gap to expect on new people; the other two flatter")
        keys = [Line2D([], [], **_dot(after)) for after in (False, True)]
        style.legend(ax, keys, ["Before", "After"], clear=0.28)
    return ax


def _dumbbells(
    ax: Axes, left: float, y: Any, pairs: Any, from_zero: bool, size: float
) -> dict[float, str]:
    """One panel on its own scale; returns its ticks."""
    known = np.nan_to_num(pairs)
    low = 0 if from_zero else known.min()
    scale = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, max(known.max(), low + 0.01))
    x = left + (pairs - scale[0]) / (scale[-1] - scale[0])
    ax.barh(y - 0.1, 1, 0.88, left, color=style.BAND, linewidth=0, zorder=0)
    ax.hlines(y + 0.1, x[:, 0], x[:, 1], color=style.MUTED, linewidth=1.2)
    for after in False, True:
        ax.plot(x[:, int(after)], y + 0.1, clip_on=False, **_dot(after))
    for row, (before, after) in zip(y, pairs, strict=True):
        text = f"{points(before)} → {points(after)}"
        ax.text(left + 0.02, row - 0.28, text, fontsize=size, va="center", **style.TEXT)
    at = np.linspace(left, left + 1, len(scale))
    return {place: f"{100 * tick:.4g}" for place, tick in zip(at, scale, strict=True)}


def _dot(after: bool) -> dict[str, Any]:
    colours = (style.BLUE, style.BLUE) if after else (style.MUTED, "white")
    return {"marker": "o", "linestyle": "", "color": colours[0], "markerfacecolor": colours[1]}


def _require(result: Any, attribute: str, maker: str) -> None:
    if not hasattr(result, attribute):
        raise InputError(f"Pass the result of multifair.{maker}, not {type(result).__name__}.")
