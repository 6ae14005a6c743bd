import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    folder = os.environ.get("MULTIFAIR_DATA")
    if not folder:
        pytest.skip("MULTIFAIR_DATA is not set, so the real data sets are not available")
    return Path(folder)


@pytest.fixture(scope="session")
def predictions(data_folder):
    """Load a real prediction table by name: columns y, y_pred, group and p_<class>."""

    def load(name):
        return pd.read_csv(next((data_folder / "predictions").glob(f"{name}.csv*")))

    return load


@pytest.fixture
def table():
    """Ten rows for each group and true class: A is right 8 times, B 6 times."""
    classes = ["low", "mid", "high"]
    rows = [
        (true, predicted, group)
        for group, right, wrong in [("A", 8, 1), ("B", 6, 2)]
        for true in classes
        for predicted in classes
        for _ in range(right if true == predicted else wrong)
    ]
    return pd.DataFrame(rows, columns=["y", "y_pred", "group"])
