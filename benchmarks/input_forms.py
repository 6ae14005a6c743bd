"""Time every function of the label and score paths on every form of input, in one run.

    python benchmarks/input_forms.py [--rows 1 1000 1000000 10000000] [--only fit predict]

Prints CPU milliseconds for each function's best form, and every form's ratio to that. Exits with 1
if a target is missed, or if a form is over five times slower than the best with no reason below.
"""

import argparse
import sys
import time
import timeit
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from threadpoolctl import threadpool_limits

import multifair as mf

CLASSES = np.array(["approve", "hold", "refer", "refuse", "review"])
GROUPS = np.array(["east", "north", "south", "west"])
FEWEST_TO_FIT = 1000
MOST_RATIO = 5

# How each form holds labels, given their codes and names; and how it holds numbers.
Holder = Callable[..., Any]
FORMS: dict[str, tuple[Holder, Holder]] = {
    "numpy int": (lambda codes, _: codes, np.asarray),
    "numpy float": (lambda codes, _: codes * 1.0, np.asarray),
    "numpy text": (lambda codes, names: names[codes], np.asarray),
    "numpy object": (lambda codes, names: names.astype(object)[codes], np.asarray),
    "list int": (lambda codes, _: codes.tolist(), np.ndarray.tolist),
    "list text": (lambda codes, names: names[codes].tolist(), np.ndarray.tolist),
    "pandas int": (lambda codes, _: pd.Series(codes), pd.DataFrame),
    "pandas Int64": (lambda codes, _: pd.Series(codes, dtype="Int64"), pd.DataFrame),
    "pandas text": (lambda codes, names: pd.Series(names[codes], dtype="string"), pd.DataFrame),
    "pandas category": (lambda *both: pd.Series(pd.Categorical.from_codes(*both)), pd.DataFrame),
    "polars int": (lambda codes, _: pl.Series(codes), pl.DataFrame),
    "polars text": (lambda codes, names: pl.Series(names)[codes], pl.DataFrame),
    "polars enum": (
        lambda codes, names: pl.Series(names).cast(pl.Enum(names))[codes],
        pl.DataFrame,
    ),
    "arrow int": (lambda codes, _: pa.array(codes), lambda x: pl.DataFrame(x).to_arrow()),
    "arrow text": (
        lambda codes, names: pa.array(names).take(codes),
        lambda x: pl.DataFrame(x).to_arrow(),
    ),
}
REASONS = {
    "list": "a list holds a Python object for each value, and each must be visited",
    "object": "every row points to a Python object, and the pointers must be hashed",
    "text": "every row's characters must be hashed, where integers are their own codes",
    "enum": "its names must be converted from polars' layout, a fixed cost that small calls feel",
    "float": "each column must be copied to integers and checked, in fresh memory",
}


def fastest(job: Callable[[], Any], seconds: float = 0.2) -> float:
    """The least CPU time, in milliseconds, of as many runs as fit in ``seconds``."""
    times: list[float] = []
    while sum(times) < seconds and len(times) < 30:
        times.append(timeit.timeit(job, timer=time.process_time, number=1))
    return 1000 * min(times)


@dataclass
class Table:
    """Five classes and four groups, in one form. Columns are made when first used."""

    rows: int
    form: str

    def __post_init__(self) -> None:
        self.rng = rng = np.random.default_rng(0)
        self.labels, self.numbers = FORMS[self.form]
        self.true, self.region = rng.integers(5, size=self.rows), rng.integers(4, size=self.rows)
        right = rng.random(self.rows) < 0.8 - 0.05 * self.region
        self.guess = np.where(right, self.true, rng.integers(5, size=self.rows))
        self.y, self.predicted = self.labels(self.true, CLASSES), self.labels(self.guess, CLASSES)
        self.by = {"sensitive_features": self.labels(self.region, GROUPS)}

    @cached_property
    def crossed(self) -> dict[str, Any]:
        halves = {"a": self.region // 2, "b": self.region % 2}
        return {"sensitive_features": {k: self.labels(v, GROUPS) for k, v in halves.items()}}

    @cached_property
    def ids(self) -> Any:
        numbers = np.arange(self.rows)
        words = self.form.split()[1] not in ("int", "Int64", "float")
        return self.labels(numbers, np.char.add("id-", numbers.astype("U8")) if words else None)

    @cached_property
    def weight(self) -> Any:
        return self.numbers(self.rng.random(self.rows))

    @cached_property
    def scores(self) -> Any:
        odds = self.rng.random((self.rows, 5)) + np.eye(5)[self.guess]
        return self.numbers(odds / odds.sum(axis=1, keepdims=True))

    @cached_property
    def binary(self) -> tuple[Any, Any]:
        score = (self.rng.random(self.rows) * 2 + (self.guess > 2)) / 3
        return self.numbers(score), self.labels((self.true > 2) * 1, CLASSES)

    @cached_property
    def small(self) -> "Table":
        return Table(2 * FEWEST_TO_FIT, self.form)

    def policy(self, kind: str = "labels") -> Any:
        small = self.small
        arguments = {
            "labels": lambda: (small.predicted, small.y),
            "binary": lambda: small.binary,
            "scores": lambda: (small.scores, small.y),
        }[kind]()
        return (labels if kind == "labels" else scores)().fit(*arguments, **small.by).policy_


def labels() -> Any:
    return mf.LabelAdjuster(tolerance=0.01, random_state=0)


def scores() -> Any:
    return mf.ScoreAdjuster(tolerance=0.01, random_state=0)


def fit_crossed(table: Table) -> Any:
    return labels().fit(table.small.predicted, table.small.y, **table.small.crossed)


Job = Callable[[Table], Callable[[], Any]]
LEARNING: dict[str, Job] = {
    "audit": lambda t: partial(mf.audit, y_true=t.y, y_pred=t.predicted, **t.by),
    "audit chances": lambda t: partial(mf.audit, y_true=t.y, y_pred=t.scores, **t.by),
    "fit": lambda t: partial(labels().fit, t.predicted, t.y, **t.by),
    "fit weights": lambda t: partial(
        labels().fit, t.predicted, t.y, **t.by, sample_weight=t.weight
    ),
    "fit crossed": lambda t: partial(labels().fit, t.predicted, t.y, **t.crossed),
    "partial_fit": lambda t: partial(labels().partial_fit, t.predicted, t.y, **t.by),
    "validate": lambda t: partial(mf.validate, labels(), t.predicted, t.y, **t.by),
    "frontier": lambda t: partial(mf.frontier, labels(), t.predicted, t.y, **t.by),
    "monitor": lambda t: partial(mf.monitor, t.policy(), t.predicted, y_true=t.y, **t.by),
    "report": lambda t: partial(mf.report, labels(), t.predicted, t.y, **t.by),
    "fit binary": lambda t: partial(scores().fit, *t.binary, **t.by),
    "unprocess": lambda t: partial(mf.unprocess, *t.binary, **t.by),
    "fit scores": lambda t: partial(scores().fit, t.scores, t.y, **t.by),
}
DECIDING: dict[str, Job] = {
    "predict": lambda t: partial(t.policy().predict, t.predicted, **t.by),
    "predict ids": lambda t: partial(t.policy().predict, t.predicted, **t.by, ids=t.ids),
    "predict crossed": lambda t: partial(fit_crossed(t).predict, t.predicted, **t.crossed),
    "proba": lambda t: partial(t.policy().predict_proba, t.predicted, **t.by),
    "predict binary": lambda t: partial(t.policy("binary").predict, t.binary[0], **t.by),
    "proba binary": lambda t: partial(t.policy("binary").predict_proba, t.binary[0], **t.by),
    "predict scores": lambda t: partial(t.policy("scores").predict, t.scores, **t.by),
    "proba scores": lambda t: partial(t.policy("scores").predict_proba, t.scores, **t.by),
}


def compare_forms(rows: int, only: list[str] | None) -> bool:
    jobs = {**(LEARNING if rows >= FEWEST_TO_FIT else {}), **DECIDING}
    jobs = {name: job for name, job in jobs.items() if not only or name in only}
    if not jobs:
        return True
    times = {}
    for form in FORMS:
        table = Table(rows, form)
        times[form] = {name: fastest(job(table)) for name, job in jobs.items()}
    frame = pd.DataFrame(times)
    ratios = frame.div(frame.min(axis=1), axis=0)
    shown = ratios.round(1).set_axis(pd.MultiIndex.from_tuples(map(str.split, FORMS)), axis=1)
    shown.insert(0, ("best", "ms"), frame.min(axis=1).round(2))
    print(f"\n{rows:,} rows: times the best form\n{shown.to_string()}")
    explained = True
    for form in ratios.columns[ratios.max() > MOST_RATIO]:
        reason = next((REASONS[word] for word in form.split() if word in REASONS), None)
        print(f"{form}, up to {ratios[form].max():.1f} times: {reason or 'NO REASON'}")
        explained &= reason is not None
    return explained


def bare_count(table: Table) -> Any:
    columns = table.by["sensitive_features"], table.y, table.predicted
    group, true, predicted = (pd.factorize(column)[0] for column in columns)
    return np.bincount((group * 5 + true) * 5 + predicted)


def meets_targets() -> bool:
    figures: list[tuple[str, float, float]] = []
    for form in ("numpy int", "numpy object", "pandas text", "pandas category"):
        table = Table(1_000_000, form)
        fit, apply = (fastest(job(table), 1) for job in (LEARNING["fit"], DECIDING["predict"]))
        figures.append(
            (
                f"fit, {form}: times factorize and bincount",
                fit / fastest(partial(bare_count, table), 1),
                3,
            )
        )
        if form == "numpy int":
            figures += [(f"fit, {form}: ms", fit, 40), (f"predict, {form}: ms", apply, 30)]
    table = Table(1, "numpy text")
    for kind, value in [("labels", "hold"), ("binary", 0.5), ("scores", [0.2] * 5)]:
        policy = table.policy(kind)
        for person in (None, "id-123456"):
            decide = partial(policy.decide, value, "east", person)
            each = fastest(partial(timeit.timeit, decide, number=1000))
            limit = 20 if kind == "labels" else np.inf
            figures.append((f"decide, {kind}, id {person}: microseconds", each, limit))
        with TemporaryDirectory() as folder:
            path = Path(folder) / "policy.json"
            for name, function in [("save", policy.save), ("load", mf.load)]:
                figures.append((f"{name}, {kind}: ms", fastest(partial(function, path)), np.inf))
            outlook = fastest(lambda path=path: mf.load(path).outlook())
            figures.append((f"load and outlook, {kind}: ms", outlook, np.inf))
    print("A million rows, and single calls")
    for name, figure, limit in figures:
        target = (
            f"target {limit:g}{'' if figure <= limit else ', MISSED'}" if limit < np.inf else ""
        )
        print(f"{name:<55}{figure:8.2f}  {target}")
    return all(figure <= limit for _, figure, limit in figures)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="*", default=[1, 1000, 1_000_000])
    parser.add_argument("--only", nargs="+", choices=[*LEARNING, *DECIDING], metavar="FUNCTION")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", mf.FairnessWarning)
    with threadpool_limits(1):
        passed = [] if arguments.only else [meets_targets()]
        passed += [compare_forms(rows, arguments.only) for rows in arguments.rows]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
