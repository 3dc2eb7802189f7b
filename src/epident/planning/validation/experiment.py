"""Running the replicates of one or many plans, and predicting what they should show."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from epident.files import limits
from epident.identifiability.estimator import Estimate, Estimator, Goal, Progress, refine
from epident.identifiability.quantities import stated_targets
from epident.inference.likelihood import Likelihood
from epident.model.errors import InputError
from epident.model.study import Study
from epident.planning.grid import Design
from epident.planning.validation.misfit import with_data_of
from epident.planning.validation.replicates import Refitting, estimated_names, refit_replicate
from epident.planning.validation.trial import Trial
from epident.running import Job, Runner, replicate_rng
from epident.simulation import Simulator

FEWEST_REPLICATES = 2

_FINEST_PRECISION = 0.05
_MOST_REFINEMENTS = 4  # each at most doubles the work


def check_plan(plan: Study, refitting: Refitting) -> None:
    """Refuse at once what would make every replicate fail."""
    if refitting.from_prior and refitting.fitted:
        raise InputError(
            "--from-prior checks the computation under the study's own model, so it cannot go "
            "with --fit. Remove one of the two options."
        )
    (refitting.fitted or plan).parameters.require_free()
    limits.check_sampled(plan)
    parameters, rng = plan.parameters, replicate_rng(0, 0)
    if refitting.from_prior:
        stated_targets(plan)
        draws = parameters.draw(rng, 101)
        # The draw nearest the middle, since one from a prior's tail may be too much to simulate.
        places = draws.argsort(axis=0).argsort(axis=0)[:, parameters.free_positions]
        values = draws[abs(places - 50).max(axis=1).argmin()]
    else:
        values = parameters.stated_values()
        if plan.parameters.free:
            Goal().check(plan)
    run = Simulator(plan).simulate(rng, values)
    if refitting.fitted:
        with_data_of(refitting.fitted, run)
    else:
        Likelihood(run.study)  # refuses a survey with too many pairs to follow


@dataclass(frozen=True, eq=False)
class Experiment:
    """All its designs share their random numbers."""

    designs: Sequence[Design]
    refitting: Refitting
    seed: int
    replicates: int


def run_trials(experiment: Experiment, runner: Runner, progress: Progress) -> list[Trial]:
    designs, refitting = experiment.designs, experiment.refitting
    predictions = _predict(experiment, runner, progress)
    jobs = [Job(refit_replicate, design.study, experiment.seed, refitting) for design in designs]
    found = runner.run(
        [(job, experiment.replicates) for job in jobs],
        least=FEWEST_REPLICATES,
        on_finish=lambda done, total: progress("simulating and refitting", done / total),
    )
    return [
        Trial(design, refitting, results, prediction)
        for design, results, prediction in zip(designs, found, predictions, strict=True)
    ]


def _predict(
    experiment: Experiment, runner: Runner, progress: Progress
) -> Sequence[Estimate | None]:
    """Each plan's information, about as precise as the spread of so many estimates will be."""
    plans, count = [design.study for design in experiment.designs], experiment.replicates
    if experiment.refitting.from_prior or not all(plan.parameters.free for plan in plans):
        return [None] * len(plans)
    precision = max(_FINEST_PRECISION, 1 / math.sqrt(2 * count))
    estimators = [
        Estimator(plan, experiment.seed, Goal(precision, focus=estimated_names(plan)))
        for plan in plans
    ]
    steps = min(_MOST_REFINEMENTS, 1 + count // 25)

    def show(step: int, done: int, total: int) -> None:
        progress("predicting standard errors", (step + done / total) / steps)

    for step in range(steps):
        refine(estimators, runner, partial(show, step))
    return [estimator.estimate for estimator in estimators]
