"""What could this design tell me?"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from epident.api.options import choose_jobs, choose_seed, positive_number
from epident.api.progress import show_progress
from epident.api.result import Seeded, run_and_save
from epident.api.study import StudyLike, as_study
from epident.files import provenance
from epident.files.reading import PathLike
from epident.identifiability.confounding import find_confounding
from epident.identifiability.estimator import DEFAULT_PRECISION, Goal
from epident.identifiability.matrices import Matrices, error_of
from epident.identifiability.plan import PlanAnalysis, analyse_plan
from epident.identifiability.quantities import Functions
from epident.identifiability.spectrum import Spectrum, on_natural_scale, spectrum_of
from epident.inference.scales import stretches
from epident.kernels.arrays import Floats
from epident.model.errors import InputError
from epident.model.study import Study
from epident.report.information import brief_information_page, information_page
from epident.report.page import Page
from epident.running import Runner

Scale = Literal["log", "natural"]


@dataclass(frozen=True, eq=False, repr=False)
class Information(Seeded):
    """A plan's expected information. `scale` is that of `matrix`, `mcse` and `spectrum`."""

    kind = "information"

    study: Study
    plan: PlanAnalysis
    scale: Scale
    provenance: Mapping[str, Any]

    @property
    def converged(self) -> bool:
        return self.plan.is_done

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each free parameter and function. Errors are on the log and logit scales."""
        estimate, rows = self.plan.estimate, {}
        for name, profile in estimate.profiles.items():
            value, is_chance = profile.quantity.value, profile.quantity.scale == "logit"
            rows[name] = {
                "value": value,
                "se": profile.se,
                "se_mcse": profile.se_error,
                "least_se": profile.least_se,
                "natural_se": profile.se * abs(value) * (1 - is_chance * value),
                "target": profile.quantity.target,
                "verdict": profile.verdict,
                "borderline": profile.is_borderline,
            }
            for view, other in self.plan.better_views(name).items():
                rows[name] |= {f"se_{view}": other.se, f"se_{view}_mcse": other.se_error}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("quantity")

    @property
    def confounding(self) -> list[str]:
        """What the data cannot tell apart, in words."""
        return [one.text for one in find_confounding(self.plan.estimate)]

    @cached_property
    def spectrum(self) -> Spectrum:
        return spectrum_of(self._matrices)

    def matrix(self, which: str = "observed") -> pd.DataFrame:
        """`complete`, `given_epidemic`, `observed` or `missing`."""
        return self._labelled(self._pick(which).mean(axis=0))

    def mcse(self, which: str = "observed") -> pd.DataFrame:
        """The Monte Carlo standard error of each entry of a `matrix`."""
        return self._labelled(error_of(self._pick(which)))

    def page(self) -> Page:
        return information_page(self.plan, self.spectrum, self.scale, self.provenance)

    def brief(self) -> Page:
        return brief_information_page(self.plan)

    def write(self, folder: Path) -> None:
        super().write(folder)
        text = json.dumps(_plain(self._record()), indent=1, allow_nan=False)
        (folder / "information.json").write_text(text + "\n", encoding="utf-8")

    @cached_property
    def _matrices(self) -> Matrices:
        estimate = self.plan.estimate
        if self.scale == "log":
            return estimate.matrices
        return on_natural_scale(
            estimate.matrices, stretches(self.study.parameters, estimate.values)
        )

    def _pick(self, which: str) -> Floats:
        if which not in (named := _named(self._matrices)):
            raise InputError(f"Expected one of {', '.join(named)}, but found {which!r}.")
        return named[which]

    def _labelled(self, matrix: Floats) -> pd.DataFrame:
        names = self.study.parameters.free_names
        return pd.DataFrame(matrix, index=names, columns=names)

    def _record(self) -> dict[str, Any]:
        names, summary, plan = self.study.parameters.free_names, self.summary, self.plan
        record = {
            "parameters": names,
            **_matrix_record(plan.estimate.matrices),
            **{str(key): column.to_dict() for key, column in summary.loc[names].items()},
            "functions": summary.drop(index=names).to_dict("index"),
            "confounding": [vars(one) for one in find_confounding(plan.estimate)],
            "converged": self.converged,
            "precision": plan.precision,
            "replicates": plan.estimate.replicates,
            "provenance": self.provenance,
        }
        if self.scale == "natural":
            record["natural"] = _matrix_record(self._matrices)
        if plan.exact is not None:
            record["exact"] = vars(plan.exact) | {
                "rank": plan.exact.rank,
                "verdict": plan.exact.verdict,
            }
        return record


def information(
    study: StudyLike,
    *,
    out: PathLike | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    data: PathLike | None = None,
    functions: Functions | Sequence[str] = (),
    precision: float = DEFAULT_PRECISION,
    scale: Scale = "log",
    time_limit: float = 600,
    scheduler: str | None = None,
    progress: bool = True,
) -> Information:
    """Simulate the plan until each standard error is good to `precision` and each verdict settled.

    `functions` are further quantities to judge: expressions such as "xi / gamma", or by name
    expressions or callables of the dictionary of values. Finished replicates are kept in `out`, and
    a later call goes on from them. After `time_limit` seconds it stops, and says so.
    """
    fresh, cores = choose_seed(seed), choose_jobs(jobs)
    goal = Goal(positive_number("--precision", precision, 1), _by_name(functions))
    time_limit = positive_number("--time-limit", time_limit)
    if scale not in ("log", "natural"):
        raise InputError(f"--scale: expected log or natural, but found {scale!r}.")
    checked = as_study(study, data)
    goal.check(checked)

    def run() -> Information:
        folder = None if out is None else Path(out)
        runner = Runner(folder, jobs=cores, scheduler=scheduler, time_limit=time_limit)
        with runner, show_progress(progress) as show:
            chosen = runner.settle_seed(
                "information", checked, None if seed is None else fresh, fresh
            )
            plan = analyse_plan(checked, chosen, goal, runner, show)
        return Information(checked, plan, scale, provenance(checked, chosen))

    return run_and_save(run, checked, out)


def _by_name(functions: Functions | Sequence[str]) -> Functions:
    if isinstance(functions, Mapping):
        return functions
    listed = [functions] if isinstance(functions, str) else functions
    if not isinstance(listed, Sequence) or not all(isinstance(text, str) for text in listed):
        raise InputError(
            f"functions: expected a list of expressions, but found {functions!r}. Give a callable "
            'a name, as in {"ratio": function}.'
        )
    return {text: text for text in listed}


def _named(matrices: Matrices) -> dict[str, Floats]:
    return {
        "complete": matrices.complete,
        "given_epidemic": matrices.given_epidemic,
        "observed": matrices.observed,
        "missing": matrices.complete - matrices.observed,
    }


def _matrix_record(matrices: Matrices) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, samples in _named(matrices).items():
        record |= {name: samples.mean(axis=0), f"{name}_mcse": error_of(samples)}
    spectrum = spectrum_of(matrices)
    record |= {"relative": spectrum.relative, "relative_mcse": spectrum.relative_error}
    for name in ("eigenvalues", "relative_eigenvalues", "lambda_min", "condition", "trace_ratio"):
        pairs = np.array(getattr(spectrum, name) or np.empty((0, 2)))
        record |= {name: pairs[..., 0], f"{name}_mcse": pairs[..., 1]}
    return record


def _plain(value: Any) -> Any:
    """As JSON holds it, with null for what is infinite or missing."""
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
