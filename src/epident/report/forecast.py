"""The report of a forecast."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from epident.inference.forecast import BASELINE, WHAT_IF, Futures, Projection, WhatIf
from epident.kernels.arrays import Floats, I, R, S
from epident.model.routes import LogRoute
from epident.model.study import Study
from epident.report.charts import BLUE, ORANGE, Axis, Band, Chart, Line, Mark
from epident.report.page import Figure, Page, Section, Table
from epident.report.study import provenance_section, study_page
from epident.report.words import chance, count, in_prose, moment, number, percent, with_interval

_KIND = "What may happen next"

_COLOURS = {BASELINE: BLUE, WHAT_IF: ORANGE}
_STATE_WORDS = ("susceptible", "exposed", "infectious")
_PEOPLE_SHOWN = 8


def forecast_sections(study: Study, projection: Projection, what_if: WhatIf) -> list[Section]:
    points = list(_findings(study, projection, what_if))
    key = "Each figure is a median, with its 95% prediction interval in brackets."
    return [
        Section("Findings", [points, key, _figure(study, projection)]),
        Section("Who is most at risk", [_risks(study, projection)]),
        Section("What this assumes", [list(_assumptions(study))]),
    ]


def forecast_page(
    study: Study, sections: list[Section], provenance: Mapping[str, Any] | None = None
) -> Page:
    closing = [provenance_section(provenance)] if provenance else []
    return study_page(_KIND, study, [*sections, *closing])


def _findings(study: Study, projection: Projection, what_if: WhatIf) -> Iterator[str]:
    end, baseline = (
        moment(study.clock, projection.times[-1], is_end=True),
        projection.scenarios[BASELINE],
    )
    ill, open_ = (
        with_interval(baseline.states[:, 0, state].astype(float), count) for state in (I, S)
    )
    yield f"At the study's end, the infectious numbered {ill} and the susceptible {open_}."
    yield f"If nothing changes, {_outlook(baseline, end)}"
    if what_if:
        changes = [f"{name} set to {value:g}" for name, value in what_if.changes.items()]
        changes += [f"{name} multiplied by {value:g}" for name, value in what_if.scale.items()]
        changed = projection.scenarios[WHAT_IF]
        yield f"With {in_prose(changes)}, {_outlook(changed, end)}"
        more = changed.infections[:, -1] - baseline.infections[:, -1]
        direction = "more" if more.mean() > 0 else "fewer"
        yield (
            f"On average that is {number(abs(more.mean()))} {direction} "
            f"infections (Monte Carlo error {number(more.std(ddof=1) / np.sqrt(len(more)), 2)}, "
            f"from {len(more):,} pairs of simulations)."
        )


def _outlook(futures: Futures, end: str) -> str:
    new = futures.infections[:, -1]
    return (
        f"expect {with_interval(new.astype(float), count)} new infections by {end}. "
        f"The chance of none is {chance(np.mean(new == 0))}."
    )


def _figure(study: Study, projection: Projection) -> Figure:
    times, scenarios = projection.times, projection.scenarios
    x = Axis(
        "" if study.clock.has_dates else "time",
        limits=(times[0], times[-1]),
        clock=study.clock,
        ticks=5,
    )
    y = Axis(limits=(0, None), is_count=True, ticks=5)
    curves = {"New infections so far": {name: one.infections for name, one in scenarios.items()}}
    for state in study.disease.states:
        if state != R:
            title = f"People who are {_STATE_WORDS[state]}"
            curves[title] = {name: one.states[..., state] for name, one in scenarios.items()}
    charts = [
        Chart(
            [m for name in own for m in _marks(times, own[name].astype(float), name)],
            x,
            y,
            title,
            170,
        )
        for title, own in curves.items()
    ]
    caption = "Lines are means. Bands hold 95% of the simulations, at each time on its own."
    return Figure(charts, caption, columns=2)


def _marks(times: Floats, counts: Floats, scenario: str) -> list[Mark]:
    low, high = np.quantile(counts, [0.025, 0.975], axis=0)
    colour = _COLOURS[scenario]
    mean = Line(times, counts.mean(axis=0), colour=colour, label=scenario)
    if scenario == BASELINE:
        return [Band(times, low, high, opacity=0.16, colour=colour, label="baseline, 95%"), mean]
    edge = partial(Line, times, width=1, is_dashed=True, colour=colour, label="what-if, 95%")
    return [edge(low), edge(high), mean]


def _risks(study: Study, projection: Projection) -> Table:
    risks = {name: one.risk for name, one in projection.scenarios.items()}
    people = np.argsort(-risks[BASELINE], kind="stable")[:_PEOPLE_SHOWN]
    people = people[: max(np.count_nonzero(risks[BASELINE]), 1)]
    rows = [[study.cohort.ids[k], *(percent(risk[k]) for risk in risks.values())] for k in people]
    caption = "The chance of a new infection. risks.csv has everyone."
    return Table(["Person", *(name.capitalize() for name in risks)], rows, caption=caption)


def _assumptions(study: Study) -> Iterator[str]:
    yield "The fitted model goes on holding, and everyone who was there at the end stays."
    if study.disease.changes or any(route.changes for route in study.routes):
        yield "The rates of infection stay as they were at the end. Their `changes` do not recur."
    for route in study.routes:
        if isinstance(route, LogRoute) and route.links is None:
            yield f"Unbroken contacts in {route.name} go on, and the rest of that log repeats."
