"""Putzel and Lee's tables for four real data sets, in sample and out of sample."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import runner
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import KFold

import multifair as mf
from multifair import datasets

LOADERS = {
    "bar": datasets.load_bar,
    "parkinsons": datasets.load_parkinsons,
    "cannabis": datasets.load_cannabis,
    "obesity": datasets.load_obesity,
}
FIGURES = ["accuracy_before", "accuracy_after", "mean_gap_before", "mean_gap_after"]
COMPARED_WITH = {"in_sample": "in_sample"} | dict.fromkeys(
    ["out_of_sample", "unshuffled", "unshuffled_wrong_draw"], "out_of_sample"
)
PUBLISHED = Path(__file__).parent / "published" / "real_data.csv"


def black_box(name: str, options: Namespace) -> pd.DataFrame:
    """The authors' predictions if the data folder has them, or else a forest's, out of bag."""
    data = LOADERS[name]()
    if data.predictions is not None and not options.retrain:
        print(f"{name}: using the authors' predictions. {data.credit}")
        rows = data.predictions[["y", "y_pred", "group"]]
    else:
        print(f"{name}: training a forest, so expect other figures than the paper's. {data.credit}")
        forest = RandomForestClassifier(
            options.trees, oob_score=True, n_jobs=options.jobs, random_state=options.seed
        ).fit(data.X_with_group, data.y)
        predicted = forest.classes_[forest.oob_decision_function_.argmax(axis=1)]
        rows = pd.DataFrame({"y": data.y, "y_pred": predicted, "group": data.group})
    return rows if data.subject is None else rows.assign(subject=data.subject)


def trial(
    tables: dict[str, pd.DataFrame], options: Namespace, dataset: str, seed: int
) -> Iterator[dict]:
    """Each protocol's figures. Out of sample, decisions are drawn and the folds are pooled."""
    rows, rng = tables[dataset], runner.stream(seed, dataset)
    adjuster = mf.LabelAdjuster(
        options.constraint, options.tolerance, loss=options.loss, shrink=options.shrink
    )

    def validate(**how: Any) -> pd.DataFrame:
        return mf.validate(
            adjuster, rows.y_pred, rows.y, sensitive_features=rows.group, random_state=rng, **how
        ).table[FIGURES]

    def held_out(**how: Any) -> pd.Series:
        return validate(sample=True, **how).loc["out_of_sample"]

    expected = validate(cv=options.folds)
    protocols = {
        "in_sample": expected.loc["in_sample"],
        "outlook": expected.loc["outlook"],
        "out_of_sample": held_out(cv=options.folds),
        "unshuffled": held_out(cv=KFold(options.folds)),
        "unshuffled_wrong_draw": wrong_draw(adjuster, rows, KFold(options.folds), rng),
    }
    if "subject" in rows:
        protocols["by_subject"] = held_out(cv=options.folds, groups=rows.subject)
    return ({"protocol": name, **figures} for name, figures in protocols.items())


def wrong_draw(
    adjuster: mf.LabelAdjuster, rows: pd.DataFrame, folds: KFold, rng: np.random.Generator
) -> dict[str, float]:
    """Repeat the fault in the authors' released code. Never decide this way.

    It looks a row's prediction up in Pr(decide | true class), not in Pr(decide | predicted class),
    and so applies the black box's errors a second time.
    """
    decided = []
    for train, test in folds.split(rows):
        fit, new = rows.iloc[train], rows.iloc[test]
        policy = clone(adjuster).fit(fit.y_pred, fit.y, sensitive_features=fit.group).policy_
        chances = policy.predict_proba(fit.y_pred, sensitive_features=fit.group)
        given_true = pd.DataFrame(chances, fit.index).groupby([fit.group, fit.y]).mean()
        # A (group, class) with no training rows has no such distribution: keep the prediction.
        wrong = given_true.reindex(pd.MultiIndex.from_frame(new[["group", "y_pred"]])).to_numpy()
        drawn = (wrong.cumsum(axis=1)[:, :-1] < rng.random((len(new), 1))).sum(axis=1)
        decided.append(new.y_pred.where(np.isnan(wrong[:, 0]), policy.classes_[drawn]))
    figures = {}
    for when, decisions in [("before", rows.y_pred), ("after", pd.concat(decided))]:
        audit = mf.audit(y_true=rows.y, y_pred=decisions, sensitive_features=rows.group)
        figures[f"accuracy_{when}"] = audit.accuracy
        figures[f"mean_gap_{when}"] = audit.mean_gap(adjuster.get_params()["constraint"])
    return figures


def draw(table: pd.DataFrame) -> Figure:
    parts = table.groupby("dataset", sort=False)
    figure, axes = runner.new_figure(
        2, len(parts), size=(3 + 2.6 * len(parts), 6), squeeze=False, sharey=True
    )
    for (dataset, part), panels in zip(parts, axes.T, strict=True):
        for ax, name in zip(panels, ["accuracy", "mean_gap"], strict=True):
            after = f"{name}_after"
            ax.axvline(part[f"{name}_before"].iloc[0], color="0.6", ls="--", label="black box")
            ax.plot(part[after], part.protocol, "o", label="ours, with 95% interval over seeds")
            ax.hlines(part.protocol, part[f"{after}_low"], part[f"{after}_high"])
            ax.plot(part[f"published_{after}"], part.protocol, "x", ms=9, label="published")
            ax.set_xlabel(name.replace("_", " "))
            ax.grid(axis="y", color="0.93")
            ax.margins(0.1)
        panels[0].set_title(dataset)
    axes[0, 0].invert_yaxis()
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def main(options: Namespace) -> None:
    warnings.simplefilter("ignore", mf.FairnessWarning)  # or each fold of each seed would warn
    tables = {name: black_box(name, options) for name in options.datasets}
    trials = runner.run_trials(partial(trial, tables, options), options, dataset=list(tables))
    keys = ["dataset", "protocol"]
    ours = runner.summarise(trials, keys, FIGURES)
    table = ours.assign(published_table=ours.protocol.map(COMPARED_WITH)).merge(
        pd.read_csv(PUBLISHED, comment="#"), how="left"
    )

    beside = [*keys, *FIGURES[:2], "published_accuracy_after"]
    beside += [*FIGURES[2:], "published_mean_gap_after"]
    runner.write_table(ours[keys + FIGURES], options.out / "real_data.csv", show=[])
    runner.write_table(table, options.out / "real_data_published.csv", show=beside)
    runner.write_figure(draw(table), options.out / "real_data.png")


if __name__ == "__main__":
    parser = runner.arguments(__doc__, seeds=20)
    add = parser.add_argument
    add("--datasets", nargs="+", choices=list(LOADERS), default=list(LOADERS), help="which")
    add("--constraint", default="term_by_term", help="the rates that must agree")
    add("--tolerance", type=float, default=0.0, help="the gap allowed")
    add("--loss", default="macro", help="macro or micro")
    add("--shrink", action="store_true", help="pool small groups' estimates")
    add("--folds", type=runner.at_least(2), default=5, help="folds out of sample")
    add("--retrain", action="store_true", help="train forests even if there are predictions")
    add("--trees", type=runner.at_least(30), default=300, help="trees in each forest")
    runner.run(main, parser)
