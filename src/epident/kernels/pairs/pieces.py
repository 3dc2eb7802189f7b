"""What the values imply for the pair chains: their pieces and emissions."""

from epident.kernels.compiler import inner
from epident.kernels.layout import ANSWER_CODES, Chains, Model, State
from epident.kernels.pairs.step import fading_over, spectrum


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
        piece.beta = rates.source[source, piece.epoch] if piece.is_at_risk else 0.0
        piece.lift = piece.eta if chains.slate.is_thinned else 0.0
        link = spectrum((piece.eta, piece.tau, piece.beta))
        piece.u, piece.v, piece.decay = link.k[0], link.k[3], link.decay
        piece.gap, piece.slowness = link.gap, link.slowness
        piece.x, piece.f, piece.xx, piece.xf, piece.ff = fading_over(link, chains.usual_span)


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
