"""Moving a period's rate or shape, and stretching everyone's period to match.

Where the data say little about the periods, the parameter can otherwise move only as fast as the
paths let it, and they as fast as it lets them.
"""

import math

import numpy as np

from epident.kernels.arrays import WANED
from epident.kernels.compiler import inline, inner
from epident.kernels.density import other_terms, refresh
from epident.kernels.infection import infection_term, keep_values
from epident.kernels.layout import Chains, Model, State
from epident.kernels.moves.layout import LOOSE, STRETCH, Mover
from epident.kernels.paths import copy
from epident.kernels.rates import log_prior

_ACCEPTANCE = 0.35
_LONG_SHARE = 0.25

Law = tuple[float, float]  # the log of a period's mean, and about the sd of its log


@inline
def _stretch_person(
    model: Model, state: State, person: int, period: tuple[int, int], laws: tuple[Law, Law]
) -> float:
    """Stretch (state, whether its end stays) from one law to another. Returns the log Jacobian.

    The changes on the moving side keep their gaps, and the length moves on a logit scale of the
    room that their windows leave.
    """
    (health, keeps_end), path, people = period, state.paths[person], model.people
    length, trait, room = path[health] - path[health - 1], state.trait[person], math.inf
    if not 0.0 < length < math.inf:
        return 0.0
    slots = range(health) if keeps_end else range(health, WANED)
    for slot in slots:
        if math.isfinite(path[slot]):
            earliest, latest = (
                people.earliest[trait, person, slot],
                people.latest[trait, person, slot],
            )
            if latest - earliest < LOOSE * (people.exit[person] - people.entry[person]):
                return 0.0
            room = min(room, length + (path[slot] - earliest if keeps_end else latest - path[slot]))
    if not length < room:
        return 0.0
    (old_mean, old_sd), (new_mean, new_sd) = laws
    standard = (math.log(length * room / (room - length)) - old_mean) / old_sd
    stretched = 1.0 / (math.exp(-new_mean - new_sd * standard) + 1.0 / room)
    for slot in slots:
        path[slot] += length - stretched if keeps_end else stretched - length
    if not 0.0 < path[health] - path[health - 1] < room:
        return -math.inf
    return math.log(new_sd / old_sd * stretched * (room - stretched) / (length * (room - length)))


@inline
def _law(model: Model, state: State, health: int) -> Law:
    rate = state.values[model.slots.period_rate[health]]
    return -math.log(rate), state.values[model.slots.period_shape[health]] ** -0.5


@inner
def stretch_periods(
    model: Model,
    state: State,
    chains: Chains | None,
    mover: Mover,
    kind: int,
    rng: np.random.Generator,
    learning_rate: float,
) -> None:
    stretcher = mover.stretcher
    health, is_shape, keeps_end = stretcher.kinds[kind]
    position = model.slots.period_shape[health] if is_shape else model.slots.period_rate[health]
    old, old_law = state.values[position], _law(model, state, health)
    log_ratio = -infection_term(model, state, chains) - other_terms(model, state, False)
    keep_values(state, chains)
    # Far out on a ridge, much longer steps work than where warm-up is likely to have been.
    is_long = rng.random() < _LONG_SHARE
    step = stretcher.steps[kind] * (2.0 + 6.0 * rng.random() if is_long else 1.0)
    new = state.values[position] = old * math.exp(min(step, 3.0) * rng.standard_normal())
    log_ratio += log_prior(model, position, math.log(new), new)[0]
    log_ratio -= log_prior(model, position, math.log(old), old)[0]
    laws = (old_law, _law(model, state, health))
    for person in range(len(state.trait)):
        copy(state.paths[person], stretcher.paths[person])
        log_ratio += _stretch_person(model, state, person, (health, keeps_end), laws)
    if math.isfinite(log_ratio):
        log_ratio += refresh(model, state, chains, False)
    acceptance = math.exp(min(log_ratio, 0.0)) if math.isfinite(log_ratio) else 0.0
    if not is_long:
        stretcher.steps[kind] *= math.exp(3.0 * learning_rate * (acceptance - _ACCEPTANCE))
    mover.counts[STRETCH, 0] += 1.0
    if rng.random() < acceptance:
        mover.counts[STRETCH, 1] += 1.0
        return
    state.values[position] = old
    for person in range(len(state.trait)):
        copy(stretcher.paths[person], state.paths[person])
    refresh(model, state, chains, True)
