"""Whether truths from the prior fall evenly within their posteriors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from epident.planning.validation.ranks import (
    FALSE_ALARMS,
    FEWEST_TO_JUDGE,
    overall_p_value,
    uniformity,
)
from epident.planning.validation.trial import Trial
from epident.report.charts import GREY, Axis, Band, Bars, Chart
from epident.report.page import Block, Figure, Section, Table
from epident.report.words import number, percent

_BINS = 10
_TITLE = "Calibration"


def calibration_section(trials: Sequence[Trial]) -> Section:
    tests = [uniformity(trial.ranks) for trial in trials]
    joined = pd.concat(tests)
    p_value, warnings = overall_p_value(joined["p_value"]), []
    if joined["replicates"].min() < FEWEST_TO_JUDGE:
        verdict = f"There are too few posteriors for a verdict, which takes {FEWEST_TO_JUDGE}."
    elif p_value < FALSE_ALARMS:
        verdict = f"The posteriors are not calibrated (p = {number(p_value, 2)})."
        worst = joined["p_value"].idxmin()
        warnings.append(f"{verdict} The ranks are least even for {worst}.")
    else:
        verdict = (
            f"The posteriors pass (p = {number(p_value, 2)} over all quantities; below "
            f"{FALSE_ALARMS} fails). More replicates would detect smaller faults."
        )
    blocks: list[Block] = [
        verdict,
        "Each truth was drawn from the priors. If the computation is right, it is as likely to "
        "fall anywhere among its posterior's draws, so its rank is uniform.",
    ]
    for trial, test in zip(trials, tests, strict=True):
        blocks += [f"With {trial.design.label}:"] if trial.design.settings else []
        blocks.append(_table(trial, test))
    if len(trials) == 1 and len(ranks := trials[0].ranks):
        caption = "Ranks of the truth. About 19 bars in 20 should end within the band."
        blocks.append(Figure([_histogram(ranks[name]) for name in ranks], caption, columns=3))
    return Section(_TITLE, blocks, warnings)


def _table(trial: Trial, test: pd.DataFrame) -> Table:
    test = test.join(trial.recovery["coverage"])
    rows = [
        (
            str(name),
            "" if np.isnan(row["coverage"]) else percent(row["coverage"]),
            *(f"{row[key]:z.1f}" if row["replicates"] > 1 else "" for key in ("shift", "spread")),
            number(row["p_value"], 2),
        )
        for name, row in test.iterrows()
    ]
    caption = (
        "Shift and spread are z-scores. A positive shift means that the posteriors lie too low, "
        "and a positive spread that they are too narrow. Each p is for that quantity alone."
    )
    return Table(("Quantity", "95% coverage", "Shift", "Spread", "p"), rows, "l", caption)


def _histogram(ranks: "pd.Series[float]") -> Chart:
    counts, edges = np.histogram(ranks, _BINS, (0, 1))
    expected = len(ranks) / _BINS
    margin = 2 * np.sqrt(expected * (1 - 1 / _BINS))
    marks = [
        Band([0, 1], [max(expected - margin, 0)] * 2, [expected + margin] * 2, 0.3, colour=GREY),
        Bars(edges[:-1] + 0.005, edges[1:] - 0.005, 0, counts),
    ]
    upright = Axis(limits=(0, None), ticks=3, is_count=True)
    return Chart(marks, Axis(limits=(0, 1), ticks=2), upright, str(ranks.name), 100)
