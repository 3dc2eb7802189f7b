"""Survey routes as pair chains."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from epident.kernels import layout
from epident.kernels.arrays import LANES, STATES, Bools, Floats, I, Ints, S
from epident.model.lowering.slates import full_slate, reported_pairs, survey_routes, thinned_slate
from epident.model.lowering.state import aligned, integers
from epident.model.study import Study


def with_room_for_queries(chains: layout.Chains, queries: int) -> layout.Chains:
    """The same chains, with room for the stages that this many more stops in time would add."""
    stages = (STATES + 1) * (len(chains.epoch_ends) + queries + STATES + 1)
    return chains._replace(
        stages=np.zeros(stages, layout.STAGE),
        taken=integers(stages, 3),
        legs=aligned(stages, layout.LEG_COLUMNS * LANES),
        forward=aligned(STATES * len(chains.spans), 4 * LANES),
        queried=aligned(queries, 2 * LANES),
    )


def with_slate(chains: layout.Chains, slate: layout.Slate) -> layout.Chains:
    """The same chains on another slate, whose pairs are yet to be weighed."""
    routes, seats = len(chains.source), len(slate.partner)
    return chains._replace(
        slate=slate,
        log_weight=aligned(routes, seats),
        caught=aligned(routes, seats),
        kept=aligned(routes, 2, seats),
    )


def _rounds(study: Study) -> Floats:
    times = [route.answers.times for route in survey_routes(study).values() if route.answers]
    return np.unique(np.concatenate([np.empty(0), *times]))


def _spans(rounds: Floats, duration: float) -> tuple[Floats, float]:
    """The time from each round to the next, and the commonest. Rounding errors are evened out."""
    spans = np.diff(rounds, append=np.inf)
    if len(spans) < 2:
        return spans, 0.0
    _, first, kinds, counts = np.unique(
        (spans / duration).round(14), return_index=True, return_inverse=True, return_counts=True
    )
    return spans[first][kinds], float(spans[first[counts.argmax()]])


def _pieces(
    model: layout.Model, sources: Ints, has_groups: Bools, has_answers: list[bool]
) -> tuple[Ints, NDArray[np.void]]:
    """Where each (route, epoch, state)'s pieces start, and the pieces but for their rates."""
    firsts = np.zeros((len(sources), len(model.epochs) - 1, STATES + 1), dtype=np.int64)
    found: list[tuple[int, int, int, int, bool, bool]] = []
    for route, epoch, health in np.ndindex(*firsts.shape[:2], STATES):
        firsts[route, epoch, health] = len(found)
        kinds = model.links.kind[sources[route], health]
        for _, alike in groupby(range(STATES), key=kinds.__getitem__):
            theirs = list(alike)
            is_at_risk = {health, theirs[0]} == {S, I}
            is_shared = not has_groups[route] and (model.effects.is_uniform or not is_at_risk)
            if is_at_risk or has_answers[route] or not model.links.is_static[sources[route]]:
                found.append((health, theirs[0], theirs[-1], epoch, is_at_risk, is_shared))
        firsts[route, epoch, health + 1] = len(found)
    pieces = np.zeros(len(found), layout.PIECE)
    pieces[["health", "first", "last", "epoch", "is_at_risk", "is_shared"]] = found
    return firsts, pieces


def lower_chains(
    study: Study, model: layout.Model, like: layout.Chains | None = None
) -> layout.Chains | None:
    """The survey routes with fresh working space, on the slate of `like` if given.

    A new thinned slate has no candidates yet.
    """
    surveys = survey_routes(study)
    if not surveys:
        return None
    sources, rounds = np.array(list(surveys)), _rounds(study)
    is_thinned = model.links.is_logged[sources[0]]
    if like is not None:
        slate = like.slate
    elif is_thinned:
        nobody, rank = np.empty(0, dtype=int), np.arange(study.size)
        slate = thinned_slate(study, rounds, reported_pairs(study), nobody, 0.0, rank)
    else:
        slate = full_slate(study, rounds)
    routes, padded = len(surveys), LANES * (study.size // LANES + 1)
    group = np.full((routes, padded), np.nan)
    group[:, slate.column] = np.where(model.links.group >= 0, model.links.group, np.nan)[sources]
    ghost = np.zeros(layout.PARTNER_ROWS)
    ghost[: layout.INFECTED_AT] = ghost[layout.ROUNDS_PASSED :] = np.inf
    ghost[layout.INFECTED_AT] = np.nan
    partners = aligned(layout.PARTNER_ROWS, padded)
    partners[:] = ghost[:, None]
    has_answers = [route.answers is not None for route in surveys.values()]
    first_piece, pieces = _pieces(model, sources, ~np.isnan(group).all(axis=1), has_answers)
    spans, usual_span = _spans(rounds, model.duration)
    chains = layout.Chains(
        slate=slate,
        source=sources,
        rounds=np.concatenate([[-np.inf], rounds, [np.inf]]),
        spans=spans,
        usual_span=usual_span,
        epoch_ends=np.append(model.epochs[1:-1], model.duration),
        group=group,
        everyone=np.tile(ghost, (study.size + 1, 1)),
        partners=partners,
        emission=aligned(routes, 4, LANES),
        first_piece=first_piece,
        pieces=pieces,
        log_weight=np.zeros((0, 0)),
        caught=np.zeros((0, 0)),
        kept=np.zeros((0, 0, 0)),
        focus=np.zeros(layout.PARTNER_ROWS),
        stages=np.zeros(0, layout.STAGE),
        taken=integers(0, 0),
        legs=np.zeros((0, 0)),
        forward=np.zeros((0, 0)),
        queried=np.zeros((0, 0)),
        weighed=aligned(routes, 2, padded),
        blame=np.zeros((routes, study.size + 1)),
        marks=aligned(3, padded),
        link_slopes=aligned(model.slots.eta.shape[1], STATES, STATES, 2 * LANES),
        epoch_slopes=aligned(len(model.epochs) - 1, LANES),
        answer_slopes=aligned(4 * LANES),
    )
    return with_room_for_queries(with_slate(chains, slate), 0)
