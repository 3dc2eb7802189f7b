"""Each link's chance of being on at given times, given the paths and all the data."""

import numpy as np
from numpy.typing import NDArray

from epident.kernels.arrays import LANES, Floats
from epident.kernels.compiler import lean
from epident.kernels.lanes import read, where, write
from epident.kernels.layout import Chains, Model, State
from epident.kernels.pairs.backward import there_and_back
from epident.kernels.pairs.block import block_of
from epident.kernels.pairs.focus import focus_on, gather_partners
from epident.kernels.pairs.marks import set_blame, set_marks
from epident.kernels.pairs.stages import list_stages
from epident.kernels.references import by_reference


@lean
def find_link_chances(
    model: Model, state: State, chains: Chains, times: Floats, chances: NDArray[np.float32]
) -> None:
    """Fill in (route, block, time, lane) for the seats of partners before the person.

    The state must be up to date, the times in order, and `chains` have room for their stages.
    """
    model_at, state_at, chains_at = by_reference(model), by_reference(state), by_reference(chains)
    for route in range(len(chains.source)):
        set_blame(model_at, state_at, chains_at, route)
        for person in range(len(state.trait)):
            seats = chains.slate.earlier[person]
            focus_on(chains_at, person)
            gather_partners(chains_at, person, seats)
            set_marks(chains_at, route, person)
            count = list_stages(chains_at, route, times)
            for first in range(0, seats, LANES):
                block = block_of(chains_at, route, person, first)
                there_and_back(state_at, chains_at, block, count)
                for query in range(len(times)):
                    on, at = read(chains.queried, (query, LANES)), block.seat // LANES
                    write(chances, (route, at, query, 0), where(on > 0.0, on, 0.0))
