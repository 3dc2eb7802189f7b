"""Fitting the trajectories' coordinates and shape to the posterior, in warm-up."""

import numpy as np

from epident.inference.chain import Chain
from epident.kernels.arrays import Floats, S
from epident.kernels.layout import GAMMA
from epident.kernels.moves.layout import SLOPE
from epident.kernels.moves.warps import shift_point

_KNEE = 0.3  # of a rate's median
_FALSE_KNEE = 0.15  # of the median share of false reports
_DENSEST = 0.9  # network in which enough pairs are left to be reported falsely
_DIFFERENCE = 1e-4
_LEAST_CURVATURE = 0.1
_CHEAP_STEPS, _DEAR_STEPS = (1.0, 0.8), (0.9, 0.6)  # with a normal posterior, and far from one
_MOST_LONG = 0.2  # of trajectories


def set_knees(chain: Chain, values: Floats) -> None:
    """From draws of the values."""
    move = chain.hamiltonian
    medians = np.median(values[:, move.positions], axis=0)
    is_gamma = chain.model.priors.family[move.positions] == GAMMA
    move.knees[:] = np.where(is_gamma & (move.survey < 0), _KNEE * medians, 0.0)
    for k in np.flatnonzero(move.survey >= 0):
        if _is_told_by_the_share(chain, move.survey[k], values[:: 1 + len(values) // 12]):
            move.knees[k] = _FALSE_KNEE * (1 - medians[k])


def _is_told_by_the_share(chain: Chain, source: int, draws: Floats) -> bool:
    """Whether a specificity follows from the share reported, and is not better known itself."""
    values, slots, linked = chain.values.copy(), chain.model.slots, np.empty(len(draws))
    for k, draw in enumerate(draws):
        chain.load(draw).log_density()
        linked[k] = chain.state.rates.linked[source, 0, S, S]
    chain.load(values)
    false = 1 - draws[:, slots.specificity[source]]
    reported = (1 - linked) * false + linked * draws[:, slots.sensitivity[source]]
    return bool(np.median(linked) < _DENSEST and reported.var() <= 2 * false.var())


def shape_trajectories(chain: Chain, slopes: Floats) -> None:
    """By the curvature where the chain is, and the variance of the gradients that it has met."""
    slopes = slopes[np.isfinite(slopes).all(axis=1)]
    weight = slopes.shape[1] + 10
    precision = (weight * _curvature(chain) + slopes.T @ slopes) / (weight + len(slopes))
    chain.hamiltonian.root[:] = np.linalg.cholesky(np.linalg.inv(precision))


def allow_long_trajectories(chain: Chain) -> None:
    """A short step means a posterior far from normal, with ridges that only long ones follow."""
    move = chain.hamiltonian
    normal, rough = _CHEAP_STEPS if move.is_cheap else _DEAR_STEPS
    move.sizes[2] = _MOST_LONG * np.clip((normal - move.sizes[0]) / (normal - rough), 0, 1)


def climb(chain: Chain) -> None:
    """Take Newton steps while far out in the tails, where a trajectory would only crawl."""
    for _ in range(20):
        precision, (height, slope) = _curvature(chain), _log_posterior(chain)
        step = np.linalg.solve(precision, slope)
        if not slope @ step > 20 + 4 * len(step):
            break
        values, step = chain.values.copy(), step / max(1.0, np.abs(step).max())
        for shrunk in 0.5 ** np.arange(8):
            _shift(chain, values, shrunk * step)
            if chain.study.parameters.allows(chain.values) and _log_posterior(chain)[0] > height:
                break
        else:
            chain.load(values)
            break
    chain.hamiltonian.root[:] = np.linalg.cholesky(np.linalg.inv(precision))


def _shift(chain: Chain, values: Floats, shift: Floats) -> None:
    shift_point(chain.model, chain.load(values).state, chain.hamiltonian, shift)


def _log_posterior(chain: Chain) -> tuple[float, Floats]:
    """Given the paths, with its gradient, in the trajectories' coordinates."""
    values, move = chain.values.copy(), chain.hamiltonian
    total = chain.log_density_and_score()[0]
    total += shift_point(chain.model, chain.state, move, np.empty(0))
    chain.load(values)
    return total, move.work[SLOPE].copy()


def _curvature(chain: Chain) -> Floats:
    """Minus the Hessian of that, made positive definite."""
    values, here, rows = chain.values.copy(), _log_posterior(chain)[1], []
    for shift in _DIFFERENCE * np.eye(len(here)):
        _shift(chain, values, shift)
        rows.append((here - _log_posterior(chain)[1]) / _DIFFERENCE)
    chain.load(values)
    matrix = np.nan_to_num(rows, posinf=0, neginf=0)
    sizes, directions = np.linalg.eigh((matrix + matrix.T) / 2)
    return np.asarray(directions * np.maximum(np.abs(sizes), _LEAST_CURVATURE) @ directions.T)
