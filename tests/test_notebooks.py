"""Every notebook runs from top to bottom with no data, draws its pictures and warns of nothing."""

import os
from pathlib import Path

import nbformat
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "notebooks"
each_notebook = pytest.mark.parametrize("name", sorted(p.name for p in FOLDER.glob("*.ipynb")))


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    """One for all the notebooks, as importing takes as long as running."""
    empty = tmp_path_factory.mktemp("notebooks")
    env = os.environ | {"MULTIFAIR_DATA": str(empty)}  # a data folder forbids downloads
    env.pop("MPLBACKEND", None)
    manager = KernelManager(client_class="jupyter_client.AsyncKernelClient")
    manager.start_kernel(cwd=empty, env=env)
    yield manager
    manager.shutdown_kernel(now=True)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


@each_notebook
def test_it_runs(name, kernel):
    notebook = nbformat.read(FOLDER / name, as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell("%reset -f"))
    client = NotebookClient(notebook, km=kernel)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()

    assert sum("image/png" in output.get("data", {}) for output in outputs(notebook)) >= 3
    errors = "".join(output.text for output in outputs(notebook) if output.get("name") == "stderr")
    assert "Warning" not in errors


@each_notebook
def test_it_is_saved_without_outputs(name):
    assert outputs(nbformat.read(FOLDER / name, as_version=4)) == []
