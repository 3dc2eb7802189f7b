"""Every design in a table, and how the figures were made."""

from collections.abc import Sequence

from epident.files.messages import counted
from epident.identifiability.profiles import SURE
from epident.planning.design.assessment import Assessment
from epident.planning.design.comparison import Comparison
from epident.planning.settings import say_value
from epident.report.design.words import say_cost, say_se
from epident.report.page import Section, Table
from epident.report.words import percent

_MOST_ROWS = 100


def designs_section(comparison: Comparison) -> Section:
    designs = sorted(comparison.choices.assessments, key=lambda one: one.cost)
    shown = f"The cheapest {_MOST_ROWS} are shown. " * (len(designs) > _MOST_ROWS)
    caption = f"{shown}designs.csv has every design, and more columns."
    table = designs_table(designs[:_MOST_ROWS], caption)
    return Section("All designs", [table] if len(designs) > 1 else [])


def designs_table(designs: Sequence[Assessment], caption: str) -> Table:
    settings, targets = list(designs[0].design.settings), list(designs[0].precisions)
    rows = [
        (
            *map(say_value, one.design.settings.values()),
            say_cost(one.cost),
            one.meets_targets + "*" * one.is_rough,
            *(say_se(p) for p in one.precisions.values()),
            percent(one.fizzled),
        )
        for one in designs
    ]
    header = (*settings, "Cost", "Meets targets", *(f"SE of {name}" for name in targets), "Fizzles")
    # A long name may then break after its dot.
    breakable = [name.replace(".", ".\N{ZERO WIDTH SPACE}") for name in header]
    if any(one.is_rough for one in designs):
        caption += " An asterisk marks a rough prediction, which is a poor guide to one study."
    return Table(breakable, rows, "l" * len(settings), caption)


def method_section(comparison: Comparison) -> Section:
    designs = comparison.choices.assessments
    counts = [sum(estimate.replicates for estimate in one.estimates) for one in designs]
    each = " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)}))
    doubts = [one for one in designs if one.is_phase_in_doubt]
    points = [
        f"The figures rest on {sum(counts):,} simulated studies, {each} for a design. All designs "
        "share their random numbers, and further studies went to those that could change the "
        "advice or a phase.",
        f"A design clearly meets a target only if it is {SURE} Monte Carlo errors below it, so "
        "that luck does not pick the winner, and also keeps a margin, since a small study's "
        "errors exceed the predicted ones (by about 9% at 0.3).",
    ]
    if doubts:
        points.append(
            f"For {counted(len(doubts), 'design')}, Monte Carlo error leaves in doubt whether the "
            "targets are met. A larger --effort, or a finer --precision, settles more, but not a "
            "design that lies on the edge."
        )
    if missed := len(comparison.grid.designs) - len(designs):
        points.append(f"Time ran out before {counted(missed, 'design')} could be assessed.")
    return Section("How this was worked out", [points])
