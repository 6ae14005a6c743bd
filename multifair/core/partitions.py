"""Dask columns: workers count, sample or decide a partition at a time, with the in-memory code.

Dask is imported only when Dask columns are given.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from multifair.core.arrays import Floats, divide
from multifair.core.columns import is_matrix, parts_of
from multifair.core.counts import Counts
from multifair.core.draws import generator
from multifair.core.errors import InputError
from multifair.core.labels import label_index
from multifair.core.rows import Rows, concatenated, encode_rows, scored_classes

if TYPE_CHECKING:
    from multifair.core.policy import Policy

SAMPLE_ROWS = 1_000_000
_FAN_IN = 8
_HEAD = 1000
_NAMES = ("predictions", "y")


class Partitions:
    """Named arguments that are Dask columns, dicts or lists of them, or None."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        import dask.dataframe as dd
        from dask.array import Array

        given = [(n, part) for n, a in arguments.items() if a is not None for part in parts_of(a)]
        for name, part in given:
            if not isinstance(part, dd.Series | dd.DataFrame | Array):
                raise InputError(
                    f"{name} is a {type(part).__name__} and not a Dask column, but some arguments "
                    "are. Take every argument from one Dask frame."
                )
        if len({part.npartitions for _, part in given}) > 1:
            sizes = ", ".join(f"{name} has {part.npartitions:,}" for name, part in given)
            raise InputError(
                f"The arguments differ in their partitions: {sizes}. "
                "Take every argument from one Dask frame."
            )
        frames = [part for _, part in given if isinstance(part, dd.Series | dd.DataFrame)]
        index = frames[0].index if frames else None
        self._columns = []
        for _, part in given:
            if isinstance(part, dd.Index):
                part = part.to_series()
            elif isinstance(part, Array):
                part = dd.from_dask_array(part, index=index)
            self._columns.append(part)
        self.index = self._columns[0]._meta.index
        self._layout = {name: _layout(argument) for name, argument in arguments.items()}

    @property
    def empty(self) -> list[Any]:
        """The arguments with no rows: their names and types alone."""
        return _arguments(self._layout, [column._meta for column in self._columns])

    def map(self, work: Callable[..., Any], meta: Any) -> Any:
        """Lazily, ``work(number, index, *arguments)`` for each partition that has rows."""
        import dask.dataframe as dd

        task = partial(_on_partition, work, self._layout, meta)
        return dd.map_partitions(_numbered, *self._columns, task=task, meta=meta)

    def total(self, work: Callable[..., Any], combine: Callable[[Sequence[Any]], Any]) -> Any:
        """Compute ``work(number, *arguments)`` for each partition, and combine up a tree."""
        from dask import delayed

        level = self.map(partial(_boxed, work), pd.Series(dtype=object)).to_delayed()
        while len(level) > 1:
            batches = [level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN)]
            level = [delayed(_combined)(combine, *batch) for batch in batches]
        results = list(level[0].compute())
        if not results:
            raise InputError(f"{next(iter(self._layout))} has no rows.")
        return results[0]


def _layout(argument: Any) -> Any:
    """How an argument is made of columns: its keys, the length of its list, or whether given."""
    if isinstance(argument, Mapping):
        return tuple(argument)
    return [None] * len(argument) if isinstance(argument, list | tuple) else argument is not None


def _arguments(layout: Mapping[str, Any], columns: Sequence[Any]) -> list[Any]:
    rest = iter(columns)

    def rebuilt(shape: Any) -> Any:
        if isinstance(shape, tuple):
            return {key: next(rest) for key in shape}
        if isinstance(shape, list):
            return [next(rest) for _ in shape]
        return next(rest) if shape else None

    return [rebuilt(shape) for shape in layout.values()]


def _numbered(*columns: Any, task: Callable[..., Any], partition_info: Any = None) -> Any:
    return task(partition_info["number"], columns)


def _on_partition(
    work: Callable[..., Any], layout: Mapping[str, Any], meta: Any, number: int, columns: Any
) -> Any:
    if not any(len(column) for column in columns):
        return meta
    try:
        return work(number, columns[0].index, *_arguments(layout, columns))
    except InputError as error:
        raise InputError(f"In partition {number}: {error}") from None


def _boxed(work: Callable[..., Any], number: int, _: pd.Index, *arguments: Any) -> pd.Series:
    return pd.Series(np.fromiter([work(number, *arguments)], dtype=object))


def _combined(combine: Callable[[Sequence[Any]], Any], *boxes: Any) -> list[Any]:
    results = [result for box in boxes for result in box]
    return [combine(results)] if results else []


def _labelled(arguments: Sequence[Any], called: tuple[str, str]) -> Partitions:
    names = (*called, "sensitive_features", "sample_weight")
    return Partitions(dict(zip(names, arguments, strict=True)))


def count_partitions(
    *arguments: Any, called: tuple[str, str] = _NAMES, expected: bool = False
) -> Counts:
    """The counts of (predictions, y, sensitive_features, sample_weight).

    With ``expected``, several columns of predictions are the chance of each decision.
    """
    partitions = _labelled(arguments, called)
    scores = expected and is_matrix(partitions.empty[0], called[0])
    like = _cells(partitions, called) if scores else None
    return partitions.total(partial(_count, scores=scores, called=called, like=like), _sum)


def _count(_: int, *arguments: Any, **options: Any) -> Counts:
    return encode_rows(*arguments, **options).expected_counts


def _sum(counts: Sequence[Counts]) -> Counts:
    return reduce(add, counts)


def _cells(partitions: Partitions, called: tuple[str, str]) -> Counts:
    """A first pass for the sizes, as columns of scores mean nothing until all classes are known."""
    counts: Counts = partitions.total(partial(_count_true, called[1]), _sum)
    if not counts.weight.any():
        counts.checked()
    return counts.on(scored_classes(partitions.empty[0], counts.classes, called[0]), counts.groups)


def _count_true(name: str, number: int, _: Any, y: Any, *others: Any) -> Counts:
    return _count(number, y, y, *others, called=(name, name))


def sample_partitions(*arguments: Any, random_state: Any) -> Rows:
    """Encoded rows of scores: all of them up to `SAMPLE_ROWS`, and past that about that many.

    Only the largest (group, true class) cells are thinned, as the smallest limit a policy most.
    Weights restore each cell's share.
    """
    partitions = _labelled(arguments, _NAMES)
    cells = _cells(partitions, _NAMES)
    chance = _keep_chances(cells.rows.sum(axis=-1).ravel(), SAMPLE_ROWS)
    rows: Rows = partitions.total(
        partial(_sample, cells, chance, _seed(random_state)), concatenated
    )
    if (chance == 1).all():
        return rows
    scale = divide(cells.sizes, rows.counts.sizes, 0).take(rows.cell)
    return replace(rows, weight=scale if rows.weight is None else scale * rows.weight)


def _keep_chances(sizes: Floats, limit: int) -> Floats:
    """The chance of keeping a row of each cell, if all cells are cut to one size."""
    if sizes.sum() <= limit:
        return np.ones(len(sizes))
    ascending = np.sort(sizes)
    caps = (limit - ascending.cumsum() + ascending) / np.arange(len(sizes), 0, -1)
    return np.minimum(divide(caps[np.argmax(caps < ascending)], sizes, 1), 1)


def _sample(cells: Counts, chance: Floats, seed: int, number: int, *arguments: Any) -> Rows:
    rows = encode_rows(*arguments, scores=True, like=cells)
    draws = np.random.default_rng([seed, number]).random(len(rows))
    return rows.take(draws < chance.take(rows.cell))


def _seed(random_state: Any) -> int:
    """Drawn once, so that a partition that is computed again gives the same rows."""
    return int.from_bytes(generator(random_state).bytes(16))


def lazy_decisions(
    policy: "Policy", predictions: Any, sensitive_features: Any, ids: Any, random_state: Any
) -> Any:
    """`Policy.predict`, as a Dask series."""
    partitions = Partitions(
        {"predictions": predictions, "sensitive_features": sensitive_features, "ids": ids}
    )
    meta = pd.Series(policy.classes_, name="adjusted").iloc[:0].set_axis(partitions.index)
    return partitions.map(partial(_decide, policy, _seed(random_state), meta.dtype), meta)


def _decide(
    policy: "Policy", seed: int, dtype: Any, number: int, index: pd.Index, *arguments: Any
) -> pd.Series:
    predictions, groups, ids = arguments
    # Dask renumbers partitions that are picked out, so their first rows tell them apart as well.
    heads = [part.iloc[:_HEAD] for part in (*parts_of(predictions), *parts_of(groups))]
    marks = [int(pd.util.hash_pandas_object(head).to_numpy().sum()) for head in heads]
    rng = np.random.default_rng([seed, number, *marks])
    decisions = policy.predict(predictions, sensitive_features=groups, ids=ids, random_state=rng)
    return pd.Series(decisions, index, dtype, "adjusted")


def lazy_probabilities(policy: "Policy", predictions: Any, sensitive_features: Any) -> Any:
    """`Policy.predict_proba`, as a Dask frame whose columns are the classes."""
    partitions = Partitions({"predictions": predictions, "sensitive_features": sensitive_features})
    columns = label_index(policy.classes, "decided")
    meta = pd.DataFrame(index=partitions.index, columns=columns, dtype=float)
    return partitions.map(partial(_probabilities, policy, columns), meta)


def _probabilities(
    policy: "Policy", columns: pd.Index, _: int, index: pd.Index, predictions: Any, groups: Any
) -> pd.DataFrame:
    return pd.DataFrame(
        policy.predict_proba(predictions, sensitive_features=groups), index, columns
    )
