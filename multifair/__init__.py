"""Make a deployed classifier fair without retraining it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from multifair import datasets as datasets
    from multifair import training as training
    from multifair.adjusters.classifier import FairClassifier as FairClassifier
    from multifair.adjusters.labels import LabelAdjuster as LabelAdjuster
    from multifair.adjusters.scores import ScoreAdjuster as ScoreAdjuster
    from multifair.adjusters.scores import unprocess as unprocess
    from multifair.core.errors import CollapseWarning as CollapseWarning
    from multifair.core.errors import FairnessWarning as FairnessWarning
    from multifair.core.errors import InfeasibleError as InfeasibleError
    from multifair.core.errors import InputError as InputError
    from multifair.core.errors import PolicyFileError as PolicyFileError
    from multifair.core.errors import SolverError as SolverError
    from multifair.core.errors import ThinDataWarning as ThinDataWarning
    from multifair.core.policy import Policy as Policy
    from multifair.core.policy_file import load as load
    from multifair.evaluation.audit import audit as audit
    from multifair.evaluation.comparison import compare as compare
    from multifair.evaluation.frontier import frontier as frontier
    from multifair.evaluation.monitor import monitor as monitor
    from multifair.evaluation.scorers import accuracy_scorer as accuracy_scorer
    from multifair.evaluation.scorers import gap_scorer as gap_scorer
    from multifair.evaluation.validation import validate as validate
    from multifair.evaluation.verdict import verdict as verdict
    from multifair.reporting import plots as plots
    from multifair.reporting.report import report as report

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


if not TYPE_CHECKING:  # so that a type checker still catches a misspelt name

    def __getattr__(name: str) -> Any:
        if name in _PACKAGES:
            return import_module(f"multifair.{_PACKAGES[name]}")
        if name not in _HOMES:
            raise AttributeError(f"module 'multifair' has no attribute {name!r}")
        globals()[name] = getattr(import_module(f"multifair.{_HOMES[name]}"), name)
        return globals()[name]


def __dir__() -> list[str]:
    return [*_HOMES, *_PACKAGES, "__version__"]
