"""Survey routes as pair chains."""

from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from epident.kernels import layout
from epident.kernels.arrays import LANES, STATES, Bools, Floats, I, Ints, S
from epident.model.lowering.slates import full_slate, reported_pairs, survey_routes, thinned_slate
from epident.model.lowering.state import aligned
from epident.model.study import Study


def with_room_for_queries(chains: layout.Chains, queries: int) -> layout.Chains:
    """The same chains, with room for the stages that this many more stops in time would add."""
    stages = (STATES + 2) * (len(chains.epoch) + queries + STATES + 2)
    return chains._replace(
        stages=np.zeros(stages, layout.STAGE),
        forward=aligned(len(chains.carried), stages, 2 * LANES),
    )


def with_slate(chains: layout.Chains, slate: layout.Slate) -> layout.Chains:
    """The same chains on another slate, whose pairs are yet to be weighed."""
    routes, seats = len(chains.source), len(slate.partner)
    return chains._replace(
        slate=slate, log_weight=aligned(routes, seats), caught=aligned(routes, seats)
    )


def _knots(study: Study, model: layout.Model) -> Floats:
    """A round at time 0 ends an interval of no length."""
    rounds = [route.answers.times for route in survey_routes(study).values() if route.answers]
    ends = np.unique(np.concatenate([model.epochs[1:-1], [model.duration], *rounds]))
    return np.concatenate([[0.0], ends])


def _pieces(model: layout.Model, sources: Ints, has_groups: Bools) -> tuple[Ints, NDArray[np.void]]:
    """Where each (route, epoch, state)'s pieces start, and the pieces but for their rates."""
    firsts = np.zeros((len(sources), len(model.epochs) - 1, STATES + 1), dtype=np.int64)
    found: list[tuple[int, int, int, int, bool]] = []
    for route, epoch, health in np.ndindex(*firsts.shape[:2], STATES):
        firsts[route, epoch, health] = len(found)
        kinds = model.links.kind[sources[route], health]
        for _, alike in groupby(range(STATES), key=kinds.__getitem__):
            theirs = list(alike)
            is_at_risk = {health, theirs[0]} == {S, I}
            is_shared = not has_groups[route] and (model.effects.is_uniform or not is_at_risk)
            if is_at_risk or not model.links.is_static[sources[route]]:
                found.append((health, theirs[0], theirs[-1], epoch, is_shared))
        firsts[route, epoch, health + 1] = len(found)
    pieces = np.zeros(len(found), layout.PIECE)
    pieces[["health", "first", "last", "epoch", "is_shared"]] = found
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
    sources, knots = np.array(list(surveys)), _knots(study, model)
    is_thinned = model.links.is_logged[sources[0]]
    if like is not None:
        slate = like.slate
    elif is_thinned:
        nobody, rank = np.empty(0, dtype=int), np.arange(study.size)
        slate = thinned_slate(study, knots, reported_pairs(study), nobody, 0.0, rank)
    else:
        slate = full_slate(study, knots)
    routes, intervals, padded = len(surveys), len(knots) - 1, LANES * (study.size // LANES + 1)
    has_round = [np.isin(knots[1:], r.answers.times if r.answers else []) for r in surveys.values()]
    group = np.full((routes, padded), np.nan)
    group[:, slate.column] = np.where(model.links.group >= 0, model.links.group, np.nan)[sources]
    is_tabled = np.outer(np.isnan(group).all(axis=1), np.isin(range(STATES), study.disease.states))
    is_tabled &= not is_thinned
    is_tabled[:, S] &= model.effects.is_uniform
    is_tabled[:, I] = False  # partners may be infected part way through the interval
    kinds = model.links.kind[sources]
    is_alike = (kinds[:, :, None] == kinds[:, None]).all(axis=3) & is_tabled[:, None]
    everyone = aligned(layout.PARTNER_ROWS, padded)
    everyone[: layout.INFECTED_AT], everyone[layout.INFECTED_AT] = np.inf, np.nan
    table = (padded // LANES, STATES, intervals if is_tabled.any() else 0, 5 * LANES)
    first_piece, pieces = _pieces(model, sources, ~np.isnan(group).all(axis=1))
    chains = layout.Chains(
        slate=slate,
        source=sources,
        knots=knots,
        epoch=np.searchsorted(model.epochs, knots[:-1], side="right") - 1,
        has_round=np.array(has_round),
        group=group,
        tabled_as=np.where(is_tabled, is_alike.argmax(axis=2), -1),
        everyone=everyone,
        partners=aligned(*everyone.shape) if is_thinned else everyone,
        emission=aligned(routes, 4, LANES),
        first_piece=first_piece,
        pieces=pieces,
        table=aligned(routes, *table),
        log_weight=np.zeros((0, 0)),
        caught=np.zeros((0, 0)),
        focus=np.zeros(layout.PARTNER_ROWS),
        stages=np.zeros(0, layout.STAGE),
        carried=aligned(min(padded, layout.BANK) // LANES, 5 * LANES),
        forward=np.zeros((0, 0, 0)),
        weighed=aligned(routes, 2, padded),
        blame=np.zeros((routes, study.size + 1)),
        marks=aligned(3, padded),
        adjoint=aligned(*table),
        link_slopes=aligned(model.slots.eta.shape[1], STATES, STATES, 2 * LANES),
        epoch_slopes=aligned(len(model.epochs) - 1, LANES),
        answer_slopes=aligned(4 * LANES),
    )
    return with_room_for_queries(with_slate(chains, slate), 0)
