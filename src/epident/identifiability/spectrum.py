"""Figures that sum up a whole information matrix, each with its Monte Carlo error."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from epident.identifiability.matrices import Matrices, along, error_of
from epident.kernels.arrays import Floats


class Measured(NamedTuple):
    value: float
    error: float


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The relative information is I_C^(-1/2) I_O I_C^(-1/2), where I_C is clearly not zero."""

    eigenvalues: list[Measured]  # of the observed information, rising
    condition: Measured  # infinite if the smallest eigenvalue may be zero
    trace_ratio: Measured
    relative: Floats
    relative_error: Floats
    relative_eigenvalues: list[Measured]  # rising; they do not depend on the scales

    @property
    def lambda_min(self) -> Measured:
        return self.eigenvalues[0]


def on_natural_scale(matrices: Matrices, stretch: Floats) -> Matrices:
    """For expected information, in which the change of scale adds no term in the score."""
    square = np.outer(stretch, stretch)
    spans = (np.linalg.qr(s / stretch[:, None])[0] for s in (matrices.span, matrices.complete_span))
    return Matrices(
        matrices.complete / square,
        matrices.given_epidemic / square,
        matrices.observed / square,
        *spans,
    )


def spectrum_of(matrices: Matrices) -> Spectrum:
    observed, complete, span = matrices.observed, matrices.complete, matrices.span
    sizes = along(observed, _eigenvectors(observed, span))
    flat = [Measured(0.0, 0.0)] * (span.shape[0] - span.shape[1])
    eigenvalues = sorted(flat + [_mean(size) for size in sizes.T])
    condition = Measured(math.inf, math.nan)
    if not flat and eigenvalues[0].value > 2 * eigenvalues[0].error:
        condition = _ratio(sizes[:, -1], sizes[:, 0])
    traces = np.trace(observed, axis1=1, axis2=2), np.trace(complete, axis1=1, axis2=2)
    return Spectrum(eigenvalues, condition, _ratio(*traces), *_relative(matrices))


def _mean(samples: Floats) -> Measured:
    return Measured(float(samples.mean()), float(error_of(samples)))


def _ratio(above: Floats, below: Floats) -> Measured:
    if below.mean() <= 0:
        return Measured(math.nan, math.nan)
    ratio = float(above.mean() / below.mean())
    return Measured(ratio, float(error_of(above - ratio * below) / below.mean()))


def _eigenvectors(samples: Floats, span: Floats) -> Floats:
    return np.asarray(span @ np.linalg.eigh(span.T @ samples.mean(axis=0) @ span)[1])


def _relative(matrices: Matrices) -> tuple[Floats, Floats, list[Measured]]:
    observed, complete = matrices.observed, matrices.complete
    axes = _eigenvectors(complete, matrices.complete_span)
    sizes = along(complete, axes)
    is_clear = sizes.mean(axis=0) > 2 * error_of(sizes)
    axes, roots = axes[:, is_clear], np.sqrt(sizes.mean(axis=0)[is_clear])
    white = axes / roots
    kept = white.T @ observed @ white
    relative = kept.mean(axis=0)
    # To first order, each replicate also moves the inverse root of the complete information.
    moved = (axes.T @ complete @ axes / roots[:, None] / np.add.outer(roots, roots)) @ relative
    influence = axes @ (kept - moved - moved.swapaxes(1, 2)) @ axes.T
    directions = white @ np.linalg.eigh(relative)[1]
    pairs = zip(along(observed, directions).T, along(complete, directions).T, strict=True)
    return axes @ relative @ axes.T, error_of(influence), [_ratio(*pair) for pair in pairs]
