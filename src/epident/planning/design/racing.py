"""Spending replicates where they could change a decision."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from epident.identifiability.estimator import DEFAULT_PRECISION, Progress, refine
from epident.planning.design.assessment import Assessment, Precision
from epident.planning.design.choices import Choices
from epident.planning.design.entrant import Entrant
from epident.planning.design.truths import Truths
from epident.planning.grid import Design
from epident.running import Runner

Weights = dict[Assessment, float]  # how readily each design gets its next step

AMPLE_WORK = 120.0  # as `replicate_work` counts it

_LEAST_WORK = 10.0
_FOR_RECOMMENDATION, _FOR_BEST, _FOR_PHASE, _FOR_WEAK_OR_WORSE = 8.0, 2.0, 1.5, 1.0


@dataclass(frozen=True)
class Effort:
    """`precision` is the relative Monte Carlo error wanted of the chosen designs' standard errors.

    A close call gets down to an eighth of that. `factor` multiplies the work that is allowed.
    """

    precision: float = DEFAULT_PRECISION
    factor: float = 1.0


class Race:
    """Every design gets a first look. The order of all later steps depends on the results alone."""

    def __init__(
        self, truths: Truths, seed: int, effort: Effort, runner: Runner, progress: Progress
    ) -> None:
        self.truths, self.effort, self.runner = truths, effort, runner
        self._seed, self._progress = seed, progress
        self._spent = self._allowed = 0.0
        self.was_cut_short = False

    @property
    def work_left(self) -> float:
        return self._allowed - self._spent

    def enter(self, design: Design) -> Entrant:
        return Entrant(design, self.truths, self._seed, self.effort.precision / 8)

    def allow(self, first_pass: float, close_calls: float) -> None:
        """Set the work that may be done from here on."""
        self._allowed = self._spent + first_pass + self.effort.factor * close_calls

    def first_pass(self, entrants: Sequence[Entrant]) -> list[Entrant]:
        """Those that time allowed, and at least one. Batches grow, so none runs long overtime."""
        done = 0
        while done < len(entrants) and not (done and self.must_stop()):
            self.step(entrants[done : 2 * done + 1], "assessing designs")
            done = 2 * done + 1
        return list(entrants[:done])

    def settle(self, entrants: Sequence[Entrant], weigh: Callable[[], Weights]) -> None:
        """Take the steps that are worth most for their work, until none is wanted or allowed."""
        while not self.was_cut_short:
            weights = weigh()
            wanted = [e for e in entrants if e.assessment in weights and e.can_improve]
            batch = self._batch({e: e.next_work / weights[e.assessment] for e in wanted})
            if not batch or self.must_stop():
                return
            self.step(batch, "settling close calls")

    def step(self, batch: Sequence[Entrant], doing: str) -> None:
        work = sum(entrant.next_work for entrant in batch)
        estimators = [estimator for entrant in batch for estimator in entrant.begin_step()]
        counts = [estimator.count for estimator in estimators]

        def show(done: int, total: int) -> None:
            self._progress(doing, (self._spent + work * done / total) / self._allowed)

        refine(estimators, self.runner, show)
        self._spent += work
        if any(e.estimate.replicates != n for e, n in zip(estimators, counts, strict=True)):
            self.was_cut_short = True
        for entrant in batch:
            entrant.end_step()

    def must_stop(self) -> bool:
        self.was_cut_short |= self.runner.is_out_of_time
        return self.was_cut_short

    def _batch(self, prices: dict[Entrant, float]) -> list[Entrant]:
        batch: list[Entrant] = []
        left = self.work_left
        for entrant in sorted(prices, key=prices.__getitem__):
            is_in_step = not batch or prices[entrant] <= 2 * prices[batch[0]]
            if is_in_step and entrant.next_work <= left:
                batch.append(entrant)
                left -= entrant.next_work
        return batch


def race_grid(race: Race, criterion: str, budget: float) -> Choices:
    entrants = [race.enter(design) for design in race.truths.grid.designs]
    first = sum(entrant.next_work for entrant in entrants)
    # A quick grid stays quick, and a large one has more close calls.
    race.allow(first, max(min(_LEAST_WORK + 2 * first, AMPLE_WORK), 0.4 * first))
    started = race.first_pass(sorted(entrants, key=lambda entrant: entrant.design.cost))

    def choices() -> Choices:
        return Choices([e.assessment for e in entrants if e in started], criterion, budget)

    race.settle(started, lambda: contention(choices(), race.effort.precision))
    return choices()


def contention(choices: Choices, precision: float) -> Weights:
    """The designs about which more replicates could change what the report says."""
    doubtful = [one for one in choices.assessments if one.is_phase_in_doubt]
    weights = {one: _FOR_WEAK_OR_WORSE for one in choices.assessments if one.is_weak_or_worse}
    weights |= {one: _FOR_PHASE for one in doubtful if _may_change_phase(one, precision / 2)}
    if best := choices.best:
        score, fine = choices.score(best), precision / 4
        rivals = [one for one in choices.rivals if choices.score(one).gap_error(score) > fine]
        if rivals or score.error > precision or best.is_flattered:
            weights |= dict.fromkeys([best, *rivals], _FOR_BEST)
    deciding = [one for one in choices.maybe_cheaper if may_yet_pass(one, precision / 8)]
    if _is_vague(choices.spotlight, precision):
        deciding.append(choices.spotlight)
    # A dearer design matters only if the cheaper ones fail.
    return weights | {
        one: max(_FOR_RECOMMENDATION / rank, _FOR_BEST) for rank, one in enumerate(deciding, 1)
    }


def may_yet_pass(one: Assessment, precision: float) -> bool:
    """Whether more replicates could show that it meets the targets, with their margins."""
    unsure = [p for p in one.precisions.values() if not p.is_clear]
    return all(p.least <= p.safe_target for p in unsure) and _is_open(one, unsure, precision)


def _may_change_phase(one: Assessment, precision: float) -> bool:
    unsure = [p for p in one.precisions.values() if p.straddles(p.target)]
    return _is_open(one, unsure, precision)


def _is_open(one: Assessment, unsure: Sequence[Precision], precision: float) -> bool:
    """What is still unsure at this precision lies on the edge."""
    return one.is_flattered or any(not p.score.error <= precision for p in unsure)


def _is_vague(one: Assessment, precision: float) -> bool:
    return any(p.se < math.inf and p.score.error > precision for p in one.precisions.values())
