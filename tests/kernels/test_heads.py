"""The tree of head counts against plain counting, after a sampler has moved people about in it."""

import numba
import numpy as np
import pandas as pd
import pytest

from epident.files import build_study
from epident.inference.chain import Chain
from epident.inference.starting import start_chain
from epident.kernels.arrays import STATES
from epident.kernels.heads import heads_at
from epident.kernels.references import by_reference
from epident.simulation import simulate

DAYS, PEOPLE = 12, 60


@numba.njit(_nrt=False)
def _heads_at(model, heads, time, found):
    heads_at(by_reference(model), by_reference(heads), time, found)


def _swept_chain(course, rng):
    entry, exit_ = rng.choice([0, 0, 2, 3.3], PEOPLE), rng.choice([DAYS, DAYS, 7, 9.1], PEOPLE)
    rates = {"eta_HH": 0.02, "eta_HI": 0.005, "eta_II": 0.05, "tau_HH": 1, "tau_HI": 1, "tau_II": 1}
    periods = {"kappa": 0.7} if "E" in course else {}
    plan = build_study(
        {
            "study": {
                "people": pd.DataFrame({"person": range(PEOPLE), "entry": entry, "exit": exit_}),
                "start": 0,
                "end": DAYS,
            },
            "disease": {"course": course, "xi": 0.1, "gamma": 0.5, "initial_I": 0.1} | periods,
            "routes": {"met": {"kind": "log", "rates": "illness", "beta": 0.3} | rates},
            "evidence": {"test": {"kind": "reports", "every": 3, "p_0": 0.05, "p_I": 0.8}},
        }
    )
    chain = Chain(simulate(plan, rng).study, rng)
    start_chain(chain)
    chain.sweep(20)
    return chain, entry[:, None], exit_[:, None]


@pytest.mark.parametrize("course", ["SIR", "SIS"])
def test_counts_and_times_spent_are_those_of_the_paths(course):
    rng = np.random.default_rng(1)
    chain, entry, exit_ = _swept_chain(course, rng)
    paths, found = chain.state.paths, np.empty(2 * STATES)
    edges = np.hstack([entry, paths.clip(entry, exit_)])
    states = np.arange(paths.shape[1]) % STATES
    for time in (0.0, 2.0, 3.3, 7.0, *rng.uniform(0, DAYS, 30)):
        _heads_at(chain.model, chain.state.heads, time, found)
        is_in = (edges[:, :-1] <= time) & (time < edges[:, 1:])
        spent = np.diff(edges.clip(max=time))
        counted = [np.bincount(states, one.sum(axis=0)) for one in (is_in, spent)]
        assert found == pytest.approx(np.concatenate(counted), abs=1e-9)
