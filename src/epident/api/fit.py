"""What happened, and how sure can I be?"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from epident.api import storage
from epident.api.checks import Checks
from epident.api.options import choose_jobs, choose_seed, positive_number
from epident.api.progress import show_progress
from epident.api.reconstruction import Reconstruction
from epident.api.result import Seeded, run_and_save
from epident.api.study import StudyLike, as_study, missing_data
from epident.files import limits, provenance, write_csv
from epident.files.messages import listed
from epident.files.reading import PathLike
from epident.identifiability.estimator import Analysis
from epident.identifiability.in_hand import posterior_information
from epident.inference.augmented import augmented_samplers
from epident.inference.bayes import DEFAULT_SECONDS, Stopping, collapsed_samplers, sample_posterior
from epident.inference.summary import draw_priors, states_table, summary_table
from epident.model.errors import InputError
from epident.model.pair_census import take_census
from epident.model.posterior import DEFAULT_ESS, Posterior
from epident.model.study import Study
from epident.report.fit import brief_fit_page, fit_page
from epident.report.fit.view import FitView
from epident.report.information.in_hand import in_hand_section
from epident.report.page import Page, Section

if TYPE_CHECKING:
    import xarray as xr

    from epident.api.forecast import Forecast

_MOST_ESS = 1_000_000
_SNAPSHOT_BYTES = 8_000_000  # kept with a fit, unless its ESS calls for more


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Seeded):
    """A study's posterior. `sample` is the sampler's own output, from which the rest derives."""

    kind = "fit"

    study: Study
    sample: Posterior
    provenance: Mapping[str, Any]
    jobs: int = field(default=1, kw_only=True)  # cores for what is worked out later

    @property
    def converged(self) -> bool:
        return self.sample.converged

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each free parameter and derived quantity, indexed by name."""
        return self._view.summary.copy()

    @property
    def states(self) -> pd.DataFrame:
        """Each person's chance of being in each state, at each report time."""
        return states_table(self.sample)

    @property
    def draws(self) -> pd.DataFrame:
        """A column for each row of the summary, indexed by chain and draw."""
        draws = self.sample.draws
        chains, length = next(iter(draws.values())).shape
        index = pd.MultiIndex.from_product([range(chains), range(length)], names=["chain", "draw"])
        return pd.DataFrame({name: values.ravel() for name, values in draws.items()}, index=index)

    @property
    def posterior(self) -> "xr.DataTree":
        """The draws as ArviZ takes them."""
        import xarray as xr

        draws = xr.Dataset.from_dataframe(self.draws)
        draws.attrs = storage.attributes(self.sample, self.provenance)
        return xr.DataTree.from_dict({"/": xr.Dataset(attrs=draws.attrs), "posterior": draws})

    @cached_property
    def reconstruction(self) -> Reconstruction:
        """Who was infected, when and by whom; the links; and whole sampled histories."""
        return Reconstruction(self.study, self.sample.snapshots, self.seed)

    @cached_property
    def checks(self) -> Checks:
        """Whether the model explains the data, and how much the priors matter."""
        return Checks.of_posterior(self.sample, self.seed)

    @cached_property
    def information(self) -> Analysis:
        """What the data alone determine, from the likelihood's curvature at the estimates."""
        return posterior_information(self.sample, self.seed, self.jobs)

    def forecast(self, until: Any, **options: Any) -> "Forecast":
        """As `epident.forecast`, for this fit."""
        from epident.api.forecast import forecast

        return forecast(self, until=until, **options)

    def page(self) -> Page:
        return fit_page(self._view, self._further_sections)

    def brief(self) -> Page:
        return brief_fit_page(self._view, self._further_sections)

    def write(self, folder: Path) -> None:
        def write_samples() -> None:
            write_csv(self.states, folder / "states.csv")
            storage.write_posterior(self.sample, self.provenance, folder)

        self._analyse(write_samples)
        super().write(folder)
        write_csv(self.summary.reset_index(), folder / "summary.csv")
        self.reconstruction.write(folder, converged=self.converged)

    def _analyse(self, *other_work: Callable[[], None]) -> None:
        """Work out two parts of the report side by side. Each is kept, and has a random stream."""
        parts = (lambda: self.checks, lambda: self.reconstruction.section)
        Parallel(self.jobs, backend="threading")(delayed(work)() for work in (*parts, *other_work))

    @cached_property
    def _further_sections(self) -> list[Section]:
        """Analyses beyond the estimates. Their warnings head both the report and the brief."""
        self._analyse()
        return [self.reconstruction.section, *self.checks.sections(), *self._in_hand()]

    def _in_hand(self) -> list[Section]:
        return [in_hand_section(self.information)] if self.study.parameters.free else []

    @cached_property
    def _view(self) -> FitView:
        priors = draw_priors(self.study)
        return FitView(self.sample, summary_table(self.sample, priors), priors, self.provenance)


def fit(
    study: StudyLike,
    *,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    data: PathLike | None = None,
    method: Literal["bayes", "mle"] = "bayes",
    sampler: Literal["collapsed", "augmented"] = "collapsed",
    ess: float | None = None,
    time_limit: float = DEFAULT_SECONDS,
    progress: bool = True,
) -> Fit:
    """Sample the posterior until every quantity has R-hat <= 1.01 and this effective sample size.

    `ess` is by default 400. With `method="mle"` the likelihood is maximised instead, until no Monte
    Carlo error exceeds its standard error over the root of `ess`, which is then by default 100.
    After `time_limit` seconds it stops, and the result says that it has not converged.
    """
    seed, jobs = choose_seed(seed), choose_jobs(jobs)
    ess = None if ess is None else positive_number("--ess", ess, _MOST_ESS)
    _check_method(method, sampler)
    time_limit = positive_number("--time-limit", time_limit)
    checked = as_study(study, data)
    refuse_a_plan(checked)
    limits.check_sampled(checked)
    take_census(checked)  # R0 needs it only at the end, which would be a late time to refuse

    def run() -> Fit:
        with show_progress(progress) as show:
            if method == "mle":
                from epident.api.mle import fit_by_likelihood

                return fit_by_likelihood(
                    checked, seed, ess=ess, time_limit=time_limit, jobs=jobs, progress=show
                )
            stopping = Stopping(ess or DEFAULT_ESS, time_limit)
            chains = augmented_samplers if sampler == "augmented" else collapsed_samplers
            sample = sample_posterior(
                checked, seed, stopping, jobs=jobs, samplers=chains, progress=show
            )
        return Fit(checked, _lightened(sample), provenance(checked, seed), jobs=jobs)

    return run_and_save(run, checked, out)


def _check_method(method: str, sampler: str) -> None:
    if method not in ("bayes", "mle"):
        raise InputError(f"--method: expected bayes or mle, but found {method!r}.")
    if sampler not in ("collapsed", "augmented"):
        raise InputError(f"--sampler: expected collapsed or augmented, but found {sampler!r}.")
    if (method, sampler) == ("mle", "augmented"):
        raise InputError(
            "--sampler augmented is for --method bayes: maximum likelihood always uses the "
            "collapsed sampler. Remove one of the two options."
        )


def refuse_a_plan(study: Study) -> None:
    if missing := missing_data(study):
        raise InputError(
            f"This study is a plan: it has no data for {listed(missing)}. Name the data with "
            "`file` there. To try the plan out, run `epident simulate` on it, and fit the "
            "study.toml that it writes."
        )


def _lightened(sample: Posterior) -> Posterior:
    """With few enough snapshots to store, so that a reloaded fit is the same as a fresh one."""
    snapshots = sample.snapshots
    most = max(_SNAPSHOT_BYTES // snapshots.paths[0].nbytes, int(np.ceil(4 * sample.wanted_ess)))
    return replace(sample, snapshots=snapshots.thinned(most)) if len(snapshots) > most else sample
