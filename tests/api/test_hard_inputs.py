"""Extreme studies get the exact engine's answer from every verb, or a clear message."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from information_plans import deviations, estimate
from monte_carlo import MOST_ERRORS, agrees

import epident
from epident import exact
from epident.files import vary_study
from epident.inference.bayes import sample_posterior
from epident.simulation import Simulator

QUIET = {"seed": 1, "jobs": 1, "progress": False}
TIMES = np.array([0.5, 3.0, 6.0])
PERFECT = {"p_0": 0, "p_E": 0, "p_I": 1, "s": 1, "c": 1}


def _fixed(value):
    return {"value": value, "fixed": True}


def _plan(people=3, every=2.0, **changes):
    """SEIR on a survey route, with every parameter fixed."""

    def fixed(**values):
        return {name: _fixed(changes.get(name, value)) for name, value in values.items()}

    survey = fixed(beta=0.9, eta=0.4, tau=0.6, s=0.9, c=0.9) | {"every": every}
    symptoms = fixed(p_0=0.05, p_E=0.4, p_I=0.9) | {"every": every}
    disease = fixed(xi=0.1, kappa=0.8, gamma=0.4, initial_E=0.1, initial_I=0.2)
    return {
        "study": {"people": people, "start": 0, "end": 6},
        "disease": {"course": "SEIR"} | disease,
        "routes": {"contacts": {"kind": "survey", "rates": "constant"} | survey},
        "evidence": {"symptoms": {"kind": "reports"} | symptoms},
    }


EXTREMES = {
    "no cases": _plan(xi=1e-7, beta=1e-7, initial_E=0, initial_I=0),
    "everyone ill at once": _plan(xi=50.0),
    "one person": _plan(people=1),
    "one round": _plan(every=6.0),
    "2,000 rounds": _plan(people=2, every=0.003),
    "perfect tests": _plan(**PERFECT),
    "no time latent": _plan(kappa=1e6),
    "links that flicker": _plan(eta=40, tau=60),
    "all but certain infection": _plan(beta=1e4),
}


@cache
def _seen(name):
    return epident.simulate(EXTREMES[name], **QUIET).study


def _is_in_state(paths):
    return (paths[..., None] <= TIMES).sum(axis=2)[..., None] == np.arange(4)


def _freed(study, name):
    return vary_study(study, {name: {"fixed": False}})


@pytest.mark.parametrize("name", EXTREMES)
def test_simulated_outbreaks_follow_the_exact_law(name):
    plan, rng = epident.build_study(EXTREMES[name]), np.random.default_rng(1)
    simulator, values = Simulator(plan), plan.parameters.stated_values()
    paths = np.array([simulator.simulate_history(values, rng).paths for _ in range(600)])
    assert agrees(_is_in_state(paths), exact.state_probabilities(plan, TIMES))


@pytest.mark.parametrize("name", EXTREMES)
def test_the_posterior_is_the_exact_one(name):
    study = _seen(name)
    if name == "links that flicker":  # faster than the other verbs can be tested at
        study = study.with_values({"contacts.eta": 4e3, "contacts.tau": 6e3})
    posterior = sample_posterior(study, 1)
    assert posterior.converged
    assert agrees(_is_in_state(posterior.snapshots.paths), exact.state_probabilities(study, TIMES))


@pytest.mark.parametrize("name", EXTREMES)
def test_the_maximum_is_the_exact_one(name):
    """There is an estimate at the exact peak, unless an end of the range is about as high."""
    study = _freed(_seen(name), "gamma")
    fit = epident.fit(study, method="mle", ess=25, **QUIET)
    row = fit.summary.loc["gamma"]

    def height(gamma):
        return exact.log_likelihood(study.with_values({"gamma": gamma}))

    best = max(height(gamma) for gamma in (0.01, 0.1, 0.3, 1, 3, 100))
    assert fit.converged
    if row["verdict"] == "not determined":
        assert max(height(1e-4), height(1e4)) > best - 0.1
    else:
        # Three Monte Carlo errors, each at most a fifth of a standard error, cost this much.
        assert height(min(row["estimate"], 1e4)) > best - (3 / 5) ** 2 / 2


@pytest.mark.parametrize("name", [name for name in EXTREMES if name != "2,000 rounds"])
def test_the_information_is_the_exact_one(name):
    plan = _freed(epident.build_study(EXTREMES[name]), "gamma")
    gap = deviations(estimate(plan, 100).matrices.observed, exact.expected_information(plan))
    assert abs(gap) < MOST_ERRORS


def test_a_plan_with_no_cases_is_said_to_tell_nothing():
    plan = _freed(epident.build_study(EXTREMES["no cases"]), "gamma")
    found = epident.information(plan, time_limit=1e-9, **QUIET)
    assert found.summary.loc["gamma", "verdict"] == "not identifiable"
    assert "nan" not in found.report().lower().split()


def test_2000_perfect_rounds_tell_as_much_as_exact_times():
    """An exponential period that is seen until it ends gives 1 for the log of its rate."""
    plan = _plan(people=1, every=0.003, **PERFECT) | {"routes": {}}
    plan["study"]["index_cases"], plan["disease"]["gamma"] = 1, 0.4
    observed = estimate(epident.build_study(plan), 100).matrices.observed
    assert abs(deviations(observed, 1 - np.exp(-0.4 * 6))) < MOST_ERRORS


def _tied(infectious, removed, resolution, **disease):
    """Three people in one home, of whom the first is an index case."""
    times = pd.DataFrame({"person": [1, 2, 3], "infectious": infectious, "removed": removed})
    cases = {"kind": "events", "file": times, "resolution": resolution}
    cases |= {"complete": ["infectious", "removed"]} | {k: k for k in ("infectious", "removed")}
    return epident.build_study(
        **{"people": 3, "start": 0, "end": 6, "index_cases": 1},
        disease={"course": "SIR", "xi": _fixed(0.1), "gamma": _fixed(0.4)}
        | {"initial_I": _fixed(0)}
        | disease,
        routes={"home": {"kind": "group"}},
        evidence={"cases": cases},
    )


@pytest.mark.parametrize("resolution", [0, 1])
def test_tied_times_give_the_exact_estimates(resolution):
    """Two fall ill at the very time that their only contact recovers, and recover together."""
    study = _tied([None, 2, 2], [2, 4, 4], resolution)
    draws = epident.fit(study, **QUIET).draws["home.beta"]
    assert agrees(draws, exact.posterior_moments(study)["home.beta"][0])
    row = epident.fit(study, method="mle", **QUIET).summary.loc["home.beta"]
    expected = exact.maximum_likelihood(study).estimate["home.beta"]
    assert abs(row["estimate"] - expected) <= MOST_ERRORS * row["mcse"] + 1e-3


@pytest.mark.parametrize("method", ["bayes", "mle"])
def test_a_tie_that_nothing_could_explain_gets_a_message(method):
    """Neither of two who fall ill at once can have infected the other."""
    study = _tied([None, 3, 3], [2, 4, 4], 0, xi=_fixed(0))
    with pytest.raises(epident.InputError, match="impossible"):
        epident.fit(study, method=method, **QUIET)


@pytest.mark.parametrize("method", ["bayes", "mle"])
@pytest.mark.parametrize("answer", [0, 1])
def test_nobody_ill_or_everybody_gives_a_whole_report(answer, method):
    said = pd.DataFrame(
        {"person": np.repeat(range(1, 7), 3), "time": [2, 4, 6] * 6, "value": answer}
    )
    test = {"kind": "reports", "file": said, "p_0": _fixed(0), "p_I": _fixed(1)}
    settings = {
        "study": {"people": 6, "start": 0, "end": 6},
        "disease": {"course": "SIR"},
        "routes": {"all": {"kind": "group"}},
        "evidence": {"test": test},
    }
    fit = epident.fit(settings, method=method, **QUIET)
    assert fit.converged
    assert (fit.states["I"] == answer).all()
    if method == "bayes":
        assert np.isfinite(fit.summary[["estimate", "lower", "upper"]]).all(axis=None)
    else:
        assert fit.summary["verdict"].iloc[:4].isin(["on a boundary", "not determined"]).all()
    assert "nan" not in fit.report().lower().split()


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"gama": 1}, "no parameter 'gama'"),
        ({"gamma": -1}, "from 0 up"),
        ({"initial_I": 2}, "to 1"),
    ],
)
def test_other_values_are_checked(values, words):
    disease = {"course": "SIR", "xi": 0.1, "gamma": 0.3, "initial_I": 0.1}
    study = epident.build_study(people=3, start=0, end=5, disease=disease)
    with pytest.raises(epident.InputError, match=words):
        study.with_values(values)
