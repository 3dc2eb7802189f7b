"""Walking forward through a guide: from quantiles to a path, or from a path to its quantiles.

A path has one quantile for its starting state and one for the end of each period, given what came
before. Under the guide they are independent and uniform.
"""

import math

import numpy as np

from epident.kernels.arrays import STATES, E, Floats, I, R, S
from epident.kernels.compiler import inline, inner
from epident.kernels.course import start_weight
from epident.kernels.layout import Model, State
from epident.kernels.moves.guide import NOW, weigh_period
from epident.kernels.moves.layout import Guide
from epident.kernels.paths import starting_state


@inline
def _share_at(tilt: float, quantile: float) -> tuple[float, float]:
    """A quantile of the density on [0, 1] proportional to exp(-tilt * x), and the density there."""
    if abs(tilt) < 1e-9:
        return quantile, 1.0
    level, whole = (quantile if tilt > 0.0 else 1.0 - quantile), -math.expm1(-abs(tilt))
    share = min(1.0, -math.log1p(-level * whole) / abs(tilt))
    return (share if tilt > 0.0 else 1.0 - share), abs(tilt) * (1.0 / whole - level)


@inline
def _quantile_at(tilt: float, share: float) -> tuple[float, float, float]:
    """The inverse. The density comes as a peak and a drop in its log, since it may underflow."""
    if abs(tilt) < 1e-9:
        return share, 1.0, 0.0
    drop, whole = abs(tilt) * (share if tilt > 0.0 else 1.0 - share), -math.expm1(-abs(tilt))
    level = min(1.0, (1.0 - math.exp(-drop)) / whole)
    return (level if tilt > 0.0 else 1.0 - level), abs(tilt) / whole, drop


@inline
def _tilt(guide: Guide, states: tuple[int, int], row: int, cell: int) -> float:
    """How fast the density of leaving falls through the cell."""
    health, following = states
    tilt = guide.leave[row, cell] + (guide.loss[cell] if health == I else 0.0)
    if guide.reach[following] == 0.0 and guide.enter[cell, following] > 0.0:
        early = guide.hold[cell, following] + guide.go[cell, following]
        fall = (early - guide.stay[cell + 1, following]) / guide.enter[cell, following]
        tilt += fall / (guide.knots[cell + 1] - guide.knots[cell])
    return float(tilt)


@inline
def _start(
    model: Model, state: State, guide: Guide, person: int, path: Floats, draw: bool, spare: float
) -> float:
    """Draw or measure the starting state, and return its chance."""
    weights = guide.enter[guide.cell_count[0]]  # a row that no cell uses
    for health in range(STATES):
        weight, ahead = (
            start_weight(model, state, person, state.trait[person], health),
            guide.stay[0, health],
        )
        if weight > 0.0 and guide.reach[health] > 0.0:
            _, ahead = weigh_period(
                guide, (health, model.following[health]), 0, guide.knots[0], True
            )
            ahead *= guide.point[0, health]
        weights[health] = weight * ahead
    total, below = weights[S] + weights[E] + weights[I] + weights[R], 0.0
    if draw:
        path[:] = math.inf
    for health in range(R):
        is_passed = below + weights[health] <= total * guide.quantiles[0]
        if not (is_passed if draw else path[health] == -math.inf):
            break
        path[health], below = -math.inf, below + weights[health]
    weight = weights[starting_state(path)]
    guide.quantiles[0] = (below + spare * weight) / total
    return float(weight / total)


@inner
def walk(
    model: Model,
    state: State,
    guide: Guide,
    person: int,
    path: Floats,
    rng: np.random.Generator,
    draw: bool,
) -> float:
    """Draw `path` at `guide.quantiles`, or else find its quantiles; and return its log density.

    That is -inf if the guide has no such path, and +inf if `path` has too few slots for it.
    Quantiles that the path leaves open are drawn at random.
    """
    quantiles, knots, count = guide.quantiles, guide.knots, guide.cell_count[0]
    chance = _start(model, state, guide, person, path, draw, rng.random())
    if not chance > 0.0:
        return -math.inf
    slot = first_slot = starting_state(path)
    log_density, density, now, cell, period = 0.0, chance, knots[0], 0, 1
    trait = state.trait[person]
    earliest, latest = model.people.earliest[trait, person], model.people.latest[trait, person]
    while cell < count:
        states = (slot % STATES, model.following[slot % STATES])
        if period >= guide.quantile_count[0] or not draw:
            quantiles[period], guide.quantile_count[0] = rng.random(), period + 1
        last, _ = weigh_period(guide, states, cell, now, slot == first_slot)
        # `lasted` is the chance of getting this far, and `leaves` that of then leaving in the cell.
        level, lasted, leaves, row = 1.0 - quantiles[period], 1.0, 0.0, NOW
        cell = count if earliest[states[0]] > latest[states[0]] else cell
        while cell < count:
            row = NOW if cell <= last else states[0]
            hold, go = guide.hold[cell, row], guide.go[cell, row]
            if not hold + go > 0.0:
                return -math.inf
            further = lasted * (hold / (hold + go))
            is_due = path[slot] <= knots[cell + 1] and guide.gate[states[0], cell] > 0.0
            if (further < level) if draw else is_due:
                leaves = lasted * (go / (hold + go))
                break
            lasted, cell = further, cell + 1
        if cell == count:
            quantiles[period] = 1.0 - lasted * level
            return log_density + math.log(density * lasted)
        start = max(now, knots[cell])
        width, now, within, height = knots[cell + 1] - start, start, level, 1.0
        if width > 0.0 and draw:
            within = min(1.0, (lasted - level) / leaves)
            share, height = _share_at(width * _tilt(guide, states, row, cell), within)
            now = min(start + width * share, knots[cell + 1])
        elif width > 0.0:
            now, tilt = path[slot], width * _tilt(guide, states, row, cell)
            within, height, drop = _quantile_at(tilt, (now - start) / width)
            log_density -= drop
        density *= height * leaves / (width if width > 0.0 else 1.0)
        if not 1e-50 < density < 1e50:
            log_density, density = log_density + math.log(density), 1.0
        quantiles[period], period = 1.0 - lasted + within * leaves, period + 1
        for _ in range((states[1] - states[0]) % STATES):
            if slot == len(path) - 1:
                return math.inf
            path[slot], slot = now, slot + 1
    return log_density + math.log(density)
