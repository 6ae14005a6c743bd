"""Turn a column of dates into the day, week, month, quarter or year that each row falls in."""

from typing import Any

import numpy as np
import pandas as pd

from multifair.core.arrays import Codes
from multifair.core.columns import vector
from multifair.core.encoding import refuse_missing
from multifair.core.errors import InputError
from multifair.core.labels import listed

PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}


def encode_periods(dates: Any, period: str) -> Codes:
    """Each row's period, as pandas numbers them. A time counts on the date that it shows."""
    column = pd.Series(vector(dates, "dates"), copy=False)
    if column.dtype.kind == "M":
        stamps = pd.DatetimeIndex(column).tz_localize(None)
        codes, days = pd.factorize(stamps.to_numpy().astype("datetime64[D]").astype("M8[s]"))
        refuse_missing(int((codes < 0).sum()), "dates")
    else:
        codes, distinct = pd.factorize(column)
        texts = pd.Series(distinct).astype(str).str.strip()
        refuse_missing(int(np.append(texts == "", True)[codes].sum()), "dates")
        without_time = texts.str.replace(r"[T ]\d\d?:.*", "", regex=True)
        days = pd.to_datetime(without_time, format="ISO8601", errors="coerce")
        if days.isna().any():
            raise InputError(
                f"dates has {listed(texts[days.isna()][:3])}. Write dates year first, as in "
                "2025-03-31, or pass them as dates: 03/04/2025 could be in March or in April."
            )
    return pd.DatetimeIndex(days).to_period(PERIODS[period]).asi8.take(codes)


def period_names(numbers: Codes, period: str) -> list[str]:
    """Such as 2025-03, or 2025-03-03/2025-03-09 for a week, which starts on Monday."""
    return pd.PeriodIndex.from_ordinals(numbers, freq=PERIODS[period]).astype(str).tolist()
