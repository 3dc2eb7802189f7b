"""Known answers, and the places where a sampler can go wrong without showing it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from monte_carlo import MOST_ERRORS, agrees, errors

from epident.files import build_study, read_study, vary_study
from epident.inference import collapsed
from epident.inference.bayes import Stopping, sample_posterior
from epident.inference.likelihood import Likelihood
from epident.model.errors import InputError
from epident.model.lowering import slates
from epident.simulation import Simulator, simulate

CASES = Path(__file__).parents[1] / "cases"


def _fixed(value):
    return {"value": value, "fixed": True}


def _in_order(posterior, name):
    return posterior.draws[name].ravel()


def test_three_people_with_two_free_parameters():
    expected = json.loads((CASES / "exact/expected.json").read_text())["free"]
    posterior = sample_posterior(read_study(CASES / "exact/free.toml"), 1, Stopping(ess=4000))
    for name, moments in expected.items():
        draws = _in_order(posterior, name)
        assert agrees(draws, moments["mean"])
        assert agrees((draws - moments["mean"]) ** 2, moments["sd"] ** 2)


def test_static_sir():
    posterior = sample_posterior(read_study(CASES / "static_sir/study.toml"), 1, Stopping(ess=1000))
    assert posterior.converged
    stated = {"links.beta": (0.109, 0.020), "xi": (0.0115, 0.0055), "gamma": (0.294, 0.053)}
    for name, (mean, sd) in stated.items():
        draws = _in_order(posterior, name)
        assert agrees(draws, mean)
        assert agrees((draws - mean) ** 2, sd**2)


def test_hidden_network_with_its_long_tail():
    posterior = sample_posterior(read_study(CASES / "hidden_network/study.toml"), 1, jobs=2)
    assert posterior.converged
    beta, density, kappa = (
        _in_order(posterior, n) for n in ("contacts.beta", "contacts.density", "kappa")
    )
    below = np.column_stack([beta < 0.31, beta < 2.0, density < 0.047, density < 0.3, kappa < 0.46])
    assert agrees(below, np.array([0.5, 0.975, 0.5, 0.92, 0.5]))
    assert agrees(_in_order(posterior, "gamma"), 0.272)


def _closed_cohort(route, index_cases=1, initial=0):
    """Forty people, no infection from outside, and two answers that hardly say anything."""
    answers = pd.DataFrame({"person": [7, 8], "time": [6.0, 6.0], "value": [1, 0]})
    chances = {"p_0": _fixed(0.3), "p_I": _fixed(0.6)}
    disease = {"course": "SIR", "xi": _fixed(0), "gamma": _fixed(0.4), "initial_I": _fixed(initial)}
    return build_study(
        {
            "study": {"people": 40, "start": 0, "end": 30}
            | ({"index_cases": 1} if index_cases else {}),
            "disease": disease,
            "routes": {"contacts": route},
            "evidence": {"symptoms": {"kind": "reports", "file": answers} | chances},
        }
    )


def _chance_of_a_large_outbreak(study):
    """By weighing outbreaks drawn from the prior, with its standard error."""
    simulator, rng, values = (
        Simulator(study),
        np.random.default_rng(0),
        study.parameters.stated_values(),
    )
    is_large, weights = np.empty((2, 6000))
    for k in range(len(weights)):
        history = simulator.simulate_history(values, rng)
        yes = np.where(history.states_at(np.array([6.0]))[6:8, 0] == 2, 0.6, 0.3)
        is_large[k], weights[k] = (history.paths[:, 0] < np.inf).sum() > 15, yes[0] * (1 - yes[1])
    chance = weights @ is_large / weights.sum()
    return chance, np.linalg.norm(weights * (is_large - chance)) / weights.sum()


NEAR_STATIC = {"kind": "survey", "rates": "constant", "eta": _fixed(0.002), "tau": _fixed(0.01)}


@pytest.mark.parametrize(
    ("route", "index_cases", "initial"),
    [
        (NEAR_STATIC | {"beta": _fixed(0.35)}, 1, 0),
        ({"kind": "group", "beta": _fixed(0.03)}, 1, 0),
        ({"kind": "group", "beta": _fixed(0.04)}, 0, 0.02),
    ],
)
def test_a_closed_cohort_weighs_small_and_large_outbreaks_rightly(route, index_cases, initial):
    study = _closed_cohort(route, index_cases, initial)
    chance, error = _chance_of_a_large_outbreak(study)
    assert 0.15 < chance < 0.85  # both modes matter
    posterior = sample_posterior(study, 1)
    assert posterior.converged
    is_large = _in_order(posterior, "people_infected") > 15
    own_error = abs(is_large.mean() - chance) / errors(is_large, chance)
    assert abs(is_large.mean() - chance) < MOST_ERRORS * np.hypot(error, own_error)


def test_without_leaps_the_chains_show_that_they_are_stuck(monkeypatch):
    monkeypatch.setattr(collapsed, "is_nearly_closed", lambda _: False)
    study = _closed_cohort({"kind": "group", "beta": _fixed(0.06)})
    assert not sample_posterior(study, 1, Stopping(seconds=3)).converged


def test_two_thousand_rounds_do_not_underflow():
    plan = vary_study(
        read_study(CASES / "reference/high.toml"),
        {"study.people": 4, "contacts.every": 0.015, "contacts.c": 0.6},
    )
    simulation = simulate(plan, np.random.default_rng(0))
    values = plan.parameters.stated_values()
    density, score = (
        Likelihood(simulation.study).load(values, simulation.history.paths).log_density_and_score()
    )
    assert -np.inf < density < -5000
    assert np.isfinite(score).all()


def test_nor_do_they_overflow_on_a_thinned_slate(monkeypatch):
    monkeypatch.setattr(slates, "_THIN_SHARE", 2.0)
    plan = vary_study(
        read_study(CASES / "reference/high.toml"),
        {"study.people": 4, "contacts.every": 0.015, "contacts.c": 0.4, "contacts.s": 0.99}
        | {"contacts.eta_HH": 1.0, "contacts.tau_HH": 0.01},
    )
    simulation = simulate(plan, np.random.default_rng(0))
    assert len(slates.reported_pairs(simulation.study)) == 6  # so that thinning leaves none out
    full, thinned = (
        Likelihood(simulation.study, thin_above=limit)
        .load(plan.parameters.stated_values(), simulation.history.paths)
        .log_density_and_score()
        for limit in (4, 0)
    )
    assert thinned[0] == pytest.approx(full[0])
    assert thinned[1] == pytest.approx(full[1])


def _pair(disease, routes, evidence, **head):
    study = {"people": 3, "start": 0, "end": 10} | head
    disease = {"course": "SIR", "initial_I": _fixed(0)} | disease
    return build_study({"study": study, "disease": disease, "routes": routes, "evidence": evidence})


def _events(*rows, complete=()):
    table = pd.DataFrame(rows, columns=["person", "event", "earliest", "latest"])
    return {
        "records": {"kind": "events", "file": table, "complete": list(complete), "resolution": 0}
    }


def _log(*pairs):
    return {"links": {"kind": "log", "file": pd.DataFrame(pairs, columns=["person_a", "person_b"])}}


def test_a_case_with_no_possible_source_is_named():
    study = _pair(
        {"xi": _fixed(0)}, _log((1, 2)), _events((3, "removed", 5.5, 5.5)), index_cases=[1]
    )
    with pytest.raises(InputError, match=r"impossible.*person '3' must have been infected"):
        sample_posterior(study, 0)


def test_a_source_that_nobody_saw_is_found():
    events = _events((1, "removed", 0.2, 0.2), (3, "infected", 9.5, 9.5))
    study = _pair({"xi": _fixed(0)}, _log((1, 2), (2, 3)), events, index_cases=[1])
    paths = sample_posterior(study, 0).snapshots.paths
    assert (paths[:, 1, 0] <= 0.2).all()
    assert (paths[:, 1, 2] >= 9.5).all()


def test_records_out_of_order_are_named():
    events = _events((2, "infected", 6.5, 6.5), (2, "removed", 4.5, 4.5))
    with pytest.raises(InputError, match=r"'2'"):
        sample_posterior(_pair({}, _log((1, 2)), events), 0)


def test_a_perfect_test_that_turns_positive_twice_is_named():
    answers = pd.DataFrame({"person": 2, "time": [2.0, 4.0, 6.0], "value": [1, 0, 1]})
    test = {"test": {"kind": "reports", "file": answers, "p_0": _fixed(0), "p_I": _fixed(1)}}
    with pytest.raises(InputError, match=r"person '2' \(test says yes at 2; test says no at 4"):
        sample_posterior(_pair({}, _log((1, 2)), test), 0)


def test_a_static_link_that_a_perfect_survey_sees_once_is_named():
    met = pd.DataFrame({"time": [5.0], "person_a": [1], "person_b": [3]})
    survey = {"kind": "survey", "rates": "static", "file": met, "took_part": "everyone", "every": 5}
    with pytest.raises(InputError, match=r"contacts says of '1' and '3'"):
        sample_posterior(_pair({}, {"contacts": survey | {"s": _fixed(1), "c": _fixed(1)}}, {}), 0)
