"""The person whose pairs are being weighed, and their partners."""

import math

from epident.kernels.arrays import INFECTED, LANES, STATES, Floats
from epident.kernels.compiler import inline, inner
from epident.kernels.layout import (
    INFECTED_AT,
    INFECTIOUS_BY,
    LAST_ROUND,
    NEXT_ROUND,
    PARTNER_ROWS,
    ROUNDS_PASSED,
    SUSCEPTIBILITY,
    SUSCEPTIBLE_BY,
    Chains,
    Model,
    State,
)
from epident.kernels.paths import copy, count_at_or_below


@inline
def rounds_by(chains: Chains, time: float) -> int:
    return count_at_or_below(chains.rounds, 1, len(chains.rounds) - 1, time) - 1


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
    for row in range(STATES + 1):
        passed = rounds_by(chains, focus[row])
        passed -= row == 0 and chains.rounds[passed] == focus[0]  # one at entry is yet to come
        focus[ROUNDS_PASSED + row] = passed
        focus[LAST_ROUND + row] = chains.rounds[passed]
        focus[NEXT_ROUND + row] = chains.rounds[passed + 1]


@inline
def focus_on(chains: Chains, person: int) -> None:
    copy(chains.everyone[person], chains.focus)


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
                partners[row, seat] = everyone[seated[seat], row]


@inline
def keep_focus(chains: Chains, person: int) -> None:
    copy(chains.focus, chains.everyone[person])
    if not chains.slate.is_thinned:
        copy(chains.focus, chains.partners[:, chains.slate.column[person]])
