"""The exact change in the log density when one person's path and trait are replaced."""

import math

from epident.kernels.arrays import STATES, I, S
from epident.kernels.compiler import inline, inner
from epident.kernels.exposure import contacts_at
from epident.kernels.heads import count_person, heads_at
from epident.kernels.layout import (
    EXTERNAL,
    INFECTIOUSNESS,
    OUTSIDE,
    STARTED_OFF,
    SUSCEPTIBILITY,
    TIME_OFF,
    Chains,
    Model,
    State,
)
from epident.kernels.link_log import count_spell, count_starts, links_density
from epident.kernels.moves.chain_change import adopt_chains, chains_change
from epident.kernels.moves.layout import Mover, Proposal
from epident.kernels.moves.neighbourhood import add_to_case, clear_cases, dose_within, rate_at
from epident.kernels.paths import (
    case_of,
    clear,
    copy,
    episodes_begun,
    epoch_at,
    infection_time,
    person_of,
    slot_at,
)
from epident.kernels.timelines import integral, line_weight, move_on_line, row_after

_CANCELLED = 1e-10  # a pressure that falls by this much has lost its last source in the cohort


@inline
def _list_differences(
    model: Model, state: State, proposal: Proposal, person: int, power: float
) -> None:
    old, new = state.paths[person], proposal.path
    old_power = state.rates.multiplier[INFECTIOUSNESS, person]
    now, end, count = model.people.entry[person], model.people.exit[person], 0
    while now < end:
        old_slot, new_slot = slot_at(old, now), slot_at(new, now)
        was, will = old_slot % STATES, new_slot % STATES
        stop = min(end, old[old_slot], new[new_slot])
        if was != will or (was == I and power != old_power):
            proposal.stretch[count, 0], proposal.stretch[count, 1] = now, stop
            proposal.states[count, 0], proposal.states[count, 1] = was, will
            proposal.gains[count, 0] = (will == S) - (was == S)
            proposal.gains[count, 1] = power * (will == I) - old_power * (was == I)
            count += 1
        now = stop
    proposal.size[0] = count


@inline
def _known_change(state: State, mover: Mover, person: int) -> float:
    proposal, near, total = mover.proposal, mover.near, 0.0
    susceptibility = state.rates.multiplier[SUSCEPTIBILITY, person]
    for k in range(proposal.size[0]):
        start, end = proposal.stretch[k, 0], proposal.stretch[k, 1]
        if proposal.gains[k, 0] != 0.0:
            total -= proposal.gains[k, 0] * susceptibility * dose_within(near.threats, start, end)
        gain = proposal.gains[k, 1]
        if gain != 0.0:
            total -= gain * dose_within(near.victims, start, end)
            for listed in range(near.offers.size[0]):
                case = near.offers.cases[listed]
                if start < infection_time(state, case) <= end:
                    add_to_case(proposal.changes, case, gain * near.offers.total[case])
    return total


@inner
def _pool_change(model: Model, state: State, proposal: Proposal, person: int, pool: int) -> float:
    lines, source, total = state.timelines, model.pools.source[pool], 0.0
    susceptibility = state.rates.multiplier[SUSCEPTIBILITY, person]
    power = state.rates.multiplier[INFECTIOUSNESS, person]
    for k in range(proposal.size[0]):
        start, end, was = proposal.stretch[k, 0], proposal.stretch[k, 1], proposal.states[k, 0]
        at_risk, gain = susceptibility * proposal.gains[k, 0], proposal.gains[k, 1]
        if gain != 0.0:
            for row in range(row_after(lines, 2 * pool, start), row_after(lines, 2 * pool, end)):
                case, time = lines.key[row] >> 1, lines.time[row]
                if time == infection_time(state, case) and person_of(state, case) != person:
                    add_to_case(proposal.changes, case, gain * rate_at(model, state, source, time))
        while start < end:
            epoch = epoch_at(model, start)
            stop, rate = min(end, model.epochs[epoch + 1]), state.rates.source[source, epoch]
            # The lines still count the person as they were.
            if at_risk != 0.0:
                own = power * (was == I) * (stop - start)
                total -= rate * at_risk * (integral(lines, 2 * pool + 1, start, stop) - own)
            if gain != 0.0:
                own = susceptibility * (was == S) * (stop - start)
                total -= rate * gain * (integral(lines, 2 * pool, start, stop) - own)
            start = stop
    return total


@inner
def _link_log_change(
    model: Model, state: State, proposal: Proposal, person: int, source: int
) -> float:
    old, new, counts = state.paths[person], proposal.path, state.scratch.links
    contacts, cells = model.contacts, counts[source, 0]
    early, late = state.heads.found[0], state.heads.found[1]
    clear(counts[source])
    for k in range(proposal.size[0]):
        start, end = proposal.stretch[k, 0], proposal.stretch[k, 1]
        was, will = proposal.states[k, 0], proposal.states[k, 1]
        heads_at(model, state.heads, start, early)
        heads_at(model, state.heads, end, late)
        for other in range(STATES):
            time = late[STATES + other] - early[STATES + other] - (was == other) * (end - start)
            cells[will, other, TIME_OFF] += time
            cells[was, other, TIME_OFF] -= time
            if start == model.people.entry[person]:
                cells[will, other, STARTED_OFF] += early[other] - (was == other)
                cells[was, other, STARTED_OFF] -= early[other] - (was == other)
    count_starts(model, state, person, new, cells, 1.0)
    count_starts(model, state, person, old, cells, -1.0)
    first, last = proposal.stretch[0, 0], proposal.stretch[proposal.size[0] - 1, 1]
    for row in range(contacts.first[person], contacts.first[person + 1]):
        is_touched = contacts.start[row] <= last and contacts.end[row] >= first
        if contacts.source[row] == source and is_touched:
            count_spell(model, state, person, new, row, counts, 1.0)
            count_spell(model, state, person, old, row, counts, -1.0)
    return links_density(model, state, source, counts)


@inline
def _set_own_pressures(model: Model, state: State, proposal: Proposal, person: int) -> None:
    """On every route but the pair chains."""
    for episode in range(episodes_begun(proposal.path)):
        time, total = proposal.path[STATES * episode], 0.0
        if math.isfinite(time):
            contacts_at(model, state, person, time, state.rates.multiplier, proposal.by_source)
            for source in range(len(proposal.by_source)):
                total += rate_at(model, state, source, time) * proposal.by_source[source]
        proposal.own_pressure[episode] = total


@inline
def _changed_pressure(model: Model, state: State, proposal: Proposal, case: int) -> float:
    pressure = state.pressure[case] + proposal.changes.total[case]
    if pressure > _CANCELLED * state.pressure[case]:
        return float(pressure)
    outside = rate_at(model, state, OUTSIDE, infection_time(state, case))
    return float(outside * state.rates.multiplier[EXTERNAL, person_of(state, case)])


@inline
def _pressures_change(model: Model, state: State, proposal: Proposal, person: int) -> float:
    susceptibility, total, ratio = state.rates.multiplier[SUSCEPTIBILITY, person], 0.0, 1.0
    for episode in range(episodes_begun(proposal.path)):
        if math.isfinite(proposal.path[STATES * episode]):
            total += math.log(susceptibility * proposal.own_pressure[episode])
    for episode in range(episodes_begun(state.paths[person])):
        if math.isfinite(state.paths[person, STATES * episode]):
            total -= math.log(susceptibility * state.pressure[case_of(state, person, episode)])
    for k in range(proposal.changes.size[0]):
        case = proposal.changes.cases[k]
        ratio *= _changed_pressure(model, state, proposal, case) / state.pressure[case]
        if not 1e-100 < ratio < 1e100:
            total, ratio = total + math.log(ratio), 1.0
    return total + math.log(ratio)


@inner
def contact_change(
    model: Model, state: State, chains: Chains | None, mover: Mover, person: int, power: float
) -> float:
    """The change in all terms but the person's own, for the proposed path and infectiousness."""
    proposal = mover.proposal
    clear_cases(proposal.changes)
    _list_differences(model, state, proposal, person, power)
    _set_own_pressures(model, state, proposal, person)
    total = _known_change(state, mover, person)
    for pool in model.pools.pool_of[person]:
        if pool >= 0:
            total += _pool_change(model, state, proposal, person, pool)
    if model.links.counts_heads and proposal.size[0] > 0:
        for source in range(len(model.links.is_logged)):
            if model.links.is_logged[source]:
                total += _link_log_change(model, state, proposal, person, source)
    if chains is not None:
        total += chains_change(model, state, chains, proposal, person, power)
    return total + _pressures_change(model, state, proposal, person)


@inner
def adopt(
    model: Model, state: State, chains: Chains | None, proposal: Proposal, person: int, power: float
) -> None:
    """Make the change that `contact_change` has just weighed."""
    for k in range(proposal.changes.size[0]):
        case = proposal.changes.cases[k]
        state.pressure[case] = _changed_pressure(model, state, proposal, case)
    for episode in range(episodes_begun(proposal.path)):
        state.pressure[case_of(state, person, episode)] = proposal.own_pressure[episode]
    for pool in model.pools.pool_of[person]:
        if pool >= 0:
            susceptibility = line_weight(2 * pool, state.rates.multiplier, person)
            move_on_line(model, state, 2 * pool, person, proposal.path, susceptibility)
            move_on_line(model, state, 2 * pool + 1, person, proposal.path, power)
    if model.links.counts_heads:
        count_person(model, state.heads, person, state.paths[person], -1.0)
        count_person(model, state.heads, person, proposal.path, 1.0)
    copy(proposal.path, state.paths[person])
    state.rates.multiplier[INFECTIOUSNESS, person] = power
    if chains is not None:
        adopt_chains(chains, person)
