"""In sample against out of sample, beside the outlook that says what to believe."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from multifair.adjusters.base import Adjuster, Encoded, require_adjuster
from multifair.core.arrays import Floats, divide
from multifair.core.columns import require_same_index
from multifair.core.display import Readable, Section, plots, progress_bar
from multifair.core.draws import generator, new_salt
from multifair.core.errors import InputError
from multifair.core.metrics import measure
from multifair.core.policy import Policy
from multifair.core.rows import Rows
from multifair.evaluation.folds import Fold, checked_fold_count, from_splitter, stratified
from multifair.evaluation.verdict import Verdict, verdict

_WHICH_TO_TRUST = (
    "Rely on the outlook; out_of_sample is a check on its accuracy. The in_sample gap is what the "
    "policy was fitted to show. The out_of_sample gap pools the test folds, whose errors cancel, "
    "so it flatters too; single folds add their own noise, so they alarm."
)
_UNSTABLE = 0.02
_DEPENDENT_ROWS = (
    "The outlook takes the rows as independent and alike over time. If this splitter keeps people "
    "or periods apart and out_of_sample is the worse of the two, believe out_of_sample."
)


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Readable):
    """The result of `validate`.

    Attributes
    ----------
    table : DataFrame
        Rows ``in_sample``, ``out_of_sample`` and ``outlook``, under each adjuster's name if there
        are several. For each of accuracy, loss, mean_detection_rate, gap and mean_gap, the columns
        ``_before``, ``_after`` and the relative ``_change``.
    folds : DataFrame
        The same for each test fold alone.
    policies, verdicts : dict
        By name: the policy fitted on all the rows, and the verdict on it.
    """

    table: pd.DataFrame
    folds: pd.DataFrame
    policies: dict[str, Policy]
    verdicts: dict[str, Verdict]
    own_splitter: bool

    @property
    def verdict(self) -> Verdict:
        """The verdict on the first, or only, adjuster."""
        return next(iter(self.verdicts.values()))

    def plot(self, ax: Any = None) -> Any:
        """Draw in sample beside out of sample."""
        return plots().plot_validation(self, ax=ax)

    def sections(self) -> list[Section]:
        sections: list[Section] = []
        for name, policy in self.policies.items():
            table = self.table.loc[name] if len(self.policies) > 1 else self.table
            shown = table.T.set_axis(
                pd.MultiIndex.from_tuples([tuple(c.rsplit("_", 1)) for c in table.columns])
            )
            sections += [f"{name}: {policy.settings.describe()}.", shown]
            sections += self.verdicts[name].sections()
            refits, in_hand = table.accuracy_after[["out_of_sample", "outlook"]]
            if abs(refits - in_hand) > _UNSTABLE and not self.own_splitter:
                sections.append(
                    f"The fit is unstable: refits on parts of the rows reach an accuracy of "
                    f"{refits:.3f}, and the policy from all of them should reach {in_hand:.3f}. "
                    "Check each refit's outlook before you ship it."
                )
        return [*sections, _WHICH_TO_TRUST] + [_DEPENDENT_ROWS] * self.own_splitter


def validate(
    adjuster: Any,
    predictions: Any,
    y: Any,
    *,
    sensitive_features: Any,
    sample_weight: Any = None,
    cv: Any = 5,
    groups: Any = None,
    repeats: int = 1,
    sample: bool = False,
    random_state: Any = None,
    progress: bool = False,
) -> Validation:
    """Compare what an adjuster does on its fit rows, on held-out rows and on new people.

    Parameters
    ----------
    adjuster : adjuster, or a list or dict of them
        They are not changed, and all get the same folds. If any adjusts scores, pass scores:
        adjusters of labels then get the highest-scoring class.
    predictions, y, sensitive_features, sample_weight : array-like
        As for ``fit``.
    cv : int, splitter or list of (train, test) positions, default 5
        A number gives shuffled folds, stratified by group and class.
    groups : array-like, optional
        Which rows belong together, such as one person's. They stay on one side of each split.
    repeats : int, default 1
        Shuffle and split this many times, and average.
    sample : bool, default False
        Draw the decisions, instead of using their expectation.
    random_state : int or Generator, optional
        By default, the first adjuster's.
    progress : bool, default False
        Show a progress bar on a terminal.

    Examples
    --------
    >>> from multifair import LabelAdjuster, datasets
    >>> rows = datasets.make_scenario(5000, bias="high_one", random_state=0).rows
    >>> result = validate(LabelAdjuster(), rows.y_pred, rows.y, sensitive_features=rows.group)
    >>> result.table.index.tolist(), result.verdict.kind
    (['in_sample', 'out_of_sample', 'outlook'], 'helps')
    """
    adjusters = _named(adjuster)
    others = {"sensitive_features": sensitive_features, "sample_weight": sample_weight}
    require_same_index({"predictions": predictions, "y": y, **others, "groups": groups})
    reader = max(adjusters.values(), key=lambda each: each.uses_scores)
    rows = reader.encode(predictions, y, sensitive_features, sample_weight)
    return validate_encoded(
        adjusters,
        rows,
        cv=cv,
        groups=groups,
        repeats=repeats,
        sample=sample,
        random_state=random_state,
        progress=progress,
        n_given=len(y),
    )


def validate_encoded(
    adjuster: Any,
    data: Encoded,
    *,
    cv: Any = 5,
    groups: Any = None,
    repeats: int = 1,
    sample: bool = False,
    random_state: Any = None,
    progress: bool = False,
    n_given: int | None = None,
) -> Validation:
    """`validate`, from encoded rows; or from unweighted counts, for labels and shuffled folds."""
    adjusters = _named(adjuster)
    counts = data.counts.checked()
    if not isinstance(repeats, Integral) or repeats < 1:
        raise InputError(f"repeats must be a whole number from 1 up, not {repeats!r}.")
    first = next(iter(adjusters.values()))
    rng = generator(first.random_state if random_state is None else random_state)
    own_splitter = groups is not None or not isinstance(cv, Integral)
    if not (own_splitter or counts.is_weighted or any(a.uses_scores for a in adjusters.values())):
        data = counts
    split = _splitter(data, cv, groups, rng, n_given)
    policies = {
        name: each.solve(data, new_salt(rng if each.random_state is None else each.random_state))
        for name, each in adjusters.items()
    }

    held_out: dict[str, dict[tuple[int, int], Floats]] = {name: {} for name in adjusters}
    folds = chain.from_iterable(
        (((repeat, index), fold) for index, fold in enumerate(split())) for repeat in range(repeats)
    )
    total = int(cv) * repeats if isinstance(cv, Integral) else None
    for key, (train, test) in progress_bar(folds, progress, "folds", total):
        for name, each in adjusters.items():
            try:
                policy = each.solve(train, new_salt(rng))
            except InputError as error:
                where = f"All the rows can be fitted, but not the training rows of fold {key[1]}."
                raise type(error)(f"{where} {error}") from error
            held_out[name][key] = _before_and_after(policy, test, rng if sample else None)
    if not any(held_out.values()):
        raise InputError("cv gave no folds.")

    tables, by_fold = {}, {}
    for name, policy in policies.items():
        in_sample = _before_and_after(policy, data, rng if sample else None)
        tables[name], by_fold[name] = _summary(policy, in_sample, held_out[name])
    verdicts = {name: verdict(policy) for name, policy in policies.items()}
    return Validation(_stacked(tables), _stacked(by_fold), policies, verdicts, own_splitter)


def _named(adjuster: Any) -> dict[str, Adjuster]:
    if isinstance(adjuster, Mapping):
        named = {str(name): each for name, each in adjuster.items()}
    else:
        several = list(adjuster) if isinstance(adjuster, list | tuple) else [adjuster]
        names = [" ".join(repr(each).split()) for each in several]
        if len(set(names)) < len(names):
            names = [f"{position + 1}. {name}" for position, name in enumerate(names)]
        named = dict(zip(names, several, strict=True))
    if not named:
        raise InputError("adjuster is empty. Pass one adjuster, or a list or dict of them.")
    return {name: require_adjuster(each) for name, each in named.items()}


def _splitter(
    data: Any, cv: Any, groups: Any, rng: np.random.Generator, n_given: int | None
) -> Callable[[], Iterator[Fold]]:
    if isinstance(cv, str) or not (hasattr(cv, "split") or hasattr(cv, "__iter__")):
        n_folds = checked_fold_count(cv, data.counts)
        if groups is None:
            return lambda: stratified(data, n_folds, rng)
        from sklearn.model_selection import GroupKFold

        seeds = np.random.RandomState(rng.integers(2**31))
        cv = GroupKFold(n_folds, shuffle=True, random_state=seeds)
    elif not hasattr(cv, "split"):
        cv = list(cv)
    return lambda: from_splitter(data, cv, groups, n_given or len(data))


def _before_and_after(policy: Policy, data: Encoded, rng: np.random.Generator | None) -> Floats:
    """``[2, group, true, decided]``; decisions are drawn if there is a generator."""
    counts, rule = data.counts, policy.rule
    if rng is None:
        after = rule.count(data).weight
    elif isinstance(data, Rows):
        inputs = data.scores if rule.uses_scores else data.predicted
        after = data.count(rule.choose(inputs, data.group, rng.random(len(data)))).weight
    else:
        decides = rule.evidence(counts)[1][:, None]
        after = rng.multinomial(counts.rows.round().astype(int), decides).sum(axis=2)
    return np.stack([counts.weight, after])


def _summary(
    policy: Policy, in_sample: Floats, held_out: dict[tuple[int, int], Floats]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    rates, loss = policy.settings.rates(policy.classes), policy.settings.loss
    folds = np.array(list(held_out.values()))
    repeat = np.array([key[0] for key in held_out])
    pooled = np.array([folds[repeat == each].sum(axis=0) for each in np.unique(repeat)])
    fitted, tested, outlook = (
        measure(in_sample, rates, loss),
        measure(pooled, rates, loss),
        policy.outlook(),
    )
    figures = {
        name: np.array([pair, tested[name].mean(axis=0), [pair[0], getattr(outlook, name)]])
        for name, pair in fitted.items()
    }
    protocols = pd.Index(["in_sample", "out_of_sample", "outlook"], name="protocol")
    keys = pd.MultiIndex.from_tuples(list(held_out), names=["repeat", "fold"])
    return _frame(figures, protocols), _frame(measure(folds, rates, loss), keys)


def _frame(figures: dict[str, Floats], index: pd.Index) -> pd.DataFrame:
    columns = {}
    for name, pairs in figures.items():
        before, after = pairs.T
        columns[f"{name}_before"], columns[f"{name}_after"] = before, after
        columns[f"{name}_change"] = divide(after - before, abs(before))
    return pd.DataFrame(columns, index=index)


def _stacked(frames: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(frames, names=["adjuster"]) if len(frames) > 1 else next(iter(frames.values()))
