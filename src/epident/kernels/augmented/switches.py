"""The switches of one link between two known ends, by uniformisation.

Ticks come at a rate mu that is at least either state's rate of leaving, and at each the link moves
by B = I + G / mu. So exp(G h) exp(mu h) is the sum over n of (mu h)^n B^n / n!, and a term of that
sum is a number of ticks. G holds the risk of infection, so the draw knows that none was passed.
"""

import math

import numpy as np

from epident.kernels.arrays import Floats
from epident.kernels.augmented.layout import MOST_TICKS, TICKS_A_PART, Network
from epident.kernels.compiler import inline, inner
from epident.kernels.pairs.step import Generator, spectrum, step


@inline
def _tick_rate(rates: Generator) -> float:
    return max(rates[0], rates[1] + rates[2])


@inline
def fill_step(rates: Generator, length: float, row: Floats) -> None:
    matrix, log_factor = step(spectrum(rates), length)
    row[0], row[1], row[2], row[3] = matrix
    ticks = _tick_rate(rates) * length
    row[4] = math.exp(log_factor + ticks) if ticks <= TICKS_A_PART else math.inf


@inline
def switch(network: Network, to_on: int, time: float) -> None:
    """Open the next spell, or close it. Past the room for them, spells are only counted."""
    spells = network.spells
    if spells.used[0] < len(spells.times):
        spells.times[spells.used[0], 1 - to_on] = time
    spells.used[0] += 1 - to_on


@inner
def _draw_part(
    network: Network,
    rates: Generator,
    span: tuple[float, float],
    ends: tuple[int, int],
    target: float,
    rng: np.random.Generator,
) -> None:
    """`target` is a uniform point in the sum of the series."""
    (eta, tau, risk), (now, end), (is_on, last) = rates, span, ends
    mu, reach = _tick_rate(rates), network.reach
    tick = (1.0 - eta / mu, eta / mu, tau / mu, 1.0 - (tau + risk) / mu)
    reach[0, last], reach[0, 1 - last] = 1.0, 0.0
    ticks, weight = 0, 1.0
    for n in range(MOST_TICKS):
        if reach[n, is_on] > 0.0:  # so that rounding never settles on an impossible number
            ticks = n
        target -= weight * reach[n, is_on]
        if target < 0.0:
            break
        reach[n + 1, 0] = tick[0] * reach[n, 0] + tick[1] * reach[n, 1]
        reach[n + 1, 1] = tick[2] * reach[n, 0] + tick[3] * reach[n, 1]
        weight *= mu * (end - now) / (n + 1)
    for left in range(ticks, 0, -1):
        now -= (end - now) * math.expm1(-rng.standard_exponential() / left)  # the first of `left`
        moving = (tick[2] if is_on else tick[1]) * reach[left - 1, 1 - is_on]
        if rng.random() * reach[left, is_on] < moving:
            is_on = 1 - is_on
            switch(network, is_on, now)


@inner
def draw_switches(
    network: Network, rates: Generator, piece: int, share: float, rng: np.random.Generator
) -> None:
    """`share` is a uniform number, which places the last part in its series."""
    pieces = network.pieces
    row, start, end = pieces.step[piece], pieces.end[piece - 1] if piece else 0.0, pieces.end[piece]
    is_on, last = pieces.is_on[piece], pieces.is_on[piece + 1]
    if rates[0] == 0.0 and rates[1] == 0.0:
        return
    while _tick_rate(rates) * (end - start) > TICKS_A_PART:
        stop = start + 0.5 * TICKS_A_PART / _tick_rate(rates)
        fill_step(rates, stop - start, row)
        rest, _ = step(spectrum(rates), end - stop)
        off, on = row[2 * is_on] * rest[last], row[2 * is_on + 1] * rest[2 + last]
        middle = int(rng.random() * (off + on) < on)
        target = rng.random() * row[2 * is_on + middle] * row[4]
        _draw_part(network, rates, (start, stop), (is_on, middle), target, rng)
        start, is_on = stop, middle
        fill_step(rates, end - start, row)
    target = share * row[2 * is_on + last] * row[4]
    _draw_part(network, rates, (start, end), (is_on, last), target, rng)
