import numpy as np
import pandas as pd
import pytest

import multifair as mf

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")


@pytest.mark.parametrize(
    ("copies", "parameters", "kind"),
    [
        (100, {}, "helps"),
        (1, {}, "noise"),
        (100, {"tolerance": 0.3}, "unchanged"),
        (100, {"tolerance": 0.19}, "no_help"),
        (100, {"loss": (1 - np.eye(3)) * [[1], [1], [10]]}, "collapsed"),
    ],
)
def test_each_kind(copies, parameters, kind, table, fit):
    assert mf.verdict(fit(pd.concat([table] * copies), **parameters)).kind == kind


def test_a_small_table_is_not_said_to_be_fair(predictions, fit):
    verdict = mf.verdict(fit(predictions("cannabis"), random_state=0))
    assert verdict.kind == "noise"
    assert "On new people expect 0.10" in repr(verdict)


def test_numeric_labels_print_plainly(table, fit):
    numbered = table.replace({"low": 0, "mid": 1, "high": 2}).astype({"y": int, "y_pred": int})
    assert "np." not in repr(mf.verdict(fit(numbered)))


def test_an_unfitted_adjuster_is_refused():
    with pytest.raises(mf.InputError, match="Fit it first"):
        mf.verdict(mf.LabelAdjuster())
