"""The guide's backward pass over one person's cells.

Its weights need only be roughly right. `walk` gives the exact density of the paths that it draws
from them, and the Metropolis-Hastings step corrects the rest.
"""

import math

from epident.kernels.arrays import LANES, STATES, E, I, R, S
from epident.kernels.compiler import inline, inner
from epident.kernels.elementary import clipped_exp
from epident.kernels.lanes import Lanes, Mask, any_of, read, spread, where, write
from epident.kernels.layout import Model, State
from epident.kernels.moves.layout import Guide

NOW = STATES  # the row for the period under way
_SMALL, _LARGE = 1e-30, 1e30

# The weights of lasting a cell and of leaving in it; and the same on entering it part way.
Crossing = tuple[Lanes, Lanes, Lanes, Lanes]


@inner
def tabulate_hazards(model: Model, state: State, guide: Guide) -> None:
    """The hazards of gamma periods by age, from their densities summed from the far end."""
    bins = guide.hazard.shape[2] - 1
    for health in (E, I, R):
        rate = state.values[model.slots.period_rate[health]]
        shape = state.values[model.slots.period_shape[health]]
        fresh, under_way = guide.hazard[health, 0], guide.hazard[health, 1]
        if shape == 1.0 or rate == 0.0:
            guide.reach[health], fresh[bins] = 0.0, rate
            continue
        reach = guide.reach[health] = (1.0 + 4.0 / math.sqrt(shape)) / rate
        width = reach / bins
        tail = fresh[bins] = shape * rate - (shape - 1.0) / reach
        survival = 1.0 / (tail * width)  # in units of the density at `reach`, times the width
        residual = survival / (tail * width)
        for k in range(bins - 1, -1, -1):
            age = (k + 0.5) * width
            log_ratio = (shape - 1.0) * math.log(age / reach) + shape * rate * (reach - age)
            mass = math.exp(min(log_ratio, 600.0))
            fresh[k] = max(math.log1p(mass / survival) / width, 1e-9 * rate)
            under_way[k] = math.log1p((survival + 0.5 * mass) / residual) / width
            residual += survival + 0.5 * mass
            survival += mass
        # How much likelier a fresh period is to last until `reach` than at the final hazard.
        guide.head_start[health] = math.exp(
            min(600.0, tail * reach - math.log(survival * tail * width))
        )


@inline
def _decay(x: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """About exp(-x), its mean m over [0, x], and (1 - m) / x."""
    rest = 0.5 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))
    growth = 1.0 + x * rest
    decay = 1.0 / (1.0 + x * growth)
    mean, late, is_far = growth * decay, (growth - rest) * decay, (x < -0.5) | (x > 1.5)
    if any_of(is_far):
        decay = where(is_far, clipped_exp(-x), decay)
        mean = where(is_far, (1.0 - decay) / x, mean)
        late = where(is_far, (1.0 - mean) / x, late)
    return decay, mean, late


@inline
def _crossing(rate: Lanes, loss: Lanes, width: Lanes, gate: Lanes, is_exact: Mask) -> Crossing:
    decay, mean, late = _decay((rate + loss) * width)
    leaving = rate * gate * where(is_exact, 1.0, width)
    return decay, leaving * mean, mean, leaving * where(is_exact, 1.0, late)


@inner
def _cross_cells(model: Model, guide: Guide, person: int, trait: int, health: int) -> None:
    """Shut the gates that records bar, and find each cell's crossing at the ageless hazard."""
    earliest = float(model.people.earliest[trait, person, health])
    latest = float(model.people.latest[trait, person, health])
    for cell in range(0, guide.cell_count[0], LANES):
        start, end = read(guide.knots, (cell,)), read(guide.knots, (cell + 1,))
        is_open = (earliest <= start) & (end <= latest)
        is_open = is_open & (start == end if earliest == latest else start < end)
        gate = where(is_open, read(guide.gate, (health, cell)), 0.0)
        rate = read(guide.leave, (S, cell)) if health == S else spread(guide.hazard[health, 0, -1])
        loss = read(guide.loss, (cell,)) if health == I else spread(0.0)
        write(guide.gate, (health, cell), gate)
        write(guide.leave, (health, cell), rate)
        for k, part in enumerate(_crossing(rate, loss, end - start, gate, start == end)):
            write(guide.crossing, (cell // LANES, (4 * health + k) * LANES), part)


@inner
def weigh_period(
    guide: Guide, states: tuple[int, int], first: int, start: float, under_way: bool
) -> tuple[int, float]:
    """Weigh a period that starts at `start`, in cell `first`, for as long as its age matters.

    Returns the last cell so weighed, and the weight of everything from `start` on.
    """
    health, knots, last = states[0], guide.knots, first
    reach, hazard = guide.reach[health], guide.hazard[health, int(under_way)]
    while last + 1 < guide.cell_count[0] and knots[last + 1] - start < reach:
        last += 1
    total, onward = 0.0, guide.stay[last + 1, health]
    bins_per_age = (len(hazard) - 1) / reach
    for cell in range(last, first - 1, -1):
        begins, rate = max(start, knots[cell]), guide.leave[health, cell]
        if reach > 0.0:
            age = 0.5 * (begins + knots[cell + 1]) - start
            rate = hazard[int(min(age * bins_per_age, len(hazard) - 2))]
        loss, is_exact = (guide.loss[cell] if health == I else 0.0), knots[cell] == knots[cell + 1]
        width, gate = knots[cell + 1] - begins, guide.gate[health, cell]
        lasts, leaves, _, _ = _crossing(rate, loss, width, gate, is_exact)
        hold, go = lasts * onward, leaves * guide.enter[cell, states[1]]
        guide.leave[NOW, cell], guide.hold[cell, NOW], guide.go[cell, NOW] = rate, hold, go
        total = hold + go
        onward = total * guide.point[cell, health]
    return last, total


@inner
def _enter_gamma(
    model: Model, guide: Guide, states: tuple[int, int], cell: int, ageless: float
) -> float:
    """The weight of entering a gamma period in the cell. `ageless` is that at its final hazard."""
    health, knots = states[0], guide.knots
    if guide.gate[health, cell] > 0.0:
        guide.next_exit[health] = knots[cell]
    if guide.gate[S if model.following[E] < 0 else health - 1, cell] == 0.0:
        return 0.0
    if guide.next_exit[health] - knots[cell + 1] > guide.reach[health]:
        return float(ageless * guide.head_start[health])
    return weigh_period(guide, states, cell, 0.5 * (knots[cell] + knots[cell + 1]), False)[1]


@inline
def _back_over(
    model: Model, guide: Guide, health: int, cell: int, ahead: float, following: float
) -> tuple[float, float]:
    """From the weights of the state after the cell and of entering the next state in it, find
    those of the state before the cell and of entering it. A skipped state passes the second on.
    """
    if model.following[health] < 0:
        return 0.0, following
    crossing, at = guide.crossing[cell >> 3], 4 * health * LANES + (cell & 7)
    hold, go = crossing[at] * ahead, crossing[at + LANES] * following
    entered = crossing[at + 2 * LANES] * ahead + crossing[at + 3 * LANES] * following
    if health != S and guide.reach[health] > 0.0:
        entered = _enter_gamma(model, guide, (health, model.following[health]), cell, entered)
    guide.hold[cell, health], guide.go[cell, health], guide.enter[cell, health] = hold, go, entered
    return (hold + go) * guide.point[cell, health], entered


@inner
def look_ahead(model: Model, guide: Guide, person: int, trait: int) -> None:
    """The backward pass."""
    count, stay, point = guide.cell_count[0], guide.stay, guide.point
    for health in range(STATES):
        is_final = model.following[health] >= 0 and model.people.may_end[trait, person, health]
        stay[count, health] = point[count, health] if is_final else 0.0
        guide.next_exit[health] = guide.knots[count]
        _cross_cells(model, guide, person, trait, health)
    s, e, i, r = stay[count, S], stay[count, E], stay[count, I], stay[count, R]
    reinfects = model.people.earliest[trait, person, R] < math.inf
    for cell in range(count - 1, -1, -1):
        entered = 0.0
        if reinfects:  # R leads back to S, whose weight here is yet to be found: a guess will do
            relapse = 0.3 * (1.0 - guide.crossing[cell >> 3, cell & 7])
            entered = (1.0 - relapse) * s + relapse * (e + i + r)
        guide.enter[cell, S] = entered
        r, entered = _back_over(model, guide, R, cell, r, entered)
        i, entered = _back_over(model, guide, I, cell, i, entered)
        e, entered = _back_over(model, guide, E, cell, e, entered)
        s, _ = _back_over(model, guide, S, cell, s, entered)
        total = s + e + i + r
        if not _SMALL < total < _LARGE and total > 0.0:
            s, e, i, r = s / total, e / total, i / total, r / total
            for health in range(STATES):
                point[cell, health] /= total
        stay[cell, S], stay[cell, E], stay[cell, I], stay[cell, R] = s, e, i, r
