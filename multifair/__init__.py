"""Make a deployed classifier fair without retraining it."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names are imported on first use, so that deciding never loads a solver or scikit-learn.
_HOMES = {
    "LabelAdjuster": "adjusters.labels",
    "ScoreAdjuster": "adjusters.scores",
    "unprocess": "adjusters.scores",
    "FairClassifier": "adjusters.classifier",
    "accuracy_scorer": "evaluation.scorers",
    "gap_scorer": "evaluation.scorers",
    "audit": "evaluation.audit",
    "compare": "evaluation.comparison",
    "frontier": "evaluation.frontier",
    "monitor": "evaluation.monitor",
    "validate": "evaluation.validation",
    "verdict": "evaluation.verdict",
    "report": "reporting.report",
    "load": "core.policy_file",
    "Policy": "core.policy",
    "InputError": "core.errors",
    "InfeasibleError": "core.errors",
    "PolicyFileError": "core.errors",
    "SolverError": "core.errors",
    "FairnessWarning": "core.errors",
    "CollapseWarning": "core.errors",
    "ThinDataWarning": "core.errors",
}
_PACKAGES = {"datasets": "datasets", "training": "training", "plots": "reporting.plots"}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"multifair.{_PACKAGES[name]}")
    if name not in _HOMES:
        raise AttributeError(f"module 'multifair' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"multifair.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*_HOMES, *_PACKAGES, "__version__"]
