"""What every experiment needs to run: its command line, its parallel trials and its output."""

import argparse
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from multifair import InputError


def arguments(description: str | None, seeds: int | None = None) -> argparse.ArgumentParser:
    """A parser to add the script's factors to. A script with no ``seeds`` gets only ``--out``."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("--out", type=Path, default="results", metavar="DIR", help="output folder")
    if seeds is not None:
        parser.add_argument("--seeds", type=at_least(1), default=seeds, help="number of repeats")
        parser.add_argument("--seed", type=at_least(0), default=0, help="the first repeat's seed")
        parser.add_argument("--jobs", type=int, default=-1, help="processes; -1 is one a core")
    return parser


def at_least(lowest: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be {lowest} or more, not {text}")
        return int(text)

    return integer


def run(main: Callable[[argparse.Namespace], None], parser: argparse.ArgumentParser) -> None:
    """Call ``main`` with the options. Bad input or missing data ends in one line and status 2."""
    options = parser.parse_args()
    if getattr(options, "jobs", 1) == 0:
        parser.error("argument --jobs: must not be 0")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        main(options)
    except (InputError, OSError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")


def run_trials(
    trial: Callable[..., Iterable[Mapping[str, Any]]],
    options: argparse.Namespace,
    **factors: Sequence[Any],
) -> pd.DataFrame:
    """Call ``trial(seed=..., **levels)`` for each seed and each combination of the factors.

    A trial returns or yields dicts; each becomes a row, after its levels and its ``seed``. Bind
    anything else with ``functools.partial``. The result does not depend on ``--jobs``, and the
    workers take over this process's warning filters.
    """
    factors = {**factors, "seed": range(options.seed, options.seed + options.seeds)}
    cases = [dict(zip(factors, levels, strict=True)) for levels in product(*factors.values())]
    done = Parallel(options.jobs, return_as="generator")(
        delayed(_rows)(trial, case) for case in cases
    )
    progress = tqdm(done, total=len(cases), unit="trial", mininterval=1)
    return pd.DataFrame([row for rows in progress for row in rows])


def _rows(trial: Callable[..., Iterable[Mapping[str, Any]]], case: dict[str, Any]) -> list[dict]:
    return [{**case, **row} for row in trial(**case)]


def stream(seed: int, *levels: Any) -> np.random.Generator:
    """A generator of these levels' own, for trials that share a seed but must be independent."""
    return np.random.default_rng([seed, zlib.crc32(repr(levels).encode())])


def summarise(trials: pd.DataFrame, by: list[str], columns: list[str]) -> pd.DataFrame:
    """Each column's mean, and its 95% interval as ``_low`` and ``_high``; NaN from one trial."""
    grouped = trials.groupby(by, sort=False)
    parts: dict[str, pd.Series] = {}
    for name in columns:
        mean = grouped[name].mean()
        margin = grouped[name].sem() * stats.t.ppf(0.975, grouped[name].count() - 1)
        parts |= {name: mean, f"{name}_low": mean - margin, f"{name}_high": mean + margin}
    return pd.DataFrame(parts).reset_index()


def write_table(table: pd.DataFrame, path: Path, show: Sequence[str] | None = None) -> None:
    """Write a CSV file with no index, and print the columns in ``show`` (by default, all)."""
    table.to_csv(path, index=False, float_format="%.8g")
    print(f"\nWrote {path}")
    shown = table if show is None else table[list(show)]
    if not shown.empty:
        print(shown.to_string(index=False, na_rep="", float_format="{:z.3f}".format))


def new_figure(rows: int = 1, columns: int = 1, *, size: tuple[float, float], **shared: Any) -> Any:
    """``(figure, axes)``, as from ``pyplot.subplots``, but needing no display."""
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.subplots(rows, columns, **shared)
    for ax in figure.axes:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def write_figure(figure: Figure, path: Path) -> None:
    figure.savefig(path, dpi=130)
    print(f"\nWrote {path}")
