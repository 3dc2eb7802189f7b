"""Phase diagrams, each beside the correlation of beta with xi."""

import math
from collections.abc import Callable
from functools import partial

from epident.identifiability.roughness import ROUGH_SE
from epident.planning.design.assessment import Assessment
from epident.planning.design.comparison import Comparison, Diagram
from epident.planning.grid import label_of
from epident.report.charts import Chart
from epident.report.page import Block, Figure, Section
from epident.report.phase_charts import (
    WEAK_OR_WORSE,
    Cell,
    cells_chart,
    correlation_cell,
    phase_cell,
    ratio_text,
)

_KEY = [
    "A design's phase is the worst verdict among its targets. Its number is the largest ratio of a "
    "standard error to its target, so identifiable means 1 or less. Standard errors over "
    f"{ROUGH_SE} are rough.",
    "A star (★) marks the recommended design. A question mark means that Monte Carlo error leaves "
    "in doubt whether it is identifiable.",
    "Where the correlation nears -1, spread within the cohort is hard to tell from infection from "
    "outside. It is blank where either rate has no standard error.",
]
_WEAK_OR_WORSE_KEY = (
    "A design that is weak or worse may be not identifiable, which takes many more simulations to "
    "show. designs.csv calls it weak."
)


def phases_section(comparison: Comparison) -> Section:
    diagrams = comparison.diagrams()
    if not diagrams:
        return Section("", [])
    has_worse = any(one.is_weak_or_worse for diagram in diagrams for one in diagram.assessed)
    blocks: list[Block] = [_KEY + [_WEAK_OR_WORSE_KEY] * has_worse]
    for diagram in diagrams:
        betas = dict.fromkeys(beta for one in diagram.assessed for beta in one.correlations)
        views = {"Phase": partial(_phase, comparison)}
        views |= {f"Correlation of {beta} with xi": partial(_correlation, beta) for beta in betas}
        charts = [_chart(comparison, diagram, *view) for view in views.items()]
        blocks += [f"With {label_of(diagram.held)}:"] if diagram.held else []
        blocks.append(Figure(charts, columns=min(len(charts), 2)))
    return Section("Phase diagram", blocks)


def _phase(comparison: Comparison, one: Assessment) -> Cell:
    least = max(p.least / p.target for p in one.precisions.values())
    star = "★" * (one is comparison.choices.recommended)
    text = star + ratio_text(one.scores["targets"].value, least) + "?" * one.is_phase_in_doubt
    return phase_cell(WEAK_OR_WORSE if one.is_weak_or_worse else one.phase, text)


def _correlation(beta: str, one: Assessment) -> Cell:
    return correlation_cell(one.correlations.get(beta, math.nan))


def _chart(
    comparison: Comparison, diagram: Diagram, title: str, cell: Callable[[Assessment], Cell]
) -> Chart:
    cells = [[cell(one) if one else Cell() for one in row] for row in diagram.cells]
    return cells_chart(title, {key: comparison.grid.vary[key] for key in diagram.keys}, cells)
