"""The simulator and the sampler against the exact engine, on random studies.

Set EPIDENT_RANDOM_STUDIES to try more of them.
"""

import os
from dataclasses import replace

import numpy as np
import pytest
from monte_carlo import BATCHES, errors
from random_studies import DURATION, random_outbreak, random_plan
from scipy import stats

from epident import exact
from epident.inference.bayes import Stopping, sample_posterior
from epident.inference.likelihood import Likelihood
from epident.model.lowering import contacts
from epident.model.routes import SurveyRoute
from epident.simulation import Simulator

SEEDS = range(int(os.environ.get("EPIDENT_RANDOM_STUDIES", "24")))
TIMES = np.array([0.0, 1.3, 2.7, 4.4, DURATION])

# By Bonferroni, right code fails somewhere in this file with a chance of about 1 in 1,000.
_FIGURES = len(SEEDS) * 2 * 3 * len(TIMES) * 4
MOST_ERRORS = stats.t.isf(0.001 / 2 / _FIGURES, BATCHES - 1)


def _fixed_but(study, free=()):
    values = {p.name: p.value for p in study.parameters if p.name not in free}
    return study.with_values(values, fix=True)


def _state_error(study, paths):
    cohort = study.cohort
    is_there = (cohort.entry[:, None] <= TIMES) & (cohort.exit[:, None] >= TIMES)
    is_in = ((paths[..., None] <= TIMES).sum(axis=2) % 4)[..., None] == np.arange(4)
    truth = exact.state_probabilities(study, TIMES)
    return errors(is_in[:, is_there], truth[is_there]).max()


def _snapshots(study, seed):
    posterior = sample_posterior(_fixed_but(study), seed, Stopping(chains=2, iterations=40_000))
    assert posterior.converged
    return posterior.snapshots


def _score_error(study, snapshots, rng):
    """Fisher's identity, along one direction: the mean score is the exact likelihood's slope."""
    parameters, likelihood, some = study.parameters, Likelihood(study), snapshots.thinned(2000)
    values = parameters.stated_values()
    point, step = parameters.to_point(values), 1e-4 * rng.normal(size=len(parameters.free))
    up, down = (exact.log_likelihood(study, parameters.to_values(point + s)) for s in (step, -step))
    scores = [
        likelihood.load(values, *one).score() for one in zip(some.paths, some.traits, strict=True)
    ]
    return errors(scores @ step / 1e-4, (up - down) / 2e-4)


@pytest.fixture(params=SEEDS)
def seed(request, monkeypatch):
    """With an odd one, even the smallest group goes by head counts, as a large one does."""
    if request.param % 2:
        monkeypatch.setattr(contacts, "LARGEST_LISTED_GROUP", 1)
    return request.param


def test_the_sampler_follows_the_exact_posterior(seed):
    study = random_outbreak(seed).study
    snapshots = _snapshots(study, seed)
    assert _state_error(study, snapshots.paths) < MOST_ERRORS
    assert _score_error(study, snapshots, np.random.default_rng(seed)) < MOST_ERRORS
    if study.disease.has_asymptomatic:
        assert errors(snapshots.traits, exact.asymptomatic_probabilities(study)).max() < MOST_ERRORS


def test_the_simulator_follows_the_exact_law(seed):
    plan, rng = random_plan(seed), np.random.default_rng(seed)
    # Having no record of an event is data, which the exact engine would condition on.
    channels = (replace(e, complete=()) if e.name == "cases" else e for e in plan.evidence)
    plan = replace(plan, evidence=tuple(channels))
    simulator, values = Simulator(plan), plan.parameters.stated_values()
    paths = np.full((400, plan.size, 128), np.inf)
    for row in paths:
        drawn = simulator.simulate_history(values, rng).paths
        row[:, : drawn.shape[1]] = drawn
    assert _state_error(plan, paths) < MOST_ERRORS


@pytest.mark.parametrize("seed", SEEDS[::6])
def test_a_free_parameter_follows_the_exact_posterior(seed):
    study = random_outbreak(seed).study
    name = str(np.random.default_rng(seed).choice(study.parameters.free_names))
    study = _fixed_but(study, [name])
    posterior = sample_posterior(study, seed, Stopping(ess=1000, chains=2))
    assert (
        errors(posterior.draws[name].ravel(), exact.posterior_moments(study)[name][0]) < MOST_ERRORS
    )


def test_the_comparison_catches_a_wrong_value():
    """Some outbreaks hardly depend on the value, or leave nothing to sample."""
    caught = []
    for seed in range(8):
        study = random_outbreak(seed).study
        wrong = study.with_values({"gamma": 1.5 * study.parameters["gamma"].value})
        caught.append(_state_error(study, _snapshots(wrong, seed).paths) > MOST_ERRORS)
    assert np.mean(caught) >= 0.5


def test_the_generator_reaches_the_whole_model():
    plans = [random_plan(seed) for seed in range(60)]
    routes = [route for plan in plans for route in plan.routes]
    surveys = [route for route in routes if isinstance(route, SurveyRoute)]
    assert len({plan.disease.course for plan in plans}) == 4
    assert len({type(route) for route in routes}) == 3
    assert len({route.links.form for route in routes if getattr(route, "links", None)}) == 4
    assert len({route.reporting for route in surveys}) == 3
    assert len({effect.target for plan in plans for effect in plan.disease.effects}) == 4
