"""For each class, the rates that each group can reach, and those that the policy chose."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon, Rectangle
from scipy.spatial import ConvexHull

from multifair.core.arrays import Floats
from multifair.core.constraints import class_positions
from multifair.core.errors import InputError
from multifair.core.policy import Policy, policy_of
from multifair.core.rows import Rows
from multifair.core.threshold_rule import ThresholdRule
from multifair.reporting.effects import effects_of
from multifair.reporting.plots import style
from multifair.reporting.plots.tiles import Tiles

_MOST_REGIONS, _MOST_GROUPS = 600, 56


def plot_regions(
    policy: Any,
    predictions: Any = None,
    y: Any = None,
    *,
    sensitive_features: Any = None,
    sample_weight: Any = None,
    classes: Any = None,
    ax: Any = None,
) -> Axes:
    """Draw each group's reachable (false detection, detection) rates, one panel for each class.

    A hollow mark is the model, and a solid one the policy. Equal rates must lie where all the
    regions overlap. Each region takes its class alone, so the best corners of different classes
    cannot all be had at once. What is worse than guessing, below the diagonal, is left out.

    Parameters
    ----------
    policy : Policy or fitted adjuster
    predictions, y, sensitive_features, sample_weight : array-like, optional
        Rows to draw, in place of the fit rows. A policy keeps no scores, so for scores the regions
        reach out to each class's ROC curve only if rows are given.
    classes : label or list of labels, optional
        By default all; or the second of two, since the first is its mirror image.
    ax : Axes or Figure, optional

    Examples
    --------
    >>> import multifair as mf
    >>> rows = mf.datasets.make_scenario(random_state=0).rows
    >>> adjuster = mf.LabelAdjuster().fit(rows.y_pred, rows.y, sensitive_features=rows.group)
    >>> ax = mf.plots.plot_regions(adjuster, classes=[0, 2])
    """
    policy, rows = policy_of(policy), None
    given = [value is not None for value in (predictions, y, sensitive_features)]
    if all(given):
        rows = policy.read_labelled(predictions, y, sensitive_features, sample_weight)
    elif any(given):
        raise InputError("Give all of predictions, y and sensitive_features, or none of them.")
    if classes is None:
        classes = policy.classes[len(policy.classes) == 2 :]
    chosen, n_groups = class_positions(classes, policy.classes), len(policy.groups)
    style.refuse_crowding(n_groups, _MOST_GROUPS, "groups")
    style.refuse_crowding(len(chosen) * n_groups, _MOST_REGIONS, "regions")
    effects = effects_of(policy, rows)
    audits, rates = (effects.before, effects.after), ["false_detection_rate", "detection_rate"]
    marks = np.array([each.by_group[rates].to_numpy().reshape(n_groups, -1, 2) for each in audits])
    tiles = Tiles.plan(ax, len(chosen), 1.2 if len(chosen) > 6 else 1.6, 3.6)
    # Fair marks coincide, so each is smaller than the one beneath it.
    sizes = min(6, 3.3 * tiles.side) * np.linspace(1.35, 0.8, n_groups)
    with style.canvas(ax, *tiles.size) as ax:
        tiles.frame(ax, style.fitted([policy.classes[i] for i in chosen], tiles.title_letters, 2))
        for panel, i in enumerate(chosen):
            corner = np.array(tiles.corner(panel))
            ax.add_patch(Rectangle(tiles.corner(panel), 1, 1, color=style.BAND, linewidth=0))
            for g in np.flatnonzero(~np.isnan(marks[0, :, i]).any(axis=-1)).tolist():
                reached = [_by_bins(each.counts.weight[g], i) for each in audits]
                reached += _by_scores(policy, rows, g, i)
                outline = _hull(np.vstack([*reached, marks[:, g, i], [0, 0]]))
                _draw_group(ax, g, corner + outline, corner + marks[:, g, i], sizes[g])
        ticks = [0, 0.5, 1] if tiles.side > 0.8 else [0.5]
        shown = [f"{100 * tick:.0f}" for tick in ticks]
        size = min(style.FONT - 1, tiles.title_size)
        tiles.label_across(ax, ticks, shown, size)
        tiles.label_down(ax, ticks, shown, size)
        across = "False detection rate (%). Hollow: the model; solid: the policy."
        partial = " Scores reach further than shown." * (policy.rule.uses_scores and rows is None)
        style.name_axes(ax, across + partial, "Detection rate (%)")
        style.group_legend(ax, policy.groups)
    return ax


def _by_bins(bins: Floats, target: int) -> Floats:
    """The corners reached by giving a class to any share of each of ``bins[true, bin]``.

    The upper edge takes the bins from the purest down.
    """
    steps = np.column_stack([np.delete(bins, target, axis=0).sum(axis=0), bins[target]])
    steps = steps / steps.sum(axis=0)
    return steps[np.argsort(np.arctan2(steps[:, 0], steps[:, 1]))].cumsum(axis=0)


def _by_scores(policy: Policy, rows: Rows | None, group: int, target: int) -> list[Floats]:
    """The further corners that thresholds on the class's own score reach, as far as is known."""
    if rows is None or rows.scores is None:
        if rows is None and isinstance(policy.rule, ThresholdRule):
            return [_by_bins(policy.rule.bands[group].weight, target)]
        return []
    own = rows.take(rows.group == group)
    assert own.scores is not None
    is_for = target != getattr(policy.rule, "for_first", False)
    score = own.scores[:, target] if own.scores.ndim == 2 else own.scores * (1 if is_for else -1)
    values, rank = np.unique(-score, return_inverse=True)
    totals = np.bincount(2 * rank + (own.true == target), own.weight, 2 * len(values))
    steps = totals.reshape(-1, 2)
    return [steps.cumsum(axis=0) / steps.sum(axis=0)]


def _hull(points: Floats) -> Floats:
    # A model that tells nothing reaches only the diagonal, which Qhull refuses unless joggled.
    return points[ConvexHull(points, qhull_options="QJ").vertices]


def _draw_group(ax: Axes, group: int, outline: Floats, marks: Floats, size: float) -> None:
    mark = style.mark(group)
    colour = mark["color"]
    ax.add_patch(Polygon(outline, facecolor=(colour, 0.05), edgecolor=colour, linewidth=0.9))
    look: dict[str, Any] = mark | {"markersize": size, "linestyle": "", "clip_on": False}
    ax.plot(*marks[0], markerfacecolor="white", zorder=3, **look)
    ax.plot(*marks[1], markeredgecolor="white", markeredgewidth=0.4, zorder=4, **look)
