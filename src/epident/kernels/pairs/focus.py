"""The person whose pairs are being weighed, and their partners."""

import math

from epident.kernels.arrays import INFECTED, LANES, STATES, Floats
from epident.kernels.compiler import inline, inner
from epident.kernels.layout import (
    INFECTED_AT,
    INFECTIOUS_BY,
    PARTNER_ROWS,
    SUSCEPTIBILITY,
    SUSCEPTIBLE_BY,
    Chains,
    Model,
    State,
)


@inner
def set_focus(
    model: Model, state: State, chains: Chains, person: int, path: Floats, power: float
) -> None:
    """Describe a person on a path, with infectiousness `power`, as the pair chains read them."""
    focus, exit_ = chains.focus, model.people.exit[person]
    focus[0], focus[STATES] = (
        model.people.entry[person],
        exit_ if exit_ < model.duration else math.inf,
    )
    for slot in range(STATES - 1):
        focus[slot + 1] = min(max(path[slot], focus[0]), focus[STATES])
    focus[INFECTED_AT] = path[INFECTED] if math.isfinite(path[INFECTED]) else math.nan
    focus[SUSCEPTIBLE_BY], focus[INFECTIOUS_BY] = (
        state.rates.multiplier[SUSCEPTIBILITY, person],
        power,
    )


@inline
def fact_of(chains: Chains, row: int, person: int) -> float:
    return float(chains.everyone[row, chains.slate.column[person]])


@inline
def focus_on(chains: Chains, person: int) -> None:
    for row in range(len(chains.focus)):
        chains.focus[row] = fact_of(chains, row, person)


@inline
def seats_of(chains: Chains, person: int) -> int:
    return int(chains.slate.first[person + 1] - chains.slate.first[person])


@inner
def gather_partners(chains: Chains, person: int, seats: int) -> None:
    """Bring the blocks that hold the person's first `seats` partners side by side."""
    if chains.slate.is_thinned:
        everyone, partners = chains.everyone, chains.partners
        seated = chains.slate.partner[chains.slate.first[person] :]
        for seat in range(-(-seats // LANES) * LANES):
            for row in range(PARTNER_ROWS):
                partners[row, seat] = everyone[row, seated[seat]]


@inline
def keep_focus(chains: Chains, person: int) -> None:
    for row in range(len(chains.focus)):
        chains.everyone[row, chains.slate.column[person]] = chains.focus[row]
