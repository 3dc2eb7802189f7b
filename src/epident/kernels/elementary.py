"""Sums, exp and log for lanes. The C library would take one number at a time."""

import math

from epident.kernels.arrays import Floats
from epident.kernels.compiler import inline
from epident.kernels.lanes import (
    Lanes,
    Mask,
    exponent_of,
    greater,
    lesser,
    power_of_two,
    read,
    rounded,
    where,
    write,
)

_LOG_2 = math.log(2.0)
_EXP_SERIES = tuple(1.0 / math.factorial(n) for n in range(3, 13))
_LOG_SERIES = tuple(2.0 / (2 * n + 1) for n in range(10))

Ten = tuple[float, ...]


@inline
def add(array: Floats, index: tuple[int, ...], amount: Lanes) -> None:
    write(array, index, read(array, index) + amount)


@inline
def _polynomial(c: Ten, x: Lanes) -> Lanes:
    """Of degree nine, by pairs of terms, whose products do not wait for one another."""
    x2 = x * x
    x4 = x2 * x2
    low, high = c[0] + x * c[1] + x2 * (c[2] + x * c[3]), c[4] + x * c[5] + x2 * (c[6] + x * c[7])
    return low + x4 * (high + x4 * (c[8] + x * c[9]))


@inline
def exp_with_tails(x: Lanes) -> tuple[Lanes, Mask, tuple[Lanes, Lanes, Lanes]]:
    """exp(x) for |x| <= 700; whether x is small; and if so the tails of the series.

    Tail n is the sum of x ** (k - n) / k! from k = n on.
    """
    doublings = rounded(x * (1.0 / _LOG_2))
    rest = x - doublings * _LOG_2
    tail_3 = _polynomial(_EXP_SERIES, rest)
    tail_2 = 0.5 + rest * tail_3
    tail_1 = 1.0 + rest * tail_2
    return (
        (1.0 + rest * tail_1) * power_of_two(doublings),
        doublings == 0.0,
        (tail_1, tail_2, tail_3),
    )


@inline
def clipped_exp(x: Lanes) -> Lanes:
    return exp_with_tails(greater(lesser(x, 700.0), -700.0))[0]


@inline
def logarithm(x: Lanes) -> Lanes:
    """-inf for anything that is not clearly positive."""
    doublings = exponent_of(x * math.sqrt(2.0))
    rest = x * power_of_two(-doublings)
    ratio = (rest - 1.0) / (rest + 1.0)
    found = doublings * _LOG_2 + ratio * _polynomial(_LOG_SERIES, ratio * ratio)
    return where(x > 1e-307, found, -math.inf)
