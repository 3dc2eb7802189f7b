"""The small numerical kernels against SciPy."""

import itertools

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from epident.kernels.arrays import LANES
from epident.kernels.lanes import read, spread, write
from epident.kernels.pairs.step import spectrum, step
from epident.kernels.periods import period_density
from epident.kernels.sorting import order_by_time


@numba.njit(error_model="numpy")
def _steps(eta, tau, risk, lengths, out):
    matrix, log_factor = step(
        spectrum((spread(eta), spread(tau), spread(risk))), read(lengths, (0,))
    )
    for k, entry in enumerate((matrix[0], matrix[1], matrix[2], matrix[3], log_factor)):
        write(out, (k, 0), entry)


@numba.njit
def _period(rate, shape, length, under_way, ended):
    return period_density(rate, shape, length, under_way, ended)


@numba.njit
def _order(times, buckets, order):
    order_by_time(times, len(times), buckets, order)


def _exponential(generator):
    """By a series with no negative term, which keeps the digits of the smallest entries too."""
    shift = -generator.diagonal().min()
    term = total = np.eye(2)
    for n in range(1, int(30 + 3 * shift)):
        term = term @ (generator + shift * np.eye(2)) / n
        total = total + term
    return total * np.exp(-shift)


def test_link_steps_survive_static_links_equal_eigenvalues_and_rates_far_apart():
    lengths, out = np.append(np.geomspace(1e-6, 2, LANES - 1), 0.0), np.empty((5, LANES))
    for eta, tau, risk in itertools.product([0.0, 1e-6, 0.3, 1.0, 50.0], repeat=3):
        _steps(eta, tau, risk, lengths, out)
        for lane, length in enumerate(lengths):
            truth = _exponential(np.array([[-eta, eta], [tau, -tau - risk]]) * length)
            found = out[:4, lane] * np.exp(out[4, lane])
            assert found == pytest.approx(truth.ravel(), rel=1e-11, abs=1e-300)


@pytest.mark.parametrize("shape", [0.3, 1.0, 2.5, 80.0])
@pytest.mark.parametrize("length", [0.01, 1.9, 4.0])
def test_period_densities(shape, length):
    period = stats.gamma(shape, scale=2 / shape)
    residual = integrate.quad(period.sf, length, np.inf, epsabs=0)[0] / 2
    found = [
        _period(0.5, shape, length, *cut) for cut in itertools.product([False, True], repeat=2)
    ]
    truth = [
        period.logsf(length),
        period.logpdf(length),
        np.log(residual),
        np.log(period.sf(length) / 2),
    ]
    assert found == pytest.approx(truth, rel=1e-6, abs=1e-8)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1e6) | st.sampled_from([0.0, 1.0]), max_size=40))
def test_ordering_is_stable(times):
    order = np.empty(len(times), dtype=np.int64)
    _order(np.array(times, dtype=float), np.empty(len(times) + 1, dtype=np.int64), order)
    assert order.tolist() == np.argsort(times, kind="stable").tolist()
