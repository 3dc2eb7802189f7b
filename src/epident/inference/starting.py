"""A first state that the model allows, or a message that says why there is none."""

import numpy as np

from epident.inference.chain import Chain
from epident.inference.first_values import first_values
from epident.kernels.arrays import INFECTED, STATES, Floats, I
from epident.kernels.layout import INFECTION_TERM, LINK_LOG_TERM, OUTSIDE
from epident.model.errors import InputError
from epident.model.lowering.people import describe_records
from epident.model.lowering.slates import owners
from epident.model.routes import LogRoute

# Chains start from outbreaks of these sizes, as expected infections a person before the evidence.
# If the posterior has modes that the moves cannot cross, the chains then disagree.
STARTING_FORCES = (0.02, 4.0, 0.3, 1.5)

_SOFTNESS = (1.0, 0.3, 0.1, 1e-2, 1e-3, 1e-5, 1e-7, 1e-9)
_IMPOSSIBLE = "The data are impossible under the model"


def _softened(chain: Chain, values: Floats, softness: float) -> Floats:
    """The values, with the zeros and ones that forbid an infection or a link moved inwards."""
    study, softened = chain.study, values.copy()
    for at, parameter in enumerate(study.parameters):
        if parameter.fixed and chain.model.priors.term[at] in (INFECTION_TERM, LINK_LOG_TERM):
            if parameter.scale == "logit":
                softened[at] = np.clip(values[at], 0.01 * softness, 1 - 0.01 * softness)
            elif values[at] == 0:
                softened[at] = softness * 0.1 * float(parameter.prior.quantile(0.5))
    return softened


def _draw_lone_paths(chain: Chain, values: Floats, force: float) -> Floats:
    """Paths that fit each person's own evidence, as if nobody infected anybody."""
    study, people = chain.study, chain.model.people
    lone = _softened(chain, values, 1.0)
    lone[chain.model.slots.rate[:, 0, 0]] = 0.0
    lone[chain.model.slots.rate[OUTSIDE, 0, 0]] = force / study.duration
    share = np.append(values, 0.0)[min(chain.model.slots.trait_share, len(values))]
    may_have = people.may_start.max(axis=2)
    traits = np.where(people.has_open_trait, chain.rng.random(study.size) < share, ~may_have[0])
    chain.load(lone, np.full((study.size, STATES), np.inf), traits).tune_guides()
    paths, densities = chain.walk_guides()
    for attempt in range(10):  # a draw can fail by chance, or for its trait
        failed = ~np.isfinite(densities)
        if not failed.any():
            break
        if 0 < share < 1 and attempt % 2 == 0:
            chain.state.trait[failed & people.has_open_trait] ^= 1
        again, again_densities = chain.walk_guides()
        paths = np.pad(
            paths, [(0, 0), (0, again.shape[1] - paths.shape[1])], constant_values=np.inf
        )
        paths[failed], densities[failed] = again[failed], again_densities[failed]
    if not np.isfinite(densities).all():
        raise _own_evidence_error(chain, int(np.argmin(densities)))
    return paths


def _own_evidence_error(chain: Chain, person: int) -> InputError:
    study, reports = chain.study, chain.model.reports
    rows = range(reports.first[person], reports.first[person + 1])
    channels = [channel.name for channel in study.evidence if hasattr(channel, "answers")]
    facts = [describe_records(study, person)]
    last: dict[int, int] = {}
    for row in rows:
        channel, answer = divmod(int(reports.code[row]), 2)
        is_strict = (chain.state.rates.chance[reports.code[row]] == 0).any()
        if is_strict and last.get(channel) != answer:
            when = study.clock.say(reports.time[row])
            facts.append(f"{channels[channel]} says {'yes' if answer else 'no'} at {when}")
        last[channel] = answer
    strict = [
        p.name for p in study.parameters if p.fixed and p.value in (0, 1) and "shape" not in p.name
    ]
    return InputError(
        f"{_IMPOSSIBLE}: no {study.disease.course} course fits the evidence on person "
        f"{study.cohort.ids[person]!r} ({'; '.join(filter(None, facts[:12]))}). Mend that person's "
        "rows, or allow for them with another course"
        + (
            f" or by freeing a parameter that is fixed at 0 or 1: {', '.join(strict)}."
            if strict
            else "."
        )
    )


def _why_impossible(chain: Chain) -> InputError:
    """For a state whose density is 0, although each path fits its own person's evidence."""
    study, state, ids = chain.study, chain.state, chain.study.cohort.ids
    if chain.chains is not None and not np.isfinite(chain.chains.log_weight).all():
        route, seat = np.argwhere(~np.isfinite(chain.chains.log_weight))[0]
        a, b = owners(chain.chains.slate)[seat], chain.chains.slate.partner[seat]
        name = study.routes[chain.chains.source[route] - 1].name
        return InputError(
            f"{_IMPOSSIBLE}: no history of a link explains what {name} says of {ids[a]!r} and "
            f"{ids[b]!r}, given the s, c and link rates that are fixed. Let s and c be estimated, "
            "or let the links change."
        )
    cases = state.tally.cases[: state.tally.case_count[0]]
    episodes = state.paths.shape[1] // STATES
    hazard = state.pressure[cases] * state.rates.multiplier[0, cases // episodes]
    if (hazard == 0).any():
        times = state.paths[:, INFECTED::STATES].ravel()[cases]
        orphans = cases[hazard == 0][np.argsort(times[hazard == 0])] // episodes
        known = describe_records(study, int(orphans[0]))
        others = ", ".join(repr(ids[person]) for person in orphans[1:6])
        return InputError(
            f"{_IMPOSSIBLE}: person {ids[orphans[0]]!r} must have been infected"
            f"{f' ({known})' if known else ''}, but no contact of theirs was found who could have "
            "been infectious in time, and the fixed values allow no infection from outside"
            f"{f'. The same goes for {others}' if others else ''}. Let xi be estimated, name the "
            "index cases, or add the route that is missing."
        )
    for k in range(state.tally.cut_count.size):
        if state.tally.whole[k, 0] > 0 and state.tally.whole[k, 2] == -np.inf:
            lengths = np.diff(np.where(np.isfinite(state.paths), state.paths, np.nan), axis=1)
            person = int(np.argmax(lengths[:, k - 1] == 0))
            return InputError(
                f"{_IMPOSSIBLE}: person {ids[person]!r} ({describe_records(study, person)}) was "
                f"{'infectious' if k == I else 'exposed'} for no time at all, which a gamma period "
                "cannot be. If the times are rounded, give the events a `resolution`."
            )
    logs = [r.name for r in study.routes if isinstance(r, LogRoute) and r.links is not None]
    return InputError(
        f"{_IMPOSSIBLE}: a link in {' or '.join(logs) or 'a log'} forms or breaks although its "
        "rate is fixed at 0. Let the link rates be estimated."
    )


def start_chain(chain: Chain, number: int = 0, values: Floats | None = None) -> None:
    """Load a state of positive density, at `values` or by default at a guess from the data.

    Where fixed zeros forbid what the first paths do, they are approached step by step. That is
    tried again, from larger outbreaks and more slowly, before the data are called impossible.
    """
    values = first_values(chain, chain.rng) if values is None else values
    for attempt in range(5):
        force = STARTING_FORCES[number % len(STARTING_FORCES)] if attempt == 0 else 2.0**attempt / 4
        chain.load(paths=_draw_lone_paths(chain, values, force))
        for softness in _SOFTNESS:
            if np.isfinite(chain.load(values).log_density()):
                chain.tune_guides()
                return
            if not np.isfinite(chain.load(_softened(chain, values, softness)).log_density()):
                break
            if softness == 1.0:
                chain.tune_guides()
            chain.sweep(2 * 3 ** min(attempt, 3))
    chain.load(values).log_density()
    raise _why_impossible(chain)
