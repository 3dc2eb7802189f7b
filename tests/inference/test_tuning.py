"""What warm-up fits to a study. None of it changes the posterior, so other tests cannot see it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from epident.files import build_study
from epident.inference import link_guides
from epident.inference.chain import Chain
from epident.inference.collapsed import CollapsedSampler
from epident.inference.likelihood import Likelihood
from epident.kernels.moves.layout import REDRAW, TRAJECTORY
from epident.simulation import simulate

ZERO, ONE = ({"value": value, "fixed": True} for value in (0, 1))
SURVEY = {"kind": "survey", "every": 1.5, "beta": 0.1, "s": 0.85, "c": 0.9}


def _simulated(people, route, xi=0.05):
    plan = build_study(
        {
            "study": {"people": people, "start": 0, "end": 12},
            "disease": {"course": "SIR", "xi": xi, "gamma": 0.35, "initial_I": 0.02},
            "routes": {"met": route},
            "evidence": {"test": {"kind": "reports", "every": 1, "p_0": 0.01, "p_I": 0.9}},
        }
    )
    return simulate(plan, np.random.default_rng(1))


def _warm(study):
    sampler = CollapsedSampler(study, np.random.default_rng(2))
    sampler.start(0)
    sampler.warm_up(1, lambda: True)
    return sampler


@pytest.mark.parametrize(
    "links",
    [
        {"rates": "static", "density": ONE},
        {"rates": "constant", "eta": 0.5, "tau": ZERO},
        {
            "rates": "constant",
            "eta": 0.1,
            "tau": 0.7,
            "c": {"value": 1 - 1e-5, "prior": "beta(1e5, 1)"},
        },
    ],
)
def test_trajectories_move_where_false_reports_are_unseen_or_known(links):
    sampler = _warm(_simulated(20, SURVEY | links).study)
    chain = sampler.chain
    chain.mover.counts[:] = 0
    sampler.advance(100, 0, 1000)
    assert chain.mover.counts[TRAJECTORY, 1] > 40
    assert not chain.hamiltonian.knees[chain.hamiltonian.survey >= 0].any()


@pytest.mark.parametrize("thin_above", [100, 1000])
@pytest.mark.parametrize("first_exit", [1.0, 12.0])
def test_link_losses_are_what_illness_does_to_the_likelihood(first_exit, thin_above, monkeypatch):
    monkeypatch.setattr(link_guides, "_TRUST", 1.0)
    people = pd.DataFrame({"person": range(240), "exit": np.resize([12.0, first_exit], 240)})
    rates = {"rates": "illness", "eta_HH": 0.012, "eta_HI": 0.003, "eta_II": 0.05}
    rates |= {"tau_HH": 0.3, "tau_HI": 0.5, "tau_II": 0.1}
    run = _simulated(people, SURVEY | rates | {"beta": ZERO, "c": 0.999}, xi=0.005)
    values = run.study.parameters.stated_values()
    likelihood = Likelihood(run.study, thin_above=thin_above).load(values, run.history.paths)
    unlinked = Likelihood(replace(run.study, routes=())).load(values)
    likelihood.log_density()
    assert (likelihood.thinner is not None) == (thin_above < 240)
    losses, heights = link_guides.link_losses(likelihood, 12)[0], []
    for onset in (-np.inf, *range(1, 12), np.inf):
        for one in (likelihood, unlinked):
            one.state.paths[:], one.state.paths[0, :2] = np.inf, onset
        heights.append(likelihood.log_density() - unlinked.log_density())
    # A thinned slate's head count includes the person, which adds at most 0.05.
    assert losses == pytest.approx(np.diff(heights), abs=0.05 if likelihood.thinner else 1e-5)


def test_those_who_always_test_negative_are_spared():
    run = _simulated(400, {"kind": "group", "size": 4, "beta": 0.1}, xi=0.005)
    visits, answers = _warm(run.study).chain.mover.visits, run.study.evidence[0].answers
    positives = np.bincount(answers.person, answers.value)
    assert visits[positives == 0].mean() < 0.5
    assert (visits[positives > 2] == 1).all()


def _share_of_redraws_taken(chain):
    chain.mover.counts[:] = 0
    chain.sweep(40)
    tried, taken = chain.mover.counts[REDRAW]
    return taken / tried


def test_guides_do_not_depend_on_the_values_that_they_first_meet():
    run = _simulated(60, SURVEY | {"rates": "constant", "beta": 0.6, "eta": 0.02, "tau": 0.3})
    values, shares = run.study.parameters.stated_values(), []
    far = np.where([p.name == "met.eta" for p in run.study.parameters], values / 100, values)
    for first in (values, far):
        chain = Chain(run.study, np.random.default_rng(2)).load(values, run.history.paths)
        chain.tune_guides()
        chain.load(first).sweep()
        shares.append(_share_of_redraws_taken(chain.load(values)))
    assert min(shares) > 0.7
    assert shares[1] == pytest.approx(shares[0], abs=0.05)
