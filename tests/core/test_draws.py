"""Decisions by chance follow their probabilities, and repeat exactly when they should."""

import datetime as dt
import re
import struct
import uuid
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import multifair as mf
from multifair.core.draws import draw_for_ids, draw_one, pick

SALT = "000102030405060708090a0b0c0d0e0f"


def documented_draw(salt, text):
    """The steps of docs/policy.md, sharing no code with the package."""

    def mix(x):
        for shift, factor in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)]:
            x = (x ^ x // 2**shift) * factor % 2**64
        return x

    text = text.strip(" \t\r\n")
    whole, point, zeros = text.partition(".")
    digits = whole.removeprefix("-")
    if point and digits.isascii() and digits.isdigit() and set(zeros) == {"0"}:
        text = whole
    data = text.encode("utf-8")
    state, last = struct.unpack(">QQ", bytes.fromhex(salt))
    for (word,) in struct.iter_unpack("<Q", data + bytes(-len(data) % 8)):
        state = mix(state ^ word)
    return mix(mix(state ^ len(data)) ^ last) // 2**11 / 2**53


def test_the_published_draws_hold():
    page = (Path(__file__).parents[2] / "docs" / "policy.md").read_text(encoding="utf-8")
    published = re.findall(r"^\| `(.+)` \| (0\.\d+) \|$", page, re.MULTILINE)
    assert SALT in page and len(published) == 3
    for text, draw in published:
        assert draw_one(SALT, text) == documented_draw(SALT, text) == float(draw)


TEXTS = (st.text() | st.text("-01. \n", max_size=6)).filter(lambda text: text.strip(" \t\r\n"))


@given(st.binary(min_size=16, max_size=16).map(bytes.hex), st.lists(TEXTS, min_size=1))
def test_the_hash_is_the_documented_one(salt, ids):
    expected = [documented_draw(salt, text) for text in ids]
    assert draw_for_ids(salt, ids).tolist() == expected
    assert [draw_one(salt, text) for text in ids] == expected


@pytest.mark.parametrize(
    ("texts", "ids"),
    [
        (["17", "-3"], [17, -3]),
        (["17", "-3"], [17.0, "-3.00"]),
        (["17", "-3"], [" 17\r\n", b"-3"]),
        (["17", "-3"], [Decimal("17.0"), np.int8(-3)]),
        (["17", "-3"], np.array([17, -3], np.float32)),
        (["17", "-3"], np.array([17, -3], ">i4")),
        (["17", "-3"], np.array(["17", "-3"])),
        (["17", "-3"], pd.Categorical([17, -3])),
        (["17", "-3"], pl.Series(["17", "-3"])),
        (["17", "-3"], pd.Series(["0", "17", "-3"])[1:]),
        (["17", "1.5"], np.array([17, 1.5])),
        ([str(2**64 - 1), "0"], np.array([2**64 - 1, 0], np.uint64)),
        ([str(-(2**63)), str(2**63 - 1)], np.array([-(2**63), 2**63 - 1])),
        ([str(2**70), str(2**60 + 1), "1"], [2**70, 2**60 + 1, 1.0]),
        (["True", "1"], [True, 1]),
        (["1.5", "True"], [1.5, True]),
        (["2020-01-02"], [dt.date(2020, 1, 2)]),
        (["2020-01-02"], pd.to_datetime(["2020-01-02"])),
        ([str(uuid.UUID(int=5))], [uuid.UUID(int=5)]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_id_is_its_text_whatever_its_type(texts, ids):
    expected = [documented_draw(SALT, text) for text in texts]
    assert draw_for_ids(SALT, ids).tolist() == expected
    assert [draw_one(SALT, person) for person in ids] == expected


@given(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(0, 10**9), min_size=1))
def test_integers_hash_as_their_digits(ids):
    expected = [documented_draw(SALT, str(person)) for person in ids]
    assert draw_for_ids(SALT, pa.array(ids)).tolist() == expected


@pytest.mark.parametrize(
    ("person", "cause"),
    [
        (2.0**60, "too large to hold every digit"),
        (np.float32(2**24 + 1), "too large to hold every digit"),
        (" ", "1 missing"),
        (np.nan, "1 missing"),
        (object(), "must be text or numbers"),
        (("a", 1), "must be"),
        (np.array([1, 2]), "must be"),
        ("x" * 10_001, "the limit is 10,000"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_id_that_cannot_be_trusted_is_refused(person, cause):
    with pytest.raises(mf.InputError, match=cause):
        draw_one(SALT, person)
    with pytest.raises(mf.InputError, match=cause):
        draw_for_ids(SALT, [person])


@pytest.mark.parametrize("pattern", ["{}", "{}000000", "customer-{:012}-eu"])
def test_neighbouring_ids_and_salts_draw_independently(pattern):
    ids = [pattern.format(n) for n in range(40_000)]
    draws, others = draw_for_ids(SALT, ids), draw_for_ids("1" + SALT[1:], ids)
    for first, second in [(draws[::2], draws[1::2]), (draws, others)]:
        cells = np.histogram2d(first, second, 12, [[0, 1], [0, 1]])[0]
        assert stats.chisquare(cells.ravel()).pvalue > 1e-3
    assert draws[-1] == documented_draw(SALT, ids[-1])


def test_no_draw_picks_an_impossible_option():
    chances = np.array([[0, 0.3, 0, 0.7 - 1e-12, 0], [0, 0, 1, 0, 0], [0.5, 0.25, 0.25, 0, 0]])
    draws = np.array([0, 0.3, 1 - 2**-53])
    picked = pick(chances, np.repeat(np.arange(3), 3), np.tile(draws, 3))
    assert picked.tolist() == [1, 3, 3, 2, 2, 2, 0, 0, 2]


@pytest.fixture
def policy(from_confusions, fit):
    """Its errors are lopsided, so that a draw from the wrong matrix would show."""
    confusions = {
        "a": [[45, 4, 1], [2, 26, 2], [1, 1, 18]],
        "b": [[12, 6, 2], [3, 20, 7], [9, 4, 37]],
    }
    return fit(from_confusions(confusions), loss="macro").policy_


def assert_follows(policy, decisions, predicted, group):
    chances = policy.predict_proba(predicted, sensitive_features=group)
    assert ((chances > 0.05) & (chances < 0.95)).any()
    hits = pd.DataFrame(np.eye(3)[decisions] - chances).groupby([predicted, group]).sum()
    variance = pd.DataFrame(chances * (1 - chances)).groupby([predicted, group]).sum()
    assert (hits.abs() <= 6 * np.sqrt(variance) + 1e-6).all(axis=None)


@pytest.mark.parametrize("draws", [{}, {"random_state": 0}, {"ids": np.arange(100_000)}], ids=list)
def test_decisions_follow_their_probabilities(policy, draws):
    rng = np.random.default_rng(0)  # the same seed as the decisions: they must not track the data
    predicted, group = (rng.random(100_000) * 3).astype(int), rng.choice(["a", "b"], 100_000)
    decisions = policy.predict(predicted, sensitive_features=group, **draws)
    assert_follows(policy, decisions, predicted, group)


def test_single_rows_without_ids_follow_their_probabilities(policy):
    predicted, group = np.zeros(20_000, int), np.full(20_000, "a")
    assert_follows(policy, [policy.decide(0, "a") for _ in predicted], predicted, group)


def test_a_seeded_adjuster_does_not_restart_its_draws(table, fit):
    adjuster = fit(table)
    decisions = [adjuster.predict(["low"], sensitive_features=["A"])[0] for _ in range(2000)]
    shares = [decisions.count(label) / 2000 for label in adjuster.classes_]
    expected = adjuster.predict_proba(["low"], sensitive_features=["A"])[0]
    assert shares == pytest.approx(expected, abs=0.07)


def test_the_same_ids_get_the_same_decisions_in_any_batch(table, fit):
    policy = fit(table).policy_

    def decided(rows, **more):
        return list(
            policy.predict(rows.y_pred, sensitive_features=rows.group, ids=rows.index, **more)
        )

    whole = decided(table)
    assert whole != list(table.y_pred)
    assert decided(table[::-1], random_state=5) == whole[::-1]
    assert [decided(table.iloc[[row]])[0] for row in range(60)] == whole
    assert [policy.decide(r.y_pred, r.group, str(r.Index)) for r in table.itertuples()] == whole


@pytest.mark.parametrize("seeded", [int, np.random.default_rng, np.random.RandomState])
def test_a_seed_repeats_one_call_and_fixes_the_salt(table, fit, seeded):
    rows, adjuster = pd.concat([table] * 9), fit(table)
    one, same, other = (
        list(adjuster.predict(rows.y_pred, sensitive_features=rows.group, random_state=seeded(n)))
        for n in (1, 1, 2)
    )
    assert one == same != other
    one, same, other = (fit(table, random_state=seeded(n)).policy_.salt for n in (1, 1, 2))
    assert one == same != other


def test_numpys_global_generator_is_neither_moved_nor_obeyed(table, fit, audited):
    before = np.random.get_state()  # noqa: NPY002
    adjuster = fit(table, random_state=None)
    adjuster.predict(table.y_pred, sensitive_features=table.group)
    repr([adjuster.outlook(), adjuster.policy_.decide("low", "A"), audited(table)])
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002
    assert fit(table, random_state=None).policy_.salt != adjuster.policy_.salt
