"""The outbreak after the study's end, from the fitted state, as it is and under a what-if."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from numbers import Real

import numpy as np

from epident.files.messages import suggestion
from epident.inference.histories import draw_history
from epident.inference.summary import round_step
from epident.inference.transmissions import each_loaded, select, spread_evenly
from epident.kernels.arrays import INFECTED, STATES, Floats, Ints
from epident.model.disease import INITIAL_SHARES, PERIOD_RATES
from epident.model.errors import InputError
from epident.model.posterior import Snapshots
from epident.model.routes import LogRoute, SurveyRoute
from epident.model.study import Study
from epident.simulation import Simulator

BASELINE, WHAT_IF = "baseline", "what-if"

_MOST_STEPS = 60
_BATCH = 50  # replicates that share a random stream, whatever the number of threads
_LARGEST = 1e12
_MOST_EPISODES = 20_000_000


@dataclass(frozen=True)
class WhatIf:
    """From the study's end on, `changes` replace parameters and `scale` multiplies them."""

    changes: Mapping[str, float] = field(default_factory=dict)
    scale: Mapping[str, float] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.changes or self.scale)

    def apply(self, study: Study, values: Floats) -> Floats:
        """The values under this what-if. One that makes no sense is refused."""
        parameters, changed = study.parameters, values.copy()
        if both := sorted(self.changes.keys() & self.scale.keys()):
            raise InputError(f"{both[0]} is both changed and scaled. Choose one.")
        for name, amount in {**self.changes, **self.scale}.items():
            _check_change(study, name, amount)
            at = parameters.position[name]
            changed[..., at] = amount * (values[..., at] if name in self.scale else 1)
            if parameters[name].scale == "logit" and (changed[..., at] > 1).any():
                raise InputError(f"{name} is a probability, and would pass 1. Give a lower value.")
        return changed


def _check_change(study: Study, name: str, amount: object) -> None:
    known = _acting_parameters(study)
    if name in study.parameters and name not in known:
        raise InputError(
            f"{name} has no effect on what happens after the study. A what-if can change "
            f"{', '.join(known)}."
        )
    if name not in known:
        raise InputError(f"There is no parameter {name!r}.{suggestion(str(name), known)}")
    least = 1 / _LARGEST if name.endswith("_shape") else 0.0
    if (
        isinstance(amount, bool)
        or not isinstance(amount, Real)
        or not least <= float(amount) <= _LARGEST
    ):
        raise InputError(
            f"{name}: expected a number from {least:g} to {_LARGEST:g}, but found {amount!r}."
        )


def _acting_parameters(study: Study) -> list[str]:
    """All but those of the start, of static links and of measurement."""
    idle = {*INITIAL_SHARES.values()}
    idle |= {effect.ratio for effect in study.disease.effects if effect.target == "immunity"}
    for route in study.routes:
        idle |= {route.parameter(key) for key in ("s", "c", "density")}
        links = route.links if isinstance(route, SurveyRoute | LogRoute) else None
        if links and links.form == "static":
            idle.add(route.parameter("within"))
    channels = tuple(channel.parameter("") for channel in study.evidence)
    return [p.name for p in study.parameters if not (p.name in idle or p.name.startswith(channels))]


@dataclass(frozen=True, eq=False)
class Futures:
    """One scenario's replicates, among those who were still in the study at its end."""

    states: Ints  # (replicate, time, state): head counts
    infections: Ints  # (replicate, time): new ones since the study's end
    risk: Floats  # (person): the chance of a new infection


@dataclass(frozen=True, eq=False)
class Projection:
    times: Floats  # from the study's end
    scenarios: Mapping[str, Futures]  # a replicate has the same start and seed in each


def project(
    study: Study,
    snapshots: Snapshots,
    until: float,
    what_if: WhatIf,
    *,
    seed: int | np.random.SeedSequence,
    replicates: int | None = None,
    jobs: int = 1,
) -> Projection:
    """Carry snapshots on to `until`, each with its own values and its own draw of the links."""
    if not until > study.duration:
        raise InputError(
            f"--until: expected a time after the study's end ({study.clock.say(study.duration)}), "
            f"but found {study.clock.say(until)}."
        )
    _check_cost(study, what_if.apply(study, snapshots.values), until - study.duration)
    count = replicates or int(np.clip(2_000_000 // study.size, 100, 1000))
    chosen = spread_evenly(snapshots, count)
    batches = [chosen[first : first + _BATCH] for first in range(0, count, _BATCH)]
    times, simulator = _grid(study.duration, until), Simulator(study)

    def run(batch: Ints, rng: np.random.Generator) -> dict[str, Futures]:
        return _run_batch(simulator, select(snapshots, batch), times, what_if, rng)

    pool = ThreadPoolExecutor(jobs)
    try:
        parts = list(pool.map(run, batches, np.random.default_rng(seed).spawn(len(batches))))
    finally:
        pool.shutdown(cancel_futures=True)
    return Projection(times, {name: _joined([part[name] for part in parts]) for name in parts[0]})


def _check_cost(study: Study, values: Floats, span: float) -> None:
    """Under reinfection, nobody goes round faster than their slowest period allows."""
    if study.disease.reinfects:
        names = [PERIOD_RATES[state] for state in study.disease.states[1:]]
        rate = np.median(values[:, study.parameters.positions(names)].min(axis=1))
        if rate * span * study.size > _MOST_EPISODES:
            raise InputError(
                f"This forecast could hold more than {_MOST_EPISODES:,} infections. Give an "
                f"earlier --until, or a lower {' or '.join(names)}."
            )


def _grid(start: float, until: float) -> Floats:
    span = until - start
    step = round_step(span, _MOST_STEPS)
    return np.append(start + np.arange(0, span * (1 - 1e-9), step), until)


def _run_batch(
    simulator: Simulator,
    snapshots: Snapshots,
    times: Floats,
    what_if: WhatIf,
    rng: np.random.Generator,
) -> dict[str, Futures]:
    study = simulator.study
    values = {BASELINE: snapshots.values}
    if what_if:
        values[WHAT_IF] = what_if.apply(study, snapshots.values)
    futures: dict[str, list[Futures]] = {name: [] for name in values}
    for k, likelihood in enumerate(each_loaded(study, snapshots)):
        past, seed = draw_history(likelihood, rng), rng.integers(2**63)
        for name, own in values.items():
            luck = np.random.default_rng(seed)
            whole = simulator.continue_history(past, times[0], own[k], luck, until=times[-1])
            futures[name].append(_count(study, whole.paths, times))
    return {name: _joined(parts) for name, parts in futures.items()}


def _count(study: Study, paths: Floats, times: Floats) -> Futures:
    staying = paths[study.cohort.exit >= study.duration]
    left = np.stack(
        [np.sort(staying[:, k::STATES], None).searchsorted(times, "right") for k in range(STATES)],
        1,
    )
    states = np.roll(left, 1, axis=1) - left
    states[:, 0] += len(staying)
    infected = paths[:, INFECTED::STATES]
    is_new = ((infected > times[0]) & (infected < np.inf)).any(axis=1)
    return Futures(states[None], (left[:, INFECTED] - left[0, INFECTED])[None], is_new * 1.0)


def _joined(parts: list[Futures]) -> Futures:
    return Futures(
        np.concatenate([part.states for part in parts]),
        np.concatenate([part.infections for part in parts]),
        np.average([part.risk for part in parts], 0, [len(part.states) for part in parts]),
    )
