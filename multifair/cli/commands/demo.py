"""``multifair demo``: the whole job, on generated loan applicants."""

import shlex
from argparse import Namespace
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import multifair
from multifair.cli.results import print_text
from multifair.core.atomic import expanded, write_text
from multifair.core.errors import InputError
from multifair.datasets import make_loans

_ROWS = 20_000  # each, for training, for the fit, and fresh
_TOLERANCE = 0.02
_NOTE = (
    "Written by `multifair demo`, which replaces these files each time. No row is a real person.\n"
)
_FILES = ("README.txt", "labelled.csv", "new.csv", "policy.json", "report.html")


def run(options: Namespace) -> int:
    note, labelled_path, new_path, policy_path, report_path = _paths(expanded(options.output))
    labelled, new = _predictions()
    write_text(note, _NOTE)
    write_text(labelled_path, labelled.to_csv(index=False, lineterminator="\n"))
    write_text(new_path, new.to_csv(index=False, lineterminator="\n"))

    adjuster = multifair.LabelAdjuster(tolerance=_TOLERANCE, random_state=0)
    outputs = labelled["y_pred"], labelled["y"]
    adjuster.fit(*outputs, sensitive_features=labelled["group"])
    adjuster.policy_.save(policy_path)
    multifair.report(adjuster, *outputs, sensitive_features=labelled["group"]).save(report_path)
    adjusted = adjuster.predict(new["y_pred"], sensitive_features=new["group"], ids=new["id"])
    audits = {
        name: multifair.audit(y_true=new["y"], y_pred=decisions, sensitive_features=new["group"])
        for name, decisions in [("before", new["y_pred"]), ("after", adjusted)]
    }
    overall = {name: {"accuracy": a.accuracy, "largest gap": a.gap()} for name, a in audits.items()}
    print_text(
        [
            f"A logistic regression learnt to rate loan applicants from {_ROWS:,} generated rows. "
            f"A policy was fitted to its predictions for {_ROWS:,} more: "
            f"{adjuster.policy_.settings.describe()}.",
            *multifair.verdict(adjuster).sections(),
            f"What happened on {_ROWS:,} fresh rows, whose gap has sampling noise of its own:",
            pd.DataFrame(overall),
            "How often each true class is recognised, in each group:",
            pd.concat(
                {name: a.by_group["detection_rate"].unstack("group") for name, a in audits.items()},
                axis=1,
            ),
        ]
    )
    print(
        f"\nOpen {report_path}, or go on with:\n"
        f"  cd {shlex.quote(str(note.parent))}\n"
        "  multifair audit labelled.csv\n"
        "  multifair fit labelled.csv -o scores.json --scores p_ --tolerance 0.02\n"
        "  multifair apply policy.json new.csv -o decided.csv --id id"
    )
    return 0


def _paths(folder: Path) -> list[Path]:
    """Where the demo writes. It replaces its own files, and nobody else's."""
    paths = [folder / name for name in _FILES]
    is_own = paths[0].is_file() and paths[0].read_bytes().strip() == _NOTE.encode().strip()
    for path in paths:
        if path.exists() and not is_own:
            raise InputError(f"{path} is not the demo's, and is kept. Name another folder with -o.")
    folder.mkdir(parents=True, exist_ok=True)
    return paths


def _predictions() -> tuple[pd.DataFrame, pd.DataFrame]:
    """A model's outputs on two sets of rows that it was not trained on."""
    training, rows = make_loans(_ROWS, random_state=0), make_loans(2 * _ROWS, random_state=1)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(training.X, training.y)
    scores = pd.DataFrame(model.predict_proba(rows.X), columns=model.classes_).round(4)
    columns = {"id": scores.index + 1, "y": rows.y, "y_pred": scores.idxmax(axis=1)}
    table = pd.DataFrame(columns | {"group": rows.group}).join(scores.add_prefix("p_"))
    return table[:_ROWS], table[_ROWS:]
