"""The forward pass of a bank's pairs through the stages.

To *weigh* the pairs, it carries a second vector that takes the first one's "on" at an infection. To
*filter* them for a backward pass, it applies their marks there and keeps each vector on the way.
The inner loops go over blocks, whose work the processor can overlap.
"""

import math

from epident.kernels.arrays import LANES
from epident.kernels.compiler import inline, inner
from epident.kernels.elementary import add
from epident.kernels.lanes import Mask, any_of, power_of_two, read, spread, where, write
from epident.kernels.layout import Chains, State
from epident.kernels.pairs.block import (
    FIRST,
    LOG_SCALE,
    SECOND,
    Bank,
    Stage,
    by_answers,
    carried,
    could_have_infected,
    doublings_of,
    emission_rows,
    first_vector,
    infected_in,
    keep,
    may_infect,
    set_carried,
    spectrum_in,
    tabled_matrix,
    time_in,
    with_marks,
)
from epident.kernels.pairs.stages import INFECTION, PIECE, RESCALING, ROUND, TABLED
from epident.kernels.pairs.step import Vector, onward, step, weighted


@inline
def _mark(chains: Chains, bank: Bank, block: int, is_marked: Mask, filters: bool) -> None:
    one = carried(bank, block, FIRST)
    if filters:
        set_carried(bank, block, FIRST, with_marks(chains, bank, block, is_marked, one))
    else:
        off, on = carried(bank, block, SECOND)
        set_carried(bank, block, SECOND, (off, where(is_marked, one[1], on)))


@inline
def _scale(bank: Bank, block: int, stage: Stage, weights: Vector, filters: bool) -> None:
    one = carried(bank, block, FIRST)
    set_carried(bank, block, FIRST, weighted(one, weights))
    if filters:
        keep(bank, block, stage.row, one)
    else:
        set_carried(bank, block, SECOND, weighted(carried(bank, block, SECOND), weights))


@inline
def _through_piece(chains: Chains, bank: Bank, stage: Stage, filters: bool) -> None:
    piece, stretch = chains.pieces[stage.item], (stage.start, stage.end)
    has_marks = may_infect(piece)
    for block in range(bank.blocks):
        length = time_in(bank, block, piece, stretch)
        if not any_of(length > 0.0):
            continue
        matrix, log_factor = step(spectrum_in(chains, bank, block, piece), length)
        one = carried(bank, block, FIRST)
        set_carried(bank, block, FIRST, onward(one, matrix))
        if filters:
            keep(bank, block, stage.row, one)
        else:
            if stage.is_after_infection:
                set_carried(bank, block, SECOND, onward(carried(bank, block, SECOND), matrix))
            add(bank.carried, (block, LOG_SCALE), log_factor + piece.lift * length)
        if has_marks:
            _mark(chains, bank, block, infected_in(bank, block, stage), filters)


@inline
def _through_table(chains: Chains, bank: Bank, stage: Stage, filters: bool) -> None:
    chances, health, row = emission_rows(chains, bank.route, 0), stage.item, stage.row
    first, rows, has_second = stage.interval, stage.rows, stage.is_after_infection
    for block in range(bank.blocks):
        one, other = carried(bank, block, FIRST), carried(bank, block, SECOND)
        log_scale = spread(0.0)
        for k in range(rows):
            matrix = tabled_matrix(bank, block, health, first + k)
            answers = by_answers(chances, bank, block, first + k)
            if filters:
                keep(bank, block, row + k, one)
            else:
                log_scale += read(bank.table, (block, health, first + k, 4 * LANES))
                if has_second:
                    other = weighted(onward(other, matrix), answers)
            one = weighted(onward(one, matrix), answers)
        set_carried(bank, block, FIRST, one)
        set_carried(bank, block, SECOND, other)
        add(bank.carried, (block, LOG_SCALE), log_scale)


@inline
def _through_moment(chains: Chains, bank: Bank, stage: Stage, filters: bool) -> None:
    kind, chances = stage.kind, emission_rows(chains, bank.route, 0)
    for block in range(bank.blocks):
        if kind == ROUND:
            _scale(bank, block, stage, by_answers(chances, bank, block, stage.interval), filters)
        elif kind == RESCALING:
            doublings = doublings_of(carried(bank, block, FIRST))
            factor = power_of_two(-doublings)
            _scale(bank, block, stage, (factor, factor), filters)
            add(bank.carried, (block, LOG_SCALE), doublings * math.log(2.0))
        elif kind == INFECTION:
            _mark(chains, bank, block, could_have_infected(chains, bank, block), filters)
        else:
            keep(bank, block, stage.row, carried(bank, block, FIRST))


@inner
def set_out(state: State, chains: Chains, bank: Bank) -> None:
    for block in range(bank.blocks):
        set_carried(bank, block, FIRST, first_vector(state, chains, bank, block))
        set_carried(bank, block, SECOND, (spread(0.0), spread(0.0)))
        write(bank.carried, (block, LOG_SCALE), spread(0.0))


@inline
def _carry(chains: Chains, bank: Bank, count: int, filters: bool) -> None:
    for stage in chains.stages[:count]:
        if stage.kind == PIECE:
            _through_piece(chains, bank, stage, filters)
        elif stage.kind == TABLED:
            _through_table(chains, bank, stage, filters)
        else:
            _through_moment(chains, bank, stage, filters)


@inner
def weigh_forward(chains: Chains, bank: Bank, count: int) -> None:
    _carry(chains, bank, count, False)


@inner
def filter_forward(chains: Chains, bank: Bank, count: int) -> None:
    _carry(chains, bank, count, True)
