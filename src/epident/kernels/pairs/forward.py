"""The forward pass of a block's pairs through their legs.

To *weigh* the pairs, it carries a second vector that takes the first one's "on" at an infection. To
*filter* them for a backward pass, it applies their marks there and keeps each vector on the way.
"""

import math
from typing import NamedTuple

from epident.kernels.arrays import LANES
from epident.kernels.compiler import inline
from epident.kernels.lanes import Lanes, any_of, exponent_of, lesser, power_of_two, spread, where
from epident.kernels.layout import Chains, State
from epident.kernels.pairs.block import (
    Block,
    emission_rows,
    fading_after,
    first_vector,
    with_marks,
)
from epident.kernels.pairs.legs import (
    BEFORE_HEAD,
    BEFORE_TAIL,
    HEAD,
    INFECTS,
    ROUNDS,
    TAIL,
    WHOLE,
    K,
    by_answers,
    fading_at,
    goes_on,
    keep,
    lay_out_legs,
    matrix_at,
    one_at,
    over_round,
    vector_at,
)
from epident.kernels.pairs.stages import PIECE
from epident.kernels.pairs.step import Vector, matrix_of, onward, weighted

_SMALL, _LARGE = 1e-100, 1e100  # a thinned pair's weight is a ratio, which can also grow


class Carried(NamedTuple):
    every: Vector
    linked: Vector
    log_scale: Lanes
    rows: int  # of `Chains.forward`, filled so far


@inline
def _through_rounds(
    chains: Chains, block: Block, leg: int, carried: Carried, filters: bool
) -> Carried:
    """And through the tail."""
    (every, linked, log_scale, row), steps, kept = carried, chains.legs[leg], chains.forward
    k, rounds, end = matrix_at(steps, K), vector_at(steps, ROUNDS), chains.taken[leg, 2]
    chances, spans = emission_rows(chains, block.route, 0), chains.spans
    answers = chains.slate.answers[block.route, block.seat // LANES]
    span, whole = chains.usual_span, matrix_of(k, fading_at(steps, WHOLE))
    for round_ in range(chains.taken[leg, 1], end):
        if spans[round_] != span and round_ + 1 < end:
            span, whole = spans[round_], matrix_of(k, fading_after(chains, block, leg, round_))
        weights, size = by_answers(chances, answers, rounds, round_), every[0] + every[1]
        if any_of((size < _SMALL) | (size > _LARGE)):
            doublings = lesser(exponent_of(size), 1000.0)
            weights = weighted(weights, (power_of_two(-doublings), power_of_two(-doublings)))
            log_scale += doublings * math.log(2.0)
        if filters:
            keep(kept[row], 0, every)
            keep(kept[row], 2, weights)
        matrix, row = over_round(weights, whole, goes_on(rounds, round_)), row + 1
        every, linked = onward(every, matrix), onward(linked, matrix)
    if filters:
        keep(steps, BEFORE_TAIL, every)
    tail = matrix_of(k, fading_at(steps, TAIL))
    return Carried(onward(every, tail), onward(linked, tail), log_scale, row)


@inline
def _through_piece(
    chains: Chains, block: Block, leg: int, carried: Carried, filters: bool
) -> Carried:
    (every, linked, log_scale, rows), steps = carried, chains.legs[leg]
    if filters:
        keep(steps, BEFORE_HEAD, every)
    head = matrix_of(matrix_at(steps, K), fading_at(steps, HEAD))
    carried = Carried(onward(every, head), onward(linked, head), log_scale, rows)
    if chains.taken[leg, 2] > 0:
        carried = _through_rounds(chains, block, leg, carried, filters)
    (every, linked, log_scale, rows), infects = carried, one_at(steps, INFECTS) > 0.0
    if filters:
        return Carried(with_marks(chains, block, infects, every), linked, log_scale, rows)
    return Carried(every, (linked[0], where(infects, every[1], linked[1])), log_scale, rows)


@inline
def set_out(state: State, chains: Chains, block: Block) -> Carried:
    return Carried(first_vector(state, chains, block), (spread(0.0), spread(0.0)), spread(0.0), 0)


@inline
def carry(
    chains: Chains, block: Block, stages: tuple[int, int], carried: Carried, filters: bool
) -> tuple[Carried, int]:
    """Through a range of the listed stages. It also returns how many legs they made."""
    legs, log_scale = lay_out_legs(chains, block, stages, filters)
    carried = Carried(carried.every, carried.linked, carried.log_scale + log_scale, 0)
    for leg in range(legs):
        stage = chains.stages[chains.taken[leg, 0]]
        if stage.kind == PIECE:
            carried = _through_piece(chains, block, leg, carried, filters)
        elif filters:
            keep(chains.queried[stage.item], 0, carried.every)
    return carried, legs
