"""The information in one data set."""

from dataclasses import replace

import numpy as np
from information_plans import constant_exposure, deviations, fixed, households

import epident
from epident.exact import log_likelihood
from epident.identifiability import in_hand
from epident.identifiability.in_hand import information_in_hand
from epident.model.posterior import Snapshots
from epident.report.information.in_hand import in_hand_section
from epident.simulation import simulate


def test_it_is_the_curvature_of_the_exact_likelihood():
    run = simulate(households(3, every=1), np.random.default_rng(1))
    parameters = run.study.parameters
    values = parameters.stated_values()
    point, moves = parameters.to_point(values), 1e-3 * np.eye(3)

    def at(move):
        return log_likelihood(run.study, parameters.to_values(point + move))

    exact = [[at(a - b) + at(b - a) - at(a + b) - at(-a - b) for a in moves] for b in moves]
    parts = values, run.history.paths, run.history.is_asymptomatic
    starts = Snapshots(*(np.array([part] * 200) for part in parts))
    matrices = information_in_hand(run.study, values, starts, seed=1).matrices
    assert np.abs(deviations(matrices.observed, np.array(exact) / 4e-6)).max() < 4
    assert deviations(matrices.given_epidemic, np.array(exact) / 4e-6).max() > 4


def test_a_fit_warns_of_what_its_data_cannot_tell_apart():
    run = simulate(constant_exposure(), np.random.default_rng(1))
    fit = epident.fit(run.study, seed=1, jobs=1, ess=50, progress=False)
    assert fit.information.profiles["xi"].verdict == "not identifiable"
    assert np.isfinite(fit.information.profiles["test.p_0"].se)
    assert any("only xi + 2 * all.beta" in warning for warning in fit.page().warnings)


def test_a_converged_posterior_settles_what_noise_hides(monkeypatch):
    """With exact times the curvature has no noise of its own, so it is the right answer."""
    exact = {"kind": "events", "complete": ["infectious", "removed"], "resolution": 0}
    disease = {"course": "SIR", "gamma": fixed(0.3), "initial_I": fixed(0)}
    disease["xi"] = {"value": 0.1, "prior": "lognormal(-2.3, 0.3)"}
    plan = epident.build_study(people=40, start=0, end=10, disease=disease, evidence={"c": exact})
    run = simulate(plan, np.random.default_rng(1))
    sample = epident.fit(run.study, seed=1, jobs=1, ess=2000, progress=False).sample
    curvature = in_hand.posterior_information(sample, 1).profiles["xi"].information
    pool = in_hand.pool_batches

    def noisily(batches):
        louis = pool(batches)
        noise = np.resize([1e3, -1e3], louis.informations.shape)
        return replace(louis, informations=louis.informations + noise)

    monkeypatch.setattr(in_hand, "pool_batches", noisily)
    analysis = in_hand.posterior_information(sample, 1)
    profile = analysis.profiles["xi"]
    assert abs(profile.information - curvature) < 4 * profile.error < curvature / 4
    assert "†" in in_hand_section(analysis).blocks[1].rows[0][2]
    unconverged = replace(sample, wanted_ess=1e9)
    assert in_hand.posterior_information(unconverged, 1).profiles["xi"].is_unclear
