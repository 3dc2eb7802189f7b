"""Setting up the moves of several parameters at once, or of parameters and paths together."""

from itertools import product

import numpy as np

from epident.inference.likelihood import Likelihood
from epident.kernels.arrays import STATES, WANED, E, I, Ints
from epident.kernels.layout import INFECTION_TERM, Model
from epident.kernels.moves.layout import LOOSE, THICKEN, Hamiltonian, Mover, Stretcher

_FIRST_STRIDE, _FIRST_STRETCH = 1.2, 0.1
_LEAST_STRETCH = 0.7  # in standard deviations given the paths
_UNSEEN_THICKENINGS = 3  # an iteration, on a network that nobody saw: its ridge is long
_LEAST_THICKENED = 0.2  # of attempts


def has_rounds(likelihood: Likelihood) -> bool:
    """Whether a survey was taken, which makes the likelihood cost about as much as a sweep."""
    return likelihood.chains is not None and len(likelihood.chains.spans) > 0


def _surveys(likelihood: Likelihood) -> Ints:
    return np.empty(0, dtype=np.int64) if likelihood.chains is None else likelihood.chains.source


def new_hamiltonian(likelihood: Likelihood) -> Hamiltonian:
    priors = likelihood.model.priors
    positions = np.flatnonzero(priors.is_free & (priors.term == INFECTION_TERM))
    survey, count = np.full(len(priors.is_free), -1), len(positions)
    slots, sources = likelihood.model.slots, _surveys(likelihood)
    survey[slots.specificity[sources]] = sources
    positions = positions[np.argsort(survey[positions], kind="stable")]
    striders = np.flatnonzero(np.isin(positions, slots.rate[sources, 0, 0]))
    return Hamiltonian(
        positions=positions,
        knees=np.zeros(count),
        survey=survey[positions],
        root=np.eye(count),
        sizes=np.array([0.6, 2.9, 0.0]),
        is_cheap=likelihood.chains is None,
        striders=striders,
        strides=np.full(len(striders), _FIRST_STRIDE),
        first_slope=np.zeros(count),
        work=np.zeros((4, count)),
        origin=np.zeros((4, count)),
    )


def _has_loose_changes(model: Model, slots: range) -> bool:
    people = model.people
    widths = (people.latest - people.earliest)[0][:, slots].min(axis=1)
    return bool((widths >= LOOSE * (people.exit - people.entry)).any())


def new_stretcher(likelihood: Likelihood) -> Stretcher:
    """Every move along a ridge that the free parameters allow."""
    model = likelihood.model
    slots, is_free = model.slots, model.priors.is_free
    kinds = [
        (state, is_shape, keeps_end)
        for state, is_shape, keeps_end in product((E, I), (0, 1), (0, 1))
        if is_free[(slots.period_shape if is_shape else slots.period_rate)[state]]
        and not likelihood.study.disease.reinfects
        and _has_loose_changes(model, range(state) if keeps_end else range(state, WANED))
    ]
    sources = _surveys(likelihood)
    can_thicken = is_free[slots.rate[sources, 0, 0]] & is_free[slots.eta[sources, 0, 0, 0, 0]]
    return Stretcher(
        kinds=np.array(kinds, dtype=np.int64).reshape(-1, 3),
        steps=np.full(len(kinds), _FIRST_STRETCH),
        attempts=_attempts(likelihood),
        thickened=sources[can_thicken].repeat(1 if has_rounds(likelihood) else _UNSEEN_THICKENINGS),
        paths=np.zeros((likelihood.study.size, STATES)),
    )


def _attempts(likelihood: Likelihood) -> int:
    """Stretches in an iteration."""
    if likelihood.chains is not None:
        return 2
    # The guides of gamma periods make a sweep cost dozens of likelihoods.
    is_gamma = any(p.name.endswith("_shape") and not p.fixed for p in likelihood.study.parameters)
    return 6 if is_gamma else 1


def useful_part(likelihood: Likelihood, mover: Mover) -> Stretcher:
    """The moves that, as tuned and tried, get far enough to pay for themselves."""
    stretcher, state = mover.stretcher, likelihood.state
    states, is_shape, _ = stretcher.kinds.T
    shapes = state.values[likelihood.model.slots.period_shape[states]]
    precision = (state.tally.ended[states] + 1) * np.where(is_shape, 0.5, shapes)
    is_kept = stretcher.steps * np.sqrt(precision) > _LEAST_STRETCH
    tried, accepted = mover.counts[THICKEN]
    is_loose = accepted >= _LEAST_THICKENED * tried
    return stretcher._replace(
        kinds=stretcher.kinds[is_kept],
        steps=stretcher.steps[is_kept],
        thickened=stretcher.thickened[: None if is_loose else 0],
    )
