"""Each link's chance of being on at given times, given the paths and all the data."""

import numpy as np
from numpy.typing import NDArray

from epident.kernels.arrays import LANES, Floats
from epident.kernels.compiler import lean
from epident.kernels.lanes import where, write
from epident.kernels.layout import BANK, Chains, Model, State
from epident.kernels.pairs.backward import there_and_back
from epident.kernels.pairs.block import bank_of, kept
from epident.kernels.pairs.focus import focus_on, gather_partners
from epident.kernels.pairs.marks import set_blame, set_marks
from epident.kernels.pairs.stages import QUERY, list_stages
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
            count = list_stages(chains_at, route, times, True)
            for first in range(0, seats, BANK):
                bank = bank_of(chains_at, route, person, first, seats)
                there_and_back(state_at, chains_at, bank, count)
                for stage in chains.stages[:count]:
                    for block in range(bank.blocks if stage.kind == QUERY else 0):
                        _, on = kept(bank, block, stage.row)
                        at = (route, bank.seat // LANES + block, stage.item, 0)
                        write(chances, at, where(on > 0.0, on, 0.0))
