"""How the information grows along a series of plans."""

import pandas as pd

from epident.identifiability.asymptotics import Series
from epident.report.charts import COLOURS, Axis, Chart, Line, Mark, Points, Spans
from epident.report.page import Block, Figure, Section, Table
from epident.report.words import plus_minus


def growth_section(series: Series, table: pd.DataFrame, *, is_done: bool) -> Section:
    """`table` is that of `Growth`."""
    by_name = table.groupby("quantity", sort=False)
    caption = (
        "Information about each quantity, with the others profiled out, and two Monte Carlo errors "
        "each way. Dashed lines are for complete data. What may be zero is left out."
    )
    figure = Figure([_chart(series, str(name), rows) for name, rows in by_name], caption, 3)
    rows = [
        (str(name), str(line), *map(plus_minus, part["information"], part["mcse"]))
        for (name, line), part in table.groupby(["quantity", "line"], sort=False)
    ]
    header = ("Quantity", "Data", *(f"{setting:g}" for setting in series.settings))
    warnings = [] if is_done else ["The time limit came before the stated precision was met."]
    blocks: list[Block] = [series.note, figure, Table(header, rows, align="ll")]
    return Section(f"Information by {series.setting}", blocks, warnings)


def _chart(series: Series, name: str, rows: pd.DataFrame) -> Chart:
    marks: list[Mark] = []
    for colour, (line, part) in zip(COLOURS, rows.groupby("line", sort=False), strict=False):
        x, reach = part["setting"], 2 * part["mcse"]
        y = part["information"].where(part["information"] > reach)
        marks += [
            Line(x, part["complete"].where(part["complete"] > 0), 1, is_dashed=True, colour=colour),
            Line(x, y, colour=colour, label=str(line)),
            Spans(x, x, y - reach, y + reach, colour=colour),
            Points(x, y, 2.5, colour=colour),
        ]
    return Chart(marks, Axis(series.setting, "log", ticks=4), Axis(scale="log", ticks=4), name, 130)
