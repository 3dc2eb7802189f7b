"""What was read?"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from epident.api.options import choose_jobs, choose_seed
from epident.api.result import Result, run_and_save
from epident.api.study import StudyLike, as_study, missing_data
from epident.files import describe_study, provenance
from epident.files.messages import listed
from epident.files.reading import PathLike
from epident.model.study import Study
from epident.report.page import Page, Section
from epident.report.study import study_page


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    """An account of a study: its people, rounds, reports, gaps, parameters and priors."""

    kind = "check"

    study: Study
    provenance: Mapping[str, Any]

    @property
    def is_plan(self) -> bool:
        """Whether some of its data have yet to be collected, so that it cannot be fitted."""
        return bool(missing_data(self.study))

    def page(self) -> Page:
        parts = describe_study(self.study).sections
        sections = [Section(title, [list(lines)]) for title, lines in parts.items()]
        return study_page("What was read", self.study, [*sections, Section("Next", [self._next()])])

    def _next(self) -> str:
        if missing := missing_data(self.study):
            return (
                f"This is a plan, with no data for {listed(missing)}. It can be simulated, but "
                "not yet fitted."
            )
        return "The study is ready to fit."


def check(
    study: StudyLike,
    *,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    data: PathLike | None = None,
) -> Check:
    """Read a study and say what is in it, before a long run. It draws nothing at random."""
    choose_seed(seed)  # unused, but checked as in every verb
    choose_jobs(jobs)
    checked = as_study(study, data)
    return run_and_save(lambda: Check(checked, provenance(checked, None)), checked, out)
