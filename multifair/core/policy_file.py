"""A policy as versioned JSON. docs/policy.md describes the format, which releases must keep."""

import json
import re
from dataclasses import asdict, fields
from os import PathLike
from typing import Any

import numpy as np

from multifair import __version__
from multifair.core.atomic import expanded, write_text
from multifair.core.counts import ColumnNames, Counts, refuse_oversize
from multifair.core.errors import PolicyFileError
from multifair.core.label_table import LabelTable
from multifair.core.labels import Label, is_blank
from multifair.core.mixture_rule import MixtureRule
from multifair.core.policy import Guarantee, Policy
from multifair.core.rules import Rule
from multifair.core.settings import Settings, checked_settings
from multifair.core.stored import stored_array
from multifair.core.threshold_rule import ThresholdRule

FORMAT = "multifair-policy"
VERSION = 1
MAX_BYTES = 200_000_000
RULES: tuple[type[Rule], ...] = (LabelTable, ThresholdRule, MixtureRule)


def save(policy: Policy, path: str | PathLike[str]) -> None:
    counts = policy.counts
    tables: dict[str, Any] = {"rows": counts.rows.round().astype(int)}
    if counts.is_weighted:
        tables |= {"weight": counts.weight, "squares": counts.squares}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"multifair {__version__}",
        "classes": counts.classes,
        "groups": counts.groups,
        "columns": asdict(counts.names),
        "settings": asdict(policy.settings),
        "salt": policy.salt,
        "rule": {"kind": policy.rule.kind, **policy.rule.to_json()},
        "counts": tables,
        "guarantee": policy.guarantee and asdict(policy.guarantee),
    }
    write_text(path, _layout(document) + "\n")


def _layout(value: Any, indent: str = "") -> str:
    """JSON with each innermost list on one line, so that matrices read as matrices."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list | tuple) and value and isinstance(value[0], list | tuple | dict):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def load(path: str | PathLike[str]) -> Policy:
    """Read and check a policy that `Policy.save` wrote.

    Raises
    ------
    PolicyFileError
        If the file is cut short, invalid, or from a later release.
    """
    file = expanded(path)
    if file.stat().st_size > MAX_BYTES:
        raise PolicyFileError(f"{path} is not a multifair policy: it is over {MAX_BYTES:,} bytes.")
    content = file.read_bytes()
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        if content.strip() and FORMAT.encode() not in content and content.lstrip()[:1] != b"{":
            raise PolicyFileError(f"{path} is not a multifair policy: it is not JSON.") from error
        raise PolicyFileError(
            f"{path} is cut short or damaged: it is not valid JSON ({error}). Copy it again."
        ) from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise PolicyFileError(f"{path} is not a multifair policy: its 'format' is not {FORMAT!r}.")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise PolicyFileError(
            f"{path} has format version {version}, from a later release; multifair {__version__} "
            f"reads up to version {VERSION}. Upgrade multifair."
        )
    try:
        return _policy(document)
    except (
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise PolicyFileError(f"{path} is not a valid policy: {cause}.") from error


def _policy(document: dict[str, Any]) -> Policy:
    if type(document["version"]) is not int or document["version"] != VERSION:
        raise ValueError(f"there is no format version {document['version']!r}")
    counts = _counts(document)
    stored = document["settings"]
    settings = checked_settings(counts, **{f.name: stored[f.name] for f in fields(Settings)})
    if not isinstance(document["salt"], str) or not re.fullmatch("[0-9a-f]{32}", document["salt"]):
        raise ValueError("'salt' must be 32 hexadecimal digits")
    kinds = {rule.kind: rule for rule in RULES}
    if document["rule"]["kind"] not in kinds:
        raise ValueError(f"there is no kind of rule called {document['rule']['kind']!r}")
    rule = kinds[document["rule"]["kind"]].from_json(document["rule"], counts)
    cost = document["guarantee"]
    guarantee = (
        None
        if cost is None
        else Guarantee(
            float(stored_array(cost, "plain_accuracy", ())),
            float(stored_array(cost, "plain_loss", ())),
            stored_array(cost, "rows_needed", counts.sizes.shape, lowest=0),
        )
    )
    return Policy(rule, counts, settings, document["salt"], guarantee)


def _counts(document: dict[str, Any]) -> Counts:
    classes, groups = _labels(document, "classes"), _labels(document, "groups")
    refuse_oversize(len(classes), len(groups))
    shape, tables = (len(groups), len(classes), len(classes)), document["counts"]
    keys = ("weight", "squares", "rows") if tables.keys() - {"rows"} else ("rows",) * 3
    weight, squares, rows = (stored_array(tables, key, shape, lowest=0) for key in keys)
    if not rows.any() or ((weight > 0) != (rows > 0)).any() or not squares.any():
        raise ValueError("'counts' are empty, or their weights do not match their rows")
    columns = document["columns"]
    names = ColumnNames(
        _name(columns["true"]),
        _names(columns["predictions"]),
        _names(columns["groups"]),
        _name(columns["weight"]),
    )
    return Counts(classes, groups, weight, squares, rows, names)


def _labels(document: dict[str, Any], key: str) -> tuple[Label, ...]:
    stored = document[key]
    labels = tuple(_label(value) for value in stored) if isinstance(stored, list) else ()
    widths = {len(label) if isinstance(label, tuple) else None for label in labels}
    if len(set(labels)) < max(len(labels), 2) or len(widths) > 1:
        raise ValueError(f"{key!r} must list two or more distinct labels")
    return labels


def _label(value: Any) -> Label:
    if isinstance(value, list) and value and not any(isinstance(part, list) for part in value):
        return tuple(_label(part) for part in value)
    if not isinstance(value, str | int | float) or is_blank(value) or value in (np.inf, -np.inf):
        raise ValueError(f"{value!r} cannot be a class or a group")
    return value


def _name(value: Any) -> Any:
    if value is not None and not isinstance(value, str):
        raise ValueError(f"{value!r} cannot be a column's name")
    return value


def _names(values: Any) -> tuple[str, ...] | None:
    if values is not None and (not isinstance(values, list) or None in values):
        raise ValueError(f"{values!r} must be a list of column names")
    return None if values is None else tuple(_name(value) for value in values)
