"""How long the reference cohort's standard errors take to be good to 10%, on all the cores."""

import math
import statistics
import time

from commands import CASES

import epident
from epident.api.options import choose_jobs
from epident.identifiability.estimator import DEFAULT_PRECISION, Estimator, refine
from epident.identifiability.replicates import Sampling, score_replicate
from epident.running import Runner


def worst_error(estimate):
    """Of any parameter's standard error, as a share of it. An infinite one has none."""
    profiles = [estimate.profiles[name] for name in estimate.study.parameters.free_names]
    return max(p.se_error / p.se if p.se_error > 0 else math.inf for p in profiles)


def until_precise(study, seed):
    estimator = Estimator(study, seed)
    with Runner(jobs=choose_jobs(None)) as runner:
        refine([estimator], runner)
        while not estimator.is_done and worst_error(estimator.estimate) > DEFAULT_PRECISION:
            refine([estimator], runner)


def until_settled(study, seed):
    """The verb goes on from there while a verdict is in doubt."""
    epident.information(study, seed=seed, progress=False)


def run(seeds=5):
    study = epident.read_study(CASES / "reference" / "high.toml")
    score_replicate(study, 0, 0, Sampling())  # loads or compiles the kernels
    rows = []
    for goal, work in (("errors good to 10%", until_precise), ("verdicts settled", until_settled)):
        seconds = []
        for seed in range(1, seeds + 1):
            began = time.perf_counter()
            work(study, seed)
            seconds.append(time.perf_counter() - began)
        row = {"work": f"information, {goal}", "seconds": statistics.median(seconds)}
        rows.append(row | {"each": " ".join(f"{one:.3g}" for one in seconds)})
    return rows
