"""Running chains side by side until they agree."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from epident.inference.collapsed import CollapsedSampler, rescue_stragglers
from epident.inference.convergence import diagnose
from epident.inference.trace import Trace, stack_paths
from epident.kernels.arrays import Floats
from epident.kernels.moves.layout import OUTBREAK_MEASURES, Records
from epident.model.posterior import DEFAULT_ESS, MOST_RHAT, Diagnostic, Posterior, Snapshots
from epident.model.reproduction import reproduction_number
from epident.model.study import Study

CHAINS = 4
DEFAULT_SECONDS = 1800.0

_NANOSECONDS_A_CALL = 1e8  # of work between looks at the clock and at Ctrl-C
_NANOSECONDS_AT_LEAST = 1e8  # a chain: what is this cheap may as well be precise
_SNAPSHOT_BYTES = 25_000_000  # a chain
_FIRST_RETUNING = 1500  # iterations
_FEWEST_ITERATIONS = 50


class Sampler(Protocol):
    """One chain of any sampler."""

    cost: float  # of an iteration, in rough nanoseconds, reckoned from the study and never timed

    def start(self, number: int) -> None: ...
    def warm_up(self, stretch: int, go_on: Callable[[], bool]) -> int: ...
    def advance(self, iterations: int, first: int, spacing: int) -> Records: ...


@dataclass(frozen=True)
class Stopping:
    ess: float = DEFAULT_ESS
    seconds: float = DEFAULT_SECONDS
    rhat: float = MOST_RHAT
    iterations: float = np.inf  # a chain, warm-up included; unlike time, this limit repeats
    chains: int = CHAINS


Progress = Callable[[str, float], None]  # what is going on, and the share done


def collapsed_samplers(study: Study, rngs: Sequence[np.random.Generator]) -> list[Sampler]:
    first = CollapsedSampler(study, rngs[0])
    return [first, *(CollapsedSampler(study, rng, first.chain) for rng in rngs[1:])]


class _Run:
    """The chains and their draws. Within the time limit, nothing depends on timing or `jobs`."""

    def __init__(
        self, study: Study, samplers: list[Sampler], stopping: Stopping, jobs: int
    ) -> None:
        self.study, self.samplers, self.stopping, self.jobs = study, samplers, stopping, jobs
        self.began, self.interrupted = time.monotonic(), threading.Event()
        self.warm_iterations = 0
        slots = 64 if study.disease.reinfects else 4
        most_draws = int(max(4000, 8 * stopping.ess))
        snapshots = max(16, _SNAPSHOT_BYTES // (8 * slots * study.size))
        self._room = most_draws, snapshots
        self.traces = [Trace(*self._room) for _ in samplers]

    def begin_again(self) -> None:
        self.warm_iterations += self.traces[0].iterations
        self.traces = [Trace(*self._room) for _ in self.samplers]
        self.warm_up(1)

    def go_on(self) -> bool:
        is_late = time.monotonic() - self.began > self.stopping.seconds
        return not (is_late or self.interrupted.is_set())

    def on_each_chain(self, work: Callable[[int], None]) -> None:
        with ThreadPoolExecutor(self.jobs) as pool:
            try:
                list(pool.map(work, range(len(self.samplers))))
            except BaseException:
                self.interrupted.set()
                raise

    def warm_up(self, stretch: int) -> None:
        def work(number: int) -> None:
            if self.warm_iterations == 0:
                self.samplers[number].start(number)
            lengths.append(self.samplers[number].warm_up(stretch, self.go_on))

        lengths: list[int] = []
        self.on_each_chain(work)
        self.warm_iterations += lengths[0]

    def extend(self, length: int, expected: float, progress: Progress) -> None:
        """All chains move in step, so that they are equally long when time runs out."""
        size, first = max(1, int(_NANOSECONDS_A_CALL / self.samplers[0].cost)), self.traces[0]

        def work(number: int) -> None:
            trace, sampler = self.traces[number], self.samplers[number]
            iterations = min(size, length - trace.iterations)
            trace.make_room(iterations)
            trace.add(sampler.advance(iterations, trace.iterations, trace.path_spacing))

        while first.iterations < length:
            self.on_each_chain(work)
            progress("sampling", first.iterations / expected)
            if not self.go_on() and first.iterations >= 2 * first.path_spacing:
                return

    def rows(self) -> Floats:
        return np.stack([trace.rows() for trace in self.traces])


def _name_columns(study: Study, rows: Floats) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """The quantities of the summary but for R0, and the further measures of the outbreak."""
    parameters, measures = study.parameters, len(OUTBREAK_MEASURES)
    draws = {name: rows[..., parameters.position[name]] for name in parameters.free_names}
    sources = ["outside", *(route.name for route in study.routes)]
    cases = rows[..., -measures - len(sources) : -measures]
    shares = cases / np.maximum(cases.sum(axis=-1, keepdims=True), 1)
    draws |= {f"share.{name}": shares[..., k] for k, name in enumerate(sources)}
    draws["people_infected"] = rows[..., -measures]
    others = {name: rows[..., k - measures] for k, name in enumerate(OUTBREAK_MEASURES) if k}
    return draws, others


def _shortfall(diagnostics: Mapping[str, Diagnostic], stopping: Stopping) -> float:
    """About how many times longer the chains must be. At most 1 means that they have converged."""
    excess = (max(one.rhat for one in diagnostics.values()) - 1) / (stopping.rhat - 1)
    return max(stopping.ess / max(min(one.ess for one in diagnostics.values()), 1e-9), excess)


def _assess(
    run: _Run, first: int, *, is_final: bool
) -> tuple[dict[str, Floats], dict[str, Diagnostic]]:
    """Diagnose the draws from `first` on. R0 costs more, so it waits until the rest pass."""
    study, rows = run.study, run.rows()[:, first:]
    draws, others = _name_columns(study, rows)
    diagnostics = diagnose(draws | others)
    if is_final or _shortfall(diagnostics, run.stopping) <= 1:
        r0 = {"R0": reproduction_number(study, rows[..., : len(study.parameters)])}
        free = {name: draws[name] for name in study.parameters.free_names}
        draws, diagnostics = free | r0 | draws, diagnostics | diagnose(r0)
    return draws, diagnostics


def _snapshots(run: _Run, first: int) -> Snapshots:
    parts = [trace.snapshots(first, len(trace.rows())) for trace in run.traces]
    return Snapshots(
        values=np.concatenate([rows[:, : len(run.study.parameters)] for rows, _, _ in parts]),
        paths=stack_paths([paths for _, paths, _ in parts]),
        traits=np.concatenate([traits for _, _, traits in parts]).astype(bool),
    )


def sample_posterior(
    study: Study,
    seed: int | np.random.SeedSequence,
    stopping: Stopping = Stopping(),
    *,
    jobs: int = 1,
    samplers: Callable[[Study, Sequence[np.random.Generator]], list[Sampler]] = collapsed_samplers,
    progress: Progress = lambda _doing, _done: None,
) -> Posterior:
    """Sample from a cold start until every quantity passes `stopping`, or its time is up."""
    rngs = np.random.default_rng(seed).spawn(stopping.chains)
    run = _Run(study, samplers(study, rngs), stopping, jobs)
    progress("warming up", 0.0)
    run.warm_up(1)
    least = min(_NANOSECONDS_AT_LEAST / run.samplers[0].cost, 10 * stopping.ess)
    length, retuning = int(max(stopping.ess / 2, least, _FEWEST_ITERATIONS)), _FIRST_RETUNING
    expected, burnt = 3.0 * length, 0.0
    while True:
        left = max(stopping.iterations - run.warm_iterations, _FEWEST_ITERATIONS)
        run.extend(int(min(length, left)), expected, progress)
        is_final, kept = length >= left or not run.go_on(), len(run.traces[0].rows())
        first = int(burnt * kept)
        draws, diagnostics = _assess(run, first, is_final=is_final)
        shortfall = _shortfall(diagnostics, stopping)
        if shortfall <= 1 or is_final:
            break
        # Chains that disagree may still remember their starts, so their early draws go.
        if max(one.rhat for one in diagnostics.values()) > 1.1:
            burnt = 0.25
            if rescue_stragglers(run.samplers):
                run.begin_again()
                burnt = 0.0
                continue
        if length >= retuning and shortfall > 2:
            run.warm_up(retuning // 500)
            retuning *= 4
        expected = max(expected if shortfall > 3 else 0, length * min(1.1 * shortfall, 10))
        length = int(length * np.clip(shortfall**0.6, 1.1, 2.5))
        expected = max(expected, length)
    return Posterior(
        study=study,
        draws=draws,
        diagnostics=diagnostics,
        snapshots=_snapshots(run, first),
        wanted_ess=stopping.ess,
        sampler=type(run.samplers[0]).__name__.removesuffix("Sampler").lower(),
        iterations=run.warm_iterations + run.traces[0].iterations,
        seconds=time.monotonic() - run.began,
    )
