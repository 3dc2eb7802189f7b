"""Cutting one person's stay into the cells of their guide.

Nothing here may depend on the person's own path, or the proposal's density would be wrong.
"""

import math

from epident.kernels.arrays import LANES, REMOVED, STATES, E, I, R, S
from epident.kernels.compiler import inline, inner
from epident.kernels.layout import (
    INFECTED_AT,
    INFECTIOUS_BY,
    INFECTIOUSNESS,
    OUTSIDE,
    SUSCEPTIBILITY,
    Chains,
    Model,
    State,
)
from epident.kernels.moves.grid import add_chains, add_pools, cell_at, faded, start_grid
from epident.kernels.moves.layout import Guide, Mover
from epident.kernels.moves.neighbourhood import rate_at
from epident.kernels.pairs.focus import seats_of
from epident.kernels.paths import epoch_at, infection_time, person_of, state_before
from epident.kernels.sorting import order_by_time

# Kinds of item, in the order in which they are listed, which settles ties. Reports come last.
_EXPLAINS = 0  # another's infection: multiplies the weight of being infectious just before
_EXACT = 1  # a change at a known time: a cell of no width
_EDGE = 2  # the end of an event window
_FORCE = 3  # a step in the hazard from outside and known contacts
_STEP = 4  # and in that from a partner, which the grid has from its next cell on

_MOST_EXPLAINED = 1e6  # the weight of being a case's only possible source
_FAINTEST_FORCE = 1e-12  # per study: keeps every infection time within reach
_BRIEF = 6.0  # times in a cell of the grid that exposure wears a link's odds down by e
_BURST = ((1.0, 0.4), (3.0, 0.45), (8.0, 0.15))  # about exp(-t), as steps: (length, share)
_LEAST_LINK, _LEAST_STEP = 0.05, 0.25  # for a step of its own: as a share of the force
_MOST_GAINED = 4.0  # in log weight, in one cell of the grid


@inline
def _add_item(guide: Guide, time: float, kind: int, value: float) -> None:
    k = guide.item_count[0]
    guide.item_time[k], guide.item_kind[k], guide.item_value[k] = time, kind, value
    guide.item_count[0] = k + 1


@inline
def _open_stretch(model: Model, person: int, trait: int) -> tuple[float, float]:
    """The part of the stay outside which records leave no doubt about the state."""
    people = model.people
    start, end = people.entry[person], people.exit[person]
    starts, ends = people.may_start[trait, person], people.may_end[trait, person]
    if not (starts[E] or starts[I] or starts[R] or ends[S]):
        start = people.earliest[trait, person, S]
    if not (ends[S] or ends[E] or ends[I] or starts[R]):
        end = people.latest[trait, person, REMOVED]
    return start, end


@inline
def _pressure_from_others(
    model: Model, state: State, mover: Mover, person: int, case: int
) -> float:
    """The case's pressure, less what the person now adds to it on known routes."""
    time, pools = infection_time(state, case), model.pools
    given = mover.near.offers.total[case]
    for k in range(pools.pool_of.shape[1]):
        pool = pools.pool_of[person, k]
        if pool >= 0 and pool == pools.pool_of[person_of(state, case), k]:
            given += rate_at(model, state, pools.source[pool], time)
    if given == 0.0 or state_before(state.paths[person], time) != I:
        return float(state.pressure[case])
    return float(state.pressure[case] - given * state.rates.multiplier[INFECTIOUSNESS, person])


@inline
def _explain(mover: Mover, time: float, mine: float, others: float) -> None:
    """A case that the person could explain: at its own time if it matters, else on the grid."""
    if mine > 0.3 * others and mine > 0.0:
        _add_item(mover.guide, time, _EXPLAINS, 1.0 + mine / max(others, mine / _MOST_EXPLAINED))
    elif mine > 0.0:
        mover.grid.loss[cell_at(mover.grid, time)] -= mine / (others + 0.5 * mine)


@inner
def _explain_partners(
    model: Model, state: State, chains: Chains, mover: Mover, person: int
) -> None:
    grid, offers, first = mover.grid, mover.near.offers, chains.slate.first[person]
    power, infected = state.rates.multiplier[INFECTIOUSNESS, person], chains.partners[INFECTED_AT]
    start, end = _open_stretch(model, person, state.trait[person])
    chances = grid.link_chance[:, first // LANES :]
    has_other_routes = offers.size[0] > 0 or model.pools.pool_of.shape[1] > 0
    for k, case in enumerate(chains.slate.partner[first : first + seats_of(chains, person)]):
        time = infected[k]
        if not start < time <= end or case == person:
            continue
        cell, epoch, mine, others = (
            cell_at(grid, time),
            epoch_at(model, time),
            0.0,
            state.pressure[case],
        )
        if has_other_routes:
            mine, others = (
                offers.total[case],
                _pressure_from_others(model, state, mover, person, case),
            )
            mover.near.is_explained[case] = offers.is_listed[case]
        for route, source in enumerate(chains.source):
            rate = state.rates.source[source, epoch]
            mine += rate * faded(chances[route, k // LANES, cell, k % LANES], grid.fading[route, 3])
            others += rate * min(chains.caught[route, first + k], 0.0)
        _explain(mover, time, power * mine, others)


@inner
def _list_steps(model: Model, state: State, chains: Chains, mover: Mover, person: int) -> None:
    """Where a partner's onset or removal changes the force much, the grid's mean will not do."""
    grid, (start, end) = mover.grid, _open_stretch(model, person, state.trait[person])
    for route, source in enumerate(chains.source):
        for side in range(2):
            times, steps, count = chains.partners[I + side], grid.steps[route, side], 0
            for k in range(seats_of(chains, person)):
                grid.listed[count] = k
                count += steps[k] > _LEAST_LINK
            for k in grid.listed[:count]:
                cell = cell_at(grid, times[k])
                step = (1 - 2 * side) * grid.mean_rate[source, cell] * steps[k]
                is_large = abs(step) > _LEAST_STEP * (
                    grid.force[cell] + grid.mean_rate[OUTSIDE, cell]
                )
                rest = cell + 1 - times[k] * grid.fineness
                if is_large and start < times[k] < end and 0.01 < rest < 0.99:
                    _add_item(mover.guide, times[k], _STEP, step)
                    grid.force[cell] -= step * rest


@inner
def _list_bursts(model: Model, state: State, chains: Chains, mover: Mover, person: int) -> None:
    """If beta is very large, a link that is on infects just after onset: too soon for the grid."""
    grid, partners, first = mover.grid, chains.partners, chains.slate.first[person]
    start, end = _open_stretch(model, person, state.trait[person])
    for route, source in enumerate(chains.source):
        lasting, passing, pace, _ = grid.fading[route]
        for k in range(seats_of(chains, person) if pace * grid.width > _BRIEF else 0):
            seat, onset = first + k, max(partners[I, k], model.people.entry[person])
            if (
                not start <= onset < min(end, partners[I + 1, k])
                or chains.slate.partner[seat] == person
            ):
                continue
            chance = grid.link_chance[route, seat // LANES, cell_at(grid, onset), seat % LANES]
            beta = rate_at(model, state, source, onset) * partners[INFECTIOUS_BY, k]
            linked = faded(chance, lasting + passing)
            speed = max(pace - rate_at(model, state, source, onset), 0.0) + beta + 1e-300
            dose = -math.log1p(-min(linked * beta / speed, 0.99))
            for length, share in _BURST:
                _add_item(mover.guide, onset, _FORCE, dose * share * speed / length)
                if onset + length / speed < end:
                    _add_item(
                        mover.guide, onset + length / speed, _FORCE, -dose * share * speed / length
                    )


@inner
def _explain_contacts(model: Model, state: State, mover: Mover, person: int) -> None:
    """The cases among known contacts, but for those just dealt with as partners."""
    near, power = mover.near, state.rates.multiplier[INFECTIOUSNESS, person]
    start, end = _open_stretch(model, person, state.trait[person])
    for case in near.offers.cases[: near.offers.size[0]]:
        time = infection_time(state, case)
        if start < time <= end and not near.is_explained[case]:
            others = _pressure_from_others(model, state, mover, person, case)
            _explain(mover, time, power * near.offers.total[case], others)
        near.is_explained[case] = False


@inline
def _list_own_items(model: Model, mover: Mover, person: int, trait: int) -> None:
    guide, people, threats = mover.guide, model.people, mover.near.threats
    start, end = _open_stretch(model, person, trait)
    last_exact = -1.0
    for health in range(STATES):
        earliest, latest = (
            people.earliest[trait, person, health],
            people.latest[trait, person, health],
        )
        if earliest == latest != last_exact:  # tied changes share a cell
            _add_item(guide, earliest, _EXACT, 0.0)
            last_exact = earliest
        elif earliest < latest:
            for time in (earliest, latest):
                if start < time < end:
                    _add_item(guide, time, _EDGE, 0.0)
    for k in range(threats.size[0]):
        first, last, rate = threats.rows[k, 0], threats.rows[k, 1], threats.rows[k, 2]
        if first < end and last > start:
            _add_item(guide, max(first, start), _FORCE, rate)
            if last < end:
                _add_item(guide, last, _FORCE, -rate)


@inline
def _add_cell(mover: Mover, person: int, count: int, base: int, end: float, hazard: float) -> int:
    """Up to `end`, in cell `base` of the grid, where the person meets this hazard of infection."""
    guide, grid = mover.guide, mover.grid
    loss = grid.loss[base] + grid.link_loss[min(person, len(grid.link_loss) - 1), base]
    guide.knots[count + 1], guide.leave[S, count] = end, hazard
    guide.loss[count] = max(loss, -_MOST_GAINED) * grid.fineness
    for health in range(STATES):
        guide.gate[health, count] = grid.boost[min(person, len(grid.boost) - 1), base, health]
        guide.point[count + 1, health] = 1.0
    return count + 1


@inline
def _item_time(guide: Guide, k: int) -> float:
    return float(guide.item_time[guide.order[k]]) if k < guide.item_count[0] else math.inf


@inline
def _report_time(model: Model, person: int, row: int) -> float:
    return float(model.reports.time[row]) if row < model.reports.first[person + 1] else math.inf


@inner
def _cut_cells(model: Model, state: State, mover: Mover, person: int) -> None:
    """Walk the items, the reports and the grid together."""
    guide, grid, trait, reports = mover.guide, mover.grid, state.trait[person], model.reports
    susceptibility, point = state.rates.multiplier[SUSCEPTIBILITY, person], guide.point
    faintest, slack = _FAINTEST_FORCE / model.duration, 1e-9 * grid.width
    (now, end), row = _open_stretch(model, person, trait), reports.first[person]
    while _report_time(model, person, row) < now:
        row += 1
    guide.knots[0] = now
    point[0, :] = 1.0
    count, base, known, stepped, k = 0, cell_at(grid, now), 0.0, 0.0, 0
    item_time, report_time = _item_time(guide, k), _report_time(model, person, row)
    while True:
        is_exact = False
        while item_time <= now and not is_exact:
            kind, value = guide.item_kind[guide.order[k]], guide.item_value[guide.order[k]]
            point[count, I] *= value if kind == _EXPLAINS else 1.0
            known += value if kind == _FORCE else 0.0
            stepped += value if kind == _STEP else 0.0
            is_exact, k, item_time = kind == _EXACT, k + 1, _item_time(guide, k + 1)
        if not is_exact:
            while report_time <= now:
                chance = state.rates.chance[reports.code[row], trait]
                for health in range(STATES):
                    point[count, health] *= chance[health]
                row, report_time = row + 1, _report_time(model, person, row + 1)
            if now >= end:
                break
            if (base + 1) * grid.width < now + slack:
                base, stepped = min(base + 1, len(grid.force) - 1), 0.0
            edge, time = (base + 1) * grid.width, min(item_time, report_time, end)
            now = edge if (now + slack < edge) & (edge < time - slack) else time
        force = max(known, 0.0) + max(grid.force[base] + stepped, 0.0) + faintest
        count = _add_cell(mover, person, count, base, now, susceptibility * force)
    guide.cell_count[0] = count


@inline
def _favour_infection(guide: Guide, keenness: float) -> None:
    for cell in range(guide.cell_count[0]):
        guide.gate[S, cell] *= keenness
    for health in (E, I, R):
        guide.point[0, health] *= keenness


@inner
def lay_out_cells(
    model: Model, state: State, chains: Chains | None, mover: Mover, person: int
) -> None:
    """Neighbourhood and partners must be gathered, and the person out of the pools' bins."""
    guide, power = mover.guide, state.rates.multiplier[INFECTIOUSNESS, person]
    start_grid(mover.grid, mover.near.victims, power)
    add_pools(model, mover.grid, person, power)
    guide.item_count[0] = 0
    if chains is not None:
        add_chains(mover.grid, chains, person, power)
        _explain_partners(model, state, chains, mover, person)
    _explain_contacts(model, state, mover, person)
    _list_own_items(model, mover, person, state.trait[person])
    if chains is not None:
        _list_steps(model, state, chains, mover, person)
        _list_bursts(model, state, chains, mover, person)
    order_by_time(guide.item_time, guide.item_count[0], guide.buckets, guide.order)
    _cut_cells(model, state, mover, person)
    if mover.visits[person] < 1.0:
        _favour_infection(guide, 1.0 / mover.visits[person])
