"""The policy itself, for each kind of rule."""

from typing import Any

from matplotlib.axes import Axes

from multifair.core.label_table import LabelTable
from multifair.evaluation.verdict import policy_of
from multifair.reporting.plots.matrices import draw_matrices, plot_confusion


def plot_policy(policy: Any, ax: Any = None) -> Axes:
    """Draw the rule."""
    policy = policy_of(policy)
    if isinstance(policy.rule, LabelTable):
        axes = "Decision", "The model’s prediction"
        return draw_matrices(
            ax, policy.rule.table[:, None], policy.groups, [""], policy.classes, axes
        )
    return plot_confusion(policy, ax=ax)
