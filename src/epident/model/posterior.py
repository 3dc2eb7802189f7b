"""What a sampler returns."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from epident.kernels.arrays import STATES, Bools, Floats, Ints
from epident.model.study import Study

MOST_RHAT = 1.01
DEFAULT_ESS = 400


@dataclass(frozen=True, eq=False)
class Snapshots:
    """Joint draws of the values and of everyone's path, spread evenly over the chains' runs."""

    values: Floats  # (snapshot, parameter): all of them, on the natural scale
    paths: Floats  # (snapshot, person, slot)
    traits: Bools  # (snapshot, person): asymptomatic or not

    def __len__(self) -> int:
        return len(self.values)

    def thinned(self, most: int) -> "Snapshots":
        kept = np.unique(np.linspace(0, len(self) - 1, most).round().astype(int))
        return Snapshots(self.values[kept], self.paths[kept], self.traits[kept])

    def state_probabilities(self, people: Ints, times: Floats) -> Floats:
        """(row, state), for rows of (person, time)."""
        distinct, column = np.unique(times, return_inverse=True)
        # Each person has a run of keys, so that one sort orders everyone's changes.
        starts = np.arange(self.paths.shape[1]) * (len(distinct) + 1)
        left = np.empty((len(people), STATES))  # how often each state has been left
        for state in range(STATES):
            changes = self.paths[:, :, state::STATES].swapaxes(0, 1)
            keys = np.sort(starts[:, None, None] + distinct.searchsorted(changes), axis=None)
            left[:, state] = keys.searchsorted(starts[people] + column, "right")
            left[:, state] -= people * changes[0].size
        shares = np.roll(left, 1, axis=1) - left
        shares[:, 0] += len(self)
        return shares / len(self)


@dataclass(frozen=True)
class Diagnostic:
    """Rank-normalised split R-hat and bulk effective sample size."""

    ess: float
    rhat: float

    def passes(self, ess: float) -> bool:
        return self.ess >= ess and self.rhat <= MOST_RHAT


@dataclass(frozen=True, eq=False)
class Posterior:
    """`draws` holds each free parameter, then R0, `share.<source>` and `people_infected`.

    `diagnostics` covers these and, under names with spaces, other measures of the outbreak.
    """

    study: Study
    draws: Mapping[str, Floats]  # (chain, draw)
    diagnostics: Mapping[str, Diagnostic]
    snapshots: Snapshots
    wanted_ess: float
    sampler: str
    iterations: int  # in each chain, warm-up included
    seconds: float

    @property
    def converged(self) -> bool:
        return all(one.passes(self.wanted_ess) for one in self.diagnostics.values())

    @property
    def values(self) -> Floats:
        """(chain, draw, parameter): all of them, fixed ones too, on the natural scale."""
        shape = next(iter(self.draws.values())).shape
        parameters = self.study.parameters
        columns = [np.full(shape, p.value) if p.fixed else self.draws[p.name] for p in parameters]
        return np.stack(columns, axis=-1)
