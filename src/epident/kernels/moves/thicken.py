"""Making a latent network denser and each link less dangerous, in one step.

Where surveys say little about the links, the data fix mostly their number times the chance that
one passes the infection before it or the illness ends. So the posterior has a long, thin, bent
ridge, which trajectories follow only slowly.
"""

import math

import numpy as np

from epident.kernels.arrays import STATES, I, Ints, S
from epident.kernels.compiler import inner
from epident.kernels.infection import adopt_values, infection_term, keep_values
from epident.kernels.layout import BETA, Chains, Model, State
from epident.kernels.link_log import link_logs_term
from epident.kernels.moves.layout import THICKEN, Mover
from epident.kernels.rates import log_prior, to_line


@inner
def _log_posterior(model: Model, state: State, chains: Chains, positions: Ints) -> float:
    """As a density in the logarithms of the values, probabilities too."""
    total = infection_term(model, state, chains) + link_logs_term(model, state)
    for position in positions:
        value = state.values[position]
        total += log_prior(model, position, to_line(model, position, value), value)[0]
        if model.priors.family[position] >= BETA:
            total -= math.log1p(-value)
    return total


@inner
def thicken(
    model: Model, state: State, chains: Chains, mover: Mover, source: int, rng: np.random.Generator
) -> None:
    values, before, positions = state.values, state.scratch.values, mover.hamiltonian.positions
    threshold = _log_posterior(model, state, chains, positions) - rng.standard_exponential()
    keep_values(state, chains)
    beta = model.slots.rate[source, 0, 0]
    values[beta] *= math.exp((0.3 + 2.0 * rng.random()) * rng.standard_normal())
    ending = values[model.slots.period_rate[I]] + state.rates.tau[source, 0, S, I]
    factor = (1.0 + ending / values[beta]) / (1.0 + ending / before[beta])
    is_possible = True
    for pair in range(STATES * STATES):
        position = model.slots.eta[source, 0, pair // STATES, pair % STATES, 0]
        if model.priors.is_free[position]:
            values[position] = before[position] * factor
            is_possible &= values[position] < 1.0 or model.priors.family[position] < BETA
    mover.counts[THICKEN, 0] += 1.0
    if is_possible:
        adopt_values(model, state, chains, False)
        if _log_posterior(model, state, chains, positions) > threshold:
            mover.counts[THICKEN, 1] += 1.0
            return
    adopt_values(model, state, chains, True)
