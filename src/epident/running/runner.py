"""Replicates on local cores or on a Dask cluster, each kept as soon as it is finished."""

import hashlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np

from epident.files import limits, study_hash
from epident.model.errors import InputError
from epident.model.study import Study
from epident.running.store import Arrays as Arrays
from epident.running.store import Store

# Threads start at once but share the interpreter. Processes take a few seconds to load the
# kernels, which pays only in a run that has already lasted a while.
_SECONDS_ON_THREADS = 20.0


def replicate_rng(seed: int, index: int, stream: int = 0) -> np.random.Generator:
    """It does not depend on the study, so that different designs share random numbers."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index, stream)))


@dataclass(frozen=True, eq=False)
class Job:
    """The replicates `function(study, seed, index, settings)`, for index 0, 1, ...

    The function must be pure and importable, and return a few small arrays by name. The settings
    are numbers, text and studies, in any nesting of tuples, mappings and dataclasses.
    """

    function: Callable[[Study, int, int, Any], Arrays]
    study: Study
    seed: int
    settings: Any = None

    def __post_init__(self) -> None:
        limits.check_sampled(self.study)

    @cached_property
    def key(self) -> str:
        """It changes with anything that could change a replicate."""
        function = f"{self.function.__module__}.{self.function.__qualname__}"
        parts = (function, version("epident"), self.seed, study_hash(self.study))
        return hashlib.sha256(repr((parts, study_hash(self.settings))).encode()).hexdigest()


class Runner:
    """Use it in a `with` block. Results depend on neither `jobs`, `scheduler` nor interruptions.

    Replicates are kept in `folder`, which must exist. None starts after `time_limit` seconds.
    """

    def __init__(
        self,
        folder: Path | None = None,
        *,
        jobs: int = 1,
        scheduler: str | None = None,
        time_limit: float = math.inf,
    ) -> None:
        self._jobs = min(jobs, joblib.cpu_count())  # more would only use up memory
        self._began, self._time_limit = time.monotonic(), time_limit
        with ExitStack() as stack:
            self._client = stack.enter_context(_connect(scheduler)) if scheduler else None
            self.store = Store(folder)
            stack.callback(self.store.close)
            self._resources = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() - self._began > self._time_limit

    def settle_seed(self, verb: str, study: Study, given: int | None, fresh: int) -> int:
        """The given seed, else the one that this verb last used here for this study."""
        run = f"{verb} {study_hash(study)}"
        seed = next(s for s in (given, self.store.seed(run), fresh) if s is not None)
        self.store.keep_seed(run, seed)
        return seed

    def run(
        self,
        wanted: Sequence[tuple[Job, int]],
        *,
        least: int = 0,
        on_finish: Callable[[int, int], None] = lambda _done, _total: None,
    ) -> list[list[Arrays]]:
        """Each job's first so many replicates, in order. Stored ones are not run again.

        Past the time limit the lists are shorter, but hold `least` if as many were wanted.
        `on_finish` hears how many are done, of how many in all.
        """
        most: dict[str, int] = {}
        for job, count in wanted:
            most[job.key] = max(count, most.get(job.key, 0))
        found = {key: self.store.read(key, count) for key, count in most.items()}
        missing = {
            (index, job.key): job
            for job, count in wanted
            for index in range(count)
            if index not in found[job.key]
        }
        done = sum(map(len, found.values()))
        total = done + len(missing)
        for key, index, arrays in self._execute(sorted(missing.items()), least):
            self.store.keep(key, index, arrays)
            found[key][index] = arrays
            on_finish(done := done + 1, total)
        return [
            [found[job.key][k] for k in takewhile(found[job.key].__contains__, range(count))]
            for job, count in wanted
        ]

    def _execute(
        self, tasks: list[tuple[tuple[int, str], Job]], least: int
    ) -> Iterator[tuple[str, int, Arrays]]:
        """Tasks are handed out as workers come free, until time is up or threads' turn is over."""
        tasks.reverse()

        def is_due() -> bool:
            return bool(tasks) and (tasks[-1][0][0] < least or not self.is_out_of_time)

        def calls(backend: str) -> Iterator[Any]:
            while is_due() and self._backend() == backend:
                (index, key), job = tasks.pop()
                yield joblib.delayed(_run_one)(job, key, index)

        while is_due():
            backend = self._backend()
            if backend == "dask":
                jobs, options = -1, {"client": self._client}
            else:
                jobs, options = self._jobs, {}
            with joblib.parallel_config(backend, **options):
                parallel = joblib.Parallel(jobs, return_as="generator_unordered", max_nbytes=None)
                yield from parallel(calls(backend))

    def _backend(self) -> str:
        if self._client is not None:
            return "dask"
        return "threading" if time.monotonic() - self._began < _SECONDS_ON_THREADS else "loky"


def _run_one(job: Job, key: str, index: int) -> tuple[str, int, Arrays]:
    arrays = job.function(job.study, job.seed, index, job.settings)
    return key, index, {name: np.asarray(array) for name, array in arrays.items()}


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "--scheduler needs Dask, which is not installed. Install `epident[cluster]`."
        ) from None
    try:
        return Client(address, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler: no Dask scheduler answers at {address} ({error}). Give the address "
            "that `dask scheduler` printed, such as tcp://HOST:8786."
        ) from None
