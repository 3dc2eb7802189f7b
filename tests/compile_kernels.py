"""Compile the kernels on two cores, so that parallel tests do not each compile the same ones.

The two processes share what they have in common through Numba's cache.
"""

from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import epident
from epident.inference.augmented import AugmentedSampler
from epident.inference.histories import draw_history
from epident.inference.likelihood import Likelihood

CASES = Path(__file__).parent / "cases"


def fit_briefly(case):
    return epident.fit(CASES / case, seed=1, jobs=1, ess=20, time_limit=0.01)


def the_sampler_of_surveyed_networks():
    fit_briefly("exact/free.toml")


def all_the_rest():
    outbreak, rng = epident.simulate(CASES / "exact/plan.toml", seed=1), np.random.default_rng(1)
    fit_briefly("static_sir/study.toml").report()
    study, paths = outbreak.study, outbreak.history.paths
    values = study.parameters.stated_values()
    epident.complete_data(outbreak).score(values)
    draw_history(Likelihood(study).load(values, paths), rng)
    sampler = AugmentedSampler(study, rng)
    sampler.load(values, paths)
    sampler.advance(1, 0, 1)


if __name__ == "__main__":
    with ProcessPoolExecutor(2) as pool:
        for done in [pool.submit(the_sampler_of_surveyed_networks), pool.submit(all_the_rest)]:
            done.result()
