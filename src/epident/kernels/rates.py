"""From the vector of values to the rates that the likelihood reads, and the priors."""

import math

from epident.kernels.arrays import STATES, Floats
from epident.kernels.compiler import inline, inner
from epident.kernels.layout import (
    BETA,
    GAMMA,
    IMMUNITY,
    INFECTIOUSNESS,
    Model,
    State,
)


@inner
def set_source_rates(model: Model, state: State) -> None:
    values, slots, rates = state.values, model.slots.rate, state.rates.source
    for source in range(slots.shape[0]):
        for epoch in range(slots.shape[1]):
            rates[source, epoch] = 1.0
            for factor in range(slots.shape[2]):
                rates[source, epoch] *= values[slots[source, epoch, factor]]


@inner
def set_infection_rates(model: Model, state: State) -> None:
    set_source_rates(model, state)
    if model.effects.is_uniform:
        return
    for target in range(IMMUNITY):
        set_multiplier(model, state, target)
    for person in range(len(state.trait)):
        plain = state.rates.multiplier[INFECTIOUSNESS, person]
        state.rates.covariate_infectiousness[person] = plain
        state.rates.multiplier[INFECTIOUSNESS, person] = infectiousness(
            model, state, person, state.trait[person]
        )


@inner
def set_multiplier(model: Model, state: State, target: int) -> None:
    effects, multiplier = model.effects, state.rates.multiplier[target]
    multiplier[:] = 1.0
    for effect in range(len(effects.target)):
        if effects.target[effect] == target:
            ratio = state.values[effects.ratio[effect]]
            for person in range(len(multiplier)):
                covariate = effects.covariate[effect, person]
                if covariate != 0.0:
                    multiplier[person] *= ratio if covariate == 1.0 else ratio**covariate


@inline
def infectiousness(model: Model, state: State, person: int, trait: int) -> float:
    ratio = state.values[model.slots.trait_infectiousness] if trait else 1.0
    return float(state.rates.covariate_infectiousness[person] * ratio)


@inner
def set_link_rates(model: Model, state: State, source: int) -> None:
    values, rates = state.values, state.rates
    for pair_class in range(rates.eta.shape[1]):
        for a in range(STATES):
            for b in range(STATES):
                forming = model.slots.eta[source, pair_class, a, b]
                breaking = model.slots.tau[source, pair_class, a, b]
                eta = values[forming[0]] * values[forming[1]]
                tau = values[breaking[0]] * values[breaking[1]]
                if model.links.is_static[source]:
                    linked = eta / (eta + 1.0 - values[forming[0]])
                    eta = tau = 0.0
                else:
                    linked = eta / (eta + tau) if eta > 0.0 else 0.0
                rates.eta[source, pair_class, a, b] = eta
                rates.tau[source, pair_class, a, b] = tau
                rates.linked[source, pair_class, a, b] = linked


@inline
def add_link_slopes(
    model: Model, state: State, cell: tuple[int, int, int, int], eta: float, tau: float
) -> None:
    """Credit derivatives in log eta and log tau of (source, class, state, state) to parameters."""
    forming, breaking = model.slots.eta[cell], model.slots.tau[cell]
    for factor in range(2):
        state.gradient[forming[factor]] += eta
        state.gradient[breaking[factor]] += tau


@inline
def class_of(model: Model, source: int, person: int, partner: int) -> int:
    group = model.links.group[source, person]
    return 1 if group >= 0 and group == model.links.group[source, partner] else 0


@inner
def set_report_chances(model: Model, state: State) -> None:
    slots, rates = model.slots.chance, state.rates
    for code in range(2 * slots.shape[0]):
        for trait in range(slots.shape[1]):
            for health in range(STATES):
                yes = state.values[slots[code // 2, trait, health]]
                chance = yes if code % 2 else 1.0 - yes
                rates.chance[code, trait, health] = chance
                rates.log_chance[code, trait, health] = math.log(chance)


@inline
def to_line(model: Model, position: int, value: float) -> float:
    """A parameter's value on its log or logit scale."""
    is_probability = model.priors.family[position] >= BETA
    return math.log(value / (1.0 - value) if is_probability else value)


@inline
def from_line(model: Model, position: int, x: float) -> float:
    is_probability = model.priors.family[position] >= BETA
    return 1.0 / (1.0 + math.exp(-x)) if is_probability else math.exp(x)


@inner
def log_prior(model: Model, position: int, x: float, value: float) -> tuple[float, float]:
    """The prior's log density on the log or logit scale, up to a constant, and its slope."""
    family, a, b = model.priors.family[position], model.priors.a[position], model.priors.b[position]
    if not 0.0 < value < (1.0 if family >= BETA else math.inf):
        return -math.inf, 0.0
    if family == GAMMA:
        return a * x - b * value, a - b * value
    if family == BETA:
        return (a + b) * math.log(value) - b * x, a - (a + b) * value
    return -0.5 * ((x - a) / b) ** 2, (a - x) / b**2


@inner
def is_allowed(model: Model, values: Floats) -> bool:
    constraints = model.priors.constraints
    for row in range(constraints.shape[0]):
        total = 0.0
        for position in range(constraints.shape[1]):
            total += constraints[row, position] * values[position]
        if total > model.priors.bounds[row]:
            return False
    return True


@inline
def times_log(count: float, chance: float) -> float:
    """count * log(chance), which is 0 for no count whatever the chance."""
    return count * math.log(chance) if count != 0.0 else 0.0
