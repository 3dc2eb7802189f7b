"""A count of ordered pairs (case, partner) by all that bears on infection between them.

No step visits all pairs. Where a covariate or a weight takes many values, each pair is shared among
a few fixed ones by polynomial interpolation, so a count may be fractional or negative. Sums of
smooth functions over the pairs then come out right to about one part in a thousand. With too many
covariates for that, people who are alike are all counted as one of them, which is rougher.
"""

import math
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from epident.kernels.arrays import Bools, Floats, Ints
from epident.model.disease import Effect, Target
from epident.model.log_exposure import LoggedPairs, interpolation
from epident.model.routes import GroupRoute, LinkRates, LogRoute, SurveyRoute
from epident.model.study import Study

_COVARIATE_NODES = 7
_FEWEST_CLASS_PAIRS, _MOST_CLASS_PAIRS = 64, 2500  # (class of case, class of partner)
_CELLS_HELD = 50_000_000  # class pairs times people and logged pairs


@dataclass(frozen=True, eq=False)
class Census:
    """Kinds of pair. With a timed log, their counts depend on how long the case is infectious."""

    periods: Floats
    counts: Floats  # (period, kind)
    # By route and kind: 1 or 0 for sharing a group, or a log's mean weight over the period.
    closeness: dict[str, Floats]
    covariates: list[tuple[str, Floats]]  # a ratio's name, and its power by kind

    def counts_at(self, periods: Floats) -> Floats:
        """(..., kind), for infectious periods of any length."""
        if len(self.periods) == 1:
            return self.counts
        return self._spline(np.log(np.clip(periods, self.periods[0], self.periods[-1])))

    @cached_property
    def _spline(self) -> Callable[[Floats], Floats]:
        from scipy.interpolate import CubicSpline

        return CubicSpline(np.log(self.periods), self.counts, bc_type="clamped")


@dataclass(frozen=True, eq=False)
class _Classes:
    """People shared among classes of equal susceptibility, or of equal infectiousness."""

    share: Floats  # (person, class)
    covariates: list[tuple[str, Floats]]  # by class


_taken: weakref.WeakKeyDictionary[Study, Census] = weakref.WeakKeyDictionary()


def take_census(study: Study) -> Census:
    if study not in _taken:
        _taken[study] = _take_census(study)
    return _taken[study]


def _take_census(study: Study) -> Census:
    groupings, logged = _groupings(study), LoggedPairs(study)
    room = _CELLS_HELD // (study.size + len(logged.a))
    cases, partners = _both_classes(study, min(max(room, _FEWEST_CLASS_PAIRS), _MOST_CLASS_PAIRS))
    patterns = _count_by_pattern(list(groupings.values()), cases.share, partners.share)
    shared = _shared_groups(list(groupings.values()), logged.a, logged.b)
    forward = _outer(cases.share[logged.a], partners.share[logged.b])
    either_way = forward + _outer(cases.share[logged.b], partners.share[logged.a])

    counts = np.zeros((len(logged.periods), len(patterns), logged.cells, forward.shape[1]))
    members = [(shared == pattern).all(axis=1) for pattern in patterns]
    for by_pattern, period in zip(counts, logged.periods.tolist(), strict=True):
        for pairs, shares in logged.shares(period):
            for by_cell, rows in zip(by_pattern, members, strict=True):
                by_cell += shares[rows[pairs]].T @ either_way[pairs][rows[pairs]]
    for k, (rows, total) in enumerate(zip(members, patterns.values(), strict=True)):
        counts[:, k, 0] += total.ravel() - either_way[rows].sum(axis=0)  # those never logged

    pattern, cell, classes = np.nonzero(counts.any(axis=0))
    case, partner = np.divmod(classes, partners.share.shape[1])
    shares_group = np.array(list(patterns), dtype=float)[pattern]
    return Census(
        logged.periods,
        counts[:, pattern, cell, classes],
        dict(zip(groupings, shares_group.T, strict=True)) | logged.weights(cell),
        [(ratio, power[case]) for ratio, power in cases.covariates]
        + [(ratio, power[partner]) for ratio, power in partners.covariates],
    )


def _outer(left: Floats, right: Floats) -> Floats:
    """Row by row, and flattened."""
    width = left.shape[1] * right.shape[1]
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), width)


def _both_classes(study: Study, room: int) -> tuple[_Classes, _Classes]:
    """Of cases and of partners, whose counts multiply to at most `room`."""

    def classes(target: Target, most: int) -> _Classes:
        effects = [effect for effect in study.disease.effects if effect.target == target]
        return _interpolated(effects, study.size, most) or _represented(effects, most)

    partners = classes("susceptibility", math.isqrt(room))
    cases = classes("infectiousness", room // partners.share.shape[1])
    return cases, classes("susceptibility", room // cases.share.shape[1])


def _represented(effects: list[Effect], most: int) -> _Classes:
    """Halve the cohort by each covariate in turn, and let one person stand for each part."""
    people = len(effects[0].covariate)
    parts = [np.arange(people)]
    for k in range(int(math.log2(most))):
        values = effects[k % len(effects)].covariate
        ordered = (part[values[part].argsort(kind="stable")] for part in parts)
        parts = [half for part in ordered for half in np.array_split(part, 2) if len(half)]
    share = np.zeros((people, len(parts)))
    for column, part in zip(share.T, parts, strict=True):
        column[part] = 1
    chosen = np.random.default_rng(0).integers([len(part) for part in parts])
    proxies = [part[k] for part, k in zip(parts, chosen, strict=True)]
    return _Classes(share, [(effect.ratio, effect.covariate[proxies]) for effect in effects])


def _interpolated(effects: list[Effect], people: int, most: int) -> _Classes | None:
    """None if that would take more than `most` classes."""
    share, covariates = np.ones((people, 1)), list[tuple[str, Floats]]()
    for effect in effects:
        nodes = np.unique(effect.covariate).astype(float)
        if len(nodes) > _COVARIATE_NODES:
            if share.shape[1] * _COVARIATE_NODES > most:
                return None
            chebyshev = np.polynomial.chebyshev.chebpts1(_COVARIATE_NODES)
            nodes = nodes[0] + (nodes[-1] - nodes[0]) * (chebyshev + 1) / 2
        share = _outer(share, interpolation(nodes, effect.covariate, len(nodes))[1])
        used = np.flatnonzero(share.any(axis=0))
        if len(used) > most:
            return None
        earlier, node = np.divmod(used, len(nodes))
        covariates = [(ratio, power[earlier]) for ratio, power in covariates]
        covariates.append((effect.ratio, nodes[node]))
        share = share[:, used]
    return _Classes(share, covariates)


def _groupings(study: Study) -> dict[str, Ints]:
    groupings = {}
    for route in study.routes:
        holder = route.links if isinstance(route, SurveyRoute | LogRoute) else route
        if isinstance(holder, GroupRoute | LinkRates) and holder.groups is not None:
            groupings[route.name] = holder.groups
    return groupings


def _shared_groups(groupings: list[Ints], a: Ints, b: Ints) -> Bools:
    """(pair, grouping)."""
    columns = [(groups[a] == groups[b]) & (groups[a] >= 0) for groups in groupings]
    return np.array(columns, dtype=bool).reshape(len(groupings), len(a)).T


def _count_by_pattern(
    groupings: list[Ints], cases: Floats, partners: Floats
) -> dict[tuple[bool, ...], Floats]:
    """(class of case, class of partner), for each pattern of which groups a pair shares."""
    counts = {}
    everyone = np.arange(len(cases))
    for pattern, people, cell in _intersections(groupings, everyone, np.zeros_like(everyone)):
        starts = np.flatnonzero(np.diff(cell, prepend=-1))
        case, partner = cases[people], partners[people]
        with_selves = np.add.reduceat(case, starts).T @ np.add.reduceat(partner, starts)
        counts[pattern] = with_selves - case.T @ partner
    # From sharing at least these groups to sharing just these, by inclusion and exclusion.
    for k in range(len(groupings)):
        for pattern, count in counts.items():
            if pattern[k]:
                counts[(*pattern[:k], False, *pattern[k + 1 :])] -= count
    return counts


def _intersections(
    groupings: list[Ints], people: Ints, cell: Ints
) -> Iterator[tuple[tuple[bool, ...], Ints, Ints]]:
    """Each choice of groupings that any pair shares, with its people in order of their cell."""
    if not groupings:
        yield (), people, cell
        return
    groups, *rest = groupings
    for pattern, *found in _intersections(rest, people, cell):
        yield (False, *pattern), found[0], found[1]
    key = np.where(groups[people] >= 0, cell * (groups.max() + 1) + groups[people], -1)
    _, finer, sizes = np.unique(key, return_inverse=True, return_counts=True)
    order = np.argsort(finer, kind="stable")
    order = order[((key >= 0) & (sizes[finer] > 1))[order]]
    if len(order):
        for pattern, *found in _intersections(rest, people[order], finer[order]):
            yield (True, *pattern), found[0], found[1]
