"""The settings and working space of the sampler's moves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from epident.kernels.arrays import Bools, Floats, Ints


class Stretches(NamedTuple):
    """A list of stretches of time, each with a constant rate."""

    size: Ints  # one number
    rows: Floats  # (stretch, 3): start, end, rate


class CaseSums(NamedTuple):
    """A sum for each of a few cases."""

    size: Ints  # one number
    cases: Ints
    is_listed: Bools
    total: Floats  # by case; 0 unless listed


class Neighbourhood(NamedTuple):
    """What one person meets outside and on known routes. None of it depends on their own path."""

    threats: Stretches  # the hazard that they face
    victims: Stretches  # the hazard that they would pose, if infectious
    offers: CaseSums  # what they would add to others' pressures, if infectious
    is_explained: Bools  # by case: working space


class Proposal(NamedTuple):
    """One person's proposed path, and how it differs from their present one."""

    path: Floats
    size: Ints  # one number: of stretches in which the two differ
    stretch: Floats  # (difference, 2)
    states: Ints  # (difference, 2): old and new
    gains: Floats  # (difference, 2): in being susceptible, and in infectiousness
    own_pressure: Floats  # by episode
    changes: CaseSums  # in others' pressures
    by_source: Floats
    ran_out_of_room: Bools  # one flag: a path needed more episodes than the arrays hold


class Grid(NamedTuple):
    """An even grid over the study, for the parts of a guide that vary smoothly.

    The fields from `share` on are learnt in warm-up and then left alone.
    """

    width: float
    fineness: float  # 1 / width
    force: Floats  # by cell: the mean hazard from pools and pair chains
    loss: Floats  # the log chance lost by being infectious throughout the cell
    ramp: Floats  # steps in `loss` that carry on into all later cells
    by_lane: Floats  # (cell, 2 * lane): working space, left at 0
    steps: Floats  # (route, 2, seat): working space
    listed: Ints  # of seats: working space
    mean_rate: Floats  # (source, cell)
    pool_bins: Floats  # (pool, 3, cell): susceptible time, infectious time, cases
    # A link's odds, after a time a of exposure without infection, are times lasting + passing *
    # exp(-pace * a).
    fading: Floats  # (route, 4): lasting, passing, pace, and the mean over an infectious period
    share: Floats  # by source: of all cases
    # What the guide has been found to miss, as a factor on leaving a state in a cell. If guides
    # are nearly exact anyway, everyone shares one row of ones.
    boost: NDArray[np.float32]  # (person, cell, state)
    # The log chance of a person's answers that is lost if their links are those of someone ill.
    link_loss: NDArray[np.float32]  # (person, cell), or one row of zeros
    # A link's chance from the answers alone, and that of any link at the same values.
    link_chance: NDArray[np.float32]  # (route, block, cell, lane)
    tuned_links: Floats  # by route


class Guide(NamedTuple):
    """A cheap model of one person's path, on cells cut wherever something happens to them.

    Rows of `leave`, `hold` and `go` go by state; a fifth serves the period now under way.
    """

    item_count: Ints  # one number
    item_time: Floats
    item_kind: Ints
    item_value: Floats
    order: Ints
    buckets: Ints
    cell_count: Ints  # one number
    knots: Floats
    loss: Floats  # by cell: the rate at which being infectious loses weight
    gate: Floats  # (state, cell): a factor on leaving, which is 0 where records forbid it
    point: Floats  # (knot, state): the weight of what is seen at the knot
    leave: Floats  # (row, cell): the rate of leaving
    crossing: Floats  # (block of cells, state * 4 * lane): see `guide.Crossing`
    stay: Floats  # (knot, state): the weight of everything from this knot on
    enter: Floats  # (cell, state): the same, on entering the state somewhere in the cell
    hold: Floats  # (cell, row): the weight of lasting the cell
    go: Floats  # and of leaving in it
    reach: Floats  # by state: the age up to which a period's hazard is not constant
    hazard: Floats  # (state, under way at entry, age bin)
    head_start: Floats  # by state
    next_exit: Floats  # by state, during the backward pass: when it can next be left
    quantile_count: Ints  # one number
    quantiles: Floats


# Rows of a trajectory's working space.
POINT, MOMENTUM, SLOPE, TRAVELLED = range(4)

LONG_TRAJECTORY = 4.0  # times the usual length, on average


class Hamiltonian(NamedTuple):
    """The joint move of the parameters in the infection term."""

    positions: Ints
    knees: Floats  # see `warps`
    survey: Ints  # for a specificity its source, and else -1
    root: Floats  # root @ root.T is about their covariance on that scale, given the paths
    sizes: Floats  # the step, the usual length, and the share of far longer trajectories
    is_cheap: bool  # beside a sweep, so that short steps and long trajectories pay
    striders: Ints  # among the positions: the betas of survey routes
    strides: Floats  # for each, with its heading, in standard deviations given the paths
    first_slope: Floats  # of the log posterior, where the last trajectory began
    work: Floats  # (4, parameter)
    origin: Floats  # the same, where a trajectory sets out


LOOSE = 0.2  # of the stay: a change in a narrower window is not stretched


class Stretcher(NamedTuple):
    """Moves along the likelihood's known ridges."""

    kinds: Ints  # (kind, 3): the state, whether the shape moves, whether the period's end stays
    steps: Floats  # by kind, on the log scale
    attempts: int  # in each iteration
    thickened: Ints  # the sources whose networks trade density against beta
    paths: Floats  # room for the paths as they were


class Mover(NamedTuple):
    people: Ints  # those about whom anything is latent
    # By person, the chance of a visit in a sweep while their path is that of someone never
    # infected. Their guide is keener on infection in proportion, so they lose no pace by it.
    visits: Floats
    headings: Floats  # by person, 1 or -1: the way in which their redraws turn
    near: Neighbourhood
    proposal: Proposal
    grid: Grid
    guide: Guide
    hamiltonian: Hamiltonian
    stretcher: Stretcher
    counts: Floats  # (kind of move, 2): tried and accepted


OUTBREAK_MEASURES = (
    "people infected",
    "people ill at the start",
    "who was ill at the start",  # the sum of their positions
    "mean time of infection",
)


class Records(NamedTuple):
    """What a run writes down after each iteration."""

    values: Floats  # (iteration, parameter)
    sources: Floats  # (iteration, source): a draw of the number of cases from each
    sizes: Floats  # (iteration, measure in OUTBREAK_MEASURES)
    slopes: Floats  # (iteration, parameter of the Hamiltonian move): the log posterior's gradient
    # A snapshot is taken after every `spacing`-th iteration.
    spacing: int
    paths: Floats  # (snapshot, person, slot)
    traits: NDArray[np.int8]


# Kinds of move.
REDRAW = 0
NUDGE = 1
TRAIT = 2
TRAJECTORY = 3
STRETCH = 4
THICKEN = 5
STRIDE = 6
MOVE_KINDS = 7
