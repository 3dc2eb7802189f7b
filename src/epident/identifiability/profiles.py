"""The information about one quantity with all else profiled out, and the verdict that follows."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from epident.identifiability.matrices import along, error_of, folds, whitening
from epident.kernels.arrays import Floats

Verdict = Literal["identifiable", "weak", "not identifiable"]
VERDICTS: tuple[Verdict, ...] = ("identifiable", "weak", "not identifiable")

DEFAULT_TARGET = 0.5
LEAST_INFORMATION = 0.1
SURE = 2.5  # Monte Carlo errors that settle a question

_NOISE = 2.0  # Monte Carlo errors within which a figure may be zero
_INVOLVED = 1e-5  # the share of a gradient that lies in flat directions


@dataclass(frozen=True, eq=False)
class Quantity:
    """A parameter or a function of the parameters. Its standard error is on `scale`."""

    name: str
    meaning: str
    value: float
    scale: Literal["log", "logit"]
    gradient: Floats  # (parameter), or (replicate, parameter) if it is itself estimated
    target: float = DEFAULT_TARGET


@dataclass(frozen=True, eq=False)
class Profile:
    """`information` is 1 / variance. It lies from `lower` to `upper`, but for about 1 run in 80."""

    quantity: Quantity
    information: float
    error: float
    lower: float
    upper: float
    direction: Floats  # the move that changes the quantity by 1 and the data's law the least

    @property
    def verdict(self) -> Verdict:
        if self.se <= self.quantity.target:
            return "identifiable"
        return "not identifiable" if self.upper < LEAST_INFORMATION else "weak"

    @property
    def se(self) -> float:
        """Infinite if the information is within noise of zero."""
        is_seen = self.information > _NOISE * self.error
        return self.information**-0.5 if is_seen else math.inf

    @property
    def se_error(self) -> float:
        return self.se * self.error / (2 * self.information) if self.se < math.inf else math.nan

    @property
    def least_se(self) -> float:
        return self.upper**-0.5 if self.upper > 0 else math.inf

    @property
    def is_unclear(self) -> bool:
        """Whether noise leaves room both for no information and for plenty."""
        return self.se == math.inf and self.least_se < 1

    @property
    def is_borderline(self) -> bool:
        """Whether Monte Carlo noise could still change the verdict."""
        return any(self.straddles(edge) for edge in (self.quantity.target**-2, LEAST_INFORMATION))

    def straddles(self, information: float) -> bool:
        return self.lower < information <= self.upper

    def shortfall(self, precision: float) -> float:
        """By what factor the Monte Carlo error is too large: at most 1 if it is small enough.

        A verdict in doubt calls for up to twice the precision. If that does not settle it, the
        quantity is on the edge.
        """
        if self.verdict == "not identifiable":
            return 0.0
        allowed = 2 * precision * max(self.information, LEAST_INFORMATION)
        for edge in filter(self.straddles, (self.quantity.target**-2, LEAST_INFORMATION)):
            settles = min(abs(self.information - edge) / SURE, self.error / 1.1)
            allowed = min(allowed, max(precision * edge, settles))
        return self.error / allowed if allowed > 0 else math.inf


class Profiler:
    """For one matrix, given as estimates along the first axis, that is zero outside `span`.

    `metric` is a matrix that bounds it, and so says how noise compares between directions.
    """

    def __init__(self, samples: Floats, span: Floats, metric: Floats) -> None:
        self.samples, self.span = samples, span
        white = whitening(metric, span)
        self.covariance = _guarded_inverse(samples, white)
        self._folds = [
            (held, _guarded_inverse(samples[~held], white)) for held in folds(len(samples))
        ]

    def profile(self, quantity: Quantity) -> Profile:
        """The least-informed direction is chosen to fit the noise, which understates the
        information. Measured on other replicates than chose it, it overstates it. So the two
        bound the truth.
        """
        gradients = np.broadcast_to(quantity.gradient, self.samples.shape[:2])
        gradient = gradients.mean(axis=0)
        if self._meets_flat(gradients):
            flat = gradient - self.span @ self.span.T @ gradient
            return Profile(quantity, 0.0, 0.0, 0.0, 0.0, flat / (flat @ gradient))
        direction = _least_informed(self.covariance, gradient)
        measured = along(self.samples, direction[:, None])[:, 0]
        information = float(measured.mean())
        error = float(error_of(measured - 2 * information * gradients @ direction))
        upper = max(self._held_out_bound(gradients), information + SURE * error)
        return Profile(quantity, information, error, information - SURE * error, upper, direction)

    def _meets_flat(self, gradients: Floats) -> bool:
        flat = gradients - gradients @ self.span @ self.span.T
        least = _INVOLVED * np.linalg.norm(gradients.mean(axis=0))
        return bool((np.abs(flat.mean(axis=0)) >= least + 4 * error_of(flat)).any())

    def _held_out_bound(self, gradients: Floats) -> float:
        measured, reach = np.empty((2, len(gradients)))
        for held, covariance in self._folds:
            direction = _least_informed(covariance, gradients[~held].mean(axis=0))
            measured[held] = along(self.samples[held], direction[:, None])[:, 0]
            reach[held] = gradients[held] @ direction
        if reach.mean() <= SURE * error_of(reach):
            return math.inf
        error = error_of(measured - 2 * measured.mean() * reach / reach.mean())
        return float((measured.mean() + SURE * error) / reach.mean() ** 2)


def _least_informed(covariance: Floats, gradient: Floats) -> Floats:
    move = covariance @ gradient
    return np.asarray(move / max(float(move @ gradient), 1e-300))


def _guarded_inverse(samples: Floats, white: Floats) -> Floats:
    """No eigenvalue is inverted that is negative, or smaller than its noise."""
    sizes, turn = np.linalg.eigh(white.T @ samples.mean(axis=0) @ white)
    axes = white @ turn
    floor = np.maximum(_NOISE * error_of(along(samples, axes)), 1e-12)
    return np.asarray(axes / np.maximum(np.abs(sizes), floor) @ axes.T)
