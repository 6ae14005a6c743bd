"""One way to show a result: paragraphs and tables, as text in a terminal and HTML in a notebook."""

import html
import textwrap
from abc import ABC, abstractmethod
from importlib import import_module
from typing import Any, TypeAlias

import pandas as pd

from multifair.core.text import printable

Section: TypeAlias = str | pd.DataFrame
_WIDTH = 100
_MOST_ROWS = 120


class Readable(ABC):
    """A result that prints as its `sections`."""

    @abstractmethod
    def sections(self) -> list[Section]:
        """The paragraphs and tables to show, in order."""

    def __repr__(self) -> str:
        return as_text(self.sections())

    def _repr_html_(self) -> str:
        parts = [
            f"<p>{html.escape(section)}</p>"
            if isinstance(section, str)
            else section.to_html(float_format=_number, na_rep="undefined", max_rows=_MOST_ROWS)
            for section in self.sections()
        ]
        # The classes stop notebooks from reading a label's dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def plots() -> Any:
    """The plotting functions, imported only when a result is asked to draw itself."""
    return import_module("multifair.reporting.plots")


def progress_bar(items: Any, wanted: bool, unit: str, total: int | None = None) -> Any:
    """A bar on standard error, if that is a terminal and the work takes a while."""
    from tqdm import tqdm

    off = None if wanted else True
    return tqdm(items, total=total, unit=f" {unit}", disable=off, delay=0.5, leave=False)


def as_text(sections: list[Section]) -> str:
    parts = [
        textwrap.fill(section, _WIDTH, break_on_hyphens=False)
        if isinstance(section, str)
        else section.to_string(float_format=_number, na_rep="undefined", max_rows=_MOST_ROWS)
        for section in sections
    ]
    lines = "\n\n".join(parts).split("\n")
    return "\n".join(printable(line).rstrip() for line in lines)


def _number(value: float) -> str:
    return f"{round(value, 3) + 0.0:,.3f}"
