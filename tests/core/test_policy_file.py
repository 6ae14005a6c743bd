"""The files in examples/ pin the format and the hash. Never regenerate them."""

import json
import subprocess
import sys
from functools import reduce
from itertools import accumulate
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import multifair as mf
from multifair.core import policy_file
from multifair.core.draws import draw_one

EXAMPLE = Path(__file__).parent / "examples" / "label_policy.json"
TEXT = EXAMPLE.read_text(encoding="utf-8")


@pytest.fixture
def expected():
    return pd.read_csv(EXAMPLE.with_name("label_decisions.csv"), dtype={"id": str})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "policy.json"


def test_the_example_gives_its_recorded_decisions(expected):
    policy = mf.load(EXAMPLE)
    groups = expected[["band", "région"]]
    batch = policy.predict(expected.model, sensitive_features=groups, ids=expected.id)
    single = [policy.decide(row["model"], row, row["id"]) for row in expected.to_dict("records")]
    assert list(batch) == single == list(expected.adjusted)


def test_the_file_alone_is_enough_to_decide(expected):
    document = json.loads(TEXT)
    for person, predicted, *group, adjusted in expected.itertuples(index=False):
        table = document["rule"]["table"][document["groups"].index(group)]
        sums = accumulate(table[document["classes"].index(predicted)])
        draw = draw_one(document["salt"], person)
        assert document["classes"][[total > draw for total in sums].index(True)] == adjusted


def test_saving_the_example_again_gives_the_same_file(path):
    mf.load(EXAMPLE).save(path)
    written_by = json.loads(TEXT)["written_by"]
    assert path.read_text(encoding="utf-8") == TEXT.replace(
        written_by, f"multifair {mf.__version__}"
    )


@pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")
@pytest.mark.parametrize(
    "parameters",
    [
        {"constraint": None},
        {"constraint": "parity", "min_ratio": 0.8, "only_classes": "low", "shrink": np.True_},
        {"min_rate": {"mid": 0.5}, "loss": 1 - np.eye(3), "tolerance": np.float32(0.25)},
        {"tolerance": 0.3, "confidence": 0.8, "sample_weight": np.arange(1, 61) / 7},
    ],
    ids=lambda parameters: " ".join(parameters),
)
def test_a_loaded_policy_is_the_saved_one(table, fit, path, parameters):
    saved = fit(table, **parameters).policy_
    saved.save(path)
    loaded = mf.load(path)
    assert (loaded.rule.table == saved.rule.table).all()
    assert (loaded.salt, loaded.counts.names) == (saved.salt, saved.counts.names)
    assert str(loaded) == str(saved) and str(loaded.outlook()) == str(saved.outlook())


def test_the_file_does_not_grow_with_the_rows(table, fit, path):
    fit(pd.concat([table] * 100)).policy_.save(path)
    assert path.stat().st_size < 2000


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_again_by_an_editor_opens(path, encoding):
    path.write_text(TEXT, encoding=encoding, newline="\r\n")
    assert str(mf.load(path)) == str(mf.load(EXAMPLE))


def test_a_file_cut_anywhere_is_called_cut_short(path):
    content = EXAMPLE.read_bytes().rstrip()
    for length in [*range(0, len(content), 37), len(content) - 1]:
        path.write_bytes(content[:length])
        with pytest.raises(mf.PolicyFileError, match="cut short"):
            mf.load(path)


@pytest.mark.parametrize(
    "content",
    [b"y,y_pred\n1,1\n", b"\x80\x04\x95", b"[]", b'{"format": "x"}', b"[" * 10**5],
    ids=len,
)
def test_another_kind_of_file_is_called_that(path, content):
    path.write_bytes(content)
    with pytest.raises(mf.PolicyFileError, match="not a multifair policy"):
        mf.load(path)


def test_a_huge_file_is_refused(monkeypatch):
    monkeypatch.setattr(policy_file, "MAX_BYTES", 100)
    with pytest.raises(mf.PolicyFileError, match="over 100 bytes"):
        mf.load(EXAMPLE)


def edited(path, place, value):
    """The example, with the entry at ``place`` replaced by ``value``, or deleted for ``...``."""
    document = json.loads(TEXT)
    parent = reduce(getitem, place[:-1], document)
    if value is ...:
        del parent[place[-1]]
    else:
        parent[place[-1]] = value
    path.write_text(json.dumps(document))
    return path


@pytest.mark.parametrize(
    ("place", "value", "cause"),
    [
        (["version"], 2, "later release"),
        (["version"], True, "no format version True"),
        (["salt"], "abc", "32 hexadecimal digits"),
        (["salt"], ..., "'salt' is missing"),
        (["classes", 0], "refer", "distinct"),
        (["classes", 0], float("inf"), "cannot be a class"),
        (["groups", 0], ..., "shape"),
        (["groups", 0], "Bern", "distinct"),
        (["rule", "kind"], "magic", "no kind of rule"),
        (["rule", "table", 0, 0], [0.5, 0.4, 0], "sum to 1"),
        (["rule", "table", 0, 0], [1.5, -0.5, 0], "negative"),
        (["rule", "table", 0, 0], [float("nan"), 0, 1], "non-finite"),
        (["rule", "table", 0, 0], ["1", "0", "0"], "must be numbers"),
        (["rule", "table", 0, 0], [1, 0], "shape"),
        (["counts", "weight", 0, 0, 0], 0, "do not match"),
        (["settings", "tolerance"], 2, "tolerance"),
        (["columns", "groups"], [None, "band"], "column"),
    ],
    ids=str,
)
def test_nonsense_is_named(path, place, value, cause):
    with pytest.raises(mf.PolicyFileError, match=cause):
        mf.load(edited(path, place, value))


def places(value, above=()):
    """Every key of the document, and the first entry of every list."""
    keys = value if isinstance(value, dict) else [0] if isinstance(value, list) else []
    for key in keys:
        yield (*above, key)
        yield from places(value[key], (*above, key))


@pytest.mark.parametrize(
    "value", [..., None, -1, "x", [], {}, [[1]], 10**400], ids=lambda v: f"{v}"[:9]
)
def test_any_one_edit_is_refused_or_leaves_the_chances_alone(path, value):
    original = mf.load(EXAMPLE).rule.table
    for place in places(json.loads(TEXT)):
        try:
            policy = mf.load(edited(path, place, value))
        except mf.PolicyFileError:
            continue
        assert (policy.rule.table == original).all() and str(policy), place


def test_loading_and_applying_import_no_heavy_library():
    script = """
import sys
import multifair as mf
assert "numpy" not in sys.modules
policy = mf.load(sys.argv[1])
groups = [policy.groups[0]]
policy.predict(["refer"], sensitive_features=groups, ids=[1])
policy.predict(["refer"], sensitive_features=groups)
policy.predict_proba(["refer"], sensitive_features=groups)
policy.decide("refer", groups[0], 1)
str(policy)
print(*{name.partition(".")[0] for name in sys.modules})
"""
    imported = subprocess.check_output([sys.executable, "-c", script, EXAMPLE], text=True).split()
    assert "pandas" in imported
    assert not {"sklearn", "scipy", "pulp", "highspy", "matplotlib", "dask"} & set(imported)


def test_a_name_that_starts_with_a_tilde_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y = [0, 1, 0, 1]
    policy = mf.LabelAdjuster().fit(y, y, sensitive_features=list("aabb")).policy_
    policy.save("saved.json")
    (tmp_path / "saved.json").rename(tmp_path / "~p.json")
    assert mf.load("~p.json").salt == policy.salt
