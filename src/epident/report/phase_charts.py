"""Charts with a cell for each design, over one or two settings."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from epident.identifiability.profiles import VERDICTS
from epident.planning.settings import say_value
from epident.report.charts import BLUE, GREY, INK, ORANGE, RED, Axis, Bars, Cells, Chart, Mark, tint
from epident.report.words import number

WEAK_OR_WORSE = "weak or worse"

PHASE_COLOURS = dict(zip(VERDICTS, (BLUE, ORANGE, RED), strict=True))

_FILLS = {
    "identifiable": tint(BLUE, 0.45),
    "weak": tint(ORANGE, 0.35),
    WEAK_OR_WORSE: tint(ORANGE, 0.8),
    "not identifiable": tint(RED, 0.9),
}
_LONGEST_LABEL = 18
_MOST_WITH_TEXT = 8  # columns
_ROW = 36  # pixels


class Cell(NamedTuple):
    colour: str = tint(GREY, 0.15)
    text: str = ""


def phase_cell(phase: str, text: str) -> Cell:
    return Cell(_FILLS[phase], text) if phase else Cell()


def correlation_cell(value: float) -> Cell:
    if math.isnan(value):
        return Cell()
    return Cell(tint(INK, 0.05 + 0.8 * min(abs(value), 1)), f"{value:z.2f}")


def ratio_text(ratio: float, least: float) -> str:
    """If noise hides a ratio, a bound on it may still be known."""
    if ratio != math.inf:
        return number(ratio, 2)
    return f">{number(least, 2)}" if least < math.inf else "∞"


def cells_chart(
    title: str, settings: Mapping[str, Sequence[Any]], cells: Sequence[Sequence[Cell]]
) -> Chart:
    """`settings` holds the values down the rows, if there are two settings, and those across."""
    axes = [Axis(key, categories=list(map(_label, values))) for key, values in settings.items()]
    down = axes[0] if axes[1:] else Axis(categories=[""])
    colours = [[cell.colour for cell in row] for row in cells]
    texts = [[cell.text for cell in row] for row in cells if len(row) <= _MOST_WITH_TEXT]
    used = {colour for row in colours for colour in row}
    marks: list[Mark] = [Cells(colours, texts)]
    if used & set(_FILLS.values()):  # the marks that follow are only for the legend
        shown = {name: c for name, c in _FILLS.items() if name != WEAK_OR_WORSE or c in used}
        marks += [Bars([], [], [], [], colour=c, label=name) for name, c in shown.items()]
    return Chart(marks, axes[-1], down, title, _ROW * len(cells))


def _label(value: Any) -> str:
    label = say_value(value)
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
