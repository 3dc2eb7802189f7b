"""The coordinates in which a trajectory moves, chosen to make the posterior nearly normal.

Each is a parameter's log or logit, unless it has a *knee*:

- A rate is then knee * softplus(u)^2: a root above the knee and a logarithm below it. With a gamma
  prior its log is skewed, with a long flat tail to the left.
- A survey's specificity gives way to the share of healthy pairs that are reported. That is known
  far better than how much of it is false, so the posterior would else lie along a thin, bent ridge.
  Below the knee, the false share tends to 0 as an exponential.
"""

import math

from epident.kernels.arrays import Floats, S
from epident.kernels.compiler import inline, inner, lean
from epident.kernels.layout import Model, State
from epident.kernels.moves.layout import POINT, SLOPE, Hamiltonian
from epident.kernels.rates import add_link_slopes, from_line, log_prior, set_link_rates, to_line
from epident.kernels.references import by_reference


@inline
def _softplus(u: float) -> float:
    return max(u, 0.0) + math.log1p(math.exp(-abs(u)))


@inline
def _inverse_softplus(value: float) -> float:
    return value + math.log(-math.expm1(-value))


@inline
def _true_reports(model: Model, state: State, source: int) -> tuple[float, float]:
    """The share of healthy pairs that are linked, and the sensitivity."""
    set_link_rates(model, state, source)
    return state.rates.linked[source, 0, S, S], state.values[model.slots.sensitivity[source]]


@inner
def locate(model: Model, state: State, move: Hamiltonian) -> None:
    """Set the point from the values."""
    for k, position in enumerate(move.positions):
        value, knee = state.values[position], move.knees[k]
        if knee == 0.0:
            move.work[POINT, k] = to_line(model, position, value)
        elif move.survey[k] < 0:
            move.work[POINT, k] = _inverse_softplus(math.sqrt(value / knee))
        else:
            linked, sensitivity = _true_reports(model, state, move.survey[k])
            false = _inverse_softplus((1.0 - value) / knee)
            move.work[POINT, k] = (1.0 - linked) * false + linked * sensitivity / knee


@inner
def place(model: Model, state: State, move: Hamiltonian) -> None:
    """Set the values from the point. Specificities come last among the positions."""
    for k, position in enumerate(move.positions):
        u, knee = move.work[POINT, k], move.knees[k]
        if knee == 0.0:
            state.values[position] = from_line(model, position, u)
        elif move.survey[k] < 0:
            state.values[position] = knee * _softplus(u) ** 2
        else:
            linked, sensitivity = _true_reports(model, state, move.survey[k])
            false = _softplus((u - linked * sensitivity / knee) / (1.0 - linked))
            state.values[position] = 1.0 - knee * false


@inline
def _pull_back_specificity(
    model: Model, state: State, source: int, knee: float, slope: float
) -> tuple[float, float]:
    """As `pull_back`, for one. It leaves in the gradient what holding u does to the others."""
    specificity = state.values[model.slots.specificity[source]]
    linked, sensitivity = _true_reports(model, state, source)
    false = (1.0 - specificity) / knee
    rising = -math.expm1(-false)
    pace = rising / (false * specificity)  # of minus the logit, in the argument of the softplus
    slope = (1.0 - rising - pace * (slope + 2.0 * specificity - 1.0)) / (1.0 - linked)
    by_linked = slope * (_inverse_softplus(false) - sensitivity / knee) + 1.0 / (1.0 - linked)
    by_odds = by_linked * linked * (1.0 - linked)
    add_link_slopes(model, state, (source, 0, S, S), by_odds, -by_odds)
    by_sensitivity = slope * linked / knee * sensitivity * (1.0 - sensitivity)
    state.gradient[model.slots.sensitivity[source]] -= by_sensitivity
    return math.log(pace / (1.0 - linked)), slope


@inner
def pull_back(model: Model, state: State, move: Hamiltonian) -> float:
    """Turn the likelihood's gradient, which this spoils, into the posterior's at the point.

    Returns the log density of the prior there.
    """
    total = 0.0
    for k in range(len(move.positions) - 1, -1, -1):
        position, knee = move.positions[k], move.knees[k]
        value, log_pace = state.values[position], 0.0
        prior, slope = log_prior(model, position, to_line(model, position, value), value)
        slope += state.gradient[position]
        if knee > 0.0 and move.survey[k] >= 0:
            log_pace, slope = _pull_back_specificity(model, state, move.survey[k], knee, slope)
        elif knee > 0.0:
            softplus = math.sqrt(value / knee)
            rising = -math.expm1(-softplus)
            pace = rising / softplus
            log_pace, slope = math.log(pace), pace * (2.0 * slope - 1.0) + 1.0 - rising
        move.work[SLOPE, k] = slope
        total += prior + log_pace
    return total


@lean
def shift_point(model: Model, state: State, move: Hamiltonian, shift: Floats) -> float:
    """For tuning: do as `pull_back` where the values are, and then move them by `shift`."""
    model_at, state_at, move_at = by_reference(model), by_reference(state), by_reference(move)
    log_prior_there = pull_back(model_at, state_at, move_at)
    locate(model_at, state_at, move_at)
    for k in range(len(shift)):
        move.work[POINT, k] += shift[k]
    place(model_at, state_at, move_at)
    return log_prior_there
