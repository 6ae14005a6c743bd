import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

import multifair as mf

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


@pytest.fixture
def fit():
    """Fit a label adjuster on a frame with the columns y, y_pred and group."""

    def fitted(frame, sample_weight=None, **parameters):
        return mf.LabelAdjuster(**{"random_state": 0, **parameters}).fit(
            frame.y_pred, frame.y, sensitive_features=frame.group, sample_weight=sample_weight
        )

    return fitted


@pytest.fixture
def audited():
    """Audit such a frame: as it is, or in expectation after an adjuster or a policy."""

    def audit(frame, after=None, sample_weight=None):
        decisions = frame.y_pred
        if after is not None:
            chances = after.predict_proba(frame.y_pred, sensitive_features=frame.group)
            decisions = pd.DataFrame(chances, frame.index, after.classes_)
        return mf.audit(
            y_true=frame.y,
            y_pred=decisions,
            sensitive_features=frame.group,
            sample_weight=sample_weight,
        )

    return audit


@pytest.fixture
def from_confusions():
    """Such a frame, from each group's ``[true, predicted]`` counts."""

    def frame(confusions):
        rows = [
            (true, predicted, group)
            for group, matrix in confusions.items()
            for true, row in enumerate(matrix)
            for predicted, count in enumerate(row)
            for _ in range(count)
        ]
        return pd.DataFrame(rows, columns=["y", "y_pred", "group"])

    return frame
