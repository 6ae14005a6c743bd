import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from multifair.core.factorize import SAMPLE, factorize

TYPES = ["?", "i1", "u1", "i2", "i8", ">i4", "u8", "f2", "f4", "f8", "U1", "U9"]


def assert_numbers(column):
    codes, distinct = factorize(column)
    present = ~pd.isna(column)
    assert ((codes >= 0) == present).all()
    assert np.asarray(distinct)[codes[present]].tolist() == column[present].tolist()
    assert len(distinct) == len(set(column[present].tolist()))


@pytest.mark.parametrize("dtype", TYPES)
@given(data=st.data())
def test_codes_and_values_give_the_column_back(dtype, data):
    text = {"alphabet": "ab \xe9\u4e2d"} if dtype[0] == "U" else None
    values = data.draw(arrays.arrays(dtype, st.integers(1, 6), elements=text))
    # The last value first appears after the rows that are sampled.
    column = np.concatenate([np.resize(values[:-1], SAMPLE + 1), values[-1:]]).astype(dtype)
    assert_numbers(values)
    assert_numbers(column)
    assert_numbers(column.astype(object) if text else column[::-1])


def test_equal_objects_at_different_addresses_are_one_value():
    values = np.array([1000, 1000.0, "ab", "".join("ab"), None, int("1000")], dtype=object)
    assert_numbers(np.tile(values, SAMPLE))
    assert_numbers(np.tile(values, 3 * SAMPLE)[::5])


def test_texts_that_share_a_hash_stay_apart():
    texts = np.random.default_rng(0).integers(0x4E00, 0x9000, (300_000, 3), np.uint32).view("U3")
    assert len(factorize(texts.ravel())[1]) == len(np.unique(texts))
