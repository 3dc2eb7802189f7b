"""What may happen next?"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from epident.api.options import choose_jobs, choose_seed, whole_number
from epident.api.result import Seeded, run_and_save
from epident.files import provenance, write_csv
from epident.files.reading import PathLike
from epident.files.spec import plain
from epident.files.times import DAY_END, setting_time
from epident.inference.forecast import Futures, Projection, WhatIf, project
from epident.model.disease import STATE_NAMES
from epident.model.errors import InputError
from epident.model.study import Study
from epident.report.forecast import forecast_page, forecast_sections
from epident.report.page import Page, Section

if TYPE_CHECKING:
    from epident.api.fit import Fit

_MOST_DURATIONS = 100  # of the study, that a forecast may look ahead
_MOST_REPLICATES = 100_000
_UNCONVERGED = "The fit had not converged, so this forecast cannot be trusted. Fit for longer."


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Seeded):
    """Simulations from a fit's last state. `warnings` are the fit's own, which hold here too."""

    kind = "forecast"

    study: Study
    projection: Projection
    what_if: WhatIf
    provenance: Mapping[str, Any]
    warnings: Sequence[str] = ()
    fit_converged: bool = True

    @property
    def converged(self) -> bool:
        return self.fit_converged

    @property
    def curves(self) -> pd.DataFrame:
        """Head counts and new infections through time, with 95% prediction intervals."""
        times = self.study.clock.show(self.projection.times)
        parts = []
        for scenario, futures in self.projection.scenarios.items():
            for quantity, counts in self._quantities(futures).items():
                median, lower, upper = np.quantile(counts, [0.5, 0.025, 0.975], axis=0)
                labels = {"scenario": scenario, "quantity": quantity, "time": times}
                figures = {"mean": counts.mean(0), "median": median, "lower": lower, "upper": upper}
                parts.append(pd.DataFrame({**labels, **figures}))
        return pd.concat(parts, ignore_index=True)

    @property
    def risks(self) -> pd.DataFrame:
        """The chance of a new infection in each scenario, for those still there at the end."""
        cohort = self.study.cohort
        risks = {name: one.risk for name, one in self.projection.scenarios.items()}
        table = pd.DataFrame(risks, index=pd.Index(cohort.ids, name="person"))
        return table[cohort.exit >= self.study.duration]

    @property
    def totals(self) -> pd.DataFrame:
        """The new infections in each simulation. Scenarios in one row share a start and a seed."""
        totals = {name: one.infections[:, -1] for name, one in self.projection.scenarios.items()}
        return pd.DataFrame(totals).rename_axis("replicate")

    def page(self) -> Page:
        return forecast_page(self.study, self._sections(), self.provenance)

    def brief(self) -> Page:
        return forecast_page(self.study, self._sections())

    def write(self, folder: Path) -> None:
        super().write(folder)
        write_csv(self.curves, folder / "forecast.csv")
        write_csv(self.risks.reset_index(), folder / "risks.csv")

    def _sections(self) -> list[Section]:
        own = forecast_sections(self.study, self.projection, self.what_if)
        return [Section("", [], self.warnings), *own]

    def _quantities(self, futures: Futures) -> dict[str, Any]:
        states = {STATE_NAMES[k]: futures.states[..., k] for k in self.study.disease.states}
        new = np.diff(futures.infections, axis=1, prepend=0)
        return states | {"new_infections": new, "cumulative_infections": futures.infections}


def forecast(
    fit: "Fit | PathLike",
    *,
    until: Any,
    changes: Mapping[str, float] | None = None,
    scale: Mapping[str, float] | None = None,
    replicates: int | None = None,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
) -> Forecast:
    """Simulate on from a fit, or from its folder, to a time or to the end of a date.

    `changes` set parameters and `scale` multiplies them, from the study's end on. That what-if is
    shown beside the baseline. The seed is by default the fit's own.
    """
    from epident.api.load import load_fit

    fitted = load_fit(fit) if isinstance(fit, str | os.PathLike) else fit
    study, what_if = fitted.study, WhatIf(dict(changes or {}), dict(scale or {}))
    seed, jobs = choose_seed(fitted.seed if seed is None else seed), choose_jobs(jobs)
    end = _read_end(study, until)
    if replicates is not None:
        replicates = whole_number("--replicates", replicates, 2, _MOST_REPLICATES)

    def run() -> Forecast:
        snapshots = fitted.reconstruction.snapshots
        projection = project(
            study, snapshots, end, what_if, seed=seed, replicates=replicates, jobs=jobs
        )
        warnings = [*([] if fitted.converged else [_UNCONVERGED]), *fitted.checks.warnings]
        return Forecast(
            study, projection, what_if, provenance(study, seed), warnings, fitted.converged
        )

    return run_and_save(run, study, out)


def _read_end(study: Study, until: Any) -> float:
    end = setting_time(plain(until), study.clock, "--until", DAY_END)
    if end > (1 + _MOST_DURATIONS) * study.duration:
        raise InputError(
            f"--until: a forecast looks ahead at most {_MOST_DURATIONS} times the study's length. "
            "Give an earlier time."
        )
    return end
