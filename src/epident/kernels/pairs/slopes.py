"""The gradient of the pair chains' part of the likelihood, by one backward pass for each pair.

It is the expected complete-data score, under the weighed chains of `marks`.
"""

from epident.kernels.arrays import LANES, STATES
from epident.kernels.compiler import inline, inner
from epident.kernels.lanes import any_of, least_of, read, spread, total_of, where
from epident.kernels.layout import BANK, INFECTIOUSNESS, SUSCEPTIBILITY, Chains, Model, State
from epident.kernels.pairs.backward import add_rate_slopes, go_back, there_and_back
from epident.kernels.pairs.block import (
    FIRST,
    SECOND,
    Bank,
    bank_of,
    carried,
    first_vector,
    joining_states,
    set_carried,
)
from epident.kernels.pairs.focus import focus_on, gather_partners
from epident.kernels.pairs.forward import filter_forward
from epident.kernels.pairs.marks import set_blame, set_marks
from epident.kernels.pairs.stages import add_pieces, list_stages
from epident.kernels.paths import clear
from epident.kernels.rates import add_link_slopes


@inline
def _add_start_slopes(state: State, chains: Chains, bank: Bank, block: int) -> None:
    first, after = first_vector(state, chains, bank, block), carried(bank, block, SECOND)
    surplus = first[0] * first[1] * (after[1] - after[0])  # of links on, over the stationary share
    if chains.slate.is_thinned:
        surplus = first[1] * after[1]
    mine, theirs = joining_states(chains, bank, block)
    left = STATES * mine + theirs
    kind = int(least_of(left))
    while kind < STATES * STATES:
        part, left = where(left == kind, surplus, 0.0), where(left == kind, STATES * STATES, left)
        add_rate_slopes(chains, bank, block, (kind // STATES, kind % STATES), part, -part)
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
    count = list_stages(chains, route, chains.knots[:0], True)
    for first in range(0, seats, BANK):
        bank = bank_of(chains, route, person, first, seats)
        there_and_back(state, chains, bank, count)
        for block in range(bank.blocks):
            _add_start_slopes(state, chains, bank, block)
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


@inner
def _add_table_slopes(chains: Chains, size: int, where: tuple[int, int, int]) -> None:
    """Pass on what the pairs left on the table at (route, interval, state), a row at a time."""
    route, interval, health = where
    count = add_pieces(chains, 0, where, (chains.knots[interval], chains.knots[interval + 1]))
    for first in range(0, size, BANK):
        bank, adjoint = bank_of(chains, route, 0, first, size), chains.adjoint[first // LANES :]
        for row in range(2):
            is_used = False
            for block in range(bank.blocks):
                off = read(adjoint, (block, health, interval, 2 * row * LANES))
                on = read(adjoint, (block, health, interval, (2 * row + 1) * LANES))
                set_carried(bank, block, FIRST, (spread(1.0 - row), spread(row)))
                set_carried(bank, block, SECOND, (off, on))
                is_used |= any_of(off + on > 0.0)
            if is_used:
                filter_forward(chains, bank, count)
                go_back(chains, bank, count)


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
        clear(chains.adjoint)
        clear(chains.link_slopes)
        clear(chains.epoch_slopes)
        clear(chains.answer_slopes)
        for person in range(len(state.trait)):
            _add_person_slopes(model, state, chains, route, person)
        for interval in range(len(chains.epoch)):
            for health in range(STATES):
                if chains.tabled_as[route, health] == health:
                    _add_table_slopes(chains, len(state.trait), (route, interval, health))
        _credit_parameters(model, state, chains, chains.source[route])
