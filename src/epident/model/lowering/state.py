"""Room for one chain's state."""

import math

import numpy as np

from epident.kernels import layout
from epident.kernels.arrays import LANES, STATES, Floats, Ints
from epident.model.lowering.slots import CONSTANTS


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no read of lanes straddles two."""
    room = np.zeros(math.prod(shape) + LANES)
    first = -room.ctypes.data // room.itemsize % LANES
    return room[first : first + math.prod(shape)].reshape(shape)


def integers(*shape: int) -> Ints:
    return np.zeros(shape, dtype=np.int64)


def _new_heads(size: int, slots: int) -> layout.Heads:
    changes, states = size * (slots + 1), np.eye(layout.AWAY + 1, STATES)
    signs = np.zeros((len(states) ** 2, 4 * STATES))
    signs[:, :STATES] = signs[:, -STATES:] = (states - states[:, None]).reshape(-1, STATES)
    return layout.Heads(
        sums=aligned(size + 1, 2 * STATES),
        first=integers(size + 1),
        before=integers(changes),
        after=integers(changes),
        time=np.zeros(changes),
        kind=integers(changes),
        signs=signs,
        found=np.zeros((2, 2 * STATES)),
    )


def new_state(model: layout.Model, episodes: int = 1) -> layout.State:
    """A state with everyone susceptible, and no values yet."""
    size, values = len(model.people.entry), len(model.priors.term)
    cases, (sources, epochs, _) = size * episodes, model.slots.rate.shape
    channels, traits, _ = model.slots.chance.shape
    link_cells = model.slots.eta.shape[:-1]
    first_row = 2 * episodes * model.pools.first_member
    rows, changes = int(first_row[-1]), size * (STATES * episodes + 2)
    return layout.State(
        values=np.concatenate([np.full(values - len(CONSTANTS), np.nan), CONSTANTS]),
        gradient=np.zeros(values),
        paths=np.full((size, STATES * episodes), np.inf),
        trait=integers(size),
        pressure=np.zeros(cases),
        rates=layout.Rates(
            source=np.zeros((sources, epochs)),
            multiplier=np.ones((layout.IMMUNITY + 1, size)),
            covariate_infectiousness=np.ones(size),
            chance=np.zeros((2 * channels, traits, STATES)),
            log_chance=np.zeros((2 * channels, traits, STATES)),
            eta=np.zeros(link_cells),
            tau=np.zeros(link_cells),
            linked=np.zeros(link_cells),
        ),
        timelines=layout.Timelines(
            first=first_row,
            size=integers(len(first_row) - 1),
            time=np.zeros(rows),
            key=np.zeros(rows, dtype=np.int32),
            step=np.zeros(rows),
            level=np.zeros(rows),
        ),
        heads=_new_heads(size * model.links.counts_heads, STATES * episodes),
        tally=layout.Tally(
            cases=integers(cases),
            case_count=integers(1),
            case_epoch=integers(cases),
            contact=np.zeros((cases, sources)),
            exposure=np.zeros((sources, epochs)),
            answers=integers(2 * channels, traits, STATES),
            yes=np.zeros(values),
            no=np.zeros(values),
            starts=np.zeros(STATES),
            ended=np.zeros(STATES),
            total_time=np.zeros(STATES),
            whole=np.zeros((STATES, 3)),
            cut_count=integers(STATES),
            cut=np.zeros((STATES, 2 * size, 3)),
            links=np.zeros((*link_cells, layout.LINK_COUNTS)),
        ),
        scratch=layout.Scratch(
            values=np.zeros(values),
            times=np.zeros(changes),
            keys=integers(changes),
            order=integers(changes),
            buckets=integers(changes + 1),
            weights=np.zeros((layout.IMMUNITY + 1, size)),
            slopes=np.zeros((layout.IMMUNITY + 1, size)),
            rate_slopes=np.zeros((sources, epochs)),
            heads=np.zeros((model.links.group.max() + 2, STATES)),
            pairs=np.zeros(link_cells[1:]),
            links=np.zeros((*link_cells, layout.LINK_COUNTS)),
        ),
    )
