"""One plan's recovery, in tables and charts."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from epident.planning.validation.recovery import LEVEL
from epident.planning.validation.trial import Trial
from epident.report.charts import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    RED,
    Axis,
    Chart,
    Mark,
    Points,
    Rule,
    Spans,
)
from epident.report.information.verdicts import say_se
from epident.report.page import Figure, Section, Table
from epident.report.words import number, plus_minus

_MOST_SHOWN = 100  # intervals in a chart
_ROW = 22  # pixels


def with_error(row: "pd.Series[float]", column: str) -> str:
    return plus_minus(row[column], row[f"{column}_mcse"])


def say_predicted(trial: Trial, name: str) -> str:
    profile = trial.prediction.profiles.get(name) if trial.prediction else None
    return say_se(profile) if profile else ""


def recovery_section(trial: Trial) -> Section:
    columns = ("bias", "rmse", "coverage", "mean_width")
    rows = [
        (
            str(name),
            *(number(row[column]) for column in ("truth", "mean_estimate")),
            *(with_error(row, column) for column in columns),
        )
        for name, row in trial.recovery.iterrows()
    ]
    caption = (
        "Estimates are posterior medians, and ± gives a Monte Carlo standard error. Coverage is "
        "the share of 95% intervals that hold the truth, and width is their mean width."
    )
    header = ("Parameter", "Truth", "Mean", "Bias", "RMSE", "Coverage", "Width")
    table = Table(header, rows, "l", caption)
    legend = f"The intervals of up to {_MOST_SHOWN} replicates, in order of their estimates."
    charts = [_intervals(trial, name) for name in trial.names]
    return Section("Recovery", [table, Figure(charts, legend, columns=3)])


def errors_section(trial: Trial) -> Section:
    table = trial.recovery
    columns = ("relative_empirical_se", "relative_posterior_sd")
    rows = [
        (
            str(name),
            say_predicted(trial, str(name)),
            *(with_error(row, column) for column in columns),
            row["verdict"],
        )
        for name, row in table.iterrows()
    ]
    header = ("Parameter", "Predicted", "Spread of estimates", "Posterior SD", "Verdict")
    caption = (
        "Standard errors on the log scale for rates and the logit scale for probabilities, where "
        "0.2 is about 20%. The prediction is for the simulated study, and knows no prior."
    )
    names, height = Axis(categories=trial.names), _ROW * len(table) + 20
    errors = [
        *_whiskers(table, "relative_predicted_se", ORANGE, "predicted", -0.15),
        *_whiskers(table, "relative_empirical_se", BLUE, "found", 0.15),
    ]
    coverage = [Rule(x=LEVEL, colour=GREY), *_whiskers(table, "coverage", BLUE, "found", 0)]
    charts = [
        Chart(errors, Axis(scale="log"), names, "Standard error", height),
        Chart(
            coverage, Axis(limits=(None, 1), is_percent=True, ticks=4), names, "Coverage", height
        ),
    ]
    figure = Figure(charts, "Lines reach two Monte Carlo errors each way.", columns=2)
    return Section("Predicted and found", [Table(header, rows, "lrrrl", caption), figure])


def _whiskers(
    table: pd.DataFrame, column: str, colour: str, label: str, offset: float
) -> Sequence[Mark]:
    value, places = table[column].replace(np.inf, np.nan), np.arange(len(table)) + offset
    margin = 2 * table[f"{column}_mcse"]
    low = (value - margin).clip(lower=value / 4)  # so that a log axis can hold it
    return [
        Spans(low, value + margin, places, places, 1.5, colour=colour),
        Points(value, places, colour=colour, label=label),
    ]


def _intervals(trial: Trial, name: str) -> Chart:
    rows = trial.estimates_of(name).head(_MOST_SHOWN).dropna(subset="estimate")
    rows = rows.sort_values("estimate").assign(place=np.arange(len(rows)))
    misses = ~rows["covered"] & rows["truth"].notna()
    marks: list[Mark] = [
        Spans(part["place"], part["place"], part["lower"], part["upper"], 1.5, colour=c, label=text)
        for part, c, text in ((rows[~misses], GREY, "interval"), (rows[misses], RED, "a miss"))
    ]
    marks.append(Points(rows["place"], rows["estimate"], 1.5, colour=INK, label="estimate"))
    if not math.isnan(truth := trial.recovery["truth"][name]):
        marks.append(Rule(y=truth, label="truth"))
    is_rate = name in trial.fitted.parameters and trial.fitted.parameters[name].scale == "log"
    upright = Axis(scale="log" if is_rate and truth != 0 else "linear", ticks=4)
    return Chart(marks, Axis(ticks=0), upright, name, 110)
