"""Chains of paths at fixed values, and the threads and the clock that they share."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from epident.inference.chain import Chain
from epident.inference.collapsed import CollapsedSampler
from epident.inference.leaps import Leaps, is_nearly_closed
from epident.inference.louis import Batch, run_batch
from epident.inference.trace import stack_paths
from epident.kernels.arrays import Floats
from epident.kernels.moves.layout import Records
from epident.kernels.moves.sampler import Plan
from epident.model.posterior import Snapshots
from epident.model.study import Study

_SWEEPS = 2  # between draws
_SHORTEST_BATCH = 12
_SETTLING = 10  # draws dropped after a long move
_DRAWS_A_LEAP = 8
_NANOSECONDS_A_DRAW = 2e5  # besides the kernels' work

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class Crew:
    """Threads under a time limit. Within it, no result depends on timing or on `jobs`."""

    def __init__(self, jobs: int, seconds: float) -> None:
        self._jobs, self._limit = jobs, seconds
        self._began, self._interrupted = time.monotonic(), threading.Event()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    def go_on(self) -> bool:
        return self.seconds <= self._limit and not self._interrupted.is_set()

    def each(self, work: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                return list(pool.map(work, items))
            except BaseException:
                self._interrupted.set()
                raise


class Walker:
    """One chain that draws paths given the data, at whatever values it is moved to."""

    def __init__(self, sampler: CollapsedSampler, crew: Crew) -> None:
        """Densities are compared between draws, so only the warm-up may thin the pairs."""
        self.sampler, self._crew, own = sampler, crew, sampler.chain
        self.chain = own if own.thinner is None else Chain(own.study, own.rng)
        self.parameters = own.study.parameters
        self.cost = sampler.cost + _NANOSECONDS_A_DRAW  # reckoned, and never timed
        self._leaps: Leaps | None = None

    def warm_up(self, number: int) -> None:
        """From cold to a state that the posterior favours."""
        self.sampler.start(number)
        self.sampler.warm_up(1, self._crew.go_on, is_brief=True)

    def take_over(self) -> Floats:
        """Go on from the warm-up, and return its point."""
        warm = self.sampler.chain
        if warm is not self.chain:
            self.chain.load(warm.values, warm.state.paths, warm.state.trait)
            self.settle(warm.values)
        return self.parameters.to_point(self.chain.values)

    def resume(self, snapshots: Snapshots, k: int) -> None:
        self.chain.load(snapshots.values[k], snapshots.paths[k], snapshots.traits[k])

    def snapshot(self) -> Snapshots:
        state, values = self.chain.state, self.chain.values
        return Snapshots(values[None].copy(), state.paths[None].copy(), state.trait[None] != 0)

    def settle(self, values: Floats) -> None:
        """Move far: tune the moves to these values, and let the paths forget the old ones."""
        chain = self.chain
        chain.load(values).log_density()
        chain.tune_guides()
        chain.spare_the_healthy()
        self._leaps = Leaps(chain, chain.rng) if is_nearly_closed(chain) else None
        for _ in self.walk(_SETTLING, least=0):
            pass

    def walk(self, draws: int, least: int = 4) -> Iterator[Records]:
        """Stop at each draw. Once time is up, only the `least` are made."""
        for done in range(draws):
            if done >= least and not self._crew.go_on():
                return
            if done % _DRAWS_A_LEAP == 0:
                self._leap(1)
            yield self.chain.run(1, Plan(0, _SWEEPS, False, 0.0))

    def rough_height(self, point: Floats) -> float:
        """About the log likelihood there: enough to tell a summit from a lower plateau."""
        self.chain.load(self.parameters.to_values(point)).sweep(_SWEEPS)
        return float(np.mean([self.chain.rough_log_likelihood() for _ in self.walk(_SETTLING)]))

    def measure(self, point: Floats, draws: float) -> list[Batch]:
        """A batch has one curvature, which costs a score for each parameter."""
        length, batches = max(2 * len(point), _SHORTEST_BATCH), list[Batch]()
        self.chain.load(self.parameters.to_values(point)).sweep(_SWEEPS)
        while len(batches) * length < draws and (len(batches) < 2 or self._crew.go_on()):
            self._leap(length // _DRAWS_A_LEAP)
            batches.append(run_batch(self.chain, length, _SWEEPS))
        return batches

    def _leap(self, times: int) -> None:
        if self._leaps is not None:
            for _ in range(times):
                self._leaps.leap()


def join_snapshots(parts: Sequence[Snapshots]) -> Snapshots:
    return Snapshots(
        np.concatenate([part.values for part in parts]),
        stack_paths([part.paths for part in parts]),
        np.concatenate([part.traits for part in parts]),
    )


def new_walkers(study: Study, rngs: Sequence[np.random.Generator], crew: Crew) -> list[Walker]:
    first = CollapsedSampler(study, rngs[0])
    others = (CollapsedSampler(study, rng, first.chain) for rng in rngs[1:])
    return [Walker(sampler, crew) for sampler in (first, *others)]
