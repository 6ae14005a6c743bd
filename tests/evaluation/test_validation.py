import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

import multifair as mf
from multifair import datasets
from multifair.core.rows import encode_rows
from multifair.evaluation.folds import stratified

pytestmark = pytest.mark.filterwarnings("ignore::multifair.FairnessWarning")


@pytest.fixture(scope="module")
def rows():
    return datasets.make_scenario(3000, bias="high_one", random_state=0).rows


def validate(rows, adjuster=None, **options):
    adjuster = mf.LabelAdjuster(random_state=0) if adjuster is None else adjuster
    return mf.validate(adjuster, rows.y_pred, rows.y, sensitive_features=rows.group, **options)


@pytest.mark.parametrize("cv", [KFold(3), TimeSeriesSplit(3), GroupKFold(3)], ids=repr)
def test_out_of_sample_is_what_a_loop_by_hand_gives(cv, rows, fit):
    people = np.arange(len(rows)) // 10 if isinstance(cv, GroupKFold) else None
    weight = np.random.default_rng(0).integers(0, 4, len(rows))
    tested, decided = [], []
    for train, test in cv.split(rows, groups=people):
        adjuster, held = fit(rows.iloc[train], weight[train]), rows.iloc[test]
        tested.append(held.assign(weight=weight[test]))
        decided.append(adjuster.predict_proba(held.y_pred, sensitive_features=held.group))
    held = pd.concat(tested)
    expected = mf.audit(
        y_true=held.y,
        y_pred=np.vstack(decided),
        sensitive_features=held.group,
        sample_weight=held.weight,
    )
    found = validate(rows, cv=cv, groups=people, sample_weight=weight).table.loc["out_of_sample"]
    assert found.accuracy_after == pytest.approx(expected.accuracy)
    assert found.gap_after == pytest.approx(expected.gap())
    assert found.mean_gap_after == pytest.approx(expected.mean_gap())
    assert found.accuracy_change == pytest.approx(found.accuracy_after / found.accuracy_before - 1)


@pytest.mark.parametrize("from_counts", [False, True])
def test_folds_share_out_every_row_and_every_cell_evenly(from_counts, rows):
    data = encode_rows(rows.y_pred, rows.y, rows.group)
    folds = list(stratified(data.counts if from_counts else data, 7, np.random.default_rng(0)))
    tests = np.array([test.counts.rows for _, test in folds])
    np.testing.assert_array_equal(tests.sum(axis=0), data.counts.rows)
    assert np.ptp(tests.sum(axis=-1), axis=0).max() == 1
    assert np.ptp(tests, axis=0).max() > 1  # predictions are dealt by chance
    for train, test in folds:
        np.testing.assert_array_equal(train.counts.rows + test.counts.rows, data.counts.rows)


def test_the_outlook_lies_between_pooled_and_single_folds(predictions):
    result = validate(predictions("cannabis"), repeats=3)
    gap = result.table.gap_after
    assert gap.in_sample < 1e-6 < gap.out_of_sample < gap.outlook < result.folds.gap_after.mean()
    assert gap.outlook == pytest.approx(0.10, abs=0.01)
    assert len(result.folds) == 15
    assert "Rely on the outlook" in repr(result)


def test_an_unstable_fit_is_called_so(predictions, rows):
    result = validate(predictions("bar"), mf.LabelAdjuster(loss="macro", random_state=0), repeats=5)
    assert "unstable" in repr(result)
    assert "unstable" not in repr(validate(rows))


def test_several_adjusters_get_the_same_folds_and_stay_unfitted(rows):
    adjusters = {"exact": mf.LabelAdjuster(), "loose": mf.LabelAdjuster(tolerance=0.2)}
    result = validate(rows, adjusters)
    exact, loose = result.folds.loc["exact"], result.folds.loc["loose"]
    assert exact.accuracy_before.equals(loose.accuracy_before)
    assert (exact.accuracy_after < loose.accuracy_after).all()
    assert not hasattr(adjusters["exact"], "policy_")


@pytest.mark.parametrize("cv", [5, KFold(5)], ids=repr)
def test_sampled_decisions_are_repeatable_and_near_their_expectation(cv, rows):
    sampled = validate(rows, cv=cv, sample=True).table
    assert sampled.equals(validate(rows, cv=cv, sample=True).table)
    assert sampled.gap_after.in_sample > 0.001
    expected = validate(rows, cv=cv).table
    np.testing.assert_allclose(sampled.accuracy_after, expected.accuracy_after, atol=0.02)


def test_a_group_too_rare_for_the_folds_is_named(rows):
    rare = rows.assign(group=np.where(rows.index < 3, "tiny", rows.group))
    with pytest.raises(mf.InputError, match="cv=5 folds: group 'tiny' has 3"):
        validate(rare)
    with pytest.raises(mf.InputError, match="no training rows of group 'tiny'"):
        validate(rare, cv=KFold(2))


@pytest.mark.parametrize("options", [{"cv": 1}, {"cv": "five"}, {"cv": []}, {"repeats": 0}])
def test_bad_options_are_named(options, rows):
    with pytest.raises(mf.InputError, match=next(iter(options))):
        validate(rows, **options)


@pytest.mark.filterwarnings("ignore:The groups parameter")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": [(np.arange(60), np.arange(10))]}, "tests on rows that it trains on"),
        ({"cv": [(np.arange(60), [99])]}, "positions"),
        ({"cv": [1, 2]}, "positions"),
        ({"cv": KFold(3), "groups": np.arange(60) % 10}, "both sides"),
        ({"groups": np.arange(60) // 30}, "not the sensitive feature"),
        ({"groups": [None, *range(59)]}, "groups has 1 missing"),
    ],
)
def test_folds_that_leak_or_cannot_be_made_are_refused(options, message, table):
    with pytest.raises(mf.InputError, match=message):
        mf.validate(
            mf.LabelAdjuster(), table.y_pred, table.y, sensitive_features=table.group, **options
        )


def test_a_floor_that_only_a_fold_misses_is_blamed_on_the_fold(table):
    adjuster = mf.LabelAdjuster(min_rate=0.6, random_state=0)
    with pytest.raises(mf.InfeasibleError, match="All the rows can be fitted, but not"):
        mf.validate(adjuster, table.y_pred, table.y, sensitive_features=table.group)


def test_groups_in_another_order_than_any_argument_are_refused():
    y, people = np.arange(40) % 2, pd.Series(np.arange(40) // 2)
    with pytest.raises(mf.InputError, match="index of groups differs"):
        mf.validate(
            mf.LabelAdjuster(), pd.Series(y), y, sensitive_features=y * 0, groups=people[::-1]
        )
