"""The list of stages that all of one person's pairs pass through.

Time is cut at the person's own changes and between epochs. Within such a cell a partner goes
through S, E, I and R in that order, spending perhaps no time in each, so every pair takes the same
few *pieces* over stretches of its own. That is what lets eight pairs move in step.
"""

import math

from epident.kernels.arrays import STATES, Floats
from epident.kernels.compiler import inline, inner
from epident.kernels.layout import ROUNDS_PASSED, Chains
from epident.kernels.pairs.focus import rounds_by

# Kinds of stage.
PIECE = 0
QUERY = 1  # a time that was asked about

Moment = tuple[float, int]  # a time, and the number of rounds passed


@inline
def _add_stage(chains: Chains, count: int, kind: int, item: int) -> int:
    chains.stages[count].kind, chains.stages[count].item = kind, item
    return count + 1


@inline
def _add_pieces(
    chains: Chains, count: int, where: tuple[int, int, int], start: Moment, end: Moment
) -> int:
    """Append the pieces for (route, epoch, the person's state), and return the new count."""
    route, epoch, health = where
    firsts = chains.first_piece[route, epoch]
    for item in range(firsts[health], firsts[health + 1]):
        stage, piece = chains.stages[count], chains.pieces[item]
        stage.enters, stage.leaves = piece.first, piece.last + 1
        stage.start, stage.first_round = start
        stage.end, stage.end_round = end
        stage.next_round, stage.last_round = chains.rounds[start[1] + 1], chains.rounds[end[1]]
        count = _add_stage(chains, count, PIECE, item)
    return count


@inner
def list_stages(chains: Chains, route: int, queries: Floats) -> int:
    """List the stages of the person in focus, stopping too at each of the ordered `queries`."""
    focus, now = chains.focus, (0.0, 0)
    count = passed = asked = epoch = 0
    while epoch < len(chains.epoch_ends):
        change = focus[passed] if passed <= STATES else math.inf
        query = queries[asked] if asked < len(queries) else math.inf
        time = min(change, query, chains.epoch_ends[epoch])
        rounds = int(focus[ROUNDS_PASSED + passed]) if time == change else rounds_by(chains, time)
        if 0 < passed <= STATES and (time > now[0] or rounds > now[1]):
            count = _add_pieces(chains, count, (route, epoch, passed - 1), now, (time, rounds))
        now = (time, rounds)
        if time == change:
            passed += 1
        elif time == query:
            count, asked = _add_stage(chains, count, QUERY, asked), asked + 1
        else:
            epoch += 1
    return count
