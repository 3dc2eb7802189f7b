"""The estimates, against their priors."""

import numpy as np

from epident.inference.summary import scale_of
from epident.kernels.arrays import Floats
from epident.model.study import Study
from epident.report.charts import BLUE, GREY, RED, Axis, Band, Bars, Chart, Mark, Rule, tint
from epident.report.fit.view import FitView
from epident.report.page import Block, Figure, Section, Table
from epident.report.words import count, number

_BINS = 28


def estimates_section(view: FitView) -> Section:
    blocks: list[Block] = [estimates_table(view), *held_fixed(view.study)]
    if view.priors:
        caption = (
            "Rates are on a log scale and probabilities on a logit scale, and each shape is scaled "
            "to its own peak. Where the two shapes are alike, the data have said little."
        )
        blocks.append(Figure([_against_prior(view, name) for name in view.priors], caption, 3))
    return Section("Estimates and their priors", blocks)


def held_fixed(study: Study) -> list[str]:
    """A paragraph, if anything is."""
    fixed = [f"{p.name} = {p.value:g}" for p in study.parameters if p.fixed]
    return [f"Held fixed: {', '.join(fixed)}."] if fixed else []


def estimates_table(view: FitView) -> Table:
    rows = []
    for name, row in view.summary.to_dict("index").items():
        say = count if name == "people_infected" else number
        truth = [say(view.truth.values[str(name)])] if view.truth else []
        prior = f"{number(row['prior_lower'], 2)} to {number(row['prior_upper'], 2)}"
        interval = f"{say(row['lower'])} to {say(row['upper'])}"
        against = [prior, row["verdict"]] if row["verdict"] else ["", ""]
        rows.append([str(name), *truth, say(row["estimate"]), interval, *against])
    known = ["Truth"] if view.truth else []
    return Table(
        ["Quantity", *known, "Estimate", "95% interval", "Prior 95%", "Verdict"],
        rows,
        align="l" + "r" * (3 + len(known)) + "l",
        caption=f"Rates are per {view.study.clock.unit}. An estimate is mostly prior when its "
        "range is still over 70% as wide as the prior's, and has hardly moved.",
        details=list(view.summary["meaning"]),
    )


def _against_prior(view: FitView, name: str) -> Chart:
    axis = Axis(scale=scale_of(view.study, name), ticks=4)
    prior, draws = view.priors[name], view.draws(name)
    prior_edges, prior_heights = _histogram(axis, prior, _BINS // 2)
    edges, heights = _histogram(axis, draws, _BINS)
    middles = axis.bend((prior_edges[:-1] + prior_edges[1:]) / 2)
    marks: list[Mark] = [
        Band(middles, 0, prior_heights, opacity=0.35, colour=GREY, label="prior"),
        Bars(
            axis.bend(edges[:-1]),
            axis.bend(edges[1:]),
            0,
            heights,
            colour=tint(BLUE, 0.85),
            label="posterior",
        ),
    ]
    if view.truth:
        marks.append(Rule(x=view.truth.values[name], colour=RED, label="truth"))
    return Chart(marks, axis, Axis(limits=(0, 1.05), ticks=0), title=name, height=70)


def _histogram(axis: Axis, draws: Floats, bins: int) -> tuple[Floats, Floats]:
    """Edges on the axis's even scale, and heights with a peak of 1. The far tails are left out."""
    even = axis.straighten(draws)
    even = np.clip(even, -690, 36 if axis.scale == "logit" else 690)
    low, high = np.quantile(even, [0.002, 0.998])
    heights, edges = np.histogram(even, bins, (low - 1e-6, high + 1e-6))
    return edges, heights / max(heights.max(), 1)
