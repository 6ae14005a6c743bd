"""What an adjuster offers to the program, and how the program's answer becomes a rule."""

from abc import ABC, abstractmethod
from typing import Any

from multifair.core.arrays import Floats
from multifair.core.posterior import Bins
from multifair.core.program import Columns
from multifair.core.rules import Rule
from multifair.core.settings import Settings


class Menu(ABC):
    """The columns for one data set."""

    columns: Columns

    @abstractmethod
    def rule(self, shares: Floats) -> Rule:
        """The rule that gives each column this share."""

    @abstractmethod
    def noise(self) -> tuple[Bins, Any]:
        """For ``confidence``: bins, and sparse ``decides[(group, bin, decided), column]``."""

    def retune(self, settings: Settings) -> None:  # noqa: B027 (most menus suit every tolerance)
        """Make the columns suit a larger tolerance."""

    def names(self) -> tuple[str, list[str]]:
        """For the LP file: a sentence that explains the columns' names, and the names."""
        names = [f"share_{block}_{column}" for column, block in enumerate(self.columns.block)]
        return "share_g_c is the chance that group g is decided by candidate rule c.", names
