"""How much infection everyone met from outside, from known contacts and in pools."""

import math

from epident.kernels.arrays import STATES, Floats, I, S
from epident.kernels.compiler import inline, inner
from epident.kernels.layout import (
    EXTERNAL,
    INFECTIOUSNESS,
    OUTSIDE,
    SUSCEPTIBILITY,
    Model,
    State,
)
from epident.kernels.paths import (
    case_of,
    episodes_begun,
    epoch_at,
    infection_time,
    person_of,
    spell,
    state_before,
)
from epident.kernels.timelines import level_before, line_weight, snapped, weigh_timelines


@inner
def list_cases(model: Model, state: State) -> None:
    tally, count = state.tally, 0
    for person in range(len(state.trait)):
        path = state.paths[person]
        for episode in range(episodes_begun(path)):
            if math.isfinite(path[STATES * episode]):
                tally.cases[count] = case_of(state, person, episode)
                tally.case_epoch[count] = epoch_at(model, path[STATES * episode])
                count += 1
    tally.case_count[0] = count


@inline
def can_pass(model: Model, state: State, row: int, time: float) -> bool:
    """Whether the partner in a known contact could pass the infection on at that time."""
    contacts = model.contacts
    return bool(
        contacts.start[row] < time <= contacts.end[row]
        and state_before(state.paths[contacts.partner[row]], time) == I
    )


@inner
def contacts_at(
    model: Model, state: State, person: int, time: float, multipliers: Floats, by_source: Floats
) -> None:
    """Fill in the weight of others who could infect the person at that time, by source."""
    contacts, pools = model.contacts, model.pools
    by_source[:] = 0.0
    by_source[OUTSIDE] = multipliers[EXTERNAL, person]
    for row in range(contacts.first[person], contacts.first[person + 1]):
        if can_pass(model, state, row, time):
            weight = contacts.weight[row] * multipliers[INFECTIOUSNESS, contacts.partner[row]]
            by_source[contacts.source[row]] += weight
    for pool in pools.pool_of[person]:
        if pool >= 0:
            level = level_before(state.timelines, 2 * pool + 1, time)
            if state_before(state.paths[person], time) == I:  # the path that a move would replace
                level -= line_weight(2 * pool + 1, multipliers, person)
            by_source[pools.source[pool]] = snapped(level)


@inline
def _expose(model: Model, state: State, source: int, start: float, end: float, dose: float) -> None:
    epoch = epoch_at(model, start)
    while True:
        stop = min(end, model.epochs[epoch + 1])
        state.tally.exposure[source, epoch] += dose * max(stop - start, 0.0)
        if stop == end:
            return
        start, epoch = stop, epoch + 1


@inline
def _expose_person(model: Model, state: State, person: int, multipliers: Floats) -> None:
    contacts, path = model.contacts, state.paths[person]
    susceptibility = multipliers[SUSCEPTIBILITY, person]
    for episode in range(episodes_begun(path)):
        entry, exit_ = model.people.entry[person], model.people.exit[person]
        start, end = spell(path, STATES * episode + S, entry, exit_)
        _expose(model, state, OUTSIDE, start, end, susceptibility * multipliers[EXTERNAL, person])
        for row in range(contacts.first[person], contacts.first[person + 1]):
            partner = contacts.partner[row]
            met, parted = max(start, contacts.start[row]), min(end, contacts.end[row])
            dose = susceptibility * contacts.weight[row] * multipliers[INFECTIOUSNESS, partner]
            for theirs in range(episodes_begun(state.paths[partner])):
                first, last = spell(state.paths[partner], STATES * theirs + I, met, parted)
                _expose(model, state, contacts.source[row], first, last, dose)


@inline
def _expose_pool(model: Model, state: State, pool: int) -> None:
    """Integrate susceptible times infectious, walking the two lines together."""
    lines = state.timelines
    a, b = lines.first[2 * pool], lines.first[2 * pool + 1]
    a_end, b_end = a + lines.size[2 * pool], b + lines.size[2 * pool + 1]
    now = susceptible = infectious = 0.0
    while True:
        next_a = lines.time[a] if a < a_end else math.inf
        next_b = lines.time[b] if b < b_end else math.inf
        until = min(next_a, next_b, model.duration)
        _expose(model, state, model.pools.source[pool], now, until, susceptible * infectious)
        if until == model.duration:
            return
        now = until
        if next_a <= next_b:
            susceptible, a = lines.level[a], a + 1
        else:
            infectious, b = lines.level[b], b + 1


@inner
def tally_exposure(model: Model, state: State, multipliers: Floats) -> None:
    """Total the exposure, and each listed case's contacts. Both are linear in each multiplier."""
    tally = state.tally
    weigh_timelines(state, multipliers)
    tally.exposure[:] = 0.0
    for person in range(len(state.trait)):
        _expose_person(model, state, person, multipliers)
    for pool in range(len(model.pools.source)):
        _expose_pool(model, state, pool)
    for k in range(tally.case_count[0]):
        person, time = person_of(state, tally.cases[k]), infection_time(state, tally.cases[k])
        contacts_at(model, state, person, time, multipliers, tally.contact[k])
