"""The information in one data set, at its estimates."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from epident.identifiability.estimator import Analysis
from epident.identifiability.matrices import Matrices, confined, span_of
from epident.identifiability.profiles import SURE, Profile
from epident.identifiability.quantities import list_quantities
from epident.identifiability.replicates import hides_links
from epident.identifiability.spectrum import Measured
from epident.inference.chain import Chain
from epident.inference.complete import CompleteData
from epident.inference.histories import draw_history
from epident.inference.likelihood import Likelihood
from epident.inference.louis import Batch, pool_batches, run_batch
from epident.inference.scales import on_line
from epident.inference.summary import draw_priors
from epident.inference.transmissions import select
from epident.kernels.arrays import Floats
from epident.model.lowering.people import is_latent
from epident.model.posterior import Posterior, Snapshots
from epident.model.study import Study
from epident.simulation import Simulator, observe

_STARTS = 16
_CHAINS = 4  # which share the starts, however many cores there are
_WARM_UP, _DRAWS, _SPACING = 10, 16, 2
_SPARE_SIMULATIONS = 8
_MOST_REPEATS, _PEOPLE_IN_ALL = 8, 240


class _Visit(NamedTuple):
    """What a chain finds from one start. The score and curvature are those of complete data."""

    batch: Batch
    score: Floats
    curvature: Floats


def posterior_information(posterior: Posterior, seed: int, jobs: int = 1) -> Analysis:
    """At the posterior medians, from chains that start at the draws nearest to them.

    Where noise hides a quantity's information, a converged posterior says what it is.
    """
    parameters, snapshots = posterior.study.parameters, posterior.snapshots
    points = parameters.to_point(snapshots.values)
    values = np.median(posterior.values, axis=(0, 1))
    gaps = (points - parameters.to_point(values)) / (points.std(axis=0) + 1e-300)
    nearest = np.resize(np.argsort((gaps**2).sum(axis=1), kind="stable"), _STARTS)
    analysis = _measure(posterior.study, values, select(snapshots, nearest), seed, jobs)
    unclear = [profile for profile in analysis.profiles.values() if profile.is_unclear]
    if not (unclear and posterior.converged):
        return analysis
    priors = draw_priors(posterior.study)
    settled = {
        name: _beyond_prior(profile, posterior, priors[name])
        for profile in unclear
        if (name := profile.quantity.name) in priors
    }
    return replace(analysis, from_posterior={n: p for n, p in settled.items() if not p.is_unclear})


def _beyond_prior(profile: Profile, posterior: Posterior, prior: Floats) -> Profile:
    """The posterior's precision less the prior's, which for normal laws is the information."""
    name, scale = profile.quantity.name, profile.quantity.scale
    after = _precision(on_line(posterior.draws[name], scale), posterior.diagnostics[name].ess)
    before = _precision(on_line(prior, scale), len(prior))
    information, error = max(after.value - before.value, 0.0), math.hypot(after.error, before.error)
    lower, upper = information - SURE * error, information + SURE * error
    return replace(profile, information=information, error=error, lower=lower, upper=upper)


def _precision(draws: Floats, ess: float) -> Measured:
    squares = (draws - np.nanmean(draws)) ** 2
    variance = float(np.nanmean(squares))
    return Measured(1 / variance, float(np.nanstd(squares)) / math.sqrt(ess) / variance**2)


def information_in_hand(
    study: Study, values: Floats, starts: Snapshots, seed: int, jobs: int = 1
) -> Analysis:
    """Louis' information at `values`, from a short chain at each of two or more sets of paths.

    The paths should be near draws given these values. A matrix may come out indefinite. If noise
    hides a quantity, a small study is measured again with more chains.
    """
    analysis = _measure(study, values, starts, seed, jobs)
    repeats = min(_MOST_REPEATS, _PEOPLE_IN_ALL // study.size)
    if repeats < 2 or not any(profile.is_unclear for profile in analysis.profiles.values()):
        return analysis
    repeated = select(starts, np.tile(np.arange(len(starts)), repeats))
    return _measure(study, values, repeated, seed, jobs)


def _measure(study: Study, values: Floats, starts: Snapshots, seed: int, jobs: int) -> Analysis:
    rng = np.random.default_rng(seed)
    shares = np.array_split(np.arange(len(starts)), min(_CHAINS, len(starts)))
    by_chain = Parallel(jobs, backend="threading")(
        delayed(_visit_each)(study, values, select(starts, share), own)
        for share, own in zip(shares, rng.spawn(len(shares)), strict=True)
    )
    visits = (visit for chain in by_chain for visit in chain)
    batches, complete_scores, complete = zip(*visits, strict=True)
    louis = pool_batches(batches)
    scores = np.vstack([louis.scores, _replicated_scores(study, values, rng)])
    span, complete_span = span_of(scores), span_of(np.vstack([scores, *complete_scores]))
    matrices = Matrices(
        confined(np.array(complete), complete_span),
        confined(louis.curvatures, span),
        confined(louis.informations, span),
        span,
        complete_span,
    )
    return Analysis(study, values, matrices, list_quantities(study, values))


def _visit_each(
    study: Study, values: Floats, starts: Snapshots, rng: np.random.Generator
) -> list[_Visit]:
    chain = Chain(study, rng).load(values, starts.paths[0], starts.traits[0])
    is_open = bool(is_latent(chain.model.people).any())
    chain.log_density()
    chain.tune_guides()
    chain.spare_the_healthy()
    visits: list[_Visit] = []
    for paths, traits in zip(starts.paths, starts.traits, strict=True):
        chain.load(paths=paths, traits=traits).sweep(_WARM_UP if is_open else 0)
        if is_open or not visits:
            batch = run_batch(chain, _DRAWS if is_open else 1, _SPACING)
        score, curvature = batch.scores[-1], batch.curvature
        if hides_links(study):
            data = CompleteData(study, draw_history(chain, rng))
            score, curvature = data.score(values), data.observed_information(values)
        visits.append(_Visit(batch, score, curvature))
    return visits


def _replicated_scores(study: Study, values: Floats, rng: np.random.Generator) -> Floats:
    """Scores of other outbreaks under the same questions, which show what is exactly flat.

    One data set cannot: away from the maximum, its curvature along a bent ridge is not zero.
    """
    simulator, scores = Simulator(study), []
    for _ in range(len(study.parameters.free) + _SPARE_SIMULATIONS):
        history = simulator.simulate_history(values, rng)
        again = Likelihood(observe(study, history, values, rng, repeat_questions=True))
        scores.append(again.load(values, history.paths, history.is_asymptomatic).score())
    return np.array(scores)
