"""Class-by-class tables of shares, as shaded squares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch

from multifair.core.arrays import Floats, divide
from multifair.core.counts import Counts
from multifair.core.labels import Label
from multifair.reporting.plots import style
from multifair.reporting.plots.stages import stages
from multifair.reporting.plots.tiles import Tiles
from multifair.reporting.wording import name

_SHADES = LinearSegmentedColormap.from_list("shares", [style.BAND, "#7db9de", "#004a7c"])
_CELL, _SMALLEST_FONT = 0.18, 5.5
_MOST_CELLS, _MOST_PANELS, _MOST_NUMBERS = 40_000, 120, 3000


def plot_confusion(audit: Any, after: Any = None, *, ax: Any = None) -> Axes:
    """Draw each group's confusion matrix, as percentages of each true class.

    Parameters
    ----------
    audit : Audit, Policy or fitted adjuster
        A policy is shown before and after, on the rows that it was fitted on.
    after : Audit, optional
        Drawn beside the first.
    ax : Axes or Figure, optional

    Examples
    --------
    >>> import multifair as mf
    >>> rows = mf.datasets.make_scenario(random_state=0).rows
    >>> before = mf.audit(y_true=rows.y, y_pred=rows.y_pred, sensitive_features=rows.group)
    >>> ax = mf.plots.plot_confusion(before)
    """
    compared = stages(audit, after)
    counts = next(iter(compared.values()))
    shares = np.stack([divide(c.weight, c.sizes[..., None]) for c in compared.values()], axis=1)
    axes = "Decision", "True class"
    return _draw(ax, shares, counts.groups, list(compared), counts.classes, axes)


def draw_moves(table: Floats, counts: Counts, ax: Any) -> Axes:
    """Draw the chances ``table[group, predicted, decided]``."""
    axes = "Decision", "The model’s prediction"
    return _draw(ax, table[:, None], counts.groups, [""], counts.classes, axes)


def _draw(
    ax: Any,
    shares: Floats,
    groups: Sequence[Label],
    titles: Sequence[str],
    classes: Sequence[Label],
    axes: tuple[str, str],
) -> Axes:
    """One panel for each of ``shares[group, title]``. A row of NaN is marked as undefined."""
    n = len(classes)
    panels = shares.reshape(-1, n, n)
    style.refuse_crowding(len(panels), _MOST_PANELS, "panels")
    style.refuse_crowding(panels.size, _MOST_CELLS, "cells")
    least = max(_CELL * n, 1.5 if len(panels) <= 6 else 1.2)
    tiles = Tiles.plan(ax, len(panels), least, max(0.65 * n, 1.6), len(titles))
    cell = tiles.side / n
    size = min(style.FONT, 36 * cell)
    numbered = size >= _SMALLEST_FONT and (panels >= 0.005).sum() <= _MOST_NUMBERS
    with style.canvas(ax, *tiles.size) as ax:
        names = style.fitted(groups, tiles.title_letters, 1 if titles[0] else 2)
        tiles.frame(ax, [f"{group}\n{title}".strip() for group in names for title in titles])
        for panel, values in enumerate(panels):
            _shade(ax, tiles.corner(panel), values, cell)
            _write(ax, tiles.corner(panel), values, size, numbered)
        by_number = _name_classes(ax, tiles, classes)
        note = "; numbered as the rows" * by_number
        style.name_axes(ax, f"{axes[0]} (% of each row{note})", axes[1])
        if not numbered:
            steps = np.linspace(0, 1, 5)
            swatches = [Patch(color=_SHADES(step)) for step in steps]
            style.legend(ax, swatches, [f"{step:.0%}" for step in steps])
    return ax


def _shade(ax: Axes, corner: tuple[float, float], values: Floats, cell: float) -> None:
    edges = np.linspace(0, 1, len(values) + 1)
    ax.pcolormesh(
        corner[0] + edges,
        corner[1] + 1 - edges,
        np.ma.masked_invalid(values),
        cmap=_SHADES,
        vmin=0,
        vmax=1,
        edgecolors="white",
        linewidth=min(1, 3 * cell),
    )


def _write(
    ax: Axes, corner: tuple[float, float], values: Floats, size: float, numbered: bool
) -> None:
    n = len(values)

    def put(row: float, column: float, text: str, colour: str) -> None:
        at = corner[0] + (column + 0.5) / n, corner[1] + 1 - (row + 0.5) / n
        look: dict[str, Any] = style.TEXT | {"color": colour, "fontsize": size, "in_layout": False}
        ax.text(*at, text, ha="center", va="center_baseline", **look)

    for row in np.flatnonzero(np.isnan(values[:, 0])).tolist():
        put(row, (n - 1) / 2, "no rows", style.MUTED)
    for row, column in np.argwhere((values >= 0.005) & numbered):
        share = values[row, column]
        put(row, column, f"{100 * share:.0f}", "white" if share > 0.64 else style.INK)


def _name_classes(ax: Axes, tiles: Tiles, classes: Sequence[Label]) -> bool:
    """Columns too narrow for their names get numbers, which the rows repeat; say if so."""
    n, cell = len(classes), tiles.side / len(classes)
    centres = (np.arange(n) + 0.5) / n
    size = min(style.font_for(cell), 42 * cell)
    columns = [name(label) for label in classes]
    by_number = max(map(style.length, columns)) > style.letters(cell, size)
    rows = style.fitted(classes, 24, min(style.lines(cell, size), 2))
    if by_number:
        columns = [str(i + 1) for i in range(n)]
        rows = [f"{row} ({number})" for row, number in zip(rows, columns, strict=True)]
    tiles.label_across(ax, centres, columns, size)
    tiles.label_down(ax, 1 - centres, rows, size)
    return by_number
