"""For each class, the rates that each group can reach, and those that the policy chose."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon, Rectangle

from multifair.core.arrays import Floats
from multifair.core.constraints import class_positions
from multifair.evaluation.verdict import policy_of
from multifair.reporting.effects import effects_of
from multifair.reporting.plots import style
from multifair.reporting.plots.tiles import Tiles

_MOST_REGIONS, _MOST_GROUPS = 600, 56


def plot_regions(policy: Any, ax: Any = None, *, classes: Any = None) -> Axes:
    """Draw each group's reachable (false detection, detection) rates, one panel for each class.

    A hollow mark is the model, and a solid one the policy. Equal rates must lie where all the
    regions overlap. Each region takes its class alone, so the best corners of different classes
    cannot all be had at once. For scores, it covers what the policy's stored score bands reach.

    Parameters
    ----------
    policy : Policy or fitted adjuster
    ax : Axes or Figure, optional
    classes : label or list of labels, optional
        By default, all.

    Examples
    --------
    >>> import multifair as mf
    >>> rows = mf.datasets.make_scenario(random_state=0).rows
    >>> adjuster = mf.LabelAdjuster().fit(rows.y_pred, rows.y, sensitive_features=rows.group)
    >>> ax = mf.plots.plot_regions(adjuster, classes=[0, 2])
    """
    policy = policy_of(policy)
    chosen = class_positions(policy.classes if classes is None else classes, policy.classes)
    style.refuse_crowding(len(policy.groups), _MOST_GROUPS, "groups")
    style.refuse_crowding(len(chosen) * len(policy.groups), _MOST_REGIONS, "regions")
    bins = policy.rule.evidence(policy.counts)[0].weight
    effects = effects_of(policy)
    before, after = (
        each.by_group[["false_detection_rate", "detection_rate"]]
        .to_numpy()
        .reshape(len(bins), -1, 2)
        for each in (effects.before, effects.after)
    )
    tiles = Tiles.plan(ax, len(chosen), 1.2 if len(chosen) > 6 else 1.6, 2.7)
    with style.canvas(ax, *tiles.size) as ax:
        tiles.frame(ax, style.fitted([policy.classes[i] for i in chosen], tiles.title_letters, 2))
        for panel, i in enumerate(chosen):
            corner = np.array(tiles.corner(panel))
            ax.add_patch(Rectangle(tiles.corner(panel), 1, 1, color=style.BAND, linewidth=0))
            for group in np.flatnonzero(~np.isnan(before[:, i]).any(axis=-1)):
                outline = corner + reachable(bins[group], i)
                ends = corner + before[group, i], corner + after[group, i]
                _draw_group(ax, group, outline, ends, min(5.5, 3.5 * tiles.side))
        ticks = [0, 0.5, 1] if tiles.side > 0.8 else [0.5]
        shown = [f"{100 * tick:.0f}" for tick in ticks]
        size = min(style.FONT - 1, tiles.title_size)
        ax.set_xticks(tiles.across(ticks), shown * tiles.columns, fontsize=size)
        ax.set_yticks(tiles.down(ticks), shown * tiles.rows, fontsize=size)
        across = "False detection rate (%). Hollow: the model; solid: the policy"
        style.name_axes(ax, across, "Detection rate (%)")
        style.group_legend(ax, policy.groups)
    return ax


def reachable(bins: Floats, target: int) -> Floats:
    """The corners of one group's region, from its weight by ``[true, bin]``.

    Any share of each bin may be given the class, so the upper edge takes the bins from the purest
    down, and the lower edge is its reflection.
    """
    steps = np.column_stack([np.delete(bins, target, axis=0).sum(axis=0), bins[target]])
    steps = steps[steps.any(axis=1)] / steps.sum(axis=0)
    upper = steps[np.argsort(np.arctan2(steps[:, 0], steps[:, 1]))].cumsum(axis=0)
    return np.vstack([upper, 1 - upper])


def _draw_group(
    ax: Axes, group: int, outline: Floats, ends: tuple[Floats, Floats], size: float
) -> None:
    mark = style.mark(group)
    colour = mark["color"]
    ax.add_patch(Polygon(outline, facecolor=(colour, 0.07), edgecolor=colour, linewidth=0.9))
    look = mark | {"markersize": size, "linestyle": "", "clip_on": False}
    ax.plot(*ends[0], markerfacecolor="white", zorder=3, **look)
    ax.plot(*ends[1], zorder=4, **look)
