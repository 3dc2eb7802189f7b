"""Maximum likelihood from complete data: by counting where that is exact, else by Newton steps."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from epident.inference.complete_counts import Counts
from epident.inference.scales import free_chances, stretch
from epident.inference.tallies import Tallied
from epident.kernels.arrays import Floats, Ints
from epident.model.errors import InputError

_MOST_STEPS = 200
_LONGEST_STEP = 2.0  # on the log and logit scales
_REACH = 25.0  # from a first guess; a climb that gets this far is on its way to a boundary
_SETTLED = 1e-10  # twice the gain in log likelihood that a step expects
_NO_INFORMATION = 1e-6
_INVOLVED = 1e-3  # a parameter's least part in a flat direction

_UNINFORMED = "These data say nothing about it."
_UNSETTLED = "The search for its maximum did not settle: there may be none. Try fixing it."


@dataclass(frozen=True, eq=False)
class Estimates:
    """By free parameter, on the natural scale. Wherever there is a NaN, `notes` says why."""

    estimate: Mapping[str, float]
    standard_error: Mapping[str, float]
    notes: Mapping[str, str]
    closed_form: tuple[str, ...]
    values: Floats  # all the parameters, finite, at which the likelihood is at its height
    log_likelihood: float


def _boundary_note(value: float) -> str:
    if value == np.inf:
        return "The likelihood rises without end as it grows, so it has no finite estimate."
    return f"Its estimate is on the boundary, at {value:g}, where a standard error means nothing."


class _Climber:
    """Arrays are by free parameter. `point` is on the log and logit scales."""

    def __init__(self, data: Tallied) -> None:
        self.data, self.parameters = data, data.study.parameters
        self.is_chance = free_chances(self.parameters)
        self.estimate, self.error = np.full((2, len(self.is_chance)), np.nan)
        self.notes: dict[int, str] = {}
        self.point = np.where(self.is_chance, -3.0, 0.0)
        self.height(self.point)  # the exposures are wanted with every free ratio at 1
        self._count(Counts(data))
        self.first = self.point.copy()

    def height(self, point: Floats) -> float:
        total = self.data.load(self.parameters.to_values(point)).log_density()
        is_proper = self.data.state.values[self.data.model.slots.start].sum() <= 1 + 1e-12
        return total if is_proper else -np.inf

    def _count(self, counts: Counts) -> None:
        at = self.parameters.free_positions
        events, totals, scale = counts.events[at], counts.totals[at], counts.scale[at]
        self.is_exact, is_seen = counts.is_exact[at], totals > 0
        # A first guess is kept off the boundaries, and a sum of starting shares below 1.
        guess = (events + 0.5) / (totals + 2 * self.is_chance)
        ratio = np.where(self.is_exact & is_seen, events / totals, guess)
        values = self.data.values.copy()
        values[at] = np.where(is_seen, scale * ratio, scale * values[at])
        self.point = self.parameters.to_point(values)
        errors = scale * np.sqrt(ratio * (1 - self.is_chance * ratio) / totals)
        for k in map(int, np.flatnonzero(self.is_exact)):
            if not is_seen[k]:
                self.notes[k] = _UNINFORMED if events[k] == 0 else _boundary_note(np.inf)
            elif errors[k] == 0:
                self.estimate[k], self.notes[k] = values[at[k]], _boundary_note(values[at[k]])
            else:
                self.estimate[k], self.error[k] = values[at[k]], errors[k]

    def climb(self, among: Ints) -> bool:
        """Newton steps, with the curvature made positive. Says whether they settled."""
        for _ in range(_MOST_STEPS):
            among = among[np.abs(self.point[among] - self.first[among]) < _REACH]
            height, score = self.height(self.point), self.data.score()[among]
            curvature = self.data.curvature(among)
            if not np.isfinite(curvature).all():
                return False
            scale = np.sqrt(np.maximum(np.abs(curvature.diagonal()), _SETTLED / 100))
            sizes, directions = np.linalg.eigh(curvature / np.outer(scale, scale))
            along = (score / scale) @ directions / np.maximum(np.abs(sizes), _NO_INFORMATION)
            step = directions @ along / scale
            if score @ step < _SETTLED:
                return True
            step *= min(1.0, _LONGEST_STEP / np.abs(step).max())
            for shrunk in 0.5 ** np.arange(30):
                trial = self.point.copy()
                trial[among] += shrunk * step
                if self.height(trial) >= height - 1e-14 * abs(height):  # but for rounding
                    self.point = trial
                    break
            else:
                return False
        return False

    def describe(self, among: Ints) -> None:
        """At the top of a climb, tell the estimates from the boundaries and the flat directions."""
        self.height(self.point)
        curvature = self.data.curvature(among)
        moved = self.point[among] - self.first[among]
        is_weak = (curvature.diagonal() < _NO_INFORMATION) | (np.abs(moved) >= _REACH)
        self._describe_informed(among[~is_weak], curvature[np.ix_(~is_weak, ~is_weak)])
        for k in map(int, among[is_weak][np.argsort(-moved[is_weak])]):
            elsewhere = np.where(np.arange(len(self.point)) == k, self.first, self.point)
            if self.height(elsewhere) > self.height(self.point) - _NO_INFORMATION:
                self.point, self.notes[k] = elsewhere, _UNINFORMED
            else:
                top = 1.0 if self.is_chance[k] else np.inf
                self.estimate[k] = top if self.point[k] > self.first[k] else 0.0
                self.notes[k] = _boundary_note(self.estimate[k])

    def _describe_informed(self, among: Ints, curvature: Floats) -> None:
        scale = np.sqrt(np.maximum(curvature.diagonal(), 1.0))
        sizes, directions = np.linalg.eigh(curvature / np.outer(scale, scale))
        is_flat = sizes < _NO_INFORMATION
        variances = (directions[:, ~is_flat] ** 2 / sizes[~is_flat]).sum(axis=1) / scale**2
        is_tied = np.abs(directions[:, is_flat] @ directions[:, is_flat].T) > _INVOLVED**2
        values = self.data.values[self.parameters.free_positions[among]]
        for k, value, variance, tied in zip(among, values, variances, is_tied, strict=True):
            if tied.any():
                names = " and ".join(self.parameters.free_names[other] for other in among[tied])
                self.notes[k] = f"These data determine {names} only in combination. Fix one."
            else:
                self.estimate[k] = value
                self.error[k] = np.sqrt(variance) * stretch(value, self.is_chance[k])

    def note_constraints(self, values: Floats) -> None:
        matrix, bounds = self.parameters.constraint_rows()
        is_broken, names = matrix @ values > bounds + 1e-9, self.parameters.free_names
        for constraint in (self.parameters.constraints[row] for row in np.flatnonzero(is_broken)):
            involved = [k for k, name in enumerate(names) if name in constraint.weights]
            if not np.isnan(self.estimate[involved]).any():
                for k in involved:
                    said = f"The estimates break the study's assumption that {constraint.text}."
                    self.notes[k] = f"{self.notes.get(k, '')} {said}".lstrip()


@np.errstate(divide="ignore", invalid="ignore")  # boundaries lie at infinity, and 0 / 0 is noted
def maximise(data: Tallied) -> Estimates:
    """The likelihood's terms share no parameter, so each is climbed alone."""
    fit, parameters = _Climber(data), data.study.parameters
    if not np.isfinite(fit.height(fit.point)):
        raise InputError(
            "This history is impossible under the study's fixed values, such as an infection with "
            "no infectious contact when xi is fixed at 0. Free the parameters fixed at 0 or 1."
        )
    terms = data.terms[parameters.free_positions]
    for term in np.unique(terms[~fit.is_exact]):
        among = np.flatnonzero((terms == term) & ~fit.is_exact)
        if fit.climb(among):
            fit.describe(among)
        else:
            fit.notes |= dict.fromkeys(among.tolist(), _UNSETTLED)
    values, names = parameters.to_values(fit.point), parameters.free_names
    fit.note_constraints(values)
    return Estimates(
        estimate=dict(zip(names, fit.estimate.tolist(), strict=True)),
        standard_error=dict(zip(names, fit.error.tolist(), strict=True)),
        notes={names[k]: fit.notes[k] for k in sorted(fit.notes)},
        closed_form=tuple(names[k] for k in np.flatnonzero(fit.is_exact)),
        values=values,
        log_likelihood=fit.height(fit.point),
    )
