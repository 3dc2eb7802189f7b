"""A cheap step in one beta between sweeps, as it would otherwise hold the paths back.

The other parameters of the trajectories follow as they would given the paths. Strides keep their
heading until one is refused, which leaves the posterior in balance and gets further than a random
walk.
"""

import math

import numpy as np

from epident.kernels.compiler import inline, inner
from epident.kernels.infection import adopt_values, infection_term, keep_values
from epident.kernels.layout import Chains, Model, State
from epident.kernels.link_log import link_logs_term
from epident.kernels.moves.hamiltonian import drift
from epident.kernels.moves.layout import MOMENTUM, STRIDE, Hamiltonian, Mover
from epident.kernels.moves.warps import locate, pull_back
from epident.kernels.rates import is_allowed

_ACCEPTANCE = 0.55


@inline
def _height(model: Model, state: State, chains: Chains, move: Hamiltonian) -> float:
    total = infection_term(model, state, chains) + link_logs_term(model, state)
    return total + pull_back(model, state, move)


@inner
def stride(
    model: Model,
    state: State,
    chains: Chains,
    mover: Mover,
    rng: np.random.Generator,
    learning_rate: float,
) -> None:
    """The infections must be tallied, and the pressures set."""
    move = mover.hamiltonian
    chosen = int(rng.random() * len(move.striders))
    row, squares = move.root[move.striders[chosen]], 0.0
    for k in range(len(row)):
        move.work[MOMENTUM, k], squares = row[k], squares + row[k] ** 2
    log_ratio = -_height(model, state, chains, move)
    keep_values(state, chains)
    locate(model, state, move)
    drift(
        model, state, move, move.strides[chosen] * (0.7 + 0.6 * rng.random()) / math.sqrt(squares)
    )
    adopt_values(model, state, chains, False)
    log_ratio += _height(model, state, chains, move)
    is_accepted = log_ratio + rng.standard_exponential() > 0.0 and is_allowed(model, state.values)
    move.strides[chosen] *= math.exp(0.5 * learning_rate * (is_accepted - _ACCEPTANCE))
    mover.counts[STRIDE, 0] += 1.0
    mover.counts[STRIDE, 1] += is_accepted
    if not is_accepted:
        move.strides[chosen] *= -1.0
        adopt_values(model, state, chains, True)
