"""Every notebook runs from top to bottom with no data, draws its pictures and warns of nothing."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
each_notebook = pytest.mark.parametrize("name", sorted(p.name for p in FOLDER.glob("*.ipynb")))


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@each_notebook
def test_it_runs(name, tmp_path, monkeypatch):
    monkeypatch.setenv("MULTIFAIR_DATA", str(tmp_path))  # an empty folder forbids downloads
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(FOLDER / name, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    assert sum("image/png" in output.get("data", {}) for output in outputs(notebook)) >= 3
    errors = "".join(output.text for output in outputs(notebook) if output.get("name") == "stderr")
    assert "Warning" not in errors
    assert list(tmp_path.iterdir()) == []


@each_notebook
def test_it_is_saved_without_outputs(name):
    assert outputs(nbformat.read(FOLDER / name, as_version=4)) == []
