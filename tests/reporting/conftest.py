import re
import warnings
from html.parser import HTMLParser

import numpy as np
import pytest

import multifair as mf


class _Text(HTMLParser):
    def __init__(self):
        super().__init__()
        self.parts = []

    def handle_data(self, data):
        self.parts.append(data)


@pytest.fixture(scope="session")
def read():
    """The words of a report, or of one of its sections, without the pictures."""

    def words(report, section=None):
        page = re.sub(r"<(svg|style).*?</\1>", "", report.html, flags=re.DOTALL)
        if section:
            page = page.split(f'<section id="{section}">')[1].split("</section>")[0]
        parser = _Text()
        parser.feed(re.sub(r"</t[dh]>", " ", page))
        return " ".join("".join(parser.parts).split())

    return words


@pytest.fixture(scope="session")
def fit():
    def fitted(adjuster, predictions, y, group):
        with warnings.catch_warnings(action="ignore", category=mf.FairnessWarning):
            return adjuster.fit(predictions, y, sensitive_features=group)

    return fitted


@pytest.fixture(scope="session")
def scored():
    """Scores, true classes and groups, from a model that is noisier in group b."""

    def make(n_classes, n_rows=1500, seed=0):
        rng = np.random.default_rng(seed)
        y, group = rng.integers(n_classes, size=n_rows), rng.choice(["a", "b"], n_rows)
        signal = np.where(group == "a", 2.5, 1.0)[:, None] * np.eye(n_classes)[y]
        odds = np.exp(signal + rng.normal(size=signal.shape))
        return odds / odds.sum(axis=1, keepdims=True), y, group

    return make


@pytest.fixture(scope="session")
def crowded():
    """Rows of 14 classes and 6 groups, whose long names differ only in the middle or at the end."""
    return mf.datasets.make_predictions(
        20_000,
        group_shares=[0.4, 0.2, 0.15, 0.1, 0.1, 0.05],
        class_shares=np.ones(14) / 14,
        confusion=[0.98, 0.96, 0.94, 0.97, 0.95, 0.99],
        classes=[f"Installation, maintenance and repair occupations, grade {i}" for i in range(14)],
        groups=[f"Native_Hawaiian_or_Other_{i}_Pacific_Islander_alone_or_mixed" for i in range(6)],
        random_state=0,
    ).rows
