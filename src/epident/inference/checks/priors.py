"""Prior sensitivity by power-scaling: how the estimates move as the priors gain weight."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from epident.kernels.arrays import Floats
from epident.model.parameters import Parameters

# Shifts, in posterior standard deviations for a doubling of the priors' weight. Where a normal
# prior and the data agree, the shift's own standard deviation is at most log(2) / 2.
NOTABLE_SHIFT, CONFLICTING_SHIFT = 0.3, 1.2

_POWER = 1.02  # so near 1 that the importance weights stay even


@dataclass(frozen=True)
class Sensitivity:
    quantity: str
    shift: float  # of its posterior mean, on the log or logit scale
    prior: str  # the parameter whose prior does most to move it

    @property
    def is_conflict(self) -> bool:
        return abs(self.shift) >= CONFLICTING_SHIFT


def prior_sensitivity(
    parameters: Parameters, values: Floats, derived: Mapping[str, Floats] | None = None
) -> list[Sensitivity]:
    """From posterior draws of all values, and of any positive `derived` quantities, largest first.

    The draws are reweighted by the priors' density to a small power, each way, which gives the
    slope of each posterior mean in the log of that power.
    """
    if not parameters.free:
        return []
    values = values.reshape(-1, len(parameters))
    with np.errstate(divide="ignore", invalid="ignore"):
        columns = dict(zip(parameters.free_names, parameters.to_point(values).T, strict=True))
        columns |= {name: np.log(draws.ravel()) for name, draws in (derived or {}).items()}
        log_priors = parameters.log_priors(values)
    is_usable = np.isfinite(log_priors).all(axis=1)
    if is_usable.sum() < 2:
        return []
    log_priors = log_priors[is_usable]
    tilt = (_weights(log_priors, _POWER) - _weights(log_priors, 1 / _POWER)) / (2 * np.log2(_POWER))
    found = []
    for name, column in columns.items():
        draws = column[is_usable]
        if np.isfinite(draws).all() and draws.std() > 1e-9:
            by_prior = (draws - draws.mean()) / draws.std() @ tilt
            prior = parameters.free_names[np.abs(by_prior).argmax()]
            found.append(Sensitivity(name, float(by_prior.sum()), prior))
    return sorted(found, key=lambda one: -abs(one.shift))


def _weights(log_priors: Floats, power: float) -> Floats:
    """(draw, prior): the importance weights for each prior raised to a power on its own."""
    tilted = (power - 1) * log_priors
    weights = np.exp(tilted - tilted.max(axis=0))
    return np.asarray(weights / weights.sum(axis=0))
