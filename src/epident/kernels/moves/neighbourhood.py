"""Gathering what one person meets outside and on known routes."""

from epident.kernels.arrays import STATES, I, S
from epident.kernels.compiler import inline, inner
from epident.kernels.layout import EXTERNAL, INFECTIOUSNESS, OUTSIDE, SUSCEPTIBILITY, Model, State
from epident.kernels.moves.layout import CaseSums, Neighbourhood, Stretches
from epident.kernels.paths import case_of, episodes_begun, epoch_at, spell


@inline
def add_to_case(sums: CaseSums, case: int, amount: float) -> None:
    if not sums.is_listed[case]:
        sums.is_listed[case] = True
        sums.cases[sums.size[0]] = case
        sums.size[0] += 1
    sums.total[case] += amount


@inline
def clear_cases(sums: CaseSums) -> None:
    for k in range(sums.size[0]):
        sums.is_listed[sums.cases[k]] = False
        sums.total[sums.cases[k]] = 0.0
    sums.size[0] = 0


@inline
def rate_at(model: Model, state: State, source: int, time: float) -> float:
    return float(state.rates.source[source, epoch_at(model, time)])


@inline
def _add_stretch(
    model: Model, state: State, into: Stretches, source: int, when: tuple[float, float], dose: float
) -> None:
    start, end = when
    while True:  # an empty stretch is written and not counted, which is quicker than a branch
        epoch = epoch_at(model, start)
        stop, row = min(end, model.epochs[epoch + 1]), into.rows[into.size[0]]
        row[0], row[1], row[2] = start, stop, dose * state.rates.source[source, epoch]
        into.size[0] += start < stop
        if stop == end:
            return
        start = stop


@inline
def dose_within(stretches: Stretches, start: float, end: float) -> float:
    total, rows = 0.0, stretches.rows
    for k in range(stretches.size[0]):
        total += rows[k, 2] * max(0.0, min(end, rows[k, 1]) - max(start, rows[k, 0]))
    return total


@inner
def gather(model: Model, state: State, near: Neighbourhood, person: int) -> None:
    contacts, multiplier = model.contacts, state.rates.multiplier
    near.threats.size[0] = near.victims.size[0] = 0
    clear_cases(near.offers)
    stay = (model.people.entry[person], model.people.exit[person])
    _add_stretch(model, state, near.threats, OUTSIDE, stay, multiplier[EXTERNAL, person])
    for row in range(contacts.first[person], contacts.first[person + 1]):
        partner, source, weight = contacts.partner[row], contacts.source[row], contacts.weight[row]
        theirs, start, end = state.paths[partner], contacts.start[row], contacts.end[row]
        for episode in range(episodes_begun(theirs)):
            slot = STATES * episode
            infectious, susceptible = (
                spell(theirs, slot + I, start, end),
                spell(theirs, slot + S, start, end),
            )
            posed = weight * multiplier[INFECTIOUSNESS, partner]
            _add_stretch(model, state, near.threats, source, infectious, posed)
            met = weight * multiplier[SUSCEPTIBILITY, partner]
            _add_stretch(model, state, near.victims, source, susceptible, met)
            if start < theirs[slot] <= end:
                offer = weight * rate_at(model, state, source, theirs[slot])
                add_to_case(near.offers, case_of(state, partner, episode), offer)
