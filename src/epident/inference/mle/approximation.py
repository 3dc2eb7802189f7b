"""A maximum likelihood fit in the shape of a posterior, and as a table."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from epident.inference.convergence import diagnose
from epident.inference.mle.information import WIDEST_ERROR
from epident.inference.mle.maximum import Fitted, Maximum
from epident.inference.mle.verdicts import BOUNDARY, FLAT, REGULAR, Verdict
from epident.inference.scales import stretch
from epident.inference.summary import meaning_of
from epident.kernels.arrays import Floats
from epident.model.posterior import Diagnostic, Posterior
from epident.model.reproduction import reproduction_number
from epident.model.study import Study

LABEL = "normal approximation around the maximum likelihood estimate"
AT_THE_ESTIMATE = "given the estimates"

_Z = float(special.ndtri(0.975))
_DIFFERENCE = 1e-4
_REDRAWS = 100
_STREAM = 4


@dataclass(frozen=True, eq=False)
class Approximation(Posterior):
    """Parameters and R0 are from the normal approximation; the rest is drawn at the estimate."""

    maximum: Maximum

    @property
    def converged(self) -> bool:
        return self.maximum.converged


class _Reproduction(NamedTuple):
    verdict: Verdict
    slope: Floats  # of its logarithm in the free parameters; 0 if it has no interval


def _reproduction(study: Study, maximum: Maximum) -> _Reproduction:
    """R0 by the delta method.

    Its slope is taken where the covariance was. A flat ridge curves, so that a step further on R0
    would seem to vary along it.
    """
    point, covariance = maximum.point, maximum.covariance
    moves = _DIFFERENCE * np.eye(len(point))
    points = np.vstack([point, maximum.measured_at + moves, maximum.measured_at - moves])
    r0 = reproduction_number(study, study.parameters.to_values(points))
    if r0[0] == 0:
        return _Reproduction(Verdict(BOUNDARY, 0.0), 0 * point)
    slope = np.subtract(*np.log(r0[1:]).reshape(2, -1)) / (2 * _DIFFERENCE)
    kinds = np.array([verdict.kind for verdict in maximum.verdicts])
    variance, is_on_edge = slope @ covariance @ slope, np.abs(slope[kinds == BOUNDARY]).sum() > 0.5
    is_vague = variance > WIDEST_ERROR**2 or slope @ maximum.doubt @ slope > variance / 2
    if is_vague and not is_on_edge and FLAT in kinds:
        note = "R0 depends on what these data do not determine, so it has no estimate."
        return _Reproduction(Verdict(FLAT, np.nan, note), 0 * point)
    if is_vague or is_on_edge:
        is_zero = slope[[v.kind == BOUNDARY and v.estimate == 0 for v in maximum.verdicts]].sum()
        note = "R0 rests on an estimate at or near a boundary, so it has no interval."
        return _Reproduction(Verdict(BOUNDARY, 0.0 if is_zero > 0.9 else r0[0], note), 0 * point)
    return _Reproduction(Verdict(REGULAR, float(r0[0])), slope)


def _normal_moves(study: Study, maximum: Maximum, count: int, seed: int) -> Floats:
    """(draw, parameter), within the constraints. Whatever has no interval stays where it is."""
    parameters, rng = study.parameters, np.random.default_rng([seed, _STREAM])
    sizes, directions = np.linalg.eigh(maximum.covariance * np.outer(*[maximum.is_regular] * 2))
    root = maximum.is_regular[:, None] * directions * np.sqrt(np.maximum(sizes, 0))
    moves, is_open = np.zeros((count, len(root))), np.ones(count, dtype=bool)
    for _ in range(_REDRAWS):
        tries = rng.standard_normal(moves.shape) @ root.T
        is_taken = is_open & parameters.allows(parameters.to_values(maximum.point + tries))
        moves[is_taken], is_open = tries[is_taken], is_open & ~is_taken
    return moves


def approximate(study: Study, fitted: Fitted, seed: int, ess: float) -> Approximation:
    maximum, parameters = fitted.maximum, study.parameters
    shares = fitted.cases / np.maximum(fitted.cases.sum(axis=-1, keepdims=True), 1)
    sources = ["outside", *(route.name for route in study.routes)]
    outbreak = {f"share.{name}": shares[..., k] for k, name in enumerate(sources)}
    outbreak["people_infected"] = fitted.people_infected
    chains, length = shares.shape[:2]
    moves = _normal_moves(study, maximum, chains * length, seed).reshape(chains, length, -1)
    values, r0 = parameters.to_values(maximum.point + moves), _reproduction(study, maximum)
    draws = {name: values[..., parameters.position[name]] for name in parameters.free_names}
    draws["R0"] = r0.verdict.estimate * np.exp(moves @ r0.slope)
    draws |= outbreak
    draws = {name: np.ascontiguousarray(one) for name, one in draws.items()}  # as when reloaded
    return Approximation(
        study,
        draws,
        diagnose(outbreak),
        fitted.snapshots,
        ess,
        LABEL,
        maximum.draws,
        np.nan,
        maximum,
    )


def _row(verdict: Verdict, slope: Floats, maximum: Maximum, is_chance: bool) -> dict[str, Any]:
    """For a quantity whose logarithm or logit has this slope in the free parameters."""
    value = verdict.estimate
    row = {"estimate": value, "mean": value, "verdict": verdict.kind, "note": verdict.note}
    if verdict.kind == BOUNDARY and not np.isnan(value) and value in (0, 1, np.inf):
        return row | {"upper" if value else "lower": value}
    if verdict.kind != REGULAR:
        return row
    sd, error = (np.sqrt(slope @ m @ slope) for m in (maximum.covariance, maximum.noise))
    spread, natural = _Z * sd * np.array([-1, 1]), stretch(value, is_chance)
    ends = special.expit(special.logit(value) + spread) if is_chance else value * np.exp(spread)
    row |= {"sd": sd * natural, "lower": ends[0], "upper": ends[1], "mcse": error * natural}
    return row | ({"ess": (sd / error) ** 2} if maximum.method == "stochastic" and error else {})


def _parameter_row(maximum: Maximum, k: int, is_chance: bool) -> dict[str, Any]:
    row = _row(maximum.verdicts[k], np.eye(len(maximum.point))[k], maximum, is_chance)
    if "sd" in row:
        row["sd_mcse"] = row["sd"] * maximum.sd_error[k]
        row["rhat"] = maximum.rhat[k] if maximum.method == "stochastic" else np.nan
    return row


def _outbreak_row(draws: Floats, diagnostic: Diagnostic) -> dict[str, Any]:
    (estimate, lower, upper), sd = np.quantile(draws, [0.5, 0.025, 0.975]), draws.std(ddof=1)
    row = {"estimate": estimate, "mean": draws.mean(), "sd": sd, "lower": lower, "upper": upper}
    error = sd / np.sqrt(max(diagnostic.ess, 1))
    return row | vars(diagnostic) | {"mcse": error, "verdict": AT_THE_ESTIMATE, "note": ""}


def summary_table(sample: Approximation) -> pd.DataFrame:
    """A row for each free parameter and derived quantity, under its name."""
    study, maximum = sample.study, sample.maximum
    free = enumerate(study.parameters.free)
    rows = {p.name: _parameter_row(maximum, k, p.scale == "logit") for k, p in free}
    rows["R0"] = _row(*_reproduction(study, maximum), maximum, False)
    for name, diagnostic in sample.diagnostics.items():
        rows[name] = _outbreak_row(sample.draws[name], diagnostic)
    figures = ["estimate", "mean", "sd", "lower", "upper", "ess", "rhat", "mcse", "sd_mcse"]
    columns = [*figures, "verdict", "note"]
    table = pd.DataFrame(list(rows.values()), pd.Index(rows, name="parameter"), columns)
    meanings = [meaning_of(study, name) for name in rows]
    return table.assign(meaning=meanings, converged=sample.converged)
