"""Metropolis-Hastings moves of one person's path and trait."""

import math

import numpy as np

from epident.kernels.arrays import INFECTED, STATES, Floats
from epident.kernels.compiler import inline, inner, lean
from epident.kernels.course import course_density, trait_matters
from epident.kernels.layout import INFECTIOUSNESS, Chains, Model, State
from epident.kernels.moves.cells import lay_out_cells
from epident.kernels.moves.change import adopt, contact_change
from epident.kernels.moves.grid import bin_person, learn_boosts, prepare_grid
from epident.kernels.moves.guide import look_ahead, tabulate_hazards
from epident.kernels.moves.layout import NUDGE, REDRAW, TRAIT, Mover
from epident.kernels.moves.neighbourhood import gather
from epident.kernels.moves.walk import walk
from epident.kernels.pairs.focus import gather_partners, seats_of
from epident.kernels.paths import copy, slot_at
from epident.kernels.rates import infectiousness
from epident.kernels.references import by_reference

# Small shifts free a path that the guide thinks far less likely than it is.
_NUDGE_SHARE = 0.03
_TURN = (3.0 - math.sqrt(5.0)) / 2.0  # of a circle: the golden angle
_TURNED_SHARE = 0.95  # of redraws. The rest free a path whose turns are always refused.
_BLUR = 0.1
_LESSON = 0.2


@inline
def _is_same(one: Floats, other: Floats) -> bool:
    is_same = True
    for slot in range(len(one)):
        is_same &= one[slot] == other[slot]
    return is_same


@inline
def _visit_chance(mover: Mover, person: int, path: Floats) -> float:
    return float(mover.visits[person]) if path[INFECTED] == math.inf else 1.0


@inline
def _propose_redraw(
    model: Model, state: State, mover: Mover, person: int, rng: np.random.Generator
) -> float:
    """Turn the path's quantiles under the guide, as points on a circle, by the golden angle.

    Turns keep their heading until one is refused. That leaves the guide's own law in balance, as
    fresh draws would, but covers it more evenly. Returns the log ratio of the guide's densities.
    """
    guide = mover.guide
    look_ahead(model, guide, person, state.trait[person])
    back = walk(model, state, guide, person, state.paths[person], rng, False)
    if back == -math.inf:
        return -math.inf
    blur = _BLUR if rng.random() < _TURNED_SHARE else 1.0
    for k in range(guide.quantile_count[0]):
        turned = guide.quantiles[k] + mover.headings[person] * _TURN + blur * (rng.random() - 0.5)
        guide.quantiles[k] = turned - math.floor(turned)
    forth = walk(model, state, guide, person, mover.proposal.path, rng, True)
    mover.proposal.ran_out_of_room[0] |= forth == math.inf
    return back - forth if math.isfinite(forth) else -math.inf


@inline
def _propose_nudge(
    model: Model, state: State, mover: Mover, person: int, rng: np.random.Generator
) -> float:
    """Shift one change, or all that are not pinned, by a step of any of a wide range of sizes."""
    old, new, trait = state.paths[person], mover.proposal.path, state.trait[person]
    copy(old, new)
    first, end = slot_at(old, -math.inf), slot_at(old, model.duration)
    shift = 3.0 * mover.grid.width * 0.01 ** rng.random() * rng.standard_normal()
    chosen, moves_all = old[first + int(rng.random() * (end - first))], rng.random() < 0.3
    for slot in range(first, end):
        earliest = model.people.earliest[trait, person, slot % STATES]
        is_pinned = earliest == model.people.latest[trait, person, slot % STATES]
        if not is_pinned and (moves_all or old[slot] == chosen):
            new[slot] += shift
    for slot in range(first + 1, end):
        if new[slot] < new[slot - 1]:
            return -math.inf
    return 0.0


@inner
def _decide(
    model: Model,
    state: State,
    chains: Chains | None,
    mover: Mover,
    move: tuple[int, int, int],
    log_ratio: float,
    rng: np.random.Generator,
    learning_rate: float,
) -> bool:
    """Accept or refuse the proposed path, for (kind of move, person, proposed trait).

    `log_ratio` is what the proposal's own densities add to the change in log density.
    """
    kind, person, trait = move
    old, new, power = (
        state.paths[person],
        mover.proposal.path,
        infectiousness(model, state, person, trait),
    )
    mover.counts[kind, 0] += 1.0
    if not log_ratio > -math.inf:
        return False
    if trait == state.trait[person] and _is_same(old, new):
        mover.counts[kind, 1] += 1.0
        return True
    if mover.visits[person] < 1.0:
        log_ratio += math.log(_visit_chance(mover, person, new) / _visit_chance(mover, person, old))
    log_ratio += course_density(model, state, person, new, trait)
    log_ratio -= course_density(model, state, person, old, state.trait[person])
    if log_ratio > -math.inf:
        log_ratio += contact_change(model, state, chains, mover, person, power)
    if (
        kind == REDRAW
        and learning_rate > 0.0
        and len(mover.grid.boost) > 1
        and math.isfinite(log_ratio)
    ):
        # With a perfect guide the ratio would be 1.
        lesson = _LESSON * learning_rate * min(max(log_ratio, -2.0), 2.0)
        learn_boosts(model, mover.grid, person, new, lesson)
        learn_boosts(model, mover.grid, person, old, -lesson)
    if log_ratio + rng.standard_exponential() > 0.0:
        adopt(model, state, chains, mover.proposal, person, power)
        state.trait[person] = trait
        mover.counts[kind, 1] += 1.0
        return True
    return False


@inline
def _turn_to(model: Model, state: State, chains: Chains | None, mover: Mover, person: int) -> None:
    """Gather what the person meets, and take them out of their pools' bins."""
    gather(model, state, mover.near, person)
    if chains is not None:
        gather_partners(chains, person, seats_of(chains, person))
    bin_person(model, state, mover.grid, person, -1.0)


@lean
def walk_guides(
    model: Model,
    state: State,
    chains: Chains | None,
    mover: Mover,
    rng: np.random.Generator,
    walked: tuple[Floats, Floats],
    draw: bool,
) -> None:
    """Find the log density of everyone's path under their guide, having drawn it if `draw`.

    `walked` holds the paths and their densities. The state does not change.
    """
    model_at, state_at, chains_at = by_reference(model), by_reference(state), by_reference(chains)
    mover_at, (paths, log_densities) = by_reference(mover), walked
    guide = mover_at.guide
    prepare_grid(model_at, state_at, chains_at, mover_at.grid)
    tabulate_hazards(model_at, state_at, guide)
    for person in range(len(paths)):
        _turn_to(model_at, state_at, chains_at, mover_at, person)
        lay_out_cells(model_at, state_at, chains_at, mover_at, person)
        look_ahead(model_at, guide, person, state.trait[person])
        guide.quantiles[0], guide.quantile_count[0] = rng.random(), 1
        log_densities[person] = walk(model_at, state_at, guide, person, paths[person], rng, draw)
        bin_person(model_at, state_at, mover_at.grid, person, 1.0)


@inner
def forget_idle_traits(model: Model, state: State, rng: np.random.Generator) -> None:
    """Redraw the traits that leave no mark, which the update of their chance has ignored."""
    share = state.values[model.slots.trait_share]
    for person in range(len(state.trait)):
        if not trait_matters(model, person, state.paths[person]):
            state.trait[person] = rng.random() < share
            power = infectiousness(model, state, person, state.trait[person])
            state.rates.multiplier[INFECTIOUSNESS, person] = power


@inner
def sweep_paths(
    model: Model,
    state: State,
    chains: Chains | None,
    mover: Mover,
    rng: np.random.Generator,
    learning_rate: float,
) -> None:
    prepare_grid(model, state, chains, mover.grid)
    tabulate_hazards(model, state, mover.guide)
    share = state.values[model.slots.trait_share]
    for person in mover.people:
        chance = _visit_chance(mover, person, state.paths[person])
        if chance < 1.0 and rng.random() >= chance:
            continue
        _turn_to(model, state, chains, mover, person)
        kind, trait = (NUDGE if rng.random() < _NUDGE_SHARE else REDRAW), state.trait[person]
        if kind == NUDGE:
            log_ratio = _propose_nudge(model, state, mover, person, rng)
        else:
            lay_out_cells(model, state, chains, mover, person)
            log_ratio = _propose_redraw(model, state, mover, person, rng)
        move = (kind, person, trait)
        is_taken = _decide(model, state, chains, mover, move, log_ratio, rng, learning_rate)
        if kind == REDRAW and not is_taken:
            mover.headings[person] *= -1.0
        if model.people.has_open_trait[person] and rng.random() < 0.8:
            copy(state.paths[person], mover.proposal.path)
            log_ratio = (1 - 2 * trait) * math.log(share / (1.0 - share))
            _decide(model, state, chains, mover, (TRAIT, person, 1 - trait), log_ratio, rng, 0.0)
        bin_person(model, state, mover.grid, person, 1.0)
