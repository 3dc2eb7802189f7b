"""What every verb's result can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from epident.files import output_folder
from epident.files.manifest import write_manifest
from epident.files.reading import PathLike
from epident.model.study import Study
from epident.report.page import Page


class Shown(ABC):
    """Something that prints in a terminal and in a notebook."""

    @abstractmethod
    def page(self) -> Page:
        """The whole report."""

    def brief(self) -> Page:
        """What a terminal or a notebook shows."""
        return self.page()

    def __repr__(self) -> str:
        return self.brief().text()

    def _repr_html_(self) -> str:
        return self.brief().fragment()


class Result(Shown):
    """A subclass gives `kind` and `page`, and extends `write` with its own files."""

    kind: ClassVar[str]  # the command's name, under which it is saved

    study: Study
    provenance: Mapping[str, Any]

    @property
    def converged(self) -> bool:
        """False if the run reached its time limit first. The command then exits with status 3."""
        return True

    def report(self) -> str:
        """The report, as one self-contained HTML page."""
        return self.page().html()

    def write(self, folder: Path) -> None:
        """Write the files straight into an empty folder. `save` does so safely."""
        (folder / "report.html").write_text(self.report(), encoding="utf-8")

    def save(self, folder: PathLike) -> Path:
        """Write the files. An earlier result there moves to the subfolder `earlier`."""
        run_and_save(lambda: self, self.study, folder)
        return Path(folder)


class Seeded(Result):
    """The result of a random run."""

    @property
    def seed(self) -> int:
        return int(self.provenance["seed"])


Outcome = TypeVar("Outcome", bound=Result)


def run_and_save(run: Callable[[], Outcome], study: Study, out: PathLike | None) -> Outcome:
    """Run, and save to `out` if there is one. A folder that cannot be written fails first."""
    if out is None:
        return run()
    with output_folder(out, study=study) as staging:
        result = run()
        result.write(staging)
        write_manifest(staging, result.kind, result.provenance, converged=result.converged)
    return result
