"""The change in the pair chains when one person's path is replaced."""

import math

from epident.kernels.arrays import INFECTED
from epident.kernels.compiler import inner
from epident.kernels.layout import INFECTED_AT, Chains, Model, State
from epident.kernels.moves.layout import Proposal
from epident.kernels.moves.neighbourhood import add_to_case, rate_at
from epident.kernels.pairs.focus import keep_focus, seats_of, set_focus
from epident.kernels.pairs.weights import (
    keep_weighed,
    sum_of,
    sum_over_seats,
    weigh_focus,
)


@inner
def chains_change(
    model: Model, state: State, chains: Chains, proposal: Proposal, person: int, power: float
) -> float:
    """The change in the pairs' weights. What they do to pressures is left in `proposal`.

    The person's partners must be gathered.
    """
    seats, first, total = seats_of(chains, person), chains.slate.first[person], 0.0
    set_focus(model, state, chains, person, proposal.path, power)
    for route in range(len(chains.source)):
        weigh_focus(state, chains, route, person, seats)
        source, caught, weighed = chains.source[route], chains.caught[route], chains.weighed[route]
        total += sum_of(weighed[0], 0, seats, -math.inf)
        total -= sum_over_seats(chains, chains.log_weight[route], person, -math.inf)
        for k, partner in enumerate(chains.slate.partner[first : first + seats]):
            change = min(caught[first + k], 0.0) - min(weighed[1, k], 0.0)
            if change != 0.0:
                rate = rate_at(model, state, source, chains.partners[INFECTED_AT, k])
                add_to_case(proposal.changes, partner, rate * change)
        received = sum_of(weighed[1], 0, seats, 0.0)
        if received > 0.0:
            proposal.own_pressure[0] += received * rate_at(
                model, state, source, proposal.path[INFECTED]
            )
    return total


@inner
def adopt_chains(chains: Chains, person: int) -> None:
    keep_focus(chains, person)
    for route in range(len(chains.source)):
        keep_weighed(chains, route, person, seats_of(chains, person))
