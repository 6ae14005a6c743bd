"""Does adjusting the best model match every way of training fairly? After Cruz & Hardt 2024."""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from runner import arguments, new_figure, run, run_trials, summarise, write_figure, write_table
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression

import multifair as mf
from multifair import datasets
from multifair.training import GroupBlindClassifier, QuantileRepair, ReductionClassifier, Reweighing

boosting = partial(HistGradientBoostingClassifier, early_stopping=False, random_state=0)
MODELS = {
    "logistic": LogisticRegression(max_iter=1000),
    "small_boosting": boosting(max_iter=40, max_depth=3, learning_rate=0.2),
    "boosting": boosting(max_iter=60, learning_rate=0.15),
}
TASKS = ["adult", "compas", "occupation"]
TREATMENTS = ["none", "repair", "reweighing", "reduction", "group_blind"]
TOLERANCES = [0.0, 0.02, 0.05, 0.1]
TRAINED_TO = 0.02
OCCUPATION_ROWS = 6000
TOO_SLOW = "occupation", "boosting", "reduction"  # would take longer than all the rest


def load(task: str) -> tuple[Any, Any, Any]:
    """Features, classes and groups. Adult's three commonest jobs, by sex, are the third task."""
    data = datasets.load_compas() if task == "compas" else datasets.load_adult()
    # Rare indicators are half of Adult's columns, and so half of the time, and tell little.
    X, y, group = data.X.loc[:, (data.X != 0).mean() > 0.01], data.y, data.group
    if task == "occupation":
        y = data.details.occupation
        rows = y[y.isin(y.value_counts().index[:3])].index[:OCCUPATION_ROWS]
        X, y, group = X.loc[rows, ~X.columns.str.startswith("occupation")], y[rows], group[rows]
    return X.to_numpy(float), pd.factorize(y, sort=True)[0], pd.factorize(group, sort=True)[0]


def split(task: str, seed: int) -> list[tuple[Any, Any, Any]]:
    """Training, validation and test rows, 60/20/20, scaled by the first."""
    X, y, group = load(task)
    order = np.random.default_rng(seed).permutation(len(y))
    parts = np.split(order, [len(y) * 3 // 5, len(y) * 4 // 5])
    X = (X - X[parts[0]].mean(axis=0)) / np.maximum(X[parts[0]].std(axis=0), 0.1)
    return [(X[rows], y[rows], group[rows]) for rows in parts]


def outputs(model: Any, treatment: str, parts: list[Any], seed: int) -> list[Any]:
    """The treated model's ``predict_proba`` on the validation rows, and on the test rows."""
    (X, y, group), validation, _ = parts
    features = [part[0] for part in parts[1:]]
    if treatment == "none":
        model = clone(model).fit(X, y)
    elif treatment == "repair":
        repair = QuantileRepair()
        model = clone(model).fit(repair.fit_transform(X, sensitive_features=group), y)
        features = [repair.transform(part[0], sensitive_features=part[2]) for part in parts[1:]]
    elif treatment == "reweighing":
        model = Reweighing(model).fit(X, y, sensitive_features=group)
    elif treatment == "reduction":
        model = ReductionClassifier(model, tolerance=TRAINED_TO, random_state=seed)
        model.fit(X, y, sensitive_features=group)
    else:
        joint = FrozenEstimator(clone(model).fit(X, group * (y.max() + 1) + y))
        model = GroupBlindClassifier(joint, tolerance=TRAINED_TO, random_state=seed)
        model.fit(*validation[:2], sensitive_features=validation[2])
    return [model.predict_proba(rows) for rows in features]


def judged(decisions: Any, part: tuple[Any, Any, Any]) -> dict[str, float]:
    found = mf.audit(y_true=part[1], y_pred=decisions, sensitive_features=part[2])
    return {"accuracy": found.accuracy, "gap": found.gap("term_by_term")}


def trial(task: str, seed: int, models: list[str], treatments: list[str]) -> Iterator[dict]:
    parts = _, validation, test = split(task, seed)
    systems = [key for key in product(models, treatments) if (task, *key) != TOO_SLOW]
    with warnings.catch_warnings(action="ignore", category=mf.CollapseWarning):
        scores = {key: outputs(MODELS[key[0]], key[1], parts, seed) for key in systems}

    def adjusted(key: tuple[str, str], tolerance: float, part: int) -> dict[str, float]:
        adjuster = mf.ScoreAdjuster(tolerance=tolerance, random_state=seed)
        with warnings.catch_warnings(action="ignore", category=mf.CollapseWarning):
            adjuster.fit(scores[key][0], validation[1], sensitive_features=validation[2])
        rows = parts[part + 1]
        return judged(adjuster.predict_proba(scores[key][part], sensitive_features=rows[2]), rows)

    untreated = [key for key in systems if key[1] == "none"]
    best = max(untreated, key=lambda key: adjusted(key, 1, 0)["accuracy"])
    for key, both in scores.items():
        # A mixture's probabilities are its chances of each decision; a model takes the likeliest.
        by_chance = key[1] in ("reduction", "group_blind")
        decisions = [each if by_chance else each.argmax(axis=1) for each in both]
        own = judged(decisions[1], test)
        rival = adjusted(best, judged(decisions[0], validation)["gap"], 1)
        lead = {"best_gap": rival["gap"], "best_lead": rival["accuracy"] - own["accuracy"]}
        yield {"model": key[0], "treatment": key[1], "stage": "as_trained"} | own | lead
    table = mf.compare(
        {key: both[0] for key, both in scores.items()},
        validation[1],
        sensitive_features=validation[2],
        tolerances=TOLERANCES,
        held_out=({key: both[1] for key, both in scores.items()}, *test[1:]),
        random_state=seed,
    ).table
    for row in table[table.treatment != "as_trained"].itertuples():
        stage = f"tolerance_{row.tolerance:g}" if row.treatment == "adjusted" else row.treatment
        names = {"model": row.model[0], "treatment": row.model[1], "stage": stage}
        yield names | {"accuracy": row.accuracy, "gap": row.gap}


def draw(means: pd.DataFrame, path: Path) -> None:
    """Lines are untreated models along their frontiers; marks are systems as trained."""
    tasks = means.groupby("task", sort=False)
    figure, axes = new_figure(1, len(tasks), size=(4 * len(tasks) + 1.8, 3.8), squeeze=False)
    for ax, (task, rows) in zip(axes.flat, tasks, strict=True):
        for (model, treatment), system in rows.groupby(["model", "treatment"], sort=False):
            colour, trained = f"C{list(MODELS).index(model)}", system.stage == "as_trained"
            marker = "osD^v"[TREATMENTS.index(treatment)]
            ax.plot(system.gap[trained], system.accuracy[trained], marker, color=colour, mfc="none")
            if treatment == "none":
                curve = system.gap[~trained], system.accuracy[~trained]
                ax.plot(*curve, ".-", color=colour, label=f"{model}, adjusted")
        ax.set(title=task, xlabel="Gap on the test rows", xlim=(0, None))
    for treatment in means.treatment.unique():
        marker = "osD^v"[TREATMENTS.index(treatment)]
        ax.plot([], marker, color="grey", mfc="none", label=f"{treatment}, as trained")
    axes[0, 0].set_ylabel("Accuracy on the test rows")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right upper", frameon=False)
    write_figure(figure, path)


def main(options: argparse.Namespace) -> None:
    treatments = list(dict.fromkeys(["none", *options.treatments]))
    one = partial(trial, models=options.models, treatments=treatments)
    trials = run_trials(one, options, task=options.tasks)
    write_table(trials, options.out / "unprocessing_trials.csv", show=[])
    system = ["task", "model", "treatment"]
    means = summarise(trials, [*system, "stage"], ["accuracy", "gap"])
    write_table(means, options.out / "unprocessing_means.csv", show=[])
    stages = means.pivot_table("accuracy", system, "stage", sort=False).reset_index()
    write_table(stages, options.out / "unprocessing_accuracy.csv")
    trained = trials[trials.stage == "as_trained"]
    leads = summarise(trained, system, ["gap", "best_gap", "best_lead"])
    shown = [*system, "gap", "best_gap", "best_lead", "best_lead_low", "best_lead_high"]
    write_table(leads, options.out / "unprocessing_leads.csv", show=shown)
    draw(means, options.out / "unprocessing.png")


if __name__ == "__main__":
    parser = arguments(__doc__, seeds=5)
    for name, levels in ("tasks", TASKS), ("models", list(MODELS)), ("treatments", TREATMENTS):
        parser.add_argument(f"--{name}", nargs="+", choices=levels, default=levels, help="to run")
    run(main, parser)
