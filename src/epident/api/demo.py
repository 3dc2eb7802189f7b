"""What does it do?"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from epident.api.fit import Fit, fit
from epident.api.options import choose_jobs, choose_seed
from epident.api.result import run_and_save
from epident.api.simulate import Simulation, simulate
from epident.api.study import as_study
from epident.files.reading import PathLike
from epident.report.fit.view import FitView, Truth

_STUDY = Path(__file__).with_name("demo.toml")


@dataclass(frozen=True, eq=False, repr=False)
class Demo(Fit):
    """A fit to simulated data, whose summary and report show the truth too."""

    simulation: Simulation

    def write(self, folder: Path) -> None:
        super().write(folder)
        self.simulation.write_data(folder)

    @cached_property
    def _view(self) -> FitView:
        view = Fit(self.study, self.sample, self.provenance)._view
        truth = Truth(self.simulation.truth, self.simulation.history.paths)
        summary = view.summary.assign(truth=[truth.values[name] for name in view.summary.index])
        return replace(view, summary=summary, truth=truth)


def demo(
    *,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    data: PathLike | None = None,
    progress: bool = True,
) -> Demo:
    """Simulate a small built-in study of 40 people, and fit it."""
    seed, jobs = choose_seed(seed), choose_jobs(jobs)
    plan = as_study(_STUDY, data)

    def run() -> Demo:
        simulation = simulate(plan, seed=seed, jobs=jobs, progress=progress)
        fitted = fit(simulation.study, seed=seed, jobs=jobs, progress=progress)
        return Demo(fitted.study, fitted.sample, fitted.provenance, simulation, jobs=jobs)

    return run_and_save(run, plan, out)
