import numpy as np
import pytest

from multifair.core.rows import encode_rows
from multifair.tables.columns import Wanted
from multifair.tables.reading import read_counts
from multifair.tables.table import Source


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Count a file in a fresh folder, after writing ``content`` to it if that is given."""
    monkeypatch.chdir(tmp_path)

    def read(content=None, name="t.csv", weight=None, **options):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        wanted = Wanted(true="y", pred="y_pred", groups=("group",), weight=weight)
        return read_counts(Source(name, **options), wanted)

    return read


@pytest.fixture
def assert_counts():
    """Check that counts are those that Python gives for a frame."""

    def check(counts, rows, weight=None):
        expected = encode_rows(rows.y_pred, rows.y, rows.group, weight).counts
        assert (counts.classes, counts.groups) == (expected.classes, expected.groups)
        for total in "rows", "weight", "squares":
            np.testing.assert_allclose(getattr(counts, total), getattr(expected, total))

    return check


@pytest.fixture
def large(monkeypatch):
    """Read every file as a large one is read."""
    monkeypatch.setattr("multifair.tables.opening.MAX_TIDIED_BYTES", 0)


@pytest.fixture(params=["small", "large"])
def any_size(request):
    if request.param == "large":
        request.getfixturevalue("large")
