"""Several square panels on one pair of axes, so that a plot needs only one ``ax``."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes

from multifair.reporting.plots.style import FONT, TEXT, WIDTH, heading, inches, letters

_SPACE, _HEADROOM = 0.3, 0.55  # inches beside and above each panel
_TICKS = 0.2  # of the headroom, for the panel above


@dataclass(frozen=True)
class Tiles:
    """``count`` panels, each 1 by 1 in data units and ``side`` inches. y grows upwards."""

    count: int
    columns: int
    side: float

    @classmethod
    def plan(cls, ax: Any, count: int, least: float, most: float, together: int = 1) -> "Tiles":
        """As large as the user's axes allow; or, on new ones, ``least`` to ``most`` inches.

        Runs of ``together`` panels stay in one row.
        """
        if isinstance(ax, Axes):
            width, height = inches(ax)
            options = [
                cls(count, n, min(_side(width, n), height / math.ceil(count / n) - _HEADROOM))
                for n in range(together, count + 1, together)
            ]
            best = max(options, key=lambda option: option.side)
            return cls(count, best.columns, max(best.side, 0.2))
        fitting = max(int((WIDTH + _SPACE) / (least + _SPACE)) // together, 1)
        runs = count // together
        columns = together * math.ceil(runs / math.ceil(runs / fitting))
        return cls(count, columns, max(least, min(most, _side(WIDTH, columns))))

    @property
    def rows(self) -> int:
        return math.ceil(self.count / self.columns)

    @property
    def size(self) -> tuple[float, float]:
        """In inches."""
        return self.columns * (self.side + _SPACE) - _SPACE, self.rows * (
            self.side + _HEADROOM
        ) - _TICKS

    def corner(self, panel: int) -> tuple[float, float]:
        """The bottom left of a panel."""
        row, column = divmod(panel, self.columns)
        return column * (1 + _SPACE / self.side), -row * (1 + _HEADROOM / self.side)

    @property
    def title_size(self) -> float:
        return min(FONT, max(9 * self.side, 6))

    @property
    def title_letters(self) -> int:
        return letters(self.side + _SPACE / 2, 1.12 * self.title_size)  # bold is wider

    def frame(self, ax: Axes, titles: Sequence[str]) -> None:
        """Set the limits, and title the panels."""
        width, height = (length / self.side for length in self.size)
        bottom = self.corner(self.count - 1)[1]
        ax.set(xlim=(0, width), ylim=(bottom, bottom + height), aspect="equal")
        for panel, title in enumerate(titles):
            x, y = self.corner(panel)
            heading(ax, x, y + 1, title, self.title_size)

    def label_across(self, ax: Axes, offsets: Any, texts: Sequence[str], size: float) -> None:
        """Write the same labels under every panel: as ticks, in the last row."""
        last = (self.rows - 1) * self.columns
        at = [self.corner(panel)[0] + x for panel in range(last, self.count) for x in offsets]
        ax.set_xticks(at, [*texts] * (self.count - last), fontsize=size, **TEXT)
        below: dict[str, Any] = {
            "textcoords": "offset points",
            "xytext": (0, -3.5),
            "ha": "center",
            "va": "top",
        }
        for left, bottom in map(self.corner, range(last)):
            for x, text in zip(offsets, texts, strict=True):
                ax.annotate(text, (left + x, bottom), fontsize=size, **below, **TEXT)

    def label_down(self, ax: Axes, offsets: Any, texts: Sequence[str], size: float) -> None:
        at = [self.corner(row * self.columns)[1] + y for row in range(self.rows) for y in offsets]
        ax.set_yticks(at, [*texts] * self.rows, fontsize=size, **TEXT)


def _side(width: float, columns: int) -> float:
    return (width + _SPACE) / columns - _SPACE
