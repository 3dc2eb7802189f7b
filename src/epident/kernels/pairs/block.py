"""One person against a bank of partners, read in blocks of eight."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epident.kernels.arrays import LANES, STATES, Floats, I, S
from epident.kernels.compiler import inline
from epident.kernels.lanes import (
    Lanes,
    Mask,
    any_of,
    exponent_of,
    greater,
    lesser,
    pick,
    read,
    spread,
    where,
    write,
)
from epident.kernels.layout import BANK, INFECTED_AT, INFECTIOUS_BY, SUSCEPTIBLE_BY, Chains, State
from epident.kernels.pairs.step import Generator, Matrix, Spectrum, Vector, spectrum

Stage = Any  # a record of `layout.STAGE`
Piece = Any  # and of `layout.PIECE`

# Columns of `Chains.carried`.
FIRST, SECOND, LOG_SCALE = 0, 2 * LANES, 4 * LANES


class Bank(NamedTuple):
    """Arrays that go by block start at the bank's first one."""

    route: int
    first: int  # the first partner's place among the person's
    seat: int  # and on the slate
    blocks: int
    group: float  # the person's
    partners: Floats
    carried: Floats
    forward: Floats
    table: Floats
    answers: NDArray[np.uint8]


@inline
def bank_of(chains: Chains, route: int, person: int, first: int, end: int) -> Bank:
    """As many as a bank holds of the person's partners from place `first` up to `end`."""
    seat = chains.slate.first[person] + first
    return Bank(
        route,
        first,
        seat,
        (min(end - first, BANK) + LANES - 1) // LANES,
        chains.group[route, chains.slate.column[person]],
        chains.partners,
        chains.carried,
        chains.forward,
        chains.table[route, first // LANES :],
        chains.slate.answers[route, seat // LANES :],
    )


@inline
def by_partner(rows: Floats, row: int, bank: Bank, block: int) -> Lanes:
    return read(rows, (row, bank.first + LANES * block))


@inline
def partner_row(bank: Bank, block: int, row: int) -> Lanes:
    return by_partner(bank.partners, row, bank, block)


@inline
def carried(bank: Bank, block: int, column: int) -> Vector:
    return read(bank.carried, (block, column)), read(bank.carried, (block, column + LANES))


@inline
def set_carried(bank: Bank, block: int, column: int, vector: Vector) -> None:
    write(bank.carried, (block, column), vector[0])
    write(bank.carried, (block, column + LANES), vector[1])


@inline
def kept(bank: Bank, block: int, row: int) -> Vector:
    return read(bank.forward, (block, row, 0)), read(bank.forward, (block, row, LANES))


@inline
def keep(bank: Bank, block: int, row: int, vector: Vector) -> None:
    write(bank.forward, (block, row, 0), vector[0])
    write(bank.forward, (block, row, LANES), vector[1])


@inline
def is_within(chains: Chains, bank: Bank, block: int) -> Mask:
    """The pairs that are in one group."""
    return by_partner(chains.group, bank.route, bank, block) == bank.group


@inline
def time_in(bank: Bank, block: int, piece: Piece, stretch: tuple[float, float]) -> Lanes:
    start = greater(partner_row(bank, block, piece.first), stretch[0])
    return greater(lesser(partner_row(bank, block, piece.last + 1), stretch[1]) - start, 0.0)


@inline
def rates_in(chains: Chains, bank: Bank, block: int, piece: Piece) -> Generator:
    within = is_within(chains, bank, block)
    mine, theirs = (
        (SUSCEPTIBLE_BY, INFECTIOUS_BY) if piece.health == S else (INFECTIOUS_BY, SUSCEPTIBLE_BY)
    )
    return (
        where(within, piece.eta_within, piece.eta),
        where(within, piece.tau_within, piece.tau),
        piece.beta * chains.focus[mine] * partner_row(bank, block, theirs),
    )


@inline
def shared_spectrum(piece: Piece) -> Spectrum:
    k = (spread(piece.u), spread(piece.eta), spread(piece.tau), spread(piece.v))
    return Spectrum(
        k, spread(piece.beta), spread(piece.gap), spread(piece.slowness), spread(piece.decay)
    )


@inline
def spectrum_in(chains: Chains, bank: Bank, block: int, piece: Piece) -> Spectrum:
    if piece.is_shared:
        return shared_spectrum(piece)
    return spectrum(rates_in(chains, bank, block, piece))


@inline
def tabled_matrix(bank: Bank, block: int, health: int, interval: int) -> Matrix:
    return (
        read(bank.table, (block, health, interval, 0)),
        read(bank.table, (block, health, interval, LANES)),
        read(bank.table, (block, health, interval, 2 * LANES)),
        read(bank.table, (block, health, interval, 3 * LANES)),
    )


@inline
def emission_rows(chains: Chains, route: int, row: int) -> Vector:
    return read(chains.emission, (route, row, 0)), read(chains.emission, (route, row + 1, 0))


@inline
def by_answers(rows: Vector, bank: Bank, block: int, interval: int) -> Vector:
    """What two rows of the emissions hold for the answers at the interval's end."""
    codes = read(bank.answers, (block, interval, 0))
    return pick(rows[0], codes), pick(rows[1], codes)


@inline
def doublings_of(vector: Vector) -> Lanes:
    """A rescaling divides the vector by 2 to this power."""
    return lesser(exponent_of(vector[0] + vector[1]), 1000.0)


@inline
def may_infect(piece: Piece) -> bool:
    """Whether the person could infect a partner at the end of this piece."""
    return bool(piece.health == I and piece.first == S)


@inline
def infected_in(bank: Bank, block: int, stage: Stage) -> Mask:
    infected = partner_row(bank, block, INFECTED_AT)
    return (float(stage.start) < infected) & (infected <= float(stage.end))


@inline
def could_have_infected(chains: Chains, bank: Bank, block: int) -> Mask:
    """The partners who were infectious when the person was infected."""
    infected = float(chains.focus[INFECTED_AT])
    return (partner_row(bank, block, I) < infected) & (infected <= partner_row(bank, block, I + 1))


@inline
def with_marks(chains: Chains, bank: Bank, block: int, is_marked: Mask, vector: Vector) -> Vector:
    """See `marks.py`."""
    off, on = by_partner(chains.marks, 0, bank, block), by_partner(chains.marks, 1, bank, block)
    return where(is_marked, vector[0] * off, vector[0]), where(is_marked, vector[1] * on, vector[1])


@inline
def joining_states(chains: Chains, bank: Bank, block: int) -> tuple[Lanes, Lanes]:
    """The person's state and the partner's, when the second of them enters."""
    time = greater(partner_row(bank, block, 0), chains.focus[0])
    mine = theirs = spread(0.0)
    for health in range(1, STATES):
        mine = where(float(chains.focus[health]) <= time, health, mine)
        theirs = where(partner_row(bank, block, health) <= time, health, theirs)
    return mine, theirs


@inline
def _by_states(table: Floats, where_in: tuple[int, int], mine: Lanes, theirs: Lanes) -> Lanes:
    """Look up a table of four states by four, two rows of which fill the lanes."""
    is_late = mine >= I
    position = STATES * where(is_late, mine - I, mine) + theirs
    early, late = (
        read(table, (where_in[0], where_in[1], S, 0)),
        read(table, (where_in[0], where_in[1], I, 0)),
    )
    return where(is_late, pick(late, position), pick(early, position))


@inline
def first_vector(state: State, chains: Chains, bank: Bank, block: int) -> Vector:
    """Stationary for the pair's states when the second of them enters."""
    linked, (mine, theirs) = state.rates.linked, joining_states(chains, bank, block)
    source, within = chains.source[bank.route], is_within(chains, bank, block)
    on = _by_states(linked, (source, 0), mine, theirs)
    if any_of(within):
        on = where(within, _by_states(linked, (source, 1), mine, theirs), on)
    parting = lesser(partner_row(bank, block, STATES), chains.focus[STATES])
    on = where(greater(partner_row(bank, block, 0), chains.focus[0]) < parting, on, 0.0)
    return (spread(1.0), on / (1.0 - on)) if chains.slate.is_thinned else (1.0 - on, on)
