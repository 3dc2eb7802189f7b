"""A maximum likelihood fit, and the profile likelihoods that it leads to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from epident.api.checks import Checks
from epident.api.fit import Fit
from epident.api.options import choose_jobs, positive_number
from epident.api.result import Result
from epident.files import provenance, write_csv
from epident.files.messages import listed
from epident.identifiability.estimator import Analysis
from epident.identifiability.in_hand import information_in_hand
from epident.inference.bayes import DEFAULT_SECONDS, Progress, Stopping
from epident.inference.mle.approximation import Approximation, approximate, summary_table
from epident.inference.mle.fitting import maximise_likelihood
from epident.inference.mle.maximum import DEFAULT_ESS, Maximum
from epident.inference.mle.profile import ProfileCurve, trace_profile
from epident.inference.mle.surfaces import Surface, surface_of
from epident.inference.mle.walkers import Crew, join_snapshots
from epident.model.errors import InputError
from epident.model.posterior import Posterior
from epident.model.study import Study
from epident.report.fit.view import FitView
from epident.report.likelihood import profile_page
from epident.report.mle import brief_mle_page, mle_page
from epident.report.page import Page, Section

_MAXIMUM = "stored/maximum.json"
_SURFACE_STREAM = 5
_STARTS = 16


@dataclass(frozen=True, eq=False, repr=False)
class MaximumLikelihoodFit(Fit):
    """`draws` and `posterior` hold the normal approximation, and the paths are at the estimate."""

    sample: Approximation

    @classmethod
    def reloaded(cls, sample: Posterior, provenance: Mapping[str, Any], folder: Path) -> Self:
        maximum = Maximum.from_json((folder / _MAXIMUM).read_text(encoding="utf-8"))
        return cls(sample.study, Approximation(**vars(sample), maximum=maximum), provenance)

    @property
    def log_likelihood(self) -> float:
        """At the estimate. It is NaN if paths are latent: use `epident.likelihood_ratio`."""
        return self.sample.maximum.log_likelihood

    @property
    def covariance(self) -> pd.DataFrame:
        """On the log and logit scales, and empty for a parameter that has no standard error."""
        maximum, names = self.sample.maximum, self.study.parameters.free_names
        is_known = np.outer(maximum.is_regular, maximum.is_regular)
        return pd.DataFrame(np.where(is_known, maximum.covariance, np.nan), names, names)

    @cached_property
    def checks(self) -> Checks:
        """Whether the model explains the data."""
        return Checks.of_snapshots(self.study, self.sample.snapshots, self.seed)

    @cached_property
    def information(self) -> Analysis:
        """What the data determine, and how much is lost with the unseen links and times."""
        starts = self.sample.snapshots.thinned(_STARTS)
        starts = join_snapshots([starts] * (_STARTS // len(starts)))
        return information_in_hand(self.study, starts.values[0], starts, self.seed, self.jobs)

    def profile(
        self, name: str, *, jobs: int | None = None, time_limit: float = DEFAULT_SECONDS
    ) -> "Profile":
        """The likelihood of one parameter, maximised over the rest, and its 95% interval."""
        parameters = self.study.parameters
        if name not in parameters.free_names:
            raise InputError(
                f"A profile needs a free parameter, and {name!r} is not one. Choose from "
                f"{listed(parameters.free_names, 40)}."
            )
        crew = Crew(choose_jobs(jobs), positive_number("--time-limit", time_limit))
        curve = trace_profile(self.surface(crew), parameters, self.sample.maximum, name, crew)
        return Profile(self.study, curve, self, self.provenance)

    def surface(self, crew: Crew) -> Surface:
        rng, sample = np.random.default_rng([self.seed, _SURFACE_STREAM]), self.sample
        return surface_of(self.study, sample.snapshots, rng, crew, sample.wanted_ess)

    def page(self) -> Page:
        return mle_page(self._view, self.sample.maximum, self._further_sections)

    def brief(self) -> Page:
        return brief_mle_page(self._view, self.sample.maximum, self._further_sections)

    def write(self, folder: Path) -> None:
        """The maximum goes first, so that the record of the stored files vouches for it too."""
        (folder / _MAXIMUM).parent.mkdir(exist_ok=True)
        (folder / _MAXIMUM).write_text(self.sample.maximum.to_json(), encoding="utf-8")
        super().write(folder)

    def _in_hand(self) -> list[Section]:
        """Complete data lose no information. The findings name any flat direction themselves."""
        if self.sample.maximum.method == "complete":
            return []
        return [replace(section, warnings=()) for section in super()._in_hand()]

    @cached_property
    def _view(self) -> FitView:
        return FitView(self.sample, summary_table(self.sample), {}, self.provenance)


@dataclass(frozen=True, eq=False, repr=False)
class Profile(Result):
    """One parameter's profile likelihood. A notebook shows its plot, and `save` writes it."""

    kind = "profile"

    study: Study
    curve: ProfileCurve
    fit: MaximumLikelihoodFit
    provenance: Mapping[str, Any]

    @property
    def converged(self) -> bool:
        return self.fit.converged and self.curve.is_settled and not self.curve.has_higher_point

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval. An end that the data do not give is that of the parameter's range."""
        return self.curve.lower.value, self.curve.upper.value

    @property
    def table(self) -> pd.DataFrame:
        """The log likelihood at each value, less that at the estimate."""
        curve = self.curve
        columns = {"value": curve.values, "log_likelihood": curve.heights, "mcse": curve.errors}
        return pd.DataFrame(columns).assign(converged=self.converged)

    def page(self) -> Page:
        row = self.fit.summary.to_dict("index")[self.curve.name]
        return profile_page(self.study, self.curve, row)

    def write(self, folder: Path) -> None:
        super().write(folder)
        write_csv(self.table, folder / "profile.csv")


def fit_by_likelihood(
    study: Study, seed: int, *, ess: float | None, time_limit: float, jobs: int, progress: Progress
) -> MaximumLikelihoodFit:
    ess = ess or DEFAULT_ESS
    stopping = Stopping(ess, time_limit)
    fitted = maximise_likelihood(study, seed, stopping, jobs=jobs, progress=progress)
    sample = approximate(study, fitted, seed, ess)
    return MaximumLikelihoodFit(study, sample, provenance(study, seed), jobs=jobs)
