"""The information matrix as a whole, and how far the figures can be trusted."""

import math

import numpy as np

from epident.identifiability.estimator import Analysis
from epident.identifiability.plan import PlanAnalysis
from epident.identifiability.spectrum import Spectrum
from epident.report.charts import Axis, Chart, Points, Spans
from epident.report.page import Block, Figure, Section, Table
from epident.report.words import count, plus_minus


def matrices_section(analysis: Analysis, spectrum: Spectrum, scale: str) -> Section:
    size, rank = analysis.matrices.span.shape
    rows = [
        ("Directions that are exactly flat", f"{size - rank} of {size}"),
        ("Smallest eigenvalue", plus_minus(*spectrum.lambda_min)),
        ("Largest eigenvalue", plus_minus(*spectrum.eigenvalues[-1])),
        (
            "Condition number",
            plus_minus(*spectrum.condition).replace("infinite", "may be infinite"),
        ),
        ("Trace, as a share of the complete data's", plus_minus(*spectrum.trace_ratio)),
    ]
    scales = "the natural scale" if scale == "natural" else "the log and logit scales"
    caption = (
        f"On {scales}. One barely informed parameter can set the smallest eigenvalue, so the "
        "verdicts do not rest on it. The matrices themselves are in information.json."
    )
    blocks: list[Block] = [Table(("Observed information", "Value"), rows, caption=caption)]
    if spectrum.relative_eigenvalues:
        shares, errors = np.transpose(spectrum.relative_eigenvalues)
        order = np.arange(1, len(shares) + 1)
        marks = [
            Spans(order, order, shares - 2 * errors, shares + 2 * errors),
            Points(order, shares),
        ]
        kept = Axis("share kept", limits=(-0.05, 1.05), is_percent=True)
        chart = Chart(marks, Axis("direction, from worst to best", is_count=True), kept, height=170)
        caption = (
            "The eigenvalues of the relative information: how much of the complete data's "
            "information is kept in each direction, with two Monte Carlo errors each way."
        )
        blocks.append(Figure([chart], caption))
    return Section("The matrix as a whole", blocks)


def precision_section(plan: PlanAnalysis) -> Section:
    estimate, warnings = plan.estimate, []
    names = estimate.study.parameters.free_names
    judged = [p for name in names if (p := estimate.profiles[name]).verdict != "not identifiable"]
    text = f"These figures come from {count(estimate.replicates)} simulated studies."
    if errors := [p.se_error / p.se for p in judged if p.se < math.inf]:
        text += (
            f" The Monte Carlo error of a parameter's standard error is at most {max(errors):.1%} "
            f"of it, against the {100 * plan.precision:g}% asked for, leaving aside any that is "
            "not identifiable."
        )
    if not plan.is_done:
        flattered = " The information may be overstated." * estimate.is_flattered
        warnings.append(
            f"The time limit came before the stated precision was met.{flattered} Run again with "
            "the same --out to go on from here, or give a longer --time-limit."
        )
    return Section("Precision", [text], warnings)
