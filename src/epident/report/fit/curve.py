"""The epidemic curve, reconstructed from the sampled paths."""

from collections.abc import Sequence

import numpy as np

from epident.inference.summary import round_step
from epident.kernels.arrays import INFECTED, INFECTIOUS, REMOVED, STATES, Floats
from epident.model.study import Study
from epident.report.charts import BLUE, RED, Axis, Band, Chart, Line, Mark
from epident.report.fit.view import FitView
from epident.report.page import Figure, Section
from epident.report.words import count, moment, with_interval

_SNAPSHOTS = 500
_MOST_BINS = 60
_GRID_POINTS = 241


def incidence(paths: Floats, edges: Floats) -> Floats:
    """(snapshot, bin): the infections in each bin. Those from before entry are in none."""
    return np.array([np.histogram(one[:, INFECTED::STATES], edges)[0] for one in paths], float)


def prevalence(study: Study, paths: Floats, times: Floats) -> Floats:
    """(snapshot, time): how many of the people then in the study are infectious."""
    entry, after_exit = (
        study.cohort.entry[:, None],
        np.nextafter(study.cohort.exit, np.inf)[:, None],
    )

    def passed(changes: Floats) -> Floats:
        within = np.sort(np.clip(changes, entry, after_exit), axis=None)
        return np.searchsorted(within, times, "right").astype(float)

    return np.array(
        [passed(one[:, INFECTIOUS::STATES]) - passed(one[:, REMOVED::STATES]) for one in paths]
    )


def curve_section(view: FitView) -> Section:
    study = view.study
    curves = _curves(study, view.posterior.snapshots.thinned(_SNAPSHOTS).paths)
    marks = [_spread(*curve) for curve in curves]
    if view.truth:
        for own, (times, counts) in zip(marks, _curves(study, view.truth.paths[None]), strict=True):
            own.append(Line(times, counts[0], 1.5, is_dashed=True, colour=RED, label="truth"))
    caption = (
        "These are infections as the model reconstructs them, noticed or not, and so they differ "
        "from a count of reported cases. The bands hold at each time on its own."
    )
    return Section("The epidemic curve", [_peak(study, *curves[1]), _figure(study, marks, caption)])


def true_curve_figure(study: Study, paths: Floats) -> Figure:
    """The same two charts for one known outbreak."""
    curves = _curves(study, paths[None])
    return _figure(study, [[Band(t, 0, counts[0]), Line(t, counts[0])] for t, counts in curves])


def _bin_width(study: Study) -> float:
    """A small cohort has too few cases to fill narrow bins."""
    return round_step(study.duration, _MOST_BINS if study.size > 100 else _MOST_BINS / 2)


def _curves(study: Study, paths: Floats) -> list[tuple[Floats, Floats]]:
    """Times and (snapshot, time) counts: of new infections, as steps, and of the infectious."""
    starts = np.arange(0, study.duration * (1 - 1e-9), _bin_width(study))
    edges = np.append(starts, study.duration)
    times = np.linspace(0, study.duration, _GRID_POINTS)
    return [
        (np.repeat(edges, 2)[1:-1], np.repeat(incidence(paths, edges), 2, axis=1)),
        (times, prevalence(study, paths, times)),
    ]


def _figure(study: Study, marks: Sequence[Sequence[Mark]], caption: str = "") -> Figure:
    clock, width = study.clock, _bin_width(study)
    x = Axis("" if clock.has_dates else "time", limits=(0, study.duration), clock=clock, ticks=9)
    y = Axis(limits=(0, None), is_count=True, ticks=5)
    per = clock.unit if width == 1 else f"{width:g} {clock.unit}s"
    titles = (f"New infections per {per}", "People who are infectious")
    charts = [Chart(own, x, y, title, 170) for own, title in zip(marks, titles, strict=True)]
    return Figure(charts, caption)


def _peak(study: Study, times: Floats, infectious: Floats) -> str:
    heights = infectious.max(axis=1)
    if np.median(heights) == 0:
        return "Most likely, nobody was infectious during the study."
    peaks = times[infectious.argmax(axis=1)][heights > 0]
    when = with_interval(peaks, lambda time: moment(study.clock, float(f"{time:.3g}")))
    when = when.replace("(time ", "(").replace("to time ", "to ")
    return (
        f"The number infectious at once peaked at {with_interval(heights, count)}, around {when}."
    )


def _spread(times: Floats, counts: Floats) -> list[Mark]:
    lowest, low, middle, high, highest = np.quantile(
        counts, [0.025, 0.25, 0.5, 0.75, 0.975], axis=0
    )
    return [
        Band(times, lowest, highest, opacity=0.16, label="95% interval"),
        Band(times, low, high, opacity=0.32, label="50% interval"),
        Line(times, middle, colour=BLUE, label="median"),
    ]
