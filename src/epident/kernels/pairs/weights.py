"""Each pair's factor in the likelihood, and its chance of a link when one of the two fell ill."""

import math

from epident.kernels.arrays import LANES, Floats
from epident.kernels.compiler import inline, inner
from epident.kernels.elementary import clipped_exp, logarithm
from epident.kernels.lanes import greater, read, spread, total_of, where, write
from epident.kernels.layout import INFECTIOUS_BY, INFECTIOUSNESS, Chains, Model, State
from epident.kernels.pairs.block import Block, block_of, could_have_infected, partner_row
from epident.kernels.pairs.focus import focus_on, gather_partners, keep_focus, set_focus
from epident.kernels.pairs.forward import Carried, carry, set_out
from epident.kernels.pairs.pieces import set_emissions, set_pieces
from epident.kernels.pairs.stages import list_stages
from epident.kernels.paths import copy
from epident.kernels.rates import set_link_rates, times_log


@inline
def _read_off(chains: Chains, block: Block, carried: Carried) -> None:
    every, linked, log_scale, _ = carried
    weight, on = every[0] + every[1], linked[0] + linked[1]
    if chains.slate.is_thinned:
        weight -= clipped_exp(-log_scale) * read(chains.slate.passed_over, (block.seat,))
    theirs = partner_row(chains, block, INFECTIOUS_BY)
    power = where(could_have_infected(chains, block), theirs, -chains.focus[INFECTIOUS_BY])
    write(chains.weighed, (block.route, 0, block.first), log_scale + logarithm(weight))
    write(chains.weighed, (block.route, 1, block.first), where(on > 0.0, power * on / weight, 0.0))


@inner
def weigh_focus(state: State, chains: Chains, route: int, person: int, seats: int) -> None:
    """Leave in `chains.weighed` the focus's terms with its first `seats` gathered partners."""
    count = list_stages(chains, route, chains.rounds[:0])
    for first in range(0, seats, LANES):
        block = block_of(chains, route, person, first)
        carried, _ = carry(chains, block, (0, count), set_out(state, chains, block), False)
        _read_off(chains, block, carried)
    if not chains.slate.is_thinned:
        chains.weighed[route, :, chains.slate.column[person]] = 0.0


@inner
def keep_weighed(chains: Chains, route: int, person: int, seats: int) -> None:
    log_weight, caught = chains.log_weight[route], chains.caught[route]
    weighed, first = chains.weighed[route], chains.slate.first[person]
    mirrors = chains.slate.mirror[first : first + seats]
    copy(weighed[0, :seats], log_weight[first:])
    copy(weighed[1, :seats], caught[first:])
    for k, mirror in enumerate(mirrors):
        log_weight[mirror], caught[mirror] = weighed[0, k], -weighed[1, k]


@inline
def keep_weights(chains: Chains) -> None:
    for route in range(len(chains.source)):
        copy(chains.log_weight[route], chains.kept[route, 0])
        copy(chains.caught[route], chains.kept[route, 1])


@inner
def weigh_pairs(model: Model, state: State, chains: Chains, goes_back: bool) -> None:
    """Bring the rates and every pair's terms up to date, which may be as they were when kept."""
    size = len(state.trait)
    for route in range(len(chains.source)):
        set_link_rates(model, state, chains.source[route])
        set_pieces(state, chains, route)
        set_emissions(model, state, chains, route)
    for person in range(size):
        power = state.rates.multiplier[INFECTIOUSNESS, person]
        set_focus(model, state, chains, person, state.paths[person], power)
        keep_focus(chains, person)
    for route in range(len(chains.source)):
        if goes_back:
            copy(chains.kept[route, 0], chains.log_weight[route])
            copy(chains.kept[route, 1], chains.caught[route])
            continue
        for person in range(size):
            seats = chains.slate.earlier[person]
            focus_on(chains, person)
            gather_partners(chains, person, seats)
            weigh_focus(state, chains, route, person, seats)
            keep_weighed(chains, route, person, seats)


@inline
def sum_of(row: Floats, first: int, end: int, floor: float) -> float:
    """The sum of row[first:end], which must be whole blocks, with nothing counted below `floor`."""
    total = spread(0.0)
    for seat in range(first, end, LANES):
        total += greater(floor, read(row, (seat,)))
    return total_of(total)


@inline
def sum_over_seats(chains: Chains, row: Floats, person: int, floor: float) -> float:
    return sum_of(row, chains.slate.first[person], chains.slate.first[person + 1], floor)


@inner
def total_log_weight(model: Model, state: State, chains: Chains) -> float:
    specificity = state.values[model.slots.specificity[chains.source[0]]]
    total = times_log(chains.slate.asked, specificity)
    for route in range(len(chains.source)):
        total += 0.5 * sum_of(chains.log_weight[route], 0, chains.log_weight.shape[1], -math.inf)
    return total


@inner
def tally_caught(state: State, chains: Chains) -> None:
    tally = state.tally
    for route in range(len(chains.source)):
        for k in range(tally.case_count[0]):
            caught = sum_over_seats(chains, chains.caught[route], tally.cases[k], 0.0)
            tally.contact[k, chains.source[route]] = caught
