from itertools import combinations

import matplotlib as mpl
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import pyplot
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Polygon, StepPatch
from matplotlib.text import Text
from scipy.optimize import linprog
from sklearn.metrics import roc_curve

import multifair as mf
from multifair.reporting.plots.style import fitted

plots = mf.plots
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def audit(rows):
    return mf.audit(y_true=rows.y, y_pred=rows.y_pred, sensitive_features=rows.group)


def bare():
    return Figure().add_subplot()


def drawn_texts(ax):
    FigureCanvasAgg(ax.figure).draw()
    return [text for text in ax.findobj(Text) if text.get_visible() and text.get_text()]


@pytest.fixture
def adjuster(table, fit):
    return fit(mf.LabelAdjuster(), table.y_pred, table.y, table.group)


def test_each_plot_draws_on_the_given_axes_and_touches_nothing_else(table, adjuster, monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda: pytest.fail("show was called"))
    rows = {"predictions": table.y_pred, "y": table.y, "sensitive_features": table.group}
    before, figures = dict(mpl.rcParams), pyplot.get_fignums()
    for draw in [
        audit(table).plot,
        adjuster.policy_.plot,
        mf.validate(adjuster, **rows, cv=2).plot,
        mf.validate([adjuster, mf.LabelAdjuster("parity")], **rows, cv=2).plot,
        mf.frontier(adjuster, **rows).plot,
        lambda ax: plots.plot_confusion(adjuster, ax=ax),
        lambda ax: plots.plot_regions(adjuster, ax=ax),
    ]:
        ax = bare()
        assert draw(ax=ax) is ax and ax.has_data() and ax.figure.axes == [ax]
    assert dict(mpl.rcParams) == before and pyplot.get_fignums() == figures


def test_without_axes_a_pyplot_figure_is_made(adjuster):
    ax = adjuster.policy_.plot()
    assert ax.figure is pyplot.gcf()
    pyplot.close(ax.figure)


def test_the_matrices_hold_the_rates_before_and_after(adjuster):
    meshes = plots.plot_confusion(adjuster, ax=bare()).findobj(QuadMesh)
    diagonals = [np.diag(mesh.get_array().reshape(3, 3)).mean() for mesh in meshes]
    assert diagonals == pytest.approx([0.8, 0.6, 0.6, 0.6])
    meshes = plots.plot_policy(adjuster, bare()).findobj(QuadMesh)
    assert np.allclose([mesh.get_array() for mesh in meshes], adjuster.policy_.rule.table)


def test_the_rates_are_marked_where_their_ticks_say(table, adjuster):
    ax = plots.plot_rates(adjuster, ax=bare())
    shown = [float(label.get_text().rstrip("%")) / 100 for label in ax.get_xticklabels()]
    marks = np.interp([line.get_xdata()[0] for line in ax.lines], ax.get_xticks(), shown)
    assert marks == pytest.approx([0.8, 0.6, 0.6, 0.6])
    low, high = ax.collections[1].get_segments()[0][:, 0]
    assert (low, high) == pytest.approx((0.490, 0.943), abs=1e-3)  # Wilson's, for 8 of 10


def test_the_frontier_marks_the_model_and_the_choice(table):
    rows = table.y_pred, table.y
    curve = mf.frontier(
        mf.LabelAdjuster(), *rows, sensitive_features=table.group, held_out=(*rows, table.group)
    )
    ax = curve.plot(bare(), chosen=curve.pick(tolerance=0.1))
    lines = {line.get_label(): line.get_xydata() for line in ax.lines}
    assert np.allclose(lines["Unadjusted model"], [0.2, 0.7])
    assert np.allclose(lines["Chosen, fit rows"], [0.1, 0.65])
    assert np.allclose(lines["Held-out rows"], [[0, 0.6], [0.2, 0.7]])


@settings(max_examples=8)
@given(seed=st.integers(0, 1000), false_rate=st.floats(0.05, 0.95))
def test_a_region_reaches_as_far_as_a_linear_program_does(fit, seed, false_rate):
    y, predicted, group = np.random.default_rng(seed).integers([[4], [4], [2]], size=(3, 300))
    adjuster = fit(mf.LabelAdjuster("parity"), predicted, y, group)
    counts = adjuster.counts_.weight[0]
    hits, false = counts[0] / counts[0].sum(), counts[1:].sum(axis=0) / counts[1:].sum()
    best = -linprog(-hits, A_eq=[false], b_eq=[false_rate], bounds=(0, 1)).fun
    ax = plots.plot_regions(adjuster, classes=0, ax=bare())
    # A mark below the diagonal is a corner too, but not of the upper edge.
    corners = next(p for p in ax.patches if isinstance(p, Polygon)).get_xy()
    corners = corners[corners[:, 1] >= corners[:, 0] - 1e-9]
    corners = corners[np.argsort(corners.sum(axis=1))]
    assert np.interp(false_rate, *corners.T) == pytest.approx(best, abs=1e-6)


def test_with_scored_rows_a_region_is_the_hull_of_the_roc_curve(scored, fit):
    scores, y, group = scored(2)
    adjuster = fit(mf.ScoreAdjuster(), scores, y, group)
    ax = plots.plot_regions(adjuster, scores, y, sensitive_features=group, ax=bare())
    corners = next(p for p in ax.patches if isinstance(p, Polygon)).get_xy()
    curve = np.column_stack(roc_curve(y[group == "a"], scores[group == "a", 1])[:2])
    for slope in 0.2, 1, 5:
        assert (corners @ [-slope, 1]).max() == pytest.approx((curve @ [-slope, 1]).max())


def test_the_steps_of_a_threshold_policy_are_its_chances(scored, fit):
    scores, y, group = scored(2)
    adjuster = fit(mf.ScoreAdjuster(), scores[:, 1], y, group)
    heights, edges, floor = adjuster.policy_.plot(bare()).findobj(StepPatch)[0].get_data()
    middles = (edges[1:] + edges[:-1]) / 2
    chances = adjuster.predict_proba(middles, sensitive_features=["a"] * len(middles))[:, 1]
    assert (floor - heights) / 0.8 == pytest.approx(chances)


def test_the_rules_of_a_mixture_fill_each_groups_bar(scored, fit):
    adjuster = fit(mf.ScoreAdjuster(), *scored(3))
    bars = adjuster.policy_.plot(bare()).patches
    assert sum(bar.get_width() for bar in bars) == pytest.approx(2)
    assert max(bar.get_x() + bar.get_width() for bar in bars) == pytest.approx(1)


@pytest.mark.parametrize("plot", ["rates", "confusion", "policy", "regions"])
def test_labels_stay_text(plot, table, fit):
    names = {"low": "$\\frac{$", "mid": "<b>", "high": "Ωж", "A": "_first", "B": "$a_^$"}
    rows = table.replace(names)
    adjuster = fit(mf.LabelAdjuster(), rows.y_pred, rows.y, rows.group)
    ax = getattr(plots, f"plot_{plot}")(adjuster, ax=Figure())
    shown = " ".join(text.get_text() for text in drawn_texts(ax))
    assert all(name in shown for name in names.values())


@pytest.mark.parametrize("plot", ["rates", "confusion", "policy", "regions"])
def test_no_text_overlaps_or_is_clipped_with_many_long_labels(plot, crowded, fit):
    adjuster = fit(mf.LabelAdjuster("opportunity"), crowded.y_pred, crowded.y, crowded.group)
    ax = getattr(plots, f"plot_{plot}")(adjuster, ax=Figure())
    texts = drawn_texts(ax)
    assert min(text.get_fontsize() for text in texts) >= 6
    boxes = np.array([text.get_window_extent().extents for text in texts])
    assert (boxes[:, :2] >= 0).all() and (boxes[:, 2:] <= ax.figure.bbox.max).all()
    reaches = (boxes[:, None, :2] < boxes[None, :, 2:] - 1).all(axis=-1)
    clashes = np.argwhere(np.triu(reaches & reaches.T, 1))
    assert [(texts[i].get_text(), texts[j].get_text()) for i, j in clashes] == []


@given(st.lists(st.text("ab 漢\n", min_size=1, max_size=60), unique=True), st.integers(10, 30))
def test_shortened_labels_fit_and_can_be_told_apart(labels, width):
    shown = fitted(labels, width, 2)
    assert all(a != b for a, b in combinations(shown, 2))
    assert all(text.count("\n") < 2 for text in shown)
    assert all(len(line) <= width for text in shown for line in text.split("\n"))


def test_wrong_arguments_are_named(table, adjuster):
    for call, words in [
        (lambda: plots.plot_policy(mf.LabelAdjuster()), "Fit it first"),
        (lambda: plots.plot_rates(table), "not DataFrame"),
        (lambda: plots.plot_rates(audit(table), bare()), "as ax="),
        (lambda: plots.plot_rates(adjuster, rate="recall"), "'recall'"),
        (lambda: plots.plot_frontier(adjuster), "multifair.frontier"),
        (lambda: plots.plot_regions(adjuster, table.y_pred), "all of predictions"),
        (lambda: plots.plot_policy(adjuster, ax=[bare(), bare()]), "one matplotlib Axes"),
    ]:
        with pytest.raises(mf.InputError, match=words):
            call()


def test_drift_is_drawn_at_its_size_with_the_largest_first():
    y, group = [0, 1] * 200, ["$a$"] * 200 + ["_b"] * 200
    adjuster = mf.LabelAdjuster().fit(y, y, sensitive_features=group)
    drift = mf.monitor(adjuster, y[:200] + [0] * 200, sensitive_features=group)
    ax = drift.plot(bare())
    drifted = next(line for line in ax.lines if line.get_marker() == "D")
    assert sorted(drifted.get_xdata()) == sorted(drift.moved["change"])
    assert ax.get_yticklabels()[0].get_text().startswith("group _b: Pr(")
