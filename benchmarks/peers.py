"""Run multifair beside its peers on the same data: time, peak memory, accuracy and gap.

The peers are installed in an environment of their own. It needs Linux and Python 3.11.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from multifair import InputError, datasets
from multifair.datasets.sources import find_predictions

HERE = Path(__file__).parent
PEERS = (
    "fairlearn==0.15.0 error-parity==0.3.11 ecos holisticai==1.0.14 jax flax optax aif360==0.6.1 "
    "oxonfair==0.3"
)
MILLION = 1_000_000


def generated(n_rows, n_classes, n_groups, seed):
    """Calibrated scores from a model that tells classes apart less well in the smaller groups."""
    rng = np.random.default_rng(seed)
    shares = np.linspace(3, 1, n_groups)
    group = rng.choice(n_groups, n_rows, p=shares / shares.sum())
    y = rng.integers(n_classes, size=n_rows)
    signal = np.linspace(1.8, 1.1, n_groups)[group, None]
    evidence = signal * np.eye(n_classes)[y] + rng.normal(size=(n_rows, n_classes))
    scores = softmax(signal * evidence, axis=1)
    predicted = scores.argmax(axis=1)
    scores = scores[:, 1] if n_classes == 2 else scores
    return {"y": y, "group": group, "predicted": predicted, "scores": scores}


def adult(linear=False):
    people = datasets.load_adult()
    y, group = (people.y == ">50K").to_numpy(int), (people.group == "Male").to_numpy(int)
    X = people.X.to_numpy(float)
    X = (X - X.mean(axis=0)) / np.maximum(X.std(axis=0), 0.1)
    return {"X": X, "y": y, "group": group, "linear": linear}


def census():
    """10,000 rows of income quintiles by race, from a boosted model's saved predictions."""
    path = find_predictions("acs_income5")
    if path is None:
        raise InputError("the data folder has no predictions/acs_income5.csv.")
    rows = pd.read_csv(path).sample(10_000, random_state=0)
    scores = rows.filter(like="p_").to_numpy()
    return {"y": rows.y.to_numpy(), "group": pd.factorize(rows.group)[0], "scores": scores}


# job: a loader or (rows, classes, groups), the ratio aimed at, our contender, and the peers'
JOBS = {
    "fit labels, 5 classes": ((MILLION, 5, 2), 200, "multifair_labels", "holisticai_labels"),
    "the same, 2,000 rows": ((2000, 5, 2), 5, "multifair_labels", "holisticai_labels"),
    "fit labels, 2 classes": ((MILLION, 2, 2), 10, "multifair_labels", "aif360_labels"),
    "apply labels": ((MILLION, 2, 2), 3, "multifair_labels:apply", "aif360_labels:apply"),
    "fit binary scores": (
        (MILLION, 2, 4), 5, "multifair_scores", "error_parity_scores", "fairlearn_scores",
        "oxonfair_scores",
    ),
    "apply binary scores": (
        (MILLION, 2, 4), 2, "multifair_scores:apply", "error_parity_scores:apply",
        "fairlearn_scores:apply", "oxonfair_scores:apply",
    ),
    "one row": ((100_000, 2, 4), 5, "multifair_one_row", "error_parity_one_row"),
    "frontier": ((100_000, 2, 4), 50, "multifair_frontier", "error_parity_frontier"),
    "confusion matrices": ((MILLION, 5, 4), 100, "multifair_confusions", "fairlearn_confusions"),
    "audit with intervals": ((100_000, 2, 4), 200, "multifair_intervals", "fairlearn_intervals"),
    "fit multiclass scores": ((10_000, 5, 4), 50, "multifair_scores", "row_by_row_program"),
    "the same, on census income": (census, 50, "multifair_scores", "row_by_row_program"),
    "reduction, boosting": (adult, 2, "multifair_reduction", "fairlearn_reduction"),
    "reduction, logistic": (lambda: adult(True), 2, "multifair_reduction", "fairlearn_reduction"),
}  # fmt: skip


def peers_python(folder):
    python, ready = folder / "bin" / "python", folder / "installed.txt"
    if not ready.exists() or ready.read_text() != PEERS:
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PEERS.split()], check=True)
        ready.write_text(PEERS)
    return python


def measure(python, contender, path, peer_gap=0.0):
    command = [python, HERE / "contenders.py", contender, path, str(peer_gap)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{contender} failed:\n{done.stderr}")
    return json.loads(done.stdout.splitlines()[-1])


def row(job, contender, figures, ratio=""):
    seconds, megabytes, accuracy, gap = figures
    tool = contender.split("_")[0].replace("error", "error-parity").replace("row", "row-by-row LP")
    time = f"{float(f'{seconds * 1000:.3g}'):,g}"
    return f"| {job} | {tool} | {time} | {megabytes:,.0f} | {accuracy:.4f} | {gap:.3f} | {ratio} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help="run only the jobs whose names hold these words")
    parser.add_argument("--environment", type=Path, default=HERE.parent / ".venv-peers")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    python = peers_python(options.environment)
    print("| job | tool | ms | peak MB | accuracy | gap | times faster (aim) |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.npz")
        for job, (size, aim, ours, *peers) in JOBS.items():
            if options.jobs and not any(word in job for word in options.jobs):
                continue
            try:
                np.savez(path, **(size() if callable(size) else generated(*size, options.seed)))
            except (InputError, OSError) as error:
                print(f"Skipped {job}: {error}", file=sys.stderr)
                continue
            theirs = {peer: measure(python, peer, path) for peer in peers}
            seconds, _, _, gap = min(theirs.values())
            figures = measure(sys.executable, ours, path, gap)
            print(row(job, ours, figures, f"**{seconds / figures[0]:,.1f}** ({aim})"))
            print(*(row("", *peer) for peer in theirs.items()), sep="\n", flush=True)


if __name__ == "__main__":
    main()
