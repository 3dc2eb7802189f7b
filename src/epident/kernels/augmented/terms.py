"""The likelihood's terms one at a time, from the tallies of a history that has not changed."""

from epident.kernels.arrays import Bools, Floats
from epident.kernels.compiler import inner, lean
from epident.kernels.course import periods_term, starts_term, yes_no_term
from epident.kernels.infection import (
    add_infection_slopes,
    adopt_values,
    infection_term,
)
from epident.kernels.layout import (
    INFECTION_TERM,
    LINK_LOG_TERM,
    START_TERM,
    YES_NO_TERM,
    Model,
    State,
)
from epident.kernels.link_log import link_logs_term
from epident.kernels.references import by_reference


@inner
def _term_density(model: Model, state: State, term: int) -> float:
    """One term at the state's values. Its slopes are added to the gradient."""
    if term == INFECTION_TERM:
        adopt_values(model, state, None, False)
        add_infection_slopes(model, state, None)
        return infection_term(model, state, None)
    if term == YES_NO_TERM:
        total = 0.0
        for position in range(len(state.values)):
            if model.priors.term[position] == YES_NO_TERM:
                total += yes_no_term(state, position)
        return total
    if term == START_TERM:
        return starts_term(model, state)
    if term == LINK_LOG_TERM:
        return link_logs_term(model, state)
    return periods_term(model, state, term, True)


@lean
def renew_terms(model: Model, state: State, is_stale: Bools, totals: Floats) -> None:
    """Replace the stale terms' totals, and the gradient in their parameters."""
    model_at, state_at = by_reference(model), by_reference(state)
    for term in range(len(totals)):
        if is_stale[term]:
            for position in range(len(state.values)):
                if model.priors.term[position] == term:
                    state.gradient[position] = 0.0
            totals[term] = _term_density(model_at, state_at, term)
