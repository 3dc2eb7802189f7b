"""One link's 2 x 2 matrices over a stretch of constant rates. All work on floats and on lanes.

The generator is G = [[-eta, eta], [tau, -tau - risk]], where `risk` is the rate at which a link
that is on would pass the infection. Then exp(G h) = (x I + f K) exp(-decay h), with x = exp(-d h),
f = (1 - x) / d, K = [[u, eta], [tau, v]] and d the gap between G's eigenvalues. No entry is ever a
difference, so the form keeps its digits for static links, equal eigenvalues and rates far apart.
"""

from typing import NamedTuple

from epident.kernels.compiler import inline
from epident.kernels.elementary import exp_with_tails
from epident.kernels.lanes import Lanes, any_of, greater, lesser, root, where

Vector = tuple[Lanes, Lanes]  # off, on
Matrix = tuple[Lanes, Lanes, Lanes, Lanes]  # by rows
Generator = tuple[Lanes, Lanes, Lanes]  # eta, tau, risk


class Spectrum(NamedTuple):
    """What exp(G h) needs of G, for any h."""

    k: Matrix
    risk: Lanes
    gap: Lanes
    slowness: Lanes  # 1 / gap
    decay: Lanes


@inline
def weighted(vector: Vector, weights: Vector) -> Vector:
    return vector[0] * weights[0], vector[1] * weights[1]


@inline
def onward(vector: Vector, m: Matrix) -> Vector:
    """vector @ m"""
    return vector[0] * m[0] + vector[1] * m[2], vector[0] * m[1] + vector[1] * m[3]


@inline
def backward(m: Matrix, vector: Vector) -> Vector:
    """m @ vector"""
    return m[0] * vector[0] + m[1] * vector[1], m[2] * vector[0] + m[3] * vector[1]


@inline
def spectrum(rates: Generator) -> Spectrum:
    eta, tau, risk = rates
    if not any_of(risk > 0.0):
        return Spectrum((tau, eta, tau, eta), risk, eta + tau, 1.0 / (eta + tau), risk)
    delta = tau + risk - eta
    gap = root(delta * delta + 4.0 * eta * tau)
    big = 0.5 * (gap + greater(delta, -delta))
    small = eta * tau / greater(big, 1e-300)
    u, v = where(delta >= 0.0, big, small), where(delta >= 0.0, small, big)
    decay = 2.0 * eta * risk / greater(eta + tau + risk + gap, 1e-300)
    return Spectrum((u, eta, tau, v), risk, gap, 1.0 / gap, decay)


@inline
def _fading(link: Spectrum, length: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """x, f, and the convolutions over the stretch of x with f and of f with f.

    For a short stretch the tails of the series for x give the other three without the
    cancellation in their closed forms.
    """
    x, is_short, (tail_1, tail_2, tail_3) = exp_with_tails(-lesser(link.gap * length, 700.0))
    f = where(is_short, length * tail_1, (1.0 - x) * link.slowness)
    xf = where(is_short, length * length * (tail_1 - tail_2), (f - length * x) * link.slowness)
    long_ff = (length * (1.0 + x) - 2.0 * f) * link.slowness * link.slowness
    return x, f, xf, where(is_short, length * length * length * (tail_2 - 2.0 * tail_3), long_ff)


@inline
def step(link: Spectrum, length: Lanes) -> tuple[Matrix, Lanes]:
    """exp(G length), as a matrix and the log of a factor."""
    k, (x, f, _, _) = link.k, _fading(link, length)
    return (x + k[0] * f, k[1] * f, k[2] * f, x + k[3] * f), -link.decay * length


@inline
def step_back(
    link: Spectrum, length: Lanes, before: Vector, after: Vector
) -> tuple[Vector, Matrix]:
    """Carry a backward vector over the stretch, and say what the link is expected to do in it.

    That is its time off, formations / eta, breaks / tau and time on, if the vectors and the
    matrix between them multiply to 1.
    """
    x, f, xf, ff = _fading(link, length)
    moved, turned = onward(before, link.k), backward(link.k, after)
    near = length * x * after[0] + xf * turned[0], length * x * after[1] + xf * turned[1]
    far = xf * after[0] + ff * turned[0], xf * after[1] + ff * turned[1]
    return (x * after[0] + f * turned[0], x * after[1] + f * turned[1]), (
        before[0] * near[0] + moved[0] * far[0],
        before[0] * near[1] + moved[0] * far[1],
        before[1] * near[0] + moved[1] * far[0],
        before[1] * near[1] + moved[1] * far[1],
    )
