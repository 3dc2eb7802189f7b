"""The infection term: everyone's escape from infection, the infections, and the pair chains."""

import math

from epident.kernels.arrays import Floats
from epident.kernels.compiler import inline, inner
from epident.kernels.exposure import list_cases, tally_exposure
from epident.kernels.layout import (
    EXTERNAL,
    INFECTIOUSNESS,
    SUSCEPTIBILITY,
    Chains,
    Model,
    State,
)
from epident.kernels.pairs.slopes import add_chain_slopes
from epident.kernels.pairs.weights import keep_weights, tally_caught, total_log_weight, weigh_pairs
from epident.kernels.paths import copy, person_of
from epident.kernels.rates import set_infection_rates


@inner
def tally_infections(model: Model, state: State, chains: Chains | None) -> None:
    """After the paths have changed, with the timelines and the pairs' weights kept up to date."""
    list_cases(model, state)
    tally_exposure(model, state, state.rates.multiplier)
    if chains is not None:
        tally_caught(state, chains)


@inner
def keep_values(state: State, chains: Chains | None) -> None:
    """Before a move that may be refused, so that the pairs need not be weighed again."""
    copy(state.values, state.scratch.values)
    if chains is not None:
        keep_weights(chains)


@inner
def adopt_values(model: Model, state: State, chains: Chains | None, goes_back: bool) -> None:
    """After the values have changed; or to go back to those that were kept."""
    if goes_back:
        copy(state.scratch.values, state.values)
    set_infection_rates(model, state)
    if not model.effects.is_uniform:
        tally_exposure(model, state, state.rates.multiplier)
    if chains is not None:
        weigh_pairs(model, state, chains, goes_back)
        tally_caught(state, chains)
    set_pressures(state)


@inline
def _pressure(state: State, k: int) -> float:
    contact, epoch, total = state.tally.contact[k], state.tally.case_epoch[k], 0.0
    for source in range(len(contact)):
        total += state.rates.source[source, epoch] * contact[source]
    return total


@inline
def _escape(state: State) -> float:
    total, exposure = 0.0, state.tally.exposure
    for source in range(exposure.shape[0]):
        for epoch in range(exposure.shape[1]):
            total -= state.rates.source[source, epoch] * exposure[source, epoch]
    return total


@inner
def set_pressures(state: State) -> None:
    for k in range(state.tally.case_count[0]):
        state.pressure[state.tally.cases[k]] = _pressure(state, k)


@inner
def infection_term(model: Model, state: State, chains: Chains | None) -> float:
    total = _escape(state)
    for k in range(state.tally.case_count[0]):
        case = state.tally.cases[k]
        susceptibility = state.rates.multiplier[SUSCEPTIBILITY, person_of(state, case)]
        total += math.log(state.pressure[case] * susceptibility)
    if chains is not None:
        total += total_log_weight(model, state, chains)
    return total


@inline
def _expected_sources(state: State, by_epoch: Floats) -> None:
    """Fill in the expected number of cases from each (source, epoch), given the paths."""
    tally = state.tally
    by_epoch[:] = 0.0
    for k in range(tally.case_count[0]):
        epoch, scale = tally.case_epoch[k], 1.0 / state.pressure[tally.cases[k]]
        for source in range(by_epoch.shape[0]):
            part = state.rates.source[source, epoch] * tally.contact[k, source]
            by_epoch[source, epoch] += part * scale


@inner
def _multiplier_slope(model: Model, state: State, target: int, covariate: Floats) -> float:
    """The derivative in the log of a ratio that multiplies `target` by ratio ** covariate.

    The tally is linear in each multiplier, so tallying multiplier * covariate differentiates it.
    """
    weights, tally = state.scratch.weights, state.tally
    total = 0.0
    for person in range(len(covariate)):
        for kind in (SUSCEPTIBILITY, INFECTIOUSNESS, EXTERNAL):
            other = 1.0 if SUSCEPTIBILITY in (kind, target) else 0.0
            factor = covariate[person] if kind == target else other
            weights[kind, person] = state.rates.multiplier[kind, person] * factor
        total += state.scratch.slopes[target, person] * covariate[person]
    tally_exposure(model, state, weights)
    for k in range(tally.case_count[0]):
        if target == SUSCEPTIBILITY:
            total += covariate[person_of(state, tally.cases[k])]
        else:
            total += _pressure(state, k) / state.pressure[tally.cases[k]]
    return total + _escape(state)


@inner
def _add_ratio_slopes(model: Model, state: State) -> None:
    effects, is_free = model.effects, model.priors.is_free
    for effect in range(len(effects.target)):
        target, ratio = effects.target[effect], effects.ratio[effect]
        if target <= EXTERNAL and is_free[ratio]:
            covariate = effects.covariate[effect]
            state.gradient[ratio] += _multiplier_slope(model, state, target, covariate)
    if is_free[model.slots.trait_infectiousness]:
        traits = state.scratch.times[: len(state.trait)]
        for person in range(len(traits)):
            traits[person] = state.trait[person]
        slope = _multiplier_slope(model, state, INFECTIOUSNESS, traits)
        state.gradient[model.slots.trait_infectiousness] += slope
    tally_exposure(model, state, state.rates.multiplier)


@inner
def add_infection_slopes(model: Model, state: State, chains: Chains | None) -> None:
    slopes, slots = state.scratch.rate_slopes, model.slots.rate
    _expected_sources(state, slopes)
    if not model.effects.is_uniform:
        state.scratch.slopes[:] = 0.0
    if chains is not None:
        add_chain_slopes(model, state, chains)
    for source in range(slots.shape[0]):
        for epoch in range(slots.shape[1]):
            expected = state.rates.source[source, epoch] * state.tally.exposure[source, epoch]
            for factor in range(slots.shape[2]):
                state.gradient[slots[source, epoch, factor]] += slopes[source, epoch] - expected
    if not model.effects.is_uniform:
        _add_ratio_slopes(model, state)
        if chains is not None:
            tally_caught(state, chains)
