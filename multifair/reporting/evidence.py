"""The report's small print: thin cells, the full tables, and how to reproduce it."""

import platform
from importlib.metadata import version
from typing import Any

import numpy as np

from multifair import __version__
from multifair.core.arrays import divide
from multifair.core.draws import new_salt
from multifair.core.label_table import LabelTable
from multifair.core.policy import Policy
from multifair.reporting.effects import Effects
from multifair.reporting.subject import Subject
from multifair.reporting.wording import name

THIN = 30
_FEWEST_LISTED, _MOST_LISTED = 5, 20
_MOST_COLUMNS, _MOST_CELLS = 20, 6000
_LIBRARIES = "numpy", "scipy", "pandas", "scikit-learn", "PuLP", "highspy", "matplotlib"


def thin_cells(policy: Policy) -> dict[str, Any]:
    """How many (group, true class) cells are thin or empty, and the least certain of all."""
    cells = policy.outlook().cells
    thin = (cells["rows"] < THIN).to_numpy()
    shown = cells[thin | (np.arange(len(cells)) < _FEWEST_LISTED)]
    shown = shown.sort_values("rows", key=lambda rows: rows > 0, kind="stable").head(_MOST_LISTED)
    rows = [
        {"group": tuple(key[:-1]), "class": key[-1], "rows": size, "margin": 1.96 * deviation}
        for key, size, deviation in shown.itertuples()
    ]
    empty = int((cells["rows"] == 0).sum())
    return {"all": len(cells), "thin": int(thin.sum()), "empty": empty, "rows": rows}


def confusion(effects: Effects) -> Any:
    """Shares of each true class by ``[group, before or after, true, decided]``, if they fit."""
    counts = effects.before.counts
    if len(counts.classes) > _MOST_COLUMNS or counts.weight.size > _MOST_CELLS:
        return None
    tables = np.stack([audit.counts.weight for audit in effects.discreet], axis=1)
    return divide(tables, tables.sum(axis=-1, keepdims=True)).tolist()


def overrulings(policy: Policy) -> list[dict[str, Any]] | None:
    """The rows of a table of labels that change a prediction; None for scores, or too many."""
    if not isinstance(policy.rule, LabelTable):
        return None
    table = policy.rule.table
    changing = np.einsum("gkk->gk", table) < 1
    if np.count_nonzero(table[changing]) > _MOST_CELLS / 4:
        return None
    return [
        {
            "group": policy.groups[g],
            "prediction": policy.classes[k],
            "kept": table[g, k, k],
            "instead": [
                (policy.classes[i], table[g, k, i])
                for i in np.argsort(-table[g, k], kind="stable")
                if i != k and table[g, k, i]
            ],
        }
        for g, k in np.argwhere(changing)
    ]


def settings(subject: Subject, seed: Any) -> dict[str, str]:
    """Each parameter, as Python would take it."""
    parameters = subject.adjuster.get_params(deep=False)
    solver = parameters["solver"]
    shown = {key: _literal(value) for key, value in parameters.items()}
    shown["solver"] = "None" if solver is None else type(solver).__name__
    gave_the_salt = isinstance(seed, int | np.integer) and new_salt(seed) == subject.policy.salt
    shown["random_state"] = str(seed) if gave_the_salt else "kept as the salt in the policy’s file"
    return {"adjuster": type(subject.adjuster).__name__} | shown


def _literal(value: Any) -> str:
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)


def columns(subject: Subject) -> dict[str, str]:
    names = subject.data.counts.names
    known = {
        "True class": names.true and [names.true],
        "Model’s output": names.predictions,
        "Group": names.groups,
        "Weight": names.weight and [names.weight],
    }
    return {role: ", ".join(map(name, found)) for role, found in known.items() if found}


def versions() -> dict[str, str]:
    own = {"multifair": __version__, "Python": platform.python_version()}
    return own | {library: version(library) for library in _LIBRARIES}
