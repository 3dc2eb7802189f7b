"""Which parameters a study has: their order, meanings, default priors and constraints.

Every default prior of a rate scales with the study's duration, so the time unit never matters.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, combinations_with_replacement

import numpy as np

from epident.kernels.arrays import E, I, R, S
from epident.model.disease import INITIAL_SHARES, PERIOD_SHAPES, STATE_NAMES, Change
from epident.model.evidence import Reports
from epident.model.parameters import Constraint, Parameter, Parameters, Prior
from epident.model.routes import GroupRoute, LinkRates, LogRoute, Route, SurveyRoute
from epident.model.study import Study

SHAPES = tuple(PERIOD_SHAPES.values())

_CHANCE = Prior("beta", 1, 1)
_INITIAL_SHARE = Prior("beta", 1, 4)
_RATIO = Prior("lognormal", 0, 1.5)
_SHAPE = Prior("lognormal", 0.7, 1)

_STATE_WORDS = {
    "S": "susceptible",
    "E": "latent",
    "I": "infectious",
    "R": "recovered",
    "H": "not infectious",
}
_TARGET_WORDS = {
    "susceptibility": "susceptibility",
    "infectiousness": "infectiousness",
    "external": "the rate of infection from outside",
    "immunity": "the odds of being immune at the start",
}


def default_parameters(study: Study) -> tuple[Parameter, ...]:
    """The parameters that the study's structure calls for, before the user has said anything."""
    members = list(_disease_parameters(study))
    for route in study.routes:
        members += _route_parameters(study, route)
    for channel in study.evidence:
        if isinstance(channel, Reports):
            members += _report_parameters(study, channel)
    return tuple(members)


def constraints(study: Study, parameters: Parameters, ordered: Sequence[str]) -> list[Constraint]:
    """What the parameters must satisfy. `ordered` names the channels whose chances must rise."""
    shares = [name for name in INITIAL_SHARES.values() if name in parameters]
    found = [Constraint(dict.fromkeys(shares, 1.0), 1.0, f"{' + '.join(shares)} < 1")]
    for route in study.routes:
        s, c = route.parameter("s"), route.parameter("c")
        if _is_surveyed(route):
            found.append(Constraint({s: -1.0, c: -1.0}, -1.0, f"{s} + {c} > 1"))
    for channel in study.evidence:
        if isinstance(channel, Reports) and channel.name in ordered:
            found += [
                Constraint({low: 1.0, high: -1.0}, 0.0, f"{low} <= {high}")
                for low, high in _rising_pairs(study, channel)
                if not (parameters[low].fixed and parameters[high].fixed)
            ]
    return found


def _is_surveyed(route: Route) -> bool:
    return isinstance(route, SurveyRoute) and bool(route.answers or route.schedule)


def _rising_pairs(study: Study, channel: Reports) -> list[tuple[str, str]]:
    states = [state for state in study.disease.states if state != R]
    chains = [[channel.probability(state) for state in states]]
    if channel.asymptomatic == "own":
        chains.append([channel.probability(state, True) for state in states])
    return [pair for chain in chains for pair in combinations(chain, 2)]


def _rate(study: Study, times_per_study: float, spread: float = 1.5) -> Prior:
    return Prior("lognormal", math.log(times_per_study) - math.log(study.duration), spread)


def _disease_parameters(study: Study) -> Iterator[Parameter]:
    disease = study.disease
    has_latency = E in disease.states
    yield Parameter("xi", "rate of infection from outside the cohort", _rate(study, 0.3, 2))
    if has_latency:
        yield Parameter(
            "kappa", "rate of becoming infectious (1 / mean latent period)", _rate(study, 8)
        )
    yield Parameter("gamma", "rate of recovery (1 / mean infectious period)", _rate(study, 8))
    if disease.course == "SEIRS":
        yield Parameter("omega", "rate of losing immunity", _rate(study, 2))
    for period in ("latent", "infectious") if has_latency else ("infectious",):
        meaning = f"regularity of the {period} period (gamma shape; 1 is exponential)"
        yield Parameter(f"{period}_shape", meaning, _SHAPE, value=1.0, fixed=True)
    for letter in (STATE_NAMES[state] for state in disease.states if state != S):
        word = "immune" if letter == "R" else _STATE_WORDS[letter]
        share = Parameter(f"initial_{letter}", f"share {word} at the start", _INITIAL_SHARE)
        yield replace(share, value=0.0, fixed=True) if letter == "R" else share
    if disease.has_asymptomatic:
        yield Parameter("asymptomatic", "share of cases who never show symptoms", _CHANCE)
        meaning = "infectiousness of cases without symptoms, relative to other cases"
        yield Parameter("asymptomatic_infectiousness", meaning, _RATIO, value=1.0, fixed=True)
    for effect in disease.effects:
        covariate = effect.ratio.partition(".")[2]
        meaning = f"ratio by which {covariate} multiplies {_TARGET_WORDS[effect.target]}"
        yield Parameter(effect.ratio, meaning, _RATIO)
    yield from _change_parameters(disease.changes, "infection from outside")


def _change_parameters(changes: tuple[Change, ...], what: str) -> Iterator[Parameter]:
    for change in changes:
        spell = change.ratio.partition(".")[2]
        yield Parameter(change.ratio, f"ratio by which {spell} multiplies {what}", _RATIO)


def _route_parameters(study: Study, route: Route) -> Iterator[Parameter]:
    links = route.links if isinstance(route, SurveyRoute | LogRoute) else None
    prior = _rate(study, 8) if links else _rate(study, 8 / _mean_contacts(study, route), 2)
    meaning = f"rate of infection from one infectious contact ({route.name})"
    yield Parameter(route.parameter("beta"), meaning, prior)
    if links:
        yield from _link_parameters(study, route, links)
    if _is_surveyed(route):
        for key, meaning in (
            ("s", "chance that a real contact is reported"),
            ("c", "chance that a pair not in contact is not reported"),
        ):
            yield Parameter(route.parameter(key), f"{meaning} ({route.name})", _CHANCE)
    yield from _change_parameters(route.changes, f"infection by {route.name}")


def _mean_contacts(study: Study, route: Route) -> float:
    """The weighted number of contacts, averaged over time and over the people who have any."""
    if isinstance(route, GroupRoute):
        sizes = np.bincount(route.groups[route.groups >= 0])
        total, people = float(sizes @ (sizes - 1)), int(sizes[sizes > 1].sum())
    else:
        assert isinstance(route, LogRoute)
        assert route.contacts is not None
        spells = route.contacts
        total = 2 * float(np.sum(spells.weight * ((spells.end - spells.start) / study.duration)))
        people = int(np.count_nonzero(np.bincount(np.concatenate([spells.a, spells.b]))))
    return total / people if total > 0 else 1.0


def _link_parameters(study: Study, route: Route, links: LinkRates) -> Iterator[Parameter]:
    def member(key: str, meaning: str, prior: Prior) -> Parameter:
        return Parameter(route.parameter(key), f"{meaning} ({route.name})", prior)

    if links.form == "static":
        median = min(4 / study.size, 0.5)
        prior = Prior("logitnormal", math.log(median / (1 - median)), 2)
        yield member("density", "share of pairs who are in contact", prior)
    else:
        pairs = list(combinations_with_replacement(study.disease.states, 2))
        forming = _rate(study, 40 / max(study.size, 10))
        for key in dict.fromkeys(links.key("eta", a, b) for a, b in pairs):
            yield member(key, f"rate at which {_pair_words(key)} come into contact", forming)
        for key in dict.fromkeys(links.key("tau", a, b) for a, b in pairs):
            yield member(key, f"rate at which {_pair_words(key)} end contact", _rate(study, 8))
    if links.groups is not None:
        what = "the odds of a contact" if links.form == "static" else "the making of contacts"
        yield member("within", f"ratio by which sharing a group multiplies {what}", _RATIO)
        if links.form != "static":
            meaning = "ratio by which sharing a group multiplies the ending of contacts"
            yield member("within_tau", meaning, _RATIO)


def _pair_words(key: str) -> str:
    words = [_STATE_WORDS[letter] for letter in key.partition("_")[2]]
    if not words:
        return "two people"
    if words[0] == words[1]:
        return f"two people who are {words[0]}"
    return f"someone {words[0]} and someone {words[1]}"


def _report_parameters(study: Study, channel: Reports) -> Iterator[Parameter]:
    when = {}
    for state in study.disease.states:
        is_tied = state in (S, R) and not channel.splits_recovered
        words = "not infected" if is_tied else _STATE_WORDS[STATE_NAMES[state]]
        when[channel.probability(state)] = words
    if channel.asymptomatic == "own":
        for state in (state for state in study.disease.states if state in (E, I)):
            words = _STATE_WORDS[STATE_NAMES[state]]
            when[channel.probability(state, True)] = f"{words} and asymptomatic"
    for name, words in when.items():
        yield Parameter(name, f"chance of a yes when {words} ({channel.name})", _CHANCE)
