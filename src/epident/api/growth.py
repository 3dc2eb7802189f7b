"""How does the information grow with the cohort, the rounds and the network's density?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd

from epident.api.options import choose_jobs, choose_seed, positive_number, whole_number
from epident.api.progress import show_progress
from epident.api.result import Seeded
from epident.api.study import StudyLike, as_study
from epident.files import provenance, write_csv
from epident.identifiability import asymptotics
from epident.identifiability.estimator import DEFAULT_PRECISION, Estimate, Estimator, Goal, finish
from epident.identifiability.spectrum import spectrum_of
from epident.model.errors import InputError
from epident.model.study import Study
from epident.report.information.growth import growth_section
from epident.report.page import Page
from epident.report.study import provenance_section, study_page
from epident.running import Runner


class Options(TypedDict, total=False):
    """As for `information`."""

    seed: int | None
    jobs: int | None
    precision: float
    time_limit: float
    progress: bool


@dataclass(frozen=True, eq=False, repr=False)
class Growth(Seeded):
    """The information along a series of plans, which share their random numbers."""

    kind = "growth"

    study: Study
    series: asymptotics.Series
    estimates: Mapping[str, Sequence[Estimate]]  # as the series' lines
    is_done: bool
    provenance: Mapping[str, Any]

    @property
    def converged(self) -> bool:
        return self.is_done

    @property
    def table(self) -> pd.DataFrame:
        """Each quantity's profiled information in each plan, and the smallest eigenvalue."""
        rows = []
        for line, estimates in self.estimates.items():
            for setting, estimate in zip(self.series.settings, estimates, strict=True):
                for name, one in estimate.profiles.items():
                    whole = estimate.complete_profiles[name]
                    figures = one.information, one.error, whole.information, whole.error
                    rows.append((name, line, setting, *figures))
                least = spectrum_of(estimate.matrices).lambda_min
                rows.append(("smallest eigenvalue", line, setting, *least, math.nan, math.nan))
        columns = [
            "quantity",
            "line",
            "setting",
            "information",
            "mcse",
            "complete",
            "complete_mcse",
        ]
        return pd.DataFrame(rows, columns=columns)

    def page(self) -> Page:
        growth = growth_section(self.series, self.table, is_done=self.is_done)
        sections = [growth, provenance_section(self.provenance)]
        return study_page("How the information grows", self.study, sections)

    def write(self, folder: Path) -> None:
        super().write(folder)
        write_csv(self.table, folder / "growth.csv")


def information_by_size(
    study: StudyLike, sizes: Sequence[int], **options: Unpack[Options]
) -> Growth:
    """Information against cohort size, with each person's contacts held fixed."""
    checked = as_study(study, None)
    return _follow(checked, asymptotics.cohort_sizes(checked, _sizes(sizes)), options)


def information_by_density(
    study: StudyLike, sizes: Sequence[int], **options: Unpack[Options]
) -> Growth:
    """Information against cohort size, in a network that stays sparse and one that grows dense."""
    checked = as_study(study, None)
    return _follow(checked, asymptotics.sparse_and_dense(checked, _sizes(sizes)), options)


def information_by_interval(
    study: StudyLike, intervals: Sequence[float], **options: Unpack[Options]
) -> Growth:
    """Information against the time between rounds, of every survey and kind of report at once."""
    checked = as_study(study, None)
    gaps = sorted({positive_number("intervals", interval) for interval in intervals})
    return _follow(checked, asymptotics.survey_intervals(checked, gaps), options)


def _sizes(sizes: Sequence[int]) -> list[int]:
    return sorted({whole_number("sizes", size, 2, 10**9) for size in sizes})


def _follow(study: Study, series: asymptotics.Series, options: Options) -> Growth:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if not series.settings:
        raise InputError(f"Give at least one {series.setting}.")
    seed, jobs = choose_seed(options.get("seed")), choose_jobs(options.get("jobs"))
    precision = positive_number("precision", options.get("precision", DEFAULT_PRECISION), 1)
    time_limit = positive_number("time_limit", options.get("time_limit", 600))
    goal = Goal(precision, focus=study.parameters.free_names)
    lines = {
        n: [Estimator(plan, seed, goal) for plan in plans] for n, plans in series.lines.items()
    }
    everyone = [estimator for line in lines.values() for estimator in line]
    runner = Runner(jobs=jobs, time_limit=time_limit)
    with runner, show_progress(options.get("progress", True)) as show:
        finish(everyone, runner, show)
    estimates = {name: [one.estimate for one in line] for name, line in lines.items()}
    is_done = all(estimator.is_done for estimator in everyone)
    return Growth(study, series, estimates, is_done, provenance(study, seed))
