"""Which design should I run?"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from epident.api.options import choose_jobs, choose_seed, positive_number
from epident.api.progress import show_progress
from epident.api.result import Seeded, run_and_save
from epident.api.study import StudyLike, as_study
from epident.files import provenance, write_csv, write_study
from epident.files.people import is_head_count
from epident.files.reading import PathLike
from epident.identifiability.estimator import DEFAULT_PRECISION
from epident.model.errors import InputError
from epident.model.study import Study
from epident.planning.design.assessment import Assessment
from epident.planning.design.comparison import Comparison, check_request, compare_designs
from epident.planning.design.racing import Effort, Race
from epident.planning.design.truths import Truths
from epident.planning.grid import Design
from epident.planning.settings import say_value
from epident.report.design import brief_design_page, design_page
from epident.report.page import Page
from epident.running import Runner


@dataclass(frozen=True, eq=False, repr=False)
class Designs(Seeded):
    """A comparison of designs. Each chosen one has `settings`, `cost` and `study`, or is None."""

    kind = "design"

    study: Study
    comparison: Comparison
    provenance: Mapping[str, Any]

    @property
    def converged(self) -> bool:
        return self.comparison.is_done

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each design, as in designs.csv."""
        return self.comparison.table()

    @property
    def recommended(self) -> Design | None:
        """The cheapest that meets the targets with room to spare, if within the budget."""
        return _design_of(self.comparison.choices.recommended)

    @property
    def cheapest(self) -> Design | None:
        """The same, whatever the budget."""
        return _design_of(self.comparison.choices.cheapest)

    @property
    def best_in_budget(self) -> Design | None:
        """By the criterion. It may miss the targets."""
        return _design_of(self.comparison.choices.best)

    @property
    def smallest_cohort(self) -> Design | None:
        sizing = self.comparison.sizing
        return _design_of(sizing.smallest) if sizing else None

    @property
    def frontier(self) -> pd.DataFrame:
        """The rows of designs that are more precise than all that cost no more."""
        return self.table[self.table["frontier"].eq(True)].sort_values("cost")

    @property
    def cohort_sizes(self) -> pd.DataFrame:
        """A row for each size that the search for the smallest cohort tried."""
        return self.comparison.sizes_table()

    def phase_diagram(self, rows: str, columns: str, show: str = "phase") -> pd.DataFrame:
        """One column of `table` over two settings, with the others as in the recommended design."""
        if show not in self.table:
            raise InputError(
                f"Expected one of {', '.join(self.table.columns)}, but found {show!r}."
            )
        grid, cells = self.comparison.grid, self.comparison.diagram([rows, columns]).cells
        shown = dict(zip(grid.designs, self.table[show], strict=True))
        down, across = (pd.Index(map(say_value, grid.vary[k]), name=k) for k in (rows, columns))
        values = [[one and shown[one.design] for one in row] for row in cells]
        return pd.DataFrame(values, index=down, columns=across)

    def page(self) -> Page:
        return design_page(self.comparison, self.provenance)

    def brief(self) -> Page:
        return brief_design_page(self.comparison)

    def write(self, folder: Path) -> None:
        super().write(folder)
        write_csv(self.table, folder / "designs.csv")
        if self.comparison.sizing:
            write_csv(self.cohort_sizes, folder / "cohort_sizes.csv")
        record: dict[str, Any] = {"converged": self.converged, "provenance": self.provenance}
        for name in ("recommended", "best_in_budget", "smallest_cohort"):
            chosen = getattr(self, name)
            record[name] = chosen and {"settings": chosen.settings, "cost": chosen.cost}
            if chosen:
                write_study(chosen.study, folder / name, keep_plan=True)
        text = json.dumps(record, indent=1, default=str)
        (folder / "design.json").write_text(text + "\n", encoding="utf-8")


def design(
    study: StudyLike,
    *,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    data: PathLike | None = None,
    criterion: str | None = None,
    smallest_cohort: bool = False,
    over_priors: bool = False,
    precision: float = DEFAULT_PRECISION,
    effort: float = 1,
    time_limit: float = 1800,
    scheduler: str | None = None,
    progress: bool = True,
) -> Designs:
    """Compare the designs that the study's [design] table lists, and recommend one.

    Parameters with no value are averaged over their priors; with `over_priors`, all free ones are.
    The smallest cohort is sought if asked for, or if nothing is varied. `effort` multiplies the
    work spent on close calls. Replicates are kept in `out`, and a later call goes on from them.
    """
    fresh, cores = choose_seed(seed), choose_jobs(jobs)
    work = Effort(
        positive_number("--precision", precision, 1), positive_number("--effort", effort, 1e6)
    )
    time_limit = positive_number("--time-limit", time_limit)
    checked = as_study(study, data)
    truths = Truths(checked, over_priors=over_priors)
    ranking = truths.grid.spec.criterion if criterion is None else criterion
    is_scalable = is_head_count(checked.settings["study"]["people"]) and checked.size > 1
    wants_sizing = smallest_cohort or (is_scalable and not truths.grid.vary)
    check_request(truths, ranking, wants_sizing)

    def run() -> Designs:
        folder = None if out is None else Path(out)
        runner = Runner(folder, jobs=cores, scheduler=scheduler, time_limit=time_limit)
        with runner, show_progress(progress) as show:
            chosen = runner.settle_seed("design", checked, None if seed is None else fresh, fresh)
            race = Race(truths, chosen, work, runner, show)
            comparison = compare_designs(checked, race, ranking, wants_sizing)
        return Designs(checked, comparison, provenance(checked, chosen))

    return run_and_save(run, checked, out)


def _design_of(assessment: Assessment | None) -> Design | None:
    return assessment.design if assessment else None
