"""How much contact a pair's log holds in a period that starts at a random time.

The log repeats with the study's duration. Between the starts at which either end of the period
passes an end of a spell, the contact is linear in the start, so quadrature on those pieces misses
no contact, however brief.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from epident.kernels.arrays import Floats, Ints
from epident.model.errors import InputError
from epident.model.routes import Contacts, LogRoute
from epident.model.study import Study

_PERIODS = 2.0 ** np.arange(-13, 7)  # as multiples of the study's duration
_NODE_RATIO = 1.6
_POINTS_WANTED = 200_000
_MOST_CELLS = 200_000
_PAIRS_AT_ONCE = 5000


def interpolation(nodes: Floats, points: Floats, order: int) -> tuple[Ints, Floats]:
    """(point, order): the nodes nearest each point, and their weights in Lagrange's formula."""
    order = min(order, len(nodes))
    first = np.clip(nodes.searchsorted(points) - order // 2, 0, len(nodes) - order)
    near = [nodes[first + k] for k in range(order)]
    weights = np.ones((order, len(points)))
    for k, m in zip(*(~np.eye(order, dtype=bool)).nonzero(), strict=True):
        weights[k] *= (points - near[m]) / (near[k] - near[m])
    return first[:, None] + np.arange(order), weights.T


class _Log:
    """One log, with the pairs' copies of the study laid end to end, a gap apart."""

    def __init__(self, contacts: Contacts, pair: Ints, pairs: int, study: Study) -> None:
        a, b, entry, exit = contacts.a, contacts.b, study.cohort.entry, study.cohort.exit
        # A contact that lasts as long as both are there is static.
        is_static = contacts.start <= np.maximum(entry[a], entry[b])
        is_static &= contacts.end >= np.minimum(exit[a], exit[b])
        self._static = np.bincount(pair[is_static], contacts.weight[is_static], pairs)
        pair, weight = pair[~is_static], contacts.weight[~is_static]
        spells = np.column_stack([contacts.start, contacts.end])[~is_static] / study.duration
        amount = weight * (spells[:, 1] - spells[:, 0])
        self._mean = np.bincount(pair, amount, pairs)
        self.edge_pair, self.edge = np.repeat(pair, 2), spells.ravel()
        self._places = np.append(-1.0, 2 * self.edge_pair + self.edge)
        self._running = np.append(0.0, np.repeat(np.append(0.0, amount.cumsum()), 2)[1:-1])
        self.nodes = _weight_nodes(np.add(self._static, self._mean, dtype=float), weight)

    def mean_weight(self, pair: Ints, start: Floats, period: float) -> Floats:
        """Over a period, with times as multiples of the study's duration."""
        cycles, end = np.divmod(start + period, 1.0)
        before, after = (np.interp(2 * pair + t, self._places, self._running) for t in (start, end))
        return np.asarray(
            self._static[pair] + (cycles * self._mean[pair] + after - before) / period
        )


def _weight_nodes(means: Floats, timed_weights: Floats) -> Floats:
    """Zero, and then either the weights themselves or a ladder that spans them."""
    distinct = np.unique(np.concatenate([[0.0], means, timed_weights]))
    if len(distinct) == 1:
        return distinct
    lowest = max(distinct[1], 1e-7 * distinct[-1]) / _NODE_RATIO**2
    rungs = math.ceil(math.log(distinct[-1] / lowest, _NODE_RATIO)) + 1
    if len(timed_weights) == 0 and len(distinct) <= rungs:
        return distinct
    return np.append(0.0, np.geomspace(lowest, distinct[-1], rungs))


class LoggedPairs:
    """The pairs in any log without link rates. A cell is one mean weight for each such log."""

    def __init__(self, study: Study) -> None:
        logs = {
            route.name: route.contacts
            for route in study.routes
            if isinstance(route, LogRoute) and route.links is None and route.contacts is not None
        }
        keys = {name: log.a * study.size + log.b for name, log in logs.items()}
        pairs = np.unique(np.concatenate([np.empty(0, np.int64), *keys.values()]))
        self.a, self.b = np.divmod(pairs, study.size)
        self._logs = {
            name: _Log(log, pairs.searchsorted(keys[name]), len(pairs), study)
            for name, log in logs.items()
        }
        self._duration = study.duration
        is_timed = any(len(log.edge) for log in self._logs.values())
        self.periods = study.duration * (_PERIODS if is_timed else np.ones(1))
        self.cells = math.prod(len(log.nodes) for log in self._logs.values())
        if self.cells > _MOST_CELLS:
            raise InputError(
                f"R0 cannot be worked out for so many logs with times or weights ({len(logs)}). "
                "Join some of them into one route, with a `weight` for each kind of contact."
            )

    def weights(self, cell: Ints) -> dict[str, Floats]:
        """By log, the mean weight that each cell stands for. Cell 0 has none in any."""
        weights = {}
        for name, log in reversed(self._logs.items()):
            cell, node = np.divmod(cell, len(log.nodes))
            weights[name] = log.nodes[node]
        return weights

    def shares(self, period: float) -> Iterator[tuple[slice, "sparse.csr_array[Any]"]]:
        """(pair, cell): the share of all starts for which a period of this length is in a cell.

        It comes for some of the pairs at a time, to keep memory small.
        """
        period /= self._duration
        pair, start, width = self._starts(period)
        firsts = pair.searchsorted(np.arange(len(self.a) + 1))
        for first in range(0, len(self.a), _PAIRS_AT_ONCE):
            rows = firsts[first : first + _PAIRS_AT_ONCE + 1]
            points = slice(rows[0], rows[-1])
            cell, share = self._cells(pair[points], start[points], width[points], period)
            entries = share.ravel(), cell.ravel(), (rows - rows[0]) * cell.shape[1]
            yield (
                slice(first, first + _PAIRS_AT_ONCE),
                sparse.csr_array(entries, (len(rows) - 1, self.cells)),
            )

    def _cells(
        self, pair: Ints, start: Floats, width: Floats, period: float
    ) -> tuple[Ints, Floats]:
        """The cells among which each point of the quadrature is shared, and their shares."""
        cell, share = np.zeros((len(pair), 1), np.int64), width[:, None]
        for log in self._logs.values():
            node, weight = interpolation(log.nodes, log.mean_weight(pair, start, period), 4)
            shape = len(pair), cell.shape[1] * node.shape[1]
            cell = (cell[:, :, None] * len(log.nodes) + node[:, None, :]).reshape(shape)
            share = (share[:, :, None] * weight[:, None, :]).reshape(shape)
        return cell, share

    def _starts(self, period: float) -> tuple[Ints, Floats, Floats]:
        """The pair, the start and its weight, at each point of the quadrature."""
        origins = 2.0 * np.arange(len(self.a))
        breaks = [origins, origins + 1]
        for log in self._logs.values():
            breaks += [2 * log.edge_pair + log.edge, 2 * log.edge_pair + (log.edge - period) % 1]
        places = np.sort(np.concatenate(breaks))
        is_piece = (places[:-1] % 2 < 1) & (np.diff(places) > 0)
        pair, left = np.divmod(places[:-1][is_piece], 2)
        width = np.diff(places)[is_piece, None]
        # The many pieces of a long log need few points each.
        order = min(max(_POINTS_WANTED // max(len(pair), 1), 2), 12)
        points, weights = np.polynomial.legendre.leggauss(order)
        start = left[:, None] + width * (points + 1) / 2
        return np.repeat(pair.astype(np.int64), order), start.ravel(), (width * weights / 2).ravel()
