"""What the values imply for the pair chains: their pieces, emissions and table."""

from epident.kernels.arrays import LANES, STATES, I, S
from epident.kernels.compiler import inline, inner
from epident.kernels.lanes import any_of, spread, write
from epident.kernels.layout import ANSWER_CODES, Chains, Model, State
from epident.kernels.pairs.block import Bank, bank_of, shared_spectrum, time_in
from epident.kernels.pairs.step import onward, spectrum, step


@inner
def set_pieces(state: State, chains: Chains, route: int) -> None:
    source, rates, firsts = chains.source[route], state.rates, chains.first_piece[route]
    for piece in chains.pieces[firsts[0, 0] : firsts[-1, -1]]:
        mine, theirs = piece.health, piece.first
        piece.eta, piece.eta_within = (
            rates.eta[source, 0, mine, theirs],
            rates.eta[source, -1, mine, theirs],
        )
        piece.tau, piece.tau_within = (
            rates.tau[source, 0, mine, theirs],
            rates.tau[source, -1, mine, theirs],
        )
        is_at_risk = min(mine, theirs) == S and max(mine, theirs) == I
        piece.beta = rates.source[source, piece.epoch] if is_at_risk else 0.0
        piece.lift = piece.eta if chains.slate.is_thinned else 0.0
        link = spectrum((piece.eta, piece.tau, piece.beta))
        piece.u, piece.v, piece.decay = link.k[0], link.k[3], link.decay
        piece.gap, piece.slowness = link.gap, link.slowness


@inner
def set_emissions(model: Model, state: State, chains: Chains, route: int) -> None:
    sensitivity = state.values[model.slots.sensitivity[chains.source[route]]]
    specificity = state.values[model.slots.specificity[chains.source[route]]]
    emission = chains.emission[route]
    for code in range(ANSWER_CODES):
        yes, no = code // 3, code % 3
        counted = specificity ** (yes + no) if chains.slate.is_thinned else 1.0
        emission[0, code] = (1.0 - specificity) ** yes * specificity**no / counted
        emission[1, code] = sensitivity**yes * (1.0 - sensitivity) ** no / counted
        emission[2, code], emission[3, code] = yes, no


@inline
def _fill_entry(chains: Chains, bank: Bank, health: int, interval: int) -> None:
    """For the bank's first block. Only shared pieces are tabled."""
    top, bottom, log_scale = (spread(1.0), spread(0.0)), (spread(0.0), spread(1.0)), spread(0.0)
    firsts = chains.first_piece[bank.route, chains.epoch[interval]]
    for piece in chains.pieces[firsts[health] : firsts[health + 1]]:
        length = time_in(bank, 0, piece, (chains.knots[interval], chains.knots[interval + 1]))
        if any_of(length > 0.0):
            matrix, log_factor = step(shared_spectrum(piece), length)
            top, bottom = onward(top, matrix), onward(bottom, matrix)
            log_scale += log_factor
    for k, entry in enumerate((top[0], top[1], bottom[0], bottom[1], log_scale)):
        write(bank.table, (0, health, interval, k * LANES), entry)


@inner
def fill_table(chains: Chains, intervals: tuple[int, int], columns: tuple[int, int]) -> None:
    """Bring the table up to date for a range of intervals and of columns."""
    for route in range(len(chains.source)):
        for health in range(STATES):
            if chains.tabled_as[route, health] == health:
                for first in range(columns[0] // LANES * LANES, columns[1], LANES):
                    bank = bank_of(chains, route, 0, first, first + LANES)
                    for interval in range(intervals[0], intervals[1]):
                        _fill_entry(chains, bank, health, interval)
