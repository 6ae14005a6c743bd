import runpy
import sys
from pathlib import Path

import pytest

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


@pytest.fixture
def experiment(tmp_path, monkeypatch):
    """Run a script as its command line would, from an empty folder; return its output folder."""
    monkeypatch.syspath_prepend(EXPERIMENTS)
    monkeypatch.chdir(tmp_path)

    def run(name, *options, out="out"):
        script = str(EXPERIMENTS / f"{name}.py")
        monkeypatch.setattr(sys, "argv", [script, "--out", out, *map(str, options)])
        runpy.run_path(script, run_name="__main__")
        return tmp_path / out

    return run
