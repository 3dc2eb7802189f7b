"""The backward pass of a bank's filtered pairs, which adds up what their links are expected to do.

The backward vector is carried as the second. Its product with the forward one is the pair's weight.
"""

from epident.kernels.arrays import LANES, Floats, S
from epident.kernels.compiler import inline, inner
from epident.kernels.elementary import add
from epident.kernels.lanes import Lanes, any_of, power_of_two, read, where, write
from epident.kernels.layout import Chains, State
from epident.kernels.pairs.block import (
    FIRST,
    SECOND,
    Bank,
    Stage,
    by_answers,
    by_partner,
    carried,
    could_have_infected,
    doublings_of,
    emission_rows,
    infected_in,
    is_within,
    keep,
    kept,
    may_infect,
    set_carried,
    spectrum_in,
    tabled_matrix,
    time_in,
    with_marks,
)
from epident.kernels.pairs.forward import filter_forward, set_out
from epident.kernels.pairs.stages import INFECTION, PIECE, RESCALING, ROUND, TABLED
from epident.kernels.pairs.step import Matrix, Vector, backward, onward, step_back, weighted


@inline
def add_rate_slopes(
    chains: Chains, bank: Bank, block: int, states: tuple[int, int], eta: Lanes, tau: Lanes
) -> None:
    slopes, (mine, theirs), within = chains.link_slopes, states, is_within(chains, bank, block)
    if any_of(within):
        add(slopes, (1, mine, theirs, 0), where(within, eta, 0.0))
        add(slopes, (1, mine, theirs, LANES), where(within, tau, 0.0))
    add(slopes, (0, mine, theirs, 0), where(within, 0.0, eta))
    add(slopes, (0, mine, theirs, LANES), where(within, 0.0, tau))


@inline
def _plus_outer(total: Matrix, column: Vector, row: Vector) -> Matrix:
    return (
        total[0] + column[0] * row[0],
        total[1] + column[0] * row[1],
        total[2] + column[1] * row[0],
        total[3] + column[1] * row[1],
    )


@inline
def _read_matrix(array: Floats) -> Matrix:
    return (
        read(array, (0,)),
        read(array, (LANES,)),
        read(array, (2 * LANES,)),
        read(array, (3 * LANES,)),
    )


@inline
def _write_matrix(array: Floats, matrix: Matrix) -> None:
    for k, entry in enumerate(matrix):
        write(array, (k * LANES,), entry)


@inline
def _back_through_piece(chains: Chains, bank: Bank, stage: Stage) -> None:
    piece, stretch = chains.pieces[stage.item], (stage.start, stage.end)
    has_marks, hazards = may_infect(piece), chains.weighed[bank.route, int(piece.health != S)]
    for block in range(bank.blocks):
        length = time_in(bank, block, piece, stretch)
        if not any_of(length > 0.0):
            continue
        link, after = spectrum_in(chains, bank, block, piece), carried(bank, block, SECOND)
        if has_marks:
            after = with_marks(chains, bank, block, infected_in(bank, block, stage), after)
        after, (time_off, formed, broken, time_on) = step_back(
            link, length, kept(bank, block, stage.row), after
        )
        set_carried(bank, block, SECOND, after)
        forming = link.k[1] * (formed - time_off) + piece.lift * (time_off + time_on)
        breaking = link.k[2] * (broken - time_on)
        add_rate_slopes(chains, bank, block, (piece.health, piece.first), forming, breaking)
        if piece.beta > 0.0:
            add(chains.epoch_slopes, (piece.epoch, 0), -link.risk * time_on)
            add(hazards, (bank.first + LANES * block,), link.risk * time_on)


@inline
def _back_through_table(chains: Chains, bank: Bank, stage: Stage) -> None:
    chances, counts = emission_rows(chains, bank.route, 0), emission_rows(chains, bank.route, 2)
    health, row, first, rows = stage.item, stage.row, stage.interval, stage.rows
    expected = _read_matrix(chains.answer_slopes)
    for block in range(bank.blocks):
        after, adjoint = carried(bank, block, SECOND), chains.adjoint[bank.first // LANES + block]
        for k in range(rows - 1, -1, -1):
            before, matrix = (
                kept(bank, block, row + k),
                tabled_matrix(bank, block, health, first + k),
            )
            after = weighted(after, by_answers(chances, bank, block, first + k))
            said = by_answers(counts, bank, block, first + k)
            expected = _plus_outer(expected, weighted(onward(before, matrix), after), said)
            entry = adjoint[health, first + k]
            _write_matrix(entry, _plus_outer(_read_matrix(entry), before, after))
            after = backward(matrix, after)
        set_carried(bank, block, SECOND, after)
    _write_matrix(chains.answer_slopes, expected)


@inline
def _back_through_moment(chains: Chains, bank: Bank, stage: Stage) -> None:
    """A query's row is left holding the chances of off and on."""
    chances, counts = emission_rows(chains, bank.route, 0), emission_rows(chains, bank.route, 2)
    kind, expected = stage.kind, _read_matrix(chains.answer_slopes)
    for block in range(bank.blocks):
        before, after = kept(bank, block, stage.row), carried(bank, block, SECOND)
        if kind == ROUND:
            after = weighted(after, by_answers(chances, bank, block, stage.interval))
            said = by_answers(counts, bank, block, stage.interval)
            expected = _plus_outer(expected, weighted(before, after), said)
        elif kind == RESCALING:
            factor = power_of_two(-doublings_of(before))
            after = weighted(after, (factor, factor))
        elif kind == INFECTION:
            after = with_marks(chains, bank, block, could_have_infected(chains, bank, block), after)
        else:
            keep(bank, block, stage.row, weighted(before, after))
        set_carried(bank, block, SECOND, after)
    _write_matrix(chains.answer_slopes, expected)


@inner
def go_back(chains: Chains, bank: Bank, count: int) -> None:
    """Adds to the slopes, the adjoint, and the hazards met and posed in `chains.weighed`."""
    for k in range(count - 1, -1, -1):
        stage = chains.stages[k]
        if stage.kind == PIECE:
            _back_through_piece(chains, bank, stage)
        elif stage.kind == TABLED:
            _back_through_table(chains, bank, stage)
        else:
            _back_through_moment(chains, bank, stage)


@inline
def there_and_back(state: State, chains: Chains, bank: Bank, count: int) -> None:
    """The marks must be set."""
    set_out(state, chains, bank)
    filter_forward(chains, bank, count)
    for block in range(bank.blocks):
        weight, (off, on) = by_partner(chains.marks, 2, bank, block), carried(bank, block, FIRST)
        scale = where(weight > 0.0, weight / (off + on), 0.0)
        set_carried(bank, block, SECOND, (scale, scale))
    go_back(chains, bank, count)
