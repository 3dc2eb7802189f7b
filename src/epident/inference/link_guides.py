"""What the guides know of a survey route's links, from the answers and the values alone."""

import numpy as np
from numpy.typing import NDArray

from epident.inference.joint_moves import has_rounds
from epident.inference.likelihood import Likelihood
from epident.kernels.arrays import LANES, REMOVED, Floats, I, S
from epident.kernels.density import log_density
from epident.kernels.layout import Model, Slate
from epident.model.lowering.slates import owners

Table = NDArray[np.float32]

_SUREST_LINK = 0.999
_CANDIDATE_LINK = 0.05
_MOST_PROBES = 32
_TRUST = 0.85  # in a probe, whose partners stay healthy and whose illness never ends


def link_chances(likelihood: Likelihood, cells: int) -> Table:
    """Each link's chance in the middle of each cell, if everyone were healthy."""
    state, paths, chains = likelihood.state, likelihood.state.paths.copy(), likelihood.chains
    assert chains is not None
    state.paths[:] = np.inf
    chance = likelihood.block_chances((np.arange(cells) + 0.5) * likelihood.model.duration / cells)
    state.paths[:] = paths
    np.clip(chance, 1e-9, _SUREST_LINK, out=chance)
    block, lane = np.divmod(np.flatnonzero(chains.slate.partner == owners(chains.slate)), LANES)
    chance[:, block, :, lane] = 0
    return chance


def reseated(chance: Table, old: Slate, new: Slate) -> Table:
    """The same chances on a new thinned slate. Its candidates share the old ones' mean."""
    block, lane = np.divmod(np.flatnonzero(old.passed_over)[:1000], LANES)
    moved = np.empty((1, len(new.partner) // LANES, *chance.shape[2:]), dtype=np.float32)
    typical = chance[0, block, :, lane].mean(axis=0) if len(block) else _CANDIDATE_LINK
    moved.swapaxes(2, 3)[:] = typical
    (block, lane), (new_block, new_lane) = (
        np.divmod(np.flatnonzero((s.passed_over == 0) & (s.partner < len(s.earlier))), LANES)
        for s in (old, new)
    )
    moved[0, new_block, :, new_lane] = chance[0, block, :, lane]
    return moved


def _all_ill_alike(model: Model) -> Model:
    """Two infectious people's link gets the rates that it has if only one of them is."""
    eta, tau = model.slots.eta.copy(), model.slots.tau.copy()
    eta[:, :, I, I], tau[:, :, I, I] = eta[:, :, S, I], tau[:, :, S, I]
    return model._replace(slots=model.slots._replace(eta=eta, tau=tau))


def _weight_if_ill_from(likelihood: Likelihood, model: Model, onset: float) -> Floats:
    """By person, the log weight of their pairs. It spoils the paths."""
    state, chains, people = likelihood.state, likelihood.chains, model.people
    assert chains is not None
    onsets = np.select([onset >= people.exit, onset <= people.entry], [np.inf, -np.inf], onset)
    state.paths[:, :REMOVED], state.paths[:, REMOVED:] = onsets[:, None], np.inf
    log_density(model, state, chains, False)
    weights = np.bincount(owners(chains.slate), chains.log_weight.sum(axis=0))[: len(onsets)]
    if chains.slate.is_thinned:  # those weights are relative to a pair that is never linked
        eta, linked = (
            rates[chains.source[0], 0] for rates in (state.rates.eta, state.rates.linked)
        )
        healthy_time = (np.clip(onset, people.entry, people.exit) - people.entry).sum()
        met_ill = np.where(
            onset <= people.entry, (people.exit > onset).sum(), (people.entry >= onset).sum()
        )
        weights += (eta[I, I] - eta[S, S]) * healthy_time
        weights += met_ill * (np.log1p(-linked[I, I]) - np.log1p(-linked[S, S]))
    return np.asarray(weights, dtype=float)


def link_losses(likelihood: Likelihood, cells: int) -> Table:
    """(person, cell): how much worse their answers fit the link rates of someone infectious."""
    slots = likelihood.model.slots
    is_alike = all((rate[:, :, S, I] == rate[:, :, S, S]).all() for rate in (slots.eta, slots.tau))
    if is_alike or not has_rounds(likelihood):
        return np.zeros((1, cells), np.float32)
    model, paths = _all_ill_alike(likelihood.model), likelihood.state.paths.copy()
    edges = np.linspace(0, cells, min(cells, _MOST_PROBES) + 1).round().astype(int)
    weights = [_weight_if_ill_from(likelihood, model, t) for t in edges / cells * model.duration]
    likelihood.state.paths[:] = paths
    with np.errstate(invalid="ignore"):  # the answers may rule an illness out
        losses = _TRUST * np.diff(weights, axis=0).T / np.diff(edges)
    losses = np.where(np.isfinite(losses), losses, 0).repeat(np.diff(edges), axis=1)
    return np.ascontiguousarray(losses, dtype=np.float32)
