"""How an infection weighs the link that could have passed it.

Given the paths, a pair's link follows its own chain, weighed where one of the two could have
infected the other. If that pair makes up `share` of the case's pressure, the weight is 1 - share
for a link that is off and 1 - share + rate * infectiousness / pressure for one that is on.
"""

from epident.kernels.arrays import INFECTED, LANES
from epident.kernels.compiler import inner
from epident.kernels.elementary import clipped_exp
from epident.kernels.lanes import greater, read, spread, where, write
from epident.kernels.layout import INFECTIOUS_BY, Chains, Model, State
from epident.kernels.paths import epoch_at


@inner
def set_blame(model: Model, state: State, chains: Chains, route: int) -> None:
    """Pressures must be up to date."""
    for case in state.tally.cases[: state.tally.case_count[0]]:
        rate = state.rates.source[
            chains.source[route], epoch_at(model, state.paths[case, INFECTED])
        ]
        chains.blame[route, case] = rate / state.pressure[case]


@inner
def set_marks(chains: Chains, route: int, person: int) -> None:
    """For the pairs of the person in focus with those before them, once the blame is set.

    A pair's whole weight is 1, or more for a candidate, of whose factor a constant is taken off.
    """
    marks, slate, blame = chains.marks, chains.slate, chains.blame[route]
    first, seats = slate.first[person], slate.earlier[person]
    for k, partner in enumerate(slate.partner[first : first + seats]):
        marks[1, k] = blame[partner]
    marks[1, seats : seats + LANES] = 0.0
    for k in range(0, seats, LANES):
        caught, whole = read(chains.caught, (route, first + k)), spread(1.0)
        is_case, size = caught > 0.0, greater(caught, -caught)
        rate = where(size > 0.0, where(is_case, blame[person], read(marks, (1, k))), 0.0)
        power = where(
            is_case, read(chains.partners, (INFECTIOUS_BY, k)), chains.focus[INFECTIOUS_BY]
        )
        off = greater(1.0 - rate * size, 0.0)
        if slate.is_thinned:
            never = clipped_exp(-read(chains.log_weight, (route, first + k)))
            whole += off * read(slate.passed_over, (first + k,)) * never
        write(marks, (0, k), off)
        write(marks, (1, k), off + rate * power)
        write(marks, (2, k), whole)
    marks[2, seats : seats + LANES] = 0.0
