"""Do the data need the fuller model?"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from epident.api.fit import Fit, fit, refuse_a_plan
from epident.api.load import load_fit
from epident.api.mle import MaximumLikelihoodFit
from epident.api.options import choose_jobs, choose_seed, positive_number
from epident.api.result import Seeded, run_and_save
from epident.api.study import StudyLike, as_study
from epident.files import provenance, study_hash, write_csv
from epident.files.reading import PathLike
from epident.inference.bayes import DEFAULT_SECONDS
from epident.inference.mle.nesting import nest
from epident.inference.mle.ratio import Ratio, measure_ratio
from epident.inference.mle.walkers import Crew
from epident.model.errors import InputError
from epident.model.study import Study
from epident.report.likelihood import ratio_page
from epident.report.page import Page


@dataclass(frozen=True, eq=False, repr=False)
class LikelihoodRatio(Seeded):
    """The test, and both fits. `study` is the full one."""

    kind = "compare"

    study: Study
    ratio: Ratio
    restricted: MaximumLikelihoodFit
    full: MaximumLikelihoodFit
    provenance: Mapping[str, Any]

    @property
    def converged(self) -> bool:
        is_sound = self.ratio.is_sound and not self.ratio.is_upside_down
        return is_sound and self.restricted.converged and self.full.converged

    @property
    def statistic(self) -> float:
        """Twice the log of the ratio of the two maximum likelihoods."""
        return self.ratio.statistic

    @property
    def mcse(self) -> float:
        """The statistic's Monte Carlo standard error."""
        return self.ratio.error

    @property
    def degrees_of_freedom(self) -> int:
        return self.ratio.nesting.degrees_of_freedom

    @property
    def p_value(self) -> float:
        return self.ratio.p_value()

    @property
    def table(self) -> pd.DataFrame:
        """One row. `p_lower` and `p_upper` move the statistic by two Monte Carlo errors."""
        row = {name: getattr(self, name) for name in ("statistic", "mcse", "degrees_of_freedom")}
        row |= {"p_value": self.p_value}
        row |= {"p_lower": self.ratio.p_value(2), "p_upper": self.ratio.p_value(-2)}
        return pd.DataFrame([row | {"converged": self.converged}])

    def page(self) -> Page:
        summaries = self.restricted.summary, self.full.summary
        return ratio_page(self.ratio, summaries, self.provenance)

    def write(self, folder: Path) -> None:
        super().write(folder)
        write_csv(self.table, folder / "comparison.csv")
        for name, one in (("restricted", self.restricted), ("full", self.full)):
            write_csv(one.summary.reset_index(), folder / f"{name}.csv")


def likelihood_ratio(
    restricted: StudyLike | Fit,
    full: StudyLike | Fit,
    *,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    data: PathLike | None = None,
    ess: float | None = None,
    time_limit: float = DEFAULT_SECONDS,
    progress: bool = True,
) -> LikelihoodRatio:
    """Test a study against a fuller one of the same data, which has it as a special case.

    Each may be a study, a maximum likelihood fit or the folder of one. `time_limit` applies to
    each fit, and again to the comparison.
    """
    seed, jobs = choose_seed(seed), choose_jobs(jobs)
    time_limit = positive_number("--time-limit", time_limit)
    given = [_study_or_fit(one, data) for one in (restricted, full)]
    nesting = nest(*(one if isinstance(one, Study) else one.study for one in given))

    def fitted(one: Study | Fit) -> MaximumLikelihoodFit:
        if isinstance(one, Study):
            options: dict[str, Any] = {"ess": ess, "time_limit": time_limit, "progress": progress}
            one = fit(one, method="mle", seed=seed, jobs=jobs, **options)
        assert isinstance(one, MaximumLikelihoodFit)
        return one

    def run() -> LikelihoodRatio:
        few, many = map(fitted, given)
        maxima, surface = (
            (few.sample.maximum, many.sample.maximum),
            many.surface(Crew(jobs, time_limit)),
        )
        ratio = measure_ratio(nesting, surface, maxima, few.sample.snapshots)
        record = provenance(many.study, many.seed)
        record["inputs"]["The restricted study"] = study_hash(few.study)
        return LikelihoodRatio(many.study, ratio, few, many, record)

    return run_and_save(run, nesting.full, out)


compare = likelihood_ratio  # as the command is called


def _study_or_fit(given: StudyLike | Fit, data: PathLike | None) -> Study | MaximumLikelihoodFit:
    if isinstance(given, str | os.PathLike) and os.path.isdir(given):
        given = load_fit(given)
    if isinstance(given, MaximumLikelihoodFit):
        return given
    if isinstance(given, Fit):
        raise InputError(
            "A likelihood ratio needs maximum likelihood fits, and this one is Bayesian. Give its "
            "study instead, or fit it with --method mle."
        )
    study = as_study(given, data)
    refuse_a_plan(study)
    return study
