"""Where each rate and chance finds its parameters in the vector of values."""

from itertools import product

import numpy as np

from epident.kernels import layout
from epident.kernels.arrays import STATES, Floats, I, Ints, S
from epident.model.disease import INITIAL_SHARES, PERIOD_RATES, PERIOD_SHAPES, is_during
from epident.model.evidence import Reports
from epident.model.routes import LinkRates, LogRoute, Route, SurveyRoute
from epident.model.study import Study

CONSTANTS = (0.0, 1.0)  # these follow the parameters' values
_TARGETS = ("susceptibility", "infectiousness", "external", "immunity")
_FAMILIES = {
    "gamma": layout.GAMMA,
    "lognormal": layout.LOGNORMAL,
    "beta": layout.BETA,
    "logitnormal": layout.LOGITNORMAL,
}


def _at(study: Study, name: str | None, otherwise: float = 1.0) -> int:
    """A parameter's position or, if the study has no such parameter, a constant's."""
    return study.parameters.position.get(
        name or "", len(study.parameters) + CONSTANTS.index(otherwise)
    )


def _linked_routes(study: Study) -> list[tuple[int, Route, LinkRates]]:
    return [
        (source, route, route.links)
        for source, route in enumerate(study.routes, start=1)
        if isinstance(route, SurveyRoute | LogRoute) and route.links is not None
    ]


def report_channels(study: Study) -> list[Reports]:
    return [channel for channel in study.evidence if isinstance(channel, Reports)]


def epoch_edges(study: Study) -> Floats:
    changes = [*study.disease.changes, *(c for route in study.routes for c in route.changes)]
    edges = np.unique(np.concatenate([np.empty(0), *(c.spells.ravel() for c in changes)]))
    return np.concatenate([[0.0], edges[(edges > 0) & (edges < study.duration)], [np.inf]])


def _rate_slots(study: Study) -> Ints:
    sources = [("xi", study.disease.changes)]
    sources += [(route.parameter("beta"), route.changes) for route in study.routes]
    starts = epoch_edges(study)[:-1]
    factors = 1 + max(len(changes) for _, changes in sources)
    slots = np.full((len(sources), len(starts), factors), _at(study, None))
    for source, (name, changes) in enumerate(sources):
        slots[source, :, 0] = _at(study, name)
        for factor, change in enumerate(changes, start=1):
            slots[source, is_during(change, starts), factor] = _at(study, change.ratio)
    return slots


def _link_slots(study: Study) -> tuple[Ints, Ints]:
    classes = 1 + any(links.groups is not None for _, _, links in _linked_routes(study))
    eta = np.full((len(study.routes) + 1, classes, STATES, STATES, 2), _at(study, None))
    tau = eta.copy()
    for source, route, links in _linked_routes(study):
        for a, b in product(range(STATES), repeat=2):
            forming = "density" if links.form == "static" else links.key("eta", a, b)
            eta[source, :, a, b, 0] = _at(study, route.parameter(forming))
            tau[source, :, a, b, 0] = _at(study, route.parameter(links.key("tau", a, b)))
        eta[source, 1:, ..., 1] = _at(study, route.parameter("within"))
        tau[source, 1:, ..., 1] = _at(study, route.parameter("within_tau"))
    return eta, tau


def lower_slots(study: Study) -> layout.Slots:
    def by_state(names: dict[int, str], otherwise: float) -> Ints:
        return np.array([_at(study, names.get(state), otherwise) for state in range(STATES)])

    def by_source(key: str) -> Ints:
        return np.array([_at(study, None), *(_at(study, r.parameter(key)) for r in study.routes)])

    channels, traits = report_channels(study), 1 + study.disease.has_asymptomatic
    chance = [
        _at(study, channel.probability(state, bool(trait)), 0.0)
        for channel, trait, state in product(channels, range(traits), range(STATES))
    ]
    eta, tau = _link_slots(study)
    return layout.Slots(
        rate=_rate_slots(study),
        period_rate=by_state(PERIOD_RATES, 0.0),
        period_shape=by_state(PERIOD_SHAPES, 1.0),
        start=by_state(INITIAL_SHARES, 0.0),
        chance=np.array(chance, dtype=np.int64).reshape(len(channels), traits, STATES),
        trait_share=_at(study, "asymptomatic", 0.0),
        trait_infectiousness=_at(study, "asymptomatic_infectiousness"),
        eta=eta,
        tau=tau,
        sensitivity=by_source("s"),
        specificity=by_source("c"),
    )


def lower_links(study: Study, slots: layout.Slots, is_thinned: bool) -> layout.Links:
    sources = len(study.routes) + 1
    group = np.full((sources, study.size), -1)
    is_static, is_logged = np.zeros(sources, dtype=bool), np.zeros(sources, dtype=bool)
    for source, route, links in _linked_routes(study):
        group[source] = -1 if links.groups is None else links.groups
        is_static[source] = links.form == "static"
        is_logged[source] = is_thinned or isinstance(route, LogRoute)
    kind = 2 * slots.eta[:, 0, :, :, 0]
    kind[:, S, I] += 1
    kind[:, I, S] += 1
    forming = kind[is_logged] // 2
    counts_heads = bool((forming != forming[:, :1, :1]).any())
    return layout.Links(group, is_static, is_logged, counts_heads, kind)


def lower_effects(study: Study) -> layout.Effects:
    effects = study.disease.effects
    target = np.array([_TARGETS.index(effect.target) for effect in effects], dtype=np.int64)
    trait_matters = "asymptomatic_infectiousness" in study.parameters
    if trait_matters:
        ratio = study.parameters["asymptomatic_infectiousness"]
        trait_matters = not (ratio.fixed and ratio.value == 1)
    covariates = np.array([effect.covariate for effect in effects], dtype=float)
    return layout.Effects(
        target=target,
        ratio=study.parameters.positions([effect.ratio for effect in effects]),
        covariate=covariates.reshape(len(effects), study.size),
        is_uniform=not (trait_matters or (target != layout.IMMUNITY).any()),
    )


def lower_priors(study: Study, slots: layout.Slots, effects: layout.Effects) -> layout.Priors:
    parameters, padding = study.parameters, (0, len(CONSTANTS))
    term = np.full(len(parameters) + len(CONSTANTS), layout.INFECTION_TERM)
    for state in range(STATES):
        term[[slots.period_rate[state], slots.period_shape[state]]] = state
    term[slots.chance] = term[slots.trait_share] = layout.YES_NO_TERM
    term[slots.start] = term[effects.ratio[effects.target == layout.IMMUNITY]] = layout.START_TERM
    for source, route, _ in _linked_routes(study):
        if isinstance(route, LogRoute):
            term[slots.eta[source]] = term[slots.tau[source]] = layout.LINK_LOG_TERM
    term[len(parameters) :] = -1
    constraints, bounds = parameters.constraint_rows()
    return layout.Priors(
        family=np.pad([_FAMILIES[p.prior.family] for p in parameters], padding),
        a=np.pad([float(p.prior.a) for p in parameters], padding),
        b=np.pad([float(p.prior.b) for p in parameters], padding),
        term=term,
        is_free=np.pad([not p.fixed for p in parameters], padding),
        constraints=constraints,
        bounds=bounds,
    )
