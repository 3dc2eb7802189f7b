"""The terms that concern one person alone: starting state, periods, trait and evidence."""

import math

from epident.kernels.arrays import STATES, E, Floats, I, R, S
from epident.kernels.compiler import inline, inner
from epident.kernels.layout import IMMUNITY, Model, State
from epident.kernels.paths import slot_at, starting_state, was_ever_ill
from epident.kernels.periods import period_density, whole_periods_density
from epident.kernels.rates import set_multiplier, times_log

_NUDGE = 1e-5  # for the slopes of gamma periods, whose survival has none in closed form


@inline
def start_share(model: Model, state: State, health: int, immunity: float) -> float:
    """The chance of starting in a state, for someone whose odds of R are times `immunity`."""
    values, slots = state.values, model.slots.start
    recovered = values[slots[R]]
    if health == S:
        share = max(0.0, 1.0 - values[slots[E]] - values[slots[I]] - recovered)
    else:
        share = values[slots[health]] * (immunity if health == R else 1.0)
    return float(share / (1.0 + recovered * (immunity - 1.0)))


@inline
def start_weight(model: Model, state: State, person: int, trait: int, health: int) -> float:
    if not model.people.may_start[trait, person, health]:
        return 0.0
    if model.people.is_conditioned[person]:
        return 1.0
    return start_share(model, state, health, state.rates.multiplier[IMMUNITY, person])


@inline
def _period(model: Model, person: int, path: Floats, slot: int) -> tuple[bool, float, bool, bool]:
    """Whether `slot` ends a period of E, I or R; its length; if under way at entry; if it ended."""
    health = slot % STATES
    if health == S or model.following[health] < 0:
        return False, 0.0, False, False
    start = max(path[slot - 1], model.people.entry[person])
    length = min(path[slot], model.people.exit[person]) - start
    return True, length, bool(path[slot - 1] == -math.inf), bool(path[slot] < math.inf)


@inner
def course_density(model: Model, state: State, person: int, path: Floats, trait: int) -> float:
    """The log of all of one person's own terms, but for the chance of the trait."""
    people, values = model.people, state.values
    first, last = slot_at(path, -math.inf), slot_at(path, people.exit[person])
    if not people.may_end[trait, person, last % STATES] or path[last] < math.inf:
        return -math.inf
    total = math.log(start_weight(model, state, person, trait, first % STATES))
    for slot in range(first, last + 1):
        health = slot % STATES
        earliest = people.earliest[trait, person, health]
        if slot < last and not earliest <= path[slot] <= people.latest[trait, person, health]:
            return -math.inf
        is_period, length, under_way, ended = _period(model, person, path, slot)
        if length < 0.0:
            return -math.inf
        if is_period:
            rate = values[model.slots.period_rate[health]]
            shape = values[model.slots.period_shape[health]]
            total += period_density(rate, shape, length, under_way, ended)
    slot = first
    times, codes, log_chance = model.reports.time, model.reports.code, state.rates.log_chance
    for row in range(model.reports.first[person], model.reports.first[person + 1]):
        while path[slot] <= times[row]:
            slot += 1
        total += log_chance[codes[row], trait, slot & 3]
    return total


@inline
def trait_matters(model: Model, person: int, path: Floats) -> bool:
    """Whether the trait leaves any mark. Where it does not, the parameters integrate it out."""
    return was_ever_ill(path) or not model.people.has_open_trait[person]


@inner
def tally_courses(model: Model, state: State) -> None:
    tally = state.tally
    yes, no = tally.yes, tally.no
    yes[:] = no[:] = 0.0
    tally.starts[:] = tally.ended[:] = tally.total_time[:] = 0.0
    tally.whole[:] = 0.0
    tally.cut_count[:] = 0
    times, codes, chance = model.reports.time, model.reports.code, model.slots.chance
    for person in range(len(state.trait)):
        path, trait = state.paths[person], state.trait[person]
        slot = slot_at(path, -math.inf)
        if not model.people.is_conditioned[person]:
            tally.starts[slot % STATES] += 1.0
        if trait_matters(model, person, path):
            yes[model.slots.trait_share] += trait
            no[model.slots.trait_share] += 1 - trait
        for period in range(slot, slot_at(path, model.people.exit[person]) + 1):
            _tally_period(model, state, person, period)
        for row in range(model.reports.first[person], model.reports.first[person + 1]):
            while path[slot] <= times[row]:
                slot += 1
            tally.answers[codes[row], trait, slot & 3] += 1
    for code in range(len(tally.answers)):
        counts = yes if code & 1 else no
        for trait in range(tally.answers.shape[1]):
            for health in range(STATES):
                counts[chance[code >> 1, trait, health]] += tally.answers[code, trait, health]
                tally.answers[code, trait, health] = 0


@inline
def _tally_period(model: Model, state: State, person: int, slot: int) -> None:
    is_period, length, under_way, ended = _period(model, person, state.paths[person], slot)
    if not is_period:
        return
    tally, health = state.tally, slot % STATES
    tally.ended[health] += ended
    tally.total_time[health] += length
    if _is_exponential(model, state, health):
        return
    if ended and not under_way:
        tally.whole[health, 0] += 1.0
        tally.whole[health, 1] += length
        tally.whole[health, 2] += math.log(length)
    else:
        cut = tally.cut[health, tally.cut_count[health]]
        cut[0], cut[1], cut[2] = length, under_way, ended
        tally.cut_count[health] += 1


@inline
def _is_exponential(model: Model, state: State, health: int) -> bool:
    shape = model.slots.period_shape[health]
    return bool(state.values[shape] == 1.0 and not model.priors.is_free[shape])


@inner
def _gamma_periods(state: State, health: int, rate: float, shape: float) -> float:
    whole = state.tally.whole[health]
    total = whole_periods_density(rate, shape, whole[0], whole[1], whole[2])
    for k in range(state.tally.cut_count[health]):
        cut = state.tally.cut[health, k]
        total += period_density(rate, shape, cut[0], cut[1] > 0.0, cut[2] > 0.0)
    return total


@inner
def periods_term(model: Model, state: State, health: int, with_slopes: bool) -> float:
    rate_at, shape_at = model.slots.period_rate[health], model.slots.period_shape[health]
    rate, shape = state.values[rate_at], state.values[shape_at]
    if _is_exponential(model, state, health):
        ended, expected = state.tally.ended[health], rate * state.tally.total_time[health]
        state.gradient[rate_at] += ended - expected
        return float(times_log(ended, rate) - expected)
    if with_slopes:
        for sign in (-1.0, 1.0):
            factor, weight = math.exp(sign * _NUDGE), sign / (2.0 * _NUDGE)
            state.gradient[rate_at] += weight * _gamma_periods(state, health, rate * factor, shape)
            state.gradient[shape_at] += weight * _gamma_periods(state, health, rate, shape * factor)
    return _gamma_periods(state, health, rate, shape)


@inline
def yes_no_term(state: State, position: int) -> float:
    yes, no, chance = state.tally.yes[position], state.tally.no[position], state.values[position]
    state.gradient[position] += yes - (yes + no) * chance
    return times_log(yes, chance) + times_log(no, 1.0 - chance)


@inner
def starts_term(model: Model, state: State) -> float:
    starts, slots = state.tally.starts, model.slots.start
    susceptible = start_share(model, state, S, 1.0)
    total = times_log(starts[S], susceptible)
    for health in (E, I, R):
        share = state.values[slots[health]]
        total += times_log(starts[health], share)
        displaced = starts[S] * share / susceptible if starts[S] > 0.0 else 0.0
        state.gradient[slots[health]] += (starts[health] - displaced) * (1.0 - share)
    for effect in range(len(model.effects.target)):
        if model.effects.target[effect] == IMMUNITY:
            return total + _immunity_term(model, state)
    return total


@inner
def _immunity_term(model: Model, state: State) -> float:
    """What covariates of immunity add to the log chance of everyone's starting states."""
    set_multiplier(model, state, IMMUNITY)
    effects, recovered_at = model.effects, model.slots.start[R]
    recovered, total = state.values[recovered_at], 0.0
    for person in range(len(state.trait)):
        if model.people.is_conditioned[person]:
            continue
        odds = state.rates.multiplier[IMMUNITY, person]
        is_immune = 1.0 if starting_state(state.paths[person]) == R else 0.0
        normaliser = 1.0 + recovered * (odds - 1.0)
        total += times_log(is_immune, odds) - math.log(normaliser)
        chance = recovered * odds / normaliser
        state.gradient[recovered_at] -= chance - recovered
        for effect in range(len(effects.target)):
            if effects.target[effect] == IMMUNITY:
                slope = effects.covariate[effect, person] * (is_immune - chance)
                state.gradient[effects.ratio[effect]] += slope
    return total
