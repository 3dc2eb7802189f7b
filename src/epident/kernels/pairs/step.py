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


class Fading(NamedTuple):
    """x and f for one stretch, and their convolutions over it."""

    x: Lanes
    f: Lanes
    xx: Lanes
    xf: Lanes
    ff: Lanes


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
def plus_outer(total: Matrix, column: Vector, row: Vector) -> Matrix:
    return (
        total[0] + column[0] * row[0],
        total[1] + column[0] * row[1],
        total[2] + column[1] * row[0],
        total[3] + column[1] * row[1],
    )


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
def fading_over(link: Spectrum, length: Lanes) -> Fading:
    """Over a short stretch the series' tails avoid the cancellation in the closed forms."""
    x, is_short, (tail_1, tail_2, tail_3) = exp_with_tails(-lesser(link.gap * length, 700.0))
    f = where(is_short, length * tail_1, (1.0 - x) * link.slowness)
    xf = where(is_short, length * length * (tail_1 - tail_2), (f - length * x) * link.slowness)
    long_ff = (length * (1.0 + x) - 2.0 * f) * link.slowness * link.slowness
    ff = where(is_short, length * length * length * (tail_2 - 2.0 * tail_3), long_ff)
    return Fading(x, f, length * x, xf, ff)


@inline
def matrix_of(k: Matrix, fading: Fading) -> Matrix:
    x, f = fading.x, fading.f
    return x + k[0] * f, k[1] * f, k[2] * f, x + k[3] * f


@inline
def step(link: Spectrum, length: Lanes) -> tuple[Matrix, Lanes]:
    """exp(G length), as a matrix and the log of a factor."""
    return matrix_of(link.k, fading_over(link, length)), -link.decay * length


@inline
def _turned(k: Matrix, fading: Fading, after: Vector) -> tuple[Vector, Vector]:
    """The backward vector's integrals over the stretch, against x and against f."""
    (_, _, xx, xf, ff), turned = fading, backward(k, after)
    return (
        (xx * after[0] + xf * turned[0], xx * after[1] + xf * turned[1]),
        (xf * after[0] + ff * turned[0], xf * after[1] + ff * turned[1]),
    )


@inline
def step_back(
    k: Matrix, fading: Fading, before: Vector, after: Vector, expected: Matrix
) -> tuple[Vector, Matrix]:
    """Carry a backward vector over the stretch, and add what the link is expected to do in it.

    That is its time off, formations / eta, breaks / tau and time on, if the vectors and the
    matrix between them multiply to 1.
    """
    near, far = _turned(k, fading, after)
    expected = plus_outer(plus_outer(expected, before, near), onward(before, k), far)
    return backward(matrix_of(k, fading), after), expected


@inline
def plus_expected(expected: Matrix, k: Matrix, fading: Fading, steps: Matrix) -> Matrix:
    """The same for many stretches of one length, from the sum of `before` times `after`."""
    off_near, off_far = _turned(k, fading, (steps[0], steps[1]))
    on_near, on_far = _turned(k, fading, (steps[2], steps[3]))
    a, b, c, d = expected
    expected = (a + off_near[0], b + off_near[1], c + on_near[0], d + on_near[1])
    return plus_outer(plus_outer(expected, (k[0], k[1]), off_far), (k[2], k[3]), on_far)
