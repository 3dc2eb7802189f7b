"""Standard errors and verdicts, in words, in a table and as a chart."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from epident.identifiability.confounding import find_confounding, remedy
from epident.identifiability.estimator import Analysis, Estimate
from epident.identifiability.profiles import VERDICTS, Profile
from epident.identifiability.roughness import ROUGH_SE, are_erratic
from epident.report.charts import INK, Axis, Chart, Mark, Points, Spans
from epident.report.page import Block, Figure, Section, Table
from epident.report.phase_charts import PHASE_COLOURS
from epident.report.words import in_prose, number, plus_minus, typical_cases


def findings_section(estimate: Estimate) -> Section:
    points = verdict_points(estimate)
    points.append(typical_cases(estimate.cases))
    if are_erratic(estimate.cases):
        points[-1] += (
            " With outbreaks so small or so variable, a predicted standard error is only a rough "
            "guide to any one study."
        )
    elif any(ROUGH_SE < profile.se < math.inf for profile in estimate.profiles.values()):
        points.append(f"A predicted standard error over {ROUGH_SE} is only a rough guide.")
    return Section("In short", [points])


def verdict_points(analysis: Analysis) -> list[str]:
    unclear = [n for n, p in analysis.profiles.items() if p.is_unclear]
    profiles, points = {n: p for n, p in analysis.profiles.items() if n not in unclear}, []
    leads = ("Identifiable to within the target", "Only weakly identifiable", "Not identifiable")
    for verdict, lead in zip(VERDICTS, leads, strict=True):
        if names := [name for name, profile in profiles.items() if profile.verdict == verdict]:
            points.append(f"{lead}: {in_prose(names)}.")
    if edge := [name for name, profile in profiles.items() if profile.is_borderline]:
        points.append(f"Borderline, so that another run could judge otherwise: {in_prose(edge)}.")
    if unclear:
        points.append(f"Monte Carlo noise is too large to judge {in_prose(unclear)}.")
    return points + [one.text for one in find_confounding(analysis)]


def verdicts_section(estimate: Estimate) -> Section:
    profiles = list(estimate.profiles.values())
    caption = (
        "Standard errors are on the log scale for rates and functions, where 0.3 means about 30%, "
        "and on the logit scale for probabilities. Each allows for all other free parameters being "
        "unknown, and owes nothing to the priors. After ± comes the Monte Carlo error."
    )
    blocks: list[Block] = [verdicts_table(profiles, caption)]
    if finite := [profile for profile in profiles if profile.se < math.inf]:
        blocks.append(Figure([_chart(finite)], "Strokes reach two Monte Carlo errors each way."))
    return Section("Predicted standard errors", blocks)


def verdicts_table(
    profiles: Sequence[Profile], caption: str, daggered: Collection[str] = ()
) -> Table:
    rows = [
        (
            p.quantity.name,
            "too noisy to judge" if p.is_unclear else p.verdict + " (borderline)" * p.is_borderline,
            "" if p.is_unclear else say_se(p) + "†" * (p.quantity.name in daggered),
            f"{p.quantity.target:g}",
            number(p.quantity.value),
        )
        for p in profiles
    ]
    header = ("Quantity", "Verdict", "Standard error", "Target", "Value")
    return Table(header, rows, "ll", caption, [p.quantity.meaning for p in profiles])


def remedies_section(analysis: Analysis) -> Section:
    missed = [name for name, p in analysis.profiles.items() if p.verdict != "identifiable"]
    missed = [name for name in missed if not analysis.profiles[name].is_unclear]
    points = [f"{name}: {remedy(analysis, name)}" for name in missed]
    return Section("What would help", [points] if points else [])


def say_se(profile: Profile) -> str:
    if profile.se < math.inf:
        return plus_minus(profile.se, profile.se_error)
    return f"over {number(profile.least_se, 2)}" if profile.least_se < math.inf else "infinite"


def _chart(profiles: Sequence[Profile]) -> Chart:
    rows = np.arange(len(profiles))
    se, error, target = np.transpose([(p.se, p.se_error, p.quantity.target) for p in profiles])
    marks: list[Mark] = [
        Spans(target, target, rows - 0.5, rows + 0.5, 1, colour=INK, label="target")
    ]
    for verdict, colour in PHASE_COLOURS.items():
        if (has := np.array([p.verdict == verdict for p in profiles])).any():
            reach = np.exp(2 * error[has] / se[has])
            marks.append(
                Spans(se[has] / reach, se[has] * reach, rows[has], rows[has], colour=colour)
            )
            marks.append(Points(se[has], rows[has], colour=colour, label=verdict))
    names = Axis(categories=[p.quantity.name for p in profiles])
    return Chart(marks, Axis("standard error", "log"), names, height=22 * len(rows))
