"""How often the monitor raises a false alarm, and how often it finds a drop in accuracy."""

import warnings
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import runner
from scipy.special import softmax

import multifair as mf


@dataclass(frozen=True)
class Setting:
    """A black box that is right 85% of the time, and 75% in the last group, where it may drop."""

    groups: tuple[float, ...] = (0.6, 0.25, 0.15)
    classes: int = 3
    fit_rows: int = 5000
    new_rows: int = 20_000
    scores: bool = False
    weights: bool = False
    labelled: tuple[float, float] | None = None  # of the first prediction, and of the others
    weeks: int = 0


SETTINGS = {
    "two_groups": Setting(groups=(0.5, 0.5), classes=2),
    "three_groups": Setting(),
    "small_group": Setting(groups=(0.6, 0.3, 0.1)),
    "six_groups": Setting(groups=(1 / 6,) * 6, classes=5),
    "tiny_cells": Setting(groups=(0.9, 0.07, 0.03), classes=5, fit_rows=500, new_rows=200),
    "weights": Setting(weights=True),
    "selective_labels": Setting(labelled=(0.9, 0.2)),
    "rare_labels": Setting(labelled=(0.9, 0.02)),
    "weekly": Setting(weeks=52),
    "binary_scores": Setting(classes=2, scores=True),
    "multiclass_scores": Setting(scores=True),
    "few_scores": Setting(classes=5, scores=True, fit_rows=1000),
}


def draw(setting: Setting, n_rows: int, drop: float, rng: np.random.Generator) -> dict:
    """Rows as the monitor's arguments."""
    n_classes = setting.classes
    group = rng.choice(len(setting.groups), n_rows, p=setting.groups)
    y = rng.integers(n_classes, size=n_rows)
    right = rng.random(n_rows) < np.where(group == len(setting.groups) - 1, 0.75 - drop, 0.85)
    predictions = np.where(right, y, (y + rng.integers(1, n_classes, n_rows)) % n_classes)
    rows = {"predictions": predictions, "y_true": y, "sensitive_features": group}
    if setting.weights:  # skewed, and heavier where the black box is wrong
        rows["sample_weight"] = rng.lognormal(0, 0.75, n_rows) * np.where(right, 1, 2)
    if setting.scores:
        logits = rng.normal(size=(n_rows, n_classes)) + 0.5 * np.eye(n_classes)[y]
        lead = rng.exponential(np.where(right, 1.5, 0.7))
        logits[np.arange(n_rows), predictions] = logits.max(axis=1) + lead
        rows["predictions"] = softmax(logits, axis=1)
    return rows


def trial(options: Namespace, name: str, seed: int) -> Iterator[dict]:
    setting, rng = SETTINGS[name], runner.stream(seed, name)
    fit = draw(setting, setting.fit_rows, 0, rng)
    kind = mf.ScoreAdjuster if setting.scores else mf.LabelAdjuster
    adjuster = kind(tolerance=0.02, random_state=rng)
    with warnings.catch_warnings(action="ignore", category=mf.FairnessWarning):
        adjuster.fit(fit.pop("predictions"), fit.pop("y_true"), **fit)

    def drifted(drop: float, labelled: bool = True) -> bool:
        new = draw(setting, setting.new_rows, drop, rng)
        if setting.labelled:
            chance = np.where(new["predictions"] == 0, *setting.labelled)
            known = rng.random(setting.new_rows) < chance
            new["y_true"] = np.where(known, new["y_true"], np.nan)
        if setting.weeks:
            days = rng.integers(7 * setting.weeks, size=setting.new_rows).astype("m8[D]")
            new |= {"dates": np.datetime64("2024-01-01") + days, "period": "week"}
        return mf.monitor(adjuster, **(new if labelled else new | {"y_true": None})).drifted

    yield {
        "false_alarm_unlabelled": drifted(0, labelled=False),
        "false_alarm": drifted(0),
        "found_drop": drifted(options.drop),
    }


def main(options: Namespace) -> None:
    trials = runner.run_trials(partial(trial, options), options, name=options.settings)
    figures = ["false_alarm_unlabelled", "false_alarm", "found_drop"]
    summary = runner.summarise(trials, ["name"], figures)
    runner.write_table(summary, options.out / "monitoring.csv", ["name", *figures])


if __name__ == "__main__":
    parser = runner.arguments(__doc__, seeds=400)
    parser.add_argument(
        "--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS), help="what to simulate"
    )
    parser.add_argument("--drop", type=float, default=0.1, help="in the last group's accuracy")
    runner.run(main, parser)
