"""What the adjusters share: the parameters, the road from rows to a policy, and deciding."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import fields
from os import PathLike
from typing import Any, ClassVar, Self

from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from multifair.core.atomic import write_text
from multifair.core.columns import is_lazy
from multifair.core.counts import Counts
from multifair.core.draws import generator, new_salt
from multifair.core.errors import InputError
from multifair.core.guarantee import guarantee
from multifair.core.menu import Menu
from multifair.core.outlook import Outlook
from multifair.core.partitions import count_partitions, sample_partitions
from multifair.core.policy import Policy
from multifair.core.program import Program
from multifair.core.rows import Rows, encode_rows
from multifair.core.settings import Settings, checked_settings

Encoded = Rows | Counts
"""Checked input. Counts are enough for an adjuster that does not use scores."""

_ROUTED = {"predictions": UNUSED, "sensitive_features": True}


class Adjuster(BaseEstimator, ABC):
    """A scikit-learn estimator whose fit is a `Policy`. Subclasses offer the program a `menu`."""

    uses_scores: ClassVar[bool]
    policy_: Policy
    __metadata_request__fit = __metadata_request__partial_fit = _ROUTED
    __metadata_request__predict_proba = _ROUTED
    __metadata_request__predict = _ROUTED | {"ids": True}

    def __init__(
        self,
        constraint: str | None = "term_by_term",
        tolerance: float = 0.0,
        *,
        min_ratio: float | None = None,
        min_rate: Any = None,
        only_classes: Any = None,
        loss: Any = "micro",
        confidence: float | None = None,
        shrink: bool = False,
        solver: Any = None,
        random_state: Any = None,
    ) -> None:
        self.constraint = constraint
        self.tolerance = tolerance
        self.min_ratio = min_ratio
        self.min_rate = min_rate
        self.only_classes = only_classes
        self.loss = loss
        self.confidence = confidence
        self.shrink = shrink
        self.solver = solver
        self.random_state = random_state

    def fit(
        self, predictions: Any, y: Any, *, sensitive_features: Any, sample_weight: Any = None
    ) -> Self:
        """Find the policy, from held-out rows that the black box was not trained on.

        Parameters
        ----------
        predictions : array-like
            The black box's outputs.
        y : array-like
            The true classes.
        sensitive_features : array-like
            One column, or several whose combinations are the groups.
        sample_weight : array-like, optional
            Weights of 0 or more.

        Notes
        -----
        A fit that fails changes nothing: an earlier policy stays in place.
        """
        return self.fit_encoded(self.gather(predictions, y, sensitive_features, sample_weight))

    def gather(
        self, predictions: Any, y: Any, sensitive_features: Any, sample_weight: Any = None
    ) -> Encoded:
        """`encode`, which also takes Dask columns: their counts, or for scores a sample."""
        arguments = predictions, y, sensitive_features, sample_weight
        if not is_lazy(*arguments):
            return self.encode(*arguments)
        if self.uses_scores:
            return self.prepared(sample_partitions(*arguments, random_state=self.random_state))
        return count_partitions(*arguments)

    def encode(
        self, predictions: Any, y: Any, sensitive_features: Any, sample_weight: Any = None
    ) -> Rows:
        """Check and encode rows once, for callers that fit many times."""
        arguments = predictions, y, sensitive_features, sample_weight
        return self.prepared(encode_rows(*arguments, scores=self.uses_scores))

    def prepared(self, rows: Rows) -> Rows:
        """The last step of `encode`: whatever needs all the rows at once."""
        return rows

    def fit_encoded(self, data: Encoded) -> Self:
        """`fit`, from rows that are already encoded or counted."""
        data.counts.checked()
        return self.adopt(self.solve(data, new_salt(self.random_state)))

    def adopt(self, policy: Policy) -> Self:
        """Take a policy that was solved with these parameters as the fit."""
        self.policy_, self.counts_ = announced(policy), policy.counts
        return self

    def settings(self, counts: Counts) -> Settings:
        """The parameters, checked against these classes and groups."""
        return checked_settings(counts, **{f.name: getattr(self, f.name) for f in fields(Settings)})

    @abstractmethod
    def menu(self, data: Any, settings: Settings) -> Menu:
        """The ways of deciding from which the program may choose."""

    def has_fixed_menu(self, counts: Counts) -> bool:
        """Whether one menu serves every tolerance, so that the frontier can be traced exactly."""
        return True

    def solve(self, data: Encoded, salt: str) -> Policy:
        """The policy for these data, without warnings and without changing the adjuster."""
        settings = self.settings(data.counts)
        return self.choose(self.menu(data, settings), data.counts, settings, salt)

    def choose(self, menu: Menu, counts: Counts, settings: Settings, salt: str) -> Policy:
        """The best policy on a menu."""
        program = Program(counts, settings, menu.columns, self.solver)
        if settings.confidence is None:
            return Policy(menu.rule(program.solve().shares), counts, settings, salt)
        rule, cost = guarantee(program, menu, generator(int(salt[:16], 16)))
        return Policy(rule, counts, settings, salt, cost)

    def predict(
        self,
        predictions: Any,
        *,
        sensitive_features: Any,
        ids: Any = None,
        random_state: Any = None,
    ) -> Any:
        """Decide for each row. With ``ids``, a person always gets the same decision.

        See `Policy.predict`.
        """
        return self._fitted.predict(
            predictions, sensitive_features=sensitive_features, ids=ids, random_state=random_state
        )

    def predict_proba(self, predictions: Any, *, sensitive_features: Any) -> Any:
        """The chance of each decision, ``[row, class]``, in the order of `classes_`."""
        return self._fitted.predict_proba(predictions, sensitive_features=sensitive_features)

    def outlook(self) -> Outlook:
        """The accuracy and the gap to expect on new people."""
        return self._fitted.outlook()

    def write_lp(self, path: str | PathLike[str], data: Encoded | None = None) -> None:
        """Write the linear program as an ``.lp`` file, whose optimum is the policy's loss.

        An adjuster of scores keeps no rows, so it needs them again as ``data``, from `encode`.
        The file leaves out the tie-break and the margins that ``confidence`` adds.
        """
        policy = self._fitted
        menu = self.menu(policy.counts if data is None else data, policy.settings)
        program = Program(policy.counts, policy.settings, menu.columns)
        meaning, names = menu.names()
        legend = [policy.settings.describe(), meaning]
        legend.append(
            "top_r is the highest that rate r may be; a slack is a group's distance below."
        )
        legend += [f"group {g}: {label!r}" for g, label in enumerate(policy.groups)]
        legend += [f"class {i}: {label!r}" for i, label in enumerate(policy.classes)]
        legend += [f"rate {r}: {program.rates.describe(r)}" for r in range(len(program.rates))]
        write_text(path, "".join(f"\\ {line}\n" for line in legend) + program.as_lp(names))

    @property
    def classes_(self) -> NDArray[Any]:
        return self._fitted.classes_

    @property
    def groups_(self) -> NDArray[Any]:
        return self._fitted.groups_

    @property
    def _fitted(self) -> Policy:
        if "policy_" not in vars(self):
            check_is_fitted(self)
        return self.policy_

    def __dir__(self) -> list[str]:
        if "policy_" in vars(self):
            return super().__dir__()
        # Notebooks read every listed attribute, which would solve chunks that are not complete.
        return sorted(set(object.__dir__(self)) - {"policy_", "classes_", "groups_", "_fitted"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = True
        tags.target_tags.required = True
        return tags


def require_adjuster(adjuster: Any) -> Adjuster:
    if not isinstance(adjuster, Adjuster):
        raise InputError(
            f"adjuster must be a LabelAdjuster or a ScoreAdjuster, not {type(adjuster).__name__}."
        )
    return adjuster


def announced(policy: Policy) -> Policy:
    """The policy, after a warning for each of its concerns."""
    for concern in policy.concerns():
        warnings.warn(concern, stacklevel=5)
    return policy
