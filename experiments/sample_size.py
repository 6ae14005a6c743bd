"""How much held-out data do I need? The true gap and accuracy of fits on more and more rows."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import runner
from matplotlib.figure import Figure

import multifair as mf
from multifair.datasets import make_predictions

FITS: dict[str, dict] = {
    "plain": {},
    "shrunk": {"shrink": True},
    "guaranteed": {"confidence": 0.95},
}
SHAPE = ["classes", "groups"]


def trial(options: Namespace, classes: int, groups: int, rows: int, seed: int) -> Iterator[dict]:
    """Fit on a sample, and judge on the exact population, beside the best that any fit could do."""
    rng = runner.stream(seed, classes, groups, rows)
    shares = np.geomspace(options.imbalance, 1, groups)
    made = make_predictions(
        rows,
        group_shares=shares / shares.sum(),
        class_shares=np.full(classes, 1 / classes),
        confusion=np.linspace(options.accuracy[0], options.accuracy[1], groups),
        random_state=rng,
    )
    everyone = made.population

    def truth(decisions: pd.Series | np.ndarray) -> dict[str, float]:
        audit = mf.audit(
            y_true=everyone.y,
            y_pred=decisions,
            sensitive_features=everyone.group,
            sample_weight=everyone.weight,
        )
        return {"gap": audit.gap(options.constraint), "accuracy": audit.accuracy}

    def fitted_on(data: pd.DataFrame, **settings: Any) -> np.ndarray:
        adjuster = mf.LabelAdjuster(
            options.constraint, options.tolerance, random_state=rng, **settings
        ).fit(data.y_pred, data.y, sensitive_features=data.group, sample_weight=data.get("weight"))
        return adjuster.predict_proba(everyone.y_pred, sensitive_features=everyone.group)

    known = {f"{name}_before": value for name, value in truth(everyone.y_pred).items()}
    known["best_accuracy"] = truth(fitted_on(everyone))["accuracy"]
    for fit, settings in FITS.items():
        result = truth(fitted_on(made.rows, **settings))
        yield {"fit": fit, "within": result["gap"] <= options.tolerance + 1e-6, **result, **known}


def rows_needed(table: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    """The fewest rows tried from which on a fit is, on average, close to what it aims at."""
    close = (table.gap <= options.tolerance + options.margin) & (
        table.accuracy >= table.best_accuracy - options.margin
    )
    last_miss = table.rows.where(~close, 0).groupby([table[key] for key in [*SHAPE, "fit"]])
    enough = table.assign(rows=table.rows.where(table.rows > last_miss.transform("max")))
    fewest = enough.groupby([*SHAPE, "fit"]).rows.min().unstack()[list(FITS)]
    return fewest.map("{:.0f}".format).replace("nan", f">{table.rows.max()}").reset_index()


def draw(table: pd.DataFrame, tolerance: float) -> Figure:
    shapes = table.groupby(SHAPE)
    figure, axes = runner.new_figure(
        2, len(shapes), size=(3 + 2 * len(shapes), 6), squeeze=False, sharex=True, sharey="row"
    )
    for ((classes, groups), part), (top, bottom) in zip(shapes, axes.T, strict=True):
        for fit, line in part.groupby("fit", sort=False):
            for ax, name in [(top, "gap"), (bottom, "accuracy")]:
                ax.plot(line.rows, line[name], marker=".", label=fit)
                ax.fill_between(line.rows, line[f"{name}_low"], line[f"{name}_high"], alpha=0.2)
        top.axhline(
            tolerance, color="0.4", ls="--", label="tolerance, and the best accuracy within it"
        )
        bottom.axhline(part.best_accuracy.iloc[0], color="0.4", ls="--")
        top.axhline(part.gap_before.iloc[0], color="0.4", ls=":", label="black box")
        bottom.axhline(part.accuracy_before.iloc[0], color="0.4", ls=":")
        top.set_title(f"{classes} classes, {groups} groups", size="medium")
        bottom.set(xscale="log", xlabel="rows")
    axes[0, 0].set(ylabel="true gap", ylim=(0, None))
    axes[1, 0].set_ylabel("true accuracy")
    figure.legend(*top.get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure


def main(options: Namespace) -> None:
    warnings.simplefilter("ignore", mf.FairnessWarning)  # too few rows are the point here
    factors = {name: sorted(set(getattr(options, name))) for name in [*SHAPE, "rows"]}
    trials = runner.run_trials(partial(trial, options), options, **factors)
    keys = [*factors, "fit"]
    means = trials.groupby(keys)[
        ["within", "gap_before", "accuracy_before", "best_accuracy"]
    ].mean()
    table = runner.summarise(trials, keys, ["gap", "accuracy"]).join(means, on=keys)

    shown = [*keys, "gap", "within", "accuracy", "best_accuracy"]
    runner.write_table(table, options.out / "sample_size.csv", show=shown)
    runner.write_table(rows_needed(table, options), options.out / "sample_size_needed.csv")
    runner.write_figure(draw(table, options.tolerance), options.out / "sample_size.png")


if __name__ == "__main__":
    parser = runner.arguments(__doc__, seeds=20)
    add = parser.add_argument
    several = partial(add, type=runner.at_least(2), nargs="+")
    several("--rows", default=[300, 1000, 3000, 10_000, 30_000, 100_000], help="to fit on")
    several("--classes", default=[2, 3, 5], help="numbers of classes, of equal size")
    several("--groups", default=[2, 4], help="numbers of groups")
    add(
        "--imbalance", type=runner.at_least(1), default=1, help="first group's size over the last's"
    )
    add(
        "--accuracy",
        type=float,
        nargs=2,
        default=[0.9, 0.7],
        metavar=("FIRST", "LAST"),
        help="the black box's, in the first and the last group",
    )
    add("--constraint", default="term_by_term", help="the rates that must agree")
    add("--tolerance", type=float, default=0.05, help="the gap allowed")
    add("--margin", type=float, default=0.02, help="how close gap and accuracy must come")
    runner.run(main, parser)
