"""The expected information of a plan, from as many replicates as its precision calls for."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from epident.identifiability.matrices import (
    Matrices,
    along,
    estimate_matrices,
    remembers_too_long,
    stack,
)
from epident.identifiability.profiles import Profile, Profiler, Quantity
from epident.identifiability.quantities import (
    EXTERNAL_SHARE,
    Functions,
    external_share,
    list_quantities,
    stated_targets,
)
from epident.identifiability.replicates import BLOCKS, LEAST_LAG, Sampling, score_replicate
from epident.kernels.arrays import Floats
from epident.model.study import Study
from epident.running import Arrays, Job, Runner

DEFAULT_PRECISION = 0.1

Progress = Callable[[str, float], None]  # what is going on, and the share done

_FEWEST_REPLICATES = 48
_FEWEST_PEOPLE = 3000  # over all replicates: a small cohort's scores have long tails
_FEWEST_TO_MIX_SLOWLY = 10  # people
_LONGEST_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Analysis:
    """Information matrices, and what they say of each quantity."""

    study: Study
    values: Floats  # all of them, on the natural scale
    matrices: Matrices
    quantities: Sequence[Quantity]
    # For data in hand: what stands in for profiles that noise hides.
    from_posterior: Mapping[str, Profile] = field(default_factory=dict, kw_only=True)

    @cached_property
    def profiler(self) -> Profiler:
        matrices = self.matrices
        return Profiler(matrices.observed, matrices.span, matrices.given_epidemic.mean(axis=0))

    @cached_property
    def profiles(self) -> dict[str, Profile]:
        """By name, from the data alone."""
        return self._profile_all(self.profiler) | dict(self.from_posterior)

    @cached_property
    def profiles_given_epidemic(self) -> dict[str, Profile]:
        samples = self.matrices.given_epidemic
        return self._profile_all(Profiler(samples, self.matrices.span, samples.mean(axis=0)))

    @cached_property
    def complete_profiles(self) -> dict[str, Profile]:
        samples, span = self.matrices.complete, self.matrices.complete_span
        return self._profile_all(Profiler(samples, span, samples.mean(axis=0)))

    def correlation(self, first: str, second: str) -> float:
        """Of two quantities' estimates. It is missing if either has no standard error."""
        pair = self.profiles[first], self.profiles[second]
        if any(math.isinf(p.se) or p.quantity.name in self.from_posterior for p in pair):
            return math.nan
        gradients = np.array([np.atleast_2d(p.quantity.gradient).mean(axis=0) for p in pair])
        (a, both), (_, b) = gradients @ self.profiler.covariance @ gradients.T
        return float(both / math.sqrt(a * b))

    def _profile_all(self, profiler: Profiler) -> dict[str, Profile]:
        return {quantity.name: profiler.profile(quantity) for quantity in self.quantities}


@dataclass(frozen=True, eq=False)
class Estimate(Analysis):
    """A plan's expected information."""

    cases: Floats  # the infections in each replicate
    sampling: Sampling
    is_flattered: bool  # the chains were too short, so the information may be too high

    @property
    def replicates(self) -> int:
        return len(self.cases)


@dataclass(frozen=True)
class Goal:
    """`precision` is the Monte Carlo error of a standard error, as a share of it.

    It applies to the quantities in `focus`, by default all. The external share is costly, so it
    is allowed twice the error unless it is in `focus` or has a stated target.
    """

    precision: float = DEFAULT_PRECISION
    functions: Functions | None = None
    focus: Collection[str] | None = None

    def check(self, study: Study) -> None:
        """Refuse at once a study, a target or a function that cannot be judged."""
        study.parameters.require_free()
        list_quantities(study, study.parameters.stated_values(), self.functions)


class Estimator:
    """One plan's estimate so far, and the replicates that it wants next. See `refine`."""

    estimate: Estimate  # after the first step

    def __init__(
        self, study: Study, seed: int, goal: Goal | None = None, *, sees_states: bool = False
    ) -> None:
        study.parameters.require_free()
        self.study, self.goal, self._values = (
            study,
            goal or Goal(),
            study.parameters.stated_values(),
        )
        self._quantities = list_quantities(study, self._values, self.goal.functions)
        length = 1 if sees_states or study.size < _FEWEST_TO_MIX_SLOWLY else 2
        self.job = Job(score_replicate, study, seed, Sampling(length, sees_states))
        free = len(study.parameters.free)
        self._first = max(_FEWEST_REPLICATES, 3 * free, math.ceil(_FEWEST_PEOPLE / study.size))
        self.count, self.is_done, self.shortfall = self._first, False, math.inf

    def absorb(self, replicates: Sequence[Arrays]) -> None:
        """Take the job's first replicates, and decide what is wanted next."""
        is_cut_short = len(replicates) < self.count
        if is_cut_short and hasattr(self, "estimate") and not self._improves(len(replicates)):
            return
        self.estimate = self._estimate(replicates)
        shortfalls = self._shortfalls()
        self.shortfall = max(shortfalls.values(), default=0.0)
        if is_cut_short:
            return
        self.is_done = self.shortfall <= 1 and not self.estimate.is_flattered
        if self.is_done:
            return
        if self.estimate.is_flattered or self._longer_chains_pay(shortfalls):
            sampling = self.job.settings
            self.job = replace(self.job, settings=replace(sampling, length=2 * sampling.length))
            self.count = self._first
        else:
            self.count = math.ceil(self.count * np.clip(1.1 * self.shortfall**2, 1.25, 2))

    def _improves(self, count: int) -> bool:
        return count >= min(self.estimate.replicates, self._first)

    def _estimate(self, replicates: Sequence[Arrays]) -> Estimate:
        stacked = stack(replicates)
        matrices, share = estimate_matrices(stacked), external_share(self.study, stacked)
        is_flattered = remembers_too_long(stacked, matrices)
        if is_flattered and len(replicates) > self._first:
            # A longer lag costs some precision, but less than throwing so many away.
            matrices = estimate_matrices(stacked, 2 * LEAST_LAG)
            is_flattered = remembers_too_long(stacked, matrices, 2 * LEAST_LAG)
        return Estimate(
            self.study,
            self._values,
            matrices,
            self._quantities + ([share] if share else []),
            stacked["cases"],
            self.job.settings,
            is_flattered,
        )

    def _shortfalls(self) -> dict[str, float]:
        profiles, focus = self.estimate.profiles, self.goal.focus
        precisions = {n: self.goal.precision for n in profiles if focus is None or n in focus}
        if focus is None and EXTERNAL_SHARE in profiles.keys() - stated_targets(self.study).keys():
            precisions[EXTERNAL_SHARE] *= 2
        return {name: profiles[name].shortfall(precision) for name, precision in precisions.items()}

    def _longer_chains_pay(self, shortfalls: Mapping[str, float]) -> bool:
        """Where nearly all is lost, error falls with the chains' length, and not with its root."""
        estimate, length = self.estimate, self.job.settings.length
        if self.shortfall < 2 or length >= _LONGEST_BLOCK:
            return False
        profile = estimate.profiles[max(shortfalls, key=shortfalls.__getitem__)]
        whole = along(estimate.matrices.given_epidemic, profile.direction[:, None]).mean()
        return bool(profile.information + profile.error < whole / (BLOCKS * length))


def refine(
    estimators: Sequence[Estimator],
    runner: Runner,
    on_finish: Callable[[int, int], None] = lambda _done, _total: None,
) -> None:
    """One more step for each estimator that is not done, all in one parallel batch."""
    busy = [estimator for estimator in estimators if not estimator.is_done]
    # A first estimate is made whatever the time: with fewer, directions would seem flat.
    fresh = [e for e in busy if not hasattr(e, "estimate")]
    least = max((len(e.study.parameters.free) + BLOCKS for e in fresh), default=0)
    found = runner.run([(e.job, e.count) for e in busy], least=least, on_finish=on_finish)
    for estimator, replicates in zip(busy, found, strict=True):
        estimator.absorb(replicates)


def finish(
    estimators: Sequence[Estimator], runner: Runner, progress: Progress = lambda _doing, _done: None
) -> None:
    """Refine until every estimator is done, or the runner is out of time."""

    def show(done: int, total: int) -> None:
        ahead = [e.shortfall**2 for e in estimators if e.shortfall < math.inf]
        progress("simulating studies", done / total / max([1.5, *ahead]))

    refine(estimators, runner, show)
    while not all(estimator.is_done for estimator in estimators) and not runner.is_out_of_time:
        refine(estimators, runner, show)
