"""Hamiltonian Monte Carlo for the parameters of the infection term, with the network summed out."""

import math

import numpy as np

from epident.kernels.compiler import inline, inner
from epident.kernels.infection import (
    add_infection_slopes,
    adopt_values,
    infection_term,
    keep_values,
)
from epident.kernels.layout import Chains, Model, State
from epident.kernels.link_log import link_logs_term
from epident.kernels.moves.layout import (
    LONG_TRAJECTORY,
    MOMENTUM,
    POINT,
    SLOPE,
    TRAJECTORY,
    TRAVELLED,
    Hamiltonian,
    Mover,
)
from epident.kernels.moves.warps import locate, place, pull_back
from epident.kernels.paths import copy
from epident.kernels.rates import is_allowed

_MOST_STEPS = 64
_LOST = 3.0  # a range of log densities along a trajectory
_REFINEMENT, _FINEST_LEVEL = 3.0, 3
_LONGEST_STEP, _LONGEST_DEAR_STEP = 1.4, 1.15  # a step of pi would be half an orbit
_ACCEPTANCE = 0.7
# Near half an orbit, a trajectory ends on the far side of the mean, which offsets the paths' drag.
_LEAST_LENGTH = 3.2
_TURNED_SHARE = 0.1  # of trajectories that are let run until they turn back


@inner
def _evaluate(model: Model, state: State, chains: Chains | None, move: Hamiltonian) -> float:
    """The log posterior at the state's values, leaving its gradient in the working space."""
    state.gradient[:] = 0.0
    add_infection_slopes(model, state, chains)
    total = infection_term(model, state, chains) + link_logs_term(model, state)
    return total + pull_back(model, state, move)


@inline
def _kick(move: Hamiltonian, size: float) -> None:
    for k in range(len(move.positions)):
        for j in range(len(move.positions)):
            move.work[MOMENTUM, k] += size * move.root[j, k] * move.work[SLOPE, j]


@inline
def drift(model: Model, state: State, move: Hamiltonian, size: float) -> None:
    work = move.work
    for k in range(len(move.positions)):
        work[TRAVELLED, k] += size * work[MOMENTUM, k]
        for j in range(len(move.positions)):
            work[POINT, k] += size * move.root[k, j] * work[MOMENTUM, j]
    place(model, state, move)


@inline
def _dot(move: Hamiltonian, one: int, other: int) -> float:
    total = 0.0
    for k in range(len(move.positions)):
        total += move.work[one, k] * move.work[other, k]
    return total


@inline
def _remember(move: Hamiltonian, sign: float) -> None:
    """Make this the origin of the next trajectory, which with sign -1 heads back."""
    for k in range(len(move.positions)):
        move.origin[POINT, k], move.origin[SLOPE, k] = move.work[POINT, k], move.work[SLOPE, k]
        move.origin[MOMENTUM, k] = sign * move.work[MOMENTUM, k]


@inner
def _travel(
    model: Model,
    state: State,
    chains: Chains | None,
    move: Hamiltonian,
    height: float,
    stride: tuple[float, int, int],
) -> float:
    """From the origin, whose log density is `height`, with (step, steps, level of refinement).

    Returns the log density at the end, or -inf if it varies too much on the way.
    """
    size, steps = stride[0] / _REFINEMENT ** stride[2], stride[1] * (1 + min(stride[2], 1))
    # With these in place of half the step and the step, a normal posterior is followed exactly.
    kick, way = math.tan(0.5 * size), math.sin(size)
    for row in range(len(move.work)):
        copy(move.origin[row], move.work[row])
    lowest = highest = height
    for _ in range(steps):
        _kick(move, kick)
        drift(model, state, move, way)
        adopt_values(model, state, chains, False)
        log_posterior = _evaluate(model, state, chains, move)
        _kick(move, kick)
        height = log_posterior - 0.5 * _dot(move, MOMENTUM, MOMENTUM)
        lowest, highest = min(lowest, height), max(highest, height)
        if not (math.isfinite(height) and highest - lowest < _LOST):
            return -math.inf
    return height


@inline
def _adapt(move: Hamiltonian, acceptance: float, learning_rate: float) -> None:
    step, length, _ = move.sizes
    step *= math.exp(learning_rate * (acceptance - _ACCEPTANCE - 0.1 * move.is_cheap))
    move.sizes[0] = min(step, _LONGEST_STEP if move.is_cheap else _LONGEST_DEAR_STEP)
    if move.is_cheap:
        has_turned = _dot(move, TRAVELLED, MOMENTUM) < 0.0
        length *= math.exp(learning_rate * acceptance * (_TURNED_SHARE - has_turned))
        move.sizes[1] = min(max(length, _LEAST_LENGTH), _MOST_STEPS * move.sizes[0])


@inner
def update_infection_rates(
    model: Model,
    state: State,
    chains: Chains | None,
    mover: Mover,
    rng: np.random.Generator,
    learning_rate: float,
) -> None:
    """One trajectory. With a positive `learning_rate` its step and length are adapted too.

    Where the posterior is more curved than usual, a trajectory is lost and tried again with finer
    steps. That stays in balance if the way back would have been lost at each coarser level too.
    """
    move = mover.hamiltonian
    keep_values(state, chains)
    locate(model, state, move)
    for k in range(len(move.positions)):
        move.work[MOMENTUM, k] = rng.standard_normal()
    first = _evaluate(model, state, chains, move) - 0.5 * _dot(move, MOMENTUM, MOMENTUM)
    copy(move.work[SLOPE], move.first_slope)
    _remember(move, 1.0)
    length = min(move.sizes[1], _MOST_STEPS * move.sizes[0]) * (0.65 + 0.3 * rng.random())
    if rng.random() < move.sizes[2]:
        length *= 2.0 + (2.0 * LONG_TRAJECTORY - 4.0) * rng.random()
    steps = math.ceil(length / (move.sizes[0] * (0.8 + 0.6 * rng.random())))
    size, level = min(length / steps, _LONGEST_STEP * 1.4), int(np.int64(0))
    last = _travel(model, state, chains, move, first, (size, steps, level))
    _adapt(move, math.exp(min(0.0, last - first)) if last > -math.inf else 0.0, learning_rate)
    while last == -math.inf and level < _FINEST_LEVEL:
        level += 1
        last = _travel(model, state, chains, move, first, (size, steps, level))
    is_accepted = last - first + rng.standard_exponential() > 0.0 and is_allowed(
        model, state.values
    )
    if is_accepted and level > 0:
        _remember(move, -1.0)
        for coarser in range(level):
            is_accepted &= (
                _travel(model, state, chains, move, last, (size, steps, coarser)) == -math.inf
            )
        copy(move.origin[POINT], move.work[POINT])
        place(model, state, move)
    mover.counts[TRAJECTORY, 0] += 1.0
    mover.counts[TRAJECTORY, 1] += is_accepted
    if level > 0 or not is_accepted:
        adopt_values(model, state, chains, not is_accepted)
