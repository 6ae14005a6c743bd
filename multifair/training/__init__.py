"""The alternatives to post-processing, for those who can retrain or may not use the group."""

from multifair.training.group_blind import GroupBlindClassifier
from multifair.training.impact import predictability
from multifair.training.parity_logistic import ParityLogisticRegression
from multifair.training.reduction import ReductionClassifier
from multifair.training.repair import QuantileRepair
from multifair.training.reweighing import Reweighing

__all__ = [
    "GroupBlindClassifier",
    "ParityLogisticRegression",
    "QuantileRepair",
    "ReductionClassifier",
    "Reweighing",
    "predictability",
]
