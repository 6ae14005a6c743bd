import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from multifair.cli import main


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return json.loads(self.out, parse_constant=refuse)

    @property
    def text(self):
        return " ".join(self.out.split())


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, table):
    """Run a command in a folder that holds table T as t.csv, and check its exit status."""
    monkeypatch.chdir(tmp_path)
    table.rename_axis("id").to_csv("t.csv")

    def run(command, *more, status=0):
        ran = Ran(main([*command.split(), *more]), *capsys.readouterr())
        assert ran.status == status, ran.err
        if status == 2:
            assert "Traceback" not in ran.err
            assert ran.err.splitlines()[-1].startswith("multifair: error: ")
        return ran

    return run


@pytest.fixture
def scored(run):
    """Rows of three classes with a p_<class> for each, also saved as s.csv."""
    rng = np.random.default_rng(0)
    true, group = rng.integers(3, size=900), rng.integers(2, size=900)
    odds = np.exp(rng.normal(size=(900, 3)) + np.eye(3)[true] * (2.5 - 1.5 * group[:, None]))
    classes = np.array(["low", "mid", "high"])
    rows = pd.DataFrame((odds / odds.sum(axis=1, keepdims=True)).round(4), columns=classes)
    rows = rows.add_prefix("p_").assign(
        id=np.arange(900),
        y=classes[true],
        y_pred=rows.idxmax(axis=1),
        group=np.array(["A", "B"])[group],
        person=np.arange(900) // 10,
    )
    rows.to_csv("s.csv", index=False)
    return rows
