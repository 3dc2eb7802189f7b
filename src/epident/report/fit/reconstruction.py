"""Who infected whom, and when."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from epident.files.messages import counted
from epident.inference.reconstruction import Sources
from epident.kernels.arrays import Floats
from epident.model.study import Study
from epident.report.charts import BLUE, COLOURS, GREY, Axis, Bars, Chart, Mark, Points, Spans, tint
from epident.report.page import Block, Figure, Section
from epident.report.words import number

_MOST_CASES = 60  # in the picture
_MOST_NAMED = 40
_LONGEST_NAME = 12


def reconstruction_section(study: Study, infections: pd.DataFrame, sources: Sources) -> Section:
    cases = infections[infections["probability"] > 0.5]
    likeliest = sources.infectors.dropna().drop_duplicates(["person", "episode"])
    likely = likeliest[likeliest["probability"] > 0.5]
    blocks: list[Block] = [list(_findings(study, cases, likely, sources))]
    if len(cases):
        blocks.append(_timeline(study, cases, likely))
    if charts := [
        _histogram(study, name, sources.sampled[name]) for name in _kinds(study, sources)
    ]:
        caption = (
            "From an infector's onset to their infectee's (serial), or from infection to infection "
            "(generation), as realised in this outbreak."
        )
        blocks.append(Figure(charts, caption, columns=2))
    return Section("Who infected whom", blocks)


def _kinds(study: Study, sources: Sources) -> list[str]:
    """With no latent period, the two intervals are the same."""
    return list(sources.intervals.index)[: 2 if "E" in study.disease.course else 1]


def _findings(
    study: Study, cases: pd.DataFrame, likely: pd.DataFrame, sources: Sources
) -> Iterator[str]:
    yield (
        f"Taken one by one, {counted(len(cases), 'infection')} came out more likely than not. "
        f"For {f'{len(likely):,}' if len(likely) else 'none'} of them, one infector and route has "
        "a chance of over a half. infections.csv and infectors.csv have the probabilities."
    )
    for name in _kinds(study, sources):
        row = {
            key: number(value) for key, value in sources.intervals.to_dict("index")[name].items()
        }
        yield (
            f"The {name} has a mean of {row['mean']} {study.clock.unit}s ({row['mean_lower']} to "
            f"{row['mean_upper']}) and a standard deviation of {row['sd']} ({row['sd_lower']} to "
            f"{row['sd_upper']})."
        )


def _inner_times(study: Study, cases: pd.DataFrame, column: str) -> Floats:
    unit = pd.Timedelta(days=1) if study.clock.has_dates else 1.0
    return np.asarray((cases[column] - study.clock.start) / unit, dtype=float)  # type: ignore[operator]


def _typical_times(study: Study, cases: pd.DataFrame) -> Floats:
    """(change, case): each median, or the nearer end of the stay if it more likely fell outside."""
    person = pd.Index(study.cohort.ids).get_indexer(pd.Index(cases["person"]))
    entry, exit = study.cohort.entry[person], study.cohort.exit[person]
    was_ill = (cases["ill_at_entry"] > cases["probability"] / 2).to_numpy()
    times = []
    for event, outside in (
        ("infected", entry),
        ("infectious", np.where(was_ill, entry, exit)),
        ("removed", exit),
    ):
        is_inside = cases[f"{event}_probability"] >= cases["probability"] / 2
        times.append(np.where(is_inside, _inner_times(study, cases, event), outside))
    return np.maximum.accumulate(np.array(times), axis=0)


def _timeline(study: Study, cases: pd.DataFrame, likely: pd.DataFrame) -> Figure:
    times = _typical_times(study, cases)
    first = np.argsort(times[0], kind="stable")[:_MOST_CASES]
    shown, (infected, onset, removed) = cases.iloc[first], times[:, first]
    row, people = pd.factorize(shown["person"])
    marks: list[Mark] = [
        Bars(infected, onset, row - 0.3, row + 0.3, colour=tint(GREY, 0.3), label="latent"),
        Bars(onset, removed, row - 0.3, row + 0.3, colour=tint(GREY, 0.75), label="infectious"),
    ]
    if "E" not in study.disease.course:
        del marks[0]
    links = shown.assign(row=row, time=infected).merge(likely, on=["person", "episode"])
    links = links.assign(origin=people.get_indexer(pd.Index(links["infector"]))).query(
        "origin >= 0"
    )
    for k, route in enumerate(study.routes):
        if len(own := links[links["route"] == route.name]):
            colour, time, label = COLOURS[k % len(COLOURS)], own["time"], f"by {route.name}"
            marks.append(
                Spans(time, time, own["origin"], own["row"], 1.3, colour=colour, label=label)
            )
            marks.append(Points(time, own["row"], 3, colour=colour))
    is_named = len(people) <= _MOST_NAMED
    names = [name if len(name) <= _LONGEST_NAME else f"…{name[-_LONGEST_NAME:]}" for name in people]
    y = Axis(categories=names, ticks=len(names) * is_named)
    x = Axis("" if study.clock.has_dates else "time", clock=study.clock, ticks=7)
    title = (
        "The likely cases" if len(cases) <= _MOST_CASES else f"The first {_MOST_CASES} likely cases"
    )
    caption = (
        "A row for each person, at their median times. If an infector is more likely than not, a "
        "line runs from them to the dot of the person infected."
    )
    return Figure([Chart(marks, x, y, title, 20 + len(names) * (13 if is_named else 7))], caption)


def _histogram(study: Study, name: str, intervals: Floats) -> Chart:
    counts, edges = np.histogram(intervals, 24, (0, float(np.quantile(intervals, 0.995))))
    bars = Bars(edges[:-1], edges[1:], 0, counts / len(intervals), colour=tint(BLUE, 0.7))
    y = Axis(limits=(0, None), is_percent=True, ticks=4)
    return Chart([bars], Axis(f"{study.clock.unit}s", limits=(0, None)), y, name.capitalize(), 120)
