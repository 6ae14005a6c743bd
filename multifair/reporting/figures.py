"""Plots as SVG for a page: text stays text, so the browser finds a font for any script."""

import io
import re
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import matplotlib.style
from markupsafe import Markup
from matplotlib.figure import Figure

from multifair.reporting.plots.style import TooLargeToDraw

_TALLEST, _WIDEST = 12, 10  # inches; shrunk to fit a page, more would be too small to read


def svg(plot: Callable[..., Any], *arguments: Any, **options: Any) -> Markup | None:
    """An ``<svg>`` element; None if the plot would not be legible on a page."""
    figure, text = Figure(), io.StringIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": "multifair"}
    with mpl.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        try:
            plot(*arguments, ax=figure, **options)
        except TooLargeToDraw:
            return None
        if figure.get_figheight() > _TALLEST or figure.get_figwidth() > _WIDEST:
            return None
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", metadata=metadata, transparent=True)
    box, body = re.findall(r'<svg .*?(viewBox=".*?").*?>(.*)', text.getvalue(), re.DOTALL)[0]
    body = re.sub(r'<g id="[^"]*"', "<g", body)  # these would repeat from one figure to the next
    size = f"--inches: {figure.get_figwidth():.2f}"
    return Markup(f'<svg {box} style="{size}" aria-hidden="true">{body}')
