"""The smooth parts of a guide, on an even grid: pools, pair chains and whom one might infect."""

import math

from epident.kernels.arrays import LANES, STATES, Floats, I, S
from epident.kernels.compiler import inline, inner
from epident.kernels.elementary import add
from epident.kernels.lanes import (
    Lanes,
    greater,
    least_of,
    lesser,
    read,
    spread,
    total_of,
    where,
    write,
)
from epident.kernels.layout import (
    INFECTIOUS_BY,
    INFECTIOUSNESS,
    SUSCEPTIBILITY,
    SUSCEPTIBLE_BY,
    Chains,
    Model,
    State,
)
from epident.kernels.moves.layout import Grid, Stretches
from epident.kernels.pairs.focus import seats_of
from epident.kernels.paths import episodes_begun, slot_at, spell

_MOST_BOOST = 1000.0


@inline
def cell_at(grid: Grid, time: float) -> int:
    return int(min(time * grid.fineness, len(grid.force) - 1.0))


@inline
def _overlap(grid: Grid, cell: int, start: float, end: float) -> float:
    return max(0.0, min(end, (cell + 1) * grid.width) - max(start, cell * grid.width))


@inline
def _add_overlaps(grid: Grid, bins: Floats, start: float, end: float, weight: float) -> None:
    if start < end:
        for cell in range(cell_at(grid, start), cell_at(grid, end) + 1):
            bins[cell] += weight * _overlap(grid, cell, start, end)


@inner
def bin_person(model: Model, state: State, grid: Grid, person: int, sign: float) -> None:
    """Put the person into their pools' bins, or with sign -1 take them out."""
    path, multiplier = state.paths[person], state.rates.multiplier
    entry, exit_ = model.people.entry[person], model.people.exit[person]
    for pool in model.pools.pool_of[person]:
        if pool < 0:
            continue
        bins = grid.pool_bins[pool]
        for episode in range(episodes_begun(path)):
            slot = STATES * episode
            start, end = spell(path, slot + S, entry, exit_)
            _add_overlaps(grid, bins[0], start, end, sign * multiplier[SUSCEPTIBILITY, person])
            start, end = spell(path, slot + I, entry, exit_)
            _add_overlaps(grid, bins[1], start, end, sign * multiplier[INFECTIOUSNESS, person])
            if math.isfinite(path[slot]):
                bins[2, cell_at(grid, path[slot])] += sign


@inner
def prepare_grid(model: Model, state: State, chains: Chains | None, grid: Grid) -> None:
    """Before a sweep, as the rates may have changed."""
    grid.mean_rate[:] = 0.0
    for source in range(grid.mean_rate.shape[0]):
        for epoch in range(len(model.epochs) - 1):
            start, end = model.epochs[epoch], min(model.epochs[epoch + 1], model.duration)
            rate = state.rates.source[source, epoch] / grid.width
            _add_overlaps(grid, grid.mean_rate[source], start, end, rate)
    if chains is not None:
        _set_fading(model, state, chains, grid)
    if len(grid.pool_bins):
        grid.pool_bins[:] = 0.0
        for person in range(len(state.trait)):
            bin_person(model, state, grid, person, 1.0)


@inner
def start_grid(grid: Grid, victims: Stretches, power: float) -> None:
    """Clear the grid, and enter the hazard that the person would pose to known contacts."""
    force, loss, ramp = grid.force, grid.loss, grid.ramp
    force[:] = loss[:] = ramp[:] = 0.0
    for k in range(victims.size[0]):
        for side in range(2):
            time, rate = victims.rows[k, side], (1 - 2 * side) * power * victims.rows[k, 2]
            cell = cell_at(grid, time)
            loss[cell] += rate * ((cell + 1) * grid.width - time)
            ramp[cell + 1] += rate * grid.width
    carried = 0.0
    for cell in range(len(loss)):
        carried += ramp[cell]
        loss[cell] += carried


@inner
def add_pools(model: Model, grid: Grid, person: int, power: float) -> None:
    """The person must be out of the bins. Each case gains about log(1 + power / infectious)."""
    for pool in model.pools.pool_of[person]:
        if pool < 0:
            continue
        source, bins = model.pools.source[pool], grid.pool_bins[pool]
        rate, share = grid.mean_rate[source], grid.share[source]
        for cell in range(len(rate)):
            infectious = max(0.0, bins[1, cell]) / grid.width
            grid.force[cell] += rate[cell] * infectious
            gain = share * bins[2, cell] / (infectious + 0.5 * power + 1e-9)
            grid.loss[cell] += power * (rate[cell] * bins[0, cell] - gain)


@inline
def _odds(linked: float) -> float:
    return (linked + 1e-9) / (1.0 - linked + 1e-3)


@inner
def _set_fading(model: Model, state: State, chains: Chains, grid: Grid) -> None:
    rates, recovery = (
        state.rates,
        max(state.values[model.slots.period_rate[I]], 1.0 / model.duration),
    )
    for route, source in enumerate(chains.source):
        healthy, exposed, beta = (source, 0, S, S), (source, 0, S, I), 0.0
        for rate in rates.source[source]:
            beta = max(beta, rate)
        odds = _odds(rates.linked[healthy])
        first = odds / _odds(grid.tuned_links[route])
        lasting = (rates.eta[exposed] / (rates.tau[exposed] + beta + 1e-300) + 1e-4 * odds) / odds
        lasting, pace = first * min(lasting, 1e3), rates.eta[exposed] + rates.tau[exposed] + beta
        fading = grid.fading[route]
        fading[0], fading[1], fading[2] = lasting, first - lasting, pace
        fading[3] = lasting + (first - lasting) * recovery / (recovery + pace)


@inline
def faded(chance: Lanes, factor: float) -> Lanes:
    """A link's chance once its odds are multiplied by `factor`."""
    return chance * factor / (chance * factor + 1.0 - chance)


@inline
def _cells_spanned(grid: Grid, starts: Lanes, ends: Lanes) -> range:
    is_real = starts < ends
    first = least_of(where(is_real, starts, grid.width * len(grid.force)))
    last = -least_of(where(is_real, -ends, 0.0))
    return range(cell_at(grid, first), cell_at(grid, last) + 1)


@inline
def _add_block(grid: Grid, partners: Floats, first: int, chances: Floats, route: int) -> None:
    """Add to `grid.by_lane` the expected linked time of those susceptible and those infectious.

    Leave in `grid.steps` the force that each partner brings at their onset and takes at removal.
    """
    (lasting, passing, pace, mean), width, sums = grid.fading[route], grid.width, grid.by_lane
    entered, left = read(partners, (S, first)), read(partners, (S + 1, first))
    weight = read(partners, (SUSCEPTIBLE_BY, first))
    for cell in _cells_spanned(grid, entered, left):
        time = greater(lesser(left, (cell + 1) * width) - greater(entered, cell * width), 0.0)
        add(sums, (cell, 0), time * weight * faded(read(chances, (cell, 0)), mean))
    onset, removal = read(partners, (I, first)), read(partners, (I + 1, first))
    weight, rise, fall = read(partners, (INFECTIOUS_BY, first)), spread(0.0), spread(0.0)
    for cell in _cells_spanned(grid, onset, removal):
        chance, end = read(chances, (cell, 0)), (cell + 1) * width
        time = lesser(removal, end) - greater(onset, cell * width)
        age = pace * greater(end - onset - 0.5 * time, 0.0)
        growth = 1.0 + age * (1.0 + 0.6 * age)  # about exp(age)
        on = chance * (lasting * growth + passing)
        linked = where(time > 0.0, weight * on / (on + (1.0 - chance) * growth), 0.0)
        add(sums, (cell, LANES), greater(time, 0.0) * linked)
        rise, fall = where(onset > cell * width, linked, rise), where(time > 0.0, linked, fall)
    write(grid.steps, (route, 0, first), rise)
    write(grid.steps, (route, 1, first), fall)


@inner
def add_chains(grid: Grid, chains: Chains, person: int, power: float) -> None:
    partners, sums = chains.partners, grid.by_lane
    for route in range(len(chains.source)):
        chances = grid.link_chance[route, chains.slate.first[person] // LANES :]
        for block in range(seats_of(chains, person) // LANES):
            _add_block(grid, partners, block * LANES, chances[block], route)
        for cell, rate in enumerate(grid.mean_rate[chains.source[route]]):
            grid.loss[cell] += rate * power * total_of(read(sums, (cell, 0)))
            grid.force[cell] += rate / grid.width * total_of(read(sums, (cell, LANES)))
            write(sums, (cell, 0), spread(0.0))
            write(sums, (cell, LANES), spread(0.0))


@inner
def learn_boosts(model: Model, grid: Grid, person: int, path: Floats, lesson: float) -> None:
    """Make the guide favour the path's changes, and a little those near them, by exp(lesson)."""
    boost = grid.boost[person]
    near, nearby = math.exp(lesson), math.exp(0.5 * lesson)
    for slot in range(slot_at(path, -math.inf), slot_at(path, model.duration)):
        middle = cell_at(grid, path[slot])
        for cell in range(max(middle - 1, 0), min(middle + 2, len(boost))):
            boosted = boost[cell, slot % STATES] * (near if cell == middle else nearby)
            boost[cell, slot % STATES] = min(max(boosted, 1.0 / _MOST_BOOST), _MOST_BOOST)
