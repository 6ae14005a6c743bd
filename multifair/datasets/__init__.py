"""Data to try multifair on: generators with a known truth, and public data sets."""

from multifair.datasets.bias import label_bias, selection_bias
from multifair.datasets.dataset import Dataset
from multifair.datasets.generators import make_loans, make_wick
from multifair.datasets.loaders import (
    load_adult,
    load_bar,
    load_cannabis,
    load_compas,
    load_fico,
    load_obesity,
    load_parkinsons,
)
from multifair.datasets.simulation import (
    BIAS,
    CLASS_SHARES,
    GROUP_SHARES,
    Simulation,
    make_predictions,
    make_scenario,
)

__all__ = [
    "BIAS",
    "CLASS_SHARES",
    "GROUP_SHARES",
    "Dataset",
    "Simulation",
    "label_bias",
    "load_adult",
    "load_bar",
    "load_cannabis",
    "load_compas",
    "load_fico",
    "load_obesity",
    "load_parkinsons",
    "make_loans",
    "make_predictions",
    "make_scenario",
    "make_wick",
    "selection_bias",
]
