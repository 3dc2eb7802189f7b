"""What might I see?"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from epident import simulation
from epident.api.options import choose_jobs, choose_seed
from epident.api.outbreak import WholeOutbreak
from epident.api.progress import show_progress
from epident.api.result import Seeded, run_and_save
from epident.api.study import StudyLike, as_study
from epident.files import provenance, study_tables, write_study, write_truth
from epident.files.reading import PathLike
from epident.kernels.arrays import INFECTED, REMOVED, STATES
from epident.model.history import OUTSIDE, History
from epident.model.reproduction import reproduction_number
from epident.model.study import Study
from epident.report.fit.view import Truth
from epident.report.page import Page
from epident.report.simulation import simulation_page


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Seeded, WholeOutbreak):
    """One outbreak. `study` has the data that it gave, and is ready to fit."""

    kind = "simulate"

    study: Study
    history: History
    provenance: Mapping[str, Any]

    @property
    def tables(self) -> Mapping[str, pd.DataFrame]:
        """The study's data, by the names of their files."""
        return study_tables(self.study)

    @cached_property
    def truth(self) -> dict[str, float]:
        """The true value of every parameter, and of the quantities that a fit derives."""
        study, paths = self.study, self.history.paths
        values = study.parameters.stated_values()
        sources = {"outside": OUTSIDE} | {route.name: k for k, route in enumerate(study.routes)}
        cases = {name: int((self.history.route == k).sum()) for name, k in sources.items()}
        was_ill = (paths[:, INFECTED::STATES] < np.inf) & (paths[:, REMOVED::STATES] > -np.inf)
        return {
            **study.parameters.named(values),
            "R0": float(reproduction_number(study, values)),
            **{f"share.{name}": n / max(sum(cases.values()), 1) for name, n in cases.items()},
            "people_infected": float(was_ill.any(axis=1).sum()),
        }

    def as_survey(self, route: str, window: tuple[float, float], **settings: Any) -> Study:
        """The same outbreak and evidence, with a log's contacts known only from a noisy survey.

        Each round asks about any contact from `window[0]` to `window[1]` after it. `settings` are
        those of a survey route, and include `rates`, a schedule and the true `s` and `c`.
        """
        from epident.api.resurvey import survey_a_log

        return survey_a_log(self.study, self.history, route, window, settings, self.seed)

    def page(self) -> Page:
        return simulation_page(self.study, Truth(self.truth, self.history.paths), self.provenance)

    def write(self, folder: Path) -> None:
        super().write(folder)
        self.write_data(folder)

    def write_data(self, folder: Path) -> None:
        """The study file, its data and the truth, without the report."""
        write_study(self.study, folder)
        write_truth(self.study, self.history, folder)
        record = json.dumps({"provenance": dict(self.provenance), "truth": self.truth}, indent=1)
        (folder / "truth" / "simulation.json").write_text(record + "\n", encoding="utf-8")


def simulate(
    study: StudyLike,
    *,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    data: PathLike | None = None,
    progress: bool = True,
) -> Simulation:
    """Simulate one outbreak at the study's values, and the data that the study would collect."""
    seed, _ = choose_seed(seed), choose_jobs(jobs)
    plan = as_study(study, data)

    def run() -> Simulation:
        with show_progress(progress):
            outcome = simulation.simulate(plan, np.random.default_rng(seed))
        return Simulation(outcome.study, outcome.history, provenance(plan, seed))

    return run_and_save(run, plan, out)
