"""The list of stages that all of one person's pairs pass through.

Time is cut at the knots and at the person's own changes. Within such a cell a partner goes through
S, E, I and R in that order, spending perhaps no time in each, so every pair takes the same few
*pieces* with lengths of its own. That is what lets eight pairs move in step. Where the person does
not change in a whole interval, the partner's product of pieces is in a table.
"""

import math

from epident.kernels.arrays import STATES, E, Floats
from epident.kernels.compiler import inline, inner
from epident.kernels.layout import INFECTED_AT, Chains

# Kinds of stage.
PIECE = 0
TABLED = 1  # a run of whole intervals, with the answers at their ends
ROUND = 2  # the answers at the end of any other interval
INFECTION = 3  # the person's own
RESCALING = 4
QUERY = 5  # a time that was asked about

_ROUNDS_A_RESCALING = 10  # nothing underflows unless each of them has a chance below 1e-30


@inline
def _add_stage(chains: Chains, count: int, kind: int, item: int, interval: int) -> int:
    stage, before = chains.stages[count], chains.stages[max(count - 1, 0)]
    stage.row = before.row + before.rows if count else 0
    stage.kind, stage.item, stage.interval, stage.rows = kind, item, interval, 1
    stage.is_after_infection = chains.knots[interval + 1] >= chains.focus[E]
    return count + 1


@inline
def add_pieces(
    chains: Chains, count: int, where: tuple[int, int, int], stretch: tuple[float, float]
) -> int:
    """Append the pieces for (route, interval, the person's state), and return the new count."""
    route, interval, health = where
    firsts = chains.first_piece[route, chains.epoch[interval]]
    for piece in range(firsts[health], firsts[health + 1]):
        count = _add_stage(chains, count, PIECE, piece, interval)
        chains.stages[count - 1].start, chains.stages[count - 1].end = stretch
    return count


@inline
def _run_length(chains: Chains, interval: int, limit: float) -> int:
    """How many whole intervals from this one on end by `limit`, and before the next rescaling."""
    end = interval
    most = min(len(chains.epoch), (interval // _ROUNDS_A_RESCALING + 1) * _ROUNDS_A_RESCALING)
    while end < most and chains.knots[end + 1] <= limit:
        end += 1
    return end - interval


@inner
def list_stages(chains: Chains, route: int, queries: Floats, may_use_table: bool) -> int:
    """List the stages of the person in focus, stopping too at each of the ordered `queries`."""
    focus, knots = chains.focus, chains.knots
    count = passed = asked = interval = 0
    now = 0.0
    while interval < len(chains.epoch):
        while passed <= STATES and focus[passed] <= now:
            passed += 1
        query = queries[asked] if asked < len(queries) else math.inf
        limit, health = min(query, focus[passed] if passed <= STATES else math.inf), passed - 1
        stop, is_round_due = min(limit, knots[interval + 1]), chains.has_round[route, interval]
        if 0 <= health < STATES and stop > now:
            table = chains.tabled_as[route, health] if may_use_table else -1
            if table >= 0 and now == knots[interval] and limit >= knots[interval + 1]:
                count = _add_stage(chains, count, TABLED, table, interval)
                chains.stages[count - 1].rows = _run_length(chains, interval, limit)
                interval += chains.stages[count - 1].rows - 1
                stop, is_round_due = knots[interval + 1], False
            else:
                count = add_pieces(chains, count, (route, interval, health), (now, stop))
        if now < stop == focus[INFECTED_AT]:
            count = _add_stage(chains, count, INFECTION, 0, interval)
        while asked < len(queries) and queries[asked] == stop:
            count, asked = _add_stage(chains, count, QUERY, asked, interval), asked + 1
        now = stop
        if stop == knots[interval + 1]:
            if is_round_due:
                count = _add_stage(chains, count, ROUND, 0, interval)
            interval += 1
            if interval % _ROUNDS_A_RESCALING == 0:
                count = _add_stage(chains, count, RESCALING, 0, interval - 1)
    return count
