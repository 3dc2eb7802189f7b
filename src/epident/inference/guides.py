"""Room for the moves, and the parts of the guides that are learnt in warm-up."""

import numpy as np

from epident.inference.likelihood import Likelihood
from epident.inference.link_guides import link_chances, link_losses
from epident.kernels.arrays import LANES, STATES, E, Floats, I, S
from epident.kernels.layout import Model, State
from epident.kernels.moves import layout
from epident.model.lowering.people import is_latent
from epident.model.lowering.state import aligned, integers

_FEWEST_CELLS, _MOST_CELLS = 12, 2000
_MOST_LINK_CELLS = 40_000_000  # seats x cells
_MOST_BOOSTED = 20_000  # people
_AGE_BINS = 96


def _period(likelihood: Likelihood, state: int) -> tuple[float, float]:
    """The mean and standard deviation of a state's period, at most the study's length."""
    values, slots = likelihood.state.values, likelihood.model.slots
    mean = 1 / max(values[slots.period_rate[state]], 1 / likelihood.model.duration)
    return mean, mean / np.sqrt(max(1.0, values[slots.period_shape[state]]))


def _cell_count(likelihood: Likelihood) -> int:
    """Enough cells to resolve the periods, with as many report times on their edges as can be."""
    model, (infectious, _) = likelihood.model, _period(likelihood, I)
    width = 0.5 * infectious
    for state in {E, I} & set(likelihood.study.disease.states):
        mean, spread = _period(likelihood, state)
        # Within a cell the guide is about exact for an exponential period, but not for a tight one.
        width = min(width, 0.7 * spread if spread < mean else max(0.5 * mean, 0.3 * infectious))
    width = max(width, infectious / 10)
    most = _MOST_CELLS
    if likelihood.chains is not None:
        most = min(most, _MOST_LINK_CELLS // likelihood.chains.caught.size)
    wanted = model.duration / width
    wanted = int(max(min(wanted, most / 1.5), _FEWEST_CELLS))
    counts = np.arange(wanted, int(1.5 * wanted) + 1)
    times = model.reports.time[:: 1 + len(model.reports.time) // 200]
    places = np.outer(counts, times / model.duration)
    added = (np.abs(places - places.round()) > 1e-10).sum(axis=1) / max(len(times), 1)
    return int(
        counts[np.argmin(counts + added * len(model.reports.time) / len(model.people.entry))]
    )


def _boosts(likelihood: Likelihood, cells: int, learnt: np.ndarray | None) -> np.ndarray:
    """What was learnt on another grid, carried over to this one."""
    if learnt is not None:
        return learnt[:, ((np.arange(cells) + 0.5) * learnt.shape[1] / cells).astype(int)].copy()
    model, size = likelihood.model, likelihood.study.size
    is_rough = likelihood.chains is not None or len(model.pools.source) or model.links.counts_heads
    return np.ones((size if is_rough and size <= _MOST_BOOSTED else 1, cells, STATES), np.float32)


def _new_grid(likelihood: Likelihood, share: Floats, boost: np.ndarray | None) -> layout.Grid:
    model, cells = likelihood.model, _cell_count(likelihood)
    links, linked = np.zeros((0, 0, 0, 0), dtype=np.float32), np.zeros(0)
    if likelihood.chains is not None:
        links = link_chances(likelihood, cells)
        linked = likelihood.state.rates.linked[likelihood.chains.source, 0, S, S]
    return layout.Grid(
        width=model.duration / cells,
        fineness=cells / model.duration,
        force=np.zeros(cells),
        loss=np.zeros(cells),
        ramp=np.zeros(cells + 1),
        by_lane=aligned(cells, 2 * LANES),
        steps=aligned(len(links), 2, LANES * (likelihood.study.size // LANES + 1)),
        listed=integers(likelihood.study.size + LANES + 1),
        mean_rate=np.zeros((len(share), cells)),
        pool_bins=np.zeros((len(model.pools.source), 3, cells)),
        fading=np.zeros((len(links), 4)),
        share=share,
        boost=_boosts(likelihood, cells, boost),
        link_loss=link_losses(likelihood, cells),
        link_chance=links,
        tuned_links=linked,
    )


def _new_guide(items: int, grid_cells: int, slots: int) -> layout.Guide:
    cells = LANES * ((items + grid_cells) // LANES + 2)
    return layout.Guide(
        item_count=integers(1),
        item_time=np.zeros(items),
        item_kind=integers(items),
        item_value=np.zeros(items),
        order=integers(items),
        buckets=integers(items + 1),
        cell_count=integers(1),
        knots=aligned(cells),
        loss=aligned(cells),
        gate=aligned(STATES, cells),
        point=np.zeros((cells, STATES)),
        leave=aligned(STATES + 1, cells),
        crossing=aligned(cells // LANES, STATES * 4 * LANES),
        stay=np.zeros((cells, STATES)),
        enter=np.zeros((cells, STATES)),
        hold=np.zeros((cells, STATES + 1)),
        go=np.zeros((cells, STATES + 1)),
        reach=np.zeros(STATES),
        hazard=np.zeros((STATES, 2, _AGE_BINS + 1)),
        head_start=np.zeros(STATES),
        next_exit=np.zeros(STATES),
        quantile_count=integers(1),
        quantiles=np.zeros(slots + 2),
    )


def _most_stretches(model: Model, episodes: int) -> int:
    """A bound on one person's threats, victims or offers."""
    contacts, inside = model.contacts, model.epochs[1:-1]
    crossed = np.searchsorted(inside, contacts.end) - np.searchsorted(inside, contacts.start)
    totals = np.concatenate([[0], np.cumsum(crossed + episodes)])
    return int(np.diff(totals[contacts.first]).max()) + len(model.epochs) + 1


def _case_sums(state: State) -> layout.CaseSums:
    cases = len(state.pressure)
    return layout.CaseSums(integers(1), integers(cases), np.zeros(cases, bool), np.zeros(cases))


def new_mover(
    likelihood: Likelihood,
    moves: tuple[layout.Hamiltonian, layout.Stretcher],
    share: Floats,
    boost: np.ndarray | None,
) -> layout.Mover:
    """Moves whose guides suit the loaded values. `share` is each source's share of the cases.

    `boost` is what an earlier mover has learnt, if any.
    """
    likelihood.log_density()  # a thinned slate settles now, to the true paths
    model, state = likelihood.model, likelihood.state
    size, slots = state.paths.shape
    stretches, grid = _most_stretches(model, slots // STATES), _new_grid(likelihood, share, boost)
    items = 3 * stretches + 2 * STATES + int(np.diff(model.reports.first).max())
    return layout.Mover(
        people=np.flatnonzero(is_latent(model.people)),
        visits=np.ones(size),
        headings=np.zeros(size),
        near=layout.Neighbourhood(
            layout.Stretches(integers(1), np.zeros((stretches, 3))),
            layout.Stretches(integers(1), np.zeros((stretches, 3))),
            _case_sums(state),
            np.zeros(len(state.pressure), dtype=bool),
        ),
        proposal=layout.Proposal(
            path=np.zeros(slots),
            size=integers(1),
            stretch=np.zeros((2 * slots, 2)),
            states=integers(2 * slots, 2),
            gains=np.zeros((2 * slots, 2)),
            own_pressure=np.zeros(slots // STATES),
            changes=_case_sums(state),
            by_source=np.zeros(len(share)),
            ran_out_of_room=np.zeros(1, dtype=bool),
        ),
        grid=grid,
        guide=_new_guide(items + 9 * size * len(grid.fading), len(grid.force), slots),
        hamiltonian=moves[0],
        stretcher=moves[1],
        counts=np.zeros((layout.MOVE_KINDS, 2)),
    )
