"""A block's *legs*: the stages that any of its pairs takes, each pair over a stretch of its own.

In a piece, a pair takes a *head* step to its first round, goes from round to round, and takes a
*tail* step from its last. A pair that meets no round has just a head. The steps of all legs are
worked out before any is taken, so that the processor can overlap their exponentials.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epident.kernels.arrays import LANES, Floats, S
from epident.kernels.compiler import inline
from epident.kernels.lanes import (
    Lanes,
    Mask,
    any_of,
    greater,
    least_of,
    lesser,
    pick,
    read,
    read_codes,
    spread,
    where,
    write,
)
from epident.kernels.layout import INFECTED_AT, LAST_ROUND, NEXT_ROUND, ROUNDS_PASSED, Chains
from epident.kernels.pairs.block import Block, partner_row, spectrum_in, usual_fading
from epident.kernels.pairs.stages import PIECE
from epident.kernels.pairs.step import Fading, Matrix, Vector, fading_over

Stage = Any  # a record of `layout.STAGE`

# Columns of `Chains.legs`, in lanes.
K, RISK, INFECTS, ROUNDS, HEAD, TAIL, WHOLE, BEFORE_HEAD, BEFORE_TAIL = (
    0,
    4,
    5,
    6,
    8,
    13,
    18,
    23,
    25,
)


class Passage(NamedTuple):
    start: Lanes
    end: Lanes  # at or before the start, for a pair that is not in the piece
    first_round: Lanes
    end_round: Lanes  # one after the last


@inline
def one_at(row: Floats, column: int) -> Lanes:
    return read(row, (column * LANES,))


@inline
def vector_at(row: Floats, column: int) -> Vector:
    return one_at(row, column), one_at(row, column + 1)


@inline
def matrix_at(row: Floats, column: int) -> Matrix:
    return vector_at(row, column) + vector_at(row, column + 2)


@inline
def fading_at(row: Floats, column: int) -> Fading:
    x, f, xx, xf = matrix_at(row, column)
    return Fading(x, f, xx, xf, one_at(row, column + 4))


@inline
def keep(row: Floats, column: int, vector: Vector) -> None:
    write(row, (column * LANES,), vector[0])
    write(row, ((column + 1) * LANES,), vector[1])


@inline
def _keep_fading(row: Floats, column: int, fading: Fading, is_for_both_ways: bool) -> None:
    keep(row, column, (fading.x, fading.f))
    if is_for_both_ways:
        keep(row, column + 2, (fading.xx, fading.xf))
        write(row, ((column + 4) * LANES,), fading.ff)


@inline
def passage_of(chains: Chains, block: Block, stage: Stage) -> Passage:
    enters, leaves = stage.enters, stage.leaves
    return Passage(
        greater(partner_row(chains, block, enters), stage.start),
        lesser(partner_row(chains, block, leaves), stage.end),
        greater(partner_row(chains, block, ROUNDS_PASSED + enters), stage.first_round),
        lesser(partner_row(chains, block, ROUNDS_PASSED + leaves), stage.end_round),
    )


@inline
def _lay_out_piece(
    chains: Chains, block: Block, stage: Stage, leg: int, is_for_both_ways: bool
) -> Lanes:
    """Returns the log of the factor that the steps' matrices leave out."""
    piece, row = chains.pieces[stage.item], chains.legs[leg]
    start, end, first_round, end_round = passage_of(chains, block, stage)
    link, length = spectrum_in(chains, block, piece), greater(end - start, 0.0)
    keep(row, K, (link.k[0], link.k[1]))
    keep(row, K + 2, (link.k[2], link.k[3]))
    theirs, mine = partner_row(chains, block, INFECTED_AT), spread(chains.focus[INFECTED_AT])
    infects = (start < end) & (end == where(spread(piece.health) == S, mine, theirs))
    keep(row, RISK, (link.risk, where(infects, piece.is_at_risk, 0.0)))
    due = greater(partner_row(chains, block, NEXT_ROUND + stage.enters), stage.next_round)
    # With no round due and no partner left, the first is inf - inf, and `lesser` takes the second.
    _keep_fading(row, HEAD, fading_over(link, lesser(due - start, length)), is_for_both_ways)
    meets, chains.taken[leg, 2] = first_round < end_round, 0
    if any_of(meets):
        last = lesser(partner_row(chains, block, LAST_ROUND + stage.leaves), stage.last_round)
        _keep_fading(row, TAIL, fading_over(link, where(meets, end - last, 0.0)), is_for_both_ways)
        _keep_fading(row, WHOLE, usual_fading(chains, piece, link), is_for_both_ways)
        keep(row, ROUNDS, (first_round, end_round))
        chains.taken[leg, 1] = least_of(where(meets, first_round, math.inf))
        chains.taken[leg, 2] = -least_of(where(meets, -end_round, 0.0))
    return (spread(piece.lift) - link.decay) * length


@inline
def lay_out_legs(
    chains: Chains, block: Block, stages: tuple[int, int], is_for_both_ways: bool
) -> tuple[int, Lanes]:
    """For a range of the stages. Returns how many legs, and the log factor that they leave out."""
    count, log_scale, taken = 0, spread(0.0), chains.taken
    for k in range(stages[0], stages[1]):
        start, end, _, _ = passage_of(chains, block, chains.stages[k])
        taken[count, 0] = k
        count += any_of(start <= end) | (chains.stages[k].kind != PIECE)
    for leg in range(count):
        stage = chains.stages[taken[leg, 0]]
        if stage.kind == PIECE:
            log_scale += _lay_out_piece(chains, block, stage, leg, is_for_both_ways)
    return count, log_scale


@inline
def by_answers(rows: Vector, answers: NDArray[np.uint8], rounds: Vector, round_: int) -> Vector:
    """What two rows of the emissions hold for a round's answers, which only its own piece sees."""
    meets = (rounds[0] <= round_) & (round_ < rounds[1])
    codes = where(meets, read_codes(answers, (round_, 0)), 0.0)
    return pick(rows[0], codes), pick(rows[1], codes)


@inline
def goes_on(rounds: Vector, round_: int) -> Mask:
    """The pairs that stay in the piece from this round to the next."""
    return (rounds[0] <= round_) & (round_ < rounds[1] - 1.0)


@inline
def over_round(weights: Vector, step: Matrix, moves: Mask) -> Matrix:
    """A round's weights, and then for those pairs the step to the next."""
    off, on = weights
    return (
        where(moves, off * step[0], off),
        where(moves, off * step[1], 0.0),
        where(moves, on * step[2], 0.0),
        where(moves, on * step[3], on),
    )
