import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "multifair"
LAYERS = [
    ["core"],
    ["adjusters", "datasets"],
    ["training"],
    ["evaluation"],
    ["reporting", "tables"],
    ["cli"],
]
LEVEL = {folder: level for level, layer in enumerate(LAYERS) for folder in layer}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_every_folder_has_a_layer():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LEVEL)


@pytest.mark.parametrize("folder", [folder for folder in LEVEL if folder != "cli"])
def test_imports_point_one_way(folder):
    allowed = {folder, "__version__"} | {f for f, level in LEVEL.items() if level < LEVEL[folder]}
    wrong = [
        f"{path.name} imports {'.'.join(name)}"
        for path in (PACKAGE / folder).rglob("*.py")
        for name in imports(path)
        if name[0] == "multifair" and (len(name) == 1 or name[1] not in allowed)
    ]
    assert wrong == []


def test_one_module_talks_to_the_solver():
    users = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if any(name[0] in ("pulp", "highspy") for name in imports(path))
    }
    assert users == {"core/solver.py"}
