"""Where the information went."""

import math

import numpy as np

from epident.identifiability.estimator import Analysis
from epident.identifiability.plan import PlanAnalysis
from epident.report.charts import BLUE, GREEN, GREY, ORANGE, Axis, Bars, Chart, Mark
from epident.report.information.verdicts import say_se
from epident.report.page import Block, Figure, Section, Table

SHARES_CAPTION = (
    "The whole bar is the information that complete data would give, with everyone's disease times "
    "and contact histories known."
)

_VIEWS_CAPTION = (
    "Standard errors if more were known: true states and links at the same rounds (no error), "
    "everyone's disease times (times known), or those and all contact histories (all known)."
)
_SHARE = Axis(limits=(0, 1), is_percent=True, ticks=4)


def losses_section(plan: PlanAnalysis) -> Section:
    estimate = plan.estimate
    blocks: list[Block] = (
        [Figure(charts, SHARES_CAPTION)] if (charts := share_charts(estimate)) else []
    )
    views = {name: plan.better_views(name) for name in estimate.profiles}
    perfect = {n: v["error_free"] for n, v in views.items() if "error_free" in v}
    if names := [name for name, profile in perfect.items() if profile.se < math.inf]:
        kept = np.clip(
            [estimate.profiles[n].information / perfect[n].information for n in names], 0, 1
        )
        parts = [(kept, BLUE, "kept"), (np.ones(len(names)), GREY, "lost to measurement error")]
        caption = (
            "Here the whole bar is the information about a rate if the same rounds showed true "
            "states and true links. This loss overlaps the two above, and does not add to them."
        )
        blocks.append(Figure([_stacked(names, parts)], caption))
    columns = ("error_free",) * bool(perfect) + ("given_epidemic", "complete")
    rows = [
        (
            name,
            say_se(profile),
            *(say_se(views[name][c]) if c in views[name] else "" for c in columns),
        )
        for name, profile in estimate.profiles.items()
    ]
    header = ("Quantity", "As planned", *["No error"] * bool(perfect), "Times known", "All known")
    blocks.append(Table(header, rows, caption=_VIEWS_CAPTION))
    return Section("Where the information went", blocks)


def share_charts(analysis: Analysis) -> list[Chart]:
    """One chart, or none if even complete data would say nothing."""
    views = analysis.profiles, analysis.profiles_given_epidemic, analysis.complete_profiles
    names = [name for name, profile in views[-1].items() if profile.se < math.inf]
    if not names:
        return []
    informations = np.array([[view[name].information for name in names] for view in views])
    kept, timed, whole = np.maximum.accumulate(np.clip(informations / informations[-1], 0, 1))
    parts = [
        (kept, BLUE, "kept"),
        (timed, ORANGE, "lost to latent disease times"),
        (whole, GREEN, "lost to missing contact histories"),
    ]
    return [_stacked(names, parts)]


def _stacked(names: list[str], parts: list[tuple[np.ndarray, str, str]]) -> Chart:
    """Each part is the bars' right ends, a colour and a label."""
    rows, left = np.arange(len(names)), np.zeros(len(names))
    marks: list[Mark] = []
    for right, colour, label in parts:
        shown = label if (right - left > 1e-6).any() else ""
        marks.append(Bars(left, right, rows - 0.36, rows + 0.36, colour=colour, label=shown))
        left = right
    return Chart(marks, _SHARE, Axis(categories=names), height=22 * len(names))
