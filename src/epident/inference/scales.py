"""The log and logit scales, on which rates and probabilities are estimated and judged."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from epident.kernels.arrays import Bools, Floats
from epident.model.parameters import Parameters, Scale


def free_chances(parameters: Parameters) -> Bools:
    """Which of the free parameters are probabilities."""
    return np.array([parameter.scale == "logit" for parameter in parameters.free], dtype=bool)


def on_line(values: ArrayLike, scale: Scale) -> Floats:
    """On the log or logit scale. A value on the boundary has no place there."""
    plain = np.asarray(values, dtype=float)
    with np.errstate(divide="ignore", invalid="ignore"):
        line = special.logit(plain) if scale == "logit" else np.log(plain)
    return np.where(np.isfinite(line), line, np.nan)


def stretch(value: float, is_chance: bool) -> float:
    """The derivative of a value in its log or logit."""
    return value * (1 - is_chance * value)


def stretches(parameters: Parameters, values: Floats) -> Floats:
    """The same for each free parameter, from all the values."""
    free = values[parameters.free_positions]
    return np.asarray(free * (1 - free_chances(parameters) * free))
