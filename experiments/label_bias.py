"""Wick, Panda and Tristan's systems, and post-processing, as label and selection bias grow."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import runner
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import multifair as mf
from multifair import datasets
from multifair.reporting.plots.style import COLOURS
from multifair.training import ParityLogisticRegression, Reweighing

C, ETA = 10.0, 10.0
SIDES = {
    "generated": {"protected": 1, "favourable": 1},
    "compas": {"protected": "African-American", "favourable": 0},
}
TITLES = {
    "generated": "Generated data",
    "compas": "COMPAS",
    "compas_equal": "COMPAS, test base rates made equal",
}
FIGURES = ["f1_true", "f1_biased", "parity_gap"]
ORDER = ["plain", "reweighing", "in_processing", "semi_supervised", "post_processing"]
YARDSTICKS = {"oracle": "--", "random": ":"}


def split(compas: datasets.Dataset | None, dataset: str, seed: int) -> list[datasets.Dataset]:
    """Training, unlabelled and test rows; the same at every level of bias."""
    if dataset == "generated":
        world = datasets.make_wick(random_state=seed)
        return [world.take(rows) for rows in np.split(np.arange(len(world)), [200, 10_200])]
    order = runner.stream(seed, "split").permutation(len(compas))
    return [compas.take(rows) for rows in np.split(order, [len(order) * n // 5 for n in (2, 4)])]


def equal_base_rates(test: datasets.Dataset, seed: int) -> np.ndarray:
    """The rows left once protected defendants who were charged again are thinned to parity."""
    protected, charged = (test.group == SIDES["compas"]["protected"]), (test.y == 1)
    odds = [charged[rows].sum() / (~charged[rows]).sum() for rows in (protected, ~protected)]
    return datasets.selection_bias(
        test.y,
        sensitive_features=test.group,
        factor=max(odds[0] / odds[1], 1),
        protected=SIDES["compas"]["protected"],
        favourable=1,
        random_state=seed,
    )


def decisions(
    train: datasets.Dataset,
    labels: pd.Series,
    unlabelled: datasets.Dataset,
    test: datasets.Dataset,
    seed: int,
) -> dict[str, np.ndarray]:
    """Each system's decisions on the test rows. Only the oracle sees the true training labels."""
    X, seen = train.X_with_group, {"sensitive_features": train.group}

    def plain() -> LogisticRegression:
        # The same as C=C, which scikit-learn 1.10 deprecates for a name that 1.9 lacks.
        return LogisticRegression(class_weight={0: C, 1: C}, max_iter=1000)

    models = {
        "plain": plain().fit(X, labels),
        "reweighing": Reweighing(plain()).fit(X, labels, **seen),
        "in_processing": ParityLogisticRegression(ETA, C=C).fit(X, labels, **seen),
        "semi_supervised": ParityLogisticRegression(ETA, C=C).fit(
            pd.concat([X, unlabelled.X_with_group]),
            np.append(labels, np.full(len(unlabelled), -1)),
            sensitive_features=pd.concat([train.group, unlabelled.group]),
        ),
        "oracle": plain().fit(X, train.y),
        "random": DummyClassifier(strategy="stratified", random_state=seed).fit(X, labels),
    }
    adjusted = mf.FairClassifier(plain(), mf.ScoreAdjuster("parity", random_state=seed), cv=5)
    adjusted.fit(X, labels, **seen)
    new = test.X_with_group
    return {name: model.predict(new) for name, model in models.items()} | {
        "post_processing": adjusted.predict(new, sensitive_features=test.group, random_state=seed)
    }


def trial(
    compas: datasets.Dataset | None, dataset: str, bias: tuple[float, float], seed: int
) -> Iterator[dict]:
    (rate, factor), sides = bias, SIDES[dataset]
    train, unlabelled, test = split(compas, dataset, seed)

    def biased(rows: datasets.Dataset, part: str) -> pd.Series:
        how = sides | {"rate": rate, "random_state": runner.stream(seed, part)}
        return datasets.label_bias(rows.y, sensitive_features=rows.group, **how)

    kept = datasets.selection_bias(
        train.y, sensitive_features=train.group, factor=factor, random_state=seed, **sides
    )
    with warnings.catch_warnings(action="ignore", category=mf.FairnessWarning):
        decided = decisions(train.take(kept), biased(train, "train")[kept], unlabelled, test, seed)
    labels = {"f1_true": test.y.to_numpy(), "f1_biased": biased(test, "test").to_numpy()}
    protected = (test.group == sides["protected"]).to_numpy()
    test_sets = {dataset: np.ones(len(test), dtype=bool)}
    if dataset == "compas":
        test_sets["compas_equal"] = equal_base_rates(test, seed)
    for name, rows in test_sets.items():
        for system in [*ORDER, *YARDSTICKS]:
            favoured = decided[system] == sides["favourable"]
            yield {
                "test_set": name,
                "label_bias": rate,
                "selection_bias": factor,
                "system": system,
                "parity_gap": favoured[rows & ~protected].mean()
                - favoured[rows & protected].mean(),
            } | {
                figure: f1_score(y[rows], decided[system][rows], average="weighted")
                for figure, y in labels.items()
            }


def draw(summary: pd.DataFrame, varied: str, label: str, title: str) -> Figure:
    """A row for each test set, and a column for each figure; bands are 95% intervals."""
    names = summary["test_set"].unique()
    figure, axes = runner.new_figure(len(names), 3, size=(11, 3 * len(names) + 0.8), squeeze=False)
    headings = ["F1 on true labels", "F1 on biased labels", "Favourable rate, others − protected"]
    for row, name in zip(axes, names, strict=True):
        row[1].sharey(row[0])
        for ax, column, heading in zip(row, FIGURES, headings, strict=True):
            for position, system in enumerate([*ORDER, *YARDSTICKS]):
                line = summary[(summary["test_set"] == name) & (summary["system"] == system)]
                colour = "#555555" if system in YARDSTICKS else COLOURS[position]
                style = YARDSTICKS.get(system) or "-" + "os^Dv"[position]
                text = system.replace("_", "-")
                ax.plot(line[varied], line[column], style, color=colour, ms=4, label=text)
                low, high = line[f"{column}_low"], line[f"{column}_high"]
                ax.fill_between(line[varied], low, high, color=colour, alpha=0.12, lw=0)
            ax.set(xlabel=label, ylabel=heading)
        row[0].set_title(TITLES[name], loc="left")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=7)
    figure.suptitle(title)
    return figure


def main(options: Namespace) -> None:
    compas = datasets.load_compas() if "compas" in options.datasets else None
    fixed = options.rate_under_selection
    biases = {(rate, 1.0) for rate in options.rates} | {(fixed, f) for f in options.factors}
    trials = runner.run_trials(
        partial(trial, compas), options, dataset=options.datasets, bias=sorted(biases)
    )
    keys = ["test_set", "label_bias", "selection_bias", "system"]
    summary = runner.summarise(trials, keys, FIGURES)
    runner.write_table(summary, options.out / "label_bias.csv", [*keys, *FIGURES])
    unselected = summary[summary["selection_bias"] == 1]
    figure = draw(unselected, "label_bias", "Label bias β", "Label bias, with no selection bias")
    runner.write_figure(figure, options.out / "label_bias.png")
    title = f"Selection bias, on top of a label bias of {fixed:g}"
    figure = draw(
        summary[summary["label_bias"] == fixed], "selection_bias", "Selection bias σ", title
    )
    runner.write_figure(figure, options.out / "selection_bias.png")


if __name__ == "__main__":
    parser = runner.arguments(__doc__, seeds=30)
    add = parser.add_argument
    add("--datasets", nargs="+", choices=SIDES, default=list(SIDES), help="where to run it")
    add("--rates", nargs="+", type=float, default=[0, 0.1, 0.2, 0.3, 0.4, 0.5], help="label bias")
    add("--factors", nargs="+", type=float, default=[1, 2, 4, 8], help="selection bias")
    add("--rate-under-selection", type=float, default=0.2, help="label bias as selection varies")
    runner.run(main, parser)
