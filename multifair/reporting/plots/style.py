"""The one style, and a canvas that keeps labels legible and users' text as text."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unicodedata import east_asian_width

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from multifair.core.errors import InputError
from multifair.core.labels import Label
from multifair.reporting.wording import name

INK, MUTED, GRID, BAND = "#1c2733", "#5b6773", "#d9dee3", "#f3f5f7"
# Okabe and Ito's colours. Shapes differ too, for readers and printers without colour.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
BLUE, ORANGE, GREEN = COLOURS[:3]
_MARKERS = "os^DvPX<"
FONT = 8.5
WIDTH = 5.6  # inches, inside the labels: with them, the width of a printed page
TEXT: dict[str, Any] = {"parse_math": False, "usetex": False, "color": INK}
_LETTER = 0.62 / 72  # inches of width for each letter and point of size
_LINE = 1.25 / 72
_MARGIN = 0.08
_SLACK = 1.1  # row labels come out wider at some resolutions


class TooLargeToDraw(InputError):
    """There are more classes or groups than one picture can show."""


def refuse_crowding(count: int, most: int, what: str) -> None:
    if count > most:
        raise TooLargeToDraw(
            f"This plot would have {count:,} {what}; the limit is {most:,}. "
            "Merge rare classes or groups, or read the tables instead."
        )


@contextmanager
def canvas(ax: Any, width: float, height: float) -> Iterator[Axes]:
    """The user's axes; or new ones of this size in inches, whose figure then fits the labels."""
    if not (ax is None or isinstance(ax, Axes | Figure)):
        raise InputError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    if isinstance(ax, Axes):
        yield _styled(ax)
        return
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure()
    figure = ax
    figure.set_layout_engine("none")
    figure.set_size_inches(width, height)
    made = _styled(figure.add_subplot())
    made.set_position((0, 0, 1, 1))
    yield made
    box = made.get_tightbbox().transformed(figure.dpi_scale_trans.inverted()).padded(_MARGIN)
    box.x0 *= _SLACK
    figure.set_size_inches(box.width, box.height)
    figure.subplots_adjust(
        left=-box.x0 / box.width,
        right=(width - box.x0) / box.width,
        bottom=-box.y0 / box.height,
        top=(height - box.y0) / box.height,
    )


def _styled(ax: Any) -> Any:
    ax.spines[:].set_visible(False)
    ax.grid(False)
    ax.set_facecolor("white")
    ax.set_axisbelow(True)
    ax.tick_params(which="both", length=0, labelsize=FONT, labelcolor=MUTED)
    return ax


def inches(ax: Any) -> tuple[float, float]:
    return ax.bbox.width / ax.figure.dpi, ax.bbox.height / ax.figure.dpi


def letters(width: float, size: float = FONT) -> int:
    """How many letters fit in so many inches."""
    return max(int(width / (_LETTER * size)), 1)


def lines(height: float, size: float = FONT) -> int:
    return max(int(height / (_LINE * size)), 1)


def font_for(height: float) -> float:
    """The size at which one line fits in so many inches."""
    return max(min(FONT, height / _LINE), 1)


def length(text: str) -> int:
    """In ordinary letters: East Asian ones are twice as wide."""
    return len(text) + sum(east_asian_width(c) in "WF" for c in text)


def fitted(labels: Sequence[Label], width: int, most_lines: int = 1) -> list[str]:
    """Labels wrapped, or cut in the middle; numbered if cutting makes two of them alike."""
    shown = [_fit(name(label), width, most_lines) for label in labels]
    if len(set(shown)) == len(shown):
        return shown
    return [_fit(f"{i + 1}. {name(label)}", width, most_lines) for i, label in enumerate(labels)]


def _fit(text: str, width: int, most_lines: int) -> str:
    width = max(width * len(text) // length(text), 3)
    wrapped = textwrap.wrap(text, width)
    if len(wrapped) <= most_lines:
        return "\n".join(wrapped)
    rest = text[text.index(wrapped[0]) :]
    for line in wrapped[: most_lines - 1]:
        rest = rest.removeprefix(line).lstrip()
    tail = (width - 1) // 2
    return "\n".join([*wrapped[: most_lines - 1], f"{rest[: width - 1 - tail]}…{rest[-tail:]}"])


def label_rows(ax: Axes, at: Any, labels: Sequence[Label], height: float) -> None:
    """Name rows that are each ``height`` inches tall."""
    size = font_for(height)
    shown = fitted(labels, 24, min(lines(height, size), 3))
    ax.set_yticks(at, shown, fontsize=size, **TEXT)


def heading(ax: Axes, x: float, y: float, text: str, size: float = FONT) -> None:
    """A panel's title, just above its top left corner."""
    ax.annotate(
        text,
        (x, y),
        xytext=(0, 3),
        textcoords="offset points",
        va="bottom",
        fontsize=size,
        fontweight="bold",
        annotation_clip=False,
        **TEXT,
    )


def name_axes(ax: Axes, x: str, y: str = "") -> None:
    quiet: dict[str, Any] = TEXT | {"color": MUTED, "fontsize": FONT}
    ax.set_xlabel(textwrap.fill(x, letters(inches(ax)[0] + 0.6)), labelpad=6, **quiet)
    ax.set_ylabel(y, labelpad=6, **quiet)


def mark(group: int) -> dict[str, Any]:
    return {"color": COLOURS[group % len(COLOURS)], "marker": _MARKERS[group % len(_MARKERS)]}


def group_legend(ax: Axes, groups: Sequence[Label], clear: float = 0) -> None:
    handles = [Line2D([], [], linestyle="", markersize=5.5, **mark(g)) for g in range(len(groups))]
    legend(ax, handles, fitted(groups, min(40, letters(inches(ax)[0] - 0.5)), 2), clear)


def legend(ax: Any, handles: list[Any], labels: list[str], clear: float = 0) -> None:
    """A key ``clear`` inches above the axes, in as many columns as fit."""
    width, height = inches(ax)
    longest = max(length(line) for label in labels for line in label.split("\n"))
    key = ax.legend(
        handles,
        ["key"] * len(labels),  # matplotlib would drop a label that starts with an underscore
        loc="lower left",
        bbox_to_anchor=(0, 1 + (clear + 0.04) / height),
        ncols=max(letters(width) // (longest + 5), 1),
        frameon=False,
        fontsize=FONT,
        borderaxespad=0,
        borderpad=0,
        handlelength=1.8,
        handletextpad=0.4,
        columnspacing=1.2,
    )
    for text, label in zip(key.get_texts(), labels, strict=True):
        text.set(text=label, **TEXT)
