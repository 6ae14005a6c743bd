"""The policy itself, for each kind of rule."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from multifair.core.label_table import LabelTable
from multifair.core.policy import Policy, policy_of
from multifair.core.threshold_rule import ThresholdRule
from multifair.reporting.plots import style
from multifair.reporting.plots.matrices import draw_moves

_KINDS: dict[str, dict[str, Any]] = {
    "Weighs all the scores": {"facecolor": style.BLUE},
    "Uses the top class only": {"facecolor": style.COLOURS[5], "hatch": ".."},
    "Ignores the scores": {"facecolor": style.ORANGE, "hatch": "//"},
}
_FILL = "#a9d1ea"
_MOST_GROUPS = 120


def plot_policy(policy: Any, ax: Any = None) -> Axes:
    """Draw how a policy decides.

    For labels, each group's chance of each decision given the prediction. For a binary score, each
    group's chance of the second class along the score. For scores of more classes, the rules that
    each group's draw picks from; `plot_confusion` shows what they do.

    Parameters
    ----------
    policy : Policy or fitted adjuster
    ax : Axes or Figure, optional

    Examples
    --------
    >>> import multifair as mf
    >>> rows = mf.datasets.make_scenario(random_state=0).rows
    >>> adjuster = mf.LabelAdjuster().fit(rows.y_pred, rows.y, sensitive_features=rows.group)
    >>> ax = mf.plots.plot_policy(adjuster)
    """
    policy = policy_of(policy)
    rule, n_groups = policy.rule, len(policy.groups)
    if isinstance(rule, LabelTable):
        return draw_moves(rule.table, policy.counts, ax=ax)
    style.refuse_crowding(n_groups, _MOST_GROUPS, "groups")
    draw, lane = (_thresholds, 0.55) if isinstance(rule, ThresholdRule) else (_mixtures, 0.36)
    with style.canvas(ax, style.WIDTH, lane * n_groups) as ax:
        ax.set_ylim(n_groups - 0.5, -0.5)
        style.label_rows(ax, range(n_groups), policy.groups, style.inches(ax)[1] / n_groups)
        draw(ax, rule, policy)
    return ax


def _thresholds(ax: Axes, rule: Any, policy: Policy) -> None:
    cuts = np.concatenate([[rule.black_box_cut], *(each.cuts for each in rule.bands)])
    margin = 0.25 * (np.ptp(cuts) or abs(cuts[0]) or 1)
    low, high = cuts.min() - margin, cuts.max() + margin
    if rule.is_probability:
        low, high = max(low, min(cuts.min(), 0)), min(high, max(cuts.max(), 1))
    width, height = style.inches(ax)
    size = style.font_for(0.3 * height / len(rule.bands))
    ax.barh(range(len(rule.bands)), high - low, 0.8, low, color=style.BAND, linewidth=0)
    for group, bands in enumerate(rule.bands):
        edges, floor = np.array([low, *bands.cuts, high]), group + 0.4
        ax.stairs(floor - 0.8 * bands.chances, edges, baseline=floor, fill=True, color=_FILL)
        ax.stairs(floor - 0.8 * bands.chances, edges, baseline=None, color=style.BLUE)
        for left, right, chance in zip(edges, edges[1:], bands.chances, strict=False):
            text = f"{chance:.0%}" if chance % 1 == 0 else f"{np.clip(chance, 0.001, 0.999):.1%}"
            if len(text) < style.letters(width * (right - left) / (high - low), size):
                # Clear of the step, and hiding the cut-off's line.
                y, behind = (group + 0.2, _FILL) if chance > 0.5 else (group - 0.2, style.BAND)
                box = {"facecolor": behind, "linewidth": 0, "pad": 0.5}
                look: dict[str, Any] = style.TEXT | {
                    "ha": "center",
                    "va": "center",
                    "fontsize": size,
                    "bbox": box,
                }
                ax.text((left + right) / 2, y, text, **look)
    model = ax.axvline(rule.black_box_cut, color=style.ORANGE, linestyle=":", linewidth=1.2)
    ax.set_xlim(low, high)
    ax.xaxis.set_major_locator(MaxNLocator(max(int(width), 2), steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter("{x:.7g}")
    ax.tick_params(axis="x", length=3, color=style.MUTED)
    style.name_axes(ax, "Score")
    chance = f"Chance of deciding “{style.fitted(policy.classes, 24)[1]}”"
    style.legend(ax, [Patch(color=_FILL), model], [chance, "The model’s own cut-off"])


def _mixtures(ax: Axes, rule: Any, policy: Policy) -> None:
    looks, used = list(_KINDS.values()), set()
    for group, mixture in enumerate(rule.mixtures):
        kinds = np.array([0 if r.ndim == 2 else 1 + (r == r[0]).all() for r in mixture.rules])
        for kind in np.unique(kinds):
            shares = -np.sort(-mixture.shares[kinds == kind])
            left = mixture.shares[kinds < kind].sum() + shares.cumsum() - shares
            ax.barh(group, shares, 0.7, left, edgecolor="white", linewidth=0.6, **looks[kind])
            used.add(kind)
    ticks = np.linspace(0, 1, 5)
    ax.set_xlim(0, 1)
    ax.set_xticks(ticks, [f"{tick:.0%}" for tick in ticks], usetex=False)
    style.name_axes(ax, "The chance that each rule is drawn: one block for each rule")
    keys = [Patch(edgecolor="white", **looks[kind]) for kind in sorted(used)]
    style.legend(ax, keys, [list(_KINDS)[kind] for kind in sorted(used)])
