"""Outbreaks from their start, or from part of the way through."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from epident.kernels.arrays import INFECTED, STATES, Floats
from epident.kernels.simulation.links import Stays
from epident.kernels.simulation.outbreak import Outbreak, World, spread
from epident.kernels.simulation.queue import empty_queue
from epident.model.errors import InputError
from epident.model.history import NO_SOURCE, History
from epident.model.routes import Contacts, LogRoute, SurveyRoute
from epident.model.study import Study
from epident.simulation.lowering import Epochs, Groups, lower_people, lower_periods
from epident.simulation.networks import LinkModel, Prospects, index_network, repeat_log
from epident.simulation.observation import observe
from epident.simulation.starts import Starts, keep_until
from epident.simulation.streams import Streams, named_streams

MOST_EPISODES = 50_000_000  # people times the most infections of any one; some 4 GB


@dataclass(frozen=True, eq=False)
class Simulation:
    study: Study  # with its data filled in
    history: History


@dataclass(frozen=True, eq=False)
class _Run:
    """What is to be drawn: the time from `cut` to `until`."""

    values: Mapping[str, float]
    cut: float
    until: float
    stays: Stays
    # By name, a route's contacts and the time up to which they are kept.
    kept: Mapping[str, tuple[Contacts, float]]
    streams: Streams


class Simulator:
    """A study made ready for many runs. It keeps no state between them."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._starts, self._epochs, self._groups = Starts(study), Epochs(study), Groups(study)
        self._stays = Stays(study.cohort.entry.astype(float), study.cohort.exit.astype(float))
        self._logs = {
            route.name: (route.contacts, study.duration)
            for route in study.routes
            if isinstance(route, LogRoute) and route.contacts is not None
        }
        self._link_models = {
            route.name: LinkModel(study, route, route.links)
            for route in study.routes
            if isinstance(route, SurveyRoute | LogRoute) and route.links is not None
        }

    def simulate(self, rng: np.random.Generator, values: Floats | None = None) -> Simulation:
        """As the function `simulate`."""
        values = self.study.parameters.stated_values() if values is None else values
        history = self.simulate_history(values, rng)
        return Simulation(observe(self.study, history, values, rng), history)

    def simulate_history(self, values: Floats, rng: np.random.Generator) -> History:
        """An outbreak, with the networks of the routes with link rates. A given log is kept."""
        named, streams = self._named(values), named_streams(rng)
        run = _Run(named, -np.inf, self.study.duration, self._stays, self._logs, streams)
        disease_rng = streams("disease")
        return self._complete(self._starts.draw(named, disease_rng), run, disease_rng)

    def continue_history(
        self,
        history: History,
        cut: float,
        values: Floats,
        rng: np.random.Generator,
        *,
        until: float | None = None,
        known_links: Mapping[str, Contacts] | None = None,
    ) -> History:
        """Keep a history up to `cut`, and draw what follows with no regard to the data.

        The states at entry of those who enter later are drawn anew, as is the asymptomatic trait of
        anyone not yet infected. `known_links` replace routes' networks for the whole study.

        With `until` past the study's end, those who were there at the end stay on, and the rates of
        infection stay as they were then, so that changes on days of the week do not recur. Networks
        with link rates go on by those rates. In a log without them, unbroken contacts persist and
        the others repeat, with the study's duration as their period.
        """
        duration, (entry, exit) = self.study.duration, self._stays
        cut, until = float(cut), float(duration if until is None else until)
        if not 0 <= cut <= duration <= until < np.inf:
            raise InputError(
                f"A history is continued from a time in the study (0 to {duration:g}) to a finite "
                f"time at or after its end, not from {cut:g} to {until:g}."
            )
        if len(history.paths) != self.study.size:
            raise InputError(f"This history is not of a study of {self.study.size} people.")
        named = self._named(values)
        stays = Stays(entry, np.where(exit >= duration, until, exit))
        kept = self._kept_contacts(history, cut, known_links or {})
        start = keep_until(history, cut, self._starts.draw(named, rng), entry)
        return self._complete(start, _Run(named, cut, until, stays, kept, lambda _: rng), rng)

    def _named(self, values: Floats) -> dict[str, float]:
        return self.study.parameters.named(self.study.parameters.checked(values))

    def _kept_contacts(
        self, history: History, cut: float, known_links: Mapping[str, Contacts]
    ) -> dict[str, tuple[Contacts, float]]:
        kept = {name: (links, cut) for name, links in history.links.items()} | self._logs
        kept |= {name: (links, self.study.duration) for name, links in known_links.items()}
        if unknown := kept.keys() - self._link_models.keys() - self._logs.keys():
            raise InputError(
                f"Links were given for {sorted(unknown)}: no such survey or log route."
            )
        if missing := self._link_models.keys() - kept.keys():
            raise InputError(f"Continuing a history needs the links of {sorted(missing)}.")
        return kept

    def _complete(self, start: History, run: _Run, rng: np.random.Generator) -> History:
        study = self.study
        self._groups.check_cost(run.values, run.until)
        known, prospects = self._draw_networks(run)
        people = lower_people(study.disease, run.values, run.stays, start.is_asymptomatic)
        world = World(
            people,
            lower_periods(study.disease, run.values),
            self._epochs.hazards(run.values),
            index_network(study, known, prospects),
            self._groups.pools(people.susceptibility),
        )
        outbreak = self._spread(world, start, run.cut, rng)
        del world  # a large index is freed before the spells are made
        known |= {k: ahead.settle(outbreak.paths, run.stays.exit) for k, ahead in prospects.items()}
        links = {
            r.name: known[k] for k, r in enumerate(study.routes) if r.name in self._link_models
        }
        return History(*outbreak[:3], start.is_asymptomatic, links)

    def _draw_networks(self, run: _Run) -> tuple[dict[int, Contacts], dict[int, Prospects]]:
        """By route, the contacts that are known before the outbreak, and those that wait on it."""
        study = self.study
        known: dict[int, Contacts] = {}
        prospects: dict[int, Prospects] = {}
        for k, route in enumerate(study.routes):
            contacts, since = run.kept.get(route.name, (None, -np.inf))
            model = self._link_models.get(route.name)
            if contacts is not None and since >= run.until:
                known[k] = contacts
            elif model is not None:
                rng = run.streams(f"links of {route.name}")
                span = float(since), float(run.until)
                ahead = model.draw(run.values, run.stays, span, contacts, rng)
                if not model.reacts_to_states:
                    known[k] = ahead.settle(np.empty((study.size, 0)), run.stays.exit)
                    continue
                prospects[k] = ahead
                if ahead.past is not None and since > run.cut:
                    known[k] = ahead.past
            elif contacts is not None:
                known[k] = repeat_log(study, contacts, run.until)
        return known, prospects

    def _spread(
        self, world: World, start: History, cut: float, rng: np.random.Generator
    ) -> Outbreak:
        size = self.study.size
        queue = empty_queue(size * (1 + self._groups.layers))
        phases, threat = np.empty((size, 3)), np.empty((size, 2), np.int64)
        outbreak = Outbreak(start.paths, start.route, start.infector, phases, threat, queue)
        is_resumed = False
        while not spread(rng, world, outbreak, cut, is_resumed):
            if 2 * outbreak.route.size > MOST_EPISODES:
                raise InputError(
                    f"In this outbreak of {size:,} people someone is infected more than "
                    f"{outbreak.route.shape[1]:,} times, which is more than simulation can hold. "
                    "Check the rates of infection, recovery and loss of immunity, and their unit."
                )
            outbreak, is_resumed = _with_episodes(outbreak, 2 * outbreak.route.shape[1]), True
        if outbreak.route.shape[1] == 1:
            return outbreak
        used = (outbreak.paths[:, INFECTED::STATES] < np.inf).any(axis=0).sum()
        return _with_episodes(outbreak, max(int(used), 1))


def _with_episodes(outbreak: Outbreak, episodes: int) -> Outbreak:
    size, kept = len(outbreak.paths), min(episodes, outbreak.route.shape[1])
    paths = np.full((size, STATES * episodes), np.inf)
    route, infector = np.full((size, episodes), NO_SOURCE), np.full((size, episodes), -1)
    paths[:, : STATES * kept] = outbreak.paths[:, : STATES * kept]
    route[:, :kept], infector[:, :kept] = outbreak.route[:, :kept], outbreak.infector[:, :kept]
    return outbreak._replace(paths=paths, route=route, infector=infector)


def simulate(study: Study, rng: np.random.Generator, values: Floats | None = None) -> Simulation:
    """An outbreak and the study's data on it, by default at the study's stated values.

    Given equal generators, studies that differ only in what they observe share the outbreak.
    """
    return Simulator(study).simulate(rng, values)
