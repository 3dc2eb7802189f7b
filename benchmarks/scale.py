"""How the cost of a fit grows with the cohort."""

import time
from functools import partial

import numpy as np
import pandas as pd
from sampling import CASES, compile_for

from epident.files import build_study, read_study, vary_study
from epident.inference.bayes import Stopping, sample_posterior
from epident.inference.collapsed import CollapsedSampler
from epident.simulation import simulate


def survey_study(people):
    """The high regime with a mean degree of 4, and one false report a person a round."""
    plan = read_study(CASES / "reference" / "high.toml")
    etas = [name for name in plan.parameters.free_names if ".eta" in name]
    changes = {name: plan.parameters[name].value * 99 / (people - 1) for name in etas}
    changes |= {"study.people": people, "contacts.c": 1 - 1 / (people - 1)}
    return simulate(vary_study(plan, changes), np.random.default_rng(1)).study


def known_study(people, every=1):
    """Households of 4, a log of 10 hour-long meetings a person, and a test every so many days."""
    rng = np.random.default_rng(1)
    a = rng.integers(people, size=5 * people)
    b, start = (a + rng.integers(1, people, size=len(a))) % people, rng.uniform(0, 29, len(a))
    log = pd.DataFrame(
        {"person_a": a + 1, "person_b": b + 1, "start": start, "end": start + 1 / 24}
    )
    disease = {"course": "SEIR", "xi": 0.004, "kappa": 0.4, "gamma": 0.25, "initial_I": 0.01}
    test = {"kind": "reports", "every": every, "p_0": 0.02, "p_E": 0.35, "p_I": 0.8}
    plan = build_study(
        {
            "study": {"people": people, "start": 0, "end": 30},
            "disease": disease | {"initial_E": {"value": 0, "fixed": True}},
            "routes": {
                "home": {"kind": "group", "size": 4, "beta": 0.15},
                "sensors": {"kind": "log", "file": log, "beta": 8.0},
            },
            "evidence": {"test": test},
        }
    )
    return simulate(plan, rng).study


STUDIES = {
    "survey": survey_study,
    "known": known_study,
    "seldom_tested": partial(known_study, every=3),
}


def sweeps(kind, people):
    """One chain, a little way into its warm-up. The time is that of a sweep of everyone's path."""
    sampler = CollapsedSampler(STUDIES[kind](people), np.random.default_rng(1))
    sampler.start(2)
    sampler.chain.tune_guides()
    count = max(3, 20_000 // people)
    began = time.process_time()
    sampler.chain.sweep(count)
    each = (time.process_time() - began) / count
    return [{"work": f"a sweep, {kind} routes, {people:,} people", "CPU seconds": each}]


def fit(kind, people, seconds=1800):
    """The default four chains, on two cores."""
    compile_for(STUDIES[kind](300))
    study, began = STUDIES[kind](people), (time.perf_counter(), time.process_time())
    posterior = sample_posterior(study, 1, Stopping(seconds=seconds), jobs=2)
    return [
        {
            "work": f"fit, {kind} routes, {people:,} people",
            "seconds": time.perf_counter() - began[0],
            "CPU seconds": time.process_time() - began[1],
            "ESS": min(posterior.diagnostics[name].ess for name in study.parameters.free_names),
            "converged": posterior.converged,
        }
    ]


def memory(kind, people):
    """A fit that is cut short early in its warm-up, when every chain has all its arrays."""
    return [{"work": fit(kind, people, seconds=60)[0]["work"] + ", begun"}]
