"""Slice sampling of the parameters that have small sufficient statistics, one at a time.

Most updates reflect the value across its slice (Neal's over-relaxation). That costs no more than an
independent draw, and about doubles the pace of a parameter that the latent paths hold back. But it
keeps the value as far out in its tail as it was, so a share `fresh` of updates are new draws.
"""

import math

import numpy as np

from epident.kernels.compiler import inline, inner
from epident.kernels.course import periods_term, starts_term, tally_courses, yes_no_term
from epident.kernels.infection import infection_term, set_pressures
from epident.kernels.layout import (
    INFECTION_TERM,
    LINK_LOG_TERM,
    OUTSIDE,
    START_TERM,
    YES_NO_TERM,
    Model,
    State,
)
from epident.kernels.link_log import link_logs_term, tally_links
from epident.kernels.rates import (
    from_line,
    is_allowed,
    log_prior,
    set_report_chances,
    set_source_rates,
    to_line,
)

_WIDTH = 1.0  # on the log and logit scales
_MOST_STEPS = 64
_HALVINGS = 5


@inner
def _log_posterior(model: Model, state: State, position: int, x: float) -> float:
    """Set the parameter to x, and give the part of the log posterior that depends on it."""
    value = state.values[position] = from_line(model, position, x)
    prior, _ = log_prior(model, position, x, value)
    term = model.priors.term[position]
    if prior == -math.inf or not is_allowed(model, state.values):
        return -math.inf
    if term == YES_NO_TERM:
        return prior + yes_no_term(state, position)
    if term == INFECTION_TERM:
        set_source_rates(model, state)
        set_pressures(state)
        return prior + infection_term(model, state, None)
    if term == START_TERM:
        return prior + starts_term(model, state)
    if term == LINK_LOG_TERM:
        return prior + link_logs_term(model, state)
    return prior + periods_term(model, state, term, False)


@inline
def _reflected(
    model: Model, state: State, position: int, x: float, level: float, ends: tuple[float, float]
) -> float:
    low, high = ends
    width = _WIDTH
    if high - low < 1.1 * _WIDTH:  # the slice may be far narrower than one step
        while width > 1e-12:
            middle = 0.5 * (low + high)
            if _log_posterior(model, state, position, middle) > level:
                break
            low, high = (middle, high) if x > middle else (low, middle)
            width *= 0.5
    left, right = low, high
    for _ in range(_HALVINGS):
        width *= 0.5
        if not _log_posterior(model, state, position, left + width) > level:
            left += width
        if not _log_posterior(model, state, position, right - width) > level:
            right -= width
    mirrored = left + right - x
    is_inside = low < mirrored < high and _log_posterior(model, state, position, mirrored) > level
    return mirrored if is_inside else x


@inner
def _update(
    model: Model, state: State, position: int, fresh: float, rng: np.random.Generator
) -> None:
    x = to_line(model, position, state.values[position])
    level = _log_posterior(model, state, position, x) - rng.standard_exponential()
    if not math.isfinite(level):
        return
    low = x - _WIDTH * rng.random()
    high, steps_down = low + _WIDTH, int(_MOST_STEPS * rng.random())
    for _ in range(steps_down):
        if not _log_posterior(model, state, position, low) > level:
            break
        low -= _WIDTH
    for _ in range(_MOST_STEPS - 1 - steps_down):
        if not _log_posterior(model, state, position, high) > level:
            break
        high += _WIDTH
    if rng.random() >= fresh:
        _log_posterior(
            model, state, position, _reflected(model, state, position, x, level, (low, high))
        )
        return
    while True:
        trial = low + (high - low) * rng.random()
        if _log_posterior(model, state, position, trial) >= level:
            return
        low, high = (trial, high) if trial < x else (low, trial)


@inner
def update_scalars(model: Model, state: State, fresh: float, rng: np.random.Generator) -> None:
    tally_courses(model, state)
    tally_links(model, state)
    for position in range(len(state.values)):
        if model.priors.is_free[position] and model.priors.term[position] != INFECTION_TERM:
            _update(model, state, position, fresh, rng)
    set_report_chances(model, state)


@inner
def update_outside_rate(model: Model, state: State, fresh: float, rng: np.random.Generator) -> None:
    """The pair chains do not depend on xi, so it can keep up with the paths between trajectories.

    The infections must be tallied.
    """
    position = model.slots.rate[OUTSIDE, 0, 0]
    if model.priors.is_free[position]:
        _update(model, state, position, fresh, rng)
