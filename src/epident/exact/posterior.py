"""The likelihood, and the law of what is latent given the data. With no data, its prior law."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from epident.exact.chain import Chain
from epident.exact.rates import Exposure, Rates
from epident.exact.space import is_latent
from epident.exact.timeline import Timeline, contact_weights, in_study
from epident.kernels.arrays import STATES, Floats
from epident.model.errors import InputError
from epident.model.study import Study

_TILT = 1e-4


@dataclass(frozen=True, eq=False)
class Sources:
    """The expected number of infections during each person's stay, by where they came from."""

    outside: Floats  # (person,)
    routes: Mapping[str, Floats]  # by the route's name: (person, infector)


def checked_values(study: Study, values: ArrayLike | None) -> Floats:
    parameters = study.parameters
    return parameters.stated_values() if values is None else parameters.checked(values)


def _chain(study: Study, values: ArrayLike | None, *, remembers: bool = False) -> Chain:
    return Chain(Rates(Timeline(study), checked_values(study, values), remembers=remembers))


def _summaries(chain: Chain, times: ArrayLike, summary: Callable[[Floats], Floats]) -> Floats:
    """A summary of the joint state's posterior at each time, along the first axis."""
    wanted = np.asarray(times, dtype=float).ravel().tolist()
    duration = chain.timeline.study.duration
    if not all(0 <= time <= duration for time in wanted):
        raise InputError(f"`times` count from the study's start: give them from 0 to {duration:g}.")
    found = {time: summary(law) for time, law in chain.posteriors(wanted)}
    return np.array([found[time] for time in wanted])


def log_likelihood(study: Study, values: ArrayLike | None = None) -> float:
    """The log probability of the data as recorded, or -inf if they are impossible.

    Each yes/no answer counts on its own; exact times, and logs with link rates, give densities.
    """
    return _chain(study, values).log_likelihood()


def state_probabilities(study: Study, times: ArrayLike, values: ArrayLike | None = None) -> Floats:
    """(person, time, state). Outside a stay, the state at its nearer end."""
    chain = _chain(study, values)

    def by_state(law: Floats) -> Floats:
        return np.array([np.bincount(state, law, STATES) for state in chain.space.state])

    return _summaries(chain, times, by_state).reshape(-1, study.size, STATES).swapaxes(0, 1)


def link_probabilities(
    study: Study, route_name: str, times: ArrayLike, values: ArrayLike | None = None
) -> Floats:
    """(pair, time), with pairs in `np.triu_indices` order; 0 unless both are in the study."""
    routes = {route.name: route for route in study.routes}
    if route_name not in routes:
        raise InputError(f"There is no route {route_name!r}. Choose from: {', '.join(routes)}.")
    route, chain = routes[route_name], _chain(study, values)
    latent = _summaries(chain, times, lambda law: chain.space.is_on @ law)
    a, b = np.triu_indices(study.size, 1)
    result = np.zeros((len(a), len(latent)))
    for column, time in enumerate(np.ravel(times).tolist()):
        if is_latent(route):
            chances = np.zeros((study.size, study.size))
            for link, chance in zip(chain.timeline.latent_links, latent[column], strict=True):
                if link.route is route:
                    chances[link.a, link.b] = chance
        else:
            # A spell leaves out its start, but a pair that enters in contact is in contact then.
            entry = study.cohort.entry
            now, next_ = (
                contact_weights(route, study.size, t) for t in (time, np.nextafter(time, np.inf))
            )
            chances = np.sign(np.where(np.maximum.outer(entry, entry) == time, next_, now))
        is_in = in_study(study, time)
        result[:, column] = chances[a, b] * (is_in[a] & is_in[b])
    return result


def asymptomatic_probabilities(study: Study, values: ArrayLike | None = None) -> Floats:
    """(person,): the chance of having the asymptomatic trait, whether infected or not."""
    chain = _chain(study, values)
    return np.asarray(_summaries(chain, study.duration, lambda law: chain.space.trait @ law)[0])


def final_size_distribution(study: Study, values: ArrayLike | None = None) -> Floats:
    """The law of the number ever infected, from 0 to everyone. Starting in E, I or R counts."""
    chain = _chain(study, values, remembers=True)
    [(_, law)] = chain.posteriors([study.duration])
    sizes = chain.space.was_infected.sum(axis=0)
    return np.asarray(np.bincount(sizes, law, study.size + 1), dtype=float)


def source_probabilities(study: Study, values: ArrayLike | None = None) -> Sources:
    """Who infected whom, and by which route. With no reinfection these are probabilities."""
    chain = _chain(study, values)
    next(chain.posteriors([study.duration]))  # refuses impossible data
    untilted, people = chain.log_likelihood(), study.size
    shape = (len(study.routes), people, people)

    def expected_count(source: int) -> float:
        # Weighing each infection from the source by z multiplies the likelihood by E[z ** count],
        # whose slope at z = 1 is the expected count.
        ratios = []
        for factor in (1 + _TILT, 1 - _TILT):
            tilt = np.ones(people + math.prod(shape))
            tilt[source] = factor
            tilted = Chain(chain.rates, Exposure(tilt[:people], tilt[people:].reshape(shape)))
            ratios.append(math.expm1(tilted.log_likelihood() - untilted))
        return max((ratios[0] - ratios[1]) / (2 * _TILT), 0.0)

    contact = [chain.timeline.setting(time).contact for time in chain.timeline.breaks]
    is_possible = np.concatenate([np.ones(people, dtype=bool), np.any(contact, axis=0).ravel()])
    counts = np.array([expected_count(k) if can else 0.0 for k, can in enumerate(is_possible)])
    names = [route.name for route in study.routes]
    return Sources(counts[:people], dict(zip(names, counts[people:].reshape(shape), strict=True)))
