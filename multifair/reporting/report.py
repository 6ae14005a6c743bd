"""One self-contained page for the person who signs off."""

import html
from dataclasses import dataclass
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2

from multifair.adjusters.base import Encoded
from multifair.core.atomic import write_text
from multifair.core.display import as_text
from multifair.core.mixture_rule import MixtureRule
from multifair.core.policy import Policy
from multifair.evaluation.verdict import Verdict, verdict
from multifair.reporting import alternatives, evidence, gains, plots, wording
from multifair.reporting.effects import FEWEST_SHOWN
from multifair.reporting.figures import svg
from multifair.reporting.plots.matrices import draw_moves
from multifair.reporting.subject import (
    Basis,
    Subject,
    existing_policy,
    is_one_threshold,
    subject_of,
)
from multifair.reporting.summary import STANDING, summarise


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The result of `report`.

    Attributes
    ----------
    html : str
        The whole page.
    policy : Policy
        The policy that it describes: the one to save and ship.
    basis : {"fitted_here", "fit_rows", "other_rows"}
        Whether the policy was fitted for this report, had been fitted on the same rows, or had
        been fitted on others.
    verdict : Verdict
        On the policy, from its fit rows.
    headline : str
        The page's first sentence: the verdict's, unless other rows contradict it.
    fingerprint : str
        Printed on the page. It is the same for any policy with the same rule.
    """

    html: str
    policy: Policy
    basis: Basis
    verdict: Verdict
    headline: str
    fingerprint: str

    def save(self, path: str | PathLike[str]) -> None:
        """Write the page. The file appears whole or not at all."""
        write_text(path, self.html)

    def __repr__(self) -> str:
        return as_text([f"Report: {self.headline} Write the page with .save('report.html')."])

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        return (
            '<div><iframe title="Fairness report" sandbox style="width:100%;height:800px;border:0" '
            f'srcdoc="{html.escape(self.html)}"></iframe></div>'
        )


def report(
    adjuster: Any, predictions: Any, y: Any, *, sensitive_features: Any, sample_weight: Any = None
) -> Report:
    """Describe a policy for a reviewer, in one HTML page that holds no individual's row.

    Parameters
    ----------
    adjuster : adjuster or Policy
        It is not changed. A fitted adjuster or a policy is described as it is, and the page says
        whether the rows are those it was fitted on. Otherwise a copy is fitted on the rows, and
        the result's ``policy`` is the one to ship.
    predictions, y, sensitive_features, sample_weight : array-like
        As for ``fit``.

    Examples
    --------
    >>> from multifair import LabelAdjuster, datasets
    >>> rows = datasets.make_scenario(5000, bias="high_one", random_state=0).rows
    >>> page = report(LabelAdjuster(), rows.y_pred, rows.y, sensitive_features=rows.group)
    >>> page.basis, page.verdict.kind
    ('fitted_here', 'helps')
    >>> page.save("report.html")  # doctest: +SKIP
    """
    policy = existing_policy(adjuster)
    encode = adjuster.gather if policy is None else policy.read_labelled
    data = encode(predictions, y, sensitive_features, sample_weight)
    return _written(subject_of(adjuster, data, policy), adjuster)


def report_encoded(adjuster: Any, data: Encoded) -> Report:
    """`report`, from encoded rows; or, for labels, from their counts."""
    return _written(subject_of(adjuster, data, existing_policy(adjuster)), adjuster)


def _written(subject: Subject, given: Any) -> Report:
    policy, effects = subject.policy, subject.effects
    judged = verdict(policy)
    summary = summarise(subject, judged)
    curve = alternatives.curve(subject)
    is_parity = policy.settings.constraint == "parity"
    rate = "selection_rate" if is_parity else "detection_rate"
    audits = (effects.before, effects.after) if is_parity else effects.discreet
    page = _template().render(
        subject=subject,
        policy=policy,
        counts=effects.before.counts,
        verdict=judged,
        summary=summary,
        gains=gains.gains_of(effects),
        ratios=gains.four_fifths(effects),
        options=alternatives.options(subject, judged),
        like_for_like=alternatives.is_like_for_like(subject),
        curve=curve,
        stops=alternatives.stops(curve),
        thin=evidence.thin_cells(policy),
        confusion=evidence.confusion(effects),
        overrulings=evidence.overrulings(policy),
        parameters=evidence.settings(subject, getattr(given, "random_state", None)),
        columns=evidence.columns(subject),
        versions=evidence.versions(),
        rates_figure=svg(plots.plot_rates, *audits, rate=rate),
        frontier_figure=not isinstance(curve, str)
        and svg(plots.plot_frontier, curve, chosen=policy),
        policy_figure=svg(plots.plot_policy, policy),
        moves_figure=isinstance(policy.rule, MixtureRule)
        and svg(draw_moves, effects.moves, policy.counts),
        one_threshold=is_one_threshold(policy),
    )
    return Report(page, policy, subject.basis, judged, summary.headline, subject.fingerprint)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = wording.name, wording.quoted, wording.percent, wording.points, wording.signed
    environment.filters |= {each.__name__: each for each in filters}
    environment.filters |= {"count": "{:,.0f}".format, "score": "{:.7g}".format}
    environment.globals |= {"wording": wording, "STANDING": STANDING, "THIN": evidence.THIN}
    environment.globals["FEWEST_SHOWN"] = FEWEST_SHOWN
    return environment.get_template("report.html")
