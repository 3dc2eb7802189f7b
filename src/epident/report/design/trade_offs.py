"""Precision against cost, by each criterion, and against the cohort's size."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epident.kernels.arrays import Floats
from epident.planning.design.assessment import Assessment
from epident.planning.design.comparison import Comparison
from epident.planning.design.criteria import CRITERIA
from epident.report.charts import GREEN, GREY, INK, Axis, Chart, Line, Mark, Points, Rule, Spans
from epident.report.design.listing import designs_table
from epident.report.design.words import say_cost, say_design
from epident.report.page import Block, Figure, Section, Table
from epident.report.phase_charts import PHASE_COLOURS
from epident.report.words import plus_minus

_RATIO = "worst standard error / target"


def frontier_section(comparison: Comparison) -> Section:
    choices = comparison.choices
    frontier, criterion = choices.frontier, choices.criterion
    if len(choices.assessments) == 1 or not frontier:
        return Section("", [])
    costs = np.repeat([one.cost for one in frontier], 2)
    scores = np.repeat([choices.score(one).value for one in frontier], 2)
    marks: list[Mark] = [Line(costs[1:], scores[:-1], 1.5, colour=INK, label="frontier")]
    if choices.budget < math.inf:
        marks.append(Rule(x=choices.budget, colour=GREY, label="budget"))
    if one := choices.recommended:
        score = choices.score(one).value
        marks.append(Points([one.cost], [score], 9, 0.4, colour=GREEN, label="recommended"))
    prices = np.array([one.cost for one in choices.assessments])
    marks += _points(choices.assessments, prices, criterion)
    label = _RATIO if criterion == "targets" else f"{criterion} criterion"
    x = Axis("cost", "log" if prices.min() > 0 else "linear")
    caption = (
        f"A point is a design, placed by {CRITERIA[criterion]}; any for which that is unbounded "
        "are left out. Strokes reach two Monte Carlo errors each way."
    )
    table = designs_table(
        frontier, "The frontier: each is more precise than all that cost no more."
    )
    chart = Chart(marks, x, Axis(label, "log"), height=260)
    return Section("Cost against precision", [Figure([chart], caption), table])


def criteria_section(comparison: Comparison) -> Section:
    rows, details = [], []
    for criterion, meaning in CRITERIA.items():
        choices = replace(comparison.choices, criterion=criterion)
        if best := choices.best:
            score = choices.score(best)
            value = plus_minus(score.value, score.value * score.error)
            rows.append((criterion, say_cost(best.cost), value, str(len(choices.rivals))))
            details.append(f"Best: {say_design(best)}. The criterion is {meaning}.")
        else:
            rows.append((criterion, "", "unbounded", ""))
            details.append(f"The criterion is {meaning}.")
    caption = (
        "Smaller is better. D, A and E cover the parameters that every design estimates, so one "
        "that no design can determine leaves them unbounded. Ties are designs within Monte Carlo "
        f"error of the best. Work went to breaking those of `{comparison.choices.criterion}`."
    )
    table = Table(("Criterion", "Cost", "Value", "Ties"), rows, "l", caption, details)
    is_wanted = len(comparison.choices.affordable) > 1
    return Section("The best affordable design by each criterion", [table] if is_wanted else [])


def sizes_section(comparison: Comparison) -> Section:
    tried = comparison.sizing.tried if comparison.sizing else ()
    blocks: list[Block] = []
    if any(one.scores["targets"].value < math.inf for one in tried):
        sizes = np.array([one.design.study.size for one in tried], dtype=float)
        chart = Chart(_points(tried, sizes, "targets"), Axis("people", "log"), Axis(_RATIO, "log"))
        blocks.append(Figure([chart], "Strokes reach two Monte Carlo errors each way."))
    if tried:
        blocks.append(designs_table(tried, "These are in cohort_sizes.csv."))
    return Section("The smallest cohort", blocks)


def _points(designs: Sequence[Assessment], x: Floats, criterion: str) -> list[Mark]:
    scores = [one.scores[criterion] for one in designs]
    y, reach = np.transpose([(score.value, math.exp(2 * score.error)) for score in scores])
    marks: list[Mark] = []
    if criterion == "targets":
        marks.append(Rule(y=1, colour=GREEN, label="targets just met"))
    for phase, colour in PHASE_COLOURS.items():
        if (has := np.array([one.phase == phase for one in designs]) & np.isfinite(y)).any():
            low, high = (y / reach)[has], (y * reach)[has]
            marks.append(Spans(x[has], x[has], low, high, 1, colour=colour))
            marks.append(Points(x[has], y[has], colour=colour, label=phase))
    return marks
