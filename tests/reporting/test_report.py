import html
import pickle
import re

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import multifair as mf
from multifair.reporting.report import report_encoded

pytestmark = pytest.mark.filterwarnings("error")


def report(adjuster, rows, **options):
    return mf.report(adjuster, rows.y_pred, rows.y, sensitive_features=rows.group, **options)


@pytest.fixture
def large(table):
    return pd.concat([table] * 100, ignore_index=True)


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing is most of a small report's time."""
    monkeypatch.setattr("multifair.reporting.report.svg", lambda *_, **__: None)


def test_the_page_has_the_known_figures_in_order(large, read, tmp_path):
    settings = dict(mpl.rcParams)
    result = report(mf.LabelAdjuster(random_state=7), large)
    assert dict(mpl.rcParams) == settings
    top = read(result, "verdict")
    assert top.startswith("Verdict The adjustment helps")
    assert "Gap before 20.0 points" in top
    assert f"Gap to expect after {100 * result.policy.outlook().gap:.1f} points" in top
    assert "Cost in accuracy 10.0 points" in top
    assert "comes only from making one group worse off" in top
    assert "uses the group at decision time" in top and "trusts the labels" in top
    assert "A 3,000 80.0% 60.0% −20.0 B 3,000 60.0% 60.0% 0.0" in read(result, "gains")
    # A's 80% falls to 60% when 2/7 of its predictions are changed.
    assert "changes 14.3% of the model’s decisions, and 50.0% are" in read(result, "changes")
    assert "random_state7" in read(result, "reproduce")
    assert re.findall(r'<section id="(.*?)"', result.html) == [
        *("verdict", "gains", "changes", "constraints", "frontier", "four-fifths", "thin"),
        *("policy", "reproduce", "confusion"),
    ]
    assert result.html.count("<svg") == 3 and "http" not in result.html.replace("http-equiv", "")
    result.save(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == result.html
    assert html.unescape(re.search('srcdoc="(.*?)"', result._repr_html_(), re.S)[1]) == result.html
    assert report(mf.LabelAdjuster(random_state=7), large).html == result.html


@pytest.mark.usefixtures("no_pictures")
class TestWhichPolicy:
    def test_an_unfitted_adjuster_stays_so_and_the_report_holds_the_policy(self, large, read):
        adjuster = mf.LabelAdjuster(random_state=np.random.default_rng(0))
        before = pickle.dumps(adjuster)
        result = report(adjuster, large)
        assert pickle.dumps(adjuster) == before
        assert result.basis == "fitted_here" and "fitted for this report" in read(result)
        assert report(result.policy, large).fingerprint == result.fingerprint

    def test_a_fitted_policy_is_not_refitted_when_its_parameters_have_moved(self, large, fit, read):
        adjuster = fit(mf.LabelAdjuster(), large.y_pred, large.y, large.group)
        result = report(adjuster.set_params(constraint="parity"), large.sample(frac=1))
        assert result.policy is adjuster.policy_ and result.basis == "fit_rows"
        assert "on these same rows" in read(result)
        assert "Term by term This policy" in read(result, "constraints")

    def test_a_partial_fit_is_described_and_left_unsolved(self, large):
        adjuster = mf.LabelAdjuster()
        adjuster.partial_fit(large.y_pred, large.y, sensitive_features=large.group)
        result = report(adjuster, large)
        assert "policy_" not in vars(adjuster) and result.basis == "fit_rows"
        assert result.policy.salt == adjuster.policy_.salt

    def test_other_rows_test_a_loaded_policy(self, large, fit, read, tmp_path):
        fit(mf.LabelAdjuster(), large.y_pred, large.y, large.group).policy_.save(tmp_path / "p")
        policy = mf.load(tmp_path / "p")
        alike = report(policy, large.head(3000))
        assert alike.basis == "other_rows" and "on other rows" in read(alike)
        assert alike.headline == alike.verdict.headline
        # With the groups swapped, the policy weakens the weaker one: 60% right becomes 48.6%.
        swapped = report(policy, large.assign(group=large.group.map({"A": "B", "B": "A"})))
        assert "worse than forecast" in swapped.headline
        assert "Gap after, rows given 31.4 points" in read(swapped, "verdict")
        assert swapped.fingerprint == alike.fingerprint

    def test_other_rows_may_lack_a_group_but_not_bring_one(self, large, fit, read):
        adjuster = fit(mf.LabelAdjuster(), large.y_pred, large.y, large.group)
        text = read(report(adjuster, large[large.group == "A"]))
        assert "Gap after, rows given undefined" in text and not re.search(r"\bnan\b", text)
        with pytest.raises(mf.InputError, match="'C'"):
            report(adjuster, large.assign(group="C"))

    def test_counts_give_the_page_of_their_rows(self, table):
        adjuster = mf.LabelAdjuster(random_state=0)
        counts = adjuster.encode(table.y_pred, table.y, table.group).counts
        assert report_encoded(adjuster, counts).html == report(adjuster, table).html
        with pytest.raises(mf.InputError, match="needs rows with their scores"):
            report_encoded(mf.ScoreAdjuster(), counts)
        with pytest.raises(mf.InputError, match="not str"):
            report("policy.json", table)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_scores_on_their_own_rows_and_on_others(n_classes, scored, fit, read):
    scores, y, group = scored(n_classes)
    adjuster = fit(mf.ScoreAdjuster(tolerance=0.02), scores, y, group)
    own = mf.report(adjuster, scores, y, sensitive_features=group)
    assert own.basis == "fit_rows" and own.html.count("<svg") == n_classes + 1
    policy = adjuster.policy_
    shares = (
        f"{policy.share_changed:.1%} of the model’s decisions, and {policy.share_by_chance:.1%}"
    )
    assert shares in read(own, "changes")

    scores, y, group = scored(n_classes, seed=1)
    other = mf.report(policy, scores, y, sensitive_features=group)
    chances = adjuster.predict_proba(scores, sensitive_features=group)
    gap = mf.audit(y_true=y, y_pred=chances, sensitive_features=group).gap()
    assert f"Gap after, rows given {100 * gap:.1f} points" in read(other, "verdict")
    assert "fitted on the rows given" in read(other, "constraints")


def test_a_score_on_its_own_scale_with_one_threshold(scored, fit, read):
    scores, y, group = scored(2)
    score = 300 + 550 * scores[:, 1]
    policy = fit(mf.ScoreAdjuster(None, single_threshold=True), score, y, group).policy_
    result = mf.report(policy, score, y, sensitive_features=group)
    assert result.basis == "fit_rows"
    assert f"cuts the score at {policy.rule.black_box_cut:.7g}, the best" in read(result)
    assert "the same for all of them" in read(result) and "Not computed" not in read(result)


@pytest.mark.usefixtures("no_pictures")
class TestSettings:
    @pytest.mark.parametrize(
        ("settings", "words"),
        [
            ({"constraint": None}, "No constraint This policy"),
            ({"constraint": "parity", "min_ratio": 0.8}, "at least 80% of the highest’s"),
            ({"tolerance": 0.1, "confidence": 0.9}, "on new people, with 90% confidence"),
            ({"only_classes": "mid", "shrink": True}, "Only decisions for “mid” are compared"),
            ({"tolerance": 0.5}, "holds on new people is about 100%"),
            ({"loss": "macro"}, "each group and class equally"),
            (
                {"loss": [[0, 10, 10], [1, 0, 1], [1, 1, 0]]},
                "“high” from 33.3% to 100",
            ),
        ],
    )
    def test_each_is_put_in_words(self, settings, words, large, read):
        text = read(report(mf.LabelAdjuster(**settings), large))
        assert words in text
        assert "Not computed" not in text and not re.search(r"\bnan\b", text)

    def test_a_floor_that_another_constraint_cannot_meet(self, read):
        rows = mf.datasets.make_predictions(
            4000,
            group_shares=[0.5, 0.5],
            class_shares=[[0.9, 0.1], [0.1, 0.9]],
            confusion=[0.9, 0.85],
            random_state=0,
        ).rows
        text = read(report(mf.LabelAdjuster(min_rate=0.8), rows), "constraints")
        assert text.count("Not possible") == 1 and "true classes. Not possible" in text
        with pytest.raises(mf.InfeasibleError):
            report(mf.LabelAdjuster("parity", min_rate=0.8), rows)

    def test_two_classes_in_words_get_opportunity_both_ways(self, large, read):
        rows = large.replace({"mid": "low"})
        text = read(report(mf.LabelAdjuster(), rows), "constraints")
        assert "Equal opportunity, for “high”" in text and "Equal opportunity, for “low”" in text

    def test_weights_count_as_copies(self, table, read):
        weight = np.where(table.y == table.y_pred, 3, 1)
        weighted = read(report(mf.LabelAdjuster(), table, sample_weight=weight), "gains")
        copies = read(report(mf.LabelAdjuster(), table.loc[table.index.repeat(weight)]), "gains")
        assert re.findall(r"[\d.]+%", weighted) == re.findall(r"[\d.]+%", copies)
        assert "allow for their weights" in weighted

    def test_intersections(self, large, read):
        groups = large[["group"]].assign(age=np.where(large.index < 3000, "old", "young"))
        result = mf.report(mf.LabelAdjuster(), large.y_pred, large.y, sensitive_features=groups)
        assert "A × old 1,500 80.0% 60.0%" in read(result, "gains")
        assert "B × young" in read(result, "thin")

    def test_the_four_fifths_ratio_is_between_groups(self, read):
        decided = [1] * 30 + [0] * 70 + [1] * 60 + [0] * 40
        rows = pd.DataFrame({"y": decided, "y_pred": decided, "group": ["a"] * 100 + ["b"] * 100})
        text = read(report(mf.LabelAdjuster("parity", min_ratio=0.8), rows), "four-fifths")
        assert re.search(r"1 0\.50 Below “a” against “b” 0\.8\d “a” against “b”", text)


def test_empty_cells_are_undefined_and_a_lone_row_is_withheld(table, read):
    rest = table[(table.group == "A") | (table.y == "low")]
    rows = pd.concat([rest, pd.DataFrame([{"y": "mid", "y_pred": "high", "group": "B"}])])
    result = report(mf.LabelAdjuster(), rows.reset_index(drop=True))
    assert "B 0 undefined undefined" in read(result, "gains")
    assert "B 1 too few rows to show" in read(result, "gains")
    assert "mid too few too few" in read(result, "confusion")
    assert "rests on fewer than 3 rows" in read(result, "verdict")
    assert "1 of them has none" in read(result, "thin")
    assert result.html.count(">too few rows</text>") == result.html.count(">no rows</text>") == 2


def test_a_picture_too_large_for_a_page_is_left_out(read):
    rows = mf.datasets.make_predictions(
        6000,
        group_shares=np.ones(60) / 60,
        class_shares=[0.5, 0.5],
        confusion=np.linspace(0.7, 0.9, 60),
        groups=list(range(60)),
        random_state=0,
    ).rows
    result = report(mf.LabelAdjuster("parity", min_ratio=0.8), rows)
    assert "too many groups and classes to draw" in read(result, "gains")
    assert "Every other prediction stands" in read(result, "policy")


def test_a_loaded_score_for_the_first_class_keeps_its_alternatives(read):
    rng = np.random.default_rng(0)
    y, group = rng.integers(2, size=(2, 400))
    scores = rng.normal(-2.0 * y, 1 + group)
    policy = mf.ScoreAdjuster(score_for=0).fit(scores, y, sensitive_features=group).policy_
    assert "Not computed" not in read(mf.report(policy, scores, y, sensitive_features=group))
