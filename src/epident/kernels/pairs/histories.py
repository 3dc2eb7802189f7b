"""Drawing whole histories of links, given the paths, who infected whom, and all the data."""

import math
from typing import NamedTuple

import numpy as np

from epident.kernels.arrays import LANES, Bools, Floats, Ints
from epident.kernels.compiler import inline, inner, lean
from epident.kernels.elementary import clipped_exp
from epident.kernels.lanes import write
from epident.kernels.layout import Chains, Model, State
from epident.kernels.pairs.block import Block, block_of, rates_in
from epident.kernels.pairs.focus import focus_on, gather_partners
from epident.kernels.pairs.forward import carry, set_out
from epident.kernels.pairs.legs import passage_of
from epident.kernels.pairs.stages import PIECE, list_stages
from epident.kernels.pairs.step import Generator, spectrum, step
from epident.kernels.references import by_reference

_HALVINGS = 48

# What is kept of each stage: the weights before it, and if it is a piece its stretch and rates.
_OFF, _ON, _NEVER_ON, _START, _LENGTH, _ETA, _TAU, _RISK = range(8)


class Spells(NamedTuple):
    """Spells of contact in the order drawn. The count goes on rising once the arrays are full."""

    size: Ints
    people: Ints  # (spell, 2)
    times: Floats  # (spell, 2)
    stages: Floats  # working space: (stage + 1, 8, lane)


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
    kept = spells.stages[:, :, seat % LANES]
    weight = kept[count, _OFF] + kept[count, _ON] - is_due * kept[count, _NEVER_ON]
    on = int(rng.random() * weight < kept[count, _ON])
    ends = min(people.exit[partner], people.exit[person])
    for k in range(count - 1, -1, -1):
        length = kept[k, _LENGTH] if chains.stages[k].kind == PIECE else 0.0
        rates = (kept[k, _ETA], kept[k, _TAU], kept[k, _RISK])
        while length > 0.0:
            is_due *= 1 - on
            origin = (kept[k, _OFF], kept[k, _ON], is_due * kept[k, _NEVER_ON])
            length = _last_switch(rates, length, origin, on, rng)
            if length >= 0.0:
                time = kept[k, _START] + length
                if on:
                    _add_spell(spells, (partner, person), time, ends)
                on, ends = 1 - on, time
    if on:
        _add_spell(
            spells, (partner, person), max(people.entry[partner], people.entry[person]), ends
        )


@inline
def _filter_block(state: State, chains: Chains, spells: Spells, block: Block, count: int) -> None:
    """The stages stop at every round, so each piece is a single step."""
    carried = set_out(state, chains, block)
    for k in range(count + 1):
        never = clipped_exp(-carried.log_scale)
        for column, entry in enumerate((carried.every[0], carried.every[1], never)):
            write(spells.stages, (k, _OFF + column, 0), entry)
        if k < count and chains.stages[k].kind == PIECE:
            start, end, _, _ = passage_of(chains, block, chains.stages[k])
            eta, tau, risk = rates_in(chains, block, chains.pieces[chains.stages[k].item])
            for column, entry in enumerate((start, end - start, eta, tau, risk)):
                write(spells.stages, (k, _START + column, 0), entry)
        carried, _ = carry(chains, block, (k, min(k + 1, count)), carried, True)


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

    Only for candidates is the second already decided. `chains` must have room for a query a round.
    """
    model_at, state_at, chains_at = by_reference(model), by_reference(state), by_reference(chains)
    spells_at, slate, (has_passed, was_linked) = by_reference(spells), chains_at.slate, seats
    for person in range(len(state.trait)):
        offset, earlier = slate.first[person], slate.earlier[person]
        focus_on(chains_at, person)
        gather_partners(chains_at, person, earlier)
        for k in range(earlier):
            chains.marks[0, k], chains.marks[1, k] = not has_passed[offset + k], 1.0
        count = list_stages(chains_at, route, chains.rounds[1:-1])
        for first in range(0, earlier, LANES):
            block = block_of(chains_at, route, person, first)
            _filter_block(state_at, chains_at, spells_at, block, count)
            for seat in range(offset + first, offset + min(first + LANES, earlier)):
                is_candidate = slate.passed_over[seat] > 0.0
                if was_linked[seat] or not is_candidate:
                    is_due = int(is_candidate and not has_passed[seat])
                    _draw_pair(model_at, chains_at, spells_at, (person, seat, is_due), count, rng)
