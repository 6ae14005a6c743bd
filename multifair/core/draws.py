"""The uniform number behind each decision made by chance: hashed from an id, or fresh.

The hash is part of the policy format (docs/policy.md) and must never change.
"""

import re
import secrets
from datetime import datetime
from enum import Enum
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from multifair.core.arrays import Codes, Floats
from multifair.core.columns import Vector, require_same_length, vector
from multifair.core.encoding import refuse_missing
from multifair.core.errors import InputError
from multifair.core.labels import WHOLE_NUMBER, as_label

_MASK = 2**64 - 1
_PADDING = " \t\r\n"
_MAX_ID_BYTES = 10_000
_LOW_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], dtype=np.uint64)
_CHUNK = 32_768  # small enough for the hash's temporaries to stay in cache
_OWN_STREAM = 0x6D756C7469666169
_system_random = secrets.SystemRandom()


def generator(random_state: Any) -> np.random.Generator:
    """A generator that is fresh for None, and never NumPy's global one."""
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    if not isinstance(random_state, int | np.integer) or random_state < 0:
        raise InputError(
            f"random_state must be None, a whole number from 0 up or a NumPy generator, "
            f"not {random_state!r}."
        )
    # Data simulated from the same seed must not share our stream: draws would track the labels.
    return np.random.default_rng([_OWN_STREAM, int(random_state)])


def new_salt(random_state: Any) -> str:
    return generator(random_state).bytes(16).hex()


def _mix(state: Any) -> Any:
    """SplitMix64's finaliser, for a Python int or an array of uint64 alike."""
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9 & _MASK
    state = (state ^ (state >> 27)) * 0x94D049BB133111EB & _MASK
    return state ^ (state >> 31)


def _finish(state: Any, length: Any, salt: str) -> Any:
    return (_mix(_mix(state ^ length) ^ int(salt[16:], 16)) >> 11) * 2.0**-53


def draw_one(salt: str, person: Any) -> float:
    """The draw for one id, or a fresh one for None."""
    if person is None:
        return _system_random.random()  # unlike a seeded generator, safe in forked servers
    text = _id_text(person, "id").strip(_PADDING)
    refuse_missing(not text, "id")
    encoded = (re.sub(WHOLE_NUMBER, r"\1", text) if "." in text else text).encode()
    _refuse_long(len(encoded), "id")
    state = int(salt[:16], 16)
    for start in range(0, len(encoded), 8):
        state = _mix(state ^ int.from_bytes(encoded[start : start + 8], "little"))
    return _finish(state, len(encoded), salt)


def row_draws(n_rows: int, called: str, salt: str, ids: Any, random_state: Any) -> Floats:
    """A uniform number for each row of the argument ``called``: from its id, if there are ids."""
    if ids is None:
        return generator(random_state).random(n_rows)
    draws = draw_for_ids(salt, ids)
    require_same_length({called: range(n_rows), "ids": draws})
    return draws


def draw_for_ids(salt: str, ids: Any) -> Floats:
    """The draw for each id: what `draw_one` gives, a column at a time."""
    texts = _id_texts(vector(ids, "ids"))
    offsets = np.frombuffer(texts.buffers()[1], np.int64, len(texts) + 1, 8 * texts.offset)
    lengths = np.diff(offsets)
    refuse_missing(int((lengths == 0).sum()), "ids")
    _refuse_long(lengths.max(initial=0), "ids")
    padded = np.concatenate(
        [np.frombuffer(texts.buffers()[2] or b"", np.uint8), np.zeros(8, np.uint8)]
    )
    word_at = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    draws = np.empty(len(texts))
    for start in range(0, len(texts), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        draws[chunk] = _hash(salt, word_at, offsets[:-1][chunk], lengths[chunk])
    return draws


def _refuse_long(length: int, name: str) -> None:
    if length > _MAX_ID_BYTES:
        raise InputError(
            f"{name} has a value of {length:,} bytes; the limit is {_MAX_ID_BYTES:,}. "
            "Use a shorter key."
        )


def _hash(salt: str, word_at: Any, starts: Codes, lengths: Codes) -> Floats:
    state = np.full(len(starts), int(salt[:16], 16), dtype=np.uint64)
    shortest = lengths.min()
    for done in range(0, lengths.max(), 8):
        rows = slice(None) if done < shortest else np.flatnonzero(lengths > done)
        word = word_at[starts[rows] + done] & _LOW_BYTES.take(lengths[rows] - done, mode="clip")
        state[rows] = _mix(state[rows] ^ word)
    return _finish(state, lengths.astype(np.uint64), salt)


def _id_texts(column: Vector) -> Any:
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # mixed or unusual types
        array = pa.nulls(0)
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    refuse_missing(array.null_count, "ids")
    if pa.types.is_floating(array.type) and _are_whole(np.asarray(array)):
        array = array.cast(pa.int64())
    if pa.types.is_integer(array.type):
        return array.cast(pa.large_string())
    if array.type not in (pa.string(), pa.large_string()):
        refuse_missing(int(pd.isna(column).sum()), "ids")
        array = pa.array([_id_text(person, "ids") for person in column], pa.large_string())
    texts = pc.ascii_trim(array.cast(pa.large_string()), _PADDING)
    if b"." in (texts.buffers()[2] or pa.py_buffer(b"")).to_pybytes():
        texts = pc.replace_substring_regex(texts, WHOLE_NUMBER, r"\1")
    return texts


def _are_whole(values: Any) -> bool:
    """Whether floats are whole numbers, small enough for their type to hold every digit."""
    exact_below = 2.0 ** (np.finfo(values.dtype).nmant + 1)
    return bool(((values == np.floor(values)) & (abs(values) < exact_below)).all())


def _id_text(person: Any, name: str) -> str:
    if type(person) in (str, int):
        return str(person)
    if isinstance(person, Enum):
        return _id_text(person.value, name)
    if isinstance(person, pa.Scalar):
        return _id_text(person.as_py(), name)
    refuse_missing(pd.isna(person) is True, name)
    if isinstance(person, bytes | np.datetime64 | datetime):
        return str(as_label(person))
    # An object with no text of its own prints its address, or a repr that releases may change.
    has_text = isinstance(person, int | float) or type(person).__str__ is not object.__str__
    if not has_text or np.ndim(person) > 0:
        raise InputError(
            f"{name} must be text or numbers, not {type(person).__name__}. "
            "Join a key of several parts into one text."
        )
    if isinstance(person, float | np.floating) and person == np.floor(person):
        if not _are_whole(np.asarray(person)):
            raise InputError(
                f"{name} has {person}, a float too large to hold every digit of an id. "
                "Read ids as text or as integers."
            )
        return str(int(person))
    return str(person)


def thresholds(probabilities: Floats) -> Floats:
    """``[..., class]``: a draw decides the first class whose threshold is above it."""
    cumulative = probabilities.cumsum(axis=-1)
    # Rounding must not leave room for a draw to fall past the last possible class.
    return np.where(cumulative >= cumulative[..., -1:], np.inf, cumulative)


def pick(probabilities: Floats, case: Codes, draws: Floats) -> Codes:
    """For each row, the option that its draw picks from ``probabilities[case[row], option]``."""
    possible = probabilities > 0
    width = possible.sum(axis=1).max()
    # Optimal policies are sparse, so compare only against the options that can happen.
    options = np.argsort(~possible, axis=1, kind="stable")[:, :width]
    limits = np.take_along_axis(thresholds(probabilities), options, axis=1)
    limits[~np.take_along_axis(possible, options, axis=1)] = np.inf
    decisions = np.empty(len(case), dtype=np.intp)
    for start in range(0, len(case), _CHUNK):
        chunk = slice(start, start + _CHUNK)
        position = case[chunk] * width
        for limit in limits.T[:-1]:
            position += draws[chunk] >= limit.take(case[chunk])
        options.take(position, out=decisions[chunk], mode="clip")
    return decisions
