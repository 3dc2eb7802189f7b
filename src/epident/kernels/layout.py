"""A study as arrays (`Model`), and one chain's parameters, paths and running totals (`State`).

A *source* of infection is 0 for outside, or one more than a route's position. An *epoch* is a
stretch of time in which no source's rate changes. A *case* is one infection, numbered
person * episodes + episode. A *trait* is 1 for the asymptomatic and otherwise 0.
"""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from epident.kernels.arrays import Bools, Floats, Ints

OUTSIDE: Final = 0

# What a covariate multiplies.
SUSCEPTIBILITY: Final = 0
INFECTIOUSNESS: Final = 1
EXTERNAL: Final = 2
IMMUNITY: Final = 3

# Prior families.
GAMMA: Final = 0
LOGNORMAL: Final = 1
BETA: Final = 2
LOGITNORMAL: Final = 3

# Given the paths, the likelihood is a product of terms, and each parameter is in just one. The
# terms of the periods go by their state's code: 1, 2 and 3.
INFECTION_TERM: Final = 0
YES_NO_TERM: Final = 4
START_TERM: Final = 5
LINK_LOG_TERM: Final = 6

# What is counted of known links, for each class of pair and pair of states.
TIME_OFF: Final = 0
TIME_ON: Final = 1
FORMED: Final = 2
BROKEN: Final = 3
STARTED_OFF: Final = 4
STARTED_ON: Final = 5
LINK_COUNTS: Final = 6


class People(NamedTuple):
    """Each person's stay, and the paths that event records leave open to them."""

    entry: Floats
    exit: Floats
    is_conditioned: Bools  # the starting state has no probability factor
    may_start: Bools  # (trait, person, state)
    may_end: Bools  # (trait, person, state)
    earliest: Floats  # (trait, person, state left): equal to `latest` if exact, above it if barred
    latest: Floats
    has_open_trait: Bools  # both traits are possible
    latecomers: Ints  # those who enter after the start


class Reports(NamedTuple):
    """Yes/no answers, by person and then in time."""

    first: Ints  # person's first row, and one more for the end
    time: Floats
    code: Ints  # 2 * channel + answer


class Contacts(NamedTuple):
    """Known spells of contact, listed under both people and cut to their stays."""

    first: Ints
    partner: Ints
    source: Ints
    start: Floats
    end: Floats
    weight: Floats


class Pools(NamedTuple):
    """Large groups. A *line* follows one weighted head count through time.

    Pool p has its susceptible members on line 2p and its infectious ones on line 2p + 1.
    """

    pool_of: Ints  # (person, route with pools): a pool, or -1
    source: Ints
    first_member: Ints  # (line + 1)
    members: Ints


class Links(NamedTuple):
    """Which sources have link rates. A pair's class is 1 within a group and otherwise 0."""

    group: Ints  # (source, person), or -1
    is_static: Bools
    is_logged: Bools  # the links' history is data, or every pair counts as unlinked unless listed
    counts_heads: bool  # such pairs form links at rates that depend on their states
    kind: Ints  # (source, state, state): equal where rates and the risk of infection are equal


class Slots(NamedTuple):
    """Positions in the vector of values, which ends with a constant 0 and a constant 1."""

    rate: Ints  # (source, epoch, factor): multiplied together
    period_rate: Ints  # by state
    period_shape: Ints
    start: Ints
    chance: Ints  # (channel, trait, state): of a yes
    trait_share: int
    trait_infectiousness: int
    eta: Ints  # (source, class, state, state, factor); if static, the density comes first
    tau: Ints
    sensitivity: Ints  # by source
    specificity: Ints


class Effects(NamedTuple):
    target: Ints
    ratio: Ints  # a position among the values
    covariate: Floats  # (effect, person)
    is_uniform: bool  # everyone is equally susceptible, infectious and exposed to outside


class Priors(NamedTuple):
    family: Ints
    a: Floats
    b: Floats
    term: Ints  # which term of the likelihood holds the parameter
    is_free: Bools
    constraints: Floats  # constraints @ values <= bounds
    bounds: Floats


class Model(NamedTuple):
    duration: float
    following: Ints  # the state that the course puts after each, or -1
    epochs: Floats  # their edges, from 0 to infinity
    people: People
    reports: Reports
    contacts: Contacts
    pools: Pools
    links: Links
    slots: Slots
    effects: Effects
    priors: Priors


class Rates(NamedTuple):
    """What the values imply. `rates.py` keeps these up to date."""

    source: Floats  # (source, epoch)
    multiplier: Floats  # (target, person); infectiousness includes the trait's ratio
    covariate_infectiousness: Floats  # the same without it
    chance: Floats  # (report code, trait, state)
    log_chance: Floats
    eta: Floats  # (source, class, state, state)
    tau: Floats
    linked: Floats  # the stationary chance of a link


class Timelines(NamedTuple):
    """The steps of every line's head count, in time order."""

    first: Ints
    size: Ints
    time: Floats
    key: NDArray[np.int32]  # 2 * case, plus 1 for the end of a spell
    step: Floats
    level: Floats  # just after the step


AWAY: Final = 4  # as a state: before entry or after exit


class Heads(NamedTuple):
    """See `heads.py`. A *change* is a person's entry, or the end of a slot of their path."""

    sums: Floats  # (bucket, 2 * state)
    first: Ints  # by bucket: a change, or -1
    before: Ints  # by change: its neighbours in the bucket's list
    after: Ints
    time: Floats
    kind: Ints  # (AWAY + 1) * state left + state entered
    signs: Floats  # (kind, 4 * state): what it adds to each count, in the first and last four
    found: Floats  # (2, 2 * state): working space


class Tally(NamedTuple):
    """All that the parameters need to know of the paths."""

    cases: Ints
    case_count: Ints  # one number
    case_epoch: Ints  # by position in `cases`
    contact: Floats  # (position in `cases`, source): weighted infectious contacts when infected
    exposure: Floats  # (source, epoch): their integral over everyone's susceptible time
    answers: Ints  # (report code, trait, state): working space, left at 0
    yes: Floats  # by parameter
    no: Floats
    starts: Floats  # by state, among those not conditioned on
    ended: Floats  # by state: periods that ended
    total_time: Floats
    whole: Floats  # (state, 3): count, sum and sum of logs of periods seen from end to end
    cut_count: Ints  # by state: the other periods
    cut: Floats  # (state, period, 3): length, whether under way at entry, whether it ended
    links: Floats  # (source, class, state, state, count)


class Scratch(NamedTuple):
    values: Floats  # before a move
    times: Floats
    keys: Ints
    order: Ints
    buckets: Ints
    weights: Floats  # (target, person)
    slopes: Floats  # (target, person): derivatives in the log of each multiplier
    rate_slopes: Floats  # (source, epoch)
    heads: Floats  # (group + 1, state)
    pairs: Floats  # (class, state, state)
    links: Floats  # shaped as `Tally.links`


class State(NamedTuple):
    values: Floats
    gradient: Floats  # on the log and logit scales
    paths: Floats  # (person, slot); the last slot is always +inf
    trait: Ints
    pressure: Floats  # by case: the hazard that caused it, before the person's susceptibility
    rates: Rates
    timelines: Timelines
    heads: Heads
    tally: Tally
    scratch: Scratch


ANSWER_CODES: Final = 7  # 3 * yeses + noes, from at most two answers

# What the pair chains know of a person. The first five rows are entry, the three changes of state
# and exit, cut to the stay, so that a partner is in state b from row b to row b + 1.
INFECTED_AT: Final = 5  # the time of an infection inside the stay, or NaN
SUSCEPTIBLE_BY: Final = 6
INFECTIOUS_BY: Final = 7
# Five rows each, for the same five times.
ROUNDS_PASSED: Final = 8
LAST_ROUND: Final = 13
NEXT_ROUND: Final = 18
PARTNER_ROWS: Final = 23

LEG_COLUMNS: Final = 27

# What links do while the person is in state `health` and a partner in states `first` to `last`.
PIECE: Final = np.dtype(
    [
        *((name, np.int64) for name in ("health", "first", "last", "epoch")),
        *((name, np.float64) for name in ("eta", "tau", "eta_within", "tau_within", "beta")),
        ("lift", np.float64),  # the rate at which the pair gains on one that is never linked
        ("is_at_risk", np.bool_),  # one of the pair is susceptible, and the other infectious
        ("is_shared", np.bool_),  # by all pairs, which then have this spectrum (see `pairs.step`):
        *((name, np.float64) for name in ("u", "v", "gap", "slowness", "decay")),
        *((name, np.float64) for name in ("x", "f", "xx", "xf", "ff")),  # over the usual span
    ],
    align=True,
)

# One person's pairs all pass through the same list of stages. `pairs.stages` has the kinds.
STAGE: Final = np.dtype(
    [
        ("kind", np.int64),
        ("item", np.int64),  # the position of a piece or a query
        *((name, np.int64) for name in ("enters", "leaves")),  # a partner's rows for the piece
        *((name, np.float64) for name in ("start", "end")),
        *((name, np.float64) for name in ("first_round", "end_round")),  # a range of them
        *((name, np.float64) for name in ("next_round", "last_round")),  # the times at its ends
    ],
    align=True,
)


class Slate(NamedTuple):
    """The pairs whose chains are run, listed under both people in one order of everyone.

    Each person's *seats* fill whole blocks of LANES, padded with a ghost who is never there. A full
    slate seats everyone, the person too. A thinned one seats the pairs that were ever reported, and
    *candidates*: of the rest, all that were ever linked and a random share of those that were not.
    Then every pair first counts as never linked, and a seated pair's factor is its ratio to that.
    """

    is_thinned: bool
    column: Ints  # by person: their place on a full slate
    first: Ints  # person's first seat, and one more for the end
    earlier: Ints  # by person: how many of their seats hold someone before them
    partner: Ints
    mirror: Ints  # the same pair's seat under the partner
    passed_over: Floats  # for a candidate, the chance that a pair never linked is not seated
    answers: NDArray[np.uint8]  # (route, block, round, lane): a code
    asked: float  # if thinned: the number of answers from all pairs


class Chains(NamedTuple):
    """The survey routes, which share one list of rounds."""

    slate: Slate
    source: Ints  # by route
    rounds: Floats  # their times, between -inf and +inf
    spans: Floats  # by round: the time to the next
    usual_span: float
    epoch_ends: Floats
    group: Floats  # (route, column), or NaN
    everyone: Floats  # (person, row); the ghost follows the people
    partners: Floats  # (row, seat): the same, for one person's partners
    emission: Floats  # (route, 4, code): its chance with the link off and on; its yeses and noes
    first_piece: Ints  # (route, epoch, state + 1): a range of `pieces` for each state of the person
    pieces: NDArray[np.void]
    log_weight: Floats  # (route, seat): the pair's factor in the likelihood
    # If one of a pair could have infected the other: their infectiousness times the chance of a
    # link just then. It is positive under the one infected, and negative under the other.
    caught: Floats  # (route, seat)
    # Working space.
    kept: Floats  # (route, 2, seat): those two, before a move
    focus: Floats  # as in `everyone`, for the person whose pairs are being weighed
    stages: NDArray[np.void]
    taken: Ints  # (leg, 3): its stage, and the range of rounds that any of its pairs meets
    legs: Floats  # (leg, LEG_COLUMNS * lane): see `pairs.legs`
    forward: Floats  # (row, 4 * lane): the vector before each round of each leg, and its weights
    queried: Floats  # (query, 2 * lane)
    weighed: Floats  # (route, 2, partner): the log weight, and what is caught
    blame: Floats  # (route, person + 1): the route's rate over the pressure, at their infection
    marks: Floats  # (3, partner): weights of a link off and on at the infection, and of the pair
    link_slopes: Floats  # (class, state, state, 2 * lane): in log eta and log tau
    epoch_slopes: Floats  # (epoch, lane): in log beta
    answer_slopes: Floats  # (4 * lane): expected yeses and noes with the link off, then on
