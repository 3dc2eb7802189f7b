"""Iterations of the collapsed sampler."""

import math
from typing import NamedTuple

import numpy as np

from epident.kernels.arrays import INFECTED, Floats
from epident.kernels.compiler import inline, lean
from epident.kernels.infection import set_pressures, tally_infections
from epident.kernels.layout import Chains, Model, State
from epident.kernels.moves.hamiltonian import update_infection_rates
from epident.kernels.moves.layout import Mover, Records
from epident.kernels.moves.paths import forget_idle_traits, sweep_paths
from epident.kernels.moves.scalars import update_outside_rate, update_scalars
from epident.kernels.moves.stretch import stretch_periods
from epident.kernels.moves.stride import stride
from epident.kernels.moves.thicken import thicken
from epident.kernels.paths import copy, infection_time, was_ever_ill
from epident.kernels.references import by_reference
from epident.kernels.sources import draw_source

_FRESH_DRAWS = 0.2  # of each scalar in an iteration


class Plan(NamedTuple):
    first: int  # the number of this run's first iteration, which places the snapshots
    sweeps: int  # of the paths, in each iteration
    moves_parameters: bool
    learning_rate: float


@inline
def _measure_outbreak(state: State, sizes: Floats) -> None:
    sizes[:] = 0.0
    for person in range(len(state.trait)):
        if was_ever_ill(state.paths[person]):
            is_first = state.paths[person, INFECTED] == -math.inf
            sizes[0] += 1.0
            sizes[1] += is_first
            sizes[2] += is_first * (person + 1)
    for k in range(state.tally.case_count[0]):
        sizes[3] += infection_time(state, state.tally.cases[k]) / state.tally.case_count[0]


@inline
def _record(state: State, mover: Mover, records: Records, row: int, first: int) -> None:
    copy(state.values, records.values[row])
    copy(mover.hamiltonian.first_slope, records.slopes[row])
    _measure_outbreak(state, records.sizes[row])
    if (first + row + 1) % records.spacing == 0:
        snapshot = (first + row) // records.spacing - first // records.spacing
        for person in range(len(state.trait)):
            copy(state.paths[person], records.paths[snapshot, person])
            records.traits[snapshot, person] = state.trait[person]


@inline
def _keep_up(
    model: Model,
    state: State,
    chains: Chains | None,
    mover: Mover,
    fresh: float,
    rng: np.random.Generator,
    learning_rate: float,
) -> None:
    """Between two sweeps, move the rates that are tied closest to the paths."""
    tally_infections(model, state, chains)
    set_pressures(state)
    if chains is not None:  # noqa: SIM102 (Numba prunes only a bare test for None)
        if len(mover.hamiltonian.striders):
            stride(model, state, chains, mover, rng, learning_rate)
    update_outside_rate(model, state, fresh, rng)


@inline
def _update_jointly(
    model: Model,
    state: State,
    chains: Chains | None,
    mover: Mover,
    rng: np.random.Generator,
    learning_rate: float,
) -> None:
    stretcher = mover.stretcher
    if len(mover.hamiltonian.positions):
        update_infection_rates(model, state, chains, mover, rng, learning_rate)
    if chains is not None:
        for source in stretcher.thickened:
            thicken(model, state, chains, mover, source, rng)
    for _ in range(stretcher.attempts if len(stretcher.kinds) else 0):
        kind = int(rng.random() * len(stretcher.kinds))
        stretch_periods(model, state, chains, mover, kind, rng, learning_rate)


@lean
def iterate(
    model: Model,
    state: State,
    chains: Chains | None,
    mover: Mover,
    rng: np.random.Generator,
    plan: Plan,
    records: Records,
) -> None:
    """One iteration for each row of `records`, from a state that is up to date."""
    model_at, state_at, chains_at = by_reference(model), by_reference(state), by_reference(chains)
    mover_at, fresh = by_reference(mover), _FRESH_DRAWS / max(plan.sweeps, 1)
    for row in range(len(records.values)):
        for sweep in range(plan.sweeps):
            if plan.moves_parameters and sweep > 0:
                _keep_up(model_at, state_at, chains_at, mover_at, fresh, rng, plan.learning_rate)
            sweep_paths(model_at, state_at, chains_at, mover_at, rng, plan.learning_rate)
            if plan.moves_parameters:
                update_scalars(model_at, state_at, fresh, rng)
                forget_idle_traits(model_at, state_at, rng)
        tally_infections(model_at, state_at, chains_at)
        set_pressures(state_at)
        if plan.moves_parameters:
            _update_jointly(model_at, state_at, chains_at, mover_at, rng, plan.learning_rate)
        records.sources[row] = 0.0
        for k in range(state.tally.case_count[0]):
            records.sources[row, draw_source(state_at, k, rng)] += 1.0
        _record(state_at, mover_at, by_reference(records), row, plan.first)
