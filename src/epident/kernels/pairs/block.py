"""One person against a block of eight partners."""

from typing import Any, NamedTuple

from epident.kernels.arrays import LANES, STATES, I, S
from epident.kernels.compiler import inline
from epident.kernels.lanes import Lanes, Mask, any_of, greater, lesser, pick, read, spread, where
from epident.kernels.layout import (
    INFECTED_AT,
    INFECTIOUS_BY,
    SUSCEPTIBLE_BY,
    Chains,
    State,
)
from epident.kernels.pairs.step import Fading, Generator, Spectrum, Vector, fading_over, spectrum

Piece = Any  # a record of `layout.PIECE`


class Block(NamedTuple):
    route: int
    first: int  # the first partner's place among the person's
    seat: int  # and on the slate
    within: Mask  # the pairs that are in one group


@inline
def block_of(chains: Chains, route: int, person: int, first: int) -> Block:
    group = float(chains.group[route, chains.slate.column[person]])
    within = read(chains.group, (route, first)) == group
    return Block(route, first, chains.slate.first[person] + first, within)


@inline
def partner_row(chains: Chains, block: Block, row: int) -> Lanes:
    return read(chains.partners, (row, block.first))


@inline
def rates_in(chains: Chains, block: Block, piece: Piece) -> Generator:
    mine, theirs = (
        (SUSCEPTIBLE_BY, INFECTIOUS_BY) if piece.health == S else (INFECTIOUS_BY, SUSCEPTIBLE_BY)
    )
    return (
        where(block.within, piece.eta_within, piece.eta),
        where(block.within, piece.tau_within, piece.tau),
        piece.beta * chains.focus[mine] * partner_row(chains, block, theirs),
    )


@inline
def spectrum_in(chains: Chains, block: Block, piece: Piece) -> Spectrum:
    if not piece.is_shared:
        return spectrum(rates_in(chains, block, piece))
    k = (spread(piece.u), spread(piece.eta), spread(piece.tau), spread(piece.v))
    return Spectrum(
        k, spread(piece.beta), spread(piece.gap), spread(piece.slowness), spread(piece.decay)
    )


@inline
def usual_fading(chains: Chains, piece: Piece, link: Spectrum) -> Fading:
    """Over the usual time between rounds."""
    if not piece.is_shared:
        return fading_over(link, spread(chains.usual_span))
    return Fading(
        spread(piece.x), spread(piece.f), spread(piece.xx), spread(piece.xf), spread(piece.ff)
    )


@inline
def fading_after(chains: Chains, block: Block, leg: int, round_: int) -> Fading:
    """From this round to the next."""
    piece = chains.pieces[chains.stages[chains.taken[leg, 0]].item]
    return fading_over(spectrum_in(chains, block, piece), spread(chains.spans[round_]))


@inline
def emission_rows(chains: Chains, route: int, row: int) -> Vector:
    return read(chains.emission, (route, row, 0)), read(chains.emission, (route, row + 1, 0))


@inline
def could_have_infected(chains: Chains, block: Block) -> Mask:
    """The partners who were infectious when the person was infected."""
    infected = float(chains.focus[INFECTED_AT])
    onset, removal = partner_row(chains, block, I), partner_row(chains, block, I + 1)
    return (onset < infected) & (infected <= removal)


@inline
def with_marks(chains: Chains, block: Block, is_marked: Mask, vector: Vector) -> Vector:
    """See `marks.py`."""
    off, on = read(chains.marks, (0, block.first)), read(chains.marks, (1, block.first))
    return where(is_marked, vector[0] * off, vector[0]), where(is_marked, vector[1] * on, vector[1])


@inline
def joining_states(chains: Chains, block: Block) -> Lanes:
    """STATES * the person's state + the partner's, when the second of them enters."""
    time = greater(partner_row(chains, block, 0), chains.focus[0])
    mine = theirs = spread(0.0)
    for health in range(1, STATES):
        mine = where(float(chains.focus[health]) <= time, health, mine)
        theirs = where(partner_row(chains, block, health) <= time, health, theirs)
    return STATES * mine + theirs


@inline
def _linked(state: State, source: int, pair_class: int, states: Lanes) -> Lanes:
    """Two rows of the table of four states by four fill the lanes."""
    early = read(state.rates.linked, (source, pair_class, S, 0))
    late = read(state.rates.linked, (source, pair_class, I, 0))
    codes = states + 2.0**52  # which leaves a whole number in the lowest bits
    return where(states < LANES, pick(early, codes), pick(late, codes))


@inline
def first_vector(state: State, chains: Chains, block: Block) -> Vector:
    """Stationary for the pair's states when the second of them enters."""
    source, states = chains.source[block.route], joining_states(chains, block)
    on = _linked(state, source, 0, states)
    if any_of(block.within):
        on = where(block.within, _linked(state, source, 1, states), on)
    parting = lesser(partner_row(chains, block, STATES), chains.focus[STATES])
    on = where(greater(partner_row(chains, block, 0), chains.focus[0]) < parting, on, 0.0)
    return (spread(1.0), on / (1.0 - on)) if chains.slate.is_thinned else (1.0 - on, on)
