"""The whole collapsed likelihood, p(paths, data | values), and its gradient."""

from epident.kernels.arrays import E, I, R
from epident.kernels.compiler import inner, lean
from epident.kernels.course import periods_term, starts_term, tally_courses, yes_no_term
from epident.kernels.heads import recount_heads
from epident.kernels.infection import (
    add_infection_slopes,
    infection_term,
    set_pressures,
    tally_infections,
)
from epident.kernels.layout import IMMUNITY, YES_NO_TERM, Chains, Model, State
from epident.kernels.link_log import link_logs_term, tally_links
from epident.kernels.pairs.weights import weigh_pairs
from epident.kernels.rates import set_infection_rates, set_multiplier, set_report_chances
from epident.kernels.references import by_reference
from epident.kernels.timelines import rebuild_timelines


@inner
def refresh(model: Model, state: State, chains: Chains | None, goes_back: bool) -> float:
    """Derive everything from the values, paths and traits, and return the log density.

    If they have gone back to what they were at `keep_values`, the pairs' terms are recalled.
    """
    set_infection_rates(model, state)
    set_multiplier(model, state, IMMUNITY)
    set_report_chances(model, state)
    rebuild_timelines(model, state)
    if model.links.counts_heads:
        recount_heads(model, state)
    if chains is not None:
        weigh_pairs(model, state, chains, goes_back)
    tally_infections(model, state, chains)
    set_pressures(state)
    tally_courses(model, state)
    tally_links(model, state)
    return infection_term(model, state, chains) + other_terms(model, state, False)


@inner
def other_terms(model: Model, state: State, with_slopes: bool) -> float:
    total = starts_term(model, state) + link_logs_term(model, state)
    for health in (E, I, R):
        total += periods_term(model, state, health, with_slopes)
    for position in range(len(state.values)):
        if model.priors.term[position] == YES_NO_TERM:
            total += yes_no_term(state, position)
    return total


@inner
def set_gradient(model: Model, state: State, chains: Chains | None) -> None:
    """The gradient in every parameter, from a state that is up to date."""
    state.gradient[:] = 0.0
    add_infection_slopes(model, state, chains)
    other_terms(model, state, True)


@lean
def log_density(model: Model, state: State, chains: Chains | None, with_gradient: bool) -> float:
    """Bring the state up to date. The paths must lie within their event windows."""
    model_at, state_at, chains_at = by_reference(model), by_reference(state), by_reference(chains)
    total = refresh(model_at, state_at, chains_at, False)
    if with_gradient:
        set_gradient(model_at, state_at, chains_at)
    return total
