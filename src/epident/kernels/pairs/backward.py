"""The backward pass of a block's filtered pairs, which adds up what their links are expected to do.

The backward vector's product with the forward one is the pair's weight.
"""

from epident.kernels.arrays import LANES, Floats, S
from epident.kernels.compiler import inline, inner
from epident.kernels.elementary import add
from epident.kernels.lanes import Lanes, any_of, read, spread, where
from epident.kernels.layout import Chains, State
from epident.kernels.pairs.block import Block, Piece, emission_rows, fading_after, with_marks
from epident.kernels.pairs.forward import carry, set_out
from epident.kernels.pairs.legs import (
    BEFORE_HEAD,
    BEFORE_TAIL,
    HEAD,
    INFECTS,
    RISK,
    ROUNDS,
    TAIL,
    WHOLE,
    K,
    by_answers,
    fading_at,
    goes_on,
    keep,
    matrix_at,
    one_at,
    over_round,
    vector_at,
)
from epident.kernels.pairs.stages import PIECE
from epident.kernels.pairs.step import (
    Matrix,
    Vector,
    backward,
    matrix_of,
    plus_expected,
    plus_outer,
    step_back,
    weighted,
)


@inline
def add_rate_slopes(
    chains: Chains, block: Block, states: tuple[int, int], eta: Lanes, tau: Lanes
) -> None:
    slopes, (mine, theirs), within = chains.link_slopes, states, block.within
    if any_of(within):
        add(slopes, (1, mine, theirs, 0), where(within, eta, 0.0))
        add(slopes, (1, mine, theirs, LANES), where(within, tau, 0.0))
    add(slopes, (0, mine, theirs, 0), where(within, 0.0, eta))
    add(slopes, (0, mine, theirs, LANES), where(within, 0.0, tau))


@inline
def _nothing() -> Matrix:
    return spread(0.0), spread(0.0), spread(0.0), spread(0.0)


@inline
def _back_through_rounds(
    chains: Chains, block: Block, leg: int, after: Vector, row: int
) -> tuple[Vector, Matrix, int]:
    """From the end of the tail. Returns the vector, what is expected, and the rows still kept."""
    steps, kept, end = chains.legs[leg], chains.forward, chains.taken[leg, 2]
    k, rounds, before = matrix_at(steps, K), vector_at(steps, ROUNDS), vector_at(steps, BEFORE_TAIL)
    after, expected = step_back(k, fading_at(steps, TAIL), before, after, _nothing())
    counts, spans = emission_rows(chains, block.route, 2), chains.spans
    answers = chains.slate.answers[block.route, block.seat // LANES]
    span, fading = chains.usual_span, fading_at(steps, WHOLE)
    whole, alike, said = matrix_of(k, fading), _nothing(), _nothing()
    for round_ in range(end - 1, chains.taken[leg, 1] - 1, -1):
        if spans[round_] != span and round_ + 1 < end:
            expected, alike = plus_expected(expected, k, fading, alike), _nothing()
            span, fading = spans[round_], fading_after(chains, block, leg, round_)
            whole = matrix_of(k, fading)
        row, moves = row - 1, goes_on(rounds, round_)
        before, weights = vector_at(kept[row], 0), vector_at(kept[row], 2)
        off, on = weighted(before, weights)
        alike = plus_outer(alike, (where(moves, off, 0.0), where(moves, on, 0.0)), after)
        after = backward(over_round(weights, whole, moves), after)
        said = plus_outer(
            said, weighted(before, after), by_answers(counts, answers, rounds, round_)
        )
    for column, total in enumerate(said):
        add(chains.answer_slopes, (column * LANES,), total)
    return after, plus_expected(expected, k, fading, alike), row


@inline
def _add_piece_slopes(
    chains: Chains, block: Block, piece: Piece, steps: Floats, expected: Matrix
) -> None:
    (time_off, formed, broken, time_on), (_, eta, tau, _) = expected, matrix_at(steps, K)
    forming = eta * (formed - time_off) + piece.lift * (time_off + time_on)
    add_rate_slopes(chains, block, (piece.health, piece.first), forming, tau * (broken - time_on))
    hazard = one_at(steps, RISK) * time_on
    add(chains.epoch_slopes, (piece.epoch, 0), -hazard)
    add(chains.weighed, (block.route, int(piece.health != S), block.first), hazard)


@inner
def there_and_back(state: State, chains: Chains, block: Block, count: int) -> Vector:
    """Returns the backward vector at the start. The marks must be set.

    It adds to the slopes, and to the hazards met and posed in `chains.weighed`. It leaves in
    `chains.queried` the chances of off and on.
    """
    carried, legs = carry(chains, block, (0, count), set_out(state, chains, block), True)
    weight, rows = read(chains.marks, (2, block.first)), carried.rows
    scale = where(weight > 0.0, weight / (carried.every[0] + carried.every[1]), 0.0)
    after = (scale, scale)
    for leg in range(legs - 1, -1, -1):
        stage, steps, expected = chains.stages[chains.taken[leg, 0]], chains.legs[leg], _nothing()
        if stage.kind != PIECE:
            queried = chains.queried[stage.item]
            keep(queried, 0, weighted(vector_at(queried, 0), after))
            continue
        after = with_marks(chains, block, one_at(steps, INFECTS) > 0.0, after)
        if chains.taken[leg, 2] > 0:
            after, expected, rows = _back_through_rounds(chains, block, leg, after, rows)
        head, before = fading_at(steps, HEAD), vector_at(steps, BEFORE_HEAD)
        after, expected = step_back(matrix_at(steps, K), head, before, after, expected)
        _add_piece_slopes(chains, block, chains.pieces[stage.item], steps, expected)
    return after
