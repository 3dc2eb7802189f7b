"""One plan's replicates, and all that is worked out from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from epident.identifiability.estimator import Estimate
from epident.identifiability.profiles import DEFAULT_TARGET, VERDICTS
from epident.identifiability.quantities import infection_rates, stated_targets
from epident.identifiability.roughness import fizzled_share
from epident.inference.scales import on_line
from epident.inference.summary import draw_priors, scale_of
from epident.kernels.arrays import Floats
from epident.model.study import Study
from epident.planning.grid import Design
from epident.planning.validation.ranks import stack_ranks
from epident.planning.validation.recovery import (
    LEADING_COLUMNS,
    empirical_verdict,
    recovery_row,
)
from epident.planning.validation.replicates import OUTCOMES, Refitting, estimated_names
from epident.running import Arrays


@dataclass(frozen=True, eq=False)
class Trial:
    design: Design
    refitting: Refitting
    results: Sequence[Arrays]
    prediction: Estimate | None = None

    @property
    def plan(self) -> Study:
        return self.design.study

    @property
    def targets(self) -> dict[str, float]:
        return stated_targets(self.plan)

    @property
    def fitted(self) -> Study:
        return self.refitting.fitted or self.plan

    @cached_property
    def names(self) -> list[str]:
        """The free parameters, and R0 unless nothing free changes it."""
        return [name for name in estimated_names(self.fitted) if name in self._priors]

    @cached_property
    def fits(self) -> pd.DataFrame:
        """A row for each replicate: how its fit ended, and its worst diagnostics."""
        numbers, texts = ("cases", "ess", "rhat", "iterations"), ("slowest", "message")
        rows = [
            {"outcome": str(one["outcome"])}
            | {key: float(one.get(key, math.nan)) for key in numbers}
            | {key: str(one.get(key, "")) for key in texts}
            for one in self.results
        ]
        return pd.DataFrame(rows).rename_axis("replicate")

    @property
    def outcomes(self) -> dict[str, int]:
        return {name: int((self.fits["outcome"] == name).sum()) for name in OUTCOMES}

    @property
    def fizzled(self) -> float:
        """The share of outbreaks that infected under a tenth of the cohort."""
        return fizzled_share(self.fits["cases"], self.plan.size)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """A row for each replicate and quantity."""
        names = estimated_names(self.fitted)
        index = pd.MultiIndex.from_product(
            [self.fits.index, names], names=["replicate", "parameter"]
        )
        keys = ("truth", "estimate", "sd", "lower", "upper")
        table = pd.DataFrame({key: self._stacked(key, 1).ravel() for key in keys}, index=index)
        table["relative_sd"] = np.sqrt(self._stacked("covariance", 2).diagonal(0, 1, 2)).ravel()
        table["covered"] = table["truth"].between(table["lower"], table["upper"])
        table["outcome"] = self.fits["outcome"].to_numpy().repeat(len(names))
        return table[index.isin(self.names, level="parameter")]

    def estimates_of(self, name: str) -> pd.DataFrame:
        return self.estimates.loc[self.estimates.index.isin([name], level="parameter")]

    @cached_property
    def recovery(self) -> pd.DataFrame:
        profiles, rows = self.prediction.profiles if self.prediction else {}, {}
        for name in self.names:
            scale, target = scale_of(self.fitted, name), self.targets.get(name, DEFAULT_TARGET)
            row = recovery_row(self.estimates_of(name), scale, profiles.get(name))
            prior_sd = float(np.nanstd(on_line(self._priors[name], scale)))
            rows[name] = row | {
                "target": target,
                "verdict": empirical_verdict(pd.Series(row), target, prior_sd),
                "predicted_verdict": profiles[name].verdict if name in profiles else "",
                "replicates": len(self.results),
                **{outcome: self.outcomes[outcome] for outcome in OUTCOMES[1:]},
            }
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("parameter")
        return table[[*LEADING_COLUMNS, *table.columns.drop(list(LEADING_COLUMNS))]]

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Only for truths from the prior."""
        names = estimated_names(self.fitted)
        constant = [name for name in names if name not in self.names]
        return stack_ranks(self.results, names).drop(columns=constant).rename_axis("replicate")

    @property
    def focus(self) -> list[str]:
        """What decides the phase: the targets, or with none the rates of infection."""
        rates = infection_rates(self.fitted)
        choices = (
            [name for name in names if name in self.names] for names in (self.targets, rates)
        )
        return next(filter(None, choices), self.names)

    def phase(self, column: str = "verdict") -> str:
        """The worst verdict in `focus`."""
        found = set(self.recovery.loc[self.focus, column])
        return next((verdict for verdict in reversed(VERDICTS) if verdict in found), "")

    def covariances(self, names: Sequence[str]) -> Floats:
        """Each posterior's, on the log and logit scales, for the replicates that have one."""
        at = [estimated_names(self.fitted).index(name) for name in names]
        matrices = self._stacked("covariance", 2)[:, at][:, :, at]
        return np.asarray(matrices[np.isfinite(matrices).all(axis=(1, 2))])

    def precision_spectra(self, names: Sequence[str]) -> Floats:
        """(replicate, eigenvalue), rising: of each posterior's inverse covariance."""
        variances = np.linalg.eigvalsh(self.covariances(names))[:, ::-1]
        return np.asarray(1 / variances[(variances > 0).all(axis=1)])

    def correlation(self, first: str, second: str) -> float:
        """In the posterior, on average."""
        matrices = self.covariances([first, second])
        each = matrices[:, 0, 1] / np.sqrt(matrices[:, 0, 0] * matrices[:, 1, 1] + 1e-300)
        return float(each.mean()) if len(each) else math.nan

    @cached_property
    def _priors(self) -> dict[str, Floats]:
        return draw_priors(self.fitted)

    def _stacked(self, key: str, axes: int) -> Floats:
        missing = np.full((len(estimated_names(self.fitted)),) * axes, np.nan)
        return np.array([one.get(key, missing) for one in self.results])
