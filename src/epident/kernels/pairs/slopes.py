"""The gradient of the pair chains' part of the likelihood, by one backward pass for each pair.

It is the expected complete-data score, under the weighed chains of `marks`.
"""

from epident.kernels.arrays import LANES, STATES
from epident.kernels.compiler import inline, inner
from epident.kernels.lanes import least_of, read, total_of, where
from epident.kernels.layout import INFECTIOUSNESS, SUSCEPTIBILITY, Chains, Model, State
from epident.kernels.pairs.backward import add_rate_slopes, there_and_back
from epident.kernels.pairs.block import Block, block_of, first_vector, joining_states
from epident.kernels.pairs.focus import focus_on, gather_partners
from epident.kernels.pairs.marks import set_blame, set_marks
from epident.kernels.pairs.stages import list_stages
from epident.kernels.pairs.step import Vector
from epident.kernels.paths import clear
from epident.kernels.rates import add_link_slopes


@inline
def _add_start_slopes(state: State, chains: Chains, block: Block, after: Vector) -> None:
    first = first_vector(state, chains, block)
    surplus = first[0] * first[1] * (after[1] - after[0])  # of links on, over the stationary share
    if chains.slate.is_thinned:
        surplus = first[1] * after[1]
    left = joining_states(chains, block)
    kind = int(least_of(left))
    while kind < STATES * STATES:
        part, left = where(left == kind, surplus, 0.0), where(left == kind, STATES * STATES, left)
        add_rate_slopes(chains, block, (kind // STATES, kind % STATES), part, -part)
        kind = int(least_of(left))


@inner
def _add_person_slopes(model: Model, state: State, chains: Chains, route: int, person: int) -> None:
    """For the person's pairs with those before them."""
    seats, hazards = chains.slate.earlier[person], chains.weighed[route]
    focus_on(chains, person)
    gather_partners(chains, person, seats)
    set_marks(chains, route, person)
    for k in range(0 if model.effects.is_uniform else seats):
        hazards[0, k] = hazards[1, k] = 0.0
    count = list_stages(chains, route, chains.rounds[:0])
    for first in range(0, seats, LANES):
        block = block_of(chains, route, person, first)
        _add_start_slopes(state, chains, block, there_and_back(state, chains, block, count))
    slopes = state.scratch.slopes
    for k in range(0 if model.effects.is_uniform else seats):
        seat = chains.slate.first[person] + k
        partner = chains.slate.partner[seat]
        slopes[SUSCEPTIBILITY, person] -= hazards[0, k]
        slopes[INFECTIOUSNESS, partner] -= hazards[0, k]
        slopes[SUSCEPTIBILITY, partner] -= hazards[1, k]
        slopes[INFECTIOUSNESS, person] -= hazards[1, k]
        infector = partner if chains.caught[route, seat] > 0.0 else person
        slopes[INFECTIOUSNESS, infector] += 1.0 - chains.marks[0, k]


@inline
def _credit_parameters(model: Model, state: State, chains: Chains, source: int) -> None:
    for pair_class in range(chains.link_slopes.shape[0]):
        for a in range(STATES):
            for b in range(STATES):
                eta = total_of(read(chains.link_slopes, (pair_class, a, b, 0)))
                tau = total_of(read(chains.link_slopes, (pair_class, a, b, LANES)))
                add_link_slopes(model, state, (source, pair_class, a, b), eta, tau)
    for epoch in range(len(chains.epoch_slopes)):
        state.scratch.rate_slopes[source, epoch] += total_of(read(chains.epoch_slopes, (epoch, 0)))
    for on in range(2):
        yes = total_of(read(chains.answer_slopes, (2 * on * LANES,)))
        no = total_of(read(chains.answer_slopes, ((2 * on + 1) * LANES,)))
        at = model.slots.sensitivity[source] if on else model.slots.specificity[source]
        state.gradient[at] += (yes if on else no) - (yes + no) * state.values[at]
        if chains.slate.is_thinned:
            specificity = model.slots.specificity[source]
            uncounted = on * chains.slate.asked - yes - no
            state.gradient[specificity] += uncounted * (1.0 - state.values[specificity])


@inner
def add_chain_slopes(model: Model, state: State, chains: Chains) -> None:
    """The pairs' terms and the pressures must be up to date."""
    for route in range(len(chains.source)):
        set_blame(model, state, chains, route)
        clear(chains.link_slopes)
        clear(chains.epoch_slopes)
        clear(chains.answer_slopes)
        for person in range(len(state.trait)):
            _add_person_slopes(model, state, chains, route, person)
        _credit_parameters(model, state, chains, chains.source[route])
