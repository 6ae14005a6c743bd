"""Results on standard output: for a person to read, or as strict JSON."""

import json
import math
import sys
from collections.abc import Mapping
from dataclasses import asdict, fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from multifair.cli.messages import reworded
from multifair.core.display import Section, as_text
from multifair.core.losses import accuracy, mean_loss
from multifair.core.policy import Policy


def print_text(sections: list[Section]) -> None:
    text = as_text([reworded(part) if isinstance(part, str) else part for part in sections])
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))


def print_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(_plain(result), indent=2, allow_nan=False))


def _plain(value: Any) -> Any:
    """Tables become lists of records, and what is undefined becomes null."""
    if isinstance(value, pd.DataFrame):
        return _plain(_records(value))
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """An intersection is one list under ``group``, so that the keys never depend on the data."""
    records = (table.reset_index() if any(table.index.names) else table).to_dict("records")
    levels = [name for name in table.index.names if name and name.startswith("group ")]
    if levels:
        return [{"group": [record.pop(level) for level in levels]} | record for record in records]
    return records


def policy_figures(policy: Policy) -> dict[str, Any]:
    """What ``fit`` and ``show`` say of a policy, for JSON."""
    rates, loss = policy.settings.rates(policy.classes), policy.settings.loss
    before, after = (
        {"accuracy": accuracy(table), "gap": rates.gap(table), "loss": mean_loss(loss, table)}
        for table in (policy.counts.weight, policy.outcome.adjusted)
    )
    return {
        "rows": policy.counts.n_rows,
        "classes": policy.classes,
        "groups": policy.groups,
        "settings": asdict(policy.settings),
        "before": before,
        "in_sample": after,
        "outlook": policy.outlook(),
        "share_changed": policy.share_changed,
        "share_by_chance": policy.share_by_chance,
    }
