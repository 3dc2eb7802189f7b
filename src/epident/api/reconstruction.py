"""What happened to whom, in a fitted study."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from epident.api.options import whole_number
from epident.api.outbreak import WholeOutbreak
from epident.api.result import Shown
from epident.files import write_csv
from epident.files.spec import plain
from epident.files.times import setting_times
from epident.inference.histories import draw_history
from epident.inference.reconstruction import (
    LEAST_PROBABILITY,
    Sources,
    find_sources,
    infections_table,
    links_through_time,
)
from epident.inference.transmissions import each_loaded, select, spread_evenly
from epident.kernels.arrays import Floats
from epident.model.history import History
from epident.model.posterior import Snapshots
from epident.model.study import Study
from epident.report.fit.reconstruction import reconstruction_section
from epident.report.page import Page, Section
from epident.report.study import study_page

if TYPE_CHECKING:
    import networkx as nx

_SOURCES_STREAM, _HISTORIES_STREAM = 1, 2


@dataclass(frozen=True, eq=False, repr=False)
class SampledHistory(WholeOutbreak):
    """One whole account of the outbreak that agrees with the data."""

    study: Study
    history: History

    def transmission_graph(self) -> "nx.MultiDiGraph[str]":
        """A node for each person, and an edge with `time` and `route` from infector to infectee."""
        import networkx as nx

        graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        graph.add_nodes_from(self.study.cohort.ids)
        events = self.events
        passed = events[events["route"].isin([route.name for route in self.study.routes])]
        for source, person, time, route in passed[["source", "person", "infected", "route"]].values:
            graph.add_edge(source, person, time=time, route=route)
        return graph

    def contact_graph(self, time: Any) -> "nx.MultiGraph[str]":
        """The links of the survey and log routes at one time, each with its `route`."""
        import networkx as nx

        graph: nx.MultiGraph[str] = nx.MultiGraph()
        ids, [at] = self.study.cohort.ids, _read_times(self.study, [time])
        graph.add_nodes_from(ids)
        for route in self.study.routes:
            if spells := self.history.links.get(route.name, getattr(route, "contacts", None)):
                is_on = (spells.start < max(at, 1e-300)) & (at <= spells.end)
                pairs = zip(spells.a[is_on], spells.b[is_on], strict=True)
                graph.add_edges_from(((ids[a], ids[b]) for a, b in pairs), route=route.name)
        return graph

    def __repr__(self) -> str:
        return repr(self.events)


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction(Shown):
    """Each table is worked out when it is first asked for."""

    study: Study
    snapshots: Snapshots
    seed: int

    @cached_property
    def infections(self) -> pd.DataFrame:
        """Each person's chance of infection, and the times of its changes with 95% intervals."""
        return infections_table(self.study, self.snapshots)

    @property
    def infectors(self) -> pd.DataFrame:
        """The chance of each infector and route. No infector stands for all the unlikely ones."""
        return self._sources.infectors

    @property
    def intervals(self) -> pd.DataFrame:
        """The mean and standard deviation of the serial and generation intervals."""
        return self._sources.intervals

    def links(self, times: Any = None, least: float = LEAST_PROBABILITY) -> pd.DataFrame:
        """The pairs on survey routes whose chance of contact is at least `least`, at each time.

        By default the times are those at which anyone answered, or else the start and the end.
        """
        study = self.study
        if times is not None:
            is_many = isinstance(times, Iterable) and not isinstance(times, str)
            at = _read_times(study, times if is_many else [times])
        elif not len(at := study.report_times()):
            at = np.array([0.0, study.duration])
        return links_through_time(study, self.snapshots, at, least)

    def histories(self, count: int = 1) -> list[SampledHistory]:
        """Whole histories, from snapshots spread evenly over the fit."""
        positions = spread_evenly(self.snapshots, whole_number("count", count, 1, 100_000))
        rng = np.random.default_rng([self.seed, _HISTORIES_STREAM])
        loaded = each_loaded(self.study, select(self.snapshots, positions))
        return [SampledHistory(self.study, draw_history(one, rng)) for one in loaded]

    def write(self, folder: Path, *, converged: bool) -> None:
        for name, table in {"infections": self.infections, "infectors": self.infectors}.items():
            write_csv(table if converged else table.assign(converged=False), folder / f"{name}.csv")

    @cached_property
    def section(self) -> Section:
        return reconstruction_section(self.study, self.infections, self._sources)

    @cached_property
    def _sources(self) -> Sources:
        rng = np.random.default_rng([self.seed, _SOURCES_STREAM])
        return find_sources(self.study, self.snapshots, rng)

    def page(self) -> Page:
        return study_page("The outbreak, reconstructed", self.study, [self.section])


def _read_times(study: Study, times: Iterable[Any]) -> Floats:
    return setting_times(plain(list(times)), study.clock, "times")
