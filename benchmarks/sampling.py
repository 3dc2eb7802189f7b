"""The worst parameter's effective draws per CPU second, warm-up included, on fresh data sets."""

import statistics
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from epident.files import read_study
from epident.inference.augmented import augmented_samplers
from epident.inference.bayes import Stopping, collapsed_samplers, sample_posterior
from epident.inference.mle.fitting import maximise_likelihood
from epident.simulation import simulate

CASES = Path(__file__).parents[1] / "tests" / "cases"
FIRST_SEED = 301  # nothing was tuned on these
BRIEFLY = Stopping(ess=100, seconds=120, rhat=1.05)


def study_for(case, seed):
    """A regime gives a fresh data set for each seed; a case with data is only fitted afresh."""
    if (CASES / case).is_dir():
        return read_study(CASES / case / "study.toml")
    plan = read_study(CASES / "reference" / f"{case}.toml")
    return simulate(plan, np.random.default_rng(seed)).study


def compile_for(study, samplers=collapsed_samplers):
    for sampler in samplers(study, [np.random.default_rng(0)]):
        sampler.start(0)
        sampler.warm_up(1, lambda: False)
        sampler.advance(1, 0, 1)


def speed(study, seed, samplers=collapsed_samplers, stopping=None):
    compile_for(study, samplers)
    began, stopping = time.process_time(), stopping or Stopping()
    posterior = sample_posterior(study, seed, stopping, samplers=samplers)
    seconds = time.process_time() - began
    ess = min(posterior.diagnostics[name].ess for name in study.parameters.free_names)
    found = posterior.diagnostics.values()
    return (
        ess / seconds,
        seconds,
        all(d.ess >= stopping.ess and d.rhat <= stopping.rhat for d in found),
    )


def run(case, seeds=5, *, baseline=False, limit=None):
    """With `baseline`, the papers' sampler gets the same data, and stops by BRIEFLY.

    A `limit` in seconds takes the place of both samplers' own.
    """
    usual, brief = (replace(one, seconds=limit or one.seconds) for one in (Stopping(), BRIEFLY))
    ours, theirs = [], []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        study = study_for(case, seed)
        ours.append(speed(study, seed, stopping=usual))
        if baseline:
            theirs.append(speed(study, seed, augmented_samplers, brief))
    rates, seconds, converged = zip(*ours, strict=True)
    row = {
        "work": f"fit {case}",
        "ESS/s": statistics.median(rates),
        "each": " ".join(f"{rate:.3g}" for rate in rates),
        "CPU seconds": statistics.median(seconds),
        "CPU seconds of each": " ".join(f"{one:.3g}" for one in seconds),
        "converged": f"{sum(converged)} of {seeds}",
    }
    if baseline:
        their_rates, _, converged = zip(*theirs, strict=True)
        row["the papers' sampler"] = " ".join(f"{rate:.3g}" for rate in their_rates)
        row["which converged"] = f"{sum(converged)} of {seeds}"
        row["times as fast"] = statistics.median(np.divide(rates, their_rates))
    return [row]


def maximum_likelihood(case, seeds=5):
    """On the data sets that `run` fits."""
    seconds, settled = [], 0
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        study = study_for(case, seed)
        speed(study, seed, stopping=Stopping(seconds=0))  # compiled before the clock starts
        began = time.process_time()
        settled += maximise_likelihood(study, seed, Stopping(100)).maximum.is_settled
        seconds.append(time.process_time() - began)
    each = " ".join(f"{one:.3g}" for one in seconds)
    row = {"work": f"maximum likelihood, {case}", "CPU seconds": statistics.median(seconds)}
    return [row | {"each": each, "converged": f"{settled} of {seeds}"}]
