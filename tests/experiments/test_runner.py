import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


@pytest.fixture
def runner(monkeypatch):
    monkeypatch.syspath_prepend(EXPERIMENTS)
    import runner

    return runner


def test_trials_cross_the_factors_with_the_seeds(runner):
    options = runner.arguments("", seeds=2).parse_args(["--seed", "7", "--jobs", "1"])
    trials = runner.run_trials(lambda a, seed: [{"sum": a + seed}], options, a=[10, 20])
    assert trials.to_numpy().tolist() == [[10, 7, 17], [10, 8, 18], [20, 7, 27], [20, 8, 28]]


def test_each_seed_and_level_has_its_own_stream(runner):
    draws = [runner.stream(*key).random() for key in [(0, "a"), (0, "b"), (1, "a"), (0, "a")]]
    assert len(set(draws)) == 3
    assert draws[0] == draws[3]


def test_the_interval_is_students(runner):
    values = [1.0, 2.0, 4.0, 8.0]
    trials = pd.DataFrame({"level": [*"aaaa", "b"], "value": [*values, 3.0]})
    several, single = runner.summarise(trials, ["level"], ["value"]).itertuples()
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (several.value_low, several.value_high) == pytest.approx(tuple(expected))
    assert single.value == 3
    assert pd.isna(single.value_low)


def test_a_script_runs_from_any_folder_and_the_jobs_do_not_matter(experiment, tmp_path):
    options = ["--seeds", "2", "--rows", "500", "--classes", "2", "--groups", "2"]
    command = [sys.executable, EXPERIMENTS / "sample_size.py", "--out", "a/b", *options]
    done = subprocess.run([*command, "--jobs", "2"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "2/2" in done.stderr
    assert "Warning" not in done.stderr
    serial = experiment("sample_size", *options, "--jobs", 1) / "sample_size.csv"
    assert (tmp_path / "a/b/sample_size.csv").read_text() == serial.read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--seeds", 0], "--seeds"), (["--jobs", 0], "--jobs"), (["--tolerance", -1], "tolerance")],
)
def test_a_bad_option_ends_in_a_message(experiment, capsys, options, cause):
    with pytest.raises(SystemExit, match="2"):
        experiment("synthetic", "--jobs", 1, *options)
    assert cause in capsys.readouterr().err.splitlines()[-1]


@pytest.mark.parametrize(
    "command",
    [
        "unprocessing.py --tasks compas --models logistic --treatments none",
        "scores.py --tables cannabis --worlds",
        "label_bias.py --datasets compas --rates 0.3 --factors 1",
        "new_people.py --classes 2 --groups 2 --rows 1000 --constraint parity",
        "real_data.py",
    ],
)
def test_trials_reach_worker_processes(command, data_folder, tmp_path):
    script, *options = command.split()
    command = [sys.executable, EXPERIMENTS / script, *options, "--seeds", "1", "--jobs", "2"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert list((tmp_path / "results").glob("*.csv"))
