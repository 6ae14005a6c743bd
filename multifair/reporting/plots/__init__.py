"""Pictures of audits, policies, validations, frontiers and drift.

Each function draws on one ``ax`` and returns it. Without one it makes a pyplot figure of a size
that suits the labels; given an empty `~matplotlib.figure.Figure`, it sizes that and leaves pyplot
alone. None calls ``show`` or changes matplotlib's settings.
"""

from multifair.reporting.plots.comparison import plot_comparison
from multifair.reporting.plots.drift import plot_drift
from multifair.reporting.plots.matrices import plot_confusion
from multifair.reporting.plots.rates import plot_rates
from multifair.reporting.plots.regions import plot_regions
from multifair.reporting.plots.rules import plot_policy
from multifair.reporting.plots.tradeoffs import plot_frontier, plot_validation

__all__ = [
    "plot_comparison",
    "plot_confusion",
    "plot_drift",
    "plot_frontier",
    "plot_policy",
    "plot_rates",
    "plot_regions",
    "plot_validation",
]
