"""CPU seconds to simulate an outbreak, network included, beside EoN's in the same run.

It is SIR with a mean degree of 6, beta 0.3 and gamma 0.25, from 1% infectious, for 30 days.
"""

import statistics
import time
from collections.abc import Callable
from typing import Any

import EoN
import networkx as nx
import numpy as np

from epident.files import build_study
from epident.simulation import simulate

DEGREE, BETA, GAMMA, INFECTIOUS, DAYS, TAU = 6, 0.3, 0.25, 0.01, 30, 0.3
ATTACK_RATES = {"static": 0.955, "dynamic": 0.990}

Work = Callable[[], float]  # one run, which gives its attack rate


def route(kind: str, people: int) -> dict[str, Any]:
    density = DEGREE / (people - 1)
    eta = TAU * density / (1 - density)
    if kind == "group":
        return {"kind": "group", "beta": BETA * density}
    rates = {
        "static": {"rates": "static", "density": density},
        "dynamic": {"rates": "constant", "eta": eta, "tau": TAU},
        "state-dependent": {"rates": "illness", "eta_HH": eta, "tau_HH": TAU}
        | {"eta_HI": eta / 2, "eta_II": eta / 4, "tau_HI": 2 * TAU, "tau_II": 2 * TAU},
    }
    return {"kind": "survey", "beta": BETA} | rates[kind]


def ours(kind: str, people: int) -> Work:
    never = {"value": 0, "fixed": True}
    study = build_study(
        {
            "study": {
                "people": people,
                "start": 0,
                "end": DAYS,
                "index_cases": round(INFECTIOUS * people),
            },
            "disease": {"course": "SIR", "gamma": GAMMA, "xi": never, "initial_I": never},
            "routes": {"contacts": route(kind, people)},
        }
    )
    rng = np.random.default_rng(0)
    return lambda: np.count_nonzero(simulate(study, rng).history.paths[:, 0] < np.inf) / people


def eon(people: int) -> Work:
    def work() -> float:
        graph = nx.fast_gnp_random_graph(people, DEGREE / (people - 1))
        susceptible = EoN.fast_SIR(graph, BETA, GAMMA, rho=INFECTIOUS, tmax=DAYS)[1]
        return float(1 - susceptible[-1] / people)

    return work


def measure(work: Work, runs: int) -> tuple[float, float]:
    """The median CPU seconds, and the mean attack rate."""
    seconds, attack_rates = [], []
    for _ in range(runs):
        began = time.process_time()
        attack_rates.append(work())
        seconds.append(time.process_time() - began)
    return statistics.median(seconds), statistics.mean(attack_rates)


def run() -> list[dict[str, Any]]:
    """`baseline` is EoN's seconds, where it can do the work, and `ratio` is that over ours."""
    ours("static", 100)()  # compiles
    rows = []
    for kind in ("static", "dynamic", "state-dependent", "group"):
        for people, runs, eon_runs in ((1000, 300, 40), (100_000, 3, 1)):
            seconds, attack_rate = measure(ours(kind, people), runs)
            baseline, eon_rate = (
                measure(eon(people), eon_runs) if kind == "static" else (None, None)
            )
            for expected in (ATTACK_RATES.get(kind), eon_rate):
                if expected is not None and abs(attack_rate - expected) > 0.006:
                    raise AssertionError(f"{kind}: attack rate {attack_rate:.3f}, not {expected}")
            rows.append(
                {
                    "work": f"simulation, {kind} {'route' if kind == 'group' else 'network'}",
                    "size": people,
                    "seconds": seconds,
                    "baseline": baseline,
                    "ratio": baseline and baseline / seconds,
                    "attack_rate": attack_rate,
                }
            )
    return rows
