"""Do the estimates and intervals hold up?"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from epident.api.options import choose_jobs, choose_seed, positive_number, whole_number
from epident.api.progress import show_progress
from epident.api.result import Seeded, run_and_save
from epident.api.study import StudyLike, as_study
from epident.files import limits, provenance, study_hash, write_csv
from epident.files.reading import PathLike
from epident.model.errors import InputError
from epident.model.study import Study
from epident.planning.grid import Design, cost_of, read_grid
from epident.planning.validation.experiment import (
    FEWEST_REPLICATES,
    Experiment,
    check_plan,
    run_trials,
)
from epident.planning.validation.phases import phase_row
from epident.planning.validation.ranks import overall_p_value, uniformity
from epident.planning.validation.replicates import DEFAULT_ESS, Refitting
from epident.planning.validation.trial import Trial
from epident.report.page import Page
from epident.report.validation import brief_validation_page, validation_page
from epident.running import Runner

_MOST_REPLICATES = 100_000
_ESS_RANGE = (20, 100_000)
_MOST_UNCONVERGED = 0.25  # of a design's replicates


@dataclass(frozen=True, eq=False, repr=False)
class Validation(Seeded):
    """A trial for each design. Over a grid, tables have a column `vary:<key>` for each setting."""

    kind = "validate"

    study: Study
    experiment: Experiment
    trials: list[Trial]
    provenance: Mapping[str, Any]

    @property
    def converged(self) -> bool:
        """Every replicate was run, and in each design at most a quarter did not converge."""
        wanted = self.experiment.replicates
        return all(
            len(trial.results) == wanted
            and trial.outcomes["unconverged"] <= _MOST_UNCONVERGED * wanted
            for trial in self.trials
        )

    @property
    def recovery(self) -> pd.DataFrame:
        """A row for each free parameter and R0, indexed by name."""
        return self._joined(lambda trial: trial.recovery)

    @property
    def estimates(self) -> pd.DataFrame:
        """Each replicate's truth, estimate and interval, for each parameter."""
        return self._joined(lambda trial: trial.estimates)

    @property
    def fits(self) -> pd.DataFrame:
        """How each replicate's fit ended."""
        return self._joined(lambda trial: trial.fits)

    @property
    def phases(self) -> pd.DataFrame:
        """A row for each design: its phase as found and as predicted, and what decides it."""
        return pd.DataFrame([trial.design.columns | phase_row(trial) for trial in self.trials])

    @property
    def ranks(self) -> pd.DataFrame:
        """Where each truth from the prior fell in its posterior, from 0 to 1."""
        self._require_prior()
        return self._joined(lambda trial: trial.ranks)

    @property
    def calibration(self) -> pd.DataFrame:
        """For each quantity, a test of whether its ranks are uniform."""
        self._require_prior()
        return self._joined(lambda trial: uniformity(trial.ranks))

    @property
    def calibration_p_value(self) -> float:
        """Of all quantities together. Below 0.01, the posteriors are not calibrated."""
        return overall_p_value(self.calibration["p_value"])

    def page(self) -> Page:
        return validation_page(self.study, self.experiment, self.trials, self.provenance)

    def brief(self) -> Page:
        return brief_validation_page(self.study, self.experiment, self.trials)

    def write(self, folder: Path) -> None:
        super().write(folder)
        tables = {"recovery": self.recovery, "estimates": self.estimates, "fits": self.fits}
        if self.experiment.refitting.from_prior:
            tables |= {"ranks": self.ranks, "calibration": self.calibration}
        for name, table in tables.items():
            write_csv(table.reset_index(), folder / f"{name}.csv")
        if self.trials[0].design.settings:
            write_csv(self.phases, folder / "phases.csv")

    def _joined(self, table_of: Callable[[Trial], pd.DataFrame]) -> pd.DataFrame:
        # A varied setting may share its name with a column, as xi does among the ranks.
        return pd.concat(
            table_of(trial).assign(**{f"vary:{k}": v for k, v in trial.design.columns.items()})
            for trial in self.trials
        )

    def _require_prior(self) -> None:
        if not self.experiment.refitting.from_prior:
            raise InputError("Ranks need truths from the prior. Validate with `from_prior=True`.")


def validate(
    study: StudyLike,
    *,
    replicates: int = 100,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    data: PathLike | None = None,
    fit: StudyLike | None = None,
    grid: bool = False,
    from_prior: bool = False,
    ess: float = DEFAULT_ESS,
    time_limit: float = math.inf,
    scheduler: str | None = None,
    progress: bool = True,
) -> Validation:
    """Simulate the plan so many times, and fit each data set from a cold start.

    `fit` is another study to fit to the same data. `grid` does it for each design of the [design]
    table. `from_prior` draws each truth from the priors, and tests the posteriors' calibration.
    Finished replicates are kept in `out`, and a later call goes on from them.
    """
    fresh, cores = choose_seed(seed), choose_jobs(jobs)
    count = whole_number("--replicates", replicates, FEWEST_REPLICATES, _MOST_REPLICATES)
    time_limit = positive_number("--time-limit", time_limit)
    checked = as_study(study, data)
    fitted = None if fit is None else as_study(fit, None if isinstance(fit, Study) else data)
    refitting = Refitting(fitted, _checked_ess(ess), bool(from_prior))
    designs = _designs(checked) if grid else (Design({}, checked, cost_of(checked)),)
    most = limits.REPLICATES_IN_ALL_DESIGNS
    limits.check_size(count * len(designs), most, "--replicates", "replicates in all designs")

    def run() -> Validation:
        folder = None if out is None else Path(out)
        runner = Runner(folder, jobs=cores, scheduler=scheduler, time_limit=time_limit)
        with runner, show_progress(progress) as show:
            for design in designs:
                check_plan(design.study, refitting)
            chosen = runner.settle_seed("validate", checked, None if seed is None else fresh, fresh)
            experiment = Experiment(designs, refitting, chosen, count)
            trials = run_trials(experiment, runner, show)
        record = provenance(checked, chosen)
        if fitted:
            record["inputs"]["The study fitted"] = study_hash(fitted)
        return Validation(checked, experiment, trials, record)

    return run_and_save(run, checked, out)


def _checked_ess(ess: float) -> float:
    least, most = _ESS_RANGE
    if positive_number("--ess", ess, most) < least:
        raise InputError(f"--ess: expected at least {least}, but found {ess!r}.")
    return float(ess)


def _designs(study: Study) -> tuple[Design, ...]:
    grid = read_grid(study)
    if not grid.vary:
        raise InputError(
            "--grid: the study varies nothing. Give it a [design] table with a line such as "
            '`vary = { "study.people" = [100, 200] }`.'
        )
    return grid.designs
