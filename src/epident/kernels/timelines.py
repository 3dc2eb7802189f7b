"""Weighted head counts through time, kept in order as paths change."""

import math

from epident.kernels.arrays import LANES, STATES, Floats, I, S
from epident.kernels.compiler import inline, inner
from epident.kernels.lanes import read, spread, total_of, write
from epident.kernels.layout import INFECTIOUSNESS, SUSCEPTIBILITY, Model, State, Timelines
from epident.kernels.paths import case_of, count_at_or_below, episodes_begun, person_of, spell
from epident.kernels.sorting import order_by_time

_ROUNDING = 1e-11  # a sum of weights below this is what adding and subtracting left of nobody


@inline
def snapped(level: float) -> float:
    return level if abs(level) > _ROUNDING else 0.0


@inline
def _steps(model: Model, person: int, path: Floats, slot: int) -> tuple[float, float]:
    """When a spell puts the person on a line and takes them off: +inf for no such step."""
    start, end = spell(path, slot, model.people.entry[person], model.people.exit[person])
    if not start < end:
        return math.inf, math.inf
    return start, (math.inf if path[slot] > end == model.duration else end)


@inline
def _state_on(line: int) -> int:
    return I if line & 1 else S


@inline
def line_weight(line: int, multipliers: Floats, person: int) -> float:
    return float(multipliers[INFECTIOUSNESS if line & 1 else SUSCEPTIBILITY, person])


@inner
def rebuild_timelines(model: Model, state: State) -> None:
    """Lay out every line's steps from the paths. `weigh_timelines` then gives their levels."""
    pools, lines, scratch = model.pools, state.timelines, state.scratch
    for line in range(len(lines.size)):
        count = 0
        for member in range(pools.first_member[line], pools.first_member[line + 1]):
            person = pools.members[member]
            for episode in range(episodes_begun(state.paths[person])):
                slot = STATES * episode + _state_on(line)
                steps = _steps(model, person, state.paths[person], slot)
                for side in range(2):
                    if steps[side] < math.inf:
                        scratch.times[count] = steps[side]
                        scratch.keys[count] = 2 * case_of(state, person, episode) + side
                        count += 1
        order_by_time(scratch.times, count, scratch.buckets, scratch.order)
        lines.size[line] = count
        for k in range(count):
            lines.time[lines.first[line] + k] = scratch.times[scratch.order[k]]
            lines.key[lines.first[line] + k] = scratch.keys[scratch.order[k]]


@inner
def weigh_timelines(state: State, multipliers: Floats) -> None:
    lines = state.timelines
    for line in range(len(lines.size)):
        level = 0.0
        for row in range(lines.first[line], lines.first[line] + lines.size[line]):
            weight = line_weight(line, multipliers, person_of(state, lines.key[row] >> 1))
            lines.step[row] = -weight if lines.key[row] & 1 else weight
            level = snapped(level + lines.step[row])
            lines.level[row] = level


@inline
def row_after(lines: Timelines, line: int, time: float) -> int:
    """The line's first row later than `time`."""
    first = lines.first[line]
    return count_at_or_below(lines.time, first, first + lines.size[line], time)


@inline
def level_above(lines: Timelines, line: int, row: int) -> float:
    return float(lines.level[row - 1]) if row > lines.first[line] else 0.0


@inner
def level_before(lines: Timelines, line: int, time: float) -> float:
    row = row_after(lines, line, time)
    while row > lines.first[line] and lines.time[row - 1] == time:
        row -= 1
    return level_above(lines, line, row)


@inner
def integral(lines: Timelines, line: int, start: float, end: float) -> float:
    times, levels = lines.time, lines.level
    row, last = row_after(lines, line, start), row_after(lines, line, end) - 1
    if last < row:
        return level_above(lines, line, row) * (end - start)
    total = level_above(lines, line, row) * (times[row] - start) + levels[last] * (
        end - times[last]
    )
    bulk = spread(0.0)
    while row + LANES <= last:
        bulk += read(levels, (row,)) * (read(times, (row + 1,)) - read(times, (row,)))
        row += LANES
    for rest in range(row, last):
        total += levels[rest] * (times[rest + 1] - times[rest])
    return float(total + total_of(bulk))


@inline
def _slide(lines: Timelines, row: int, direction: int, step: float) -> None:
    """Move LANES rows, from `row` on, one place up or down past a step that goes the other way."""
    to = row + direction
    write(lines.time, (to,), read(lines.time, (row,)))
    write(lines.key, (to,), read(lines.key, (row,)))
    write(lines.step, (to,), read(lines.step, (row,)))
    write(lines.level, (to,), read(lines.level, (row,)) + direction * step)


@inner
def _move_step(lines: Timelines, line: int, key: int, step: float, old: float, new: float) -> None:
    """Move one step in time. From +inf it is added, and to +inf removed."""
    if old == new:
        return
    times, keys, steps, levels = lines.time, lines.key, lines.step, lines.level
    first = lines.first[line]
    if old == math.inf:
        row = first + lines.size[line]
        lines.size[line] += 1
    else:
        row = row_after(lines, line, old) - 1
        while keys[row] != key:
            row -= 1
    end = first + lines.size[line]
    while row - LANES >= first and times[row - LANES] > new:
        row -= LANES
        _slide(lines, row, 1, step)
    while row + LANES < end and times[row + LANES] < new:
        _slide(lines, row + 1, -1, step)
        row += LANES
    while row > first and times[row - 1] > new:
        times[row], keys[row], steps[row] = times[row - 1], keys[row - 1], steps[row - 1]
        levels[row] = levels[row - 1] + step
        row -= 1
    while row + 1 < end and times[row + 1] < new:
        times[row], keys[row], steps[row] = times[row + 1], keys[row + 1], steps[row + 1]
        levels[row] = levels[row + 1] - step
        row += 1
    times[row], keys[row], steps[row] = new, key, step
    levels[row] = level_above(lines, line, row) + step
    if new == math.inf:
        lines.size[line] -= 1


@inner
def move_on_line(
    model: Model, state: State, line: int, person: int, path: Floats, weight: float
) -> None:
    """Replace the person's steps on a line by those of a new path and weight."""
    old_path = state.paths[person]
    old_weight = line_weight(line, state.rates.multiplier, person)
    for episode in range(max(episodes_begun(old_path), episodes_begun(path))):
        slot = STATES * episode + _state_on(line)
        old, new = _steps(model, person, old_path, slot), _steps(model, person, path, slot)
        for side in range(2):
            key, sign, origin = 2 * case_of(state, person, episode) + side, 1 - 2 * side, old[side]
            if weight != old_weight:
                _move_step(state.timelines, line, key, sign * old_weight, origin, math.inf)
                origin = math.inf
            _move_step(state.timelines, line, key, sign * weight, origin, new[side])
