"""Filling in what the collapsed likelihood sums out: who infected whom, and the links."""

from dataclasses import replace

import numpy as np

from epident.inference.likelihood import Likelihood
from epident.inference.thinning import linked_seats, passing_seats
from epident.kernels.arrays import LANES, Ints
from epident.kernels.pairs.histories import Spells, draw_links
from epident.model.history import History
from epident.model.lowering.chains import with_room_for_queries
from epident.model.routes import Contacts, LogRoute


def draw_trees(likelihood: Likelihood, rng: np.random.Generator, draws: int = 1) -> list[History]:
    """Histories without their links, drawn exactly given the loaded paths and values."""
    likelihood.log_density()
    paths, traits = likelihood.state.paths.copy(), likelihood.state.trait.astype(bool)
    routes, infectors = likelihood.draw_sources(rng, draws)
    return [History(paths, routes[k], infectors[k], traits, {}) for k in range(draws)]


def _draw_links(
    likelihood: Likelihood, route: int, infector: Ints, rng: np.random.Generator
) -> Contacts:
    assert likelihood.chains is not None
    chains = with_room_for_queries(likelihood.chains, len(likelihood.chains.spans))
    room, stages = 64 * likelihood.study.size, np.zeros((len(chains.stages) + 1, 8, LANES))
    has_passed = passing_seats(chains.slate, infector)
    seats, before = (has_passed, linked_seats(chains, has_passed, rng)), rng.bit_generator.state
    while True:
        spells = Spells(np.zeros(1, int), np.empty((room, 2), int), np.empty((room, 2)), stages)
        draw_links(likelihood.model, likelihood.state, chains, route, seats, rng, spells)
        if spells.size[0] <= room:
            break
        room, rng.bit_generator.state = int(spells.size[0]), before  # the same draw, with room
    (a, b), (start, end) = spells.people[: spells.size[0]].T, spells.times[: spells.size[0]].T
    order = np.lexsort((start, b, a))
    return Contacts(a[order], b[order], start[order], end[order], np.ones(len(order)))


def draw_history(likelihood: Likelihood, rng: np.random.Generator) -> History:
    """A whole history, drawn exactly given the loaded paths and values, and the data."""
    study, (tree,) = likelihood.study, draw_trees(likelihood, rng)
    links = {
        one.name: one.contacts
        for one in study.routes
        if isinstance(one, LogRoute) and one.links is not None and one.contacts is not None
    }
    for k, source in enumerate(() if likelihood.chains is None else likelihood.chains.source):
        on_route = np.where(tree.route[:, 0] == source - 1, tree.infector[:, 0], -1)
        links[study.routes[source - 1].name] = _draw_links(likelihood, k, on_route, rng)
    return replace(tree, links=links)
