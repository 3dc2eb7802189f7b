"""The density of a known history of links, given everyone's states.

Every pair is first counted as never linked, by head counts; each spell then corrects its own pair.
"""

import math

from epident.kernels.arrays import STATES, Floats
from epident.kernels.compiler import inline, inner
from epident.kernels.layout import (
    AWAY,
    BROKEN,
    FORMED,
    STARTED_OFF,
    STARTED_ON,
    TIME_OFF,
    TIME_ON,
    Model,
    State,
)
from epident.kernels.paths import slot_at, starting_state, state_at, state_before
from epident.kernels.rates import add_link_slopes, class_of, set_link_rates, times_log
from epident.kernels.sorting import order_by_time


@inner
def count_spell(
    model: Model, state: State, person: int, path: Floats, row: int, counts: Floats, sign: float
) -> None:
    """Add `sign` times one spell's corrections to `counts`, the person being on `path`."""
    contacts, people = model.contacts, model.people
    partner, source = contacts.partner[row], contacts.source[row]
    theirs, start, end = state.paths[partner], contacts.start[row], contacts.end[row]
    cells = counts[source, class_of(model, source, person, partner)]
    mine, other = slot_at(path, start), slot_at(theirs, start)
    if start <= max(people.entry[person], people.entry[partner]):
        cells[mine % STATES, other % STATES, STARTED_ON] += sign
        cells[mine % STATES, other % STATES, STARTED_OFF] -= sign
    else:
        cells[state_before(path, start), state_before(theirs, start), FORMED] += sign
    if end < min(people.exit[person], people.exit[partner]):
        cells[state_before(path, end), state_before(theirs, end), BROKEN] += sign
    while start < end:
        stop = min(end, path[mine], theirs[other])
        cells[mine % STATES, other % STATES, TIME_ON] += sign * (stop - start)
        cells[mine % STATES, other % STATES, TIME_OFF] -= sign * (stop - start)
        start, mine, other = stop, slot_at(path, stop), slot_at(theirs, stop)


@inner
def _list_changes(model: Model, state: State) -> int:
    """Put every change, exit and entry in order. Keys are (person, state left, state entered)."""
    times, keys, count = state.scratch.times, state.scratch.keys, 0
    for person in range(len(state.trait)):
        path, exit_ = state.paths[person], model.people.exit[person]
        last = slot_at(path, exit_)
        for slot in range(slot_at(path, -math.inf), last + 1):
            entered = (slot + 1) % STATES if slot < last else AWAY
            times[count] = min(path[slot], exit_)
            keys[count] = (person << 6) + (slot % STATES << 3) + entered
            count += 1
    for person in range(len(state.trait)):  # listed last, so that they meet the states after a tie
        times[count] = model.people.entry[person]
        keys[count] = (person << 6) + (AWAY << 3) + starting_state(state.paths[person])
        count += 1
    order_by_time(times, count, state.scratch.buckets, state.scratch.order)
    return count


@inline
def _pair_up(state: State, pairs: Floats, group: int, health: int, sign: float) -> None:
    """Add `sign` times the pairs that one more person in that group and state would make."""
    heads = state.scratch.heads
    for other in range(STATES):
        within = heads[group + 1, other] if group >= 0 else 0.0
        low, high = min(health, other), max(health, other)
        pairs[0, low, high] += sign * (heads[0, other] - within)
        pairs[-1, low, high] += sign * within


@inner
def _count_all_pairs(model: Model, state: State, source: int, changes: int) -> None:
    scratch, counts = state.scratch, state.tally.links[source]
    heads, pairs = scratch.heads, scratch.pairs
    heads[:] = 0.0
    pairs[:] = 0.0
    now = 0.0
    for k in range(changes):
        time, key = scratch.times[scratch.order[k]], scratch.keys[scratch.order[k]]
        if time > now:
            for pair_class in range(pairs.shape[0]):
                for a in range(STATES):
                    for b in range(a, STATES):
                        counts[pair_class, a, b, TIME_OFF] += pairs[pair_class, a, b] * (time - now)
            now = time
        group, left, entered = model.links.group[source, key >> 6], key >> 3 & 7, key & 7
        if left == AWAY:
            _pair_up(state, counts[:, :, :, STARTED_OFF], group, entered, 1.0)
        else:
            heads[0, left] -= 1.0
            heads[group + 1, left] -= group >= 0
            _pair_up(state, pairs, group, left, -1.0)
        if entered != AWAY:
            _pair_up(state, pairs, group, entered, 1.0)
            heads[0, entered] += 1.0
            heads[group + 1, entered] += group >= 0


@inner
def tally_links(model: Model, state: State) -> None:
    is_logged, contacts, changes = model.links.is_logged, model.contacts, 0
    for source in range(len(is_logged)):
        if is_logged[source]:
            changes = changes or _list_changes(model, state)
            state.tally.links[source] = 0.0
            _count_all_pairs(model, state, source, changes)
    if changes == 0:
        return
    for person in range(len(state.trait)):
        for row in range(contacts.first[person], contacts.first[person + 1]):
            if is_logged[contacts.source[row]] and contacts.partner[row] > person:
                count_spell(model, state, person, state.paths[person], row, state.tally.links, 1.0)


@inline
def count_starts(
    model: Model, state: State, person: int, path: Floats, counts: Floats, sign: float
) -> None:
    """Add `sign` times the starts of the person's pairs with those who enter later."""
    people = model.people
    for other in people.latecomers:
        if people.entry[person] < people.entry[other] < people.exit[person]:
            mine = state_at(path, people.entry[other])
            counts[mine, starting_state(state.paths[other]), STARTED_OFF] += sign


@inner
def links_density(model: Model, state: State, source: int, counts: Floats) -> float:
    """The log density of one source's counts, or the change in it for a change in them."""
    rates, total = state.rates, 0.0
    for pair_class in range(counts.shape[1]):
        for a in range(STATES):
            for b in range(a, STATES):
                cell = (source, pair_class, a, b)
                own, mirror = counts[cell], counts[source, pair_class, b, a]
                both = 1.0 if a != b else 0.0
                eta, tau, linked = rates.eta[cell], rates.tau[cell], rates.linked[cell]
                formed = own[FORMED] + both * mirror[FORMED]
                broken = own[BROKEN] + both * mirror[BROKEN]
                due_to_form = eta * (own[TIME_OFF] + both * mirror[TIME_OFF])
                due_to_break = tau * (own[TIME_ON] + both * mirror[TIME_ON])
                on = own[STARTED_ON] + both * mirror[STARTED_ON]
                off = own[STARTED_OFF] + both * mirror[STARTED_OFF]
                total += times_log(formed, eta) + times_log(broken, tau)
                total += times_log(on, linked) + times_log(off, 1.0 - linked)
                total -= due_to_form + due_to_break
                surplus = on - (on + off) * linked
                forming, breaking = formed - due_to_form + surplus, broken - due_to_break - surplus
                add_link_slopes(model, state, cell, forming, breaking)
    return total


@inner
def link_logs_term(model: Model, state: State) -> float:
    total = 0.0
    for source in range(len(model.links.is_logged)):
        if model.links.is_logged[source]:
            set_link_rates(model, state, source)
            total += links_density(model, state, source, state.tally.links)
    return total
