"""The rows that every loader, and every generator of features, returns."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Features, true labels and groups for the same rows, on one index.

    Attributes
    ----------
    X : DataFrame
        Numeric features with no missing value. The group is not among them.
    y, group : Series
        Each row's true class, and its group.
    credit : str
        Whom to cite, and the licence.
    weight : Series or None
        How many people each row stands for, where that is not one.
    subject : Series or None
        The person behind each row, where people have several: split by this.
    details : DataFrame or None
        Columns that a study may want but a model should not see.
    predictions : DataFrame or None
        The output of Putzel and Lee's own model, where the data folder has it:
        ``y``, ``y_pred``, ``group`` and a column ``p_<class>`` for each class.

    Examples
    --------
    >>> from multifair.datasets import make_loans
    >>> loans = make_loans(100, random_state=0)
    >>> list(loans.X_with_group.columns[-2:])
    ['group_rural', 'group_town']
    >>> len(loans.take(slice(40)))
    40
    """

    X: pd.DataFrame
    y: pd.Series
    group: pd.Series
    credit: str
    weight: pd.Series | None = field(default=None, kw_only=True)
    subject: pd.Series | None = field(default=None, kw_only=True)
    details: pd.DataFrame | None = field(default=None, kw_only=True)
    predictions: pd.DataFrame | None = field(default=None, kw_only=True)
    # Survives take(), so that training and test rows get the same indicator columns.
    _all_groups: list[Any] = field(default_factory=list, kw_only=True)

    @property
    def X_with_group(self) -> pd.DataFrame:
        """``X`` and an indicator of each group but the first, for a model that sees the group."""
        group = self.group.astype(pd.CategoricalDtype(self._groups()))
        indicators = pd.get_dummies(group, prefix="group", drop_first=True, dtype=float)
        return pd.concat([self.X, indicators], axis=1)

    @property
    def frame(self) -> pd.DataFrame:
        """One table of the features, label and group, and the weight and subject if any."""
        parts = [self.X, self.y, self.group, self.weight, self.subject]
        return pd.concat([part for part in parts if part is not None], axis=1)

    def take(self, rows: Any) -> Self:
        """Keep the rows given by positions, a slice or a boolean mask, and their index."""
        rows = rows if isinstance(rows, slice) else np.asarray(rows)
        parts = {part.name: getattr(self, part.name) for part in fields(self)}
        tables: dict[str, Any] = {
            name: part.iloc[rows] for name, part in parts.items() if hasattr(part, "iloc")
        }
        return replace(self, _all_groups=self._groups(), **tables)

    def _groups(self) -> list[Any]:
        return sorted({*self._all_groups, *self.group.unique()})

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return (
            f"Dataset: {len(self):,} rows, {self.X.shape[1]} features, {self.y.nunique()} classes, "
            f"{self.group.nunique()} groups\n{self.credit}"
        )
