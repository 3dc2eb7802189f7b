"""Drawing whole histories of links, given the paths, who infected whom, and all the data."""

import math
from typing import NamedTuple

import numpy as np

from epident.kernels.arrays import LANES, Bools, Floats, Ints
from epident.kernels.compiler import inline, inner, lean
from epident.kernels.elementary import clipped_exp
from epident.kernels.lanes import power_of_two, spread, write
from epident.kernels.layout import Chains, Model, State
from epident.kernels.pairs.block import Bank, bank_of, doublings_of, kept, rates_in, time_in
from epident.kernels.pairs.focus import fact_of, focus_on, gather_partners
from epident.kernels.pairs.forward import filter_forward, set_out
from epident.kernels.pairs.stages import PIECE, RESCALING, list_stages
from epident.kernels.pairs.step import Generator, spectrum, step
from epident.kernels.references import by_reference

_HALVINGS = 48


class Spells(NamedTuple):
    """Spells of contact in the order drawn. The count goes on rising once the arrays are full."""

    size: Ints
    people: Ints  # (spell, 2)
    times: Floats  # (spell, 2)
    pieces: Floats  # working space: (stage, 5 * lane)


# The weights of being off and on at the start of a piece, and the part of the first that comes from
# never having been on, if that is to be ruled out.
Origin = tuple[float, float, float]


@inline
def _log_reach(rates: Generator, length: float, origin: Origin, on: int) -> float:
    """The log weight of being off or on after `length`."""
    m, log_scale = step(spectrum(rates), length)
    weight = origin[0] * m[on] + origin[1] * m[2 + on]
    if origin[2] > 0.0 and not on:
        weight -= origin[2] * math.exp(-rates[0] * length - log_scale)
    return log_scale + math.log(max(weight, 0.0))


@inner
def _last_switch(
    rates: Generator, length: float, origin: Origin, on: int, rng: np.random.Generator
) -> float:
    """When, in a piece that ends off or on, the link last switched: or -1 if it never did.

    The chance that it has not switched since time t is reach(t) exp(-leaving (length - t)) /
    reach(length), which rises with t and is inverted by bisection.
    """
    leaving = rates[1] + rates[2] if on else rates[0]
    level = _log_reach(rates, length, origin, on) + leaving * length - rng.standard_exponential()
    if rates[0] + rates[1] == 0.0 or math.log(origin[1] if on else origin[0] - origin[2]) >= level:
        return -1.0
    early, late = 0.0, length
    for _ in range(_HALVINGS):
        middle = 0.5 * (early + late)
        if _log_reach(rates, middle, origin, on) + leaving * middle < level:
            early = middle
        else:
            late = middle
    return 0.5 * (early + late)


@inline
def _add_spell(spells: Spells, pair: tuple[int, int], start: float, end: float) -> None:
    k = spells.size[0]
    if start < end:
        if k < len(spells.times):
            spells.people[k, 0], spells.people[k, 1] = min(pair), max(pair)
            spells.times[k, 0], spells.times[k, 1] = start, end
        spells.size[0] = k + 1


@inner
def _draw_pair(
    model: Model,
    chains: Chains,
    spells: Spells,
    at: tuple[int, int, int],
    count: int,
    rng: np.random.Generator,
) -> None:
    """Walk back through the forward vectors, for (person, seat, whether it must have been on)."""
    person, seat, is_due = at
    partner, people = chains.slate.partner[seat], model.people
    forward, pieces = chains.forward[0, :, seat % LANES :], spells.pieces[:, seat % LANES :]
    final = chains.carried[0, seat % LANES :]
    weight = final[0] + final[LANES] - is_due * pieces[count, 4 * LANES]
    on, ends = (
        int(rng.random() * weight < final[LANES]),
        min(people.exit[partner], people.exit[person]),
    )
    for k in range(count - 1, -1, -1):
        stage, piece = chains.stages[k], pieces[k]
        length = piece[3 * LANES] if stage.kind == PIECE else 0.0
        rates = (piece[0], piece[LANES], piece[2 * LANES])
        while length > 0.0:
            is_due *= 1 - on
            origin = (forward[k, 0], forward[k, LANES], is_due * piece[4 * LANES])
            length = _last_switch(rates, length, origin, on, rng)
            if length >= 0.0:
                entered = fact_of(chains, chains.pieces[stage.item].first, partner)
                time = max(stage.start, entered) + length
                if on:
                    _add_spell(spells, (partner, person), time, ends)
                on, ends = 1 - on, time
    if on:
        _add_spell(
            spells, (partner, person), max(people.entry[partner], people.entry[person]), ends
        )


@inline
def _filter_block(state: State, chains: Chains, spells: Spells, bank: Bank, count: int) -> None:
    """Keep each piece's rates and length, and the weight of never having been on before it."""
    set_out(state, chains, bank)
    filter_forward(chains, bank, count)
    never = spread(1.0)
    for k, stage in enumerate(chains.stages[:count]):
        write(spells.pieces, (k, 4 * LANES), never)
        if stage.kind == RESCALING:
            never *= power_of_two(-doublings_of(kept(bank, 0, k)))
        elif stage.kind == PIECE:
            piece = chains.pieces[stage.item]
            eta, tau, risk = rates_in(chains, bank, 0, piece)
            length = time_in(bank, 0, piece, (stage.start, stage.end))
            for column, entry in enumerate((eta, tau, risk, length)):
                write(spells.pieces, (k, column * LANES), entry)
            lost = (eta - spectrum((eta, tau, risk)).decay) * length
            never *= clipped_exp(-lost)
    write(spells.pieces, (count, 4 * LANES), never)


@lean
def draw_links(
    model: Model,
    state: State,
    chains: Chains,
    route: int,
    seats: tuple[Bools, Bools],
    rng: np.random.Generator,
    spells: Spells,
) -> None:
    """`seats` says which pairs passed an infection on this route, and which were ever linked.

    Only for candidates is the second already decided.
    """
    model_at, state_at, chains_at = by_reference(model), by_reference(state), by_reference(chains)
    spells_at, slate, (has_passed, was_linked) = by_reference(spells), chains_at.slate, seats
    for person in range(len(state.trait)):
        offset, earlier = slate.first[person], slate.earlier[person]
        focus_on(chains_at, person)
        gather_partners(chains_at, person, earlier)
        for k in range(earlier):
            chains.marks[0, k], chains.marks[1, k] = not has_passed[offset + k], 1.0
        count = list_stages(chains_at, route, chains.knots[:0], False)
        for first in range(0, earlier, LANES):
            bank = bank_of(chains_at, route, person, first, first + LANES)
            _filter_block(state_at, chains_at, spells_at, bank, count)
            for seat in range(offset + first, offset + min(first + LANES, earlier)):
                is_candidate = slate.passed_over[seat] > 0.0
                if was_linked[seat] or not is_candidate:
                    is_due = int(is_candidate and not has_passed[seat])
                    _draw_pair(model_at, chains_at, spells_at, (person, seat, is_due), count, rng)
