"""How many people are in each state, and how long they have spent in it, up to any time.

Everyone's changes are filed in narrow buckets of time. A Fenwick tree sums the buckets, and a query
goes through only the list of its own. So a query or a move costs about the log of the cohort.
"""

import math

from epident.kernels.arrays import STATES, Floats
from epident.kernels.compiler import inline, inner
from epident.kernels.elementary import add
from epident.kernels.lanes import Lanes, read, write
from epident.kernels.layout import AWAY, Heads, Model, State
from epident.kernels.paths import clear, slot_at


@inline
def _bucket_at(model: Model, heads: Heads, time: float) -> int:
    """Bucket 0 holds time 0 alone, and needs no list."""
    last = len(heads.first) - 1
    return min(math.ceil(time / model.duration * last), last)


@inline
def _effect(heads: Heads, change: int) -> Lanes:
    """On each state's count, and then that times the time."""
    signs = heads.signs[heads.kind[change]]
    return read(signs, (0,)) + float(heads.time[change]) * read(signs, (2 * STATES,))


@inner
def _file(model: Model, heads: Heads, change: int, sign: float) -> None:
    """Put a change into its bucket, or with sign -1 take it out."""
    bucket, effect = _bucket_at(model, heads, heads.time[change]), sign * _effect(heads, change)
    if bucket == 0:
        add(heads.sums, (0, 0), effect)
        return
    if sign > 0.0:
        before, after = -1, heads.first[bucket]
        heads.before[change], heads.after[change] = before, after
        forward = backward = change
    else:
        backward, forward = before, after = heads.before[change], heads.after[change]
    if after >= 0:
        heads.before[after] = backward
    if before < 0:
        heads.first[bucket] = forward
    else:
        heads.after[before] = forward
    while bucket < len(heads.sums):
        add(heads.sums, (bucket, 0), effect)
        bucket += bucket & -bucket


@inner
def count_person(model: Model, heads: Heads, person: int, path: Floats, sign: float) -> None:
    """Count a person on a path, or with sign -1 stop doing so."""
    exit_, first = model.people.exit[person], slot_at(path, -math.inf)
    last = slot_at(path, exit_)
    for slot in range(first - 1, last + (exit_ < model.duration)):
        change = person * (len(path) + 1) + slot + 1
        left = slot % STATES if slot >= first else AWAY
        entered = (slot + 1) % STATES if slot < last else AWAY
        heads.time[change] = min(path[slot], exit_) if slot >= first else model.people.entry[person]
        heads.kind[change] = (AWAY + 1) * left + entered
        _file(model, heads, change, sign)


@inner
def recount_heads(model: Model, state: State) -> None:
    clear(state.heads.sums)
    state.heads.first[:] = -1
    for person in range(len(state.trait)):
        count_person(model, state.heads, person, state.paths[person], 1.0)


@inner
def heads_at(model: Model, heads: Heads, time: float, found: Floats) -> None:
    """Fill in the count of each state just after `time`, then the time spent in each so far."""
    bucket, total = _bucket_at(model, heads, time), read(heads.sums, (0, 0))
    change, earlier = heads.first[bucket], bucket - 1
    while change >= 0:
        total += (1.0 if heads.time[change] <= time else 0.0) * _effect(heads, change)
        change = heads.after[change]
    while earlier > 0:
        total += read(heads.sums, (earlier, 0))
        earlier &= earlier - 1
    write(found, (0,), total)
    for health in range(STATES):
        found[STATES + health] = time * found[health] - found[STATES + health]
