"""A maximum likelihood fit from a cold start, by whichever search the data allow."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from epident.inference.bayes import CHAINS, Progress, Stopping
from epident.inference.collapsed import rescue_stragglers
from epident.inference.likelihood import THINNED_ABOVE, Likelihood
from epident.inference.mle import exact, stochastic
from epident.inference.mle.bridge import densities_at
from epident.inference.mle.maximum import Fitted, Maximum, Method
from epident.inference.mle.steps import Terrain
from epident.inference.mle.summit import Summit
from epident.inference.mle.verdicts import Gain, judge
from epident.inference.mle.walkers import Crew, Walker, join_snapshots, new_walkers
from epident.inference.tallies import Tallied
from epident.kernels.arrays import INFECTED, REMOVED, STATES, Floats
from epident.model.catalogue import default_parameters
from epident.model.errors import InputError
from epident.model.posterior import Snapshots
from epident.model.routes import SurveyRoute
from epident.model.study import Study

_DRAWS = 100  # at the estimate, in each chain
_FEWEST_DRAWS = 10
_SNAPSHOT_BYTES = 2_000_000  # a chain
_PROBED_SNAPSHOTS = 60


def maximise_likelihood(
    study: Study,
    seed: int | np.random.SeedSequence,
    stopping: Stopping,
    *,
    jobs: int = 1,
    progress: Progress = lambda _doing, _done: None,
) -> Fitted:
    """Search until no Monte Carlo error exceeds its standard error over the root of the ESS."""
    if not study.parameters.free:
        raise InputError("Maximum likelihood needs a free parameter, and all are fixed. Free one.")
    if study.size > THINNED_ABOVE and any(isinstance(r, SurveyRoute) for r in study.routes):
        raise InputError(
            f"Maximum likelihood on a survey route takes at most {THINNED_ABOVE:,} people, and "
            f"this study has {study.size:,}. Use --method bayes."
        )
    study = _with_default_priors(study)
    rngs, crew = np.random.default_rng(seed).spawn(CHAINS), Crew(jobs, stopping.seconds)
    progress("starting", 0.0)
    if (known := exact.known_likelihood(study)) is not None:
        return _fit_exactly(known, rngs, crew)
    return _fit_stochastically(new_walkers(study, rngs, crew), crew, stopping.ess, progress)


def _with_default_priors(study: Study) -> Study:
    """Priors only choose the starts, and a strong one could strand a search on a far plateau."""
    priors = {parameter.name: parameter.prior for parameter in default_parameters(study)}
    members = tuple(replace(p, prior=priors[p.name]) for p in study.parameters)
    return replace(study, parameters=replace(study.parameters, members=members))


def _terrain(study: Study, starts: Sequence[Floats], pull: float) -> Terrain:
    return Terrain(study.parameters, np.arange(len(starts[0])), np.mean(starts, axis=0), pull)


def _maximum(
    method: Method, summit: Summit, terrain: Terrain, gain: Gain, rivals: Sequence[Floats]
) -> Maximum:
    information, names = summit.information, terrain.parameters.free_names
    differs = np.array([summit.differs_from(point) for point in rivals]).any(axis=0)
    return Maximum(
        method=method,
        point=summit.point,
        anchor=terrain.anchor,
        measured_at=information.pool.point,
        covariance=information.covariance,
        doubt=information.doubt,
        noise=information.noise(),
        sd_error=information.sd_error(),
        rhat=information.rhat(),
        verdicts=judge(summit, terrain, gain),
        log_likelihood=np.nan,
        shortfall=information.shortfall(),
        draws=information.pool.draws,
        is_settled=bool(summit.is_settled),
        disputed=[names[k] for k in np.flatnonzero(differs)],
    )


def _people_infected(paths: Floats) -> int:
    was_ill = (paths[:, INFECTED::STATES] < np.inf) & (paths[:, REMOVED::STATES] > -np.inf)
    return int(was_ill.any(axis=1).sum())


def _fit_exactly(likelihood: Likelihood, rngs: list[np.random.Generator], crew: Crew) -> Fitted:
    study, (guesses, starts) = likelihood.study, exact.starting_points(likelihood, rngs)
    terrain = _terrain(study, guesses, exact.PULL)

    def height(point: Floats) -> float:
        return likelihood.load(study.parameters.to_values(point)).log_density()

    summits = [exact.climb(likelihood, terrain, start, crew.go_on) for start in starts]
    best = max(summits, key=lambda summit: height(summit.point))
    top, ends = height(best.point), [summit.point for summit in summits]
    method: Method = "complete" if isinstance(likelihood, Tallied) else "known paths"
    maximum = _maximum(method, best, terrain, lambda point: height(point) - top, ends)
    state, values = likelihood.state, study.parameters.to_values(best.point)
    copies = int(np.clip(_SNAPSHOT_BYTES // state.paths.nbytes, 1, _DRAWS)) * CHAINS
    parts = (values, state.paths, state.trait.astype(bool))
    snapshots = Snapshots(*(np.repeat(part[None], copies, axis=0) for part in parts))
    cases = _draw_cases(Likelihood(study, likelihood).load(*parts), rngs)
    infected = np.full(cases.shape[:2], float(_people_infected(state.paths)))
    return Fitted(replace(maximum, log_likelihood=top), snapshots, cases, infected)


def _draw_cases(likelihood: Likelihood, rngs: list[np.random.Generator]) -> Floats:
    """Sources alone, since finding each infector in a large group would cost its size squared."""
    likelihood.log_density()
    tally, rates = likelihood.state.tally, likelihood.state.rates.source
    count = tally.case_count[0]
    parts = np.cumsum(rates[:, tally.case_epoch[:count]] * tally.contact[:count].T, axis=0)

    def draw(rng: np.random.Generator) -> Floats:
        sources = (parts < rng.random(count) * parts[-1]).sum(axis=0)
        return np.bincount(sources, minlength=len(parts)).astype(float)

    return np.array([[draw(rng) for _ in range(_DRAWS)] for rng in rngs])


def _fit_stochastically(
    walkers: list[Walker], crew: Crew, ess: float, progress: Progress
) -> Fitted:
    study, numbers = walkers[0].chain.study, range(len(walkers))
    crew.each(lambda k: walkers[k].warm_up(k), numbers)
    rescue_stragglers([walker.sampler for walker in walkers])
    starts = crew.each(Walker.take_over, walkers)
    terrain = _terrain(study, starts, stochastic.PULL)
    ends = crew.each(lambda k: stochastic.approach(walkers[k], terrain, starts[k]), numbers)
    # The best chain's own end, since the mean of several could lie in a valley between them.
    first = ends[int(np.argmax(crew.each(lambda k: walkers[k].rough_height(ends[k]), numbers)))]
    search = stochastic.Search(walkers, terrain, crew, ess, lambda done: progress("climbing", done))
    summit = search.run(first)
    values = study.parameters.to_values(summit.point)
    drawn = crew.each(lambda walker: _draw_outbreaks(walker, values), walkers)
    length = min(len(cases) for cases, _, _ in drawn)
    snapshots = join_snapshots([own for _, _, own in drawn])

    def follow(k: int) -> Floats:
        """A chain that ended its approach elsewhere climbs on alone, until it arrives or halts."""
        if not (summit.is_settled and summit.differs_from(ends[k]).any()):
            return summit.point
        alone = stochastic.Search([walkers[k]], terrain, crew, ess / 4)
        return alone.run(ends[k], lambda at: not summit.differs_from(at).any()).point

    rivals = crew.each(follow, numbers)
    gain = _reweighting(walkers[0].chain, snapshots.thinned(_PROBED_SNAPSHOTS))
    return Fitted(
        _maximum("stochastic", summit, terrain, gain, rivals),
        snapshots,
        np.array([cases[:length] for cases, _, _ in drawn]),
        np.array([infected[:length] for _, infected, _ in drawn]),
    )


def _draw_outbreaks(walker: Walker, values: Floats) -> tuple[Floats, Floats, Snapshots]:
    """Each draw's cases by source and people infected, and the paths that there is room for."""
    walker.settle(values)
    cases, infected, kept = [], [], []
    spacing = min(-(-_DRAWS * walker.chain.state.paths.nbytes // _SNAPSHOT_BYTES), _FEWEST_DRAWS)
    for done, records in enumerate(walker.walk(_DRAWS)):
        cases.append(records.sources[0])
        infected.append(_people_infected(walker.chain.state.paths))
        if done % spacing == 0:
            kept.append(walker.snapshot())
    return np.array(cases), np.array(infected, dtype=float), join_snapshots(kept)


def _reweighting(likelihood: Likelihood, snapshots: Snapshots) -> Gain:
    """The gain by importance sampling, which is sound as far as the paths stay much the same."""
    here = densities_at(likelihood, snapshots.values[0], snapshots)

    def gain(point: Floats) -> float:
        there = densities_at(likelihood, likelihood.study.parameters.to_values(point), snapshots)
        return float(special.logsumexp(there - here, b=1 / len(here)))

    return gain
